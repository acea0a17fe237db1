"""The jobs, each as every contender does it."""

from functools import cache, partial, reduce
from typing import Any

import numpy as np
import opp
import torch
from torch import Tensor
from torch.nn import functional as F

from .case import Case, Maker, Run, row
from .libraries import cupy, cv, for_cvcuda, ndi, tv, tv_ops
from .recipes import (
    MEAN,
    STD,
    bilinear,
    cv_normalize,
    cv_planes,
    depthwise,
    extreme,
    gaussian,
    nchw,
    nhwc,
    normalizer,
    nv12_to_rgb,
    padded,
    separable,
    shifts,
    to_bytes,
    tv_normalize,
)


@row
def flip_u8_256x3x224x224(make: Maker) -> Case:
    return Case(
        lambda: [make.batch(256, 3, 224, 224)],
        opp.mirror,
        lambda x: x.flip(3),
        vision=lambda x: tv.horizontal_flip(x),
        cvcuda=lambda x: cv.flip(x, 1),
    )


@row
def flip_u8_64x512x512x3(make: Maker) -> Case:
    return Case(
        lambda: [make.batch(64, 512, 512, 3)],
        opp.mirror,
        lambda x: x.flip(2),
        cvcuda=lambda x: cv.flip(x, 1),
        layout="NHWC",
    )


@row
def normalize_u8_to_f32_256x3x224x224(make: Maker) -> Case:
    offset, divisor = ([255 * value for value in values] for values in (MEAN, STD))
    return Case(
        lambda: [make.batch(256, 3, 224, 224)],
        lambda x: opp.normalize(x, offset, divisor, dtype="float32"),
        normalizer(make),
        vision=tv_normalize,
        cvcuda=lambda x: cv_normalize(cv.convertto(x, cv.Type.F32, 1 / 255)),
        tolerance=1e-5,
    )


@row
def add_f16_256x3x224x224(make: Maker) -> Case:
    return Case(lambda: [make.batch(256, 3, 224, 224, dtype=torch.float16) for _ in range(2)], opp.add, torch.add)


@row
def multiply_u8_64x512x512x3(make: Maker) -> Case:
    return Case(
        lambda: [make.batch(64, 512, 512, 3)],
        lambda x: opp.multiply(x, 1.2),
        lambda x: to_bytes(x * 1.2),
        vision=lambda x: nhwc(tv.adjust_brightness(nchw(x), 1.2)),
        cvcuda=lambda x: cv.convertto(x, cv.Type.U8, 1.2),
        layout="NHWC",
        tolerance=1,
    )


@row
def gaussian7_f32_256x3x224x224(make: Maker) -> Case:
    taps = gaussian(7, 1.5)
    return Case(
        lambda: [make.batch(256, 3, 224, 224, dtype=torch.float32)],
        lambda x: opp.gaussian_blur(x, 1.5, window=7, border="mirror"),
        depthwise(make, 3, taps, taps, "reflect"),
        fused=lambda x: separable(x, taps, taps, "reflect"),
        vision=lambda x: tv.gaussian_blur(x, [7, 7], [1.5, 1.5]),
        ndimage=lambda x: ndi.gaussian_filter(x, (0, 0, 1.5, 1.5), mode="mirror", truncate=2),
        cvcuda=lambda x: cv.gaussian(x, (7, 7), (1.5, 1.5), cv.Border.REFLECT101),
        tolerance=1e-3,
    )


@row
def gaussian5_u8_64x512x512x3(make: Maker) -> Case:
    taps = gaussian(5, 1)
    blur = depthwise(make, 3, taps, taps, "reflect")
    return Case(
        lambda: [make.batch(64, 512, 512, 3)],
        lambda x: opp.gaussian_blur(x, 1, window=5, border="mirror"),
        lambda x: nhwc(blur(nchw(x).float()).round_().byte()),
        fused=lambda x: to_bytes(separable(x.float(), taps, taps, "reflect", rows=1)),
        vision=lambda x: nhwc(tv.gaussian_blur(nchw(x), [5, 5], [1.0, 1.0])),
        ndimage=lambda x: ndi.gaussian_filter(x, (0, 1, 1, 0), mode="mirror", truncate=2),
        cvcuda=lambda x: cv.gaussian(x, (5, 5), (1.0, 1.0), cv.Border.REFLECT101),
        layout="NHWC",
        tolerance=2,  # CuPy truncates after each axis.
    )


@row
def resize_u8_64x512x512x3_to_224(make: Maker) -> Case:
    return Case(
        lambda: [make.batch(64, 512, 512, 3)],
        lambda x: opp.resize(x, width=224, height=224, antialias=False),
        lambda x: nhwc(bilinear(nchw(x), 224, 224).round_().byte()),
        vision=lambda x: nhwc(tv.resize(nchw(x), [224, 224], antialias=False)),
        cvcuda=lambda x: cv.resize(x, (x.shape[0], 224, 224, 3), cv.Interp.LINEAR),
        layout="NHWC",
        tolerance=1,
    )


@row
def resize_antialias_f32_64x3x512x512_to_224(make: Maker) -> Case:
    return Case(
        lambda: [make.batch(64, 3, 512, 512, dtype=torch.float32)],
        lambda x: opp.resize(x, width=224, height=224, antialias=True),
        lambda x: bilinear(x, 224, 224, antialias=True),
        vision=lambda x: tv.resize(x, [224, 224]),
        cvcuda=lambda x: cv.tvresize(x, (224, 224)),
        tolerance=1e-3,
    )


@row
def warp_each_u8_64x512x512x3(make: Maker) -> Case:
    """Each image has a rotation of its own, which each library is given in the form that it takes."""
    angles = np.linspace(-0.5, 0.5, make.count(64))
    turns = np.array([[[np.cos(a), -np.sin(a), 0], [np.sin(a), np.cos(a), 0]] for a in angles])
    matrices = turns.copy()
    matrices[..., 2] = 255.5 * (1 - turns.sum(-1))
    theta, flat = make.floats(turns), make.floats(matrices.reshape(-1, 6))
    cv_matrices = cache(lambda: for_cvcuda(flat, "NC"))

    def eager(x: Tensor) -> Tensor:
        grid = F.affine_grid(theta, [len(x), 3, 512, 512], align_corners=False)
        return nhwc(F.grid_sample(nchw(x).float(), grid, align_corners=False).round_().byte())

    return Case(
        lambda: [make.batch(64, 512, 512, 3)],
        lambda x: opp.warp(x, matrices, inverse=True),
        eager,
        cvcuda=lambda x: cv.warp_affine(x, cv_matrices(), cv.Interp.LINEAR | cv.Interp.WARP_INVERSE_MAP),
        layout="images",
        tolerance=1,
    )


@row
def nv12_to_rgb_u8_32x720p(make: Maker) -> Case:
    return Case(
        lambda: [make.batch(32, 1080, 1280).clamp_(16, 235)],
        lambda x: opp.convert_color(x, src_format="nv12", dst_format="rgb", matrix="bt601"),
        lambda x: to_bytes(nv12_to_rgb(x)),
        cvcuda=lambda x: cv.cvtcolor(x, cv.ColorConversion.YUV2RGB_NV12),
        layout="NHWC",
        tolerance=1,
    )


@row
def gray_u8_256x3x224x224(make: Maker) -> Case:
    return Case(
        lambda: [make.batch(256, 3, 224, 224)],
        lambda x: opp.convert_color(x, src_format="rgb", dst_format="gray"),
        lambda x: (x[:, 0] * 0.299).add_(x[:, 1], alpha=0.587).add_(x[:, 2], alpha=0.114).round_().byte(),
        vision=lambda x: tv.rgb_to_grayscale(x),
        cvcuda=lambda x: cv.cvtcolor(x, cv.ColorConversion.RGB2GRAY),
        tolerance=1,
    )


@row
def mean_f32_256x3x224x224(make: Maker) -> Case:
    return Case(
        lambda: [make.batch(256, 3, 224, 224, dtype=torch.float32)],
        lambda x: opp.measure(x, "mean"),
        lambda x: x.mean((2, 3)),
        tolerance=1e-5,
    )


@row
def histogram_u8_64x512x512x1(make: Maker) -> Case:
    one = torch.ones((), dtype=torch.int32, device=make.device)

    def eager(x: Tensor) -> Tensor:
        levels = x.flatten(1).long()
        return one.new_zeros(len(x), 256).scatter_add_(1, levels, one.expand_as(levels))

    return Case(
        lambda: [make.batch(64, 512, 512, 1)], opp.histogram, eager, cvcuda=lambda x: cv.histogram(x), layout="NHWC"
    )


@row
def median3_u8_64x512x512x3(make: Maker) -> Case:
    def middle(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
        return a.minimum(b).maximum(a.maximum(b).minimum(c))

    def eager(x: Tensor) -> Tensor:
        lines = shifts(padded(x, 3, rows=1), 3, 1)
        low, mid, high = reduce(torch.minimum, lines), middle(*lines), reduce(torch.maximum, lines)
        lows, mids, highs = (shifts(part, 3, 2) for part in (low, mid, high))
        return middle(reduce(torch.maximum, lows), middle(*mids), reduce(torch.minimum, highs))

    return Case(
        lambda: [make.batch(64, 512, 512, 3)],
        lambda x: opp.median_filter(x, 3),
        eager,
        ndimage=lambda x: ndi.median_filter(x, (1, 3, 3, 1), mode="nearest"),
        cvcuda=lambda x: cv.median_blur(x, (3, 3)),
        layout="NHWC",
    )


@row
def erode3_u8_256x1x224x224(make: Maker) -> Case:
    return Case(
        lambda: [make.batch(256, 1, 224, 224)],
        lambda x: opp.erode(x, 3),
        lambda x: extreme(x, torch.minimum, 3),
        ndimage=lambda x: ndi.minimum_filter(x, (1, 1, 3, 3), mode="nearest"),
        cvcuda=lambda x: cv.morphology(x, cv.MorphologyType.ERODE, (3, 3), (-1, -1), border=cv.Border.REPLICATE),
    )


@row
def preprocess_256x224x224x3_to_f16(make: Maker) -> Case:
    normalize = normalizer(make, torch.float16)
    return Case(
        lambda: [make.batch(256, 224, 224, 3)],
        lambda x: opp.preprocess(x, width=224, height=224, mean=MEAN, std=STD, dtype="float16"),
        lambda x: normalize(nchw(x).contiguous()),
        vision=lambda x: tv_normalize(nchw(x).contiguous(), torch.float16),
        cvcuda=lambda x: cv_normalize(cv.convertto(cv.reformat(x, cv.TensorLayout.NCHW), cv.Type.F16, 1 / 255)),
        layout="NHWC",
        tolerance=1e-2,
    )


@row
def preprocess_32x720p_letterbox_640(make: Maker) -> Case:
    bars = {"top": 140, "bottom": 140, "left": 0, "right": 0}
    return Case(
        lambda: [make.batch(32, 720, 1280, 3)],
        lambda x: opp.preprocess(x, width=640, height=640, fill=114, antialias=False),
        lambda x: F.pad(bilinear(nchw(x), 360, 640).div_(255).contiguous(), (0, 0, 140, 140), value=114 / 255),
        vision=lambda x: tv.to_dtype(
            tv.pad(tv.resize(nchw(x), [360, 640], antialias=False), [0, 140], 114).contiguous(), scale=True
        ),
        cvcuda=lambda x: cv.copymakeborder(cv_planes(x, 640, 360), cv.Border.CONSTANT, [114 / 255] * 3, **bars),
        layout="NHWC",
        tolerance=1.01 / 255,
    )


@row
def list_of_64_sizes_to_224(make: Maker) -> Case:
    sizes = np.random.default_rng(1).integers(256, 640, (make.count(64), 2)).tolist()
    normalize = normalizer(make)
    return Case(
        lambda: [[make.image(*size, 3) for size in sizes]],
        lambda xs: opp.preprocess(xs, width=224, height=224, fit="stretch", antialias=False, mean=MEAN, std=STD),
        lambda xs: normalize(torch.cat([bilinear(nchw(x[None]), 224, 224) for x in xs])),
        compiles=False,  # Every list has other sizes.
        vision=lambda xs: tv_normalize(
            torch.stack([tv.resize(x.permute(2, 0, 1), [224, 224], antialias=False) for x in xs])
        ),
        cvcuda=lambda xs: cv_normalize(cv_planes(xs, 224, 224)),
        layout="images",
        tolerance=0.02,  # One level.
    )


@row
def crops_500_of_1080p_to_112(make: Maker) -> Case:
    """The boxes are on the host for OPP and CV-CUDA, and on the device for PyTorch."""
    boxes = np.random.default_rng(2).integers((0, 0, 112, 112), (1620, 780, 300, 300), (make.count(500), 4)).tolist()
    rois = make.floats([(0, x, y, x + width, y + height) for x, y, width, height in boxes])
    cv_rois = [(y, x, y + height, x + width) for x, y, width, height in boxes]
    steps, frame_size = make.floats((np.arange(112) + 0.5) / 112)[:, None], make.floats([1920, 1080])

    def eager(frame: Tensor) -> Tensor:
        xs, ys = (rois[:, None, 1:3].lerp(rois[:, None, 3:], steps) * (2 / frame_size) - 1).unbind(-1)
        grid = torch.stack(torch.broadcast_tensors(xs[:, None], ys[..., None]), -1)
        return F.grid_sample(nchw(frame / 255).expand(len(boxes), -1, -1, -1), grid, align_corners=False)

    def cvcuda(frame: Any) -> Any:
        frames = cv.ImageBatchVarShape(len(boxes))
        frames.pushback(list(frame) * len(boxes))
        return cv_planes(cv.hq_resize(frames, [(112, 112)], roi=cv_rois, interpolation=cv.Interp.LINEAR), 112, 112)

    return Case(
        lambda: [make.image(1, 1080, 1920, 3)],
        lambda x: opp.preprocess(
            x.expand(len(boxes), -1, -1, -1), crop=boxes, width=112, height=112, fit="stretch", antialias=False
        ),
        eager,
        vision=lambda frame: tv_ops.roi_align(nchw(frame / 255), rois, 112, sampling_ratio=1, aligned=True),
        cvcuda=cvcuda,
        layout="images",
        tolerance=1.01 / 255,
    )


@row
def pipeline6_f32_256x3x224x224(make: Maker) -> Case:
    """Sharpens, takes Sobel's derivative, and cuts it off at 0."""
    pipeline = opp.Pipeline()
    image = pipeline.input((3, 224, 224), "float32")
    detail = pipeline.stage(opp.subtract, image, pipeline.stage(opp.gaussian_blur, image, 1, window=5))
    sharp = pipeline.stage(opp.add, image, pipeline.stage(opp.multiply, detail, 1.5))
    pipeline.stage(opp.threshold, pipeline.stage(opp.differentiate, sharp, x=1), below=0)
    taps, across, down = gaussian(5, 1), [-1.0, 0, 1], [1.0, 2, 1]
    weights = cache(lambda: cupy.asarray(np.outer(down, across)[None, None], np.float32))

    def chain(blur: Run, sobel: Run) -> Run:
        return lambda x: sobel(x.add(x - blur(x), alpha=1.5)).relu_()

    def ndimage(x: Any) -> Any:
        sharp = x + 1.5 * (x - ndi.gaussian_filter(x, (0, 0, 1, 1), mode="nearest", truncate=2))
        return ndi.correlate(sharp, weights(), mode="nearest").clip(0)

    return Case(
        lambda: [make.batch(256, 3, 224, 224, dtype=torch.float32)],
        pipeline,
        chain(depthwise(make, 3, taps, taps), depthwise(make, 3, across, down)),
        fused=chain(partial(separable, across=taps, down=taps), partial(separable, across=across, down=down)),
        ndimage=ndimage,
        tolerance=5e-3,
    )


@row
def match_template64_f32_1080p(make: Maker) -> Case:
    """The normalised covariance, which PyTorch takes through torch.fft."""
    box = torch.fft.rfft2(make.floats(np.ones((64, 64))), (1080, 1920)).conj_physical()

    def eager(x: Tensor, pattern: Tensor) -> Tensor:
        x, pattern = x - x.mean(), pattern - pattern.mean()
        image, squares = torch.fft.rfft2(torch.stack([x, x * x]))
        spectra = torch.stack([image * torch.fft.rfft2(pattern, x.shape).conj(), image * box, squares * box])
        products, sums, sums_of_squares = torch.fft.irfft2(spectra, x.shape)[:, :-63, :-63]
        return products * sums_of_squares.addcmul(sums, sums, value=-1 / 4096).rsqrt_() / pattern.norm()

    return Case(
        lambda: [make.image(1080, 1920, dtype=torch.float32), make.image(64, 64, dtype=torch.float32)],
        opp.match_template,
        eager,
        compiles=False,  # Inductor has no code for complex numbers.
        tolerance=1e-5,
    )


@row
def tiny_add_f32_32x32(make: Maker) -> Case:
    return Case(lambda: [make.image(32, 32, dtype=torch.float32) for _ in range(2)], opp.add, torch.add)
