"""Statistics beside NumPy's, scikit-image's and OpenCV's."""

import cv2
import numpy as np
import opp
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import metrics


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_results_have_an_axis_for_images_and_for_channels(library, rng, axes):
    batch = rng.integers(0, 256, (2, 9, 11, 3), np.uint8)
    mask = rng.random((9, 11)) < 0.5
    given = library.array(np.ascontiguousarray(batch.transpose(axes)))
    sums, deviations = opp.measure(given, ["sum", "deviation"], mask=library.array(mask))
    assert type(sums) is type(given)
    assert_array_equal(library.numpy(sums), batch[:, mask].sum(1))
    assert_allclose(library.numpy(deviations), batch[:, mask].std(1), 1e-6)
    assert_array_equal(library.numpy(opp.measure(given, "maximum", pool_channels=True)), batch.max((1, 2, 3)))
    counts = library.numpy(opp.histogram(given, 16))
    assert_array_equal(counts[1, 2], np.bincount(batch[1, ..., 2].ravel() // 16, minlength=16))


def test_histograms_and_sums(back_end, rng):
    values = rng.normal(size=(70, 90)).astype(np.float32)
    given = back_end.array(values)
    edges = [-2, -0.5, 0, values.max()]
    assert_array_equal(back_end.numpy(opp.histogram(given, edges, include_high=True)), np.histogram(values, edges)[0])
    assert_allclose(back_end.numpy(opp.integral(given)), cv2.integral(values, sdepth=cv2.CV_64F), atol=1e-9)
    assert_allclose(back_end.numpy(opp.running_sum(given[:, 3])), values[:, 3].cumsum(dtype=float), atol=1e-9)
    windows = np.lib.stride_tricks.sliding_window_view(values, (3, 5))
    assert_allclose(back_end.numpy(opp.window_deviation(given, (5, 3))), windows.std((2, 3)), 1e-5)


def test_ssim_and_psnr_agree_with_scikit_image(back_end, photographs):
    for photo in photographs:
        blurred = cv2.blur(photo, (5, 5))
        a, b = back_end.array(photo), back_end.array(blurred)
        axis = -1 if photo.ndim == 3 else None
        wang = {"gaussian_weights": True, "use_sample_covariance": False}
        for window, options in (("uniform", {}), ("gaussian", wang)):
            expected = metrics.structural_similarity(photo, blurred, channel_axis=axis, **options)
            assert float(opp.ssim(a, b, window=window).mean()) == pytest.approx(expected, abs=1e-5)
        psnr = opp.measure(a, "psnr", other=b, pool_channels=True)
        assert float(psnr) == pytest.approx(metrics.peak_signal_noise_ratio(photo, blurred))


@pytest.mark.parametrize(
    ("method", "theirs"),
    [("normalized_covariance", cv2.TM_CCOEFF_NORMED), ("normalized_correlation", cv2.TM_CCORR_NORMED)],
)
def test_matching_agrees_with_opencv(back_end, photographs, method, theirs):
    for photo in photographs[1:]:
        pattern = photo[100:131, 200:240]
        scores = back_end.numpy(opp.match_template(back_end.array(photo), back_end.array(pattern), method))
        assert np.unravel_index(scores.argmax(), scores.shape) == (100, 200)
        assert_allclose(scores, cv2.matchTemplate(photo, pattern, theirs), atol=2e-3)


def windows_of(image, side):
    view = np.lib.stride_tricks.sliding_window_view(np.float64(image), (side, side))
    values = view.reshape(*view.shape[:2], -1)
    return values - values[..., :1]


@pytest.mark.parametrize(("offset", "wild"), [(1e6, 1e6), (0, np.nan), (0, -3e38)])
def test_a_window_depends_only_on_its_own_pixels(back_end, rng, offset, wild):
    image = np.float32(offset + 4 * rng.random((64, 64)))
    image[:, 40:] -= offset
    pattern = np.float32(rng.random((5, 5)))
    each, sought = windows_of(image, 5), np.float64(pattern).ravel() - np.float64(pattern).mean()
    image[2, 2] = wild
    given = back_end.array(image)
    assert_allclose(back_end.numpy(opp.window_deviation(given, 5))[3:], each.std(-1)[3:], 1e-6)
    scores = back_end.numpy(opp.match_template(given, back_end.array(pattern)))
    assert_allclose(scores[3:], (each @ sought / (25 * each.std(-1) * sought.std()))[3:], atol=1e-6)
    sums = np.lib.stride_tricks.sliding_window_view(np.float64(image), (5, 5)).sum((2, 3))
    assert_allclose(back_end.numpy(opp.window_sum(given, 5))[5:-2, 2:-2], sums[3:], 1e-6)


@pytest.mark.parametrize(("offset", "corner"), [(1000, 1000), (0, -3e38)])
def test_ssim_keeps_its_precision(back_end, rng, offset, corner):
    a = np.float32(offset + rng.random((48, 48)))
    b = np.float32(a + 0.3 * rng.random((48, 48)))
    _, each = metrics.structural_similarity(np.float64(a), np.float64(b), data_range=1, full=True)
    if corner != offset:
        a[0, 0] = b[0, 0] = corner
        each[3, 3] = 1
    result = opp.ssim(back_end.array(a), back_end.array(b), peak=1, window="uniform")
    assert float(result) == pytest.approx(each[3:-3, 3:-3].mean(), abs=1e-5)


def test_floats_ask_for_their_peak():
    image = np.zeros((12, 12), np.float32)
    with pytest.raises(ValueError, match="set peak"):
        opp.ssim(image, image)
    with pytest.raises(ValueError, match="set peak"):
        opp.measure(image, "psnr", other=image)
    assert opp.measure(image, "psnr", other=image + 1, peak=10) == pytest.approx(20)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int16"])
@pytest.mark.parametrize("kind", [float, np.float32, np.float64])
@pytest.mark.parametrize(("low", "high", "bins"), [(1, 2, 10), (0, 1, 10), (-0.7, 0.9, 49), (0.1, 300.1, 100)])
def test_even_bins_are_numpys(back_end, dtype, kind, low, high, bins):
    edges = np.append(np.linspace(low, high, bins + 1), np.arange(bins + 1) / bins).astype(dtype)
    values = np.concatenate([edges, np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf)]).astype(dtype)
    ends = kind(low), kind(high)
    counts = opp.histogram(back_end.array(values), bins, ends, include_high=True)
    assert_array_equal(back_end.numpy(counts), np.histogram(values, bins, ends)[0])


def test_the_default_range_holds_white(back_end):
    values = back_end.array(np.float32([0, 0.3, 1, 1]))
    assert opp.histogram(values, 4).tolist() == [1, 1, 0, 2]
    assert opp.histogram(values, 4, (0, 1)).tolist() == [1, 1, 0, 0]
    assert opp.histogram(np.uint64([0, 2**64 - 1]), 2).tolist() == [1, 1]


def test_sums_of_64_bit_integers_are_exact():
    values = np.uint64([2**63, 1, 2])
    assert opp.running_sum(values).tolist() == [2**63, 2**63 + 1, 2**63 + 3]
    assert opp.integral(values[None]).tolist()[1] == [0, 2**63, 2**63 + 1, 2**63 + 3]
    assert opp.window_sum(values[None], (3, 1), border="constant").tolist() == [[2**63 + 1, 2**63 + 3, 3]]
    assert opp.measure(values, "sum").item() == 2**63 + 3
    assert opp.measure(np.int64([2**62, 2**62, -1]), "sum").item() == 2**63 - 1
    assert opp.measure(np.int64([1, 3]) + 2**62, "deviation") == 1


@pytest.mark.parametrize(
    "add_up",
    [
        opp.running_sum,
        lambda values, **options: opp.measure(values, "sum", **options),
        lambda values, **options: opp.integral(values[None], **options),
        lambda values, **options: opp.window_sum(values[None], (3, 1), **options),
    ],
)
@pytest.mark.parametrize("values", [np.int64([2**62, 2**62]), np.uint64([2**63, 2**63])])
def test_a_sum_that_no_integer_holds_is_refused(back_end, add_up, values):
    with pytest.raises(ValueError, match="overflows"):
        add_up(back_end.array(values))
    assert add_up(back_end.array(values), dtype="float64").max() >= 2 * float(values[0])


@pytest.mark.parametrize("values", [np.int64([2**62, 2**62 - 1]), np.int64([-(2**62)] * 2), np.uint64([2**64 - 2, 1])])
def test_a_sum_that_just_fits_is_not_refused(back_end, values):
    total = sum(values.tolist())
    assert opp.measure(back_end.array(values), "sum").tolist() == total
    assert opp.running_sum(back_end.array(values)).tolist()[-1] == total


@pytest.mark.parametrize(
    ("dtype", "value", "side", "of_sums"),
    [
        ("uint8", 200, 3, "int32"),
        ("int16", -32768, 181, "int32"),
        ("uint16", 65535, 255, "int64"),
        ("int32", 2**31 - 1, 3, "int64"),
        ("float16", 60000, 3, "float32"),
    ],
)
def test_window_sum_has_a_type_that_holds_it(dtype, value, side, of_sums):
    sums = opp.window_sum(np.full((5, 5), value, dtype), side)
    assert_array_equal(sums, np.full((5, 5), value * side**2, of_sums), strict=True)


def test_a_signal_has_a_window_of_one_row(back_end):
    assert opp.window_deviation(back_end.array(np.float32([1, 3, 9])), 2).tolist() == [1, 3]


def test_errors_name_the_argument():
    image = np.zeros((4, 5), np.uint8)
    with pytest.raises(ValueError, match="statistic is 'median'"):
        opp.measure(image, "median")
    with pytest.raises(ValueError, match=r"other has shape \(5, 4\)"):
        opp.measure(image, "psnr", other=image.T)
    with pytest.raises(ValueError, match="rising order"):
        opp.histogram(image, [3, 1])
    with pytest.raises(ValueError, match="does not fit"):
        opp.match_template(image, image.T)
