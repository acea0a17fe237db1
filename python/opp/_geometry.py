"""Resizing and mirroring."""

from . import _core
from ._types import Alpha, AnyLayout, Array, Centers, Filter, Flip, Layout, PassOrder

_FLIP_NUMBERS = {None: 0, "left_right": 1, "top_bottom": 2, "both": 3}


def flips_as_numbers(flip: Flip | _core.Each | None) -> Flip | _core.Each | None:
    if not isinstance(flip, _core.Each) or not isinstance(flip.values, list):
        return flip
    return _core.Each([_FLIP_NUMBERS.get(one, one) if isinstance(one, str | None) else one for one in flip.values])


def resize(
    src: Array,
    *,
    width: int | None = None,
    height: int | None = None,
    depth: int | None = None,
    filter: Filter = "linear",
    antialias: bool | None = None,
    centers: Centers = "half_pixel",
    cubic: tuple[float, float] = (0.0, 0.5),
    pass_order: PassOrder = "automatic",
    alpha: Alpha = "independent",
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Scales an image or a volume to a new size.

    With antialiasing, uint8 results equal Pillow's. Without it they are within 1 of OpenCV's, whose cubic is
    `cubic=(0, 0.75)`, and whose nearest has `centers="origin"`.

    Parameters
    ----------
    src : array or list of arrays
        An image or a volume with any number of channels, or a batch or a list of those. It has floats, or integers of
        up to 32 bits. With "nearest" it may also have bool or integers of 64 bits.
    width, height : int, optional
        The new size, in pixels. By default each comes from `out`. Otherwise an image keeps its proportions, so one of
        the two is enough, and a volume keeps that length.
    depth : int, optional
        The new number of slices of a volume. By default it comes from `out`, or else stays as it is.
    {resizing, alpha, any_layout, out}
        One array may take the results of a list.

    Returns
    -------
    array or list of arrays
        The images at their new size, with the dtype and the layout of `src`.

    Examples
    --------
    Two pixels become four:

    >>> opp.resize(np.array([[0, 120]], np.uint8), width=4, height=1)
    array([[  0,  30,  90, 120]], dtype=uint8)

    One length is enough:

    >>> opp.resize(np.zeros((1080, 1920, 3), np.uint8), width=320, filter="lanczos3").shape
    (180, 320, 3)

    Without antialiasing, a thin line may vanish:

    >>> spike = np.uint8([0, 0, 0, 240, 0, 0, 0, 0])
    >>> opp.resize(spike, width=2).tolist(), opp.resize(spike, width=2, antialias=False).tolist()
    ([43, 26], [0, 0])

    With straight alpha, a transparent green pixel does not tint its red neighbour:

    >>> opp.resize(np.uint8([[[200, 0, 0, 254], [0, 200, 0, 0]]]), width=1, height=1, alpha="straight", layout="HWC")
    array([[[200,   0,   0, 127]]], dtype=uint8)
    """
    return _core.resize(src, out, layout, width, height, depth, filter, antialias, centers, cubic, pass_order, alpha)


def mirror(
    src: Array, flip: Flip | _core.Each = "left_right", *, layout: Layout | None = None, out: Array | None = None
) -> Array:
    """Flips an image from left to right, from top to bottom, or both.

    Parameters
    ----------
    {src}
    flip : {"left_right", "top_bottom", "both"}, default "left_right"
        Which sides change places. In `opp.each()`, a flip may also be None, or a number: 0 for none, and 1 to 3 for
        these three. So an array of bool flips the images where it is true from left to right.
    {layout, in_place, like_src}

    Examples
    --------
    >>> opp.mirror(np.array([[1, 2, 3], [4, 5, 6]], np.uint8))
    array([[3, 2, 1],
           [6, 5, 4]], dtype=uint8)
    """
    return _core.mirror(src, out, layout, flips_as_numbers(flip))
