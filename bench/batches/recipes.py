"""Steps in the peers' own terms, which several rows share."""

import math
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from .case import Maker, Run
from .libraries import cv, tv

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def nchw(x: Tensor) -> Tensor:
    return x.permute(0, 3, 1, 2)


def nhwc(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1)


def to_bytes(x: Tensor) -> Tensor:
    return x.round_().clamp_(0, 255).byte()


def bilinear(x: Tensor, *size: int, antialias: bool = False) -> Tensor:
    return F.interpolate(x.float(), size, mode="bilinear", antialias=antialias)


def gaussian(size: int, sigma: float) -> list[float]:
    taps = [math.exp(-((i - size // 2) ** 2) / (2 * sigma**2)) for i in range(size)]
    return [tap / sum(taps) for tap in taps]


def padded(x: Tensor, size: int, mode: str = "replicate", rows: int = 2) -> Tensor:
    """With the border for a window of `size`. `rows` is the rows' axis: 2 for NCHW, and 1 for NHWC."""
    return F.pad(x, (0, 0) * (2 - rows) + (size // 2,) * 4, mode)


def shifts(x: Tensor, size: int, axis: int) -> list[Tensor]:
    return [x.narrow(axis, i, x.shape[axis] - size + 1) for i in range(size)]


def separable(x: Tensor, across: list[float], down: list[float], mode: str = "replicate", rows: int = 2) -> Tensor:
    """A filter as sums of slices, which torch.compile fuses."""
    x = padded(x, len(across), mode, rows)
    for axis, taps in ((rows + 1, across), (rows, down)):
        x = reduce(torch.add, [part * tap for part, tap in zip(shifts(x, len(taps), axis), taps, strict=True) if tap])
    return x


def depthwise(make: Maker, channels: int, across: list[float], down: list[float], mode: str = "replicate") -> Run:
    """The same filter of NCHW as one convolution, which is faster in eager PyTorch."""
    weights = make.floats(np.outer(down, across)).repeat(channels, 1, 1, 1)
    return lambda x: F.conv2d(padded(x, len(across), mode), weights, groups=channels)


def extreme(x: Tensor, pick: Run, size: int, rows: int = 2) -> Tensor:
    x = reduce(pick, shifts(padded(x, size, rows=rows), size, rows + 1))
    return reduce(pick, shifts(x, size, rows))


def normalizer(make: Maker, dtype: torch.dtype = torch.float32) -> Run:
    """From NCHW levels, in any order in memory, to a network's input."""
    scale, offset = (
        make.floats(part).view(3, 1, 1).to(dtype) for part in (1 / 255 / np.array(STD), -np.divide(MEAN, STD))
    )
    return lambda x: torch.addcmul(offset, x, scale).to(dtype).contiguous()


def tv_normalize(x: Tensor, dtype: torch.dtype = torch.float32) -> Any:
    return tv.normalize(tv.to_dtype(x, dtype, scale=True), MEAN, STD, inplace=True).contiguous()


def cv_normalize(x: Any) -> Any:
    """Of floats from 0 to 1."""
    return cv.normalize(x, MEAN, STD, cv.NormalizeFlags.SCALE_IS_STDDEV)


def cv_planes(x: Any, width: int, height: int) -> Any:
    """Resizes bytes to NCHW floats from 0 to 1."""
    how = {"layout": "NCHW", "data_type": cv.Type.F32, "scale": 1 / 255, "srcCast": False}
    return cv.resize_crop_convert_reformat(x, (width, height), cv.Interp.LINEAR, cv.RectI(0, 0, width, height), **how)


def nv12_to_rgb(x: Tensor) -> Tensor:
    """BT.601 at limited range, from N x 3H/2 x W to NHWC floats."""
    count, height, width = len(x), x.shape[1] * 2 // 3, x.shape[2]
    y = (x[:, :height].view(count, height // 2, 2, width // 2, 2) - 16.0) * 1.164384
    u, v = (x[:, height:].view(count, height // 2, 1, width // 2, 1, 2) - 128.0).unbind(-1)
    planes = [y + 1.596027 * v, y - (0.391762 * u + 0.812968 * v), y + 2.017232 * u]
    return torch.stack(planes, -1).view(count, height, width, 3)
