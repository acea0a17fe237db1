"""Changes of colour, noise and erased boxes, from which `opp.transforms` is made."""

from collections.abc import Sequence
from typing import Literal, get_args

from . import _core
from ._types import Array, DType, Layout, Numbers, Values
from ._windows import Window, on_host

Adjustment = Literal["none", "brightness", "contrast", "saturation", "hue", "gray", "solarize", "posterize"]
ADJUSTMENT_NUMBERS = {name: number for number, name in enumerate(get_args(Adjustment))}


def _step_numbers(steps: Sequence[tuple[Adjustment, float]], count: int) -> list[float]:
    """Those of `count` steps, of which the last may do nothing."""
    numbers: list[float] = []
    for step in steps:
        if not (isinstance(step, tuple | list) and len(step) == 2 and step[0] in ADJUSTMENT_NUMBERS):
            names = ", ".join(map(repr, ADJUSTMENT_NUMBERS))
            raise ValueError(
                f"adjust_color: steps has {step!r}, but each must be a pair of one of {names} and a number"
            )
        numbers += [ADJUSTMENT_NUMBERS[step[0]], step[1]]
    return numbers + [0, 0] * (count - len(steps))


def _box_numbers(boxes: Numbers, name: str) -> Numbers:
    if boxes is None or isinstance(boxes, _core.Each):
        return boxes
    return on_host(boxes, name).ravel().tolist() or [0] * 4


def adjust_color(
    src: Array,
    steps: Sequence[tuple[Adjustment, float]] | _core.Each,
    *,
    sigma: float | _core.Each | None = None,
    window: Window | None = None,
    scale: Values = 1,
    offset: Values = 0,
    dtype: DType = None,
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Changes the brightness, the contrast, the saturation and the hue of images, in any order and in one pass.

    White is an integer dtype's highest value, and 1 in floats. As in torchvision, uint8 and uint16 are rounded down
    after each step.

    Parameters
    ----------
    src : array or list of arrays
        Gray or RGB images, of uint8, uint16 or floats.
    steps : sequence of (str, float)
        Up to 16 pairs of a name and an amount. "brightness", "contrast" and "saturation" take a factor on the distance
        from black, from the image's mean gray, and from the pixel's gray. Only one step may be "contrast". "hue" adds
        turns, "gray" ignores its amount, "solarize" takes a level, "posterize" takes bits, and "none" does nothing. In
        `opp.each()`, every image has steps of its own. In an array of N x steps x 2, which may be on the GPU, the names
        are numbers from 1 in the order above, and 0 is "none".
    sigma : float, optional
        The sigma in pixels, or an `opp.each()` of them, of a Gaussian blur with mirrored borders that follows the
        steps. By default there is no blur.
    window : int or (int, int), optional
        The odd side of the blur's window in pixels, or its `(width, height)`. A blur needs it; by default there is
        none.
    scale : float or sequence of float, default 1
        A factor, or one for each channel. Each value is stored as `v * scale + offset`.
    offset : float or sequence of float, default 0
        In the levels of the result: one number, or one for each channel.
    {dtype, layout, in_place, like_src}

    Examples
    --------
    Half a turn of hue makes orange blue, which is then brightened by a fifth:

    >>> opp.adjust_color(np.uint8([[[200, 100, 0]]]), [("hue", 0.5), ("brightness", 1.2)]).tolist()
    [[[0, 120, 240]]]
    """
    numbers: object = steps
    if not isinstance(steps, _core.Each):
        numbers = _step_numbers(steps, len(steps))
    elif isinstance(steps.values, list):
        most = max([1, *map(len, steps.values)])
        numbers = _core.Each([_step_numbers(own, most) for own in steps.values])
    return _core.adjust_color(src, numbers, sigma, window, scale, offset, dtype, layout, out)


def add_noise(
    src: Array,
    sigma: float | _core.Each,
    *,
    seed: int | _core.Each,
    mean: float = 0,
    box: Numbers | None = None,
    clip: bool = True,
    truncate: bool = False,
    layout: Layout | None = None,
    out: Array | None = None,
) -> Array:
    """Adds Gaussian noise that is the same on every device.

    The noise depends only on the seed, the position and the channel. So give a batch an `opp.each()` of seeds, or all
    its images get the same noise.

    Parameters
    ----------
    src : array or list of arrays
        Images of uint8, uint16 or floats.
    sigma : float
        The noise's standard deviation, in the levels of `src`, or an `opp.each()` of them.
    seed : int
        A number from 0 to `2 ** 53` that chooses the noise, or an `opp.each()` of such seeds.
    mean : float, default 0
        The noise's mean, in the levels of `src`.
    box : (float, float, float, float), optional
        The `(x, y, width, height)` in pixels of the part that gets noise, or an `opp.each()` of those. By default it is
        the whole image.
    clip : bool, default True
        Keeps integers within their dtype's range, and floats between 0 and 1. Without it, integers wrap around.
    truncate : bool, default False
        Rounds the noise of integers toward 0, as torchvision does, and not to the nearest.
    {layout, in_place, like_src}

    Examples
    --------
    >>> round(float(opp.add_noise(np.full((100, 100), 128, np.uint8), 20, seed=1).std()))
    20
    """
    return _core.add_noise(src, sigma, seed, mean, _box_numbers(box, "add_noise: box"), clip, truncate, layout, out)


def fill_boxes(out: Array, boxes: Numbers, value: Values, *, layout: Layout | None = None) -> Array:
    """Fills rectangles of an image with one colour, in place. For outlines, transparency or YUV, use `draw_boxes`.

    Parameters
    ----------
    out : array or list of arrays
        The image, the batch or the list of images to change.
    boxes : array or nested sequences
        One `(x, y, width, height)` in pixels, or a row for each box. Edges are rounded to whole pixels and cut to the
        image, and a box with no area or with a NaN draws nothing. In `opp.each()`, every image has boxes of its own,
        equally many, which may lie on the GPU.
    value : float or sequence of float
        The level to fill with, or one for each channel.
    {layout}

    Returns
    -------
    array or list of arrays
        `out` itself.

    Examples
    --------
    >>> opp.fill_boxes(np.zeros((2, 4), np.uint8), [(1, 0, 2, 1), (3, 1, 9, 9)], 7).tolist()
    [[0, 7, 7, 0], [0, 0, 0, 7]]
    """
    return _core.fill_boxes(out, _box_numbers(boxes, "fill_boxes: boxes"), value, layout)
