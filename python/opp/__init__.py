"""Open Performance Primitives: image and signal operations for NumPy, PyTorch, CuPy and JAX arrays.

A function runs where its array lives, on the CPU or on the caller's current CUDA stream, and returns the same kind of
array, or fills `out=`. Two dimensions are HW. With three or four, channels come last if that axis has at most 4, and
otherwise first; `layout=` says anything else. The examples assume `import numpy as np, opp`.
"""

from . import _core
from ._alpha import composite, premultiply, unpremultiply
from ._arithmetic import (
    absolute,
    absolute_difference,
    accumulate,
    add,
    arctan,
    cauchy,
    cbrt,
    decibels,
    divide,
    exp,
    log,
    multiply,
    multiply_add,
    multiply_normalized,
    normalize,
    sqrt,
    square,
    subtract,
    weighted_sum,
)
from ._colors import apply_curves, from_linear, lookup, lookup_3d, to_linear, twist_color
from ._exchange import convert, copy, copy_where, fill, merge_channels, pad, shuffle_channels, split_channels, transpose
from ._frames import convert_color, placement, preprocess
from ._geometry import mirror, resize
from ._logic import bitwise_and, bitwise_not, bitwise_or, bitwise_xor, shift_left, shift_right
from ._runtime import info, set_cpu_instruction_set, set_cpu_threads
from ._threshold import compare, in_range, threshold, threshold_difference
from ._warps import compact_map, fit_matrix, remap, rotate, sample, warp

__version__ = _core.version()

__all__ = [
    "absolute",
    "absolute_difference",
    "accumulate",
    "add",
    "apply_curves",
    "arctan",
    "bitwise_and",
    "bitwise_not",
    "bitwise_or",
    "bitwise_xor",
    "cauchy",
    "cbrt",
    "compact_map",
    "compare",
    "composite",
    "convert",
    "convert_color",
    "copy",
    "copy_where",
    "decibels",
    "divide",
    "exp",
    "fill",
    "fit_matrix",
    "from_linear",
    "in_range",
    "info",
    "log",
    "lookup",
    "lookup_3d",
    "merge_channels",
    "mirror",
    "multiply",
    "multiply_add",
    "multiply_normalized",
    "normalize",
    "pad",
    "placement",
    "premultiply",
    "preprocess",
    "remap",
    "resize",
    "rotate",
    "sample",
    "set_cpu_instruction_set",
    "set_cpu_threads",
    "shift_left",
    "shift_right",
    "shuffle_channels",
    "split_channels",
    "sqrt",
    "square",
    "subtract",
    "threshold",
    "threshold_difference",
    "to_linear",
    "transpose",
    "twist_color",
    "unpremultiply",
    "warp",
    "weighted_sum",
]
