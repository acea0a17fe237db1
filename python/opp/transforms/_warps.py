"""Transforms that apply a matrix to each image. Their positions are continuous: pixel i spans i to i + 1."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._arguments import WARP_MODES, Fill, Interpolation, InterpolationMode, angles, checked_fill, mode_name, numbers
from ._arrays import Size, matrices, shared_if_equal
from ._crops import fill_for
from ._draws import below, between
from ._sample import Sample
from ._transform import Chance, Transform, Where

_FILTERS = {"bilinear": "linear", "bicubic": "cubic"}
_TO_CENTRES = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
_FROM_CENTRES = np.linalg.inv(_TO_CENTRES)


def _inverses(forward: Any) -> Any:
    """The adjugates, which serve as well for positions, scaled so that those of affine matrices are their inverses."""
    columns = forward.transpose(0, 2, 1)
    adjugates = np.cross(columns[:, (1, 2, 0)], columns[:, (2, 0, 1)])
    return adjugates / (adjugates[:, 0] * columns[:, 0]).sum(1)[:, None, None]


def _warp(transform: Any, sample: Sample, forward: Any, size: Size, where: Where) -> None:
    if where is not None:
        forward = np.where(where[:, None, None], forward, np.eye(3))
    backward = _TO_CENTRES @ _inverses(forward) @ _FROM_CENTRES
    if not backward[:, 2, :2].any():
        backward = backward[:, :2]
    smooth = _FILTERS.get(mode_name(transform.interpolation, WARP_MODES), "nearest")
    for column in sample.pixel_columns:
        filter = "nearest" if column.pixels.has_labels else smooth
        column.pixels.warp(backward, size, filter=filter, fill=fill_for(transform.fill, column))
    for points in sample.points:
        points.move(forward, size, where)


def _affine(count: int, center: Any, angle: Any, shift: Any = (0, 0), scale: Any = 1, shear: Any = (0, 0)) -> Any:
    """About the centre, it shears along y and along x, turns clockwise and scales; and then it shifts."""
    slope_x, slope_y = -np.tan(np.radians(shear[0])), -np.tan(np.radians(shear[1]))
    cosine, sine = scale * np.cos(np.radians(angle)), scale * np.sin(np.radians(angle))
    # The shear takes (x, y) to (u, y + slope_y * u), where u is x + slope_x * y.
    xx, yx = cosine - sine * slope_y, sine + cosine * slope_y
    xy, yy = xx * slope_x - sine, yx * slope_x + cosine
    x, y = center
    return matrices(count, (xx, xy, x + shift[0] - xx * x - xy * y), (yx, yy, y + shift[1] - yx * x - yy * y))


def _center(given: Sequence[float] | None, size: Size) -> Any:
    return (size[0] / 2, size[1] / 2) if given is None else given


class RandomRotation(Transform):
    """Turns each image anticlockwise by a random angle.

    Parameters
    ----------
    {degrees, nearest_interpolation}
    expand : bool, default False
        Makes each result as large as its angle needs, so a batch may become a list.
    {center, outside}

    Examples
    --------
    >>> T.RandomRotation((90, 90))(np.uint8([[1, 2], [3, 4]])).tolist()
    [[2, 4], [1, 3]]
    """

    _draws = 1

    def __init__(
        self,
        degrees: float | Sequence[float],
        interpolation: Interpolation = InterpolationMode.NEAREST,
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Fill = 0,
    ) -> None:
        self.degrees = angles(degrees, "degrees")
        mode_name(interpolation, WARP_MODES)
        self.interpolation, self.expand, self.fill = interpolation, expand, checked_fill(fill)
        self.center = None if center is None else numbers(center, "center")

    def _draw(self, sample: Sample) -> Any:
        return between(sample.uniform(1)[0], self.degrees)

    def _run(self, sample: Sample, where: Where) -> None:
        size, angle = sample.size(), self._draw(sample)
        angle = angle if where is None else angle * where
        forward = _affine(sample.count, _center(self.center, size), -angle)
        if self.expand:
            size = self._expand(forward, size, angle)
        _warp(self, sample, forward, size, where)

    def _expand(self, forward: Any, size: Size, angle: Any) -> Size:
        """Shifts the matrices to the middle of the results, whose size it returns. The edges move by whole pixels."""
        backward, lengths = _inverses(forward), []
        for row in backward[:, 0].T, backward[:, 1].T:
            middle = (row[0] * size[0] + row[1] * size[1]) / 2 + row[2]
            reach = (abs(row[0]) * size[0] + abs(row[1]) * size[1]) / 2
            # A quarter turn swaps the sides, also where one is odd and one even.
            is_exact = (angle % 90 == 0) & (self.center is None)
            rounded = np.ceil(middle + reach - 1e-4) - np.floor(middle - reach + 1e-4)
            lengths.append(shared_if_equal(np.where(is_exact, np.rint(2 * reach), rounded)))
        for axis in range(2):
            forward[:, axis, 2] += (lengths[axis] - size[axis]) / 2
        return lengths[0], lengths[1]


class RandomAffine(Transform):
    """Shears, turns clockwise, scales and shifts each image by random amounts.

    Parameters
    ----------
    {degrees}
    translate : (float, float), optional
        The greatest shifts, as shares of the width and of the height. By default there is no shift.
    scale : (float, float), optional
        The range of the factor on the size. By default the size stays.
    shear : float or sequence of float, optional
        The range of a shear along x in degrees, where one number d stands for `(-d, d)`. With four numbers, the last
        two are that along y. By default there is no shear.
    {nearest_interpolation, outside, center}

    Examples
    --------
    >>> T.RandomAffine(0, scale=(2, 2))(np.uint8([[1, 2, 3, 4]])).tolist()
    [[2, 2, 3, 3]]
    """

    _draws = 6

    def __init__(
        self,
        degrees: float | Sequence[float],
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: float | Sequence[float] | None = None,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = 0,
        center: Sequence[float] | None = None,
    ) -> None:
        self.degrees = angles(degrees, "degrees")
        if translate is not None and not all(0 <= share <= 1 for share in numbers(translate, "translate")):
            raise ValueError(f"translate is {translate!r}, but its numbers must be from 0 to 1")
        if scale is not None and min(numbers(scale, "scale")) <= 0:
            raise ValueError(f"scale is {scale!r}, but its numbers must be positive")
        self.translate, self.scale = translate, scale
        self.shear = None if shear is None else angles(shear, "shear", (2, 4))
        mode_name(interpolation, WARP_MODES)
        self.interpolation, self.fill = interpolation, checked_fill(fill)
        self.center = None if center is None else numbers(center, "center")

    def _draw(self, sample: Sample) -> tuple[Any, Any, Any, Any]:
        """The angles, the shifts, the scales and the shears."""
        draws, shears = sample.uniform(6), [*(self.shear or ()), 0, 0, 0, 0]
        reaches = [share * length for share, length in zip(self.translate or (0, 0), sample.size(), strict=True)]
        shift = [np.rint(between(own, (-reach, reach))) for own, reach in zip(draws[1:3], reaches, strict=True)]
        shear = between(draws[4], shears[:2]), between(draws[5], shears[2:4])
        return between(draws[0], self.degrees), shift, between(draws[3], self.scale or (1, 1)), shear

    def _run(self, sample: Sample, where: Where) -> None:
        size = sample.size()
        _warp(self, sample, _affine(sample.count, _center(self.center, size), *self._draw(sample)), size, where)


class RandomPerspective(Chance):
    """Tilts a random part of the images, by moving each of their corners inward by a random distance.

    Parameters
    ----------
    distortion_scale : float, default 0.5
        How far a corner may move, from 0 to 1, as a share of half the width and half the height.
    {p, interpolation, outside}

    Examples
    --------
    The middle stays covered, and `fill` comes in at the edges:

    >>> tilted = T.RandomPerspective(p=1, fill=7).seed(0)(np.full((100, 100), 255, np.uint8))
    >>> int(tilted[50, 50]), int(tilted[0, 0])
    (255, 7)
    """

    _draws = None

    def __init__(
        self,
        distortion_scale: float = 0.5,
        p: float = 0.5,
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        fill: Fill = 0,
    ) -> None:
        super().__init__(p)
        if not 0 <= distortion_scale <= 1:
            raise ValueError(f"distortion_scale is {distortion_scale}, but must be from 0 to 1")
        mode_name(interpolation, WARP_MODES)
        self.distortion_scale, self.interpolation, self.fill = distortion_scale, interpolation, checked_fill(fill)

    def _draw(self, sample: Sample) -> list[Any]:
        """The x and the y of the new corners, clockwise from the top left."""
        corners = []
        far_sides = [(False, True, True, False), (False, False, True, True)]
        for draws, length, far in zip(sample.uniform(8).reshape(2, 4, -1), sample.size(), far_sides, strict=True):
            inward = below(draws, np.floor(self.distortion_scale * (length // 2)) + 1)
            corners.append(np.where(np.array(far)[:, None], length - 1 - inward, inward).astype(np.float64))
        return corners

    def _apply(self, sample: Sample, where: Where) -> None:
        size, (x, y) = sample.size(), self._draw(sample)
        # Heckbert's map from the unit square to a quadrilateral ("Fundamentals of texture mapping", 1989).
        skew_x, skew_y = x[0] - x[1] + x[2] - x[3], y[0] - y[1] + y[2] - y[3]
        edges_x, edges_y = np.roll(x, -1, 0) - x, np.roll(y, -1, 0) - y
        turns = edges_x * np.roll(edges_y, -1, 0) - edges_y * np.roll(edges_x, -1, 0)
        # With three corners in a line there is no such map, and the image stays as it is.
        is_sound = turns.all(0)
        turn = np.where(is_sound, turns[1], 1)
        g = (skew_y * edges_x[2] - skew_x * edges_y[2]) / turn
        h = (skew_y * edges_x[1] - skew_x * edges_y[1]) / turn
        rows = [(own[1] * (1 + g) - own[0], own[3] * (1 + h) - own[0], own[0]) for own in (x, y)] + [(g, h, 1)]
        width, height = np.maximum(size[0] - 1, 1), np.maximum(size[1] - 1, 1)
        forward = matrices(sample.count, *((a / width, b / height, c) for a, b, c in rows))
        _warp(self, sample, forward, size, is_sound if where is None else is_sound & where)
