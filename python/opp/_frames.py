"""Functions on pictures whose pixel format is named."""

from collections.abc import Sequence
from typing import Literal

from . import _core
from ._types import Array, Box, Centers, DType, Filter, Fit, Layout, Matrix, PassOrder, PixelFormat, Range, Values


def convert_color(
    src: Array | tuple[Array, Array],
    *,
    src_format: PixelFormat,
    dst_format: PixelFormat,
    matrix: Matrix = "bt601",
    range: Range = "limited",
    out: Array | None = None,
) -> Array:
    """Converts uint8 "nv12" to "rgb", "bgr", "rgba" or "bgra", with channels last.

    An nv12 frame is one array of `height * 3 / 2` rows, or a tuple `(y, uv)` of any size. A leading axis makes a
    batch. `matrix` is a standard's name, or its `(kr, kb)`.

    >>> y, uv = np.array([[120]], np.uint8), np.array([[[90, 170]]], np.uint8)
    >>> opp.convert_color((y, uv), src_format="nv12", dst_format="rgb", matrix="bt709")
    array([[[196, 107,  41]]], dtype=uint8)
    """
    return _core.convert_color(src, out, src_format, dst_format, matrix, range)


def preprocess(
    src: Array | tuple[Array, ...] | list[Array] | list[tuple[Array, Array]],
    *,
    width: int,
    height: int,
    format: PixelFormat | None = None,
    crop: Box | Sequence[Box | None] | None = None,
    order: Literal["rgb", "bgr", "gray"] = "rgb",
    matrix: Matrix = "bt601",
    range: Range = "limited",
    filter: Filter = "linear",
    antialias: bool = False,
    centers: Centers = "half_pixel",
    cubic: tuple[float, float] = (0.0, 0.5),
    pass_order: PassOrder = "automatic",
    fit: Fit = "letterbox",
    fill: Values = 0,
    scale: float = 1 / 255,
    mean: Values = 0,
    std: Values = 1,
    dtype: DType = None,
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Crops, converts, resizes, letterboxes and normalises uint8 frames into a network's input, in one pass.

    One frame gives CHW. A batch gives NCHW: an array with a leading axis, or a list of frames of any sizes.
    `format` defaults to "gray", "rgb" or "rgba", by the number of channels; see convert_color for "nv12".
    `crop` is `(x, y, width, height)`, or one for each frame. A level v becomes `(v * scale - mean) / std`, and so
    does `fill`, the letterbox's colour. `dtype` is float32, which is the default, float16 or bfloat16.
    `order="gray"` keeps gray frames as one channel.

    >>> frame = np.zeros((1620, 1920), np.uint8)
    >>> opp.preprocess(frame, format="nv12", matrix="bt709", width=640, height=640, fill=114).shape
    (3, 640, 640)
    """
    resizing = filter, antialias, centers, cubic, pass_order
    return _core.preprocess(
        src,
        out,
        layout,
        width,
        height,
        format,
        crop,
        order,
        matrix,
        range,
        *resizing,
        fit,
        fill,
        scale,
        mean,
        std,
        dtype,
    )


def placement(*, src_width: int, src_height: int, width: int, height: int, fit: Fit = "letterbox") -> Box:
    """Where preprocess puts a picture in its tensor, as `(x, y, width, height)`.

    >>> opp.placement(src_width=1920, src_height=1080, width=640, height=640)
    (0, 140, 640, 360)
    """
    return _core.placement(src_width, src_height, width, height, fit)
