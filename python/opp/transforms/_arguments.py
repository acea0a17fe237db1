"""Arguments that several transforms share. They are refused with the kinds of exception that torchvision raises."""

from collections.abc import Mapping, Sequence
from enum import Enum
from numbers import Real
from typing import Any

#: A number, one for each channel, or a dict of those by the type of the input, with "others" for the rest.
Fill = float | Sequence[float] | Mapping[Any, Any] | None


class InterpolationMode(Enum):
    """The filters with which transforms interpolate, under torchvision's names.

    Resizes take NEAREST, NEAREST_EXACT, BILINEAR, BICUBIC, BOX and LANCZOS, and warps take the first four. HAMMING is
    refused. torchvision's own members work too, as do their values and Pillow's constants.

    Examples
    --------
    >>> T.Resize((1, 4), T.InterpolationMode.NEAREST)(np.uint8([[0, 120]])).tolist()
    [[0, 0, 120, 120]]
    """

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


Interpolation = Enum | int | str

_PILLOW_MODES = ["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"]
RESIZE_MODES = ("nearest", "nearest-exact", "bilinear", "bicubic", "box", "lanczos")
WARP_MODES = ("nearest", "nearest-exact", "bilinear", "bicubic")


def mode_name(interpolation: Interpolation, supported: Sequence[str]) -> str:
    name = getattr(interpolation, "value", interpolation)
    if isinstance(name, int) and 0 <= name < len(_PILLOW_MODES):
        name = _PILLOW_MODES[name]
    if name not in supported:
        names = ", ".join(InterpolationMode(mode).name for mode in supported)
        raise ValueError(f"interpolation is {interpolation!r}, but must be one of InterpolationMode's {names}")
    return str(name)


def probability(p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"p is {p}, but must be from 0 to 1")
    return p


def two_lengths(size: Any, name: str = "size") -> tuple[int, int]:
    lengths: Any = [size] if isinstance(size, Real) else list(size)
    if len(lengths) not in (1, 2) or min(lengths) < 1:
        raise ValueError(f"{name} is {size!r}, but must be one positive length or two")
    return int(lengths[0]), int(lengths[-1])


def numbers(values: Any, name: str, counts: Sequence[int] = (2,), wrong_count: type[Exception] = ValueError) -> Any:
    if not isinstance(values, Sequence) or len(values) not in counts:
        error = wrong_count if isinstance(values, Sequence) else TypeError
        raise error(f"{name} is {values!r}, but must be a sequence of {' or '.join(map(str, counts))} numbers")
    return values


def angles(degrees: Any, name: str, counts: Sequence[int] = (2,)) -> list[float]:
    if not isinstance(degrees, Real):
        return [float(angle) for angle in numbers(degrees, name, counts)]
    if degrees < 0:
        raise ValueError(f"{name} is {degrees}, but a single number must not be negative")
    return [-float(degrees), float(degrees)]


def checked_fill(fill: Fill) -> Fill:
    for value in fill.values() if isinstance(fill, Mapping) else [fill]:
        if not isinstance(value, Real | tuple | list | None):
            raise TypeError(f"fill is {fill!r}, but must be a number, a tuple, a list, None, or a dict of those")
    return fill


def for_type(choices: Mapping[Any, Any], source_type: type, name: str) -> Any:
    """An exact type wins. Otherwise only PIL's images, which have a class for each file format, go by their base."""
    for key in (source_type, *(base for base in source_type.__mro__ if base.__module__ == "PIL.Image"), "others"):
        if key in choices:
            return choices[key]
    raise ValueError(f"{name} has no entry for {source_type.__name__}; add one, or one for 'others'")
