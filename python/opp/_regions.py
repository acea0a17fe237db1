"""Connected regions, their measures and outlines, and distances to them."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._types import AnyLayout, Array, DType, Layout, Spacing, Values

Connectivity = Literal[4, 8]
AnyConnectivity = Literal[4, 8, 6, 18, 26]


class Regions(NamedTuple):
    """Row i of each is for label i + 1, as float64. A box is (x, y, width, height), or in a volume (x, y, z, width,
    height, depth). Those of a batch or of a list have an axis of images first."""

    area: Any
    box: Any
    centroid: Any


class IntensityRegions(NamedTuple):
    """Regions, with the sum, the mean, the least and the greatest of the intensities in each."""

    area: Any
    box: Any
    centroid: Any
    sum: Any
    mean: Any
    min: Any
    max: Any


class Contour(NamedTuple):
    """`points` is a NumPy array with a row for each pixel along the edge, which has the region on its right."""

    label: int
    is_hole: bool
    points: NDArray[np.int64]


def label(
    src: Array,
    *,
    connectivity: AnyConnectivity | None = None,
    background: int | None = 0,
    dtype: DType = None,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> tuple[Array, Array]:
    """Numbers the connected regions of a mask, so that each object can be counted and measured.

    Neighbours belong to one region if they have the same value. Regions are numbered from 1, in the raster order of
    their first pixels.

    Parameters
    ----------
    {mask_src, connectivity}
    background : int or None, default 0
        The level that belongs to no region, and gets the label 0. With None, every pixel belongs to one.
    {label_dtype, any_layout, out}

    Returns
    -------
    labels : array or list of arrays
        The label of each pixel.
    count : array
        The number of regions, or one for each image of a batch. It stays on the device.

    Examples
    --------
    Pixels that touch only at a corner are apart with 4 neighbours:

    >>> labels, count = opp.label(np.uint8([[1, 0], [0, 1]]), connectivity=4)
    >>> labels.tolist(), int(count)
    ([[1, 0], [0, 2]], 2)

    In a volume, the default of 26 neighbours joins voxels that share an edge:

    >>> int(opp.label(np.uint8([[[1, 0]], [[0, 1]]]), layout="DHW")[1])
    1
    """
    return _core.label(src, connectivity, background, dtype, layout, out)


def compress_labels(
    labels: Array,
    highest: int | None = None,
    *,
    dtype: DType = None,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> tuple[Array, Any]:
    """Renumbers labels from 1 with no gaps, in their order, as after some regions have been removed.

    Parameters
    ----------
    labels : array or list of arrays
        Labels of any integer dtype.
    highest : int, optional
        The highest label to keep; higher ones become 0. By default it is measured, for which the call waits.
    {label_dtype, any_layout, out}

    Returns
    -------
    labels : array or list of arrays
        The new labels.
    count : int or array
        How many there are: an int for one image, and for a batch an array on the device.

    Examples
    --------
    >>> opp.compress_labels(np.int32([[0, 70, 5]]))[0].tolist()
    [[0, 2, 1]]
    """
    count: Any
    result, count = _core.compress_labels(labels, highest, dtype, layout, out)
    return result, count if count.ndim else int(count)


def measure_regions(
    labels: Array,
    count: int | None = None,
    *,
    intensity: Array | None = None,
    spacing: Spacing | None = None,
    layout: AnyLayout | None = None,
) -> Any:
    """Measures the area, the bounding box and the centroid of each labelled region, and the intensities in it.

    A label that an image lacks has an area and a sum of 0, and NaN for its centroid, its mean and its extremes.

    Parameters
    ----------
    labels : array or list of arrays
        Labelled images or volumes, such as `label` gives.
    count : int, optional
        The labels from 1 to this are measured. By default it is the highest label of all images, for which the call
        waits.
    intensity : array or list of arrays, optional
        An image of the labels' shape, whose values are measured in each region. By default there is none.
    {spacing, any_layout}

    Returns
    -------
    named tuple of arrays
        It has `area`, `box` and `centroid`, and with `intensity` also `sum`, `mean`, `min` and `max`. Each is float64,
        with row i for label i + 1, after an axis for the images of a batch or a list. Areas (or volumes) and centroids,
        `(x, y)` or `(x, y, z)`, are in the unit of `spacing`. A box is `(x, y, width, height)` or
        `(x, y, z, width, height, depth)`, in pixels.

    Examples
    --------
    >>> regions = opp.measure_regions(np.int32([[0, 1, 1]]))
    >>> regions.area.tolist(), regions.box.tolist(), regions.centroid.tolist()
    ([2.0], [[1.0, 0.0, 2.0, 1.0]], [[1.5, 0.0]])

    A cell of two voxels, in slices that lie 3 micrometres apart:

    >>> labels, stack = np.int32([[[1]], [[1]]]), np.uint16([[[5]], [[8]]])
    >>> cells = opp.measure_regions(labels, intensity=stack, spacing=(1, 1, 3), layout="DHW")
    >>> cells.area.tolist(), cells.centroid.tolist(), cells.mean.tolist()
    ([6.0], [[0.0, 0.0, 1.5]], [6.5])
    """
    table: Any = _core.measure_regions(labels, count, intensity, spacing, layout)
    axes = 3 if layout and "D" in layout else 2
    places = table[..., 0], table[..., 1 : 1 + 2 * axes], table[..., 1 + 2 * axes : 1 + 3 * axes]
    return Regions(*places) if intensity is None else IntensityRegions(*places, *(table[..., i] for i in range(-4, 0)))


def _as_contours(found: list[tuple[int, bool, bytearray]]) -> list[Contour]:
    return [Contour(label, is_hole, np.frombuffer(points, np.int64).reshape(-1, 2)) for label, is_hole, points in found]


def find_contours(labels: Array, *, connectivity: Connectivity = 8, layout: Layout | None = None) -> Any:
    """Traces the outline of each region, and of each hole in one, as a list of its pixels. The call waits for the GPU.

    Parameters
    ----------
    labels : array or list of arrays
        A mask or labels, as bool or any integers. 0 is the background.
    connectivity : {4, 8}, default 8
        How many neighbours a pixel of a region has.
    {layout}

    Returns
    -------
    list of named tuples
        The contours, by label and then in raster order. Each has its `label`, `is_hole`, and `points`: a NumPy array
        with the `(x, y)` of each pixel along the edge, which has the region on its right. A batch gives such a list for
        each image.

    Examples
    --------
    >>> opp.find_contours(np.uint8([[0, 7, 7], [0, 7, 7]]))[0].points.tolist()
    [[1, 0], [2, 0], [2, 1], [1, 1]]
    """
    return _core.find_contours(labels, connectivity, layout, _as_contours)


def flood(
    src: Array,
    seed: tuple[int, int] | _core.Each,
    *,
    low: Values | _core.Each = 0,
    high: Values | _core.Each = 0,
    relative: bool = True,
    connectivity: Connectivity = 4,
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Selects the connected pixels around a seed that have similar values, as a magic wand does.

    Parameters
    ----------
    {src, seed, flooding, out}

    Returns
    -------
    array or list of arrays
        A mask of uint8, which is 255 in the region.

    Examples
    --------
    The 9 stops the flood, so it does not reach the last 5:

    >>> opp.flood(np.uint8([[5, 6, 9, 5]]), (0, 0), low=-1, high=1).tolist()
    [[255, 255, 0, 0]]
    """
    return _core.flood(src, seed, low, high, relative, connectivity, layout, out)


def flood_fill(
    src: Array,
    seed: tuple[int, int] | _core.Each,
    value: Values | _core.Each,
    *,
    low: Values | _core.Each = 0,
    high: Values | _core.Each = 0,
    relative: bool = True,
    connectivity: Connectivity = 4,
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Paints the connected pixels around a seed that have similar values, as a paint bucket does.

    Parameters
    ----------
    {src, seed}
    value : float or sequence of float
        The level to paint with, or one for each channel, or an `opp.each()` of either.
    {flooding, in_place, like_src}

    Examples
    --------
    >>> opp.flood_fill(np.uint8([[5, 5, 9, 5]]), (0, 0), 1).tolist()
    [[1, 1, 9, 5]]
    """
    return _core.flood_fill(src, seed, value, low, high, relative, connectivity, layout, out)


def distance_transform(
    src: Array,
    *,
    low: float | _core.Each = 0,
    high: float | _core.Each = 0,
    signed: bool = False,
    spacing: Spacing | None = None,
    dtype: DType = None,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Measures how far each pixel is from the background, or from other sites, by the exact Euclidean distance.

    Parameters
    ----------
    src : array or list of arrays
        An image or a volume of one channel, such as a mask, or a batch or a list of those.
    {sites}
    signed : bool, default False
        Gives a site minus its distance to the nearest pixel that is no site, in place of 0.
    {spacing}
    dtype : dtype, optional
        The type of the distances, by default float32. With a `spacing` it must be a float.
    {any_layout, out}

    Returns
    -------
    array or list of arrays
        The distance to the nearest site, in pixels or in the unit of `spacing`. With no site it is infinite.

    Examples
    --------
    >>> opp.distance_transform(np.uint8([[0, 0, 1, 1]]), signed=True).tolist()
    [[-2.0, -1.0, 1.0, 2.0]]

    In a volume whose slices lie farther apart than its pixels:

    >>> opp.distance_transform(np.uint8([[[0, 1]], [[1, 1]]]), spacing=(3, 3, 4), layout="DHW").tolist()
    [[[0.0, 3.0]], [[4.0, 5.0]]]
    """
    return _core.distance_transform(src, low, high, signed, spacing, dtype, layout, out)


def nearest_sites(
    src: Array,
    *,
    low: float | _core.Each = 0,
    high: float | _core.Each = 0,
    signed: bool = False,
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Finds which site is nearest to each pixel, as to grow labels into their Voronoi cells.

    Parameters
    ----------
    src : array or list of arrays
        An image of one channel, such as a mask, or a batch or a list of those.
    {sites}
    signed : bool, default False
        Gives a site the nearest pixel that is no site, in place of itself.
    {layout, out}

    Returns
    -------
    array or list of arrays
        int32, with a last axis for the `(x, y)` of the point that `distance_transform` measures to, or -1 with no site.

    Examples
    --------
    >>> opp.nearest_sites(np.uint8([[1, 0]])).tolist()
    [[[1, 0], [1, 0]]]
    """
    return _core.nearest_sites(src, low, high, signed, layout, out)
