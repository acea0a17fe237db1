"""Pointwise functions on batches, with operands that broadcast and constants for each image."""

import itertools

import numpy as np
import opp
import pytest
from batch_forms import check_batches, count_launches, noise
from numpy.testing import assert_allclose, assert_array_equal

FUNCTIONS = {
    "add": lambda src, **keywords: opp.add(src, src, **keywords),
    "multiply": lambda src, **keywords: opp.multiply(src, (0.5, 1.25, 2, 3), **keywords),
    "normalize": lambda src, **keywords: opp.normalize(src, (1, 2, 3, 4), 58.4, **keywords),
    "weighted_sum": lambda src, **keywords: opp.weighted_sum(src, (0.1, 0.2, 0.3, 0.4), src, 0.5, **keywords),
    "sqrt": opp.sqrt,
    "bitwise_not": opp.bitwise_not,
    "shift_right": lambda src, **keywords: opp.shift_right(src, (0, 1, 2, 3), **keywords),
    "threshold": lambda src, **keywords: opp.threshold(src, below=(10, 20, 30, 40), above=200, **keywords),
    "compare": lambda src, **keywords: opp.compare(src, ">", 40, per_pixel=True, **keywords),
    "in_range": lambda src, **keywords: opp.in_range(src, 10, (100, 150, 200, 250), **keywords),
    "composite": lambda src, **keywords: opp.composite(src, src, **keywords),
    "unpremultiply": opp.unpremultiply,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_takes_every_form_of_batch(back_end, name):
    check_batches(back_end, FUNCTIONS[name], channels=4)


def test_takes_a_number_for_each_of_many_channels(back_end):
    check_batches(back_end, lambda src, layout: opp.subtract(src, tuple(range(13)), layout=layout), "int16", 13)
    bands = noise((5, 6, 13), "float32")
    result = opp.subtract(back_end.array(bands), tuple(range(13)), layout="HWC")
    assert_array_equal(back_end.numpy(result), bands - np.arange(13, dtype="float32"))


@pytest.mark.parametrize("shape", [(2, 5, 7, 3), (2, 3, 5, 7), (6, 5, 7), (5, 7)])
def test_arrays_broadcast_as_in_numpy(back_end, shape):
    whole = noise(shape, "float32")
    for kept in itertools.product([False, True], repeat=len(shape)):
        own = tuple(extent if keeps else 1 for extent, keeps in zip(shape, kept, strict=True))
        other = tuple(extent // part for extent, part in zip(shape, own, strict=True))
        for first in range(len(shape)):
            small = noise(own[first:], "float32", 1)
            for a, b in ((whole, small), (small, whole), (noise(other, "float32"), small)):
                if b.ndim == 1 and a.shape[-1] != b.shape[0]:
                    continue
                assert_array_equal(
                    back_end.numpy(opp.subtract(back_end.array(a), back_end.array(b))), a - b, strict=True
                )


def test_an_expanded_array_is_read_where_it_lies():
    image, row = noise((6, 9, 3), "uint8"), noise((9, 3), "uint8")
    expanded = np.broadcast_to(row, image.shape)
    assert_array_equal(opp.minimum(expanded, image), np.minimum(row, image))
    assert_array_equal(opp.bitwise_not(expanded), ~expanded, strict=True)


def test_a_row_as_long_as_the_channels_has_a_number_for_each():
    planes, numbers = noise((3, 5, 3), "float32"), np.float32([1, 2, 3])
    assert_array_equal(opp.add(planes, numbers, layout="CHW"), planes + numbers[:, None, None])


@pytest.mark.parametrize("mask_shape", [(2, 5, 7), (5, 7), (2, 1, 7), (5, 1), (7,)])
def test_a_mask_broadcasts(back_end, mask_shape):
    src, mask = noise((2, 3, 5, 7), "uint8"), noise(mask_shape, "bool")
    out = back_end.array(np.ones(src.shape, "float32"))
    opp.accumulate(back_end.array(src), mask=back_end.array(mask), out=out)
    assert_array_equal(back_end.numpy(out), 1.0 + src * np.broadcast_to(mask, (2, 5, 7))[:, None])


def test_lists_go_with_lists_arrays_and_constants(back_end):
    images = [noise((height, 7, 3), "float32") for height in (4, 9)]
    listed, row = [back_end.array(image) for image in images], noise((7, 1), "float32")
    results = opp.multiply_add(listed, back_end.array(row), opp.each([1, 2]))
    for result, square, image, addend in zip(results, opp.multiply(listed, listed), images, (1, 2), strict=True):
        assert_allclose(back_end.numpy(result), image * row + addend, rtol=1e-6)
        assert_array_equal(back_end.numpy(square), image * image)
    assert opp.add([], 1) == opp.threshold([], below=1) == []


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("per_channel", [False, True])
def test_each_image_has_its_own_numbers(library, layout, per_channel):
    batch = noise((4, 6, 9, 3) if layout == "NHWC" else (4, 3, 6, 9), "uint8")
    numbers = noise((4, 3) if per_channel else (4,), "uint8", 1).astype("float32") / 2
    spread = numbers.reshape((4, 1, 1, -1) if layout == "NHWC" else (4, -1, 1, 1))
    src = library.array(batch)
    for values in (opp.each(numbers.tolist()), opp.each(library.array(numbers))):
        assert_array_equal(library.numpy(opp.normalize(src, values, 4)), (batch - spread) / 4)
        assert_array_equal(library.numpy(opp.add(src, values)), np.minimum(np.rint(batch + spread), 255))
        assert_array_equal(library.numpy(opp.compare(src, "<", values)), 255 * (batch < spread))
        assert_array_equal(library.numpy(opp.threshold(src, below=values, below_value=0)), batch * (batch >= spread))


def test_a_mean_that_was_just_measured_is_read_with_no_wait(gpu_library):
    cupy = gpu_library("cupy")
    batch = noise((4, 3, 6, 9), "float32")
    src = cupy.array(batch)

    def center():
        return opp.subtract(src, opp.each(src.mean(axis=(2, 3), dtype="float64")))

    assert count_launches(center) > 0
    assert_allclose(cupy.numpy(center()), batch - batch.mean(axis=(2, 3), keepdims=True), atol=1e-6)


def test_operands_broadcast_in_a_pipeline(back_end):
    image, gain, column = (
        noise((300, 200, 3), "uint8"),
        noise((300, 200, 1), "uint8", 1),
        noise((300, 1, 3), "uint8", 2),
    )
    pipeline = opp.Pipeline()
    first, second, third = (pipeline.input(array.shape, "uint8", layout="HWC") for array in (image, gain, column))
    pipeline.stage(opp.maximum, pipeline.stage(opp.bitwise_not, pipeline.stage(opp.minimum, first, second)), third)
    result = pipeline(*map(back_end.array, (image, gain, column)))
    assert_array_equal(back_end.numpy(result), np.maximum(~np.minimum(image, gain), column))


def test_errors_name_the_function_and_the_argument():
    batch = noise((2, 5, 7, 3), "uint8")
    with pytest.raises(
        ValueError, match=r"^add: value has shape \(5, 6, 3\), but must have \(2, 5, 7, 3\) or broadcast"
    ):
        opp.add(batch, batch[0, :, :6])
    with pytest.raises(ValueError, match=r"^threshold_difference: above is opp.each\(\) of 3 values, but there are 2"):
        opp.threshold_difference(batch, batch, above=opp.each([1, 2, 3]))
    with pytest.raises(ValueError, match=r"^shift_left: count has 2 numbers for 3 channels"):
        opp.shift_left(batch, opp.each([(1, 2), (3, 4)]))
    with pytest.raises(TypeError, match=r"^bitwise_not: src is float32"):
        opp.bitwise_not(np.float32([1]))
    with pytest.raises(TypeError, match=r"^add: got an unexpected keyword argument 'scale'"):
        opp.add(batch, 1, scale=2)
