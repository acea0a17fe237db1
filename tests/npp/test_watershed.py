"""The drop-in's watershed against the cellular automaton whose end it computes. Recorded calls tie both to NPP."""

import numpy as np
import pytest
from by_hand import each_function, format_of, size_of, with_step
from numpy.testing import assert_array_equal
from scipy import ndimage

OUTSIDE = 2**30
NO_BOUNDARIES = 0


def run_automaton(image, joins_corners):
    """The heights and the labels, once a step of all pixels at once changes nothing."""
    rows, columns = image.shape
    pixels = np.arange(image.size)
    offsets = [(y, x) for y in range(3) for x in range(3) if (y, x) != (1, 1) and (joins_corners or (x + y) % 2)]

    def around(values):
        padded = np.pad(values.reshape(rows, columns), 1, constant_values=OUTSIDE)
        return np.stack([padded[y : y + rows, x : x + columns].ravel() for y, x in offsets])

    heights = image.ravel().astype(np.int32)
    neighbours, their_heights = around(pixels), around(heights)
    is_floor = their_heights.min(0) >= heights
    drains = np.where(is_floor, pixels, neighbours[their_heights.argmin(0), pixels])
    first_higher = np.where(their_heights > heights, neighbours, OUTSIDE).min(0)
    first_labels = np.where(first_higher < OUTSIDE, np.minimum(first_higher, pixels), neighbours.min(0))
    labels = np.where(is_floor, first_labels, pixels)
    while True:
        least_beside = np.where(around(heights) == heights, around(labels), OUTSIDE).min(0)
        next_labels = np.where(is_floor, np.minimum(labels, least_beside), labels[drains])
        if (next_labels == labels).all() and (heights[drains] == heights).all():
            return heights.reshape(rows, columns), labels.reshape(rows, columns)
        heights, labels = heights[drains], next_labels


PICTURES = {
    "noise": lambda noise: noise((37, 61)),
    "few levels": lambda noise: noise((70, 90), top=3),
    "plateaus": lambda noise: noise((12, 17), top=5).repeat(4, 0).repeat(3, 1),
    "hills on a flat background": lambda noise: ndimage.uniform_filter(noise((60, 75)), 7).clip(128),
    "a chain of equal pits": lambda _: np.tile([10, 20], (3, 400)),
    "a column": lambda noise: noise((90, 1), top=4),
}


@each_function(r"nppiSegmentWatershed_\d.*")
@pytest.mark.parametrize("picture", PICTURES)
@pytest.mark.parametrize("norm", [0, 1], ids=["corners", "sides"])
def test_heights_and_labels_are_where_the_automaton_ends(api, noise, name, picture, norm):
    dtype = format_of(name)[0]
    pixels = PICTURES[picture](noise).astype(dtype) * dtype.type(np.iinfo(dtype).max // 255)
    heights, expected_labels = run_automaton(pixels, norm == 0)
    image, unlabelled = api.put([pixels, pixels])
    padded_labels = api.put(np.full((len(pixels), pixels.shape[1] + 3), OUTSIDE, np.uint32))
    api(name, with_step(image), with_step(padded_labels), norm, NO_BOUNDARIES, size_of(image), api.scratch)
    api(name, with_step(unlabelled), (None, 0), norm, NO_BOUNDARIES, size_of(image), api.scratch)
    assert_array_equal(api.get(image), heights)
    assert_array_equal(api.get(unlabelled), heights)
    assert_array_equal(api.get(padded_labels), np.pad(expected_labels, ((0, 0), (0, 3)), constant_values=OUTSIDE))
