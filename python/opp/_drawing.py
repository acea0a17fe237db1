"""Boxes and overlays on frames, which are given as in `convert_color` and are changed in place."""

from typing import Any, Literal

import numpy as np

from . import _core
from ._frameworks import is_list_of_arrays
from ._types import Array, Layout, Matrix, Numbers, PixelFormat, Range
from ._windows import on_host


def _table(rows: Numbers, name: str) -> Any:
    """An array of rows, or with a first axis for the frames. Tables that differ in length are a list."""
    if isinstance(rows, _core.Each):
        rows = rows.values
        return (
            [_table(own, name) for own in rows] if isinstance(rows, list) else rows[:, None] if rows.ndim == 2 else rows
        )
    if hasattr(rows, "shape"):
        return (
            rows[None]
            if len(rows.shape) == 1 and rows.shape[0]
            else rows.reshape(0, 4)
            if 0 in rows.shape[-1:]
            else rows
        )
    if is_list_of_arrays(rows) and rows and rows[0].ndim == 2:
        return rows
    try:
        return _table(np.array([on_host(row, name) for row in rows], np.float64), name)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"draw_boxes: {name} must be rows of equally many numbers; for frames with different numbers of boxes, "
            "give opp.each()"
        ) from error


def draw_boxes(
    out: Array | tuple[Array, ...] | list[Array] | list[tuple[Array, ...]],
    boxes: Numbers | _core.Each,
    color: Numbers | _core.Each,
    *,
    thickness: int = 2,
    filled: bool = False,
    box_format: Literal["xywh", "xyxy"] = "xywh",
    format: PixelFormat | None = None,
    matrix: Matrix | None = None,
    range: Range = "limited",
    bits: int = 16,
    layout: Layout | None = None,
) -> Any:
    """Draws outlined or filled boxes, such as a detector's, on RGB or YUV frames, in place.

    Boxes and colours may lie on the GPU, and are then read there. With `opp.each()`, every frame has its own, and they
    may differ in number.

    Parameters
    ----------
    {canvas}
    boxes : array or nested sequences
        A row of four numbers for each box, in pixels. Edges are rounded to whole pixels, and later boxes lie over
        earlier ones. A box with no area or with a NaN draws nothing.
    color : array or sequence
        R, G, B and perhaps alpha, from 0 to 255 whatever the frame is, or such a row for each box.
    thickness : int, default 2
        The width of an outline in pixels. It lies inside the box.
    filled : bool, default False
        Paints all of each box, and not only its outline.
    box_format : {"xywh", "xyxy"}, default "xywh"
        Whether a row is `(x, y, width, height)`, or the left, the top, and the first column and row past the box.
    {canvas_format}

    Examples
    --------
    >>> opp.draw_boxes(np.zeros((3, 6), np.uint8), [(0, 0, 4, 3), (5, 1, 9, 9)], (9, 9, 9), thickness=1)
    array([[9, 9, 9, 9, 0, 0],
           [9, 0, 0, 9, 0, 9],
           [9, 9, 9, 9, 0, 9]], dtype=uint8)
    """
    if isinstance(color, str):
        raise TypeError(f"draw_boxes: color is {color!r}, but must be R, G and B from 0 to 255, such as (255, 0, 0)")
    is_shared = isinstance(color, int | float) or (
        isinstance(color, tuple | list) and color and all(isinstance(level, int | float) for level in color)
    )
    colors = (color, None) if is_shared else (None, _table(color, "color"))
    options = thickness, filled, box_format, matrix, range, bits
    if not isinstance(out, tuple | list) or out:
        _core.paint_boxes(out, format, layout, _table(boxes, "boxes"), *colors, *options)
    return out


def draw_overlay(
    out: Array | tuple[Array, ...] | list[Array] | list[tuple[Array, ...]],
    overlay: Array | list[Array],
    position: tuple[float, float] | _core.Each = (0, 0),
    *,
    opacity: float = 1,
    format: PixelFormat | None = None,
    matrix: Matrix | None = None,
    range: Range = "limited",
    bits: int = 16,
    layout: Layout | None = None,
) -> Any:
    """Blends a logo or a caption into RGB or YUV frames, in place.

    Parameters
    ----------
    {canvas}
    overlay : array or list of arrays
        RGBA of uint8, with straight alpha. A batch or a list gives each frame its own.
    position : (float, float), default (0, 0)
        The `(x, y)` in the frame of the overlay's top left pixel. What lies outside the frame is left out. In
        `opp.each()`, every frame has its own, which may lie on the GPU.
    opacity : float, default 1
        A factor on the overlay's alpha, from 0 to 1.
    {canvas_format}

    Examples
    --------
    >>> logo = np.full((5, 2, 4), (255, 255, 255, 51), np.uint8)
    >>> opp.draw_overlay(np.zeros((1, 4), np.uint8), logo, (1, 0)).tolist()
    [[0, 51, 51, 0]]
    """
    if not isinstance(out, tuple | list) or out:
        _core.paint_overlay(out, format, layout, overlay, position, opacity, matrix, range, bits)
    return out
