"""Converting between pixel formats, and turning frames into a network's input.

docs/color.md has the formats, with their planes and ranges.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

from . import _core
from ._geometry import flips_as_numbers
from ._types import (
    Array,
    Box,
    Centers,
    ChromaFilter,
    ChromaSiting,
    Demosaicing,
    DType,
    Filter,
    Fit,
    Flip,
    Layout,
    Matrix,
    PassOrder,
    PixelFormat,
    PlanesFormat,
    Range,
    RawPacking,
    Transfer,
    Values,
)


def matrix_by_size(keywords: Mapping[str, Any], width: int, height: int) -> Matrix | None:
    """The matrix that a frame of this size chooses for convert_color's keywords, or None if its size has no say."""
    formats = {keywords["src_format"], keywords["dst_format"]}
    yuv = formats & {*get_args(PlanesFormat), "yuv", "yuyv", "uyvy", "yvyu"}
    if keywords.get("matrix") is not None or keywords.get("range") == "full" or not (yuv and formats - yuv - {"gray"}):
        return None
    return "bt709" if width >= 1280 or height > 576 else "bt601"


def convert_color(
    src: Array | tuple[Array, ...] | list[Array] | list[tuple[Array, ...]],
    *,
    src_format: PixelFormat,
    dst_format: PixelFormat,
    matrix: Matrix | _core.Each | None = None,
    range: Range | _core.Each = "limited",
    chroma_filter: ChromaFilter | _core.Each = "box",
    chroma_siting: ChromaSiting | _core.Each = "left",
    transfer: Transfer | _core.Each = "srgb",
    demosaicing: Demosaicing | _core.Each = "malvar",
    src_bits: int | _core.Each = 16,
    dst_bits: int | _core.Each = 16,
    packing: RawPacking | None = None,
    black_level: int | _core.Each = 0,
    dtype: DType = None,
    layout: Layout | None = None,
    out: Array | tuple[Array, ...] | list[Array] | list[tuple[Array, ...]] | None = None,
) -> Any:
    """Converts frames between any two pixel formats, such as a decoder's NV12 to RGB, or RGB to Lab.

    The options from `matrix` to `dst_bits`, and `black_level`, may be an `opp.each()`.

    Parameters
    ----------
    {frames}
    src_format, dst_format : str
        Formats of one array are "gray", "rgb", "bgr", "rgba", "bgra", "yuv", "yuyv", "uyvy", "yvyu", "hsv", "hls",
        "xyz", "lab" and "luv". Those of several planes are "nv12", "nv21", "p010", "p016", "i420", "yv12", "i422",
        "i411" and "i444". The source may also be "bayer_rggb", "bayer_bggr", "bayer_grbg" or "bayer_gbrg".
    {decoding}
    dst_bits : int, default 16
        How many low bits of a uint16 result count.
    {raw}
    dtype : dtype, optional
        uint8, uint16 or a float, by default the source's. Integers span their range. In floats, R, G, B and a hue run
        from 0 to 1. With float64 on either side, the arithmetic is in doubles.
    {layout, frames_out}

    Returns
    -------
    array, tuple or list
        The frames in `dst_format`.

    Examples
    --------
    One pixel of NV12, as its two planes:

    >>> y, uv = np.array([[120]], np.uint8), np.array([[[90, 170]]], np.uint8)
    >>> opp.convert_color((y, uv), src_format="nv12", dst_format="rgb", matrix="bt709")
    array([[[196, 107,  41]]], dtype=uint8)

    Planes of chroma are rounded up, so any size works:

    >>> [plane.shape for plane in opp.convert_color(np.zeros((3, 5, 3), np.uint8), src_format="bgr", dst_format="i420")]
    [(3, 5), (2, 3), (2, 3)]

    Five bytes of RAW10 hold four pixels:

    >>> row = np.uint8([[0, 1, 2, 255, 0b11100100]])
    >>> opp.convert_color(row, src_format="gray", packing="raw10", dst_format="gray", dst_bits=10).tolist()
    [[0, 5, 10, 1023]]
    """
    color = matrix, range, chroma_filter, chroma_siting, transfer, demosaicing, src_bits, black_level, packing
    return _core.convert_color(src, out, layout, src_format, dst_format, dtype, color, dst_bits)


def preprocess(
    src: Array | tuple[Array, ...] | list[Array] | list[tuple[Array, ...]],
    *,
    width: int,
    height: int,
    format: PixelFormat | None = None,
    crop: Box | Sequence[Box | None] | _core.Each | None = None,
    flip: Flip | _core.Each | None = None,
    order: Literal["rgb", "bgr", "gray"] = "rgb",
    matrix: Matrix | None = None,
    range: Range = "limited",
    chroma_filter: ChromaFilter = "box",
    chroma_siting: ChromaSiting = "left",
    transfer: Transfer = "srgb",
    demosaicing: Demosaicing = "malvar",
    src_bits: int = 16,
    packing: RawPacking | None = None,
    black_level: int = 0,
    filter: Filter = "linear",
    antialias: bool | None = None,
    centers: Centers = "half_pixel",
    cubic: tuple[float, float] = (0.0, 0.5),
    pass_order: PassOrder = "automatic",
    fit: Fit = "letterbox",
    place: Box | _core.Each | None = None,
    fill: Values = 0,
    scale: float | None = None,
    mean: Values = 0,
    std: Values = 1,
    dtype: DType = None,
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Turns frames into a network's input in one call: it crops, converts, resizes, flips, letterboxes and normalises.

    Each level v becomes `(v * scale - mean) / std`. Frames are uint8, uint16 or floats, with their channels first or
    last. Gray and RGB are resized in their own dtype, and all other formats as uint8 RGB.

    Parameters
    ----------
    {frames}
    width, height : int
        The size of the result, in pixels.
    format : str, optional
        Any `src_format` of `convert_color`, such as "bgr" or "nv12". By default it is "gray", "rgb" or "rgba", by the
        number of channels.
    crop : (int, int, int, int), optional
        The `(x, y, width, height)` to use, in pixels, or one for each frame. By default it is the whole frame. With
        `opp.each(boxes)`, one frame may serve any number of boxes, whose edges are rounded to whole pixels. Boxes on
        the host must lie inside the frame. Those on the GPU are read there and cut to the frame, and one that leaves
        nothing or has a NaN gives an image of `fill`.
    flip : {"left_right", "top_bottom", "both"}, optional
        Mirrors what is shown of the picture, within its place. It may be an `opp.each()`, as in `mirror`. By default
        nothing is mirrored.
    order : {"rgb", "bgr", "gray"}, default "rgb"
        The channels of the result. "gray" keeps gray frames as one channel.
    {decoding, raw, resizing, fit}
    place : (int, int, int, int), optional
        The `(x, y, width, height)` in the result's pixels to which the crop is resized, or an `opp.each()` of those on
        the host. What lies outside the result is not computed, so a resize and then a crop are one pass. By default
        `fit` chooses the place.
    fill : float or sequence of float, default 0
        The level of the letterbox's bars, or one for each channel. It is scaled and normalised as the picture is.
    scale : float, optional
        The factor on each level. By default it takes white to white, which is 1 in floats, 255 in uint8, and in uint16
        the highest number of `src_bits` bits. So from uint8 to floats it is 1 / 255.
    mean : float or sequence of float, default 0
        What is subtracted, in the scaled levels: one number, or one for each channel.
    std : float or sequence of float, default 1
        What the difference is divided by, in the scaled levels: one number, or one for each channel.
    dtype : dtype, optional
        float32, which is the default, float16, bfloat16 or uint8.
    {layout, out}

    Returns
    -------
    array
        CHW for one frame, and NCHW for a batch, a list, or several boxes.

    Examples
    --------
    A 1080p frame of NV12, letterboxed for a detector:

    >>> frame = np.zeros((1620, 1920), np.uint8)
    >>> opp.preprocess(frame, format="nv12", matrix="bt709", width=640, height=640, fill=114).shape
    (3, 640, 640)

    Two boxes of that frame, for a classifier:

    >>> boxes = opp.each([(0, 0, 300, 200), (640, 360, 90, 120)])
    >>> opp.preprocess(frame, format="nv12", crop=boxes, width=112, height=112, dtype="uint8").shape
    (2, 3, 112, 112)
    """
    color = matrix, range, chroma_filter, chroma_siting, transfer, demosaicing, src_bits, black_level, packing
    resizing = filter, antialias, centers, cubic, pass_order
    frames = src, out, layout, width, height, format, crop, flips_as_numbers(flip), place
    return _core.preprocess(*frames, order, color, *resizing, fit, fill, scale, mean, std, dtype)


def placement(*, src_width: int, src_height: int, width: int, height: int, fit: Fit = "letterbox") -> Box:
    """Tells where `preprocess` puts a picture in its result, so that a network's boxes can be mapped back.

    Parameters
    ----------
    src_width, src_height : int
        The size of the picture or of its crop, in pixels.
    width, height : int
        The size of the result, in pixels.
    {fit}

    Returns
    -------
    (int, int, int, int)
        The picture's `(x, y, width, height)` in the result.

    Examples
    --------
    >>> opp.placement(src_width=1920, src_height=1080, width=640, height=640)
    (0, 140, 640, 360)
    """
    return _core.placement(src_width, src_height, width, height, fit)
