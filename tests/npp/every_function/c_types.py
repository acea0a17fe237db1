"""NPP's types in ctypes."""

import ctypes
import re
from functools import cache

import numpy as np


@cache
def struct(*fields):
    return type("Struct", (ctypes.Structure,), {"_fields_": [(f"f{i}", field) for i, field in enumerate(fields)]})


INT, FLOAT, POINTER = ctypes.c_int, ctypes.c_float, ctypes.c_void_p
Size = struct(INT, INT)
Rect = struct(INT, INT, INT, INT)
Descriptor = struct(POINTER, INT, Size)
Context = struct(POINTER, INT, INT, INT, INT, ctypes.c_size_t, INT, INT, ctypes.c_uint, INT)

_NAMED = {
    "double": ctypes.c_double,
    "size_t": ctypes.c_size_t,
    "unsigned int": ctypes.c_uint,
    "NppiSize": Size,
    "NppiPoint": Size,
    "NppiRect": Rect,
    "NppiPoint32f": struct(FLOAT, FLOAT),
    "NppPointPolar": struct(FLOAT, FLOAT),
    "NppiHOGConfig": struct(INT, INT, INT, Size),
}


def context_of_gpu(cupy):
    """With the default stream, and the properties of the first GPU, which NVIDIA's functions rely on."""
    gpu = cupy.cuda.runtime.getDeviceProperties(0)
    limits = (gpu[key] for key in ("multiProcessorCount", "maxThreadsPerMultiProcessor", "maxThreadsPerBlock"))
    return Context(None, 0, *limits, gpu["sharedMemPerBlock"], gpu["major"], gpu["minor"])


def element(c_type):
    """The NumPy type of an NPP number or of its parts, and how many parts it has. A struct counts as ints."""
    if match := re.fullmatch(r"Npp(\d+)([usf])(c?)", c_type):
        bits, kind, is_complex = match.groups()
        return np.dtype(f"{kind.replace('s', 'i')}{int(bits) // 8}"), 2 if is_complex else 1
    return np.dtype({"double": "f8", "size_t": "u8", "void": "u1", "NppPointPolar": "f4"}.get(c_type, "i4")), 1


def by_value(c_type, value):
    if c_type in _NAMED:
        return _NAMED[c_type](*value) if isinstance(value, tuple) else _NAMED[c_type](value)
    dtype, parts = element(c_type)
    part = np.ctypeslib.as_ctypes_type(dtype)
    return struct(part, part)(int(value), 1) if parts == 2 else part(value if dtype.kind == "f" else int(value))
