"""A 1-D array gets a window of one row."""

import numpy as np
import opp
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

PADDINGS = {"constant": "constant", "replicate": "edge", "wrap": "wrap", "mirror": "reflect", "symmetric": "symmetric"}
FILL = 0.25


def bell(radius, sigma):
    weights = np.exp(-(np.arange(-radius, radius + 1) ** 2) / (2 * sigma**2))
    return weights / weights.sum()


def bilateral(each):
    weights = bell(2, 2) * np.exp(-(((each - each[:, 2:3]) / 0.3) ** 2) / 2)
    return (each * weights).sum(1) / weights.sum(1)


def wiener(each):
    return each.mean(1) + (each[:, 2] - each.mean(1)) * (1 - 0.02 / np.maximum(each.var(1), 0.02))


def opening(each):
    return sliding_window_view(each, 3, 1).min(2).max(1)


#: A function's arguments, its keywords, the length of its window, and its result from rows that are windows.
CASES = [
    (opp.box_filter, [3], {}, 3, lambda each: each.mean(1)),
    (opp.window_sum, [np.int64(3)], {}, 3, lambda each: each.sum(1)),
    (opp.gaussian_blur, [1], {}, 9, lambda each: each @ bell(4, 1)),
    (opp.gaussian_blur, [2.0], {"window": 5}, 5, lambda each: each @ bell(2, 2)),
    (opp.unsharp_mask, [1], {}, 9, lambda each: 2 * each[:, 4] - each @ bell(4, 1)),
    (opp.correlate, [[1, 2, 4]], {}, 3, lambda each: each @ [1, 2, 4]),
    (opp.differentiate, [], {"x": 1}, 3, lambda each: each @ [-1, 0, 1]),
    (opp.differentiate, [], {"x": 2, "size": 5}, 5, lambda each: each @ [1, 0, -2, 0, 1]),
    (opp.fixed_filter, ["laplace"], {}, 3, lambda each: each @ [1, -2, 1]),
    (opp.adaptive_threshold, [5], {}, 5, lambda each: 255 * (each[:, 2] > each.mean(1))),
    (opp.bilateral_filter, [2], {"value_sigma": 0.3, "space_sigma": 2}, 5, bilateral),
    (opp.wiener_filter, [5, 0.02], {}, 5, wiener),
    (opp.median_filter, [5], {}, 5, lambda each: np.median(each, 1)),
    (opp.rank_filter, [5, 1], {}, 5, lambda each: np.sort(each)[:, 1]),
    (opp.erode, [3], {}, 3, lambda each: each.min(1)),
    (opp.dilate, [3], {}, 3, lambda each: each.max(1)),
    (opp.morphology, ["gradient", 3], {}, 3, lambda each: np.ptp(each, axis=1)),
    (opp.pyramid_down, [], {}, 5, lambda each: each[::2] @ [1, 4, 6, 4, 1] / 16),
    (opp.pyramid_up, [], {}, 3, lambda each: (each @ [[1, 0], [6, 4], [1, 4]]).ravel() / 8),
]


def windows(signal, length, border):
    options = {"constant_values": FILL} if border == "constant" else {}
    return sliding_window_view(np.pad(np.float64(signal), length // 2, PADDINGS[border], **options), length)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0].__name__)
@pytest.mark.parametrize("border", PADDINGS)
def test_a_signal_has_a_window_of_one_row(back_end, rng, case, border):
    function, arguments, keywords, length, reference = case
    signal = rng.random(21, np.float32)
    keywords = {**keywords, "border": border, "fill": FILL}
    expected = reference(windows(signal, length, border))
    assert_allclose(back_end.numpy(function(back_end.array(signal), *arguments, **keywords)), expected, atol=1e-5)
    pipeline = opp.Pipeline()
    pipeline.stage(function, pipeline.input((21,), "float32"), *arguments, **keywords)
    assert_allclose(back_end.numpy(pipeline(back_end.array(np.stack([signal] * 2))))[1], expected, atol=1e-5)


def test_the_opening_and_the_gradient_of_a_signal(back_end, rng):
    signal = rng.random(21, np.float32)
    options = {"border": "constant", "fill": FILL}
    opened = opp.morphology(back_end.array(signal), "open", 3, **options)
    assert_allclose(back_end.numpy(opened), opening(windows(signal, 5, "constant")))
    x, y, magnitude, _ = (back_end.numpy(part) for part in opp.gradient(back_end.array(signal), **options))
    slope = windows(signal, 3, "constant") @ [-1, 0, 1]
    assert_allclose([x, y, magnitude], [slope, 0 * slope, abs(slope)], atol=1e-6)


def test_an_image_of_one_row_and_a_pair_keep_their_height():
    assert opp.window_sum(np.float32([[1, 2]]), 3).tolist() == [[12, 15]]
    assert opp.window_sum(np.float32([1, 2]), (3, 3)).tolist() == [12, 15]


def test_a_signal_has_no_derivative_along_y():
    with pytest.raises(ValueError, match="y is 1, but src is a signal"):
        opp.differentiate(np.zeros(5), y=1)
