"""Labels, distances and edges beside OpenCV's, on smooth shapes and on noise."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np
import opp

from .cpu_pointwise import case
from .measure import Case, outputs


def label_case(name: str, mask: Any, connectivity: Any) -> Case:
    ours, theirs = outputs(mask.shape, np.int32)
    # OpenCV numbers the regions in another order, so the counts are compared.
    runs = {
        "OPP": lambda: opp.label(mask, connectivity=connectivity, out=ours)[1],
        "OpenCV": lambda: cv2.connectedComponents(mask, theirs, connectivity)[0] - 1,
    }
    return Case(f"segmentation, label {connectivity} {name}", runs, 5 * mask.nbytes)


def segmentation_cases(rgb: Any) -> Iterator[Case]:
    height, width, _ = rgb.shape
    smooth = cv2.resize(rgb[: height // 24, : width // 24], (width, height), interpolation=cv2.INTER_CUBIC)
    for name, colour in (("shapes", smooth), ("noise", rgb)):
        gray = np.ascontiguousarray(colour[..., 0])
        mask = (gray > 127).astype(np.uint8)
        yield label_case(name, mask, 4)
        yield label_case(name, mask, 8)
        yield case(
            f"segmentation, distance {name}",
            opp.distance_transform,
            partial(cv2.distanceTransform, distanceType=cv2.DIST_L2, maskSize=cv2.DIST_MASK_PRECISE),
            [mask],
            dtype=np.float32,
            tolerance=1e-3,
        )
        for kind, image in (("u8x1", gray), ("u8x3", colour)):
            yield case(
                f"segmentation, canny {kind} {name}",
                partial(opp.canny, low=40, high=80),
                lambda a, dst: cv2.Canny(a, 40, 80, dst, L2gradient=True),
                [image],
                gray.shape,
            )
