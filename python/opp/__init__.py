"""Open Performance Primitives: image and signal operations for NumPy, PyTorch, CuPy and JAX arrays.

A function runs where its array lives, on the CPU or on the caller's current CUDA stream, and returns the same kind of
array, or fills `out=`. Two dimensions are HW. With three or four, channels come last if that axis has at most 4, and
otherwise first; `layout=` says anything else. The examples assume `import numpy as np, opp`.
"""

from . import _core
from ._arithmetic import add, divide, multiply, subtract
from ._exchange import convert, copy, merge_channels, pad, split_channels
from ._frames import convert_color, placement, preprocess
from ._geometry import mirror, resize
from ._runtime import info, set_cpu_instruction_set, set_cpu_threads
from ._warps import compact_map, fit_matrix, remap, rotate, sample, warp

__version__ = _core.version()

__all__ = [
    "add",
    "compact_map",
    "convert",
    "convert_color",
    "copy",
    "divide",
    "fit_matrix",
    "info",
    "merge_channels",
    "mirror",
    "multiply",
    "pad",
    "placement",
    "preprocess",
    "remap",
    "resize",
    "rotate",
    "sample",
    "set_cpu_instruction_set",
    "set_cpu_threads",
    "split_channels",
    "subtract",
    "warp",
]
