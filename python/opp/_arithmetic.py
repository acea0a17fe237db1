"""Arithmetic with a constant."""

from . import _core
from ._types import Array, Layout, Rounding, Values


def add(
    src: Array,
    value: Values,
    *,
    shift: int = 0,
    rounding: Rounding = "nearest_even",
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Computes `src + value`, saturating.

    `value` is one number, or one for each channel. The result is divided by `2 ** shift`, and then rounded.

    >>> opp.add(np.array([[[10, 20, 250]]], np.uint8), (1, 2, 10))
    array([[[ 11,  22, 255]]], dtype=uint8)
    """
    return _core.add(src, value, out, layout, shift, rounding)


def subtract(
    src: Array,
    value: Values,
    *,
    shift: int = 0,
    rounding: Rounding = "nearest_even",
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Computes `src - value`, saturating.

    `value` is one number, or one for each channel. The result is divided by `2 ** shift`, and then rounded.

    >>> opp.subtract(np.array([10, 200], np.uint8), 50)
    array([  0, 150], dtype=uint8)
    """
    return _core.subtract(src, value, out, layout, shift, rounding)


def multiply(
    src: Array,
    value: Values,
    *,
    shift: int = 0,
    rounding: Rounding = "nearest_even",
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Computes `src * value`, saturating.

    `value` is one number, or one for each channel. The result is divided by `2 ** shift`, and then rounded.

    >>> opp.multiply(np.array([5, 200], np.uint8), 1.5)
    array([  8, 255], dtype=uint8)
    """
    return _core.multiply(src, value, out, layout, shift, rounding)


def divide(
    src: Array,
    value: Values,
    *,
    shift: int = 0,
    rounding: Rounding = "nearest_even",
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Computes `src / value`. For integers, x / 0 is the dtype's limit on the side of x, and 0 / 0 is 0.

    `value` is one number, or one for each channel. The result is divided by `2 ** shift`, and then rounded.

    >>> opp.divide(np.array([5, 7], np.uint8), 2)
    array([2, 4], dtype=uint8)
    """
    return _core.divide(src, value, out, layout, shift, rounding)
