"""fill_holes, remove_small_regions, local_maxima and watershed beside SciPy and scikit-image."""

import numpy as np
import opp
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage
from skimage import morphology, segmentation

#: A shape, its layout, OPP's connectivity and SciPy's.
SPACES = pytest.mark.parametrize(
    ("shape", "layout", "connectivity", "rank"),
    [
        ((70, 131), "HW", 4, 1),
        ((70, 131), "HW", 8, 2),
        *(((20, 33, 41), "DHW", n, r) for n, r in [(6, 1), (18, 2), (26, 3)]),
    ],
)


@SPACES
def test_holes_and_small_regions_are_scipys(back_end, rng, shape, layout, connectivity, rank):
    structure, options = (
        ndimage.generate_binary_structure(len(shape), rank),
        {"connectivity": connectivity, "layout": layout},
    )
    mask = rng.random(shape) < 0.85
    filled = back_end.numpy(opp.fill_holes(back_end.array(mask), **options))
    assert_array_equal(filled, ndimage.binary_fill_holes(mask, structure), strict=True)
    labels = ndimage.label(~mask, structure)[0]
    large = back_end.numpy(opp.remove_small_regions(back_end.array(~mask), 4, **options))
    assert_array_equal(large, ~mask & (np.bincount(labels.ravel()) >= 4)[labels], strict=True)


@SPACES
@pytest.mark.parametrize("dtype", ["int16", "float64"])
def test_maxima_are_scikit_images(back_end, rng, shape, layout, connectivity, rank, dtype):
    image = ndimage.gaussian_filter(rng.normal(0, 30, shape), 1.5).astype(dtype)
    expected, options = (
        morphology.local_maxima(image, connectivity=rank),
        {"connectivity": connectivity, "layout": layout},
    )
    assert_array_equal(back_end.numpy(opp.local_maxima(back_end.array(image), **options)) == 255, expected)
    high = opp.local_maxima(back_end.array(image), threshold=3, **options)
    assert_array_equal(back_end.numpy(high) == 255, expected & (image > 3))


@SPACES
def test_a_watershed_from_all_minima_is_scikit_images(back_end, rng, shape, layout, connectivity, rank):
    image, mask = ndimage.gaussian_filter(rng.random(shape), 2), ndimage.gaussian_filter(rng.random(shape), 3) > 0.495
    structure = ndimage.generate_binary_structure(len(shape), rank)
    lowest = ndimage.minimum_filter(np.where(mask, image, np.inf), footprint=structure, mode="nearest")
    markers, count = ndimage.label(mask & (image == lowest), structure, np.int64)
    expected = segmentation.watershed(image, markers, rank, mask=mask)
    options = {"mask": back_end.array(mask), "connectivity": connectivity, "layout": layout}
    labels, highest = opp.watershed(back_end.array(image), markers=back_end.array(markers), **options)
    assert_array_equal(back_end.numpy(labels), expected, strict=True)
    assert int(highest) == count
    assert_array_equal(back_end.numpy(opp.watershed(back_end.array(image), **options)[0]), expected)
    options["mask"] = back_end.array(mask * np.int32(256))
    for seeds in None, back_end.array(markers):
        assert_array_equal(back_end.numpy(opp.watershed(back_end.array(image), markers=seeds, **options)[0]), expected)


@SPACES
def test_basins_with_no_marker_spill_as_in_scikit_image(back_end, rng, shape, layout, connectivity, rank):
    image, markers = ndimage.gaussian_filter(rng.random(shape), 2), np.zeros(shape, np.uint8)
    markers.flat[rng.choice(markers.size, 9)] = np.arange(1, 10)
    labels, _ = opp.watershed(
        back_end.array(image), markers=back_end.array(markers), connectivity=connectivity, layout=layout
    )
    # A pixel that two waters reach in turn goes to the lower neighbour here, and to the earlier one there.
    assert np.mean(back_end.numpy(labels) == segmentation.watershed(image, markers, rank)) > 0.9


def test_a_flat_image_goes_to_the_nearest_marker(back_end):
    markers = np.zeros((40, 61), np.int32)
    markers[20, 5], markers[20, 50] = 3, 8
    flat = back_end.array(np.ones(markers.shape, np.float32))
    labels, highest = opp.watershed(flat, markers=back_end.array(markers))
    assert_array_equal(back_end.numpy(labels), np.broadcast_to(np.where(np.arange(61) < 28, 3, 8), (40, 61)))
    assert int(highest) == 8
    labels, highest = opp.watershed(flat, markers=back_end.array(markers * 0))
    assert (back_end.numpy(labels).max(), int(highest), back_end.numpy(opp.local_maxima(flat)).max()) == (0, 0, 0)


def test_each_volume_of_a_batch_or_a_list_gets_its_own_result(back_end, rng):
    def everything(src, markers, layout):
        return [
            opp.fill_holes(src, layout=layout),
            opp.remove_small_regions(src, 3, layout=layout),
            opp.local_maxima(src, connectivity=6, layout=layout),
            opp.clahe(src, tiles=2, layout=layout),
            opp.watershed(src, markers=markers, mask=src, layout=layout)[0],
        ]

    stacks = back_end.array(rng.integers(0, 5, (3, 6, 9, 20), np.uint8))
    seeds = back_end.array(rng.integers(0, 99, (3, 6, 9, 20)) * (rng.random((3, 6, 9, 20)) < 0.02))
    parts = [np.s_[0], np.s_[1, :4, 2:], np.s_[2, 1:, :, ::2]]
    for src, markers, layout in [
        (stacks, seeds, "NDHW"),
        ([stacks[i] for i in parts], [seeds[i] for i in parts], "DHW"),
    ]:
        results = everything(src, markers, layout)
        for i in range(3):
            for result, alone in zip(results, everything(src[i], markers[i], "DHW"), strict=True):
                assert_array_equal(back_end.numpy(result[i]), back_end.numpy(alone))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: opp.watershed(x, markers=x[1:], layout="DHW"), ValueError, "markers"),
        (lambda x: opp.watershed(x, markers=x.reshape(8, 4, 9), layout="DHW"), ValueError, "markers"),
        (lambda x: opp.watershed(x[0], markers=x[0] * 1.0), TypeError, "markers"),
        (lambda x: opp.watershed(x[0], mask=x[0] * 1.0), TypeError, "mask"),
        (lambda x: opp.watershed(x[0], markers=x[0].astype("int64"), dtype="int32"), TypeError, "markers"),
        (lambda x: opp.fill_holes(x, connectivity=8, layout="DHW"), ValueError, "connectivity"),
        (lambda x: opp.remove_small_regions(x[0], -1), ValueError, "min_area"),
        (lambda x: opp.local_maxima(x[0], threshold=np.nan), ValueError, "threshold"),
    ],
)
def test_a_bad_argument_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call(np.zeros((4, 8, 9), np.uint8))
