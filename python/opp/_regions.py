"""Connected regions, and distances to them. A point is (x, y)."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._statistics import measure
from ._types import Array, DType, Layout, Values

Connectivity = Literal[4, 8]


class Regions(NamedTuple):
    """Row i of each is for label i + 1, as float64. A box is (x, y, width, height)."""

    area: Any
    box: Any
    centroid: Any


class Contour(NamedTuple):
    """`points` is a NumPy array with a row for each pixel along the edge, which has the region on its right."""

    label: int
    is_hole: bool
    points: NDArray[np.int64]


def label(
    src: Array,
    *,
    connectivity: Connectivity = 8,
    background: int | None = 0,
    layout: Layout | None = None,
    out: Array | None = None,
) -> tuple[Array, Array]:
    """Numbers the regions of equal integers from 1 in raster order, as int32, and the background 0. It also gives their
    count, which stays on the device.

    >>> labels, count = opp.label(np.uint8([[1, 0], [0, 1]]), connectivity=4)
    >>> labels.tolist(), int(count)
    ([[1, 0], [0, 2]], 2)
    """
    return _core.label(src, connectivity, background, layout, out)


def watershed(
    src: Array, *, connectivity: Connectivity = 8, layout: Layout | None = None, out: Array | None = None
) -> tuple[Array, Array]:
    """Gives each pixel the number of the local minimum that it drains to, and the count of those, as label() does.

    >>> opp.watershed(np.uint8([[1, 5, 9, 4, 2]]))[0].tolist()
    [[1, 1, 2, 2, 2]]
    """
    return _core.watershed(src, connectivity, layout, out)


def _highest(labels: Any) -> int:
    return max(int(measure(labels, "maximum", undefined=0, dtype="int64", layout="HW")), 0)


def compress_labels(labels: Array) -> tuple[Array, int]:
    """Renumbers the positive labels of one image from 1 with no gaps, and gives their count.

    >>> opp.compress_labels(np.int32([[0, 70, 5]]))[0].tolist()
    [[0, 2, 1]]
    """
    return _core.compress_labels(labels, _highest(labels))


def measure_regions(labels: Array, count: int | None = None) -> Regions:
    """The regions of one image with labels from 1 to `count`, which by default is the highest.

    >>> [part.tolist() for part in opp.measure_regions(np.int32([[0, 1, 1]]))]
    [[2.0], [[1.0, 0.0, 2.0, 1.0]], [[1.5, 0.0]]]
    """
    table: Any = _core.measure_regions(labels, _highest(labels) if count is None else count)
    return Regions(table[:, 0], table[:, 1:5], table[:, 5:])


def find_contours(labels: Array, *, connectivity: Connectivity = 8) -> list[Contour]:
    """The outer edges and the holes of all labels but 0 in one image, by label and then in raster order.

    >>> opp.find_contours(np.uint8([[0, 7, 7], [0, 7, 7]]))[0].points.tolist()
    [[1, 0], [2, 0], [2, 1], [1, 1]]
    """
    return [
        Contour(number, is_hole, np.frombuffer(points, np.int64).reshape(-1, 2))
        for number, is_hole, points in _core.find_contours(labels, connectivity)
    ]


def flood(
    src: Array,
    seed: tuple[int, int],
    *,
    low: Values = 0,
    high: Values = 0,
    relative: bool = True,
    connectivity: Connectivity = 4,
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """A mask of 255 for the pixels around the seed whose channels are all from `low` to `high`. With `relative`, the
    seed's value is added to both.

    >>> opp.flood(np.uint8([[5, 6, 9, 5]]), (0, 0), low=-1, high=1).tolist()
    [[255, 255, 0, 0]]
    """
    return _core.flood(src, seed, None, low, high, relative, connectivity, layout, out)


def flood_fill(
    src: Array,
    seed: tuple[int, int],
    value: Values,
    *,
    low: Values = 0,
    high: Values = 0,
    relative: bool = True,
    connectivity: Connectivity = 4,
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """src with `value` in the region of flood(). `out` may be src.

    >>> opp.flood_fill(np.uint8([[5, 5, 9, 5]]), (0, 0), 1).tolist()
    [[1, 1, 9, 5]]
    """
    if value is None:
        raise TypeError("flood_fill: value is None, but must be a number, or one for each channel")
    return _core.flood_fill(src, seed, value, low, high, relative, connectivity, layout, out)


def distance_transform(
    src: Array,
    *,
    low: float = 0,
    high: float = 0,
    signed: bool = False,
    dtype: DType = None,
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """The exact distance to the nearest site, which is a pixel from `low` to `high`, as float32 by default. It is
    infinite with no site. With `signed`, a site gets minus the distance to the nearest pixel that is none.

    >>> opp.distance_transform(np.uint8([[0, 0, 1, 1]]), signed=True).tolist()
    [[-2.0, -1.0, 1.0, 2.0]]
    """
    return _core.distance_transform(src, low, high, signed, dtype, layout, out)


def nearest_sites(
    src: Array,
    *,
    low: float = 0,
    high: float = 0,
    signed: bool = False,
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """The points that distance_transform() measures to, as int32 on a last axis; -1 with no site.

    >>> opp.nearest_sites(np.uint8([[1, 0]])).tolist()
    [[[1, 0], [1, 0]]]
    """
    return _core.nearest_sites(src, low, high, signed, layout, out)
