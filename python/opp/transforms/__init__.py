"""Augmentation for training, with the names and the arguments of `torchvision.transforms.v2`, for whole batches.

Make a transform, and call it with a sample: an image, or any nest of tuples, lists and dicts that holds one. Each image
of a batch, or of a list of images of any sizes, gets random parameters of its own, and its masks, boxes and keypoints
follow it. Arrays are PyTorch's, NumPy's or CuPy's, on the CPU or a GPU, and PIL images work too.

As in torchvision, a `size` is `(height, width)`. The examples assume `import numpy as np, opp.transforms as T`.
"""

from .._docstrings import fill_in
from ._arguments import InterpolationMode
from ._colors import (
    ColorJitter,
    GaussianBlur,
    GaussianNoise,
    RandomAutocontrast,
    RandomEqualize,
    RandomErasing,
    RandomGrayscale,
    RandomPosterize,
    RandomSolarize,
)
from ._conversions import Normalize, ToDtype, ToImage, ToTensor
from ._crops import CenterCrop, RandomCrop, RandomHorizontalFlip, RandomResizedCrop, RandomVerticalFlip, Resize
from ._markers import BoundingBoxes, Image, KeyPoints, Mask
from ._transform import Compose, RandomApply
from ._warps import RandomAffine, RandomPerspective, RandomRotation

__all__ = [
    "BoundingBoxes",
    "CenterCrop",
    "ColorJitter",
    "Compose",
    "GaussianBlur",
    "GaussianNoise",
    "Image",
    "InterpolationMode",
    "KeyPoints",
    "Mask",
    "Normalize",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomPerspective",
    "RandomPosterize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSolarize",
    "RandomVerticalFlip",
    "Resize",
    "ToDtype",
    "ToImage",
    "ToTensor",
]

fill_in(globals(), __all__)
