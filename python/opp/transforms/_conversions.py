"""Transforms that change the dtype, the range or the kind of array."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import opp

from .._frameworks import dtype_name
from ._arguments import for_type
from ._arrays import cast, is_float, name_of
from ._sample import Sample
from ._transform import Transform, Where

_DTYPES = {"bool", "float16", "bfloat16", "float32", "float64"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


class ToDtype(Transform):
    """Converts images to another dtype, such as bytes to floats from 0 to 1.

    Parameters
    ----------
    dtype : dtype or dict
        A dtype of any library. A dict has a dtype, or None, for each type of input, and under "others" for the rest.
    scale : bool, default False
        Keeps white white, which is an integer dtype's highest value, and 1 in floats. Otherwise values stay as they
        are.

    Examples
    --------
    >>> T.ToDtype(np.float32, scale=True)(np.uint8([[0, 255]]))
    array([[0., 1.]], dtype=float32)
    """

    _takes_where = False
    _draws = 0

    def __init__(self, dtype: Any, scale: bool = False) -> None:
        given = [own for own in dtype.values() if own is not None] if isinstance(dtype, Mapping) else [dtype]
        if any(own is None or dtype_name(own) not in _DTYPES for own in given):
            raise ValueError(f"dtype is {dtype!r}, but must be a dtype of real numbers, or a dict of those")
        self.dtype, self.scale = dtype, scale

    def _dtype_for(self, source_type: type, is_image: bool) -> str | None:
        if not isinstance(self.dtype, Mapping):
            return name_of(self.dtype) if is_image else None
        dtype = for_type(self.dtype, source_type, "dtype")
        if dtype is None and self.scale and is_image:
            warnings.warn("scale is True, but dtype has None for the images, so they are not scaled", stacklevel=2)
        return None if dtype is None else dtype_name(dtype)

    def _run(self, sample: Sample, where: Where) -> None:
        for column in sample.pixel_columns:
            pixels, is_image = column.pixels, column.kind != "mask"
            # As in torchvision, a PIL image has to become an array first.
            dtype = None if column.kind == "pil" else self._dtype_for(column.source_type, is_image)
            if dtype is None or dtype == pixels.dtype:
                continue
            if "bool" in (dtype, pixels.dtype) or not (is_float(dtype) or (self.scale and is_image)):
                pixels.cast(dtype)
            elif self.scale and is_image:
                pixels.rescale(dtype)
            else:
                pixels.to_float(dtype, 1)
        for point_column in sample.point_columns:
            if dtype := self._dtype_for(point_column.source_type, False):
                point_column.points.rows = cast(point_column.points.rows, dtype)


class Normalize(Transform):
    """Centres and scales images of floats for a network: `(image - mean) / std`.

    Parameters
    ----------
    mean, std : sequence of float
        In the levels of the images: one number, or one for each channel.
    inplace : bool, default False
        Allows the result to overwrite the caller's array.

    Examples
    --------
    >>> T.Normalize([0.5], [0.25])(np.float32([[0, 0.5, 1]])).tolist()
    [[-2.0, 0.0, 2.0]]
    """

    _takes_where = False
    _draws = 0

    def __init__(self, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> None:
        self.mean, self.std, self.inplace = [float(own) for own in mean], [float(own) for own in std], inplace

    def _run(self, sample: Sample, where: Where) -> None:
        if "pil" in [column.kind for column in sample.pixel_columns]:
            raise TypeError("Normalize takes no PIL images; put ToImage() and ToDtype(float32, scale=True) before it")
        if not all(self.std):
            raise ValueError(f"std is {self.std}, but images are divided by it")
        for pixels in sample.images:
            if not is_float(pixels.dtype):
                raise TypeError(
                    f"Normalize takes floats, but got {pixels.dtype}; put ToDtype(float32, scale=True) first"
                )
            mean = tuple(self.mean * pixels.channels if len(self.mean) == 1 else self.mean)
            std = tuple(self.std * pixels.channels if len(self.std) == 1 else self.std)
            if len(mean) != pixels.channels or len(std) != pixels.channels:
                raise ValueError(
                    f"mean is {self.mean} and std is {self.std}, but an image has {pixels.channels} channels"
                )
            if self.inplace and not pixels.is_own and pixels.is_settled():
                pixels.make_own(may_be_callers=True)
                pixels.apply(opp.normalize, mean, std, out=pixels.data)
            else:
                pixels.normalize(mean, std)


class ToImage(Transform):
    """Puts the channels of images first, as PyTorch has them, and keeps their values.

    If PyTorch has been imported, PIL's and NumPy's images become tensors. If torchvision has been too, they become its
    `tv_tensors.Image`.

    Examples
    --------
    >>> tuple(T.ToImage()(np.zeros((48, 64, 3), np.uint8)).shape)
    (3, 48, 64)
    """

    _takes_where = False
    _draws = 0

    def _run(self, sample: Sample, where: Where) -> None:
        for column in sample.pixel_columns:
            if column.kind != "mask":
                column.to_image()


class ToTensor(Transform):
    """Puts the channels of PIL's and NumPy's images first, and scales bytes to float32 from 0 to 1.

    If PyTorch has been imported, they become plain tensors.

    Examples
    --------
    >>> tensor = T.ToTensor()(np.full((48, 64, 3), 255, np.uint8))
    >>> tuple(tensor.shape), float(tensor.max())
    ((3, 48, 64), 1.0)
    """

    _takes_where = False
    _draws = 0

    def _run(self, sample: Sample, where: Where) -> None:
        for column in sample.pixel_columns:
            if column.kind == "pil" or issubclass(column.source_type, np.ndarray):
                column.to_tensor()
                if column.pixels.dtype == "uint8":
                    column.pixels.rescale("float32")
