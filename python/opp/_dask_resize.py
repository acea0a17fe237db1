"""Resizing across chunks. A tile is made with the weights that it has in the whole, from the pixels that they reach."""

import math
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import dask.array as da
import numpy as np

from . import _core, _geometry
from ._dask_chunks import single, with_layout
from ._types import Centers, Filter, PassOrder

_RADII = {"nearest": 0.5, "area": 0.5, "linear": 1, "cubic": 2, "lagrange": 2, "lanczos3": 3, "lanczos4": 4}


class _Span(NamedTuple):
    """One axis of a tile, in the order that _core.resize_part takes."""

    whole_src: int
    src_start: int
    whole_dst: int
    dst_start: int
    dst_length: int


def _cut(array: Any, axis: int, length: int, options: dict[str, Any]) -> tuple[Any, list[_Span]]:
    """Gives each tile along an axis a chunk with its source. No tile is longer than the longest chunk was."""
    whole, chunks = array.shape[axis], array.chunks[axis]
    step = (whole - 1) / (length - 1) if options["centers"] == "corners" and length > 1 else whole / length
    stays = whole == length and options["cubic"][0] == 0
    reach = 0 if stays else math.ceil(_RADII[options["filter"]] * max(step, 1)) + 2
    edges = sorted({int(edge) * length // whole for edge in np.cumsum([0, *chunks])})
    starts = [start for first, end in pairwise(edges) for start in range(first, end, max(chunks))]
    parts, spans = [], []
    for start, end in pairwise([*starts, length]):
        # At an edge, the filter's window moves inside.
        low = max(min(math.floor(start * step) - reach, whole - 2 * reach), 0)
        high = max(math.ceil(end * step) + reach, 2 * reach)
        parts.append(array[(slice(None),) * axis + (slice(low, high),)].rechunk({axis: -1}))
        spans.append(_Span(whole, low, length, start, end - start))
    return da.concatenate(parts, axis), spans


def _resize_slices(chunk: Any, spans: list[list[_Span]], letters: str, options: dict[str, Any], block_id: Any) -> Any:
    rows = chunk.ndim - len(letters) + letters.index("H")
    y, x = (own[i] for own, i in zip(spans, block_id[rows:], strict=False))
    result: Any = _core.resize_part(single(chunk, len(letters)), letters.replace("D", "N"), x, y, *options.values())
    return result.reshape(chunk.shape[: -len(letters)] + result.shape)


def _resize_depth(chunk: Any, spans: list[list[_Span]], letters: str, options: dict[str, Any], block_id: Any) -> Any:
    """A slice is one row of an image."""
    z, width = spans[0][block_id[-3]], chunk.shape[-2] * chunk.shape[-1]
    rows = chunk.reshape(-1, width)
    result: Any = _core.resize_part(rows, "HW", (width, 0, width, 0, width), z, *options.values())
    return result.reshape(*chunk.shape[:-3], z.dst_length, *chunk.shape[-2:])


def _pass(array: Any, letters: str, lengths: dict[str, int], options: dict[str, Any]) -> Any:
    axes = [array.ndim - len(letters) + letters.index(letter) for letter in lengths]
    spans = []
    for axis, length in zip(axes, lengths.values(), strict=True):
        array, own = _cut(array, axis, length, options)
        spans.append(own)
    chunks = list(array.chunks)
    for axis, own in zip(axes, spans, strict=True):
        chunks[axis] = tuple(span.dst_length for span in own)
    work = _resize_depth if "D" in lengths else _resize_slices
    return da.map_blocks(
        work, array, spans=spans, letters=letters, options=options, chunks=tuple(chunks), meta=array._meta
    )


def resize(
    src: Any,
    *,
    width: int,
    height: int,
    depth: int | None = None,
    filter: Filter = "linear",
    antialias: bool | None = None,
    centers: Centers = "half_pixel",
    cubic: tuple[float, float] = (0.0, 0.5),
    pass_order: PassOrder = "automatic",
    layout: Literal["HW", "HWC", "DHW"] | None = None,
) -> Any:
    """Scales each image or volume of a Dask array, lazily, with the result that `opp.resize` gives for the whole.

    Parameters
    ----------
    src : dask array
        Up to five dimensions, which end in those of `layout`.
    width, height : int
        The new size, in pixels.
    depth : int, optional
        The new number of slices of a volume, which by default stays as it is.
    {resizing}
    layout : {"HW", "HWC", "DHW"}, optional
        What the last axes are. By default two dimensions are "HW", and five are time, channel and "DHW".

    Returns
    -------
    dask array
        The lazy result. Its chunks cover what those of `src` do, but are no larger.

    Examples
    --------
    >>> import dask.array, opp.dask
    >>> opp.dask.resize(dask.array.from_array(np.uint8([[0, 120]]), 1), width=4, height=1).compute().tolist()
    [[0, 30, 90, 120]]
    """
    array, letters = with_layout("resize", src, "src", layout, ("HW", "HWC", "DHW"))
    old = dict(zip(letters, array.shape[-len(letters) :], strict=True))
    if depth is not None and "D" not in old:
        raise TypeError(f"opp.dask.resize: depth is given, but layout {letters!r} has none")
    for name, length in {"width": width, "height": height, "depth": 1 if depth is None else depth}.items():
        if not isinstance(length, int | np.integer) or length < 1:
            raise ValueError(f"opp.dask.resize: {name} is {length!r}, but must be a whole number of at least 1")
    options: dict[str, Any] = {
        "filter": filter,
        "antialias": antialias,
        "centers": centers,
        "cubic": cubic,
        "pass_order": pass_order,
    }
    # One pixel checks the other arguments before the work.
    pixel = np.zeros((1,) * len(letters), array.dtype)
    _geometry.resize(pixel, out=pixel.copy(), layout=letters, **options)
    plane = {"H": int(height), "W": int(width)}
    if "D" not in old:
        return _pass(array.rechunk({-1: -1}) if "C" in old else array, letters, plane, options)

    # These are the passes that opp.resize makes of a volume, in its order.
    deep = {"D": int(depth or old["D"])}
    if antialias is None:
        shrinks = any(length < old[letter] for letter, length in (plane | deep).items())
        options["antialias"] = shrinks and filter not in ("nearest", "area")
    is_depth_first = deep["D"] * old["H"] * old["W"] < old["D"] * plane["H"] * plane["W"]
    for lengths in (deep, plane) if is_depth_first else (plane, deep):
        if any(length != old[letter] for letter, length in lengths.items()):
            array = _pass(array, letters, lengths, options)
    return array
