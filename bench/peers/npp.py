"""NPP's C API on PyTorch's tensors."""

import ctypes
from typing import Any

import torch


def ints(*values: int) -> ctypes.Structure:
    fields = [(f"field{i}", ctypes.c_int) for i in range(len(values))]
    return type("Ints", (ctypes.Structure,), {"_fields_": fields})(*values)  # type: ignore[no-any-return]


class Context(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device", ctypes.c_int * 4),
        ("shared", ctypes.c_size_t),
        ("rest", ctypes.c_int * 4),
    )


class Npp:
    """One set of libraries with NPP's C API."""

    def __init__(self, pattern: str) -> None:
        self.libraries = {
            name: ctypes.CDLL(pattern.format(name)) for name in ("ig", "icc", "idei", "ial", "if", "itc", "ist")
        }
        gpu = torch.cuda.get_device_properties(0)
        device = (0, gpu.multi_processor_count, gpu.max_threads_per_multi_processor, 1024)
        self.context = Context(None, device, 48 << 10, (gpu.major, gpu.minor, 0, 0))

    def call(self, library: str, name: str, *arguments: Any) -> None:
        self.context.stream = torch.cuda.current_stream().cuda_stream
        if status := getattr(self.libraries[library], f"nppi{name}_Ctx")(*arguments, self.context):
            raise SystemExit(f"nppi{name} returned {status}")


def rows_of(image: Any) -> tuple[ctypes.c_void_p, int]:
    return ctypes.c_void_p(image.data_ptr()), image.stride(0) * image.element_size()


def size_of(image: Any) -> ctypes.Structure:
    return ints(image.shape[1], image.shape[0])


def pointers(*planes: Any) -> Any:
    return (ctypes.c_void_p * len(planes))(*(plane.data_ptr() for plane in planes))
