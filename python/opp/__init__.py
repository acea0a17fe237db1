"""Open Performance Primitives: image and signal operations for NumPy, PyTorch, CuPy and JAX arrays.

A function runs where its array lives, on the CPU or on the caller's current CUDA stream. It returns the same kind of
array, or fills `out=`. It takes one image, a batch with a leading axis, or a list of images of any sizes, and
`opp.each()` gives an argument a value for each image.

An array of two dimensions is one image, of rows and columns. With three or four, the channels come last or first,
whichever of those axes has at most 4. Where both have, as in 3 x 80 x 4, and for anything else, say `layout=`.
Positions and sizes have x first: a point is `(x, y)`, and a box is `(x, y, width, height)`. A level is a pixel's value
as it is stored, such as 0 to 255 in uint8.

`opp.transforms` augments images for training, and `opp.dask` works on images that are larger than memory. The examples
assume `import numpy as np, opp`.
"""

from . import _alpha, _arithmetic, _core, _dispatch, _docstrings, _logic, _threshold
from ._alpha import *  # noqa: F403
from ._arithmetic import *  # noqa: F403
from ._augmentation import add_noise, adjust_color, fill_boxes
from ._cameras import undistortion_map
from ._colors import apply_curves, from_linear, lookup, lookup_3d, to_linear, twist_color
from ._drawing import draw_boxes, draw_overlay
from ._each import each
from ._exchange import convert, copy, copy_where, fill, merge_channels, pad, shuffle_channels, split_channels, transpose
from ._features import canny, harris_response, hog, hough_lines
from ._filters import (
    adaptive_threshold,
    bilateral_filter,
    box_filter,
    convolve,
    correlate,
    differentiate,
    fixed_filter,
    gaussian_blur,
    gradient,
    pyramid_down,
    pyramid_up,
    separable_filter,
    unsharp_mask,
    wiener_filter,
    window_sum,
)
from ._frames import convert_color, placement, preprocess
from ._fuse import fuse
from ._geometry import mirror, resize
from ._levels import clahe, equalize, otsu_threshold, percentile
from ._logic import *  # noqa: F403
from ._morphology import dilate, erode, median_filter, morphology, rank_filter
from ._pipeline import Margin, Pipeline, Placeholder
from ._regions import (
    compress_labels,
    distance_transform,
    find_contours,
    flood,
    flood_fill,
    label,
    measure_regions,
    nearest_sites,
)
from ._runtime import info, set_cpu_instruction_set, set_cpu_threads
from ._segmentation import fill_holes, local_maxima, remove_small_regions, watershed
from ._similarity import match_template, ssim
from ._statistics import histogram, integral, measure, radial_profile, running_sum, window_deviation
from ._threshold import *  # noqa: F403
from ._video import primaries_matrix, resize_frame, tone_map
from ._warps import compact_map, fit_matrix, remap, rotate, sample, warp

__version__ = _core.version()

__all__ = [
    "Margin",
    "Pipeline",
    "Placeholder",
    "adaptive_threshold",
    "add_noise",
    "adjust_color",
    "apply_curves",
    "bilateral_filter",
    "box_filter",
    "canny",
    "clahe",
    "compact_map",
    "compress_labels",
    "convert",
    "convert_color",
    "convolve",
    "copy",
    "copy_where",
    "correlate",
    "differentiate",
    "dilate",
    "distance_transform",
    "draw_boxes",
    "draw_overlay",
    "each",
    "equalize",
    "erode",
    "fill",
    "fill_boxes",
    "fill_holes",
    "find_contours",
    "fit_matrix",
    "fixed_filter",
    "flood",
    "flood_fill",
    "from_linear",
    "fuse",
    "gaussian_blur",
    "gradient",
    "harris_response",
    "histogram",
    "hog",
    "hough_lines",
    "info",
    "integral",
    "label",
    "local_maxima",
    "lookup",
    "lookup_3d",
    "match_template",
    "measure",
    "measure_regions",
    "median_filter",
    "merge_channels",
    "mirror",
    "morphology",
    "nearest_sites",
    "otsu_threshold",
    "pad",
    "percentile",
    "placement",
    "preprocess",
    "primaries_matrix",
    "pyramid_down",
    "pyramid_up",
    "radial_profile",
    "rank_filter",
    "remap",
    "remove_small_regions",
    "resize",
    "resize_frame",
    "rotate",
    "running_sum",
    "sample",
    "separable_filter",
    "set_cpu_instruction_set",
    "set_cpu_threads",
    "shuffle_channels",
    "split_channels",
    "ssim",
    "to_linear",
    "tone_map",
    "transpose",
    "twist_color",
    "undistortion_map",
    "unsharp_mask",
    "warp",
    "watershed",
    "wiener_filter",
    "window_deviation",
    "window_sum",
]
# The pointwise modules list their own functions, so that a new one changes only its module.
__all__ += _alpha.__all__
__all__ += _arithmetic.__all__
__all__ += _logic.__all__
__all__ += _threshold.__all__

_docstrings.fill_in(globals(), __all__)
_dispatch.install(globals(), __all__)

# It calls the functions above by their public names.
from . import transforms as transforms  # noqa: E402
