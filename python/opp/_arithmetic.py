"""Arithmetic on images, signals and volumes, and functions of one value.

Operands may have any dtypes and broadcast, and an integer result is rounded once and saturates. docs/pointwise.md has
the rules.
"""

from typing import Any, Literal, TypedDict, Unpack

from . import _core
from ._types import AnyLayout, Array, DType, Operand, Rounding

__all__ = [
    "absolute",
    "absolute_difference",
    "accumulate",
    "add",
    "arctan",
    "cauchy",
    "cbrt",
    "decibels",
    "divide",
    "exp",
    "log",
    "maximum",
    "minimum",
    "multiply",
    "multiply_add",
    "multiply_normalized",
    "normalize",
    "sqrt",
    "square",
    "squared_magnitude",
    "subtract",
    "weighted_sum",
]


class Keywords(TypedDict, total=False):
    dtype: DType
    shift: int
    rounding: Rounding
    layout: AnyLayout | None
    out: Any


def add(src: Array, value: Operand, **keywords: Unpack[Keywords]) -> Array:
    """Adds an image or a constant to an image. Integers saturate, where NumPy's would wrap around.

    Parameters
    ----------
    {any_src, operand, mask_arithmetic}

    Examples
    --------
    A number for each channel. The last sum stops at 255:

    >>> opp.add(np.uint8([[[10, 20, 250]]]), (1, 2, 10)).tolist()
    [[[11, 22, 255]]]

    A row and a column broadcast:

    >>> opp.add(np.uint8([[1, 2]]), np.uint8([[10], [20]])).tolist()
    [[11, 12], [21, 22]]
    """
    return _core.add(src, value, keywords)


def subtract(src: Array, value: Operand, **keywords: Unpack[Keywords]) -> Array:
    """Subtracts an image or a constant from an image: `src - value`.

    Parameters
    ----------
    {any_src, operand, mask_arithmetic}

    Examples
    --------
    A signed dtype keeps the difference that uint8 would stop at 0:

    >>> opp.subtract(np.uint8([10, 200]), np.uint8([50, 50]), dtype="int16").tolist()
    [-40, 150]
    """
    return _core.subtract(src, value, keywords)


def multiply(src: Array, value: Operand, **keywords: Unpack[Keywords]) -> Array:
    """Multiplies an image by another, or by a gain: `src * value`.

    Parameters
    ----------
    {any_src, operand, mask_arithmetic}

    Examples
    --------
    >>> opp.multiply(np.uint8([5, 200]), 1.5).tolist()
    [8, 255]

    A mask keeps some pixels. For an image with its channels last, it is `mask[..., None]`:

    >>> opp.multiply(np.uint8([5, 200]), np.array([False, True])).tolist()
    [0, 200]
    """
    return _core.multiply(src, value, keywords)


def divide(src: Array, value: Operand, **keywords: Unpack[Keywords]) -> Array:
    """Divides an image by another, or by a constant: `src / value`.

    In an integer result, x / 0 is the dtype's limit on the side of x, and 0 / 0 is 0.

    Parameters
    ----------
    {any_src, operand, arithmetic}

    Examples
    --------
    The result stays uint8, and halves go to the even neighbour:

    >>> opp.divide(np.uint8([5, 7]), 2).tolist()
    [2, 4]
    """
    return _core.divide(src, value, keywords)


def absolute_difference(src: Array, value: Operand, **keywords: Unpack[Keywords]) -> Array:
    """Shows how far two images are apart: `abs(src - value)`, which is right for unsigned integers too.

    Parameters
    ----------
    {any_src, operand, mask_arithmetic}

    Examples
    --------
    >>> opp.absolute_difference(np.uint8([10, 200]), 50).tolist()
    [40, 150]
    """
    return _core.absolute_difference(src, value, keywords)


def minimum(src: Array, value: Operand, **keywords: Unpack[Keywords]) -> Array:
    """Takes the smaller of two values at each place, or NaN if either is.

    Parameters
    ----------
    {any_src, operand, mask_arithmetic}

    Examples
    --------
    >>> opp.minimum(np.uint8([10, 200]), 50).tolist()
    [10, 50]
    """
    return _core.minimum(src, value, keywords)


def maximum(src: Array, value: Operand, **keywords: Unpack[Keywords]) -> Array:
    """Takes the larger of two values at each place, or NaN if either is.

    Parameters
    ----------
    {any_src, operand, mask_arithmetic}

    Examples
    --------
    >>> opp.maximum(np.uint8([10, 200]), 50).tolist()
    [50, 200]
    """
    return _core.maximum(src, value, keywords)


def multiply_normalized(src: Array, value: Operand, **keywords: Unpack[Keywords]) -> Array:
    """Multiplies integers that stand for fractions, such as a colour and its alpha.

    It computes `src * value` over the highest value of the result's integer dtype, such as 255.

    Parameters
    ----------
    {any_src, operand, arithmetic}

    Examples
    --------
    >>> opp.multiply_normalized(np.uint8([255, 100]), 128).tolist()
    [128, 50]
    """
    return _core.multiply_normalized(src, value, keywords)


def multiply_add(src: Array, factor: Operand, addend: Operand, **keywords: Unpack[Keywords]) -> Array:
    """Applies a gain and an offset in one pass, and rounds only once: `src * factor + addend`.

    Parameters
    ----------
    {any_src}
    factor, addend : array, number or sequence of numbers
        Each is an array or constants, as `value` is in `add`.
    {arithmetic}

    Examples
    --------
    >>> opp.multiply_add(np.uint8([1, 100]), 3, -4).tolist()
    [0, 255]
    """
    return _core.multiply_add(src, factor, addend, keywords)


def normalize(src: Array, offset: Operand, divisor: Operand, **keywords: Unpack[Keywords]) -> Array:
    """Centres and scales values, as for a network's input: `(src - offset) / divisor`, by default as floats.

    Parameters
    ----------
    {any_src}
    offset, divisor : array, number or sequence of numbers
        In the levels of `src`, such as its mean and its deviation. Each is an array or constants, as `value` is in
        `add`.
    dtype : dtype, optional
        The type of the result. By default integers of up to 16 bits give float32 and wider ones float64, unless `out`
        has other floats. Only `dtype` makes the result integers.
    {scaling}

    Examples
    --------
    >>> opp.normalize(np.uint8([0, 192]), 128, 128).tolist()
    [-1.0, 0.5]
    """
    return _core.normalize(src, offset, divisor, keywords)


def weighted_sum(
    src: Array, src_weight: Operand, other: Operand, other_weight: Operand, **keywords: Unpack[Keywords]
) -> Array:
    """Blends two images: `src * src_weight + other * other_weight`, computed in floating point.

    Parameters
    ----------
    {any_src}
    src_weight : float or sequence of float
        The factor for `src`: one number, one for each channel, or an `opp.each()` of either.
    other : array or list of arrays
        The second image, which broadcasts.
    other_weight : float or sequence of float
        The factor for `other`, in the same forms.
    {arithmetic}

    Examples
    --------
    >>> opp.weighted_sum(np.uint8([0, 200]), 0.25, np.uint8([100, 100]), 0.75).tolist()
    [75, 125]
    """
    return _core.weighted_sum(src, src_weight, other, other_weight, keywords)


def accumulate(
    src: Array,
    factor: Operand = 1,
    *,
    decay: float = 1,
    mask: Array | None = None,
    layout: AnyLayout | None = None,
    out: Array,
) -> Array:
    """Adds an image to a running sum or mean, in place: `out = out * decay + src * factor`.

    Parameters
    ----------
    {any_src}
    factor : array, number or sequence of numbers, default 1
        What `src` is multiplied by, as `value` is in `add`.
    decay : float, default 1
        The factor for the old sum. A running mean has a `decay` of `1 - factor`.
    mask : array, optional
        uint8 or bool. Where it is 0, the sum keeps its value. By default all pixels change.
    {any_layout}
    out : array or list of arrays
        The sum, which has a float dtype.

    Returns
    -------
    array or list of arrays
        `out` itself.

    Examples
    --------
    A background of 4 moves a quarter of the way to a new frame:

    >>> opp.accumulate(np.uint8([8, 16]), 0.25, decay=0.75, out=np.float32([4, 4])).tolist()
    [5.0, 7.0]
    """
    return _core.accumulate(src, factor, decay, mask, layout, out)


def absolute(src: Array, **keywords: Unpack[Keywords]) -> Array:
    """Takes the magnitude of each real or complex value. That of the most negative integer saturates.

    Parameters
    ----------
    {any_src, arithmetic}

    Examples
    --------
    >>> opp.absolute(np.int8([-128, -3])).tolist()
    [127, 3]
    """
    return _core.absolute(src, keywords)


def squared_magnitude(src: Array, **keywords: Unpack[Keywords]) -> Array:
    """Gives the power of each value, as of a spectrum: `abs(src) ** 2`.

    Parameters
    ----------
    {any_src, arithmetic}

    Examples
    --------
    >>> opp.squared_magnitude(np.complex64([3 + 4j]), dtype="float32").tolist()
    [25.0]
    """
    return _core.squared_magnitude(src, keywords)


def square(src: Array, **keywords: Unpack[Keywords]) -> Array:
    """Squares each value.

    Parameters
    ----------
    {any_src, arithmetic}

    Examples
    --------
    >>> opp.square(np.uint8([3, 16])).tolist()
    [9, 255]
    """
    return _core.square(src, keywords)


def sqrt(src: Array, **keywords: Unpack[Keywords]) -> Array:
    """Takes the square root of each value. In an integer result, that of a negative number is 0.

    Parameters
    ----------
    {any_src, arithmetic}

    Examples
    --------
    >>> opp.sqrt(np.int16([-4, 8])).tolist()
    [0, 3]
    """
    return _core.sqrt(src, keywords)


def exp(src: Array, **keywords: Unpack[Keywords]) -> Array:
    """Raises e to the power of each value.

    Parameters
    ----------
    {any_src, arithmetic}

    Examples
    --------
    >>> opp.exp(np.uint8([0, 3])).tolist()
    [1, 20]
    """
    return _core.exp(src, keywords)


def log(src: Array, **keywords: Unpack[Keywords]) -> Array:
    """Takes the natural logarithm of each value.

    Parameters
    ----------
    {any_src, arithmetic}

    Examples
    --------
    With `shift=-4` the result counts sixteenths, so ln(100) = 4.605 becomes 74:

    >>> opp.log(np.uint8([1, 100]), shift=-4).tolist()
    [0, 74]
    """
    return _core.log(src, keywords)


def cbrt(src: Array, **keywords: Unpack[Keywords]) -> Array:
    """Takes the cube root of each value.

    Parameters
    ----------
    {any_src, arithmetic}

    Examples
    --------
    >>> opp.cbrt(np.int16([-27, 1000])).tolist()
    [-3, 10]
    """
    return _core.cbrt(src, keywords)


def decibels(src: Array, **keywords: Unpack[Keywords]) -> Array:
    """Expresses a power in decibels: `10 * log10(src)`.

    Parameters
    ----------
    {any_src, arithmetic}

    Examples
    --------
    >>> opp.decibels(np.int16([1, 1000])).tolist()
    [0, 30]
    """
    return _core.decibels(src, keywords)


def arctan(src: Array, **keywords: Unpack[Keywords]) -> Array:
    """Takes the arctangent of each value, in radians.

    Parameters
    ----------
    {any_src, arithmetic}

    Examples
    --------
    With `shift=-8` the result counts 256ths of a radian:

    >>> opp.arctan(np.int16([0, 1]), shift=-8).tolist()
    [0, 201]
    """
    return _core.arctan(src, keywords)


def cauchy(src: Array, width: float, derivative: Literal[0, 1, 2] = 0, **keywords: Unpack[Keywords]) -> Array:
    """Weighs errors so that outliers count little, by Cauchy's function `log(1 + (src / width) ** 2) / 2`.

    Parameters
    ----------
    {any_src}
    width : float
        The error, in the levels of `src`, beyond which the function flattens.
    derivative : {0, 1, 2}, default 0
        Gives the function itself, or its first or second derivative.
    {arithmetic}

    Examples
    --------
    >>> opp.cauchy(np.float32([0, 1]), 1, derivative=1).tolist()
    [0.0, 0.5]
    """
    return _core.cauchy(src, width, derivative, keywords)
