"""Blurs, convolutions, derivatives and other filters, which compute each pixel from a window around it.

A 1-D array is a signal, for which one length gives a window of one row. The windows, the kernels, `border`, `fill`,
`anchor` and most other numbers may be an `opp.each()`. docs/filters.md has the formulas.
"""

from typing import Literal, Unpack

from . import _core
from ._core import Each
from ._types import Array, Numbers, Spacing, Values
from ._windows import Window, WindowOptions, as_taps, beside, dense, for_each, in_order

Smoothing = Literal["sobel", "scharr", "prewitt"]
FixedKernel = Literal["laplace", "high_pass3", "high_pass5", "laplace5", "sharpen", "roberts_down", "roberts_up"]
Sigma = float | tuple[float, float] | tuple[float, float, float] | Each


def correlate(src: Array, kernel: Numbers, *, divisor: float | Each = 1, **options: Unpack[WindowOptions]) -> Array:
    """Filters an image with any kernel: each result is the sum of a window's pixels times their weights.

    Parameters
    ----------
    {src, kernel, filtering, alpha, like_src}

    Examples
    --------
    The right neighbour less the left one, in a dtype that has a sign:

    >>> opp.correlate(np.uint8([[10, 20, 40]]), [[-1, 0, 1]], dtype="int16").tolist()
    [[10, 30, 20]]
    """
    taps = for_each(kernel, lambda numbers: as_taps(src, numbers, "correlate: kernel"))
    return _core.correlate(src, in_order("correlate", options), taps, divisor)


def convolve(src: Array, kernel: Numbers, *, divisor: float | Each = 1, **options: Unpack[WindowOptions]) -> Array:
    """Convolves an image with a kernel. That is `correlate` with the kernel turned by half a turn.

    Parameters
    ----------
    {src, kernel, filtering, alpha, like_src}

    Examples
    --------
    A single bright pixel becomes a copy of the kernel:

    >>> opp.convolve(np.uint8([[0, 1, 0]]), [[1, 2, 3]]).tolist()
    [[1, 2, 3]]
    """
    taps = for_each(kernel, lambda numbers: as_taps(src, numbers, "convolve: kernel"))
    return _core.convolve(src, in_order("convolve", options), taps, divisor)


def separable_filter(src: Array, across: Numbers, down: Numbers, **options: Unpack[WindowOptions]) -> Array:
    """Filters the rows with one set of weights and the columns with another, which is faster than a 2-D kernel.

    It correlates with the outer product of the two, and rounds only the result.

    Parameters
    ----------
    {src}
    across, down : 1-D array or sequence
        The weights along x and along y, up to 8,001 of each.
    {filtering, alpha, like_src}

    Examples
    --------
    >>> opp.separable_filter(np.uint8([[4, 8, 16]]), [0.25, 0.5, 0.25], [1]).tolist()
    [[5, 9, 14]]
    """
    across = for_each(across, lambda taps: dense(beside(src, taps, "separable_filter: across"), "float64"))
    down = for_each(down, lambda taps: dense(beside(src, taps, "separable_filter: down"), "float64"))
    return _core.separable_filter(src, in_order("separable_filter", options), across, down)


def box_filter(src: Array, window: Window | Each, **options: Unpack[WindowOptions]) -> Array:
    """Blurs an image or a volume by taking the mean of a rectangle around each pixel.

    Parameters
    ----------
    {any_src, any_window}
        A side has up to 4,095 pixels.
    {surroundings, dtype, any_layout, out, alpha, like_src}

    Examples
    --------
    >>> opp.box_filter(np.uint8([[30, 60, 90, 180]]), (3, 1), border="mirror").tolist()
    [[50, 60, 110, 120]]
    """
    return _core.box_filter(src, in_order("box_filter", options), window)


def window_sum(src: Array, window: Window | Each, **options: Unpack[WindowOptions]) -> Array:
    """Sums the rectangle around each pixel, as to count a mask's pixels nearby.

    Parameters
    ----------
    {src, window}
        A side has up to 4,095 pixels.
    {surroundings}
    dtype : dtype, optional
        The type of the sums. By default that of integers is int32 if every sum must fit it, or else int64 (uint64 for
        uint64). 16-bit floats give float32, and other floats keep their dtype.
    {layout, out, no_alpha, like_src}

    Examples
    --------
    >>> opp.window_sum(np.uint8([[200, 200]]), 3, border="constant").tolist()
    [[400, 400]]
    """
    return _core.window_sum(src, in_order("window_sum", options), window)


def gaussian_blur(
    src: Array,
    sigma: Sigma,
    *,
    window: Window | Each | None = None,
    spacing: Spacing | None = None,
    **options: Unpack[WindowOptions],
) -> Array:
    """Smooths an image or a volume with a Gaussian.

    Parameters
    ----------
    {any_src}
    sigma : float or tuple of float
        The standard deviation: one for all axes, `(x, y)`, or `(x, y, z)`. It is in pixels, or in the unit of
        `spacing`, and without a `window` at most 1000 pixels. With `opp.each()` every image has its own, and sigmas on
        the GPU are read there, unless there is a `spacing` or a volume.
    window : int or tuple of int, optional
        The odd size at which the Gaussian is cut off, in pixels: one for all axes, or one for each, with x first. By
        default it reaches 4 sigmas to each side, as in SciPy.
    {spacing, surroundings, dtype, any_layout, out, alpha, like_src}

    Examples
    --------
    >>> opp.gaussian_blur(np.uint8([[0, 0, 250, 0, 0]]), 1).tolist()
    [[13, 60, 100, 60, 13]]

    A sigma of 3 micrometres is one slice where the slices lie 3 micrometres apart:

    >>> stack = np.uint8([0, 0, 250, 0, 0]).reshape(5, 1, 1)
    >>> opp.gaussian_blur(stack, 3, spacing=(1, 1, 3), layout="DHW").ravel().tolist()
    [13, 60, 100, 60, 13]
    """
    return _core.gaussian_blur(src, in_order("gaussian_blur", options), sigma, window, spacing)


def unsharp_mask(
    src: Array,
    sigma: Sigma,
    *,
    amount: float | Each = 1,
    threshold: float | Each = 0,
    window: Window | Each | None = None,
    **options: Unpack[WindowOptions],
) -> Array:
    """Sharpens an image by adding its difference from a Gaussian blur: `src + amount * (src - blurred)`.

    Parameters
    ----------
    {src}
    sigma : float or (float, float)
        The blur's standard deviation in pixels, or `(x, y)`. It sets the size of the detail that is strengthened.
    amount : float, default 1
        The factor on the difference. With 0, nothing changes.
    threshold : float, default 0
        A pixel that is fewer than this many levels from the blurred one stays as it is, which spares the noise.
    window : int or (int, int), optional
        The odd size of the blur's window, in pixels. By default it reaches 4 sigmas to each side.
    {filtering, no_alpha, like_src}

    Examples
    --------
    An edge overshoots on both sides:

    >>> opp.unsharp_mask(np.uint8([[50, 50, 150, 150]]), 1).tolist()
    [[44, 20, 180, 156]]
    """
    return _core.unsharp_mask(src, in_order("unsharp_mask", options), sigma, window, amount, threshold)


def differentiate(
    src: Array,
    *,
    x: int = 0,
    y: int = 0,
    smoothing: Smoothing = "sobel",
    size: int = 3,
    **options: Unpack[WindowOptions],
) -> Array:
    """Takes a derivative of an image, with the kernel of Sobel, Scharr or Prewitt.

    It is positive where the image grows to the right or downward. It is not normalised: Sobel's 3 x 3 kernel gives 8
    for a slope of one level a pixel.

    Parameters
    ----------
    {src}
    x, y : int, default 0
        The order of the derivative along each axis, from 0 to 2.
    {derivative, derivative_size, surroundings}
    dtype : dtype, optional
        The type of the result. By default it has a sign and room for every value, such as int16 for 3 x 3 on uint8.
    {layout, out, no_alpha, like_src}

    Examples
    --------
    >>> opp.differentiate(np.uint8([[30, 20, 10]]), x=1)
    array([[-40, -80, -40]], dtype=int16)
    """
    return _core.differentiate(src, in_order("differentiate", options), x, y, smoothing, size)


def fixed_filter(src: Array, kernel: FixedKernel, **options: Unpack[WindowOptions]) -> Array:
    """Applies one of the classic small kernels, such as Laplace's, by its name.

    Parameters
    ----------
    {src}
    kernel : {"laplace", "high_pass3", "high_pass5", "laplace5", "sharpen", "roberts_down", "roberts_up"}
        "laplace" is the four neighbours less four times the pixel. "high_pass3" is eight times the pixel less its eight
        neighbours, and "sharpen" adds an eighth of that to the pixel. "high_pass5" and "laplace5" are NPP's of 5 x 5,
        which are positive on a peak. Roberts's are the pixel less its neighbour above on the left, and above on the
        right.
    {surroundings}
    dtype : dtype, optional
        The type of the result. By default it is that of `src` for "sharpen", and otherwise one with a sign.
    {layout, out, no_alpha, like_src}

    Examples
    --------
    >>> opp.fixed_filter(np.uint8([[0, 10, 0]]), "laplace").tolist()
    [[10, -20, 10]]
    """
    return _core.fixed_filter(src, in_order("fixed_filter", options), kernel)


def gradient(
    src: Array,
    *,
    smoothing: Smoothing = "sobel",
    size: int = 3,
    norm: Literal["l2", "l1", "infinity"] = "l2",
    **options: Unpack[WindowOptions],
) -> tuple[Array, Array, Array, Array]:
    """Measures the strength and the direction of the slope at each pixel, in one pass.

    Of up to four channels, each pixel takes the one with the longest gradient. As in `differentiate`, the derivatives
    are not normalised.

    Parameters
    ----------
    {src, derivative, derivative_size, norm, surroundings}
    dtype : dtype, optional
        The type of the results, by default float32, or float64 if float32 does not hold the source. The angle is always
        a float.
    {layout}
    out : None, optional
        There are four results, so it must keep its default.
    {no_alpha}

    Returns
    -------
    x, y : array
        The two derivatives, with no axis of channels.
    magnitude : array
        The gradient's length.
    angle : array
        Its direction in radians, from x toward y, between -pi and pi.

    Examples
    --------
    >>> [float(part[0, 1]) for part in opp.gradient(np.uint8([[10, 20, 30]]))]
    [80.0, 0.0, 80.0, 0.0]
    """
    x, y, magnitude, angle = _core.gradient(src, in_order("gradient", options), smoothing, size, norm)
    return x, y, magnitude, angle


def adaptive_threshold(
    src: Array,
    window: Window | Each,
    *,
    delta: float | Each = 0,
    above: float | Each = 255,
    otherwise: float | Each = 0,
    **options: Unpack[WindowOptions],
) -> Array:
    """Makes a mask of the pixels that are brighter than their surroundings, which works under uneven light.

    Parameters
    ----------
    {src, window}
    delta : float, default 0
        A pixel passes if it is over its window's mean less this many levels.
    above : float, default 255
        The level that the pixels which pass get.
    otherwise : float, default 0
        The level that the others get.
    {filtering, no_alpha, like_src}

    Examples
    --------
    >>> opp.adaptive_threshold(np.uint8([[10, 12, 10, 200]]), 3).tolist()
    [[0, 255, 0, 255]]
    """
    return _core.adaptive_threshold(src, in_order("adaptive_threshold", options), window, delta, above, otherwise)


def bilateral_filter(
    src: Array,
    radius: int | Each,
    *,
    value_sigma: float | Each,
    space_sigma: float | Each,
    disc: bool = False,
    **options: Unpack[WindowOptions],
) -> Array:
    """Smooths noise and keeps edges, by averaging only the neighbours that are near in both place and value.

    Each channel is filtered by itself. A neighbour that is NaN has no weight.

    Parameters
    ----------
    {src}
    radius : int
        How far the window reaches to each side, in pixels.
    value_sigma : float
        The sigma of the weight for a difference in value, in the levels of `src`. Edges much higher than this stay
        sharp.
    space_sigma : float
        The sigma of the weight for a distance, in pixels.
    disc : bool, default False
        Leaves out the window's corners beyond `radius`, as OpenCV does.
    {filtering, no_alpha, like_src}

    Examples
    --------
    The two dark pixels draw together, and the edge beside them stays:

    >>> opp.bilateral_filter(np.uint8([[10, 16, 200]]), 1, value_sigma=20, space_sigma=9).tolist()
    [[12, 13, 200]]
    """
    return _core.bilateral_filter(src, in_order("bilateral_filter", options), radius, value_sigma, space_sigma, disc)


def wiener_filter(src: Array, window: Window | Each, noise: Values | Each, **options: Unpack[WindowOptions]) -> Array:
    """Removes noise of a known variance, most where the image is flat and least where it has detail.

    Each pixel moves toward its window's mean, by the share of the window's variance that `noise` is.

    Parameters
    ----------
    {src, window}
    noise : float or sequence of float
        The variance of the noise, in squared levels: one number, one for each channel, or an `opp.each()` of either.
    {filtering, no_alpha, like_src}

    Examples
    --------
    >>> opp.wiener_filter(np.uint8([[10, 13, 10]]), 3, noise=9).tolist()
    [[11, 11, 11]]
    """
    return _core.wiener_filter(src, in_order("wiener_filter", options), window, noise)


def pyramid_down(src: Array, **options: Unpack[WindowOptions]) -> Array:
    """Makes the next level of a Gaussian pyramid: it smooths by 1 4 6 4 1, and keeps every other row and column.

    With `border="mirror"` it is OpenCV's `pyrDown`.

    Parameters
    ----------
    {src, filtering, alpha}

    Returns
    -------
    array or list of arrays
        Images of half the width and the height, rounded up.

    Examples
    --------
    >>> opp.pyramid_down(np.zeros((5, 8), np.uint8)).shape
    (3, 4)
    """
    return _core.pyramid_down(src, in_order("pyramid_down", options))


def pyramid_up(src: Array, **options: Unpack[WindowOptions]) -> Array:
    """Expands a level of a Gaussian pyramid to twice its size, with the filter of `pyramid_down`.

    Parameters
    ----------
    {src, filtering, alpha}

    Returns
    -------
    array or list of arrays
        Images of twice the width and the height.

    Examples
    --------
    >>> opp.pyramid_up(np.uint8([[0, 80]]))[0].tolist()
    [10, 40, 70, 80]
    """
    return _core.pyramid_up(src, in_order("pyramid_up", options))
