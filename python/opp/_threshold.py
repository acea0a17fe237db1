"""Thresholds, which replace values, and comparisons, which make masks."""

from . import _core
from ._types import AnyLayout, Array, Comparison, Operand

__all__ = ["compare", "in_range", "posterize", "solarize", "threshold", "threshold_difference"]


def threshold(
    src: Array,
    *,
    below: Operand | None = None,
    below_value: Operand | None = None,
    above: Operand | None = None,
    above_value: Operand | None = None,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Clips values to a range, or replaces those outside it. For a mask of 0 and 255, use `compare`.

    NaN stays as it is. A complex value is judged by its magnitude, and by default keeps its phase.

    Parameters
    ----------
    {any_src, limits, any_layout, in_place, like_src}

    Examples
    --------
    Values under 10 are raised to 10, and those over 100 become 255:

    >>> opp.threshold(np.uint8([5, 50, 200]), below=10, above=100, above_value=255).tolist()
    [10, 50, 255]
    """
    return _core.threshold(src, below, below_value, above, above_value, layout, out)


def threshold_difference(
    src: Array,
    other: Array,
    *,
    below: Operand | None = None,
    below_value: Operand | None = None,
    above: Operand | None = None,
    above_value: Operand | None = None,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Finds what has changed between two images: `threshold` of `abs(src - other)`, in one pass.

    Parameters
    ----------
    {any_src}
    other : array or list of arrays
        The image to compare with, of the same dtype.
    {limits, any_layout, in_place, like_src}

    Examples
    --------
    >>> opp.threshold_difference(np.uint8([5, 90]), np.uint8([8, 20]), above=10, above_value=255).tolist()
    [3, 255]
    """
    return _core.threshold_difference(src, other, below, below_value, above, above_value, layout, out)


def posterize(src: Array, bits: Operand, *, layout: AnyLayout | None = None, out: Array | None = None) -> Array:
    """Reduces an image to fewer levels, by keeping only the highest bits of each value.

    Parameters
    ----------
    src : array or list of arrays
        Unsigned integers of up to 32 bits, or floats from 0 to 1, which are rounded down to `2 ** bits` levels.
    bits : int or sequence of int
        How many bits to keep, up to the dtype's width, or to 15 for floats: one number, one for each channel, or an
        `opp.each()` of either.
    {any_layout, in_place, like_src}

    Examples
    --------
    >>> opp.posterize(np.uint8([63, 64, 255]), 2).tolist()
    [0, 64, 192]
    """
    return _core.elementwise("posterize", src, {"bits": bits}, layout, out)


def solarize(src: Array, threshold: Operand, *, layout: AnyLayout | None = None, out: Array | None = None) -> Array:
    """Inverts the bright values of an image: each is taken from an unsigned dtype's highest value, or a float from 1.

    Parameters
    ----------
    src : array or list of arrays
        Unsigned integers of up to 32 bits, or floats.
    threshold : float or sequence of float
        The lowest level that is inverted: one number, one for each channel, or an `opp.each()` of either.
    {any_layout, in_place, like_src}

    Examples
    --------
    >>> opp.solarize(np.uint8([127, 128, 255]), 128).tolist()
    [127, 127, 0]
    """
    return _core.elementwise("solarize", src, {"threshold": threshold}, layout, out)


def compare(
    src: Array,
    comparison: Comparison,
    value: Operand,
    *,
    tolerance: float = 0,
    per_pixel: bool = False,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Makes a mask by comparing an image with a level, or with another image.

    Parameters
    ----------
    {any_src}
    comparison : {"<", "<=", "==", "!=", ">=", ">"}
        What must hold, with `src` on the left.
    value : array, number or sequence of numbers
        An array of the same dtype, which broadcasts; or one level, one for each channel, or an `opp.each()` of either.
    tolerance : float, default 0
        For "==" and "!=", how many levels two values may be apart and still count as equal.
    {per_pixel}
        It is true where all channels are, or for "!=" where any is.
    {any_layout, in_place}

    Returns
    -------
    array or list of arrays
        uint8, with 255 where the comparison is true and 0 elsewhere.

    Examples
    --------
    >>> opp.compare(np.uint8([2, 3]), "<", 2.5).tolist()
    [255, 0]
    """
    return _core.compare(src, comparison, value, tolerance, per_pixel, layout, out)


def in_range(
    src: Array,
    low: Operand,
    high: Operand,
    *,
    per_pixel: bool = False,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Makes a mask of the values from `low` to `high`, as to pick out a colour.

    Parameters
    ----------
    {any_src}
    low, high : float or sequence of float
        The ends of the range, which belong to it. Each is one level, one for each channel, or an `opp.each()` of
        either.
    {per_pixel}
        It is true where all channels are in their ranges.
    {any_layout, in_place}

    Returns
    -------
    array or list of arrays
        uint8, with 255 inside the range and 0 elsewhere.

    Examples
    --------
    >>> opp.in_range(np.uint8([[[1, 2, 3], [1, 2, 9]]]), 0, (5, 5, 5), per_pixel=True).tolist()
    [[255, 0]]
    """
    return _core.in_range(src, low, high, per_pixel, layout, out)
