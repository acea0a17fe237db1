"""Percentiles, thresholds and contrast, which all follow from a histogram.

Each channel of each image or volume has its own, of fewer than `2 ** 32` values. docs/levels.md explains them.
"""

from collections.abc import Sequence
from typing import Literal

from . import _core
from ._types import AnyLayout, Array, DType, Operand


def percentile(
    src: Array,
    percent: float | Sequence[float],
    *,
    method: Literal["linear", "lower", "higher", "nearest"] = "linear",
    mask: Operand = None,
    pool_channels: bool = False,
    dtype: DType = None,
    layout: AnyLayout | None = None,
) -> Array:
    """Finds exact percentiles of each channel, as to choose the limits for stretching contrast. NaN is not counted.

    Parameters
    ----------
    {any_src}
    percent : float or sequence of float
        One percentile from 0 to 100, or several.
    method : {"linear", "lower", "higher", "nearest"}, default "linear"
        What a percentile between two values gives, as in `numpy.nanpercentile`.
    {counted, pool_channels}
    dtype : dtype, optional
        The type of the result, by default float64.
    {any_layout}

    Returns
    -------
    array
        The levels, on the device of `src`. There is an axis for the images and one for the channels if `src` has those,
        and a last one if `percent` is a sequence. With no value to count, a result is NaN.

    Examples
    --------
    >>> opp.percentile(np.uint16([[10, 20], [30, 1000]]), [0, 50, 100]).tolist()
    [10.0, 25.0, 1000.0]
    """
    return _core.percentile(src, percent, method, mask, pool_channels, dtype, layout)[0]


def otsu_threshold(
    src: Array,
    *,
    bins: int | None = None,
    mask: Operand = None,
    pool_channels: bool = False,
    dtype: DType = None,
    layout: AnyLayout | None = None,
) -> Array:
    """Finds the level that best separates foreground from background, by Otsu's method. NaN is not counted.

    Parameters
    ----------
    src : array or list of arrays
        Images or volumes of floats, or of integers of up to 16 bits.
    {level_bins, counted, pool_channels}
    dtype : dtype, optional
        The type of the result, by default float64.
    {any_layout}

    Returns
    -------
    array
        The level above which the foreground lies, for each image and channel, on the device of `src`. A flat image
        gives its value, so that nothing is above it, and one with no value gives NaN.

    Examples
    --------
    >>> float(opp.otsu_threshold(np.uint16([[10, 12, 11, 900, 950]])))
    12.0
    """
    return _core.otsu_threshold(src, bins, mask, pool_channels, dtype, layout)[0]


def equalize(
    src: Array,
    *,
    rule: Literal["opencv", "pillow"] = "opencv",
    where: _core.Each | None = None,
    bins: int | None = None,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Raises contrast by spreading each channel's levels so that its histogram is flat.

    The result spans the range of an integer dtype, or 0 to 1 in floats. NaN and a flat image stay as they are.

    Parameters
    ----------
    src : array or list of arrays
        Images or volumes of floats, or of integers of up to 16 bits.
    rule : {"opencv", "pillow"}, default "opencv"
        For uint8, gives the result of OpenCV, or that of Pillow and torchvision. Floats get scikit-image's.
    where : opp.each() of bool, optional
        Leaves the images for which it is false as they are. By default all are equalised.
    {level_bins, any_layout, in_place, like_src}

    Examples
    --------
    >>> opp.equalize(np.uint8([[50, 51, 51, 60]])).tolist()
    [[0, 170, 170, 255]]
    """
    return _core.equalize(src, rule, where, bins, layout, out)


def clahe(
    src: Array,
    *,
    clip_limit: float = 2,
    tiles: int | Sequence[int] = 8,
    bins: int | None = None,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Raises local contrast, by contrast-limited adaptive histogram equalisation (CLAHE).

    Each tile is equalised by itself, and the results are blended between the tiles' centres. Images of uint8 and uint16
    get OpenCV's result.

    Parameters
    ----------
    src : array or list of arrays
        Images or volumes of floats, or of integers of up to 16 bits.
    clip_limit : float, default 2
        A bin of a tile keeps at most this factor times the mean bin, which limits how much noise is raised. With 0
        there is no limit.
    tiles : int or tuple of int, default 8
        The number of tiles along each axis, or along `(x, y)` or `(x, y, z)`.
    {level_bins}
        Give a number, such as 256, for 16-bit data that fills only a part of its range.
    {any_layout, in_place}

    Returns
    -------
    array or list of arrays
        The result, which spans the range of an integer dtype, or 0 to 1 in floats.

    Examples
    --------
    >>> opp.clahe(np.uint8([[1, 2, 3, 4], [1, 2, 3, 4]]), clip_limit=0, tiles=(2, 1)).tolist()
    [[128, 255, 192, 255], [128, 255, 192, 255]]
    """
    return _core.clahe(src, clip_limit, tiles, bins, layout, out)
