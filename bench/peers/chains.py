"""The chains that pipelines are measured on, for either device."""

from typing import Any

import numpy as np
import opp

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
FRAMES, SIDE, FILL = 32, 640, 114
GAINS = (2, 1, 2)
MATRIX = np.array([[0.8, 0.1, -0.1], [-0.1, 1.2, -0.1], [0, -0.2, 0.8]], np.float32)
GRAY_MEAN, GRAY_DEVIATION = 112.0, 57.0
LEVEL = 25
# That of NPP's fixed 5 x 5.
SIGMA, AMOUNT = 1.4, 1.5

NAMES = {
    "tensor": f"chain, {FRAMES} frames to a tensor",
    "raw": "chain, demosaic to gamma",
    "undistort": "chain, undistort to normalise",
    "motion": "chain, difference to count",
    "sharpen": "chain, blur to add",
}


def tensor(width: int, height: int) -> opp.Pipeline:
    """An NV12 frame to a letterboxed, normalised tensor, with the matrix and the sampling that the peers have."""
    chain = opp.Pipeline()
    frame = chain.input((height * 3 // 2, width), "uint8")
    chain.stage(
        opp.preprocess,
        frame,
        format="nv12",
        matrix="bt601",
        antialias=False,
        width=SIDE,
        height=SIDE,
        fill=FILL,
        mean=MEAN,
        std=STD,
    )
    return chain


def raw(width: int, height: int) -> opp.Pipeline:
    """Demosaic, white balance, colour matrix and gamma, on bytes."""
    chain = opp.Pipeline()
    image: Any = chain.input((height, width), "uint8")
    image = chain.stage(opp.convert_color, image, src_format="bayer_rggb", dst_format="rgb", demosaicing="directional")
    image = chain.stage(opp.multiply, image, GAINS)
    image = chain.stage(opp.twist_color, image, MATRIX)
    chain.stage(opp.from_linear, image, transfer="bt709")
    return chain


def undistort(width: int, height: int) -> opp.Pipeline:
    """RGB through two maps of floats, to grey, and to normalised floats."""
    chain = opp.Pipeline()
    image: Any = chain.input((height, width, 3), "uint8")
    maps = [chain.input((height, width), "float32") for _ in range(2)]
    image = chain.stage(opp.remap, image, *maps)
    image = chain.stage(opp.convert_color, image, src_format="rgb", dst_format="gray")
    chain.stage(opp.convert, image, dtype="float32", scale=1 / GRAY_DEVIATION, offset=-GRAY_MEAN / GRAY_DEVIATION)
    return chain


def motion(width: int, height: int) -> opp.Pipeline:
    """How many pixels differ between two grey frames. Every library has one call for |a - b|, and uses it."""
    chain = opp.Pipeline()
    image = chain.stage(opp.absolute_difference, *(chain.input((height, width), "uint8") for _ in range(2)))
    mask = chain.stage(opp.compare, image, ">", LEVEL)
    chain.stage(opp.measure, mask, "count_in_range", low=255, high=255)
    return chain


def sharpen(width: int, height: int) -> opp.Pipeline:
    """A 5 x 5 blur, subtract, scale and add, on grey floats."""
    chain = opp.Pipeline()
    image = chain.input((height, width), "float32")
    blurred = chain.stage(opp.gaussian_blur, image, SIGMA, window=5)
    detail = chain.stage(opp.multiply, chain.stage(opp.subtract, image, blurred), AMOUNT)
    chain.stage(opp.add, image, detail)
    return chain


def six_stages(shape: tuple[int, ...], dtype: str) -> opp.Pipeline:
    chain = opp.Pipeline()
    image: Any = chain.input(shape, dtype)
    steps = (opp.subtract, 16), (opp.multiply, 1.25), (opp.add, 3), (opp.absolute_difference, 128), (opp.minimum, 100)
    for operation, value in steps:
        image = chain.stage(operation, image, value)
    chain.stage(opp.threshold, image, below=20)
    return chain
