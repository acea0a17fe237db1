"""Functions that move pixels."""

from . import _core
from ._types import Array, Centers, Filter, Layout, PassOrder


def resize(
    src: Array,
    *,
    width: int | None = None,
    height: int | None = None,
    filter: Filter = "linear",
    antialias: bool = False,
    centers: Centers = "half_pixel",
    cubic: tuple[float, float] = (0.0, 0.5),
    pass_order: PassOrder = "automatic",
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Resizes an image or a batch. A size that is left away comes from `out`, or else keeps the proportions.

    With `antialias`, uint8 results equal Pillow 13's; `pass_order="horizontal_first"` gives those of earlier Pillows.
    Without it they are within 1 of OpenCV's, whose cubic is `cubic=(0, 0.75)` and whose nearest has
    `centers="origin"`. Channels are filtered independently, so premultiply alpha first if it matters.

    >>> opp.resize(np.array([[0, 120]], np.uint8), width=4, height=1)
    array([[  0,  30,  90, 120]], dtype=uint8)
    >>> opp.resize(np.zeros((1080, 1920, 3), np.uint8), width=320, filter="lanczos3", antialias=True).shape
    (180, 320, 3)
    """
    return _core.resize(src, out, layout, width, height, filter, antialias, centers, cubic, pass_order)
