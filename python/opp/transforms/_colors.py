"""Transforms that change the values of images, and leave masks, boxes and keypoints as they are."""

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

import numpy as np

import opp

from .._augmentation import ADJUSTMENT_NUMBERS
from ._arguments import numbers, two_lengths
from ._arrays import columns, is_float, namespace, white
from ._crops import check_box_ranges
from ._draws import between, boxes, seeds
from ._pixels import Pixels
from ._sample import Sample
from ._transform import Chance, Transform, Where

_ADJUSTED_DTYPES = ("uint8", "uint16", "float16", "bfloat16", "float32", "float64")


def _gray_or_rgb(transform: Transform, sample: Sample) -> list[Pixels]:
    images = _levels(transform, sample)
    for pixels in images:
        if pixels.channels not in (1, 3):
            raise TypeError(f"{type(transform).__name__} takes 1 or 3 channels, but an image has {pixels.channels}")
    return images


def _levels(transform: Transform, sample: Sample) -> list[Pixels]:
    images = sample.images
    for pixels in images:
        if pixels.has_labels or pixels.dtype not in _ADJUSTED_DTYPES:
            kind = "a PIL image of the mode P or 1" if pixels.has_labels else pixels.dtype
            raise TypeError(f"{type(transform).__name__} takes levels of uint8, uint16 or floats, but got {kind}")
    return images


def _jitter_range(value: Any, name: str, neutral: float, lowest: float, highest: float) -> tuple[float, float] | None:
    if value is None:
        return None
    if isinstance(value, Real):
        if value < 0:
            raise ValueError(f"{name} is {value}, but a single number must not be negative")
        low, high = neutral - float(value), neutral + float(value)
        low = low if name == "hue" else max(low, 0.0)
    else:
        low, high = map(float, numbers(value, name, wrong_count=TypeError))
    if not lowest <= low <= high <= highest:
        raise ValueError(f"{name} spans {low} to {high}, but must rise within {lowest} to {highest}")
    return None if low == high == neutral else (low, high)


@lru_cache
def _jitter_orders(*ranges: tuple[float, float] | None) -> tuple[Any, Any]:
    """For each order of the four steps, those with their lowest amounts, and how much may be added to the amounts."""
    named = zip(("brightness", "contrast", "saturation", "hue"), ranges, strict=True)
    steps = [(ADJUSTMENT_NUMBERS[name], own[0], own[1] - own[0]) if own else (0, 0, 0) for name, own in named]
    orders = np.array(list(itertools.permutations(steps)), np.float32)
    return orders[..., :2].copy(), orders[..., 2].copy()


class ColorJitter(Transform):
    """Changes the brightness, the contrast, the saturation and the hue by random amounts, in a random order.

    Parameters
    ----------
    brightness, contrast, saturation : float or (float, float), optional
        The range of a factor, where 1 changes nothing. One number d stands for `(1 - d, 1 + d)`. By default that step
        is left out.
    hue : float or (float, float), optional
        The range of a shift in turns, within -0.5 to 0.5. One number d stands for `(-d, d)`. By default the hue stays.

    Examples
    --------
    A range of one value makes the change certain:

    >>> T.ColorJitter(brightness=(1.5, 1.5))(np.uint8([[10, 100, 200]])).tolist()
    [[15, 150, 255]]
    """

    _draws = 5

    def __init__(
        self,
        brightness: float | Sequence[float] | None = None,
        contrast: float | Sequence[float] | None = None,
        saturation: float | Sequence[float] | None = None,
        hue: float | Sequence[float] | None = None,
    ) -> None:
        self.brightness = _jitter_range(brightness, "brightness", 1, 0, math.inf)
        self.contrast = _jitter_range(contrast, "contrast", 1, 0, math.inf)
        self.saturation = _jitter_range(saturation, "saturation", 1, 0, math.inf)
        self.hue = _jitter_range(hue, "hue", 0, -0.5, 0.5)

    def _draw(self, sample: Sample) -> Any:
        """The steps of each image."""
        ranges = self.brightness, self.contrast, self.saturation, self.hue
        lowest, spans = _jitter_orders(*[own and tuple(own) for own in ranges])
        draws = sample.uniform(5)
        # No float32 under 1 is rounded up to the number of orders.
        order = (draws[4] * len(lowest)).astype(np.intp)
        steps, added = lowest.take(order, 0), spans.take(order, 0).ravel()
        added *= draws[:4].ravel()
        amounts = steps.ravel()[1::2]
        amounts += added
        return steps

    def _run(self, sample: Sample, where: Where) -> None:
        steps = self._draw(sample)
        if not (self.brightness or self.contrast or self.saturation or self.hue):
            return
        for pixels in _gray_or_rgb(self, sample):
            pixels.adjust(steps, where, self.contrast is not None)


class RandomGrayscale(Chance):
    """Makes a random part of the images gray. They keep their number of channels.

    Parameters
    ----------
    p : float, default 0.1
        The probability that an image is changed, from 0 to 1.

    Examples
    --------
    >>> T.RandomGrayscale(p=1)(np.full((8, 8, 3), (255, 0, 0), np.uint8))[0, 0].tolist()
    [76, 76, 76]
    """

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)

    def _apply(self, sample: Sample, where: Where) -> None:
        for pixels in _gray_or_rgb(self, sample):
            pixels.adjust_where(where, "gray", 0)


def _adjust_any_channels(pixels: Pixels, where: Where, name: str, amount: float, neutral: float) -> None:
    """A step of colour if that can take the images, or else OPP's function of that name, which `neutral` turns off."""
    if pixels.channels in (1, 3):
        pixels.adjust_where(where, name, amount)
    else:
        pixels.apply(getattr(opp, name), amount if where is None else pixels.each(np.where(where, amount, neutral)))


class RandomPosterize(Chance):
    """Reduces a random part of the images to fewer levels.

    Parameters
    ----------
    bits : int
        How many of the highest bits to keep, from 0 to 8.
    {p}

    Examples
    --------
    >>> T.RandomPosterize(2, p=1)(np.uint8([[63, 64, 255]])).tolist()
    [[0, 64, 192]]
    """

    def __init__(self, bits: int, p: float = 0.5) -> None:
        super().__init__(p)
        self.bits = bits

    def _apply(self, sample: Sample, where: Where) -> None:
        if not isinstance(self.bits, Integral) or not 0 <= self.bits <= 8:
            raise TypeError(f"bits is {self.bits!r}, but must be an integer from 0 to 8")
        if where is not None and any(own.channels not in (1, 3) and is_float(own.dtype) for own in sample.images):
            # No number of bits leaves all floats as they are.
            return sample.apply_where(where, lambda whole: self._apply(whole, None))
        for pixels in _levels(self, sample):
            _adjust_any_channels(pixels, where, "posterize", self.bits, white(pixels.dtype).bit_length())


class RandomSolarize(Chance):
    """Inverts the bright values in a random part of the images.

    Parameters
    ----------
    threshold : float
        The lowest level that is inverted. White is 255 in uint8, and 1 in floats.
    {p}

    Examples
    --------
    >>> T.RandomSolarize(200, p=1)(np.uint8([[100, 200, 255]])).tolist()
    [[100, 55, 0]]
    """

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.threshold = threshold

    def _apply(self, sample: Sample, where: Where) -> None:
        for pixels in _levels(self, sample):
            if self.threshold > white(pixels.dtype):
                raise TypeError(f"threshold is {self.threshold}, but white is {white(pixels.dtype)} in {pixels.dtype}")
            _adjust_any_channels(pixels, where, "solarize", self.threshold, math.inf)


class RandomAutocontrast(Chance):
    """Stretches each channel so that it spans black to white, in a random part of the images.

    Parameters
    ----------
    {p}

    Examples
    --------
    >>> T.RandomAutocontrast(p=1)(np.uint8([[100, 110, 150]])).tolist()
    [[0, 51, 255]]
    """

    def _apply(self, sample: Sample, where: Where) -> None:
        for pixels in _gray_or_rgb(self, sample):
            pixels.settle()
            dtype = "float64" if pixels.dtype == "float64" else "float32"
            low, high = opp.measure(pixels.data, ["minimum", "maximum"], dtype=dtype, layout=pixels.layout)
            if where is not None:
                # OPP takes the values to the GPU without a wait, and in a way that a CUDA graph can capture.
                low, high = (
                    opp.multiply(own, pixels.each(where), layout="NHW")[..., 0]
                    for own in (low[..., None], high[..., None])
                )
            xp, changes = namespace(low), high > low
            # Integers get a little more, so that rounding down keeps the brightest white and whole results whole.
            top = white(pixels.dtype) * (1 if is_float(pixels.dtype) else 1 + 2**-21)
            offset, divisor = xp.where(changes, low, 0), xp.where(changes, (high - low) * (1 / top), 1)
            rounding = {} if is_float(pixels.dtype) else {"rounding": "toward_zero"}
            pixels.apply(opp.normalize, opp.each(offset), opp.each(divisor), dtype=pixels.dtype, **rounding)


class RandomEqualize(Chance):
    """Flattens the histogram of each channel, in 256 levels, in a random part of the images.

    Parameters
    ----------
    {p}

    Examples
    --------
    Four levels that lie close together spread over the whole range:

    >>> dull = np.tile(np.uint8([100, 101, 102, 103]), (340, 1))
    >>> T.RandomEqualize(p=1)(dull)[0].tolist()
    [0, 85, 170, 255]
    """

    def _apply(self, sample: Sample, where: Where) -> None:
        if where is not None and any(pixels.dtype != "uint8" for pixels in sample.images):
            # The other images must not pass through bytes.
            return sample.apply_where(where, lambda whole: self._apply(whole, None))
        for pixels in _levels(self, sample):
            dtype = pixels.dtype
            pixels.rescale("uint8")
            pixels.apply(opp.equalize, rule="pillow", where=None if where is None else pixels.each(where))
            pixels.rescale(dtype)


class GaussianBlur(Transform):
    """Blurs each image with a Gaussian of a random width. Borders are mirrored.

    Parameters
    ----------
    kernel_size : int or (int, int)
        The odd side of the window in pixels, or its `(width, height)`.
    sigma : float or (float, float), default (0.1, 2.0)
        The standard deviation in pixels, or the range to draw it from.

    Examples
    --------
    >>> T.GaussianBlur((3, 1), sigma=1)(np.uint8([[0, 0, 250, 0, 0]])).tolist()
    [[0, 69, 113, 69, 0]]
    """

    _draws = 1

    def __init__(self, kernel_size: int | Sequence[int], sigma: float | Sequence[float] = (0.1, 2.0)) -> None:
        self.kernel_size = two_lengths(kernel_size, "kernel_size")
        if not all(length % 2 for length in self.kernel_size):
            raise ValueError(f"kernel_size is {kernel_size!r}, but must be odd")
        ends: Any = [sigma] if isinstance(sigma, Real) else numbers(sigma, "sigma", (1, 2))
        if not all(isinstance(end, Real) for end in ends) or not 0 < ends[0] <= ends[-1]:
            raise ValueError(f"sigma is {sigma!r}, but must be a positive number, or a rising pair of them")
        self.sigma = [float(ends[0]), float(ends[-1])]

    def _draw(self, sample: Sample) -> Any:
        return between(sample.uniform(1)[0], self.sigma)

    def _run(self, sample: Sample, where: Where) -> None:
        sigmas = self._draw(sample) if where is None else self._draw(sample) * where
        for pixels in _levels(self, sample):
            pixels.blur(sigmas, self.kernel_size)


class GaussianNoise(Transform):
    """Adds Gaussian noise to each image.

    Parameters
    ----------
    mean : float, default 0.0
        The noise's mean, as a share of white.
    sigma : float, default 0.1
        Its standard deviation, as a share of white.
    clip : bool, default True
        Keeps values between black and white. Without it, floats may leave that range, and integers wrap around.

    Examples
    --------
    >>> round(float(T.GaussianNoise(sigma=0.05)(np.full((200, 200), 0.5, np.float32)).std()), 2)
    0.05
    """

    def __init__(self, mean: float = 0.0, sigma: float = 0.1, clip: bool = True) -> None:
        self.mean, self.sigma, self.clip = mean, sigma, clip

    def _run(self, sample: Sample, where: Where) -> None:
        if self.sigma < 0:
            raise ValueError(f"sigma is {self.sigma}, but must not be negative")
        for pixels in _levels(self, sample):
            box = None if where is None else pixels.each(columns(sample.count, 0, 0, *pixels.size) * where[:, None])
            top = white(pixels.dtype)
            keywords = {"mean": self.mean * top, "box": box, "clip": self.clip, "truncate": True}
            pixels.apply(opp.add_noise, self.sigma * top, seed=_seeds_of_frames(sample, pixels), **keywords)


def _seeds_of_frames(sample: Sample, pixels: Pixels) -> Any:
    """The frames of a video share all parameters, but not their noise."""
    own = pixels.each(seeds(sample.uniform(2))).values
    return opp.each(own + np.arange(len(own)))


class RandomErasing(Chance):
    """Hides a random box in a random part of the images.

    Parameters
    ----------
    {p}
    scale : (float, float), default (0.02, 0.33)
        The range of the box's share of the image's area.
    ratio : (float, float), default (0.3, 3.3)
        The range of its aspect ratio, which here is its height over its width.
    value : float, sequence of float, or "random", default 0.0
        The level to fill it with, or one for each channel, or "random" for noise with a sigma of 1.
    inplace : bool, default False
        Allows the result to overwrite the caller's array.

    Examples
    --------
    >>> erase = T.RandomErasing(p=1, scale=(0.25, 0.25), ratio=(1, 1))
    >>> float(erase(np.ones((8, 8), np.float32)).mean())
    0.75
    """

    _draws = None

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | Sequence[float] | str = 0.0,
        inplace: bool = False,
    ) -> None:
        super().__init__(p)
        if not isinstance(value, Real | str | tuple | list) or (isinstance(value, str) and value != "random"):
            error = ValueError if isinstance(value, str) else TypeError
            raise error(f"value is {value!r}, but must be a number, a sequence of numbers or 'random'")
        self.scale, self.ratio = numbers(scale, "scale"), numbers(ratio, "ratio")
        check_box_ranges(scale, ratio)
        if scale[0] < 0 or scale[1] > 1:
            raise ValueError(f"scale is {scale!r}, but must lie within 0 to 1")
        self.value = None if isinstance(value, str) else [float(level) for level in np.ravel(value)]
        self.inplace = inplace

    def _draw(self, sample: Sample) -> Any:
        """A box for each image, which is empty if no attempt fits."""
        return boxes(sample.uniform(2), sample.size(), self.scale, [1 / end for end in self.ratio], is_crop=False)

    def _apply(self, sample: Sample, where: Where) -> None:
        rows = self._draw(sample) if where is None else self._draw(sample) * where[:, None]
        for pixels in sample.images:
            if self.value is not None and len(self.value) not in (1, pixels.channels):
                raise ValueError(f"value has {len(self.value)} numbers, but an image has {pixels.channels} channels")
            pixels.make_own(self.inplace)
            value = self.value or [0]
            value = value if is_float(pixels.dtype) else [math.trunc(level) for level in value]
            opp.fill_boxes(pixels.data, pixels.each(rows), value, layout=pixels.layout)
            if self.value is None:
                noise = {"seed": _seeds_of_frames(sample, pixels), "box": pixels.each(rows), "out": pixels.data}
                pixels.apply(opp.add_noise, 1, clip=False, truncate=True, **noise)
