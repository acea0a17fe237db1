"""Wrappers that say what an array is, for those without torchvision's `tv_tensors`. Results come back in them."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

#: The numbers of a box in each format.
BOX_FORMATS = {"XYXY": 4, "XYWH": 4, "CXCYWH": 4, "XYWHR": 5, "CXCYWHR": 5, "XYXYXYXY": 8}


@dataclass(eq=False)
class Marker:
    data: Any

    def __post_init__(self) -> None:
        if not hasattr(self.data, "shape"):
            self.data = np.asarray(self.data)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.data, dtype) if copy else np.asarray(self.data, dtype)


class Image(Marker):
    """An image or a batch. It needs this only if a sample has several."""


class Mask(Marker):
    """Labels of any dtype, whose last two axes are H and W. They move with their image, and are never interpolated."""


@dataclass(eq=False)
class KeyPoints(Marker):
    """Points, with x and y along the last axis. `canvas_size` is the image's `(height, width)`, and may be left out."""

    _: KW_ONLY
    canvas_size: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.data.shape[-1:] != (2,):
            raise ValueError(f"KeyPoints: data has shape {tuple(self.data.shape)}, but its last axis must have x and y")


@dataclass(eq=False)
class BoundingBoxes(Marker):
    """Boxes, along the last axis in one of torchvision's formats. `canvas_size` is as in KeyPoints.

    They are cut to the image unless `clamping_mode` is None. A rotated box then keeps all that it had of the image if
    that is "soft", and lies wholly inside if it is "hard".
    """

    _: KW_ONLY
    format: str = "XYXY"
    canvas_size: tuple[int, int] | None = None
    clamping_mode: str | None = "soft"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.format = str(getattr(self.format, "name", self.format)).upper()
        if self.format not in BOX_FORMATS:
            raise ValueError(f"BoundingBoxes: format is {self.format!r}, but must be one of {', '.join(BOX_FORMATS)}")
        if self.data.shape[-1:] != (numbers := BOX_FORMATS[self.format],):
            raise ValueError(
                f"BoundingBoxes: data has shape {tuple(self.data.shape)}, but {self.format} has {numbers} numbers a box"
            )
        if self.clamping_mode not in ("soft", "hard", None):
            raise ValueError(
                f"BoundingBoxes: clamping_mode is {self.clamping_mode!r}, but must be 'soft', 'hard' or None"
            )
