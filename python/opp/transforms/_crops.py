"""Transforms that resize, crop and flip. As in torchvision, a `size` is `(height, width)`."""

import math
import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from ._arguments import (
    RESIZE_MODES,
    Fill,
    Interpolation,
    InterpolationMode,
    checked_fill,
    for_type,
    mode_name,
    numbers,
    two_lengths,
)
from ._arrays import PerImage, Size, holds_for_all, matrices, shared_if_equal
from ._draws import below, boxes
from ._leaves import PixelColumn
from ._pixels import TOP_BOTTOM
from ._points import Points
from ._sample import Sample
from ._transform import Chance, Transform, Where

_BORDERS = {"constant": "constant", "edge": "replicate", "reflect": "mirror", "symmetric": "symmetric"}


def fill_for(fill: Fill, column: PixelColumn) -> Any:
    value = for_type(fill, column.source_type, "fill") if isinstance(fill, Mapping) else fill
    return 0 if value is None else value


def _move_box(points: Points, x: PerImage, y: PerImage, box: Size, size: Size, clamps: bool = True) -> None:
    """Makes the box at x and y the new canvas, of `size`."""
    across, down = size[0] / box[0], size[1] / box[1]
    points.move(matrices(points.count, (across, 0, -x * across), (0, down, -y * down)), size, None, clamps)


def _crop(column: PixelColumn, x: PerImage, y: PerImage, size: Size, is_inside: bool, **outside: Any) -> None:
    pixels, column.has_fixed_size = column.pixels, True
    if is_inside:
        pixels.crop(x, y, size)
    else:
        pixels.crop_with_border(x, y, size, **outside)


class Resize(Transform):
    """Scales images to a size, or so that their shorter side has a length.

    Parameters
    ----------
    size : int, (int, int) or None
        The length of the shorter side in pixels, or the `(height, width)`. With None, the longer side gets `max_size`.
    {interpolation}
    max_size : int, optional
        A limit on the longer side in pixels, to which an image shrinks further. By default there is none.
    {antialias}

    Examples
    --------
    >>> T.Resize(256)(np.zeros((3, 480, 640), np.uint8)).shape
    (3, 256, 341)
    """

    _takes_where = False
    _draws = 0

    def __init__(
        self,
        size: int | Sequence[int] | None,
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        if not isinstance(size, Integral | Sequence | None) or (size is None and not isinstance(max_size, Integral)):
            raise ValueError(f"size is {size!r}, but must be one length or two, or None beside a max_size")
        self.size = None if size is None else list(two_lengths(size))[: len(size) if isinstance(size, Sequence) else 1]
        mode_name(interpolation, RESIZE_MODES)
        self.interpolation, self.max_size, self.antialias = interpolation, max_size, antialias

    def _target(self, size: Size) -> Size:
        if self.size and self.max_size is not None and (len(self.size) > 1 or self.max_size <= self.size[0]):
            raise ValueError(
                f"max_size is {self.max_size}, so size must be None or one smaller length, not {self.size}"
            )
        if self.size and len(self.size) > 1:
            return self.size[1], self.size[0]
        short, long = np.minimum(*size), np.maximum(*size)
        if self.size:
            short, long = self.size[0], self.size[0] * long // short
        if self.max_size is not None:
            is_limited = (long > self.max_size) | (self.size is None)
            short = np.where(is_limited, self.max_size * short // long, short)
            long = np.where(is_limited, self.max_size, long)
        is_tall = size[0] <= size[1]
        return shared_if_equal(np.where(is_tall, short, long)), shared_if_equal(np.where(is_tall, long, short))

    def _run(self, sample: Sample, where: Where) -> None:
        mode = mode_name(self.interpolation, RESIZE_MODES)
        for column in sample.pixel_columns:
            column.has_fixed_size |= self.size is not None and len(self.size) > 1
            column.pixels.resize(self._target(column.pixels.size), mode, bool(self.antialias) or column.kind == "pil")
        for points in sample.points:
            _move_box(points, 0, 0, points.size, self._target(points.size), clamps=points.rows.shape[1] > 4)


class CenterCrop(Transform):
    """Cuts out the middle of each image. One that is too small is padded with zeros.

    Parameters
    ----------
    {size}

    Examples
    --------
    >>> T.CenterCrop((1, 3))(np.uint8([[1, 2, 3, 4, 5]])).tolist()
    [[2, 3, 4]]
    """

    _takes_where = False
    _draws = 0

    def __init__(self, size: int | Sequence[int]) -> None:
        self.size = two_lengths(size)

    def _corner(self, size: Size) -> list[PerImage]:
        spare = [size[0] - self.size[1], size[1] - self.size[0]]
        # Half is rounded to even, but half of the padding toward 0.
        return [(own + ((own < 0) | (own >> 1 & 1))) >> 1 for own in spare]

    def _run(self, sample: Sample, where: Where) -> None:
        size = self.size[::-1]
        for column in sample.pixel_columns:
            pixels = column.pixels
            is_inside = holds_for_all((pixels.size[0] >= size[0]) & (pixels.size[1] >= size[1]))
            x, y = self._corner(pixels.size)
            _crop(column, x, y, size, is_inside)
        for points in sample.points:
            x, y = self._corner(points.size)
            _move_box(points, x, y, size, size)


class RandomCrop(Transform):
    """Cuts a box of one size out of each image, at a random place.

    Parameters
    ----------
    {size}
    padding : int or sequence of int, optional
        The pixels to add first: one length for all sides, `(x, y)`, or `(left, top, right, bottom)`. By default there
        are none.
    pad_if_needed : bool, default False
        Pads an image that is smaller than `size`, which would otherwise be an error.
    {outside}
    padding_mode : {"constant", "edge", "reflect", "symmetric"}, default "constant"
        What the padding holds, as in `numpy.pad`. Boxes and keypoints need "constant".

    Examples
    --------
    >>> T.RandomCrop(32, padding=4)(np.zeros((128, 3, 32, 32), np.uint8)).shape
    (128, 3, 32, 32)
    """

    _takes_where = False
    _draws = 2

    def __init__(
        self,
        size: int | Sequence[int],
        padding: int | Sequence[int] | None = None,
        pad_if_needed: bool = False,
        fill: Fill = 0,
        padding_mode: str = "constant",
    ) -> None:
        self.size = two_lengths(size)
        sides: Any = padding if isinstance(padding, tuple | list) else [padding or 0]
        if len(sides) not in (1, 2, 4) or not all(isinstance(side, Integral) for side in sides):
            raise ValueError(f"padding is {padding!r}, but must be an integer, or a tuple or a list of 1, 2 or 4")
        if padding_mode not in _BORDERS:
            raise ValueError(f"padding_mode is {padding_mode!r}, but must be one of {', '.join(map(repr, _BORDERS))}")
        left, top, right, bottom = list(sides) * (4 // len(sides))
        self.padding = [left, right, top, bottom] if padding else None
        self.pad_if_needed, self.fill, self.padding_mode = pad_if_needed, checked_fill(fill), padding_mode

    def _draw(self, sample: Sample) -> tuple[Any, Any, bool]:
        """The corners of the boxes in the images without their padding, and whether the boxes all lie inside."""
        corner, is_inside = [], True
        for axis, (draws, length) in enumerate(zip(sample.uniform(2), sample.size(), strict=True)):
            before, after = self.padding[2 * axis : 2 * axis + 2] if self.padding else (0, 0)
            spare = length + before + after - self.size[1 - axis]
            is_short = not holds_for_all(spare >= 0)
            if is_short and not self.pad_if_needed:
                raise ValueError(f"size is {self.size}, which is larger than an image of the sample with its padding")
            corner.append(below(draws, abs(spare) + 1) + (spare * (spare < 0) - before))
            is_inside &= not is_short and before <= 0 and after <= 0
        return corner[0], corner[1], is_inside

    def _run(self, sample: Sample, where: Where) -> None:
        (x, y, is_inside), size = self._draw(sample), self.size[::-1]
        if sample.points and not is_inside and self.padding_mode != "constant":
            raise ValueError(f"padding_mode is {self.padding_mode!r}, but boxes and keypoints need 'constant'")
        for column in sample.pixel_columns:
            outside = {"border": _BORDERS[self.padding_mode], "fill": fill_for(self.fill, column)}
            _crop(column, x, y, size, is_inside, **outside)
        for points in sample.points:
            _move_box(points, x, y, size, size)


def check_box_ranges(scale: Sequence[float], ratio: Sequence[float]) -> None:
    if not all(0 < end < math.inf for end in ratio):
        raise ValueError(f"ratio is {ratio!r}, but its numbers must be positive")
    if scale[0] > scale[1] or ratio[0] > ratio[1]:
        warnings.warn(f"scale is {scale} and ratio is {ratio}, but each should be (least, most)", stacklevel=3)


class RandomResizedCrop(Transform):
    """Cuts a box of random size and shape out of each image, and scales it to one size.

    Parameters
    ----------
    {size}
    scale : (float, float), default (0.08, 1.0)
        The range of the box's share of the image's area.
    ratio : (float, float), default (3 / 4, 4 / 3)
        The range of its aspect ratio, which is its width over its height.
    {interpolation, antialias}

    Examples
    --------
    >>> T.RandomResizedCrop(224)([np.zeros((3, 375, 500), np.uint8), np.zeros((3, 640, 427), np.uint8)]).shape
    (2, 3, 224, 224)
    """

    _takes_where = False
    _draws = 2

    def __init__(
        self,
        size: int | Sequence[int],
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        self.size = two_lengths(size)
        self.scale = numbers(scale, "scale", wrong_count=TypeError)
        self.ratio = numbers(ratio, "ratio", wrong_count=TypeError)
        check_box_ranges(scale, ratio)
        mode_name(interpolation, RESIZE_MODES)
        self.interpolation, self.antialias = interpolation, antialias

    def _draw(self, sample: Sample) -> Any:
        """The x, the y, the width and the height of the boxes, in four rows."""
        return boxes(sample.uniform(2), sample.size(), self.scale, self.ratio, is_crop=True).T

    def _run(self, sample: Sample, where: Where) -> None:
        box, mode, size = self._draw(sample), mode_name(self.interpolation, RESIZE_MODES), self.size[::-1]
        for column in sample.pixel_columns:
            column.has_fixed_size = True
            column.pixels.resize(size, mode, bool(self.antialias) or column.kind == "pil", box)
        for points in sample.points:
            _move_box(points, box[0], box[1], (box[2], box[3]), size)


class _Flip(Chance):
    _axis: int

    def _apply(self, sample: Sample, where: Where) -> None:
        chosen = np.ones(sample.count, np.uint8) if where is None else where.view(np.uint8)
        for pixels in sample.pixels:
            pixels.flip(chosen if self._axis == 0 else chosen * TOP_BOTTOM)
        for points in sample.points:
            # torchvision flips a keypoint as the index of a pixel.
            end = points.size[self._axis] - (points.format is None)
            rows = ((-1, 0, end), (0, 1, 0)) if self._axis == 0 else ((1, 0, 0), (0, -1, end))
            points.move(matrices(sample.count, *rows), points.size, where, clamps=False, mirrors=True)


class RandomHorizontalFlip(_Flip):
    """Mirrors a random part of the images from left to right.

    Parameters
    ----------
    {p}

    Examples
    --------
    >>> T.RandomHorizontalFlip(p=1)(np.uint8([[1, 2], [3, 4]])).tolist()
    [[2, 1], [4, 3]]
    """

    _axis = 0


class RandomVerticalFlip(_Flip):
    """Mirrors a random part of the images from top to bottom.

    Parameters
    ----------
    {p}

    Examples
    --------
    >>> T.RandomVerticalFlip(p=1)(np.uint8([[1, 2], [3, 4]])).tolist()
    [[3, 4], [1, 2]]
    """

    _axis = 1
