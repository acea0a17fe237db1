"""Numbers that describe images, such as means, histograms and sums.

The results stay on the array's device, so a call does not wait for the GPU. docs/statistics.md explains them.
"""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Literal, TypedDict, Unpack, overload

import numpy as np

from . import _core
from ._frameworks import shares_gpu
from ._types import AnyLayout, Array, DType, Layout, Numbers, Operand, Values
from ._windows import Window, on_host

# fmt: off
Statistic = Literal[
    "count", "sum", "mean", "variance", "deviation", "minimum", "minimum_x", "minimum_y", "maximum", "maximum_x",
    "maximum_y", "norm_l1", "norm_l2", "norm_inf", "sum_of_squares", "sum_of_logarithms", "count_in_range",
    "zero_crossings", "dot", "distance_l1", "distance_l2", "distance_inf", "squared_distance", "relative_distance_l1",
    "relative_distance_l2", "relative_distance_inf", "mean_absolute_error", "mean_squared_error", "psnr",
    "mean_relative_error", "max_relative_error", "quality_index",
]
# fmt: on
Crossing = Literal["opposite_signs", "sign_bits", "halves_at_zero"]


class MeasureOptions(TypedDict, total=False):
    """The keywords of measure(), which docs/statistics.md describes."""

    other: Operand
    mask: Operand
    pool_channels: bool
    absolute: bool
    ddof: int
    low: Values | _core.Each
    high: Values | _core.Each
    crossing: Crossing
    peak: float | None
    undefined: float | None
    dtype: DType
    layout: AnyLayout | None


_DEFAULTS: MeasureOptions = {
    "other": None,
    "mask": None,
    "pool_channels": False,
    "absolute": False,
    "ddof": 0,
    "low": -np.inf,
    "high": np.inf,
    "crossing": "opposite_signs",
    "peak": None,
    "undefined": None,
    "dtype": None,
    "layout": None,
}


@overload
def measure(src: Array, statistic: Statistic, **options: Unpack[MeasureOptions]) -> Array: ...
@overload
def measure(
    src: Array, statistic: list[Statistic] | tuple[Statistic, ...], **options: Unpack[MeasureOptions]
) -> list[Array]: ...
def measure(
    src: Array, statistic: Statistic | Sequence[Statistic], **options: Unpack[MeasureOptions]
) -> Array | list[Array]:
    """Computes statistics of each channel, such as its mean or its maximum, or of its difference from another image.

    The results stay on the device, so the call does not wait for the GPU. NaN spreads to sums, and extremes skip it.

    Parameters
    ----------
    {any_src}
    statistic : str or list of str
        One name, or several, which share a pass over the pixels. Sums are "count", "sum", "mean", "variance",
        "deviation", "sum_of_squares", "sum_of_logarithms", "norm_l1" and "norm_l2". Extremes are "minimum", "maximum"
        and "norm_inf", and the first of each lies at "minimum_x", "minimum_y", "maximum_x" and "maximum_y". Counts are
        "count_in_range" and "zero_crossings". With `other` there are also "dot", "distance_l1", "distance_l2",
        "distance_inf", "squared_distance", "relative_distance_l1", "relative_distance_l2", "relative_distance_inf",
        "mean_absolute_error", "mean_squared_error", "psnr" (in decibels), "mean_relative_error", "max_relative_error"
        and "quality_index".
    other : array or list of arrays, optional
        The image to compare with, which broadcasts. By default there is none.
    {counted, pool_channels}
    absolute : bool, default False
        Measures the magnitudes of the values.
    ddof : int, default 0
        The variance divides by the number of values less this, as in NumPy.
    low, high : float or sequence of float, optional
        The levels at the ends of "count_in_range", which belong to it. Each is one number, one for each channel, or an
        `opp.each()` of either. By default the range is unlimited.
    crossing : {"opposite_signs", "sign_bits", "halves_at_zero"}, default "opposite_signs"
        What "zero_crossings" counts in a row: neighbours on both sides of 0; neighbours whose sign bits differ; or the
        first, with a half for each step to or from 0.
    peak : float, optional
        The range of the levels for "psnr". By default it is that of an integer dtype, or 1 for bool; floats need it.
    undefined : float, optional
        The result where there is none, as for the mean of no pixels, in the statistic's own unit. By default it is NaN,
        and -1 for a position.
    dtype : dtype, optional
        The type of the results. By default counts, positions and sums of integers are int64 (a sum of uint64 is
        uint64), and the rest float64.
    {any_layout}

    Returns
    -------
    array or list of arrays
        An array for each statistic, with an axis for the images and one for the channels if `src` has those. A list of
        images gives one array too.

    Examples
    --------
    >>> [float(x) for x in opp.measure(np.uint8([2, 4, 4, 4, 5, 5, 7, 9]), ["mean", "deviation", "maximum_x"])]
    [5.0, 2.0, 7.0]
    """
    if unknown := options.keys() - _DEFAULTS.keys():
        raise TypeError(f"measure() got an unexpected keyword argument {min(unknown)!r}")
    is_list = isinstance(statistic, list | tuple)
    results = _core.measure(src, statistic if is_list else [statistic], *(_DEFAULTS | options).values())
    return results if is_list else results[0]


def _first_image(src: object) -> object:
    return src[0] if isinstance(src, list) and src else src


def _edges_in_type_of_ends(src: Array, bins: int, ends: tuple[float, float] | _core.Each) -> int | Numbers:
    """NumPy's own floats, as in `(a.min(), a.max())`, make it compute the edges in their type, where Python's take
    float64 and are then rounded to src's. Returns those edges if they may differ, or else `bins`."""
    if not (isinstance(ends, tuple | list | np.ndarray) and len(ends) == 2 and 1 <= bins <= 2**24):
        return bins
    low, high = ends
    if not all(isinstance(end, Real) for end in ends) or not any(isinstance(end, np.floating) for end in ends):
        return bins
    name = str(getattr(_first_image(src), "dtype", "")).removeprefix("torch.")
    in_type = np.result_type(low, high)
    of_edges = np.result_type(in_type, name if name.startswith(("int", "uint", "float16", "float32")) else np.float64)
    if not -np.inf < low < high < np.inf or (in_type == np.float64 and name not in ("float16", "float32")):
        return bins
    return np.linspace(low, high, bins + 1, dtype=of_edges)


def histogram(
    src: Array,
    bins: int | Numbers = 256,
    range: tuple[float, float] | _core.Each | None = None,
    *,
    mask: Operand = None,
    include_high: bool | None = None,
    layout: AnyLayout | None = None,
) -> Array:
    """Counts how many values of each channel fall into each of a set of bins.

    A bin has its lower edge and not its upper one. NaN, and values outside the bins, are not counted.

    Parameters
    ----------
    {any_src}
    bins : int or sequence of float, default 256
        The number of even bins, up to `2 ** 24`, or their rising edges in the levels of `src`. Edges may be an
        `opp.each()`.
    range : (float, float), optional
        The levels at which even bins start and end. By default that is the range of an integer dtype, or else 0 to 1,
        and not that of the data. An `opp.each()` has a pair for each image, or for each of its channels.
    {counted}
    include_high : bool, optional
        Counts the last edge itself in the last bin, as NumPy does. By default that is so only for the default range.
    {any_layout}

    Returns
    -------
    array
        The counts as int64, on the device of `src`. The bins are the last axis, after those of the images and the
        channels.

    Examples
    --------
    Four bins, of 64 levels each:

    >>> opp.histogram(np.uint8([0, 1, 70, 255]), 4).tolist()
    [2, 1, 0, 1]
    """
    if getattr(bins, "ndim", None) == 0:
        bins = on_host(bins, "histogram: bins").item()
    if range is not None and isinstance(bins, Integral):
        bins = _edges_in_type_of_ends(src, int(bins), range)
    if isinstance(bins, (int, Integral)):
        return _core.histogram(src, int(bins), None, range, mask, include_high, layout)[0]
    is_each = isinstance(bins, _core.Each)
    edges = bins.values if is_each else bins
    # Only edges on the host can be checked without waiting.
    if not (is_each and shares_gpu(_first_image(src), edges)):
        edges = np.ascontiguousarray(on_host(edges, "histogram: bins"), np.float64)
    is_sound = edges.ndim == (2 if is_each else 1) and edges.shape[-1] >= 2
    if not is_sound or (isinstance(edges, np.ndarray) and not (edges[..., 1:] >= edges[..., :-1]).all()):
        raise ValueError("histogram: bins must be an integer, or a row of at least two edges in rising order")
    count = edges.shape[-1] - 1
    return _core.histogram(src, count, _core.Each(edges) if is_each else edges, range, mask, include_high, layout)[0]


def radial_profile(
    src: Array,
    center: tuple[float, float] | _core.Each,
    rings: int,
    *,
    stretch: float = 1,
    angle: float = 0,
    layout: Layout | None = None,
) -> Array:
    """Averages an image in rings around a point, as for a diffraction pattern or a lens's vignetting.

    Parameters
    ----------
    {src}
    center : (float, float)
        The `(x, y)` of the centre in pixels, or an `opp.each()` of those.
    rings : int
        The number of rings. Ring r has the pixels whose distance is at least r and under r + 1.
    stretch : float, default 1
        Makes the rings ellipses, whose one axis is this factor times their radius.
    angle : float, default 0
        How far that axis is turned clockwise from the vertical, in radians.
    {layout}

    Returns
    -------
    array
        A row for each ring, with the count, the mean and the standard deviation of its pixels. The axes of the images
        and the channels come first.

    Examples
    --------
    >>> opp.radial_profile(np.uint8([[1, 9, 3]]), (1, 0), 2).tolist()
    [[1.0, 9.0, 0.0], [2.0, 2.0, 1.0]]
    """
    return _core.radial_profile(src, center, rings, stretch, angle, layout)[0]


def integral(
    src: Array, *, squares: bool = False, dtype: DType = None, layout: Layout | None = None, out: Array | None = None
) -> Array:
    """Makes a summed-area table, from which the sum of any rectangle takes four look-ups.

    Parameters
    ----------
    {src}
    squares : bool, default False
        Sums the squares of the pixels, as for the variance of rectangles.
    {sum_dtype, layout, out}

    Returns
    -------
    array or list of arrays
        The sum of all pixels above and to the left of each place. It has a first row and a first column of zeros, and
        so is one pixel higher and wider than `src`.

    Examples
    --------
    >>> opp.integral(np.uint8([[1, 2], [3, 4]])).tolist()
    [[0, 0, 0], [0, 1, 3], [0, 4, 10]]
    """
    return _core.integral(src, squares, dtype, layout, out)


def running_sum(src: Array, *, exclusive: bool = False, dtype: DType = None, out: Array | None = None) -> Array:
    """Sums a signal up to each of its elements, as `numpy.cumsum` does.

    Parameters
    ----------
    src : array or list of arrays
        A signal, or a 2-D array with a signal in each row.
    exclusive : bool, default False
        Leaves each element out of its own sum, so that the first sum is 0.
    {sum_dtype, out, like_src}

    Examples
    --------
    >>> opp.running_sum(np.int16([1, 2, 3])).tolist()
    [1, 3, 6]
    """
    return _core.running_sum(src, exclusive, dtype, out)


def window_deviation(
    src: Array, window: Window, *, dtype: DType = None, layout: Layout | None = None, out: Array | None = None
) -> Array:
    """Measures local contrast or noise, as the standard deviation of each window that lies inside the image.

    Parameters
    ----------
    {src}
    window : int or (int, int)
        The side of a square in pixels, or `(width, height)`. For a signal, one length gives a window of one row.
    dtype : dtype, optional
        The type of the result, by default float32.
    {layout, out}

    Returns
    -------
    array or list of arrays
        At `[y, x]`, the deviation of the window whose top left pixel is there. Each length is that of `src` less the
        window's, plus 1.

    Examples
    --------
    >>> opp.window_deviation(np.uint8([[1, 3, 9]]), (2, 1)).tolist()
    [[1.0, 3.0]]
    """
    return _core.window_deviation(src, window, dtype, layout, out)
