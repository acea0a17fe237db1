"""percentile, otsu_threshold, equalize and clahe beside NumPy, OpenCV and scikit-image."""

import cv2
import numpy as np
import opp
import pytest
from batch_forms import check_batches
from numpy.testing import assert_allclose, assert_array_equal
from skimage import exposure, filters


def two_peaks(rng, shape, dtype):
    values = np.where(rng.random(shape) < 0.7, rng.normal(30, 6, shape), rng.normal(85, 12, shape)).clip(0, 127)
    return (values * (1 if np.dtype(dtype).itemsize == 1 else 200)).astype(dtype)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16", "int64", "float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(1, 1), (31, 17), (400, 333)])
def test_percentiles_are_numpys(back_end, rng, dtype, shape):
    image = (rng.standard_cauchy(shape).clip(-99, 99) * 300).astype("int64" if "int" in dtype else dtype).astype(dtype)
    percents = [0, 0.1, 25, 50, 99.8, 100]
    for method in ("linear", "lower", "higher", "nearest"):
        expected = np.percentile(image.astype(float), percents, method=method)
        assert_array_equal(back_end.numpy(opp.percentile(back_end.array(image), percents, method=method)), expected)


def test_percentiles_have_the_axes_of_images_channels_and_percents(back_end, rng):
    stacks, inside = rng.random((2, 3, 5, 6, 7)), rng.random((5, 6, 7)) < 0.5
    stacks[0, 1, 2] = np.nan
    src = back_end.array(stacks)
    expected = np.moveaxis(np.nanpercentile(stacks, [10, 90], axis=(2, 3, 4)), 0, -1)
    assert_array_equal(back_end.numpy(opp.percentile(src, [10, 90], layout="NCDHW")), expected, strict=True)
    assert_array_equal(back_end.numpy(opp.percentile(src, 10, layout="NCDHW")), expected[..., 0], strict=True)
    pooled = opp.percentile(src[0], 30, mask=back_end.array(inside), pool_channels=True, layout="CDHW")
    assert_array_equal(back_end.numpy(pooled), np.nanpercentile(stacks[0][:, inside], 30), strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "float32", "float64"])
def test_otsus_threshold_is_scikit_images(back_end, rng, dtype):
    volume = two_peaks(rng, (9, 50, 61), dtype)
    threshold = opp.otsu_threshold(back_end.array(volume), layout="DHW")
    assert_allclose(back_end.numpy(threshold), filters.threshold_otsu(volume), rtol=1e-6)
    if dtype in ("uint8", "uint16"):
        assert back_end.numpy(threshold) == cv2.threshold(volume.reshape(-1, 61), 0, 1, cv2.THRESH_OTSU)[0]
    above = opp.compare(back_end.array(volume), ">", threshold, layout="DHW")
    assert_array_equal(back_end.numpy(above) > 0, volume > back_end.numpy(threshold))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_equalized_floats_are_scikit_images(back_end, rng, dtype):
    volume = two_peaks(rng, (9, 50, 61), dtype)
    for bins in (256, 20000):
        result = opp.equalize(back_end.array(volume), bins=bins, layout="DHW")
        assert_allclose(back_end.numpy(result), exposure.equalize_hist(volume, bins), atol=2e-4)


def test_equalize_leaves_the_images_that_are_not_chosen(back_end, rng):
    for dtype in ("uint16", "float32"):
        images = two_peaks(rng, (2, 9, 11, 3), dtype)
        result = back_end.numpy(opp.equalize(back_end.array(images), where=opp.each([False, True])))
        assert_array_equal(result, [images[0], opp.equalize(images[1])])


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("shape", [(64, 96), (64, 97), (5, 3), (301, 203)])
@pytest.mark.parametrize(("clip_limit", "tiles"), [(2, (8, 8)), (0, (3, 2)), (400, (1, 4))])
def test_clahe_is_opencvs(back_end, rng, dtype, shape, clip_limit, tiles):
    image = two_peaks(rng, shape, dtype)
    result = opp.clahe(back_end.array(image), clip_limit=clip_limit, tiles=tiles)
    assert_array_equal(back_end.numpy(result), cv2.createCLAHE(clip_limit, tiles).apply(image))


def test_clahe_of_equal_slices_is_that_of_one(back_end, photographs):
    gray = photographs[2][:128, :192]
    result = opp.clahe(back_end.array(np.stack([gray] * 6)), clip_limit=0, tiles=(8, 8, 3), layout="DHW")
    assert_allclose(back_end.numpy(result), np.stack([cv2.createCLAHE(0).apply(gray)] * 6), atol=1)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "float16", "float32", "float64"])
def test_clahe_has_the_same_bits_on_a_gpu(gpu_library, rng, dtype):
    gpu = gpu_library("cupy")
    for shape, tiles, bins in [
        ((21, 163, 327), (4, 2, 3), 256),
        ((5, 7, 301), (50, 3, 1), 64),
        ((9, 40, 130), (30, 8, 9), 999),
        ((1, 700, 1001), (3, 1, 1), 256),
    ]:
        stack = rng.normal(60, 15, shape).clip(0, 127).astype(dtype)
        options = {"tiles": tiles, "bins": bins, "layout": "DHW"}
        assert_array_equal(gpu.numpy(opp.clahe(gpu.array(stack), **options)), opp.clahe(stack, **options), strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_batches(back_end, dtype):
    check_batches(back_end, lambda src, layout: opp.percentile(src, [3, 50], layout=layout), dtype, gives_images=False)
    check_batches(back_end, opp.otsu_threshold, dtype, gives_images=False)
    check_batches(back_end, opp.equalize, dtype)
    check_batches(back_end, lambda src, layout: opp.clahe(src, tiles=2, layout=layout), dtype)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: opp.percentile(x, -1), ValueError, "percent has -1"),
        (lambda x: opp.percentile(x, "median"), TypeError, "percent is"),
        (lambda x: opp.percentile(x, 5, method="mean"), ValueError, "method"),
        (lambda x: opp.otsu_threshold(x.astype("int32")), TypeError, "src"),
        (lambda x: opp.otsu_threshold(x, bins=2**20), ValueError, "bins is"),
        (lambda x: opp.equalize(x, rule="pillow"), TypeError, "uint8"),
        (lambda x: opp.clahe(x, tiles=0), ValueError, "tiles has 0"),
        (lambda x: opp.clahe(x, tiles=(2, 2, 2)), TypeError, "tiles is"),
        (lambda x: opp.clahe(x, clip_limit=-1), ValueError, "clip_limit is -1"),
    ],
)
def test_a_bad_argument_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call(np.zeros((8, 9), np.uint16))
