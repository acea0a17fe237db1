"""Filters and morphology beside SciPy's and OpenCV's."""

import cv2
import numpy as np
import opp
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, signal

MODES = {"constant": "constant", "replicate": "nearest", "wrap": "wrap", "mirror": "mirror", "symmetric": "reflect"}
KERNEL = np.arange(12).reshape(3, 4) / 7 - 0.6
MASK = np.array([[0, 1, 1], [1, 1, 0], [0, 1, 0]], bool)
HEIGHTS = np.array([[0, 2, 1], [3, 5, 0], [1, 0, 4]])
PAIRS = {
    "correlate": (lambda a, **k: opp.correlate(a, KERNEL, **k), lambda a, **k: ndimage.correlate(a, KERNEL, **k)),
    "convolve": (lambda a, **k: opp.convolve(a, KERNEL, **k), lambda a, **k: ndimage.convolve(a, KERNEL, **k)),
    "box": (lambda a, **k: opp.box_filter(a, (61, 4), **k), lambda a, **k: ndimage.uniform_filter(a, (4, 61), **k)),
    "gauss": (
        lambda a, **k: opp.gaussian_blur(a, (7, 1.3), **k),
        lambda a, **k: ndimage.gaussian_filter(a, (1.3, 7), **k),
    ),
    "sobel": (lambda a, **k: opp.differentiate(a, x=1, **k), ndimage.sobel),
    "prewitt": (lambda a, **k: opp.differentiate(a, x=1, smoothing="prewitt", **k), ndimage.prewitt),
    "laplace": (lambda a, **k: opp.fixed_filter(a, "laplace", **k), ndimage.laplace),
    "median": (lambda a, **k: opp.median_filter(a, (8, 5), **k), lambda a, **k: ndimage.median_filter(a, (5, 8), **k)),
    "erode": (lambda a, **k: opp.erode(a, MASK, **k), lambda a, **k: ndimage.minimum_filter(a, footprint=MASK, **k)),
    "dilate": (lambda a, **k: opp.dilate(a, (9, 30), **k), lambda a, **k: ndimage.maximum_filter(a, (30, 9), **k)),
    "open": (
        lambda a, **k: opp.morphology(a, "open", MASK, **k),
        lambda a, **k: ndimage.grey_opening(a, footprint=MASK, **k),
    ),
    "grey top hat": (
        lambda a, **k: opp.morphology(a, "top_hat", heights=HEIGHTS, **k),
        lambda a, **k: ndimage.white_tophat(a, structure=HEIGHTS, **k),
    ),
    "black hat": (
        lambda a, **k: opp.morphology(a, "black_hat", 5, **k),
        lambda a, **k: ndimage.black_tophat(a, 5, **k),
    ),
    "gradient": (
        lambda a, **k: opp.morphology(a, "gradient", 3, **k),
        lambda a, **k: ndimage.morphological_gradient(a, 3, **k),
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_every_border_agrees_with_scipy(back_end, rng, name):
    ours, theirs = PAIRS[name]
    image = rng.integers(0, 256, (23, 45)).astype(np.float32)
    for border, mode in MODES.items():
        result = back_end.numpy(ours(back_end.array(image), border=border))
        assert_allclose(result, theirs(image.astype(float), mode=mode), atol=1e-3, err_msg=border)


def test_wiener_agrees_with_scipy(back_end, rng):
    image = rng.random((20, 30), np.float32)
    ours = opp.wiener_filter(back_end.array(image), 5, 0.05, border="constant")
    assert_allclose(back_end.numpy(ours), signal.wiener(image, 5, 0.05), atol=1e-5)


def test_a_photograph_agrees_with_opencv(back_end, photographs):
    photo = photographs[0][:151, :203]
    gray = np.ascontiguousarray(photo[..., 1])

    def ours(function, image, *arguments, **options):
        return back_end.numpy(function(back_end.array(image), *arguments, border="mirror", **options))

    assert_allclose(ours(opp.pyramid_down, photo), cv2.pyrDown(photo), atol=1)
    assert_allclose(ours(opp.pyramid_up, photo)[:-2, :-2], cv2.pyrUp(photo)[:-2, :-2], atol=1)
    assert_array_equal(ours(opp.differentiate, photo, x=2, y=1, size=5), cv2.Sobel(photo, cv2.CV_16S, 2, 1, ksize=5))
    assert_array_equal(ours(opp.differentiate, photo, y=1, smoothing="scharr"), cv2.Scharr(photo, cv2.CV_16S, 0, 1))
    smooth = ours(opp.bilateral_filter, gray, 3, value_sigma=25, space_sigma=2, disc=True)
    assert_allclose(smooth, cv2.bilateralFilter(gray, 7, 25, 2), atol=1)


def test_a_gradient_is_that_of_the_steepest_channel(library, rng):
    image = rng.random((9, 12, 3), np.float32)
    parts = np.array([[ndimage.sobel(plane, axis, mode="nearest") for plane in image.T] for axis in (0, 1)]).T
    x, y = np.take_along_axis(parts, np.sum(parts**2, -1).argmax(-1)[..., None, None], 2)[:, :, 0].transpose(2, 0, 1)
    results = [library.numpy(part) for part in opp.gradient(library.array(image))]
    assert_allclose(results, [x, y, np.hypot(x, y), np.arctan2(y, x)], atol=1e-4)


def test_batches_planes_and_regions(library, rng):
    batch = rng.integers(0, 256, (2, 3, 20, 30), np.uint8)
    options = {"border": "constant", "fill": (1, 200, 3)}
    ours = library.numpy(opp.median_filter(library.array(batch), 5, region=(0, 4, 9, 16), **options))
    assert_array_equal(
        ours[1].transpose(1, 2, 0), opp.median_filter(batch[1].transpose(1, 2, 0).copy(), 5, **options)[4:, :9]
    )


def test_errors_name_the_argument():
    image = np.zeros((5, 5), np.uint8)
    with pytest.raises(ValueError, match="window is 999 x 999"):
        opp.box_filter(image, 999)
    with pytest.raises(ValueError, match=r"kernel has shape \(3,\)"):
        opp.correlate(image, [1, 2, 1])
    with pytest.raises(TypeError, match="'mode'"):
        opp.gaussian_blur(image, 1, mode="wrap")
