"""Augmentation with the names and the arguments of `torchvision.transforms.v2`, for whole batches.

Each image of a batch, or of a list of images of any sizes, gets parameters of its own, and its masks, boxes and
keypoints follow it. Arrays are PyTorch's, NumPy's or CuPy's, on the CPU or a GPU; PIL images work too.
docs/transforms.md has the rules.
"""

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
