"""OPP beside NVIDIA's NPP, PyTorch and a device copy, on PyTorch's tensors.

Calls are queued while the GPU is held up by a pause, so Python's own time does not count. They go round several sets of
tensors, so that no large input is still in the cache.
But for its pipelines and its work on video, OPP is called through its drop-in, with the same C function as NPP.
"""

import ctypes
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import opp
import torch
from torch.nn import functional

from .geometry import PERSPECTIVE, lens, rotation
from .gpu_chains import Chains
from .gpu_video import VideoCases
from .measure import Case, Row, alternate, check_agreement
from .npp import Npp, ints, pointers, rows_of, size_of

SETS = 8
SUFFIXES = {torch.uint8: "8u", torch.uint16: "16u", torch.int16: "16s", torch.float32: "32f"}
NPP_FILTERS = {"nearest": 1, "linear": 2, "cubic": 4, "area": 8, "lanczos3": 16}


class Cases:
    """The jobs at one size, each on tensors of its own."""

    def __init__(self, libraries: dict[str, Npp], width: int, height: int, unaligned: bool) -> None:
        self.libraries, self.width, self.height, self.margin = libraries, width, height, int(unaligned)

    def image(self, width: int, height: int, channels: int = 3, dtype: Any = torch.uint8) -> Any:
        """Noise; if unaligned, a region that starts one pixel into rows of odd length."""
        whole = torch.randint(16, 236, (height, width + self.margin, channels), device="cuda").to(dtype)
        return whole[:, self.margin :]

    def case(self, name: str, src: Any, dst: Any, call: Callable[[Npp], None], pytorch: Any, tolerance: float) -> Case:
        # `call` holds only the tensors' addresses, so this keeps them alive.
        def run(library: Npp, tensors: tuple[Any, Any] = (src, dst)) -> Any:
            call(library)
            return tensors[1]

        runs: dict[str, Any] = {peer: partial(run, library) for peer, library in self.libraries.items()}
        moved = sum(tensor.numel() * tensor.element_size() for tensor in (src, dst))
        return Case(
            name + ", unaligned" * self.margin, runs | ({"PyTorch": pytorch} if pytorch else {}), moved, tolerance
        )

    def resize(self, name: str, ratio: float, channels: int, dtype: Any) -> Case:
        source_size = (self.width, self.height) if ratio < 1 else (self.width // 2, self.height // 2)
        width, height = (round(length * ratio) for length in source_size)
        src, dst = self.image(*source_size, channels, dtype), self.image(width, height, channels, dtype)
        function = f"ResizeSqrPixel_{SUFFIXES[dtype]}_C{channels}R"
        factors = [ctypes.c_double(value) for value in (width / source_size[0], height / source_size[1], 0, 0)]
        source = rows_of(src)[0], size_of(src), rows_of(src)[1], ints(0, 0, *source_size)
        arguments = *source, *rows_of(dst), ints(0, 0, width, height), *factors, NPP_FILTERS[name]

        def pytorch() -> Any:
            return functional.interpolate(src.permute(2, 0, 1)[None], (height, width), mode="bilinear")[0].permute(
                1, 2, 0
            )

        label = f"resize {str(dtype)[6:]}x{channels} {name} x{ratio:.2g}"
        has_it = name == "linear" and dtype == torch.float32
        return self.case(label, src, dst, lambda npp: npp.call("ig", function, *arguments), has_it and pytorch, 1)

    def warp(self, name: str, channels: int, dtype: Any, perspective: bool = False) -> Case:
        src, dst = (self.image(self.width, self.height, channels, dtype) for _ in range(2))
        matrix = PERSPECTIVE if perspective else rotation(self.width, self.height, 15)
        kind = "Perspective" if perspective else "Affine"
        whole = ints(0, 0, self.width, self.height)
        source = rows_of(src)[0], size_of(src), rows_of(src)[1], whole
        function = f"Warp{kind}_{SUFFIXES[dtype]}_C{channels}R"
        arguments = "ig", function, *source, *rows_of(dst), whole, matrix.tobytes(), NPP_FILTERS[name]
        label = f"warp {kind.lower()} {str(dtype)[6:]}x{channels} {name}"
        # A position on the edge, or on a tie between pixels, may fall either way.
        return replace(self.case(label, src, dst, lambda npp: npp.call(*arguments), None, 1), outliers=0.002)

    def remap(self, channels: int, dtype: Any) -> Case:
        src, dst = (self.image(self.width, self.height, channels, dtype) for _ in range(2))
        maps = torch.from_numpy(lens(self.width, self.height)).cuda()
        source = rows_of(src)[0], size_of(src), rows_of(src)[1], ints(0, 0, self.width, self.height)
        arguments = *source, *rows_of(maps[0]), *rows_of(maps[1]), *rows_of(dst), size_of(dst), NPP_FILTERS["linear"]

        def call(npp: Npp, keep_alive: Any = maps) -> None:
            npp.call("ig", f"Remap_{SUFFIXES[dtype]}_C{channels}R", *arguments)

        case = self.case(f"remap {str(dtype)[6:]}x{channels} linear", src, dst, call, None, 1)
        return replace(case, moved=case.moved + 4 * maps.numel())

    def mirror(self) -> Case:
        src, dst = (self.image(self.width, self.height) for _ in range(2))
        arguments = "ig", "Mirror_8u_C3R", *rows_of(src), *rows_of(dst), size_of(dst), 1
        return self.case("mirror u8x3", src, dst, lambda npp: npp.call(*arguments), partial(src.flip, 1), 0)

    def convert(self) -> Case:
        src, dst = self.image(self.width, self.height), self.image(self.width, self.height, 3, torch.float32)
        arguments = "idei", "Convert_8u32f_C3R", *rows_of(src), *rows_of(dst), size_of(dst)
        return self.case("convert u8 to f32", src, dst, lambda npp: npp.call(*arguments), lambda: dst.copy_(src), 0)

    def subtract(self) -> Case:
        src, dst = (self.image(self.width, self.height, 3, torch.float32) for _ in range(2))
        arguments = "ial", "SubC_32f_C3R", *rows_of(src), (ctypes.c_float * 3)(1, 2, 3), *rows_of(dst), size_of(dst)
        pytorch = partial(torch.sub, src, torch.tensor([1.0, 2, 3], device="cuda"), out=dst)
        return self.case("subtract f32x3", src, dst, lambda npp: npp.call(*arguments), pytorch, 0)

    def split(self) -> Case:
        src, dst = self.image(self.width, self.height), self.image(self.width, 3 * self.height, 1)
        planes = dst[..., 0].unflatten(0, (3, -1))
        arguments = "idei", "Copy_8u_C3P3R", *rows_of(src), pointers(*planes), rows_of(dst)[1], size_of(src)
        pytorch = partial(planes.copy_, src.permute(2, 0, 1))
        return self.case("split u8x3", src, dst, lambda npp: npp.call(*arguments), pytorch, 0)

    def pad(self) -> Case:
        src, dst = self.image(self.width - 32, self.height - 32), self.image(self.width, self.height)
        images = *rows_of(src), size_of(src), *rows_of(dst), size_of(dst)
        arguments = "idei", "CopyConstBorder_8u_C3R", *images, 16, 16, bytes([114] * 3)
        pytorch = partial(functional.pad, src, (0, 0, 16, 16, 16, 16), value=114)
        return self.case("pad u8x3", src, dst, lambda npp: npp.call(*arguments), pytorch, 0)

    def nv12(self) -> Case:
        # NPP refuses an odd step here.
        src = torch.randint(16, 236, (self.height * 3 // 2, self.width), device="cuda", dtype=torch.uint8)
        dst = torch.empty((self.height, self.width + 2 * self.margin, 3), device="cuda", dtype=torch.uint8)[
            :, 2 * self.margin :
        ]
        arguments = (
            "icc",
            "NV12ToRGB_709CSC_8u_P2C3R",
            pointers(src, src[self.height :]),
            self.width,
            *rows_of(dst),
            size_of(dst),
        )
        return self.case("nv12 to rgb", src, dst, lambda npp: npp.call(*arguments), None, 1)

    def makers(self) -> list[Callable[[], Case]]:
        resizes = [("linear", ratio, 3, torch.uint8) for ratio in (5 / 12, 2)]
        if not self.margin:
            resizes += [(name, 5 / 12, 3, torch.uint8) for name in ("cubic", "lanczos3", "area")]
            others = (1, torch.uint8), (4, torch.int16), (3, torch.float32)
            resizes += [("linear", ratio, *kind) for kind in others for ratio in (5 / 12, 2)]
        warps: list[tuple[Any, ...]] = [("linear", channels, torch.uint8) for channels in (1, 3, 4)]
        if not self.margin:
            warps += [("nearest", 3, torch.uint8), ("cubic", 3, torch.uint8), ("cubic", 4, torch.uint8, True)]
            warps += [("linear", 1, torch.uint16), ("linear", 1, torch.float32), ("linear", 3, torch.float32)]
        return [
            *(partial(self.resize, *job) for job in resizes),
            *(partial(self.warp, *job) for job in warps),
            *(partial(self.remap, *job) for job in ((1, torch.uint8), (3, torch.uint8), (4, torch.float32))),
            self.mirror,
            self.convert,
            self.subtract,
            self.split,
            self.pad,
            self.nv12,
        ]


def time_on_gpu(runs: list[Any]) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    # CUDA's queue must hold all launches, of which one run may have hundreds.
    before = time.perf_counter()
    runs[-1]()
    queueing = time.perf_counter() - before
    runs = runs * 3 if queueing < 500e-6 else runs[:2]
    torch.cuda._sleep(int(5e6 + 4e9 * queueing * len(runs)))
    start.record()
    for run in runs:
        run()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1000 / len(runs)


def image_makers(size: tuple[int, int], npp_folder: str) -> list[Callable[[], Case]]:
    # NVIDIA's go first: a library that is loaded already would satisfy their need for libnppc.so.13.
    theirs = Npp(f"{npp_folder}/libnpp{{}}.so.13")
    libraries = {"OPP": Npp(f"{opp.info()['prefix']}/lib/opp/npp/libnpp{{}}.so.13"), "NPP": theirs}
    makers = [make for unaligned in (False, True) for make in Cases(libraries, *size, unaligned).makers()]
    return makers + Chains(theirs, *size).makers()


def rows(
    sizes: dict[str, tuple[int, int]], wanted: Any, rounds: int, npp_folder: str, suites: list[str]
) -> Iterator[Row]:
    for label, size in sizes.items():
        makers = image_makers(size, npp_folder) if "images" in suites else []
        for make in makers + (VideoCases(*size).makers() if "video" in suites else []):
            if not wanted(case := make()):
                continue
            check_agreement(case, lambda tensor: tensor.cpu().numpy())
            cases = [case, *(make() for _ in range(SETS - 1))]
            copies = [torch.empty((2, case.moved // 64 * 32), dtype=torch.uint8, device="cuda") for _ in cases]
            timers = {peer: partial(time_on_gpu, [each.runs[peer] for each in cases]) for peer in case.runs}
            timers["copy"] = partial(time_on_gpu, [partial(pair[0].copy_, pair[1]) for pair in copies])
            yield Row(label, "GPU", case.name, alternate(timers, rounds))
