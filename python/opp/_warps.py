"""Warps, rotations and maps, which take each pixel from any position of the source."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._types import Alpha, AnyLayout, Array, Border, Layout, Numbers, Precision, Values, WarpFilter
from ._windows import as_array


def warp(
    src: Array,
    matrix: Numbers,
    *,
    width: int | None = None,
    height: int | None = None,
    depth: int | None = None,
    inverse: bool = False,
    filter: WarpFilter = "linear",
    cubic: tuple[float, float] = (0.0, 0.5),
    border: Border = "constant",
    fill: Values = 0,
    keep_outside: bool = False,
    precision: Precision = "exact",
    alpha: Alpha = "independent",
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Applies an affine or a perspective transform to an image, or an affine one to a volume.

    The pixel in column i and row j is centred at x = i, y = j, as in OpenCV and scikit-image.

    Parameters
    ----------
    {any_src}
    matrix : array or nested sequences
        2 x 3 or 3 x 3 numbers that take `(x, y, 1)` in `src` to its place in the result, in pixels. A volume takes
        3 x 4 or 4 x 4, for `(x, y, z, 1)`. A batch takes one matrix, or one for each image, with or without
        `opp.each()`. Matrices on the images' GPU are read there, and one that is singular or not finite then fills its
        image.
    width, height, depth : int, optional
        The size of the result in pixels, by default that of `out`, or else of `src`. Only a volume has a depth.
    inverse : bool, default False
        Says that `matrix` goes from the result to `src`.
    {warping, any_layout, out}

    Returns
    -------
    array or list of arrays
        The warped images, with the dtype of `src`.

    Examples
    --------
    A shift of one pixel to the right:

    >>> opp.warp(np.array([[1, 2], [3, 4]], np.uint8), [[1, 0, 1], [0, 1, 0]], fill=9)
    array([[9, 1],
           [9, 3]], dtype=uint8)
    """
    keywords = (filter, cubic, border, fill, keep_outside, precision, alpha)
    return _core.warp(src, matrix, out, layout, width, height, depth, inverse, keywords)


def rotate(
    src: Array,
    degrees: float | _core.Each,
    *,
    expand: bool = False,
    filter: WarpFilter = "linear",
    cubic: tuple[float, float] = (0.0, 0.5),
    border: Border = "constant",
    fill: Values = 0,
    keep_outside: bool = False,
    precision: Precision = "exact",
    alpha: Alpha = "independent",
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Turns an image about its centre, by any angle.

    Parameters
    ----------
    {src}
    degrees : float
        The angle in degrees, anticlockwise, or an `opp.each()` of angles.
    expand : bool, default False
        Makes the result large enough to hold all of the image. The angles are then read on the host.
    {warping, layout, out}

    Returns
    -------
    array or list of arrays
        The turned images, with the size of `src` unless `expand` is set.

    Examples
    --------
    >>> opp.rotate(np.array([[1, 2, 3], [4, 5, 6]], np.uint8), 90, expand=True).tolist()
    [[3, 6], [2, 5], [1, 4]]
    """
    return _core.rotate(
        src, degrees, out, layout, expand, (filter, cubic, border, fill, keep_outside, precision, alpha)
    )


def remap(
    src: Array,
    map1: Array,
    map2: Array | None = None,
    *,
    filter: WarpFilter = "linear",
    cubic: tuple[float, float] = (0.0, 0.5),
    border: Border = "constant",
    fill: Values = 0,
    keep_outside: bool = False,
    precision: Precision = "exact",
    alpha: Alpha = "independent",
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Takes each pixel from the position that a map gives, as to undo a lens's distortion or to follow optical flow.

    One map serves a whole batch. Maps with a first axis for the images, or a list of maps, give each image its own. The
    two arrays of `compact_map` serve as `map1` and `map2`. The map for a volume is one array of D x H x W x 3, which
    holds x, y and z.

    Parameters
    ----------
    {any_src, maps, warping, any_layout, out}

    Returns
    -------
    array or list of arrays
        Images of the map's size, with the dtype of `src`.

    Examples
    --------
    Two pixels, from (0.1, 0.1) and from (1, 0.5):

    >>> opp.remap(np.array([[0, 10], [100, 110]], np.uint8), np.array([[[0.1, 0.1], [1, 0.5]]], np.float32))
    array([[11, 60]], dtype=uint8)
    """
    return _core.remap(src, map1, map2, out, layout, (filter, cubic, border, fill, keep_outside, precision, alpha))


def compact_map(map1: Array, map2: Array | None = None) -> tuple[Array, Array]:
    """Shrinks a map for `remap` to 6 bytes a pixel, by rounding it to 32nds of a pixel, as OpenCV's CV_16SC2 does.

    A position from 32767 or -32767 on is only marked as far, so `remap` refuses such a map for a source that long. With
    a border that wraps or mirrors, a far position is an error on the CPU, and gets `fill` on a GPU.

    Parameters
    ----------
    {maps}

    Returns
    -------
    whole : array
        int16 pairs, with the whole pixels of x and y.
    fractions : array
        uint16, with the 32nds of x in the low five bits and those of y in the next five.

    Examples
    --------
    >>> [part.tolist() for part in opp.compact_map(np.array([[[2.5, -0.25]]], np.float32))]
    [[[[2, -1]]], [[784]]]
    """
    whole, fractions = _core.compact_map(map1, map2)
    return whole, fractions


def fit_matrix(src_points: Numbers, dst_points: Numbers) -> NDArray[np.float64]:
    """Finds the matrix for `warp` that takes some points to others, as to straighten a photographed page.

    Parameters
    ----------
    src_points, dst_points : array or nested sequences
        The `(x, y)` in pixels of three points each, for an affine transform, or of four, for a perspective one.

    Returns
    -------
    numpy.ndarray
        The 3 x 3 matrix.

    Examples
    --------
    >>> opp.fit_matrix([(0, 0), (1, 0), (0, 1)], [(5, 0), (7, 0), (5, 3)]).tolist()
    [[2.0, 0.0, 5.0], [0.0, 3.0, 0.0], [0.0, 0.0, 1.0]]
    """
    return np.array(_core.fit_matrix(src_points, dst_points))


def sample(
    src: Array,
    points: Array | Numbers,
    *,
    filter: Literal["nearest", "linear"] = "linear",
    border: Border = "replicate",
    fill: Values = 0,
    normalized: bool = False,
    layered: bool = False,
    precision: Precision = "exact",
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Reads a signal, an image or a volume at any points, as a CUDA texture would.

    Element i spans i to i + 1 here, so its centre is at i + 0.5. In `remap` and `warp`, it is at i.

    Parameters
    ----------
    src : array or list of arrays
        An array with an axis for each coordinate, x last, and perhaps channels after those.
    points : array, nested sequences, or list of arrays
        Of shape (P, D) or (H, W, D), with the D coordinates x, y and z in that order, in pixels. Integers and float64
        are rounded to float32.
    filter : {"nearest", "linear"}, default "linear"
        How values are interpolated.
    {border, fill}
    normalized : bool, default False
        Makes the coordinates run from 0 to 1 over the whole array.
    layered : bool, default False
        Makes the last coordinate pick along the first axis of `src`, with no interpolation. A CUDA array knows that by
        itself.
    {precision}
    layout : {"W", "HW", "HWC", "CHW", "NHW", "NHWC", "NCHW"}, optional
        Says that `src` is an image or a batch with these axes. Points of shape (N, H, W, D), or a list of them, then
        give each image its own. By default the axes follow from the number of coordinates.
    {out}

    Returns
    -------
    array or list of arrays
        The value at each point, as float32.

    Examples
    --------
    >>> opp.sample(np.array([0, 10, 30], np.uint8), np.array([[0.5], [1], [2.25]], np.float32))
    array([ 0.,  5., 25.], dtype=float32)
    """
    return _core.sample(
        src, as_array(points, "sample: points"), out, layout, filter, border, fill, normalized, layered, precision
    )
