"""From a mask to separate objects, in images and volumes of one channel."""

from typing import Literal

from . import _core
from ._types import AnyLayout, Array, DType

Connectivity = Literal[4, 6, 8, 18, 26]


def fill_holes(
    src: Array, *, connectivity: Connectivity | None = None, layout: AnyLayout | None = None, out: Array | None = None
) -> Array:
    """Fills the holes in the objects of a mask, or of labels.

    A hole is a region of zeros that does not reach the border. It gets the value of the pixel before its first, so a
    mask stays a mask and labels stay labels.

    Parameters
    ----------
    {mask_src}
    connectivity : {4, 8, 6, 18, 26}, optional
        How many neighbours a zero has: 4 or 8 in an image, and 6, 18 or 26 in a volume. By default it is the fewest, as
        in SciPy.
    {any_layout, in_place, like_src}

    Examples
    --------
    >>> opp.fill_holes(np.uint8([[7, 7, 7, 0], [7, 0, 7, 0], [7, 7, 7, 0]]))
    array([[7, 7, 7, 0],
           [7, 7, 7, 0],
           [7, 7, 7, 0]], dtype=uint8)
    """
    return _core.fill_holes(src, connectivity, layout, out)


def remove_small_regions(
    src: Array,
    min_area: int,
    *,
    connectivity: Connectivity | None = None,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Removes specks from a mask or from labels: each small, connected region of equal values becomes 0.

    Parameters
    ----------
    {mask_src}
    min_area : int
        The fewest pixels or voxels that a region needs in order to stay.
    {connectivity, any_layout, in_place, like_src}

    Examples
    --------
    >>> opp.remove_small_regions(np.uint8([[1, 1, 0, 1, 2, 2]]), 2).tolist()
    [[1, 1, 0, 0, 2, 2]]
    """
    return _core.remove_small_regions(src, min_area, connectivity, layout, out)


def local_maxima(
    src: Array,
    *,
    threshold: float | None = None,
    connectivity: Connectivity | None = None,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Finds the peaks of an image or a volume, such as the markers for a watershed.

    A peak is a pixel or a plateau whose neighbours are all lower. NaN is passed over, and a flat image has no peak.

    Parameters
    ----------
    src : array or list of arrays
        An image or a volume of one channel, or a batch or a list of those.
    threshold : float, optional
        The level that a peak must be above. By default any peak counts.
    {connectivity, any_layout, out}

    Returns
    -------
    array or list of arrays
        A mask of uint8, which is 255 on the peaks.

    Examples
    --------
    >>> opp.local_maxima(np.uint8([[1, 5, 5, 2, 3, 3, 4]])).tolist()
    [[0, 255, 255, 0, 0, 0, 255]]
    """
    return _core.local_maxima(src, threshold, connectivity, layout, out)


def watershed(
    src: Array,
    *,
    markers: Array | None = None,
    mask: Array | None = None,
    connectivity: Connectivity | None = None,
    dtype: DType = None,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> tuple[Array, Array]:
    """Separates touching objects, by flooding a landscape from markers until their waters meet.

    Each pixel gets the label of the marker whose rising water reaches it first. On a plateau, the nearest marker wins.

    Parameters
    ----------
    src : array or list of arrays
        The heights, such as a gradient's magnitude or minus a distance transform, in images or volumes of one channel.
    markers : array or list of arrays, optional
        Integers in the shape of `src`, which are positive at the markers. By default each local minimum is one, and
        they are numbered in raster order.
    mask : array or list of arrays, optional
        Keeps the water where it is not 0. By default the water goes everywhere.
    {connectivity}
    dtype : dtype, optional
        The type of the labels, by default int32, or that of markers which int32 cannot hold.
    {any_layout, out}

    Returns
    -------
    labels : array or list of arrays
        The label of each pixel. Those outside the mask, and those that no marker reaches, get 0.
    highest : array
        The highest label, or one for each image of a batch. It stays on the device.

    Examples
    --------
    Two valleys, each with a minimum:

    >>> opp.watershed(np.uint8([[1, 5, 9, 4, 2]]))[0].tolist()
    [[1, 1, 2, 2, 2]]

    With markers, the valley that has none goes to its neighbour over the lower pass:

    >>> opp.watershed(np.uint8([[1, 3, 2, 9, 4, 2]]), markers=np.int32([[7, 0, 0, 0, 0, 3]]))[0].tolist()
    [[7, 7, 7, 7, 3, 3]]
    """
    return _core.watershed(src, markers, mask, connectivity, dtype, layout, out)
