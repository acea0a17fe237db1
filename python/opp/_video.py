"""Scaling and tone mapping of video frames, which are given as in `convert_color`."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._types import Array, ChromaSiting, DType, Filter, Layout, PixelFormat, PlanesFormat, Range

Primaries = Literal["bt709", "bt2020", "display_p3"]


def resize_frame(
    src: Array | tuple[Array, ...] | list[Array] | list[tuple[Array, ...]],
    *,
    width: int,
    height: int,
    src_format: PlanesFormat,
    dst_format: PlanesFormat | None = None,
    filter: Filter = "linear",
    antialias: bool | None = None,
    cubic: tuple[float, float] = (0.0, 0.5),
    chroma_siting: ChromaSiting = "left",
    dst_chroma_siting: ChromaSiting | None = None,
    range: Range = "limited",
    src_bits: int = 16,
    dst_bits: int | None = None,
    dtype: DType = None,
    out: Array | tuple[Array, ...] | list[Array] | list[tuple[Array, ...]] | None = None,
) -> Any:
    """Scales YUV frames with no detour through RGB, and changes their format and their bit depth on the way.

    U and V stay on the luma that they belong to, which they would not if each plane were resized as an image.

    Parameters
    ----------
    {frames}
    width, height : int
        The new size of the picture, in pixels.
    src_format : {"nv12", "nv21", "p010", "p016", "i420", "yv12", "i422", "i411", "i444"}
        The pixel format of `src`.
    dst_format : str, optional
        That of the result, from the same choice. By default it is `src_format`.
    {filter, cubic, chroma_siting}
    dst_chroma_siting : {"left", "center", "top_left"}, optional
        Where the result has them, by default where the source does.
    {range}
        It matters only if the depth changes.
    {src_bits}
    dst_bits : int, optional
        How many low bits of a uint16 result count, by default as many as in the source.
    dtype : dtype, optional
        The type of the result, by default the source's. But that default is uint16 if `dst_bits` is given, and
        otherwise uint8 from "p010" or "p016" to any other format.
    {frames_out}

    Returns
    -------
    tuple or list
        The planes of the new frames, or `out`.

    Examples
    --------
    From 10 bits in two planes to 8 bits in three, at half the size:

    >>> y, uv = np.full((4, 8), 512 << 6, np.uint16), np.full((2, 4, 2), 256 << 6, np.uint16)
    >>> [plane.tolist() for plane in opp.resize_frame((y, uv), src_format="p010", dst_format="i420", width=4, height=2)]
    [[[128, 128, 128, 128], [128, 128, 128, 128]], [[64, 64]], [[64, 64]]]
    """
    resizing = width, height, filter, antialias, cubic, chroma_siting, dst_chroma_siting
    return _core.resize_frame(src, out, src_format, dst_format, dtype, *resizing, range, src_bits, dst_bits)


def tone_map(
    src: Array | tuple[Array, ...] | list[Array] | list[tuple[Array, ...]],
    *,
    src_format: PixelFormat,
    dst_format: PixelFormat,
    src_transfer: Literal["pq", "hlg"] = "pq",
    dst_transfer: Literal["bt1886", "srgb", "bt709", "linear"] = "bt1886",
    src_peak: float | _core.Each = 1000,
    dst_peak: float | _core.Each = 100,
    src_primaries: Primaries = "bt2020",
    dst_primaries: Primaries = "bt709",
    src_range: Range = "limited",
    dst_range: Range = "limited",
    src_bits: int = 16,
    dst_bits: int | None = None,
    dtype: DType = None,
    layout: Layout | None = None,
    out: Array | tuple[Array, ...] | list[Array] | list[tuple[Array, ...]] | None = None,
) -> Any:
    """Turns HDR frames into SDR ones, in one pass from and to any format of YUV or RGB.

    It compresses highlights by the EETF of BT.2390, which it applies to the largest of R, G and B so that hues stay.
    Colours that `dst_primaries` lack are clipped.

    Parameters
    ----------
    {frames}
    src_format, dst_format : str
        Formats of YUV or RGB, as in `convert_color`, such as "p010" and "nv12".
    src_transfer : {"pq", "hlg"}, default "pq"
        The source's curve. HDR10 has "pq".
    dst_transfer : {"bt1886", "srgb", "bt709", "linear"}, default "bt1886"
        The result's curve. "bt1886" is that of an SDR television.
    src_peak : float, default 1000
        In cd/m², from 48 to 10,000: the brightest that PQ video has, such as its MaxCLL, or the peak of the display
        that HLG is shown on. It may be an `opp.each()`.
    dst_peak : float, default 100
        The light, in cd/m² from 48 to 10,000, that becomes the result's white. It may be an `opp.each()`.
    src_primaries : {"bt709", "bt2020", "display_p3"}, default "bt2020"
        The source's primaries. YUV has BT.2020's matrix if they are "bt2020", and otherwise BT.709's.
    dst_primaries : {"bt709", "bt2020", "display_p3"}, default "bt709"
        The result's primaries, which choose its matrix in the same way.
    src_range, dst_range : {"limited", "full"}, default "limited"
        The range of YUV on each side, as in `convert_color`.
    {src_bits}
    dst_bits : int, optional
        How many low bits of a uint16 result count, by default all.
    dtype : dtype, optional
        The type of the result, by default uint8, or uint16 if `dst_bits` is given.
    {layout, frames_out}

    Returns
    -------
    array, tuple or list
        The frames in `dst_format`.

    Examples
    --------
    Grays of 10, 100 and 1,000 cd/m² all keep a level of their own:

    >>> grays = opp.from_linear(np.float32([[[10] * 3, [100] * 3, [1000] * 3]]) / 10000, transfer="pq", layout="HWC")
    >>> opp.tone_map(grays, src_format="rgb", dst_format="rgb")[0, :, 0].tolist()
    [98, 219, 255]
    """
    curves = src_transfer, dst_transfer, src_peak, dst_peak, src_primaries, dst_primaries
    levels = src_range, dst_range, src_bits, dst_bits
    return _core.tone_map(src, out, layout, src_format, dst_format, dtype, *curves, *levels)


def primaries_matrix(src: Primaries, dst: Primaries) -> NDArray[np.float64]:
    """Gives the matrix with which `twist_color` takes linear RGB from one set of primaries to another.

    Parameters
    ----------
    src, dst : {"bt709", "bt2020", "display_p3"}
        The primaries that the colours have, and those that they are to have. sRGB has those of "bt709".

    Returns
    -------
    numpy.ndarray
        The 3 x 3 matrix.

    Examples
    --------
    >>> opp.primaries_matrix("bt2020", "bt709").round(4)[0].tolist()
    [1.6605, -0.5876, -0.0728]
    """
    return np.array(_core.primaries_matrix(src, dst))[:3, :3].copy()
