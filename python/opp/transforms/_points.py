"""The boxes or the keypoints of a sample. They stay on their device, where their own library moves them all at once.

Positions are continuous, as in torchvision: pixel i spans i to i + 1. An angle is anticlockwise, in degrees.
"""

import math
from typing import Any

import numpy as np

from .._frameworks import dtype_name
from ._arrays import Size, beside, cast, columns, is_float, namespace


class Points:
    """`rows` has a keypoint in each row, or a box if there is a `format`. `owners` has the image of each."""

    def __init__(
        self, rows: Any, owners: Any, count: int, size: Size, format: str | None, clamping: str | None
    ) -> None:
        self.rows, self.owners, self.count, self.size = rows, owners, count, size
        self.format, self.clamping = format, clamping

    def move(self, forward: Any, size: Size, where: Any, clamps: bool = True, mirrors: bool = False) -> None:
        """Applies a matrix for each image, which leads to a canvas of `size`."""
        self.size = size
        if len(self.owners) == 0:
            return
        xp, dtype = namespace(self.rows), dtype_name(self.rows.dtype)
        numbers = np.hstack([forward.reshape(-1, 9), columns(self.count, *size, True if where is None else where)])
        numbers = beside(self.rows, numbers[self.owners])
        matrix, canvas, moves = numbers[:, :9].reshape(-1, 3, 1, 3), numbers[:, None, 9:11], numbers[:, 11:] > 0
        rows = cast(self.rows, "float64")
        points = rows[:, None] if self.format is None else _corners(rows, self.format)
        x, y, w = ((matrix[:, i, :, :2] * points).sum(-1) + matrix[:, i, :, 2] for i in range(3))
        points = xp.stack([x / w, y / w], -1)
        clamping = self.clamping if clamps else None
        if self.format is None:
            rows = points[:, 0]
        elif rows.shape[1] == 4:
            rows = _upright_box(xp.minimum(points.clip(0), canvas) if clamping else points, self.format)
        else:
            # A mirror image has its corners the other way round.
            rows = _rotated_box(
                xp.stack([points[:, i] for i in (1, 0, 3, 2)], 1) if mirrors else points, canvas, clamping, self.format
            )
        # torchvision truncates integers. Rounding must not take a whole number just below itself first.
        rows = rows if is_float(dtype) else xp.trunc(rows * (1 + 1e-12) + 1e-9 * xp.sign(rows))
        self.rows = xp.where(moves, cast(rows, dtype), self.rows)

    def choose(self, where: Any, other: "Points") -> None:
        if not np.array_equal(self.owners, other.owners):
            raise ValueError("RandomApply has a transform that adds or removes boxes or keypoints in part of a batch")
        self.rows = namespace(self.rows).where(beside(self.rows, where[self.owners, None]), other.rows, self.rows)
        self.size = np.where(where, other.size[0], self.size[0]), np.where(where, other.size[1], self.size[1])


def _axes(angle: Any) -> tuple[Any, Any]:
    """The directions of a rotated box's width and height."""
    xp = namespace(angle)
    return xp.stack([xp.cos(angle), -xp.sin(angle)], -1), xp.stack([xp.sin(angle), xp.cos(angle)], -1)


def _rectangle(start: Any, across: Any, down: Any) -> Any:
    return namespace(start).stack([start, start + across, start + across + down, start + down], 1)


def _corners(rows: Any, format: str) -> Any:
    """Boxes x 4 x 2, clockwise from the top left."""
    if format == "XYXYXYXY":
        return rows.reshape(-1, 4, 2)
    lengths = rows[:, 2:4] - rows[:, :2] if format == "XYXY" else rows[:, 2:4]
    across, down = _axes(rows[:, 4] * (math.pi / 180) if format[-1] == "R" else namespace(rows).zeros_like(rows[:, 0]))
    across, down = across * lengths[:, :1], down * lengths[:, 1:]
    return _rectangle(rows[:, :2] - (across + down) / 2 if format[0] == "C" else rows[:, :2], across, down)


def _upright_box(points: Any, format: str) -> Any:
    xp = namespace(points)
    low, high = xp.amin(points, 1), xp.amax(points, 1)
    return xp.concatenate(
        [(low + high) / 2 if format == "CXCYWH" else low, high if format == "XYXY" else high - low], 1
    )


def _rotated_box(points: Any, canvas: Any, clamping: str | None, format: str) -> Any:
    """The rectangle around the parallelogram of the first corner's sides, along the longer of them."""
    xp = namespace(points)
    top, left, center = points[:, 1] - points[:, 0], points[:, 3] - points[:, 0], (points[:, 0] + points[:, 2]) / 2
    is_tall = (left * left).sum(-1) > (top * top).sum(-1)
    angle = xp.where(is_tall, xp.arctan2(left[:, 0], left[:, 1]), xp.arctan2(-top[:, 1], top[:, 0]))
    axes = xp.stack(_axes(angle), 1)
    halves = (abs((axes * top[:, None]).sum(-1)) + abs((axes * left[:, None]).sum(-1))) / 2
    if clamping:
        center, halves = _cut_to_canvas(center, halves, axes, canvas)
    if clamping == "hard":
        reach = (abs(axes) * halves[:, :, None]).sum(1)
        room = xp.minimum(center, canvas[:, 0] - center).clip(0)
        halves = halves * xp.amin((room + 1e-9) / (reach + 1e-9), 1).clip(None, 1)[:, None]
    across, down = axes[:, 0] * halves[:, :1], axes[:, 1] * halves[:, 1:]
    if format == "XYXYXYXY":
        return _rectangle(center - across - down, 2 * across, 2 * down).reshape(-1, 8)
    start = center if format == "CXCYWHR" else center - across - down
    return xp.concatenate([start, 2 * halves, angle[:, None] * (180 / math.pi)], 1)


def _cut_to_canvas(center: Any, halves: Any, axes: Any, canvas: Any) -> tuple[Any, Any]:
    """The least box at the same angle that has all of this one's part of the canvas. It is empty if there is none.

    That part's corners are among the points where two of the eight edges cross, so the work has no branches.
    """
    xp = namespace(center)
    ones, zeros = xp.ones_like(center[:, 0]), xp.zeros_like(center[:, 0])
    upright = xp.stack([xp.stack([ones, zeros], -1), xp.stack([zeros, ones], -1)], 1)
    # A point p is inside if normal . p is at most the limit, for each edge.
    normals = xp.concatenate([axes, -axes, upright, -upright], 1)
    middle = (axes * center[:, None]).sum(-1)
    limits = xp.concatenate([halves + middle, halves - middle, canvas[:, 0], xp.zeros_like(center)], 1)
    a, b, c = normals[:, :, None, 0], normals[:, :, None, 1], limits[:, :, None]
    d, e, f = normals[:, None, :, 0], normals[:, None, :, 1], limits[:, None, :]
    crosses = abs(a * e - b * d) > 1e-9
    determinant = xp.where(crosses, a * e - b * d, 1)
    points = xp.stack([(c * e - b * f) / determinant, (a * f - c * d) / determinant], -1).reshape(-1, 64, 1, 2)
    is_corner = crosses.reshape(-1, 64) & ((points * normals[:, None]).sum(-1) <= limits[:, None] + 1e-6).all(-1)
    along = (points * axes[:, None]).sum(-1)
    low = xp.amin(xp.where(is_corner[..., None], along, 1e30), 1)
    high = xp.amax(xp.where(is_corner[..., None], along, -1e30), 1)
    return (axes * (low + high)[:, :, None]).sum(1) / 2, (high - low).clip(0) / 2
