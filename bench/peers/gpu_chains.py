"""Pipelines beside NPP's calls and PyTorch's. NPP works in place if it can, and allocates nothing."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import opp
import torch
from torch.nn import functional

from . import chains
from .geometry import lens
from .measure import Case
from .npp import Npp, ints, pointers, rows_of, size_of

LINEAR, REPLICATE, GREATER, RGGB, FIVE_BY_FIVE = 2, 2, 4, 1, 201


def floats(*values: float) -> Any:
    return (ctypes.c_float * len(values))(*values)


def empty(*shape: int, dtype: Any = torch.uint8) -> Any:
    return torch.empty(shape, dtype=dtype, device="cuda")


def noise(*shape: int, dtype: Any = torch.uint8) -> Any:
    return torch.randint(16, 236, shape, device="cuda", dtype=torch.uint8).to(dtype)


def moved(*tensors: Any) -> int:
    return int(sum(tensor.numel() * tensor.element_size() for tensor in tensors))


class Chains:
    """The jobs at one size, each on tensors of its own."""

    def __init__(self, npp: Npp, width: int, height: int) -> None:
        self.npp, self.width, self.height = npp, width, height
        self.size, self.whole = ints(width, height), ints(0, 0, width, height)

    def tensor(self) -> Case:
        width, height, side = self.width, self.height, chains.SIDE
        _, top, _, rows = opp.placement(src_width=width, src_height=height, width=side, height=side)
        # NPP places its samples otherwise, and has another matrix, so each frame is one colour near grey.
        frames = noise(chains.FRAMES, 1, 1).repeat(1, height * 3 // 2, width).clamp(118, 138)
        ours, theirs = (empty(chains.FRAMES, 3, side, side, dtype=torch.float32) for _ in range(2))
        rgb, small, boxed, values = (
            empty(height, width, 3),
            empty(rows, side, 3),
            empty(side, side, 3),
            empty(side, side, 3, dtype=torch.float32),
        )
        mean, std = (tuple(255 * value for value in numbers) for numbers in (chains.MEAN, chains.STD))
        calls: list[tuple[Any, ...]] = []
        for frame, planes in zip(frames, theirs, strict=True):
            calls += [
                ("icc", "NV12ToRGB_709CSC_8u_P2C3R", pointers(frame, frame[height:]), width, *rows_of(rgb), self.size),
                (
                    "ig",
                    "Resize_8u_C3R",
                    *rows_of(rgb),
                    self.size,
                    self.whole,
                    *rows_of(small),
                    size_of(small),
                    ints(0, 0, side, rows),
                    LINEAR,
                ),
                (
                    "idei",
                    "CopyConstBorder_8u_C3R",
                    *rows_of(small),
                    size_of(small),
                    *rows_of(boxed),
                    size_of(boxed),
                    top,
                    0,
                    bytes([chains.FILL] * 3),
                ),
                ("idei", "Convert_8u32f_C3R", *rows_of(boxed), *rows_of(values), size_of(boxed)),
                ("ial", "SubC_32f_C3IR", floats(*mean), *rows_of(values), size_of(boxed)),
                ("ial", "DivC_32f_C3IR", floats(*std), *rows_of(values), size_of(boxed)),
                ("idei", "Copy_32f_C3P3R", *rows_of(values), pointers(*planes), 4 * side, size_of(boxed)),
            ]
        matrix = torch.tensor([[1.164, 0, 1.596], [1.164, -0.392, -0.813], [1.164, 2.017, 0]], device="cuda")
        offsets, means, stds = (
            torch.tensor(numbers, device="cuda")[:, None, None] for numbers in ((16, 128, 128), mean, std)
        )

        def pytorch() -> Any:
            """It resizes before it converts, which is far less work and not quite the same."""
            planes = frames[:, None, :height], frames[:, height:].unflatten(2, (-1, 2)).permute(0, 3, 1, 2)
            yuv = torch.cat(
                [functional.interpolate(plane.float(), (rows, side), mode="bilinear") for plane in planes], 1
            )
            colours = torch.einsum("rc,nchw->nrhw", matrix, yuv - offsets).clamp(0, 255)
            return (functional.pad(colours, (0, 0, top, side - rows - top), value=chains.FILL) - means) / stds

        ran = partial(chains.tensor(width, height), frames, out=ours)
        return self.case("tensor", ran, calls, (theirs, rgb, small, boxed, values), pytorch, moved(frames, ours), 0.2)

    def raw(self) -> Case:
        mosaic, ours, theirs = noise(self.height, self.width), *(empty(self.height, self.width, 3) for _ in range(2))
        twist = np.column_stack([chains.MATRIX, np.zeros(3, np.float32)])
        calls = [
            ("icc", "CFAToRGB_8u_C1C3R", *rows_of(mosaic), self.size, self.whole, *rows_of(theirs), RGGB, 0),
            ("ial", "MulC_8u_C3IRSfs", bytes(chains.GAINS), *rows_of(theirs), self.size, 0),
            ("icc", "ColorTwist32f_8u_C3IR", *rows_of(theirs), self.size, twist.tobytes()),
            ("icc", "GammaFwd_8u_C3IR", *rows_of(theirs), self.size),
        ]
        sites = torch.zeros((3, self.height, self.width), device="cuda")
        sites[0, ::2, ::2] = sites[2, 1::2, 1::2] = 1
        sites[1] = 1 - sites.sum(0)
        square, cross = (
            [[0.25, 0.5, 0.25], [0.5, 1, 0.5], [0.25, 0.5, 0.25]],
            [[0, 0.25, 0], [0.25, 1, 0.25], [0, 0.25, 0]],
        )
        kernels, gains, matrix = (
            torch.tensor(numbers, device="cuda") for numbers in ([square, cross, square], chains.GAINS, chains.MATRIX)
        )

        def pytorch() -> Any:
            """Its demosaicing is bilinear, so most of its green differs."""
            rgb = functional.conv2d(sites * mosaic, kernels[:, None], padding=1, groups=3).permute(1, 2, 0)
            light = ((rgb * gains).clamp(0, 255) @ matrix.T).clamp(0, 255) / 255
            return (255 * torch.where(light > 0.018, 1.099 * light**0.45 - 0.099, 4.5 * light)).byte()

        ran = partial(chains.raw(self.width, self.height), mosaic, out=ours)
        case = self.case("raw", ran, calls, (theirs,), pytorch, moved(mosaic, ours), 6)
        case.outliers = 0.35
        return case

    def undistort(self) -> Case:
        shape = self.height, self.width
        rgb, maps = noise(*shape, 3), torch.from_numpy(lens(self.width, self.height)).cuda()
        straight, gray, ours, theirs = (
            empty(*shape, 3),
            empty(*shape),
            *(empty(*shape, dtype=torch.float32) for _ in range(2)),
        )
        low, high = (ctypes.c_float((level - chains.GRAY_MEAN) / chains.GRAY_DEVIATION) for level in (0, 255))
        source = rows_of(rgb)[0], self.size, rows_of(rgb)[1], self.whole
        calls = [
            (
                "ig",
                "Remap_8u_C3R",
                *source,
                *rows_of(maps[0]),
                *rows_of(maps[1]),
                *rows_of(straight),
                self.size,
                LINEAR,
            ),
            ("icc", "RGBToGray_8u_C3C1R", *rows_of(straight), *rows_of(gray), self.size),
            ("idei", "Scale_8u32f_C1R", *rows_of(gray), *rows_of(theirs), self.size, low, high),
        ]
        grid = maps.permute(1, 2, 0)[None] * 2 / torch.tensor([self.width - 1, self.height - 1], device="cuda") - 1
        weights = torch.tensor([0.299, 0.587, 0.114], device="cuda")[:, None, None]

        def pytorch() -> Any:
            sampled = functional.grid_sample(rgb.permute(2, 0, 1)[None].float(), grid, align_corners=True)[0]
            return ((sampled * weights).sum(0) - chains.GRAY_MEAN) / chains.GRAY_DEVIATION

        ran = partial(chains.undistort(self.width, self.height), rgb, *maps, out=ours)
        return self.case("undistort", ran, calls, (theirs, straight, gray), pytorch, moved(rgb, maps, ours), 0.05)

    def motion(self) -> Case:
        first, second, difference = (noise(self.height, self.width) for _ in range(3))
        count, scratch = empty(1, dtype=torch.int32), empty(1 << 20)
        calls = [
            ("ial", "AbsDiff_8u_C1R", *rows_of(first), *rows_of(second), *rows_of(difference), self.size),
            ("itc", "CompareC_8u_C1R", *rows_of(difference), chains.LEVEL, *rows_of(difference), self.size, GREATER),
            (
                "ist",
                "CountInRange_8u_C1R",
                *rows_of(difference),
                self.size,
                rows_of(count)[0],
                255,
                255,
                rows_of(scratch)[0],
            ),
        ]

        def pytorch() -> Any:
            return ((first.short() - second).abs() > chains.LEVEL).sum()

        ran = partial(chains.motion(self.width, self.height), first, second)
        return self.case("motion", ran, calls, (count, difference, scratch), pytorch, moved(first, second), 0)

    def sharpen(self) -> Case:
        image, ours, theirs = (noise(self.height, self.width, dtype=torch.float32) for _ in range(3))
        both = *rows_of(image), *rows_of(theirs)
        calls = [
            (
                "if",
                "FilterGaussBorder_32f_C1R",
                *rows_of(image),
                self.size,
                ints(0, 0),
                *rows_of(theirs),
                self.size,
                FIVE_BY_FIVE,
                REPLICATE,
            ),
            ("ial", "Sub_32f_C1IR", *both, self.size),
            ("ial", "MulC_32f_C1IR", ctypes.c_float(-chains.AMOUNT), *rows_of(theirs), self.size),
            ("ial", "Add_32f_C1IR", *both, self.size),
        ]
        taps = torch.softmax(-((torch.arange(-2.0, 3, device="cuda") / chains.SIGMA) ** 2) / 2, 0)
        kernel = torch.outer(taps, taps)[None, None]

        def pytorch() -> Any:
            blurred = functional.conv2d(functional.pad(image[None], (2,) * 4, "replicate"), kernel)[0]
            return image + (image - blurred) * chains.AMOUNT

        ran = partial(chains.sharpen(self.width, self.height), image, out=ours)
        return self.case("sharpen", ran, calls, (theirs,), pytorch, moved(image, ours), 2)

    def six_stages(self, channels: int, dtype: Any) -> Case:
        image, out = (noise(self.height, self.width, channels, dtype=dtype) for _ in range(2))
        name = str(dtype).removeprefix("torch.")
        ran = partial(chains.six_stages(tuple(image.shape), name), image, out=out)

        def pytorch() -> Any:
            values = image.float() - 16
            values = (values * 1.25).round().clamp(0, 252) if dtype == torch.uint8 else values * 1.25
            return (values + 3 - 128).abs().clamp(20, 100).to(dtype)

        runs = {"OPP": ran, "torch.compile": torch.compile(pytorch, dynamic=False)}
        return Case(f"chain, six pointwise stages, {name}x{channels}", runs, moved(image, out), 1e-4)

    def case(
        self, name: str, ours: Any, calls: Any, tensors: Any, pytorch: Any, bytes_moved: int, tolerance: float
    ) -> Case:
        """NPP's result is the first of `tensors`, which this keeps alive."""

        def theirs() -> Any:
            for call in calls:
                self.npp.call(*call)
            return tensors[0]

        runs = {"OPP": ours, "NPP": theirs, "PyTorch": pytorch, "torch.compile": torch.compile(pytorch, dynamic=False)}
        return Case(chains.NAMES[name], runs, bytes_moved, tolerance, 0.001)

    def makers(self) -> list[Callable[[], Case]]:
        kinds = (1, torch.float32), (3, torch.float32), (1, torch.uint8), (3, torch.uint8)
        return [
            self.tensor,
            self.raw,
            self.undistort,
            self.motion,
            self.sharpen,
            *(partial(self.six_stages, *kind) for kind in kinds),
        ]
