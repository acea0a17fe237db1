"""Arrays whose channels could come first or last."""

import numpy as np
import opp
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

CARE = {
    "gaussian_blur": lambda a, **k: opp.gaussian_blur(a, 1, **k),
    "resize": lambda a, **k: opp.resize(a, width=5, height=6, **k),
    "a list": lambda a, **k: opp.resize([a], width=5, height=6, **k),
    "rotate": lambda a, **k: opp.rotate(a, 10, **k),
    "mirror": opp.mirror,
    "transpose": opp.transpose,
    "pad": lambda a, **k: opp.pad(a, top=1, **k),
    "measure": lambda a, **k: opp.measure(a, "mean", **k),
    "a position": lambda a, **k: opp.measure(a, "maximum_x", pool_channels=True, **k),
    "histogram": opp.histogram,
    "per_pixel": lambda a, **k: opp.compare(a, "<", 9, per_pixel=True, **k),
    "shuffle_channels": lambda a, **k: opp.shuffle_channels(a, [0], **k),
}
TWO_WAYS = [(3, 80, 4), (4, 80, 3), (1, 9, 3), (3, 80, 3), (1, 80, 1), (3, 4, 4), (3, 2, 2), (5, 3, 80, 4)]


@pytest.mark.parametrize("shape", TWO_WAYS, ids=str)
@pytest.mark.parametrize("name", CARE)
def test_a_function_whose_result_depends_on_it_asks(name, shape):
    array = np.zeros(shape, np.uint8)
    first, last = ("NCHW", "NHWC") if array.ndim == 4 else ("CHW", "HWC")
    with pytest.raises(ValueError, match=f"layout='{first}' or layout='{last}'"):
        CARE[name](array)
    CARE[name](array, layout=first)


@pytest.mark.parametrize(
    "call",
    [
        lambda a: opp.add(a, (1, 2, 3)),
        lambda a: opp.subtract((1, 2, 3), a),
        lambda a: opp.threshold(a, below=(1, 2, 3)),
        lambda a: opp.in_range(a, 0, (1, 2, 3)),
        lambda a: opp.fill(a, (1, 2, 3)),
        lambda a: opp.twist_color(a, np.eye(3)),
        lambda a: opp.lookup(a, np.zeros((256, 3), np.uint8)),
        lambda a: opp.convert_color(a, src_format="rgb", dst_format="bgr"),
        lambda a: opp.preprocess(a, width=5, height=5),
    ],
)
def test_so_does_pointwise_work_that_tells_channels_apart(call):
    with pytest.raises(ValueError, match="layout='CHW' or layout='HWC'"):
        call(np.zeros((3, 80, 3), np.uint8))


@pytest.mark.parametrize(("layout", "sigmas"), [("CHW", (0, 1, 1)), ("HWC", (1, 1, 0))])
def test_either_answer_is_followed(library, rng, layout, sigmas):
    array = rng.random((3, 80, 4), np.float32)
    result = library.numpy(opp.gaussian_blur(library.array(array), 1, layout=layout))
    assert_allclose(result, ndimage.gaussian_filter(array, sigmas, mode="nearest"), atol=1e-5)


@pytest.mark.parametrize("shape", TWO_WAYS, ids=str)
def test_work_that_treats_all_elements_alike_does_not_ask(rng, shape):
    a = rng.integers(0, 100, shape, np.uint8)
    assert_array_equal(opp.add(a, a), a + a)
    assert_array_equal(opp.bitwise_not(a), ~a)
    assert_array_equal(opp.threshold(a, above=50), np.minimum(a, 50))
    assert_array_equal(opp.compare(a, "<", 50), (a < 50) * 255)
    assert_array_equal(opp.convert(opp.copy(a), dtype="int16"), a)
    assert_array_equal(opp.lookup(a, np.arange(256, dtype=np.uint8)[::-1]), ~a)
    assert_array_equal(opp.apply_curves(a, [0, 100], [0, 200]), a * 2)
    assert_array_equal(opp.measure(a, "sum", pool_channels=True), a.sum((-3, -2, -1)))


def test_other_arguments_may_show_that_channels_come_last(rng):
    a, mask = rng.integers(0, 100, (2, 80, 3), np.uint8), rng.random((2, 80)) > 0.5
    assert_array_equal(opp.add(a, (1, 2, 3)), np.add(a, (1, 2, 3)))
    assert_array_equal(opp.threshold(a, above=(10, 20, 30)), np.minimum(a, (10, 20, 30)))
    assert_array_equal(opp.fill(a.copy(), 7, mask=mask), np.where(mask[..., None], 7, a))
    assert_array_equal(opp.twist_color(a, np.eye(3)[::-1]), a[..., ::-1])
    assert_array_equal(opp.convert_color(a, src_format="rgb", dst_format="bgr"), a[..., ::-1])
    assert_array_equal(opp.premultiply(np.full((2, 80, 4), 255, np.uint8)), 255)
    planes = np.full((4, 80), 235, np.uint8), np.full((2, 40, 2), 128, np.uint8)
    assert_array_equal(opp.convert_color(planes, src_format="nv12", dst_format="rgb"), np.full((4, 80, 3), 255))


@pytest.mark.parametrize("shape", [(4, 4, 3), (1, 1, 3), (3, 5, 3), (2, 8, 4), (1, 2, 1), (2, 4, 4, 3)], ids=str)
def test_a_handful_of_pixels_has_its_channels_last(rng, shape):
    array = rng.integers(0, 256, shape, np.uint8)
    assert_array_equal(opp.mirror(array), array[..., ::-1, :])
