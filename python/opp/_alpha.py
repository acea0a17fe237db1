"""Compositing images that have an alpha channel."""

from . import _core
from ._types import AnyLayout, Array, Compositing

__all__ = ["composite", "premultiply", "unpremultiply"]


def composite(
    top: Array,
    bottom: Array,
    operation: Compositing = "over",
    *,
    src_premultiplied: bool = False,
    out_premultiplied: bool = False,
    opacities: tuple[float, float] | None = None,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Lays one image over another, or combines them by another of Porter and Duff's operators.

    Alpha is the last of two or four channels. It runs from 0 to the highest value of an integer dtype, or to 1 in
    floats.

    Parameters
    ----------
    top, bottom : array or list of arrays
        Two images of one dtype, or batches or lists of them. They broadcast.
    operation : {"over", "in", "out", "atop", "xor", "plus", "top_only"}, default "over"
        "over" shows `bottom` where `top` leaves room. "in" and "out" keep `top` where there is `bottom`, and where
        there is none. "atop" is "over" within `bottom`, "xor" keeps each where the other is not, and "plus" adds them.
    src_premultiplied : bool, default False
        Whether the colours of `top` and `bottom` have been multiplied by their alpha.
    out_premultiplied : bool, default False
        Whether those of the result are to be.
    opacities : (float, float), optional
        The alphas of `top` and `bottom`, from 0 to 1, for images that have none. By default the images have their own.
    {any_layout, in_place, like_src}

    Examples
    --------
    Red with an opacity of a fifth, over opaque blue:

    >>> opp.composite(np.uint8([[[255, 0, 0, 51]]]), np.uint8([[[0, 0, 255, 255]]])).tolist()
    [[[51, 0, 204, 255]]]
    """
    return _core.composite(top, bottom, operation, src_premultiplied, out_premultiplied, opacities, layout, out)


def premultiply(src: Array, *, layout: AnyLayout | None = None, out: Array | None = None) -> Array:
    """Multiplies each pixel's colours by its alpha, which is the last of two or four channels.

    Alpha runs from 0 to the highest value of an integer dtype, or to 1 in floats.

    Parameters
    ----------
    {src, any_layout, in_place, like_src}

    Examples
    --------
    >>> opp.premultiply(np.uint8([[[255, 100, 0, 51]]])).tolist()
    [[[51, 20, 0, 51]]]
    """
    return _core.premultiply(src, layout, out)


def unpremultiply(src: Array, *, layout: AnyLayout | None = None, out: Array | None = None) -> Array:
    """Divides each pixel's colours by its alpha, which undoes `premultiply`. Where alpha is 0, the colours become 0.

    Parameters
    ----------
    {src, any_layout, in_place, like_src}

    Examples
    --------
    >>> opp.unpremultiply(np.uint8([[[51, 20, 0, 51]]])).tolist()
    [[[255, 100, 0, 51]]]
    """
    return _core.unpremultiply(src, layout, out)
