"""OPP beside its peers and memcpy. Outputs are allocated beforehand, except by Pillow, which has no way to."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import cv2
import numpy as np
import opp
import PIL
from PIL import Image

from . import specialists
from .chains import MEAN, STD
from .cpu_alpha import alpha_cases
from .cpu_chains import chain_cases, letterboxer, normalise_planes
from .cpu_color import color_cases
from .cpu_filters import filter_cases
from .cpu_pointwise import operand_cases
from .cpu_segmentation import segmentation_cases
from .cpu_statistics import statistics_cases
from .cpu_warps import warp_cases
from .measure import Case, Row, alternate, check_agreement, least_thread_time, outputs, time_on_cpu
from .video import video_cases

OPENCV_FILTERS: dict[str, tuple[int, dict[str, Any]]] = {
    "nearest": (cv2.INTER_NEAREST, {"centers": "origin"}),
    "linear": (cv2.INTER_LINEAR, {}),
    "cubic": (cv2.INTER_CUBIC, {"cubic": (0, 0.75)}),
    "lanczos4": (cv2.INTER_LANCZOS4, {}),
    "area": (cv2.INTER_AREA, {}),
}


def resize_case(image: Any, label: str, name: Any, ratio: float) -> Case:
    flag, options = OPENCV_FILTERS[name]
    height, width = round(image.shape[0] * ratio), round(image.shape[1] * ratio)
    ours, theirs = outputs((height, width, *image.shape[2:]), image.dtype)
    runs = {
        "OPP": partial(opp.resize, image, filter=name, antialias=False, out=ours, **options),
        "OpenCV": partial(cv2.resize, image, (width, height), theirs, interpolation=flag),
    }
    case = Case(f"resize {label} {name} x{ratio:.2g}", dict(runs), image.nbytes + ours.nbytes, 1)
    # libyuv's positions have 7 bits, and drift along a row.
    return case.with_job("resize", image, tolerance=6, outliers=0.01, filter=name, antialias=False)


def antialiased_case(image: Any, label: str, name: Any) -> Case:
    size = image.shape[1] * 5 // 12, image.shape[0] * 5 // 12
    out = np.ones((size[1], size[0], *image.shape[2:]), np.uint8)
    order: Any = "automatic" if int(PIL.__version__.split(".")[0]) >= 13 else "horizontal_first"
    ours = partial(opp.resize, image, filter=name, antialias=True, pass_order=order, out=out)
    # Pillow would multiply RGBA by its alpha.
    source = Image.frombytes("CMYK" if label == "u8x4" else "RGB", image.shape[1::-1], image.tobytes())
    pillow = partial(source.resize, size, Image.Resampling.BILINEAR if name == "linear" else Image.Resampling.LANCZOS)
    case = Case(f"resize {label} antialiased {name} x0.42", {"OPP": ours, "Pillow": pillow}, image.nbytes + out.nbytes)
    # cykooz.resizer filters the columns first, and so clips other values between its passes.
    return case.with_job("resize", image, tolerance=2, outliers=0.005, filter=name, antialias=True)


def resize_cases(rgb: Any) -> Iterator[Case]:
    half = rgb[: rgb.shape[0] // 2, : rgb.shape[1] // 2].copy()
    for name in OPENCV_FILTERS:
        yield resize_case(rgb, "u8x3", name, 5 / 12)
    for name in ("linear", "cubic"):
        yield resize_case(half, "u8x3", name, 2)
    gray, rgba = rgb[..., 0].copy(), np.dstack([rgb, rgb[..., 0]])
    for label, image in (("u8x1", gray), ("u8x3", rgb), ("u8x4", rgba)):
        yield resize_case(image, label, "area", 1 / 2)
    for label, image in (("u8x1", gray), ("u8x4", rgba)):
        yield resize_case(image, label, "linear", 5 / 12)
    yield resize_case(rgba, "u8x4", "linear", 3 / 4)
    yield resize_case(rgb, "u8x3", "area", 1 / 4)
    yield resize_case(rgb[..., 0].astype(np.uint16), "u16x1", "linear", 5 / 12)
    yield resize_case(rgb.astype(np.float32), "f32x3", "linear", 5 / 12)
    yield antialiased_case(rgb, "u8x3", "lanczos3")
    yield antialiased_case(rgba, "u8x4", "lanczos3")
    yield antialiased_case(rgb, "u8x3", "linear")


def pointwise_cases(rgb: Any) -> Iterator[Case]:
    height, width, _ = rgb.shape
    ours, theirs = outputs(rgb.shape, np.uint8)
    inner = rgb[16:-16, 16:-16]
    pad = partial(opp.pad, inner, top=16, bottom=16, left=16, right=16, value=114, out=ours)
    border = partial(cv2.copyMakeBorder, inner, 16, 16, 16, 16, cv2.BORDER_CONSTANT, theirs, (114,) * 3)
    yield Case("pad u8x3", {"OPP": pad, "OpenCV": border}, 2 * rgb.nbytes)
    runs: dict[str, Any] = {
        "OPP": partial(opp.add, rgb, (1, 2, 3), out=ours),
        "OpenCV": partial(cv2.add, rgb, (1, 2, 3, 0), theirs),
    }
    yield Case("add u8x3", runs, 2 * rgb.nbytes)

    ours, theirs = outputs((3, height, width), np.uint8)
    runs = {"OPP": partial(opp.split_channels, rgb, out=ours), "OpenCV": partial(cv2.split, rgb, list(theirs))}
    yield Case("split u8x3", {**runs, "Pillow": Image.fromarray(rgb).split}, 2 * rgb.nbytes).with_job("split", rgb)

    # Python has no cv::Mat::convertTo, and these two functions come nearest.
    ours, theirs = outputs(rgb.shape, np.float32)
    floats = rgb.astype(np.float32)
    scale = partial(cv2.multiply, rgb.reshape(height, -1), 1 / 255, theirs.reshape(height, -1), dtype=cv2.CV_32F)
    runs = {"OPP": partial(opp.convert, rgb, scale=1 / 255, out=ours), "OpenCV": scale}
    yield Case("convert u8 to f32, scaled", runs, 5 * rgb.nbytes, 1e-6)
    runs = {
        "OPP": partial(opp.subtract, floats, MEAN, out=ours),
        "OpenCV": partial(cv2.subtract, floats, (*MEAN, 0), theirs),
    }
    yield Case("subtract f32x3", runs, 8 * rgb.nbytes, 1e-4)
    runs = {"OPP": partial(opp.divide, floats, STD, out=ours), "OpenCV": partial(cv2.divide, floats, (*STD, 1), theirs)}
    yield Case("divide f32x3", runs, 8 * rgb.nbytes, 1e-3)
    ours, theirs = outputs(rgb.shape, np.uint8)
    runs = {
        "OPP": partial(opp.convert, floats, scale=0.5, out=ours),
        "OpenCV": partial(cv2.convertScaleAbs, floats, theirs, 0.5),
    }
    yield Case("convert f32 to u8, scaled", runs, 5 * rgb.nbytes)


def frame_cases(rgb: Any) -> Iterator[Case]:
    height, width, _ = rgb.shape
    frame = rgb.reshape(-1, width)[: height * 3 // 2].clip(16, 235)
    ours, colour = outputs(rgb.shape, np.uint8)
    convert = partial(opp.convert_color, frame, src_format="nv12", dst_format="rgb", matrix="bt601", out=ours)
    opencv = partial(cv2.cvtColor, frame, cv2.COLOR_YUV2RGB_NV12, colour)
    case = Case("nv12 to rgb", {"OPP": convert, "OpenCV": opencv}, frame.nbytes + rgb.nbytes, 1)
    yield case.with_job("convert_color", frame, tolerance=3, src_format="nv12", dst_format="rgb")

    tensor, planes = outputs((3, 640, 640), np.float32)
    levels, values = np.ones((3, 640, 640), np.uint8), np.ones((640, 640, 3), np.float32)
    letterbox = partial(letterboxer(width, height), frame)

    def steps() -> Any:
        cv2.multiply(letterbox().reshape(640, -1), 1 / 255, values.reshape(640, -1), dtype=cv2.CV_32F)
        cv2.subtract(values, (*MEAN, 0), values)
        cv2.divide(values, (*STD, 1), values)
        return cv2.split(values, list(planes))

    def fewest_steps() -> Any:
        return normalise_planes(letterbox(), levels, planes)

    fused = partial(
        opp.preprocess,
        frame,
        format="nv12",
        matrix="bt601",
        antialias=False,
        width=640,
        height=640,
        fill=114,
        mean=MEAN,
        std=STD,
        out=tensor,
    )
    for name, run in (("7 steps", steps), ("fewest steps", fewest_steps)):
        yield Case(
            f"preprocess nv12, against {name}", {"OPP": fused, "OpenCV": run}, frame.nbytes + tensor.nbytes, 0.04
        )


def copy_of(moved: int, threads: int, pool: ThreadPoolExecutor) -> Any:
    parts = [np.array_split(array, threads) for array in outputs((moved // 2,), np.uint8)]
    if threads == 1:
        return partial(np.copyto, parts[0][0], parts[1][0])
    return lambda: list(pool.map(np.copyto, *parts))


FAMILIES: dict[str, list[Callable[[Any], Iterator[Case]]]] = {
    "images": [
        resize_cases,
        warp_cases,
        alpha_cases,
        pointwise_cases,
        operand_cases,
        color_cases,
        filter_cases,
        statistics_cases,
        segmentation_cases,
        frame_cases,
        chain_cases,
    ],
    "video": [video_cases],
}


def rows(
    sizes: dict[str, tuple[int, int]], wanted: Any, rounds: int, is_busy: bool, suites: list[str]
) -> Iterator[Row]:
    timer = least_thread_time if is_busy else time_on_cpu
    for threads in sorted({1, 1 if is_busy else opp.info()["threads"]}):
        opp.set_cpu_threads(threads)
        cv2.setNumThreads(threads)
        with ThreadPoolExecutor(threads) as pool:
            for label, (width, height) in sizes.items():
                rgb = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
                for family in (family for suite in suites for family in FAMILIES.get(suite, ())):
                    for case in filter(wanted, family(rgb)):
                        check_agreement(case)
                        others = specialists.runs_of(case) if threads == 1 else {}
                        if case.job and others:
                            runs = {"OPP": case.runs["OPP"], **others}
                            check_agreement(Case(case.name, runs, case.moved, case.job.tolerance, case.job.outliers))
                        runs = {**case.runs, **others, "copy": copy_of(case.moved, threads, pool)}
                        timers = {name: partial(timer, run) for name, run in runs.items()}
                        times = alternate(timers, rounds, min) if is_busy else alternate(timers, rounds)
                        yield Row(label, f"{threads} thread{'s' * (threads > 1)}", case.name, times)
    opp.set_cpu_threads(0)
