"""Operations that pick one of a window's values. They all take the keywords of WindowOptions."""

from typing import Literal, Unpack

from . import _core
from ._types import Array, Numbers
from ._windows import Window, WindowOptions, beside, dense, in_order

Operation = Literal["erode", "dilate", "open", "close", "top_hat", "black_hat", "gradient"]


def morphology(
    src: Array,
    operation: Operation,
    element: Window | Numbers = None,
    *,
    heights: Numbers = None,
    **options: Unpack[WindowOptions],
) -> Array:
    """`element` is a rectangle's size, or rows of a mask. In its place, rows of `heights` give grey-level morphology.

    >>> opp.morphology(np.uint8([[0, 9, 0, 5, 5, 5]]), "open", (3, 1)).tolist()
    [[0, 0, 0, 5, 5, 5]]
    """
    if (element is None) == (heights is None):
        raise TypeError("morphology: give either element or heights")
    numbers = None
    if heights is not None:
        numbers = dense(beside(src, heights), "float32")
    elif not isinstance(element, int) and (mask := beside(src, element)).ndim > 1:
        numbers = dense(mask != 0, "uint8")
    return _core.morphology(src, in_order("morphology", options), operation, element, numbers)


def erode(src: Array, element: Window | Numbers, **options: Unpack[WindowOptions]) -> Array:
    """The minimum under a rectangle or a mask.

    >>> opp.erode(np.uint8([[5, 3, 8, 9]]), 3).tolist()
    [[3, 3, 3, 8]]
    """
    return morphology(src, "erode", element, **options)


def dilate(src: Array, element: Window | Numbers, **options: Unpack[WindowOptions]) -> Array:
    """The maximum under a rectangle or a mask, which is not turned.

    >>> opp.dilate(np.uint8([[5, 3, 8, 9]]), [[1, 0, 1]]).tolist()
    [[5, 8, 9, 9]]
    """
    return morphology(src, "dilate", element, **options)


def rank_filter(src: Array, window: Window, rank: int, **options: Unpack[WindowOptions]) -> Array:
    """The value that has `rank` others before it when the window is sorted. NaN comes last, as in `numpy.sort`.

    >>> opp.rank_filter(np.uint8([[5, 3, 8, 9]]), (4, 1), 1).tolist()
    [[5, 5, 5, 8]]
    """
    return _core.rank_filter(src, in_order("rank_filter", options), window, rank)


def median_filter(src: Array, window: Window, **options: Unpack[WindowOptions]) -> Array:
    """The middle value of each window, or the upper of the middle two.

    >>> opp.median_filter(np.uint8([[10, 250, 30, 40]]), 3).tolist()
    [[10, 30, 40, 40]]
    """
    return _core.rank_filter(src, in_order("median_filter", options), window, None)
