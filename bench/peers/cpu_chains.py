"""Pipelines beside OpenCV's calls, which write to arrays that exist already."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np
import opp

from . import chains
from .geometry import lens
from .measure import Case, outputs


def letterboxer(width: int, height: int) -> Any:
    """A function from an NV12 frame to RGB in a letterbox."""
    side = chains.SIDE
    _, top, _, rows = opp.placement(src_width=width, src_height=height, width=side, height=side)
    colour, small, boxed = (np.ones((*shape, 3), np.uint8) for shape in ((height, width), (rows, side), (side, side)))

    def letterbox(frame: Any) -> Any:
        cv2.resize(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, colour), (side, rows), small)
        return cv2.copyMakeBorder(small, top, side - rows - top, 0, 0, cv2.BORDER_CONSTANT, boxed, (chains.FILL,) * 3)

    return letterbox


def normalise_planes(boxed: Any, levels: Any, planes: Any) -> Any:
    """The fewest steps: it splits as bytes, and then normalises each plane with one multiply-add."""
    cv2.split(boxed, list(levels))
    for level, plane, mean, std in zip(levels, planes, chains.MEAN, chains.STD, strict=True):
        cv2.addWeighted(level, 1 / 255 / std, level, 0, -mean / std, plane, cv2.CV_32F)
    return planes


def tensor_case(rgb: Any) -> Case:
    height, width, _ = rgb.shape
    frames = np.stack([rgb.reshape(-1, width)[: height * 3 // 2].clip(16, 235)] * chains.FRAMES)
    ours, theirs = outputs((chains.FRAMES, 3, chains.SIDE, chains.SIDE), np.float32)
    letterbox, levels = letterboxer(width, height), np.ones(ours.shape[1:], np.uint8)

    def opencv() -> Any:
        for frame, planes in zip(frames, theirs, strict=True):
            normalise_planes(letterbox(frame), levels, planes)
        return theirs

    runs: dict[str, Any] = {"OPP": partial(chains.tensor(width, height), frames, out=ours), "OpenCV": opencv}
    return Case(chains.NAMES["tensor"], runs, frames.nbytes + ours.nbytes, 0.04)


def raw_case(rgb: Any) -> Case:
    # OpenCV's nearest method is not the same, so the mosaic is one on which they agree but for rounding.
    mosaic = cv2.GaussianBlur(np.ascontiguousarray(rgb[..., 0]), (0, 0), 6)
    ours, theirs = outputs(rgb.shape, np.uint8)
    gamma = opp.from_linear(np.arange(256, dtype=np.uint8), transfer="bt709")
    # One matrix would not clip between the two, as a camera must.
    gains = (*chains.GAINS, 0)

    def opencv() -> Any:
        cv2.multiply(cv2.cvtColor(mosaic, cv2.COLOR_BayerRGGB2RGB_EA, theirs), gains, theirs)
        return cv2.LUT(cv2.transform(theirs, chains.MATRIX, theirs), gamma, theirs)

    runs: dict[str, Any] = {"OPP": partial(chains.raw(*mosaic.shape[::-1]), mosaic, out=ours), "OpenCV": opencv}
    return Case(chains.NAMES["raw"], runs, mosaic.nbytes + ours.nbytes, 4, 0.02)


def undistort_case(rgb: Any) -> Case:
    height, width, _ = rgb.shape
    x, y = lens(width, height)
    ours, theirs = outputs(x.shape, np.float32)
    straight, gray = np.ones_like(rgb), np.ones(x.shape, np.uint8)
    scale = 1 / chains.GRAY_DEVIATION

    def opencv() -> Any:
        cv2.cvtColor(cv2.remap(rgb, x, y, cv2.INTER_LINEAR, straight), cv2.COLOR_RGB2GRAY, gray)
        return cv2.addWeighted(gray, scale, gray, 0, -chains.GRAY_MEAN * scale, theirs, cv2.CV_32F)

    runs: dict[str, Any] = {"OPP": partial(chains.undistort(width, height), rgb, x, y, out=ours), "OpenCV": opencv}
    return Case(chains.NAMES["undistort"], runs, rgb.nbytes + 3 * x.nbytes, 2.5 * scale)


def motion_case(rgb: Any) -> Case:
    first, second, difference = (np.ascontiguousarray(rgb[..., c]) for c in range(3))

    def opencv() -> Any:
        cv2.threshold(cv2.absdiff(first, second, difference), chains.LEVEL, 255, cv2.THRESH_BINARY, difference)
        return cv2.countNonZero(difference)

    runs: dict[str, Any] = {"OPP": partial(chains.motion(*first.shape[::-1]), first, second), "OpenCV": opencv}
    return Case(chains.NAMES["motion"], runs, 2 * first.nbytes)


def sharpen_case(rgb: Any) -> Case:
    image = rgb[..., 0].astype(np.float32)
    ours, theirs = outputs(image.shape, np.float32)

    def opencv() -> Any:
        cv2.GaussianBlur(image, (5, 5), chains.SIGMA, theirs, borderType=cv2.BORDER_REPLICATE)
        cv2.multiply(cv2.subtract(image, theirs, theirs), (chains.AMOUNT,) * 4, theirs)
        return cv2.add(image, theirs, theirs)

    runs: dict[str, Any] = {"OPP": partial(chains.sharpen(*image.shape[::-1]), image, out=ours), "OpenCV": opencv}
    return Case(chains.NAMES["sharpen"], runs, 2 * image.nbytes, 0.01)


def chain_cases(rgb: Any) -> Iterator[Case]:
    return (make(rgb) for make in (tensor_case, raw_case, undistort_case, motion_case, sharpen_case))
