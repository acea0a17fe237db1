"""What the operators in the body of a fused function compute, as calls of opp's functions."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import opp

from . import _core
from ._arguments import leaves
from ._frameworks import dtype_name, is_list_of_arrays
from ._types import Layout

ARITHMETIC = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}
LOGIC = {"&": "bitwise_and", "|": "bitwise_or", "^": "bitwise_xor"}
#: Each with the one that holds when the operands change places.
COMPARISONS = {"<": ">", "<=": ">=", "==": "==", "!=": "!=", ">=": "<=", ">": "<"}


def _has_floats(operand: Any) -> bool:
    if isinstance(operand, _core.Each):
        return _has_floats(operand.values)
    if isinstance(operand, tuple | list):
        return any(map(_has_floats, operand))
    return isinstance(operand, float) or "float" in dtype_name(getattr(operand, "dtype", ""))


def _is_bool(operand: Any) -> bool:
    return all(isinstance(leaf, bool) or dtype_name(getattr(leaf, "dtype", "")) == "bool" for leaf in leaves(operand))


def _promoted(first: str, second: str) -> str:
    """As in PyTorch, bool takes on any other type, and an integer of any size that of a float."""
    if "bool" in (first, second):
        return second if first == "bool" else first
    floats = {name for name in (first, second) if "int" not in name}
    if first == second or len(floats) == 1:
        return floats.pop() if floats else first
    return np.promote_types(*(name.replace("bfloat16", "float32") for name in (first, second))).name


def _is_per_channel(array: Any, layout: str) -> bool:
    """Whether its only long axis is that of the channels, as in a mean of shape (3, 1, 1)."""
    axis = layout.find("C") - len(layout)
    return "C" in layout and 1 < array.ndim >= -axis and math.prod(array.shape) == array.shape[axis]


def operate(symbol: str, planes: Sequence[bool], a: Any, b: Any, layout: Layout | None = None) -> Any:
    """`a symbol b`. `planes` tells which operand is a batch with no axis of channels."""
    if any(isinstance(operand, list) and not operand for operand in (a, b)):
        return []
    operands = [a, b]
    samples = [operand[0] if is_list_of_arrays(operand) else operand for operand in operands]
    ranks = [getattr(sample, "ndim", 0) for sample in samples]
    leader = ranks.index(max(ranks))
    is_image = ranks[1 - leader] >= min(ranks[leader], 2)
    dtypes = [dtype_name(samples[i if is_image else leader].dtype) for i in range(2)]
    dtype = _promoted(*dtypes)
    other = operands[1 - leader]
    if layout == "NCHW" and planes[1 - leader]:
        operands[1 - leader] = other[:, None]
    elif layout and is_image and not isinstance(other, _core.Recorded | list) and _is_per_channel(other, layout):
        operands[1 - leader] = other.reshape(-1)

    if symbol in ARITHMETIC:
        if ("int" in dtype or dtype == "bool") and (symbol == "/" or _has_floats(samples[1 - leader])):
            dtype = "float32" if np.dtype(dtype).itemsize <= 2 else "float64"
        elif dtype == "bool" and not _is_bool(samples[1 - leader]):
            # PyTorch has int64 here, whose products a GPU does not fuse.
            dtype = "int32"
        return getattr(opp, ARITHMETIC[symbol])(*operands, dtype=dtype, layout=layout)
    if dtypes[0] != dtypes[1]:
        operands = [opp.convert(x, dtype=dtype) if dtypes[i] != dtype else x for i, x in enumerate(operands)]
    src, value = operands[leader], operands[1 - leader]
    if symbol in LOGIC:
        return getattr(opp, LOGIC[symbol])(src, value, layout=layout)
    comparison: Any = COMPARISONS[symbol] if leader else symbol
    return opp.convert(opp.compare(src, comparison, value, layout=layout), dtype="bool", layout=layout)


def operate_on_values(symbol: str, *operands: Any) -> Any:
    """The same where no operand is an image, and one at least is a statistic or an opp.each()."""
    arrays = [operand.values if isinstance(operand, _core.Each) else operand for operand in operands]
    arrays = [np.asarray(array) if isinstance(array, list) else array for array in arrays]

    def rank(i: int) -> tuple[bool, ...]:
        array = arrays[i]
        is_array = hasattr(array, "shape") and not isinstance(array, np.generic)
        has_channels = is_array and array.ndim > isinstance(operands[i], _core.Each)
        return isinstance(operands[i], _core.Each), is_array, has_channels, not isinstance(array, np.ndarray)

    # Each image's numbers become the channels of one pixel, which the other operand is a constant for.
    leader = max(range(2), key=rank)
    shape = tuple(arrays[leader].shape)
    count = shape[0] if isinstance(operands[leader], _core.Each) else 1
    pixels = arrays[leader].reshape(count, 1, 1, math.prod(shape) // max(count, 1))
    a, b = (pixels if i == leader else operand for i, operand in enumerate(operands))
    return operate(symbol, (False, False), a, b, "NHWC").reshape(shape)


def call_on_values(function: Callable[..., Any], values: Any, *arguments: Any, **keywords: Any) -> Any:
    """One of opp's functions, such as sqrt, with a statistic or an opp.each() for its source."""
    array = values.values if isinstance(values, _core.Each) else values
    array = np.asarray(array) if isinstance(array, list) else array
    if array.ndim > 0:
        return function(array, *arguments, **keywords)
    return function(array.reshape(1), *arguments, **keywords).reshape(())
