"""The values and statuses of functions of one image that the recorded calls leave out."""

import ctypes

import numpy as np
import pytest
from by_hand import each_function, format_of, pointers_to, size_of, with_step
from every_function.c_types import FLOAT, INT, Rect, Size, struct
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.interpolate import RegularGridInterpolator

TwoFloats = struct(FLOAT, FLOAT)
NO_IMAGE = (None, 0)


@each_function(r"nppiLUT_Trilinear_.*")
def test_a_cube_is_interpolated_between_uneven_levels(api, noise, name):
    levels = [np.uint8(values) for values in ([0, 100, 255], [0, 255], [0, 30, 90, 255])]
    cube, pixels, old = noise((4, 2, 3, 4)), noise((9, 37, 4)), noise((9, 37, 4))
    src, dst = api.put(pixels), api.put(pixels if "IR" in name else old)
    images = [with_step(dst)] if "IR" in name else [with_step(src), with_step(dst)]
    api(name, *images, size_of(dst), api.put(cube), pointers_to(levels), np.int32([3, 2, 4]))
    lookup = RegularGridInterpolator([1.0 * values for values in levels[::-1]], 1.0 * cube[..., :3])
    assert_allclose(api.get(dst)[..., :3], lookup(1.0 * pixels[..., 2::-1]), atol=1)
    assert_array_equal(api.get(dst)[..., 3], (old if name.endswith("AC4R") else pixels)[..., 3])


@each_function(r"nppiRGBToCbYCr422Gamma_.*")
def test_gamma_is_applied_before_the_conversion(api, noise, name):
    src, encoded = api.put([noise((9, 38, 3))] * 2)
    dst, expected = api.put(np.zeros((2, 9, 38, 2), np.uint8))
    api(name, with_step(src), with_step(dst), size_of(dst))
    api("nppiGammaFwd_8u_C3IR", with_step(encoded), size_of(dst))
    api("nppiRGBToCbYCr422_8u_C3C2R", with_step(encoded), with_step(expected), size_of(dst))
    assert_array_equal(api.get(dst), api.get(expected))


@each_function(r"nppiAlphaCompColorKey_.*")
def test_the_key_shows_the_second_image_and_the_rest_is_composited(api, noise, name):
    key, (first, second) = np.uint8([9, 8, 7, 6]), noise((2, 9, 37, 4))
    first[::2, ::3] = key
    first[1, 1] = [9, 8, 0, 6]
    a, b, dst = api.put([first, second, np.zeros_like(first)])
    over = 0
    api(name, with_step(a), 200, with_step(b), 100, with_step(dst), size_of(dst), key, over)
    # Each product is in 256ths, and rounds its ties down.
    second_weight = (100 * (256 - 200) + 127) >> 8
    blend = ((200 * first.astype(int) + 127) >> 8) + ((second_weight * second.astype(int) + 127) >> 8)
    is_key = (first == key).all(-1)
    assert_array_equal(api.get(dst)[is_key], second[is_key])
    assert_array_equal(api.get(dst)[~is_key, :3], blend[~is_key, :3])


@each_function(r"nppiFusedAbsDiff_Threshold_GTVal.*")
@pytest.mark.parametrize(("data_type", "dtype"), [(0, "u1"), (2, "u2"), (3, "i2"), (9, "f4")])
@pytest.mark.parametrize(("layout", "channels", "changed"), [(0, 1, 1), (2, 3, 3), (3, 4, 4), (4, 4, 3)])
def test_a_large_difference_is_replaced(api, noise, name, data_type, dtype, layout, channels, changed):
    # NVIDIA's refuses layout 3, which has four channels and no alpha.
    first, second, old = noise((3, 9, 37, channels), dtype)
    levels, values = np.array([[50, 90, 20, 130], [1, 2, 3, 4]], dtype)
    a, b, dst = api.put([first, second, old])
    images = [a, b] if name.endswith("_I") else [a, b, dst]
    dst, expected = (a, first.copy()) if name.endswith("_I") else (dst, old)
    api(name, data_type, layout, *map(with_step, images), size_of(a), levels, values)
    difference = abs(1.0 * first - second)[..., :changed]
    expected[..., :changed] = np.where(difference > levels[:changed], values[:changed], difference)
    assert_array_equal(api.get(dst), expected)


@each_function(r"nppiEllipticalRadialProfile_.*")
def test_a_profile_has_the_count_mean_and_deviation_of_each_ring(api, noise, name):
    pixels, (center_x, center_y) = noise((31, 40), np.float32), (17.3, 14.6)
    stretch, angle = 1.5, 0.4
    src, rings = api.put(pixels), api.put(np.zeros((12, 3), np.float32))
    api(name, with_step(src), size_of(src), TwoFloats(center_x, center_y), stretch, angle, rings, 12)
    y, x = np.indices(pixels.shape) - np.reshape([center_y, center_x], (2, 1, 1))
    # The long axis is turned clockwise from the vertical, and y grows downward.
    along, across = x * np.sin(angle) - y * np.cos(angle), x * np.cos(angle) + y * np.sin(angle)
    members = [pixels[np.hypot(along / stretch, across).astype(int) == ring] for ring in range(12)]
    assert api.get(rings)[:, 0].view(np.int32).tolist() == list(map(len, members))
    assert_allclose(api.get(rings)[:, 1:], [(ring.mean(), ring.std()) for ring in members], 1e-5)


@each_function(r"nppiFloodFill(Range|Gradient)?(Boundary)?_.*")
@pytest.mark.parametrize(("norm", "connectivity"), [(1, 1), (0, 2)], ids=["sides", "corners"])
def test_a_fill_paints_the_region_of_its_seed(api, noise, name, norm, connectivity):
    dtype, channels = format_of(name)
    # Most patches of 3 x 3 pixels have the seed's value, and others lie just inside or outside the bounds.
    offsets = np.array([0] * 6 * channels + [-2, -1, 2, 3])[noise((10, 14, channels), top=6 * channels + 4)]
    offsets = offsets.repeat(3, 0).repeat(3, 1)
    offsets[12:18, 18:24] = 0
    seed = np.array([50, 60, 70])[:channels]
    pixels = (seed + offsets).astype(dtype)
    low, high = (-1, 2) if "Range" in name or "Gradient" in name else (0, 0)
    inner, outer = np.array([[101, 102, 103], [201, 202, 203]])[:, :channels]
    constants = [seed + low, seed + high] if "Range" in name else [[-low] * 3, [high] * 3] if low else []
    constants += [inner, outer] if "Boundary" in name else [inner]
    constants = [int(values[0]) if channels == 1 else np.array(values, dtype) for values in constants]
    image, region = api.put(pixels), np.zeros(8, np.int32)
    api(name, with_step(image), Size(20, 14), *constants, norm, size_of(image), region, api.scratch)

    is_in_bounds = ((offsets >= low) & (offsets <= high)).all(-1)
    labels, _ = ndimage.label(is_in_bounds, ndimage.generate_binary_structure(2, connectivity))
    filled = labels == labels[14, 20]
    pixels[filled] = outer if "Boundary" in name else inner
    pixels[ndimage.minimum_filter(filled, 3, mode="nearest")] = inner
    assert_array_equal(api.get(image), pixels)
    ys, xs = filled.nonzero()
    assert region[: 5 + channels].tolist() == [xs.min(), ys.min(), xs.max(), ys.max(), len(xs), *seed]


@each_function(r"nppiSignedDistanceTransform(Abs)?PBA_.*")
def test_a_signed_distance_is_that_to_a_straight_edge(api, name):
    src_type = format_of(name)[0]
    dst_type = np.float64 if "64f" in name else np.float32
    number, shift = (np.ctypeslib.as_ctypes_type(dtype) for dtype in (src_type, dst_type))
    # Rows from 41 are covered, and the lower quarter of row 40, so that the edge is at 40.25.
    y = np.indices((64, 70))[0]
    src, dst = api.put((y - 39.75).clip(0, 1).astype(src_type)), api.put(np.zeros(y.shape, dst_type))
    scratch = [api.scratch, None] if "64f" in name else [api.scratch]
    api(name, with_step(src), number(0.5), shift(0), shift(0), *[NO_IMAGE] * 3, with_step(dst), size_of(src), *scratch)
    assert_allclose(api.get(dst), y - 40.25, atol=1e-5)


@each_function(r"nppiFilterHoughLine(Region)?_.*")
def test_lines_come_strongest_first_and_only_from_the_region(api, name):
    # NVIDIA's refuses so large an angle step, and gives its lines in any order.
    pixels = np.zeros((64, 64), np.uint8)
    pixels[:, 40] = pixels[10, :60] = 255
    src, lines, count = api.put(pixels), api.put(np.zeros((9, 2), np.float32)), api.put(np.zeros(1, np.int32))
    region = [np.float32([[0, 60], [200, 120]])] if "Region" in name else []
    api(name, with_step(src), size_of(src), TwoFloats(1, 30), 50, lines, *region, 9, count, api.scratch)
    # A distance counts from the centre, plus half the diagonal.
    upright, level = [int(40 - 32 + 32 * 2**0.5), 0], [int(10 - 32 + 32 * 2**0.5), 90]
    assert api.get(lines)[: int(count[0])].tolist() == ([level] if region else [upright, level])


@each_function(r"nppiCompressedMarkerLabelsUFGet(InfoList|GeometryLists)Size_.*")
def test_a_list_of_records_has_the_size_that_npp_gives(api, name):
    size = INT()
    api(name, 1000, ctypes.byref(size))
    assert size.value == (36108 if "Info" in name else 60240)


@each_function(r"nppiRemap_.*")
def test_remap_warns_of_a_roi_outside_and_refuses_other_modes(api, noise, name):
    wrong_intersection, wrong_interpolation = 29, -22
    dtype, channels = format_of(name)
    planes = channels if "_P" in name else 1
    before = noise((2, planes, 8, 8, channels // planes), dtype)
    both, positions = api.put(before), api.put(np.full((8, 8), 2.5, np.float64 if "64f" in name else np.float32))
    src, dst = (pointers_to(list(side)) if planes > 1 else side[0] for side in both)

    def status(size, roi, interpolation):
        step, maps = both.strides[2], [with_step(positions)] * 2
        return api.status(name, src, Size(*size), step, Rect(*roi), *maps, dst, step, Size(8, 8), interpolation)

    for roi in (8, 0, 4, 4), (0, 20, 4, 4), (-4, 0, 4, 4):
        assert status((8, 8), roi, 2) == wrong_intersection
    for interpolation in 0, 3, 8, 17:
        assert status((8, 8), (0, 0, 8, 8), interpolation) == wrong_interpolation
        assert status((0, 0), (0, 0, 8, 8), interpolation) == wrong_interpolation
    assert_array_equal(api.get(both), before)
    assert status((8, 8), (1, 1, 20, 20), 2) == 0


@each_function(r"nppiFilter(Row|Column)Border(32f)?_(8u_C1|16s_C3|32f_C1)R")
def test_a_line_may_have_over_255_taps(api, noise, name):
    dtype, channels = format_of(name)
    pixels, weights = noise((310, 320, channels), dtype), noise(301, np.int32, top=9)
    has_divisor = "32f" not in name
    taps = weights if has_divisor else np.float32(weights / weights.sum())
    divisor = [int(weights.sum())] * has_divisor
    src, dst = api.put([pixels, pixels])
    anchor, replicate = 100, 2
    source = [with_step(src), size_of(src), Size(0, 0)]
    api(name, *source, with_step(dst), size_of(dst), api.put(taps), len(taps), anchor, *divisor, replicate)
    expected = ndimage.convolve1d(
        1.0 * pixels, weights / weights.sum(), int("Row" in name), mode="nearest", origin=anchor - len(taps) // 2
    )
    # Integers are truncated, so they lie half a level lower on average.
    is_truncated = dtype.kind != "f"
    assert_allclose(api.get(dst), expected - 0.5 * is_truncated, atol=0.5 * is_truncated + 1e-3)
