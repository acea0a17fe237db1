"""Operations on the bits of integers, and on masks of bool or of 0 and 255."""

from . import _core
from ._types import AnyLayout, Array, Operand

__all__ = ["bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor", "shift_left", "shift_right"]


def bitwise_and(src: Array, value: Operand, *, layout: AnyLayout | None = None, out: Array | None = None) -> Array:
    """Keeps the bits that both operands have, as to apply a mask of 0 and 255: `src & value`.

    Parameters
    ----------
    {bits_or_bools, bit_operand, any_layout, in_place, like_src}

    Examples
    --------
    >>> opp.bitwise_and(np.uint8([12, 255]), 10).tolist()
    [8, 10]
    """
    return _core.bitwise_and(src, value, layout, out)


def bitwise_or(src: Array, value: Operand, *, layout: AnyLayout | None = None, out: Array | None = None) -> Array:
    """Keeps the bits that either operand has, as to unite two masks: `src | value`.

    Parameters
    ----------
    {bits_or_bools, bit_operand, any_layout, in_place, like_src}

    Examples
    --------
    >>> opp.bitwise_or(np.uint8([12, 0]), 10).tolist()
    [14, 10]
    """
    return _core.bitwise_or(src, value, layout, out)


def bitwise_xor(src: Array, value: Operand, *, layout: AnyLayout | None = None, out: Array | None = None) -> Array:
    """Keeps the bits in which the two operands differ: `src ^ value`.

    Parameters
    ----------
    {bits_or_bools, bit_operand, any_layout, in_place, like_src}

    Examples
    --------
    >>> opp.bitwise_xor(np.uint8([12, 0]), 10).tolist()
    [6, 10]
    """
    return _core.bitwise_xor(src, value, layout, out)


def shift_left(src: Array, count: Operand, *, layout: AnyLayout | None = None, out: Array | None = None) -> Array:
    """Moves bits up, as from 12-bit levels to 16-bit ones: `src << count`. Bits that are shifted out are lost.

    Parameters
    ----------
    {bits, bit_count, any_layout, in_place, like_src}

    Examples
    --------
    >>> opp.shift_left(np.uint8([1, 129]), 1).tolist()
    [2, 2]
    """
    return _core.shift_left(src, count, layout, out)


def shift_right(src: Array, count: Operand, *, layout: AnyLayout | None = None, out: Array | None = None) -> Array:
    """Moves bits down: `src >> count`. A signed dtype keeps its sign.

    Parameters
    ----------
    {bits, bit_count, any_layout, in_place, like_src}

    Examples
    --------
    >>> opp.shift_right(np.int8([-8, 8]), 2).tolist()
    [-2, 2]
    """
    return _core.shift_right(src, count, layout, out)


def bitwise_not(src: Array, *, layout: AnyLayout | None = None, out: Array | None = None) -> Array:
    """Inverts every bit, which gives the negative of an unsigned image, or a mask's complement: `~src`.

    Parameters
    ----------
    {bits_or_bools, any_layout, in_place, like_src}

    Examples
    --------
    >>> opp.bitwise_not(np.uint8([0, 15])).tolist()
    [255, 240]
    >>> opp.bitwise_not(np.array([True, False])).tolist()
    [False, True]
    """
    return _core.bitwise_not(src, layout, out)
