"""Medians, ranks and morphology, which pick one of the values in a window around each pixel.

They take any real dtype and bool, and images as well as volumes. docs/filters.md has the formulas.
"""

from typing import Any, Literal, Unpack

from . import _core
from ._core import Each
from ._types import Array, Numbers
from ._windows import Window, WindowOptions, beside, dense, for_each, in_order, on_host

Operation = Literal["erode", "dilate", "open", "close", "top_hat", "black_hat", "gradient"]


def _as_element(src: Array, element: Window | Numbers, name: str) -> Any:
    """A rectangle's size as it is, and a mask as uint8. That for a volume is read on the host."""

    def convert(value: Any) -> Any:
        is_mask = not isinstance(value, int) and (mask := beside(src, value, name)).ndim > 1
        return dense((on_host(mask, name) if mask.ndim == 3 else mask) != 0, "uint8") if is_mask else value

    return for_each(element, convert)


def morphology(
    src: Array,
    operation: Operation | Each,
    element: Window | Numbers = None,
    *,
    heights: Numbers = None,
    **options: Unpack[WindowOptions],
) -> Array:
    """Opens, closes or otherwise reshapes the bright parts of a mask, an image or a volume.

    Parameters
    ----------
    {any_src}
    operation : {"erode", "dilate", "open", "close", "top_hat", "black_hat", "gradient"}
        "open" removes bright details that are smaller than the element, and "close" removes dark ones. "top_hat" and
        "black_hat" give those details alone. "gradient" is the dilation less the erosion.
    element : int, tuple of int, or array, optional
        The structuring element, in pixels, as in `erode`. It has no default: give it or `heights`.
    heights : 2-D array or nested sequences, optional
        For grey-level morphology of images: levels that a dilation adds to the pixels under them, and an erosion
        subtracts. By default the element is flat.
    {picking}

    Examples
    --------
    An opening removes the lone pixel, and keeps the run of three:

    >>> opp.morphology(np.uint8([[0, 9, 0, 5, 5, 5]]), "open", (3, 1)).tolist()
    [[0, 0, 0, 5, 5, 5]]
    """
    if (element is None) == (heights is None):
        raise TypeError("morphology: give either element or heights")
    if heights is None:
        element = _as_element(src, element, "morphology: element")
    else:
        heights = for_each(heights, lambda numbers: dense(beside(src, numbers, "morphology: heights"), "float64"))
    return _core.morphology(src, in_order("morphology", options), operation, element, heights)


def erode(src: Array, element: Window | Numbers, **options: Unpack[WindowOptions]) -> Array:
    """Shrinks the bright parts of a mask, an image or a volume, by taking the minimum around each pixel.

    Parameters
    ----------
    {any_src, element, picking}

    Examples
    --------
    >>> opp.erode(np.uint8([[5, 3, 8, 9]]), 3).tolist()
    [[3, 3, 3, 8]]
    """
    return _core.erode(src, in_order("erode", options), "erode", _as_element(src, element, "erode: element"), None)


def dilate(src: Array, element: Window | Numbers, **options: Unpack[WindowOptions]) -> Array:
    """Grows the bright parts of a mask, an image or a volume, by taking the maximum around each pixel.

    As in OpenCV, the element is used as it is given. SciPy turns it by half a turn.

    Parameters
    ----------
    {any_src, element, picking}

    Examples
    --------
    The larger of the left and the right neighbour:

    >>> opp.dilate(np.uint8([[5, 3, 8, 9]]), [[1, 0, 1]]).tolist()
    [[5, 8, 9, 9]]
    """
    return _core.dilate(src, in_order("dilate", options), "dilate", _as_element(src, element, "dilate: element"), None)


def rank_filter(src: Array, window: Window | Each, rank: int | Each, **options: Unpack[WindowOptions]) -> Array:
    """Sorts the window around each pixel and picks one place in it, as for a local percentile.

    NaN comes last, as in `numpy.sort`.

    Parameters
    ----------
    {any_src, any_window}
    rank : int
        The index in the sorted window: 0 for the minimum, and the number of its pixels less 1 for the maximum.
    {picking}

    Examples
    --------
    The second lowest of four:

    >>> opp.rank_filter(np.uint8([[5, 3, 8, 9]]), (4, 1), 1).tolist()
    [[5, 5, 5, 8]]
    """
    return _core.rank_filter(src, in_order("rank_filter", options), window, rank)


def median_filter(src: Array, window: Window | Each, **options: Unpack[WindowOptions]) -> Array:
    """Removes specks and keeps edges, by taking the median of the window around each pixel.

    Of an even number of pixels, it takes the upper of the middle two.

    Parameters
    ----------
    {any_src, any_window}
        A side has up to 255 pixels.
    {picking}

    Examples
    --------
    >>> opp.median_filter(np.uint8([[10, 250, 30, 40]]), 3).tolist()
    [[10, 30, 40, 40]]
    """
    return _core.median_filter(src, in_order("median_filter", options), window)
