"""The keywords that all operations on windows share."""

from collections.abc import Callable, Sequence
from typing import Any, TypedDict

import numpy as np

from ._core import Each
from ._frameworks import cast, dtype_name, refuse_loss, shares_gpu
from ._types import Alpha, AnyLayout, Border, Box, DType, Numbers, Values

#: One length for all sides, `(width, height)`, or `(width, height, depth)`. For a 1-D signal, one length gives a
#: window of one row.
Window = int | Sequence[int]


class WindowOptions(TypedDict, total=False):
    """The keywords of every filter, which `_docstrings` describes."""

    border: Border | Each
    fill: Values | Each
    anchor: tuple[int, int] | Each | None
    region: Box | None
    dtype: DType
    layout: AnyLayout | None
    out: Any
    alpha: Alpha


_DEFAULTS: dict[str, object] = dict.fromkeys(WindowOptions.__annotations__) | {
    "border": "replicate",
    "fill": 0,
    "alpha": "independent",
}


def in_order(function: str, options: WindowOptions) -> tuple[object, ...]:
    """The value of each option, in the order in which WindowOptions lists them."""
    values = {**_DEFAULTS, **options}
    if len(values) > len(_DEFAULTS):
        raise TypeError(f"{function}() got an unexpected keyword argument {[*values][len(_DEFAULTS)]!r}")
    return (*values.values(),)


def on_host(numbers: Numbers, name: str) -> Any:
    """Nested sequences, or an array of any library, as NumPy's. `name` is for errors, as in "correlate: kernel"."""
    refuse_loss(numbers, name)
    if isinstance(numbers, np.ndarray):
        return numbers
    try:
        array = np.array(getattr(numbers, "tolist", lambda: numbers)())
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths, but they must have equally many numbers") from None
    if array.dtype.kind in "SU":
        raise TypeError(f"{name} is {numbers!r:.60}, but must be numbers, in an array or in nested sequences")
    return array


def as_array(value: Any, name: str) -> Any:
    """Makes an array of numbers in nested sequences. Anything else stays as it is, also a list of images."""
    is_nested = isinstance(value, list) and bool(value) and getattr(value[0], "ndim", 0) == 0
    return on_host(value, name) if is_nested or isinstance(value, tuple) else value


def beside(src: Any, numbers: Numbers, name: str) -> Any:
    """An array on src's GPU as it is, so that the call need not wait for it. Any other numbers on the host."""
    if not shares_gpu(src, numbers):
        return on_host(numbers, name)
    refuse_loss(numbers, name)
    return numbers


def dense(numbers: Any, dtype: str) -> Any:
    return np.ascontiguousarray(numbers, dtype) if isinstance(numbers, np.ndarray) else cast(numbers, dtype)


def for_each(argument: Any, convert: Callable[[Any], Any]) -> Any:
    """Converts an argument, or each value of an `opp.each()`."""
    return Each([convert(value) for value in argument.values]) if isinstance(argument, Each) else convert(argument)


def as_taps(src: Any, numbers: Numbers, name: str) -> Any:
    """Integers keep their sums exact."""
    taps = beside(src, numbers, name)
    if isinstance(taps, np.ndarray):
        return dense(taps, "int32" if taps.dtype.kind in "biu" and np.all(np.abs(taps) < 2**31) else "float64")
    # On a GPU the values cannot be looked at, and the dtype decides.
    dtype = dtype_name(taps.dtype)
    if dtype == "int64":
        return dense(taps.clip(-(2**31), 2**31 - 1), "int32")
    return dense(taps, "int32" if dtype in ("bool", "int8", "uint8", "int16", "uint16", "int32") else "float64")
