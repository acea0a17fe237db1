"""Functions that move values, or change their type or their layout."""

from . import _core
from ._types import Array, Border, DType, Layout, Rounding, Values


def copy(src: Array, *, out: Array | None = None) -> Array:
    """Copies an array. `out` may be on another device, and the call then waits for the copy.

    >>> opp.copy(np.array([1, 2, 3], np.uint8)[::-1])
    array([3, 2, 1], dtype=uint8)
    """
    return _core.copy(src, out)


def convert(
    src: Array,
    *,
    dtype: DType = None,
    scale: float = 1.0,
    offset: float = 0.0,
    rounding: Rounding = "nearest_even",
    out: Array | None = None,
) -> Array:
    """Computes `src * scale + offset` in `dtype`, or in out's. Integers saturate, and NaN becomes 0 in them.

    >>> opp.convert(np.array([-0.1, 0.5, 2.0], np.float32), dtype="uint8", scale=255)
    array([  0, 128, 255], dtype=uint8)
    """
    return _core.convert(src, out, dtype, scale, offset, rounding)


def pad(
    src: Array,
    *,
    top: int = 0,
    bottom: int = 0,
    left: int = 0,
    right: int = 0,
    border: Border = "constant",
    value: Values = 0,
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Adds a border of any width. "mirror" leaves the edge pixel out of the reflection, and "symmetric" repeats it.

    >>> opp.pad(np.array([[1, 2, 3]], np.uint8), left=2, right=1, border="mirror")
    array([[3, 2, 1, 2, 3, 2]], dtype=uint8)
    """
    return _core.pad(src, out, layout, top, bottom, left, right, border, value)


def split_channels(src: Array, *, out: Array | None = None) -> Array:
    """Copies HWC to CHW, or NHWC to NCHW.

    >>> opp.split_channels(np.zeros((480, 640, 3), np.uint8)).shape
    (3, 480, 640)
    """
    return _core.split_channels(src, out)


def merge_channels(src: Array, *, out: Array | None = None) -> Array:
    """Copies CHW to HWC, or NCHW to NHWC.

    >>> opp.merge_channels(np.zeros((3, 480, 640), np.uint8)).shape
    (480, 640, 3)
    """
    return _core.merge_channels(src, out)
