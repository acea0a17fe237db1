"""Edges, corners, lines and descriptors."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._filters import Smoothing
from ._types import Array, Border, Layout
from ._windows import Window


def canny(
    src: Array,
    low: float | _core.Each,
    high: float | _core.Each,
    *,
    norm: Literal["l2", "l1", "infinity"] = "l2",
    smoothing: Smoothing = "sobel",
    size: int = 3,
    border: Border = "replicate",
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Finds thin, connected edges by Canny's method.

    It has no blur of its own, so smooth a noisy image first. Of several channels, each pixel takes the one with the
    longest gradient.

    Parameters
    ----------
    src : array or list of arrays
        Images of uint8, with 1 to 4 channels.
    low, high : float
        An edge's gradient is longer than `low` all along it, and somewhere longer than `high`. They are in the unit of
        the derivative, which is not normalised: with the defaults, a step of one level gives 4. Each may be an
        `opp.each()`.
    {norm, derivative}
    size : int, default 3
        The side of the derivative's kernel in pixels: 3, or for "sobel" also 5.
    {border, layout, out}

    Returns
    -------
    array or list of arrays
        A mask of uint8 with no axis of channels, which is 255 on the edges.

    Examples
    --------
    >>> opp.canny(np.uint8([[0, 0, 255, 255]]), 100, 200).tolist()
    [[0, 255, 0, 0]]
    """
    return _core.canny(src, low, high, norm, smoothing, size, border, layout, out)


def harris_response(
    src: Array,
    window: int = 3,
    *,
    k: float = 0.04,
    smoothing: Smoothing = "sobel",
    size: int = 3,
    border: Border = "replicate",
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Scores how much each pixel looks like a corner, by the measure of Harris and Stephens.

    The score is `det - k * trace ** 2` of the matrix that holds a window's sums of the derivatives' products. Of
    several channels, each pixel takes the one with the longest gradient. `local_maxima` then picks the corners.

    Parameters
    ----------
    {src}
    window : int, default 3
        The side, in pixels, of the square over which the products are summed.
    k : float, default 0.04
        The factor that sets corners against edges. A larger one finds fewer corners.
    {derivative, derivative_size, border, layout, out}

    Returns
    -------
    array or list of arrays
        float32 with no axis of channels. It is positive at corners, negative along edges, and 0 where the image is
        flat.

    Examples
    --------
    The score peaks at the corner of a bright square, and is negative along its side:

    >>> square = np.pad(np.ones((5, 5), np.uint8), ((3, 0), (3, 0)))
    >>> opp.harris_response(square)[3, 3:].round().tolist()
    [2015.0, 1521.0, -369.0, -369.0, -369.0]
    """
    return _core.harris_response(src, window, k, smoothing, size, border, layout, out)


def _as_table(lines: list[tuple[float, float, int]]) -> NDArray[np.float64]:
    return np.array(lines, np.float64).reshape(-1, 3)


def hough_lines(
    src: Array,
    threshold: int | _core.Each,
    *,
    most: int | None = None,
    distance_step: float = 1,
    angle_step: float = math.pi / 180,
    min_angle: float = 0,
    max_angle: float = math.pi,
    layout: Layout | None = None,
) -> Any:
    """Finds the straight lines in a mask of edges, such as that of `canny`, by the Hough transform.

    A line is `x * cos(angle) + y * sin(angle) = distance`, and each pixel on it that is not 0 gives it a vote. The call
    waits for the GPU.

    Parameters
    ----------
    src : array or list of arrays
        A mask of uint8 or bool, or a batch or a list of masks.
    threshold : int
        A line has more than this many pixels. It may be an `opp.each()`.
    most : int, optional
        The greatest number of lines to return for an image. By default there is no limit.
    distance_step : float, default 1
        The resolution of the distance, in pixels.
    angle_step : float, default math.pi / 180
        The resolution of the angle, in radians.
    min_angle : float, default 0
        The first angle that is tried, in radians.
    max_angle : float, default math.pi
        The angle, in radians, before which the search ends.
    {layout}

    Returns
    -------
    numpy.ndarray or list of them
        A row for each line, the strongest first, with its distance, its angle and its votes. A batch gives a list.

    Examples
    --------
    A vertical line of 90 pixels at x = 2:

    >>> opp.hough_lines(np.tile(np.uint8([0, 0, 1]), (90, 1)), 80).tolist()
    [[2.0, 0.0, 90.0]]
    """
    return _core.hough_lines(src, threshold, most, distance_step, angle_step, min_angle, max_angle, layout, _as_table)


def hog(
    src: Array,
    corners: Sequence[tuple[int, int]] = ((0, 0),),
    window: Window | None = None,
    *,
    cell: int = 8,
    block: int = 2,
    bins: int = 9,
    border: Border = "replicate",
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Describes the shapes in an image by histograms of oriented gradients, after Dalal and Triggs.

    A pixel shares its vote between the two nearest bins of its own cell, and each block of cells is scaled to length 1.
    Of several channels, each pixel takes the one with the longest gradient.

    Parameters
    ----------
    {src}
    corners : sequence of (int, int), default ((0, 0),)
        The `(x, y)` of the top left pixel of each window to describe.
    window : int or (int, int), optional
        The side of a window in pixels, or its `(width, height)`. By default it is the size of the image.
    cell : int, default 8
        The side of a cell in pixels, from 1 to 255.
    block : int, default 2
        The number of cells along a block's side, from 1 to 16. Blocks lie one cell apart.
    bins : int, default 9
        The number of directions in half a turn, from 1 to 64. The first is that of x.
    {border, layout, out}

    Returns
    -------
    array or list of arrays
        float32, with a row for each corner. It has the blocks in raster order, each with its cells in raster order.

    Examples
    --------
    One cell with two bins. All of its gradient points along x:

    >>> opp.hog(np.uint8([[0, 9], [0, 9]]), cell=2, block=1, bins=2).tolist()
    [[1.0, 0.0]]
    """
    return _core.hog(src, corners, window, cell, block, bins, border, layout, out)
