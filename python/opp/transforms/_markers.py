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
    """Marks an array as an image or a batch, which it needs only if a sample has several.

    Parameters
    ----------
    data : array
        The pixels. A transform returns a new `Image`, with its result as `data`.

    Examples
    --------
    Both views of a stereo pair get the same parameters:

    >>> left, right = T.RandomHorizontalFlip(p=1)(T.Image(np.uint8([[1, 2]])), T.Image(np.uint8([[3, 4]])))
    >>> left.data.tolist(), right.data.tolist()
    ([[2, 1]], [[4, 3]])
    """


class Mask(Marker):
    """Marks an array as labels that move with their image, and are never interpolated or changed in colour.

    Parameters
    ----------
    data : array
        Labels of any dtype, whose last two axes are H and W. A transform returns a new `Mask`, with its result as
        `data`.

    Examples
    --------
    >>> image, mask = T.Resize((1, 4))(np.uint8([[0, 120]]), T.Mask(np.int64([[0, 7]])))
    >>> image.tolist(), mask.data.tolist()
    ([[0, 30, 90, 120]], [[0, 0, 7, 7]])
    """


@dataclass(eq=False)
class KeyPoints(Marker):
    """Marks an array as points that move with their image.

    Parameters
    ----------
    data : array
        x and y along the last axis, in pixels. A transform returns new `KeyPoints`, with its result as `data`.
    {canvas_size}

    Examples
    --------
    >>> _, points = T.Resize((20, 20))(np.zeros((10, 10), np.uint8), T.KeyPoints([[1.0, 4.0]]))
    >>> points.data.tolist()
    [[2.0, 8.0]]
    """

    _: KW_ONLY
    canvas_size: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.data.shape[-1:] != (2,):
            raise ValueError(f"KeyPoints: data has shape {tuple(self.data.shape)}, but its last axis must have x and y")


@dataclass(eq=False)
class BoundingBoxes(Marker):
    """Marks an array as boxes that move with their image.

    Parameters
    ----------
    data : array
        A box along the last axis, in pixels. A transform returns new `BoundingBoxes`, with its result as `data`.
    format : {"XYXY", "XYWH", "CXCYWH", "XYWHR", "CXCYWHR", "XYXYXYXY"}, default "XYXY"
        What the numbers are, as in torchvision: two corners; a corner and the size; the centre and the size; either of
        those two with an angle in degrees; or four corners.
    {canvas_size}
    clamping_mode : {"soft", "hard", None}, default "soft"
        Boxes are cut to the image unless it is None. A rotated box then keeps all that it had of the image if it is
        "soft", and lies wholly inside if it is "hard".

    Examples
    --------
    >>> _, boxes = T.RandomHorizontalFlip(p=1)(np.zeros((10, 10), np.uint8), T.BoundingBoxes([[0, 0, 2, 3]]))
    >>> boxes.data.tolist()
    [[8, 0, 10, 3]]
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
