"""Functions that move values, or change their type or their layout."""

from collections.abc import Sequence

from . import _core
from ._types import AnyLayout, Array, Border, DType, Layout, Rounding, Values


def copy(src: Array, *, out: Array | None = None) -> Array:
    """Copies an array. It is the one function that takes arrays from one device to another.

    Parameters
    ----------
    src : array or list of arrays
        What to copy, with any strides.
    out : array or list of arrays, optional
        Where to store the copy. It may be on another device, and the call then waits for the copy. By default it is a
        new array on the same device.
    {like_src}

    Examples
    --------
    >>> opp.copy(np.array([1, 2, 3], np.uint8)[::-1])
    array([3, 2, 1], dtype=uint8)
    """
    return _core.copy(src, out)


def convert(
    src: Array,
    *,
    dtype: DType = None,
    scale: Values | _core.Each = 1.0,
    offset: Values | _core.Each = 0.0,
    rounding: Rounding = "nearest_even",
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Changes an array's dtype, with a scale and an offset on the way: `src * scale + offset`.

    Nothing is scaled unless you ask, so give `scale=1 / 255` to take bytes to floats from 0 to 1. Integers saturate,
    and NaN becomes 0 in them. True is 1. A result of bool is True where `src` is not 0, and takes no scale or offset.

    Parameters
    ----------
    {any_src}
    dtype : dtype, optional
        The type of the result, by default that of `out`. Give one of the two.
    scale : float or sequence of float, default 1.0
        A factor, or one for each channel, or an `opp.each()` of either.
    offset : float or sequence of float, default 0.0
        In the levels of the result, in the same forms.
    {rounding, any_layout, in_place}
        It may be interleaved where `src` is planar, or the other way round, at no further cost.
    {like_src}

    Examples
    --------
    >>> opp.convert(np.array([-0.1, 0.5, 2.0], np.float32), dtype="uint8", scale=255)
    array([  0, 128, 255], dtype=uint8)
    """
    return _core.convert(src, out, layout, dtype, scale, offset, rounding)


def pad(
    src: Array,
    *,
    top: int = 0,
    bottom: int = 0,
    left: int = 0,
    right: int = 0,
    border: Border = "constant",
    value: Values | _core.Each = 0,
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Adds a border around an image. It may be wider than the image.

    Parameters
    ----------
    {src}
    top, bottom, left, right : int, default 0
        The border's width on each side, in pixels.
    border : {"constant", "replicate", "wrap", "mirror", "symmetric"}, default "constant"
        What the border holds. To the left of `a b c`, "constant" has `value`, "replicate" has `a a`, "wrap" has `b c`,
        "mirror" has `c b`, and "symmetric" has `b a`.
    value : float or sequence of float, default 0
        The level of a constant border, or one for each channel, or an `opp.each()` of either.
    {layout, out}

    Returns
    -------
    array or list of arrays
        The larger image.

    Examples
    --------
    >>> opp.pad(np.array([[1, 2, 3]], np.uint8), left=2, right=1, border="mirror")
    array([[3, 2, 1, 2, 3, 2]], dtype=uint8)
    """
    return _core.pad(src, out, layout, top, bottom, left, right, border, value)


def split_channels(src: Array, *, out: Array | None = None) -> Array:
    """Turns interleaved channels into planes, as networks want them: HWC to CHW, or NHWC to NCHW.

    Parameters
    ----------
    {src, out}

    Returns
    -------
    array or list of arrays
        A copy with its channels first, in memory as well as in shape.

    Examples
    --------
    >>> opp.split_channels(np.zeros((480, 640, 3), np.uint8)).shape
    (3, 480, 640)
    """
    return _core.split_channels(src, out)


def merge_channels(src: Array, *, out: Array | None = None) -> Array:
    """Interleaves planes, as displays and encoders want them: CHW to HWC, or NCHW to NHWC.

    Parameters
    ----------
    {src, out}

    Returns
    -------
    array or list of arrays
        A copy with its channels last, in memory as well as in shape.

    Examples
    --------
    >>> opp.merge_channels(np.zeros((3, 480, 640), np.uint8)).shape
    (480, 640, 3)
    """
    return _core.merge_channels(src, out)


def copy_where(src: Array, mask: Array, *, layout: AnyLayout | None = None, out: Array) -> Array:
    """Copies the pixels under a mask into another image, and leaves the rest of that as it is.

    Parameters
    ----------
    {any_src}
    mask : array
        uint8 or bool, and not 0 at the pixels to copy. It broadcasts to the shape of `src` without its channels, or
        with them if it has as many axes as `src`.
    {any_layout}
    out : array or list of arrays
        The image to change.

    Returns
    -------
    array or list of arrays
        `out` itself.

    Examples
    --------
    >>> opp.copy_where(np.uint8([1, 2]), np.uint8([0, 255]), out=np.uint8([7, 7])).tolist()
    [7, 2]
    """
    return _core.copy_where(src, mask, layout, out)


def fill(
    out: Array, value: Values | _core.Each, *, mask: Array | None = None, layout: AnyLayout | None = None
) -> Array:
    """Sets all pixels of an image to one colour, or those under a mask, in place.

    Parameters
    ----------
    out : array or list of arrays
        The image, the batch or the list of images to change.
    value : float or sequence of float
        The level to set, or one for each channel, or an `opp.each()` of either.
    mask : array, optional
        uint8 or bool, and not 0 at the pixels to set. It broadcasts as in `copy_where`. By default all are set.
    {any_layout}

    Returns
    -------
    array or list of arrays
        `out` itself.

    Examples
    --------
    >>> opp.fill(np.zeros((1, 2, 3), np.uint8), (1, 2, 3), mask=np.uint8([[0, 1]])).tolist()
    [[[0, 0, 0], [1, 2, 3]]]
    """
    return _core.fill(out, value, mask, layout)


def shuffle_channels(
    src: Array,
    order: Sequence[int | None],
    *,
    fill: Values | _core.Each = 0,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Reorders, drops, repeats or adds channels.

    Parameters
    ----------
    {any_src}
    order : sequence of int or None
        For each channel of the result, the index of a channel of `src`, or None for `fill`.
    fill : float or sequence of float, default 0
        The level of a new channel: one number, one for each channel of the result, or an `opp.each()` of either.
    {any_layout, in_place}

    Returns
    -------
    array or list of arrays
        Images with as many channels as `order` has.

    Examples
    --------
    BGR to opaque RGBA:

    >>> opp.shuffle_channels(np.uint8([[[1, 2, 3]]]), (2, 1, 0, None), fill=255).tolist()
    [[[3, 2, 1, 255]]]
    """
    return _core.shuffle_channels(src, order, fill, layout, out)


def transpose(src: Array, *, layout: Layout | None = None, out: Array | None = None) -> Array:
    """Swaps the rows and the columns of an image. Unlike NumPy's, it moves the pixels, and leaves the channels' axis.

    Parameters
    ----------
    {src, layout, out}

    Returns
    -------
    array or list of arrays
        Images that are as wide as the source is high.

    Examples
    --------
    >>> opp.transpose(np.uint8([[1, 2, 3], [4, 5, 6]])).tolist()
    [[1, 4], [2, 5], [3, 6]]
    """
    return _core.transpose(src, layout, out)
