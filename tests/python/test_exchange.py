"""Copies, fills, conversions, pads, shuffles and look-ups on batches, against NumPy."""

import numpy as np
import opp
import pytest
from batch_forms import check_batches, count_launches, noise
from numpy.testing import assert_array_equal

TABLE = noise((256, 3), "float32")
FUNCTIONS = {
    "convert": lambda x, layout: opp.convert(x, dtype="float16", scale=(1, 2, 0.5), offset=3, layout=layout),
    "pad": lambda x, layout: opp.pad(x, left=3, bottom=2, value=(1, 2, 3), layout=layout),
    "reflect": lambda x, layout: opp.pad(x, left=3, right=50, top=2, border="mirror", layout=layout),
    "transpose": opp.transpose,
    "shuffle_channels": lambda x, layout: opp.shuffle_channels(x, (2, None, 0, 0), fill=9, layout=layout),
    "lookup": lambda x, layout: opp.lookup(x, TABLE, layout=layout),
    "apply_curves": lambda x, layout: opp.apply_curves(x, [0, 255], [[0, 9], [9, 99], [255, 0]], layout=layout),
    "fill": lambda x, layout: opp.fill(opp.copy(x), (4, 5, 6), layout=layout),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_image_gets_what_it_gets_alone(back_end, name):
    check_batches(back_end, FUNCTIONS[name])


@pytest.mark.parametrize("dtype", ["bool", "int64"])
def test_masks_and_labels_of_many_channels_are_moved(back_end, dtype):
    images, other = (noise((2, 5, 7, 13), dtype, seed) for seed in (0, 1))
    mask = noise((2, 5, 7), "bool", 2)
    x, nhwc = back_end.array(images), {"layout": "NHWC"}
    for result, expected in [
        (opp.copy(x), images),
        (opp.mirror(x, **nhwc), images[:, :, ::-1]),
        (opp.transpose(x, **nhwc), images.swapaxes(1, 2)),
        (opp.pad(x, top=1, value=5, **nhwc), np.pad(images, [(0, 0), (1, 0), (0, 0), (0, 0)], constant_values=5)),
        (opp.split_channels(x), images.transpose(0, 3, 1, 2)),
        (opp.merge_channels(opp.split_channels(x)), images),
        (opp.shuffle_channels(x, (12, 0, 7), **nhwc), images[..., [12, 0, 7]]),
        (opp.fill(opp.copy(x), 7), np.full_like(images, 7)),
        (opp.copy_where(x, back_end.array(mask), out=back_end.array(other)), np.where(mask[..., None], images, other)),
    ]:
        assert_array_equal(back_end.numpy(result), expected, strict=True)
        assert back_end.numpy(result).tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    "shape", [(2, 5, 7), (5, 7), (7,), (5, 1), (2, 1, 1), (2, 1, 5, 7), (2, 3, 5, 7), (1, 3, 1, 7)]
)
@pytest.mark.parametrize("expanded", [False, True])
def test_a_mask_broadcasts(shape, expanded):
    images, before = (noise((2, 3, 5, 7), "uint16", seed) for seed in (0, 1))
    mask = noise(shape, "bool", 3)
    chosen = mask[:, None] if len(shape) == 3 else mask
    if expanded:
        mask = np.broadcast_to(chosen, images.shape)
    assert_array_equal(opp.copy_where(images, mask, out=before.copy()), np.where(chosen, images, before))
    assert_array_equal(opp.fill(before.copy(), 9, mask=mask), np.where(chosen, 9, before))


def test_a_mask_that_does_not_broadcast_is_refused():
    with pytest.raises(ValueError, match=r"fill: mask has shape \(4, 7\), but must have \(5, 7\) or broadcast"):
        opp.fill(np.zeros((5, 7, 3), np.uint8), 1, mask=np.ones((4, 7), bool))


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("on_device", [False, True])
def test_each_image_has_its_own_numbers(back_end, layout, on_device):
    axes = (0, 1, 2, 3) if layout == "NHWC" else (0, 3, 1, 2)
    images = noise((5, 6, 9, 3), "uint8")
    x = back_end.array(np.ascontiguousarray(images.transpose(axes)))
    scales, colors, tables = np.float32([1, 2, 3, 4, 0.5]), noise((5, 3), "uint8"), noise((5, 256, 3), "int16")
    each_scale, each_color, each_table = (
        opp.each(back_end.array(values) if on_device else values) for values in (scales, colors, tables)
    )
    mask = noise((5, 6, 9), "bool")
    where, out = back_end.array(mask), opp.copy(x)
    per_pixel = colors[:, None, None]
    for call, expected in [
        (
            lambda: opp.convert(x, dtype="float32", scale=each_scale, offset=each_color, layout=layout),
            images * scales[:, None, None, None] + per_pixel,
        ),
        (lambda: opp.fill(out, each_color, mask=where, layout=layout), np.where(mask[..., None], per_pixel, images)),
        (lambda: opp.fill(out, each_color, layout=layout), np.broadcast_to(per_pixel, images.shape)),
        (
            lambda: opp.lookup(x, each_table, layout=layout),
            tables[np.arange(5)[:, None, None, None], images, np.arange(3)],
        ),
    ]:
        assert_array_equal(back_end.numpy(call()), expected.transpose(axes), strict=True)
        assert not back_end.on_gpu or count_launches(call) <= 3


def test_a_border_has_a_color_for_each_image():
    padded = opp.pad(np.zeros((2, 1, 1), np.uint8), left=1, value=opp.each([3, 4]), layout="NHW")
    assert padded.tolist() == [[[3, 0]], [[4, 0]]]


def test_too_few_numbers_for_each_image_are_refused():
    images = np.zeros((2, 5, 7, 3), np.uint8)
    with pytest.raises(ValueError, match=r"fill: value is opp.each\(\) of 3 values, but there are 2 images"):
        opp.fill(images, opp.each([1, 2, 3]))
    with pytest.raises(ValueError, match="convert: scale has 2 values and the result has 3 channels"):
        opp.convert(images, dtype="float32", scale=opp.each([[1, 2], [3, 4]]))


def test_convert_changes_the_layout_on_its_way(back_end):
    images = noise((3, 9, 70, 3), "uint8")
    out = back_end.array(np.zeros((3, 3, 9, 70), np.float32))
    opp.convert(back_end.array(images), scale=0.5, out=out.swapaxes(1, 2).swapaxes(2, 3))
    assert_array_equal(back_end.numpy(out), images.transpose(0, 3, 1, 2) / 2)


def test_lists_change_their_layout():
    images = [noise((4, 5, 3), "uint8"), noise((2, 9, 3), "uint8")]
    planes = opp.split_channels(images)
    assert all(part.flags.c_contiguous for part in planes)
    for merged, image in zip(opp.merge_channels(planes), images, strict=True):
        assert_array_equal(merged, image)
    assert opp.split_channels([images[0]] * 2, out=np.zeros((2, 3, 4, 5), np.uint8)).shape == (2, 3, 4, 5)
    assert opp.split_channels([]) == opp.copy([]) == opp.pad([], left=1) == opp.fill([], 1) == []


@pytest.mark.parametrize("shape", [(2101, 2053, 1), (771, 803, 1), (405, 515, 3), (333, 421, 4)])
def test_a_transpose_larger_than_the_caches(rng, shape):
    image = rng.integers(0, 256, shape, np.uint8)
    assert np.array_equal(opp.transpose(image), image.swapaxes(0, 1))
