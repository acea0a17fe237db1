"""Chains of several filters, and one with statistics, as fused functions."""

from functools import partial

import opp
import torch
from torch import Tensor

from .case import Case, Maker, row
from .recipes import extreme, gaussian, separable, to_bytes

SLOPE, SMOOTH = [-1.0, 0, 1], [1.0, 2, 1]


def blur(x: Tensor, size: int, sigma: float) -> Tensor:
    return separable(x, gaussian(size, sigma), gaussian(size, sigma))


def box(x: Tensor, size: int) -> Tensor:
    return separable(x, [1 / size] * size, [1 / size] * size)


@row
def chain_dog_f32_64x3x512x512(make: Maker) -> Case:
    """The magnitude of a difference of Gaussians."""

    @opp.fuse
    def ours(x: Tensor) -> Tensor:
        return abs(opp.gaussian_blur(x, 0.8, window=5) - opp.gaussian_blur(x, 1.3, window=7))

    return Case(
        lambda: [make.batch(64, 3, 512, 512, dtype=torch.float32)],
        ours,
        lambda x: (blur(x, 5, 0.8) - blur(x, 7, 1.3)).abs(),
        tolerance=1e-5,
    )


@row
def chain_harris_f32_16x1080p(make: Maker) -> Case:
    """Two derivatives, three windows of their products, and the response."""

    def response(x: Tensor, y: Tensor, mean: partial[Tensor]) -> Tensor:
        xx, yy, xy = mean(x * x), mean(y * y), mean(x * y)
        return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2

    return Case(
        lambda: [make.batch(16, 1, 1080, 1920, dtype=torch.float32)],
        opp.fuse(
            lambda x: response(opp.differentiate(x, x=1), opp.differentiate(x, y=1), partial(opp.box_filter, window=3))
        ),
        lambda x: response(separable(x, SLOPE, SMOOTH), separable(x, SMOOTH, SLOPE), partial(box, size=3)),
        tolerance=1e-3,
    )


@row
def chain_guided_f32_256x3x224x224(make: Maker) -> Case:
    """He's guided filter with the image as its own guide, which has two rounds of two boxes."""

    def guided(x: Tensor, mean: partial[Tensor]) -> Tensor:
        level = mean(x)
        variance = mean(x * x) - level * level
        gain = variance / (variance + 0.01)
        return mean(gain) * x + mean(level - gain * level)

    return Case(
        lambda: [make.batch(256, 3, 224, 224, dtype=torch.float32)],
        opp.fuse(partial(guided, mean=partial(opp.box_filter, window=5))),
        partial(guided, mean=partial(box, size=5)),
        tolerance=1e-4,
    )


@row
def chain_edges_u8_64x512x512x3(make: Maker) -> Case:
    """Grey, a blur, both derivatives, a threshold on their magnitudes, and a dilation."""

    @opp.fuse
    def ours(x: Tensor) -> Tensor:
        smooth = opp.gaussian_blur(opp.convert_color(x, src_format="rgb", dst_format="gray"), 1, window=5)
        return opp.dilate(abs(opp.differentiate(smooth, x=1)) + abs(opp.differentiate(smooth, y=1)) > 120, 3)

    def theirs(x: Tensor) -> Tensor:
        gray = (x[..., 0] * 0.299 + x[..., 1] * 0.587 + x[..., 2] * 0.114).round()
        smooth = blur(gray[:, None], 5, 1).round()
        steep = separable(smooth, SLOPE, SMOOTH).abs() + separable(smooth, SMOOTH, SLOPE).abs() > 120
        return extreme(steep.byte(), torch.maximum, 3).bool()

    return Case(lambda: [make.batch(64, 512, 512, 3)], ours, theirs, outliers=0.005)


@row
def chain_motion_mask_u8_32x1080p(make: Maker) -> Case:
    """The difference of two frames is smoothed and thresholded, and the mask is then opened and dilated."""

    @opp.fuse
    def ours(a: Tensor, b: Tensor) -> Tensor:
        moving = opp.compare(opp.box_filter(opp.absolute_difference(a, b), 3), ">", 80)
        return opp.dilate(opp.morphology(moving, "open", 3), 3)

    def theirs(a: Tensor, b: Tensor) -> Tensor:
        mask = (to_bytes(box((a.float() - b).abs(), 3)) > 80).byte() * 255
        for pick in (torch.minimum, torch.maximum, torch.maximum):
            mask = extreme(mask, pick, 3)
        return mask

    return Case(lambda: [make.batch(32, 1, 1080, 1920) for _ in range(2)], ours, theirs)


@row
def chain_standardize_u8_256x3x224x224(make: Maker) -> Case:
    """Each channel of each image loses its mean, and is divided by its deviation."""

    @opp.fuse
    def ours(x: Tensor) -> Tensor:
        return opp.normalize(x, *opp.measure(x, ["mean", "deviation"]))

    def theirs(x: Tensor) -> Tensor:
        deviation, mean = torch.std_mean(x.float(), (2, 3), correction=0, keepdim=True)
        return (x - mean) / deviation

    return Case(lambda: [make.batch(256, 3, 224, 224)], ours, theirs, tolerance=1e-4)
