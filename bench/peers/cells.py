"""Histograms and segmentation beside OpenCV, NumPy, SciPy and scikit-image, and on a GPU beside CuPy.

They run on an image and on a stack, each with cells that touch and a camera's noise. The CPU has one thread.
"""

import importlib
import importlib.util
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import cv2
import numpy as np
import opp
from scipy import ndimage
from skimage import exposure, filters, morphology, segmentation

from .measure import Case, Row, Run, alternate, check_agreement, time_on_cpu


class Scene:
    """What the steps of counting cells start from, in the arrays of `xp`. Each is made when it is first needed."""

    def __init__(self, xp: Any, shape: tuple[int, ...]) -> None:
        self.xp, self.shape, self.on_gpu = xp, shape, xp is not np
        self.layout: Any = "DHW"[-len(shape) :]
        self.faces: Any = 2 * len(shape)

    def noise(self, seed: int) -> Any:
        return self.xp.random.default_rng(seed).random(self.shape, np.float32)

    @cached_property
    def field(self) -> Any:
        smooth = opp.gaussian_blur(self.noise(0), 4, border="mirror", layout=self.layout)
        return (smooth - smooth.mean()) / smooth.std()

    @cached_property
    def mask(self) -> Any:
        return self.field > 0.7

    @cached_property
    def depth(self) -> Any:
        return opp.gaussian_blur(opp.distance_transform(self.mask, layout=self.layout), 1, layout=self.layout)

    def image(self, dtype: str) -> Any:
        light = 30 + 12 * self.noise(1) + 60 * self.field.clip(0, 3)
        return (light * (1 if dtype == "uint8" else 16)).astype(dtype)

    def case(self, ours: Run, src: Any, written: int, peers: dict[str, Run], **limits: Any) -> Case:
        """`written` is the bytes that a pixel has in the results, and in any further sources."""
        wanted = {name: run for name, run in peers.items() if (name == "CuPy") == self.on_gpu}
        return Case("", {"OPP": ours} | wanted, src.nbytes + written * src.size, **limits)

    def percentile(self, dtype: str) -> Case:
        src = self.image(dtype)
        theirs = partial(self.xp.percentile, src, [1, 99.8])
        ours = partial(opp.percentile, src, [1, 99.8], layout=self.layout)
        return self.case(ours, src, 0, {"NumPy": theirs, "CuPy": theirs}, tolerance=0.01)

    def otsu(self, dtype: str) -> Case:
        src = self.image(dtype)
        rows, out = src.reshape(-1, self.shape[-1]), self.xp.empty_like(src).reshape(-1, self.shape[-1])
        peers: dict[str, Run] = {"scikit-image": partial(filters.threshold_otsu, src)}
        if dtype != "float32":
            # OpenCV cannot find the threshold without applying it.
            peers["OpenCV"] = lambda: cv2.threshold(rows, 0, 1, cv2.THRESH_OTSU, out)[0]
        return self.case(partial(opp.otsu_threshold, src, layout=self.layout), src, 0, peers, tolerance=16)

    def equalize(self, dtype: str) -> Case:
        src = self.image(dtype)
        out, theirs = self.xp.empty_like(src), self.xp.empty_like(src).reshape(-1, self.shape[-1])
        white = 65535 if dtype == "uint16" else 1
        peers: dict[str, Run] = {"scikit-image": lambda: exposure.equalize_hist(src) * white}
        if dtype == "uint8":
            peers = {"OpenCV": partial(cv2.equalizeHist, src.reshape(theirs.shape), theirs)}
        ours = partial(opp.equalize, src, layout=self.layout, out=out)
        return self.case(ours, src, src.itemsize, peers, tolerance=0.01 * white)

    def clahe(self, dtype: str) -> Case:
        src = self.image(dtype)
        out, theirs = self.xp.empty_like(src), self.xp.empty_like(src)
        has_it = src.ndim == 2 and dtype != "float32"
        peers: dict[str, Run] = {"OpenCV": partial(cv2.createCLAHE(2).apply, src, theirs)} if has_it else {}
        bins = 256 if src.ndim == 3 and dtype == "uint16" else None
        return self.case(partial(opp.clahe, src, bins=bins, layout=self.layout, out=out), src, src.itemsize, peers)

    def holes(self) -> Case:
        src, out = self.mask & (self.noise(2) > 0.001), self.xp.empty_like(self.mask)
        module = importlib.import_module("cupyx.scipy.ndimage") if self.on_gpu else ndimage
        theirs = partial(module.binary_fill_holes, src)
        return self.case(
            partial(opp.fill_holes, src, layout=self.layout, out=out), src, 1, {"SciPy": theirs, "CuPy": theirs}
        )

    def small_regions(self) -> Case:
        src, out = self.mask | (self.noise(2) < 0.001), self.xp.empty_like(self.mask)
        module = importlib.import_module("cupyx.scipy.ndimage") if self.on_gpu else ndimage

        def theirs() -> Any:
            labels = module.label(src)[0]
            return (self.xp.bincount(labels.ravel()) >= 50)[labels] & src

        ours = partial(opp.remove_small_regions, src, 50, connectivity=self.faces, layout=self.layout, out=out)
        return self.case(ours, src, 1, {"SciPy": theirs, "CuPy": theirs})

    def maxima(self) -> Case:
        src, out = self.depth, self.xp.empty(self.shape, np.uint8)
        peers: dict[str, Run] = {"scikit-image": lambda: morphology.local_maxima(src).view(np.uint8) * np.uint8(255)}
        return self.case(partial(opp.local_maxima, src, layout=self.layout, out=out), src, 1, peers)

    def watershed(self, of_noise: bool) -> Case:
        """Cells have a marker in each basin. Noise has one in a thousand pixels, and no mask."""
        src, mask = (self.noise(3), None) if of_noise else (-self.depth, self.mask)
        seeds = self.noise(4) < 0.001 if of_noise else opp.local_maxima(self.depth, layout=self.layout)
        markers = opp.label(seeds, layout=self.layout)[0]
        options = {"markers": markers, "mask": mask, "connectivity": self.faces, "out": self.xp.empty_like(markers)}
        peers: dict[str, Run] = {"scikit-image": partial(segmentation.watershed, src, markers, mask=mask)}
        # Noise has many pixels that two waters reach, which the libraries decide differently.
        return self.case(
            lambda: opp.watershed(src, layout=self.layout, **options)[0],
            src,
            8 + (mask is not None),
            peers,
            outliers=1 if of_noise else 0.01,
        )

    def makers(self) -> dict[str, Callable[[], Case]]:
        by_type = {"percentile": self.percentile, "otsu": self.otsu, "equalize": self.equalize, "clahe": self.clahe}
        return {
            **{
                f"{name} {dtype}": partial(make, dtype)
                for name, make in by_type.items()
                for dtype in ("uint8", "uint16", "float32")
            },
            "fill holes": self.holes,
            "remove small regions": self.small_regions,
            "local maxima": self.maxima,
            "watershed of cells": partial(self.watershed, False),
            "watershed of noise": partial(self.watershed, True),
        }


def time_with_cupy(cupy: Any, run: Run) -> float:
    """The calls follow one another with no pause before them, so a short one includes Python's time."""
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    run()
    start.record()
    for _ in range(5):
        run()
    end.record()
    end.synchronize()
    return float(cupy.cuda.get_elapsed_time(start, end)) * 1000 / 5


def scene_rows(scene: Scene, wanted: Callable[[Case], bool], rounds: int) -> Iterator[Row]:
    xp = scene.xp
    for name, make in scene.makers().items():
        if not wanted(Case(f"cells, {name}", {}, 0)):
            continue
        case = make()
        case.name = f"cells, {name}"
        check_agreement(case, xp.asnumpy if scene.on_gpu else np.asarray)
        runs: dict[str, Run] = {**case.runs, "copy": partial(xp.copyto, *xp.ones((2, case.moved // 16), np.uint64))}
        timer = partial(time_with_cupy, xp) if scene.on_gpu else time_on_cpu
        times = alternate({peer: partial(timer, run) for peer, run in runs.items()}, rounds)
        yield Row("x".join(map(str, scene.shape[::-1])), "GPU" if scene.on_gpu else "1 thread", case.name, times)


def rows(devices: list[str], wanted: Callable[[Case], bool], rounds: int) -> Iterator[Row]:
    if "gpu" in devices and len(opp.info()["devices"]) > 1 and importlib.util.find_spec("cupy"):
        for shape in ((2160, 3840), (256, 512, 512)):
            yield from scene_rows(Scene(importlib.import_module("cupy"), shape), wanted, rounds)
    if "cpu" in devices:
        opp.set_cpu_threads(1)
        cv2.setNumThreads(1)
        for shape in ((1080, 1920), (64, 192, 192)):
            yield from scene_rows(Scene(np, shape), wanted, min(rounds, 3))
        opp.set_cpu_threads(0)
