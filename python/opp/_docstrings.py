"""The descriptions of parameters that many functions share, and the means to fill them into docstrings.

A line such as `{layout, out}` in a docstring stands for those entries of _TEXT, which may use earlier ones likewise.
"""

import functools
import re
from collections.abc import Iterable
from typing import Any

_TEXT = """
[src]
src : array or list of arrays
    An image, a batch or a list of images.
[any_src]
src : array or list of arrays
    A signal, an image or a volume, or a batch or a list of those.
[mask_src]
src : array or list of arrays
    A mask or labels, as bool or any integers: an image or a volume of one channel, or a batch or a list of those.
[frames]
src : array, tuple of arrays, or list of those
    A frame. One of several planes is a tuple of them, or one array with the planes one after another, as OpenCV has
    it. A leading axis makes a batch, and so does a list of frames, which may differ in size.
[layout]
layout : {"W", "HW", "HWC", "CHW", "NHW", "NHWC", "NCHW"}, optional
    What the axes are: N for the images of a batch, H for rows, W for columns and C for channels. By default two
    axes are HW, and with more the channels come last or first, whichever of those axes has at most 4.
[any_layout]
{layout}
    A volume needs one of "DHW", "DHWC", "CDHW", "NDHW", "NDHWC" and "NCDHW", where D is its slices.
[out]
out : array or list of arrays, optional
    Where to store the result. It must not overlap the source. By default the result is a new array of the source's
    library, on its device.
[in_place]
out : array or list of arrays, optional
    Where to store the result, which may be the source itself. By default it is a new array of the source's library,
    on its device.
[frames_out]
out : array, tuple of arrays, or list of those, optional
    Where to store the result, in any form that `src` may have. By default it is new, with a tuple for several
    planes.
[dtype]
dtype : dtype, optional
    The type of the result, by default that of `out`, or else of `src`. Integers are rounded, and saturate.
[like_src]

Returns
-------
array or list of arrays
    The result, which has the shape of the source.
[operand]
value : array, number or sequence of numbers
    An array of any dtype, which broadcasts as in NumPy; or one number, one for each channel, or an `opp.each()` of
    either. A 1-D array that is as long as the channels has a number for each, wherever their axis is.
[rounding]
rounding : {"nearest_even", "nearest_away", "toward_zero", "nearest_toward_zero"}, default "nearest_even"
    How an integer result is rounded. These take 2.5 to 2, 3, 2 and 2, and 3.5 to 4, 4, 3 and 3.
[scaling]
shift : int, default 0
    The result is divided by `2 ** shift` before it is rounded, for fixed-point numbers. From -64 to 64 bits.
{rounding}
{any_layout}
{in_place}

Returns
-------
array or list of arrays
    The result. Integers are rounded once, and saturate at the limits of their dtype.
[arithmetic]
dtype : dtype, optional
    The type of the result, by default that of the first array with the most dimensions. An `out` must have it.
{scaling}
[mask_arithmetic]
dtype : dtype, optional
    The type of the result, by default that of the first array with the most dimensions. An `out` must have it. An
    array of bool counts as 0 and 1, and leaves the type to the other array. As in NumPy, two masks give bool, a
    mask and an integer int64, and a mask and a float gives floats, here float32.
{scaling}
[bits]
src : array or list of arrays
    A signal, an image or a volume of integers, or a batch or a list of those.
[bits_or_bools]
src : array or list of arrays
    A signal, an image or a volume of integers or of bool, or a batch or a list of those. Masks of bool give bool.
[bit_operand]
value : array, int or sequence of int
    The other bits: an array of the same dtype, one number, one for each channel, or an `opp.each()` of numbers.
    Beside uint8 or a number, True is 1 and the result is uint8. `multiply` applies a mask of bool to an image.
[bit_count]
count : array, int or sequence of int
    How many bits: an array of the same dtype, one number, one for each channel, or an `opp.each()` of numbers.
[limits]
below, above : float or sequence of float, optional
    The levels under which and over which values are replaced: one, one for each channel, or an `opp.each()` of
    either. Give one or both; by default there is no limit on that side.
below_value, above_value : float or sequence of float, optional
    The levels that replace them, by default `below` and `above` themselves.
[per_pixel]
per_pixel : bool, default False
    Gives one answer for each pixel, so that the result has no axis of channels.
[borders]
    What lies outside the image. To the left of `a b c`, "constant" has `fill`, "replicate" has `a a`, "wrap" has
    `b c`, "mirror" has `c b`, and "symmetric" has `b a`.
[border]
border : {"constant", "replicate", "wrap", "mirror", "symmetric"}, default "replicate"
{borders}
[constant_border]
border : {"constant", "replicate", "wrap", "mirror", "symmetric"}, default "constant"
{borders}
[fill]
fill : float or sequence of float, default 0
    The level of a constant border, or one for each channel.
[alpha]
alpha : {"independent", "straight"}, default "independent"
    With "straight", the last of two or four channels weights its pixel's colours, so that transparent pixels leave
    no fringe. Otherwise each channel is filtered by itself, which is right for premultiplied colours.
[no_alpha]
alpha : {"independent"}, default "independent"
    Each channel is filtered by itself. Only blurs, correlations and pyramids take "straight".
[window]
window : int or tuple of int
    The side of a square in pixels, or `(width, height)`, or an `opp.each()` of either.
[any_window]
{window}
    For a volume it is the side of a cube, or `(width, height, depth)`.
[surroundings]
{border}
{fill}
anchor : (int, int), optional
    The `(x, y)` in the window, in pixels, of the pixel that is computed. By default it is half the window's size,
    rounded down. Volumes and pyramids take none.
region : (int, int, int, int), optional
    Computes only the part `(x, y, width, height)` of an image, in pixels, and reads the real pixels around it. By
    default it is the whole image.
[filtering]
{surroundings}
{dtype}
{layout}
{out}
[picking]
{surroundings}
dtype : dtype, optional
    That of `src`, which is the default and the only choice.
{any_layout}
{out}
{no_alpha}
{like_src}
[element]
element : int, tuple of int, or array
    The structuring element: the side of a square in pixels, a rectangle's `(width, height)`, or a 2-D mask such as
    scikit-image's `disk(2)`. A volume takes `(width, height, depth)`, or a 3-D mask such as `ball(2)`.
[kernel]
kernel : 2-D array or nested sequences
    Rows of weights, up to 255 a side. A weight of 0 is left out, even over a NaN. A kernel on the GPU of `src` is
    read there, and its integers are limited to the range of int32.
divisor : float, default 1
    What the sum is divided by, with no unit. Integer weights and a divisor keep the sums of integers exact.
[derivative]
smoothing : {"sobel", "scharr", "prewitt"}, default "sobel"
    How a derivative is smoothed across its direction: by 1 2 1, by 3 10 3, or by 1 1 1.
[derivative_size]
size : int, default 3
    The side of the derivative's kernel in pixels: 3, or for "sobel" also 5 or 7.
[norm]
norm : {"l2", "l1", "infinity"}, default "l2"
    The length of a gradient: Euclidean, the sum of the two magnitudes, or the larger of them.
[cubic]
cubic : (float, float), default (0.0, 0.5)
    Mitchell and Netravali's B and C for the cubic filter, each from 0 to 1. The default is Catmull-Rom, as in
    Pillow. OpenCV's is `(0, 0.75)`.
[filter]
filter : {"nearest", "linear", "cubic", "lagrange", "lanczos3", "lanczos4", "area"}, default "linear"
    How pixels are interpolated. "lagrange" is the cubic through four points, and "area" is the mean of what a new
    pixel covers.
antialias : bool, optional
    Widens the filter by the ratio of the sizes, so that fine detail is averaged and does not alias. By default it
    is on if any axis shrinks, but not for "nearest" or "area".
[resizing]
{filter}
centers : {"half_pixel", "origin", "corners"}, default "half_pixel"
    What the two images have in common: their outer edges, the centre of the first pixel, or the centres of the
    first and the last, as with PyTorch's `align_corners=True`.
{cubic}
pass_order : {"automatic", "horizontal_first"}, default "automatic"
    The order of the two passes, which shows in the rounding of antialiased uint8. "automatic" gives the bytes of
    Pillow 13, and "horizontal_first" those of earlier Pillows.
[precision]
precision : {"exact", "fast"}, default "exact"
    "fast" lets the GPU's texture unit, whose weights have 8 bits, do the linear filtering of a CUDA array. It
    changes nothing for other arrays.
[warping]
filter : {"nearest", "linear", "cubic", "lagrange", "lanczos3", "lanczos4"}, default "linear"
    How pixels are interpolated; nothing is antialiased. bool and 64-bit integers need "nearest", and volumes have
    no Lanczos filter.
{cubic}
{constant_border}
{fill}
keep_outside : bool, default False
    Leaves a pixel of `out` as it is if its position lies outside `src`, as for pasting into a panorama.
{precision}
{alpha}
[maps]
map1 : array
    The positions in the source, in pixels: H x W x 2 pairs of x and y, or H x W of x alone. They are floats or
    integers of 32 or 64 bits.
map2 : array, optional
    H x W of y, if `map1` has only x. By default `map1` has both.
[matrix]
matrix : {"bt601", "bt709", "bt2020"} or (float, float), optional
    The standard of YUV, or its luma factors `(kr, kb)`. By default it is "bt709" for YUV of limited range in a
    frame from 1280 pixels wide or over 576 high, as video players assume, and otherwise "bt601".
[range]
range : {"limited", "full"}, default "limited"
    Whether an 8-bit Y runs from 16 to 235, as in video, or from 0 to 255, as in JPEG.
[chroma_siting]
chroma_siting : {"left", "center", "top_left"}, default "left"
    Where a sample of U and V lies in its block of pixels: as in H.264 and HEVC, as in JPEG, or as in BT.2020.
[src_bits]
src_bits : int, default 16
    How many low bits of a uint16 source count, such as 10 or 12.
[transfer]
transfer : {"srgb", "bt709", "linear", "bt1886", "pq", "hlg"}, default "srgb"
    The curve. A light of 1 is 10,000 cd/m² for "pq", and the scene's peak for "hlg". These two clip to the range
    from 0 to 1.
[decoding]
{matrix}
{range}
chroma_filter : {"box", "point", "linear"}, default "box"
    How U and V change their resolution. With "box" a sample serves its whole block, and is made as the block's
    mean. "point" makes it from the block's first pixel, and "linear" interpolates both ways.
{chroma_siting}
transfer : {"srgb", "bt709", "linear", "bt1886", "pq", "hlg"}, default "srgb"
    The curve of the RGB that is converted from or to "xyz", "lab" or "luv".
demosaicing : {"malvar", "directional"}, default "malvar"
    How a Bayer mosaic is interpolated: by the 5 x 5 filters of Malvar, He and Cutler, or as NPP does it.
{src_bits}
[raw]
packing : {"raw10", "raw12"}, optional
    Says that a mosaic or gray comes as bytes, packed as in MIPI CSI-2. It then stands for the uint16 that those
    hold. By default a frame is not packed.
black_level : int, default 0
    The level that a mosaic or gray has for no light, which becomes 0.
[fit]
fit : {"letterbox", "letterbox_top_left", "stretch"}, default "letterbox"
    Keeps the picture's proportions and centres it; keeps them and pads on the right or below; or fills the result.
[canvas]
out : array, tuple of arrays, or list of those
    The frame or the frames to draw on, in any form that `convert_color` takes: uint8, uint16, or floats of up to 32
    bits.
[canvas_format]
format : str, optional
    The pixel format of `out`, such as "bgr" or "nv12". By default it is gray, RGB or RGBA, by the number of
    channels.
{matrix}
{range}
bits : int, default 16
    How many low bits of a uint16 frame count.
{layout}

Returns
-------
array, tuple or list
    `out` itself.
[counted]
mask : array, optional
    Leaves out the pixels where it is 0. It is uint8 or bool, and broadcasts; with fewer dimensions than `src` it
    has no axis of channels. By default all pixels count.
[pool_channels]
pool_channels : bool, default False
    Gives one result for all channels together, and not one for each.
[level_bins]
bins : int, optional
    The number of bins, from 2 to 65,536, which divide the range from the lowest finite value to the highest. By
    default each level of an integer dtype has its own, and floats have 256.
[connectivity]
connectivity : {4, 8, 6, 18, 26}, optional
    How many neighbours a pixel has: 4 or 8 in an image, and 6, 18 or 26 in a volume. By default it is the most.
[spacing]
spacing : float or tuple of float, optional
    The size of a pixel, `(x, y)`, or of a voxel, `(x, y, z)`, in any unit, such as micrometres. By default it is 1.
[flooding]
low, high : float or sequence of float, default 0
    The range of levels that the flood passes, with both ends. Each is one number, one for each channel, or an
    `opp.each()` of either. All channels of a pixel must lie in it.
relative : bool, default True
    Adds the seed's own value to `low` and `high`.
connectivity : {4, 8}, default 4
    How many neighbours a pixel has.
{layout}
[seed]
seed : (int, int)
    The `(x, y)` of the pixel to start from, or an `opp.each()` of those. One in GPU memory that lies outside its
    image gives an empty region.
[sites]
low, high : float, default 0
    The sites are the pixels with levels from `low` to `high`, and so by default the zeros. Each may be an
    `opp.each()`.
[label_dtype]
dtype : dtype, optional
    The type of the labels, which has 32 or 64 bits. By default it is that of `out`, or else int32.
[sum_dtype]
dtype : dtype, optional
    The type of the sums, by default float64 for floats, uint64 for uint64, and int64 for bool and other integers.
[chunked_layout]
layout : {"HW", "DHW"}, optional
    What the last axes are: an image or a volume. Each index of the axes before them is worked on by itself. By
    default two dimensions are "HW", and five are time, channel and "DHW".
[p]
p : float, default 0.5
    The probability that an image is changed, from 0 to 1.
[size]
size : int or (int, int)
    The side of a square result in pixels, or its `(height, width)`.
[interpolation]
interpolation : InterpolationMode, default InterpolationMode.BILINEAR
    How images are interpolated. Masks always take the nearest pixel.
[nearest_interpolation]
interpolation : InterpolationMode, default InterpolationMode.NEAREST
    How images are interpolated: NEAREST, BILINEAR or BICUBIC. Masks always take the nearest pixel.
[antialias]
antialias : bool, default True
    Widens the filter when an image shrinks, so that fine detail does not alias. It is always on for PIL images.
[outside]
fill : float, sequence of float, or dict, default 0
    The level of the pixels that come from outside the image, or one for each channel. A dict has such a value for
    each type of input, and under "others" for the rest.
[degrees]
degrees : float or (float, float)
    The range of the angle, in degrees. One number stands for `(-degrees, degrees)`.
[center]
center : (float, float), optional
    The `(x, y)` to turn about, in pixels from the top left corner. By default it is the middle of the image.
[canvas_size]
canvas_size : (int, int), optional
    The `(height, width)` of the image, in pixels. By default it is that of the sample's image.
"""

_, *_PARTS = re.split(r"\n\[(\w+)\]\n", _TEXT.rstrip())
_ENTRIES = dict(zip(_PARTS[::2], _PARTS[1::2], strict=True))
_REFERENCE = re.compile(r"\n( *)\{([\w, ]+)\}(?=\n|$)")


@functools.cache
def _entry(name: str, indent: str) -> str:
    return _filled(f"\n{_ENTRIES[name]}").replace("\n", f"\n{indent}")


def _filled(text: str) -> str:
    return _REFERENCE.sub(lambda line: "".join([_entry(name, line[1]) for name in line[2].split(", ")]), text)


def fill_in(module: dict[str, Any], names: Iterable[str]) -> None:
    """Completes the docstrings of a module's public names. Under `python -OO` there are none."""
    for name in names:
        if text := module[name].__doc__:
            module[name].__doc__ = _filled(text)
