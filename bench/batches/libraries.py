"""The peers that need not be installed. One that is not is None."""

import importlib
from types import SimpleNamespace
from typing import Any

from torch import Tensor


def optional(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except (ImportError, RuntimeError):
        return None


tv, tv_ops = optional("torchvision.transforms.v2.functional"), optional("torchvision.ops")
cupy, ndi, cv = optional("cupy"), optional("cupyx.scipy.ndimage"), optional("cvcuda")


def for_cvcuda(x: Any, layout: str) -> Any:
    if layout == "images":
        return cv.as_images([on_default_stream(image) for image in x], cv.Format.RGB8)
    return cv.as_tensor(on_default_stream(x if x.ndim == len(layout) else x[..., None]), layout)


def on_default_stream(x: Tensor) -> Any:
    """Unless it is told the stream, CV-CUDA waits for the whole device in every call."""
    return SimpleNamespace(owner=x, __cuda_array_interface__=x.__cuda_array_interface__ | {"version": 3, "stream": -1})
