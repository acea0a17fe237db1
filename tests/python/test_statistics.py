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
