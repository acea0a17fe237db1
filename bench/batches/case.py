"""What a row of the table is made of."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import torch
from torch import Tensor

Run = Callable[..., Any]


@dataclass(frozen=True)
class Maker:
    """Makes a row's tensors. On the CPU, which serves only to try the rows out, a batch has at most 3 images."""

    device: str

    def count(self, images: int) -> int:
        return images if self.device == "cuda" else min(images, 3)

    def image(self, *shape: int, dtype: torch.dtype = torch.uint8) -> Tensor:
        """Noise over the range of an integer dtype, or else from 0 to 1."""
        if dtype.is_floating_point:
            return torch.rand(shape, dtype=dtype, device=self.device)
        return torch.randint(torch.iinfo(dtype).max + 1, shape, dtype=torch.int32, device=self.device).to(dtype)

    def batch(self, images: int, *shape: int, dtype: torch.dtype = torch.uint8) -> Tensor:
        return self.image(self.count(images), *shape, dtype=dtype)

    def floats(self, numbers: Any) -> Tensor:
        return torch.tensor(numbers, dtype=torch.float32, device=self.device)


@dataclass(frozen=True)
class Case:
    """One job. Each contender is a function of what `inputs` makes, and returns the result."""

    inputs: Callable[[], list[Any]]
    ours: Run
    eager: Run
    _: KW_ONLY
    #: What torch.compile is given, if a form other than `eager` suits it better.
    fused: Run | None = None
    compiles: bool = True
    vision: Run | None = None
    ndimage: Run | None = None
    cvcuda: Run | None = None
    #: What CV-CUDA is told of the tensors. With "images", it gets a batch or a list of RGB bytes as separate images.
    layout: str = "NCHW"
    tolerance: float = 0
    #: The share of the values that may be further apart.
    outliers: float = 0


ROWS: dict[str, Callable[[Maker], Case]] = {}


def row(build: Callable[[Maker], Case]) -> Callable[[Maker], Case]:
    ROWS[build.__name__] = build
    return build
