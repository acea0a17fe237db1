"""The warps on batches: transforms and maps for each image, and the dtypes of masks."""

import numpy as np
import opp
import pytest
from batch_forms import check_batches, count_launches, noise
from numpy.testing import assert_allclose, assert_array_equal

TURN = np.array([[0.9, 0.3, -2], [-0.3, 0.9, 4]])
BATCH = noise((4, 20, 31, 3), "uint8")
POSITIONS = noise((4, 9, 14, 2), "float32") * 30 - 3


def shifts(count):
    return np.float32([[[1, 0, i], [0, 1, 0]] for i in range(count)])


def shifted(batch, fill=0):
    padded = np.pad(batch, ((0, 0), (0, 0), (len(batch), 0), (0, 0)), constant_values=fill)
    return np.stack([np.roll(image, i, 1)[:, len(batch) :] for i, image in enumerate(padded)])


@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 3), ("float32", 13), ("bool", 1), ("int64", 2)])
def test_the_warps_take_every_form_of_batch(back_end, dtype, channels):
    keywords = {"filter": "nearest" if dtype in ("bool", "int64") else "linear", "fill": np.arange(channels) + 1}
    positions = back_end.array(POSITIONS[0])
    for function in (
        lambda src, layout: opp.warp(src, TURN, layout=layout, **keywords),
        lambda src, layout: opp.rotate(src, 40, expand=True, layout=layout, **keywords),
        lambda src, layout: opp.remap(src, positions, layout=layout, **keywords),
    ):
        check_batches(back_end, function, dtype, channels)


@pytest.mark.parametrize("channels", [3, 6])
def test_sample_takes_every_form_of_batch(back_end, channels):
    for points in (back_end.array(POSITIONS[0]), back_end.array(POSITIONS[0, 0])):
        check_batches(back_end, lambda src, layout, at=points: opp.sample(src, at, layout=layout), "uint8", channels)


def test_matrices_come_in_any_form(library):
    stored = library.array(shifts(4))
    mixed = [*shifts(3), [[1, 0, 3], [0, 1, 0], [0, 0, 1]]]
    for matrices in (shifts(4), shifts(4).astype(int), shifts(4).tolist(), mixed, stored, list(stored)):
        for given in (matrices, opp.each(matrices)):
            assert_array_equal(library.numpy(opp.warp(library.array(BATCH), given, fill=7)), shifted(BATCH, 7))
    assert_array_equal(library.numpy(opp.warp(library.array(BATCH), stored[2]))[:, :, 2:], BATCH[:, :, :-2])


def test_each_image_has_its_own_angle(back_end):
    squares = noise((4, 9, 9, 3), "uint8")
    for angles in ([0, 90, 180, 270], back_end.array(np.float32([0, 90, 180, 270]))):
        result = opp.rotate(back_end.array(squares), opp.each(angles))
        assert_array_equal(back_end.numpy(result), [np.rot90(image, i) for i, image in enumerate(squares)])
        results = opp.rotate(list(back_end.array(BATCH)), opp.each(angles), expand=True)
        for i, result in enumerate(results):
            assert_array_equal(back_end.numpy(result), np.rot90(BATCH[i], i))


def test_each_image_has_its_own_map(back_end):
    batch, pairs = back_end.array(BATCH), back_end.array(POSITIONS)
    expected = np.stack([opp.remap(image, own) for image, own in zip(BATCH, POSITIONS, strict=True)])
    for maps in ([pairs], [pairs[..., 0], pairs[..., 1]], [list(pairs)]):
        assert_array_equal(back_end.numpy(opp.remap(batch, *maps)), expected)
    compact = np.stack([opp.remap(image, *opp.compact_map(own)) for image, own in zip(BATCH, POSITIONS, strict=True)])
    for maps in (pairs, list(pairs)):
        assert_array_equal(back_end.numpy(opp.remap(batch, *opp.compact_map(maps))), compact)
    results = opp.remap(list(batch), [own[: i + 1] for i, own in enumerate(pairs)])
    for i, result in enumerate(results):
        assert_array_equal(back_end.numpy(result), expected[i, : i + 1])
    sampled = opp.sample(batch, pairs + 0.5, border="constant", layout="NHWC")
    assert_allclose(back_end.numpy(sampled), expected, atol=0.51)
    for src, points, layout in ((list(batch), pairs + 0.5, None), (batch, list(pairs + 0.5), "NHWC")):
        results = opp.sample(src, points, border="constant", layout=layout)
        assert_array_equal([back_end.numpy(result) for result in results], back_end.numpy(sampled))
    assert opp.sample(batch[0], pairs).shape == (4, 9, 14, 3)
    assert [part.shape for part in opp.sample(batch[0], [pairs[0], pairs[1, :2]])] == [(9, 14, 3), (2, 14, 3)]


def test_a_list_of_sizes_goes_into_one_array(back_end):
    images = [BATCH[i, : 20 - i, : 31 - 2 * i] for i in range(4)]
    out = back_end.array(np.zeros((4, 10, 12, 3), np.uint8))
    assert opp.warp([back_end.array(image) for image in images], opp.each(shifts(4)), out=out) is out
    assert_array_equal(back_end.numpy(out), shifted(BATCH)[:, :10, :12])
    assert opp.warp([], TURN) == opp.rotate([], 3, expand=True) == opp.remap([], []) == []


def test_a_graph_reads_the_matrices_when_it_runs(gpu_library):
    cupy = gpu_library("cupy").module
    batch, out, matrices = cupy.asarray(BATCH), cupy.zeros(BATCH.shape, np.uint8), cupy.zeros((4, 2, 3), np.float32)
    assert count_launches(lambda: opp.warp(batch, matrices, out=out)) == 2
    with cupy.cuda.Stream(non_blocking=True) as stream:
        opp.warp(batch, opp.each(matrices), fill=9, out=out)
        assert (out.get(stream) == 9).all()
        stream.begin_capture(cupy.cuda.runtime.streamCaptureModeRelaxed)
        opp.warp(batch, opp.each(matrices), out=out)
        graph = stream.end_capture()
        matrices.set(shifts(4), stream)
        graph.launch(stream)
        assert_array_equal(out.get(stream), shifted(BATCH))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: opp.warp(BATCH, opp.each(shifts(1))), "1 matrices for 4 images"),
        (lambda: opp.warp(BATCH, shifts(4) * np.float32([1, 1, 0, 1])[:, None, None]), r"matrix\[2\] is singular"),
        (lambda: opp.warp(BATCH, shifts(4).astype(complex)), "matrix is complex128"),
        (lambda: opp.rotate(BATCH, opp.each([1, np.nan, 2, 3])), r"degrees\[1\] is nan"),
        (lambda: opp.rotate(BATCH, opp.each([0, 10, 20, 30]), expand=True), "give src as a list"),
        (lambda: opp.rotate(BATCH.astype(np.int64), 10), "int64, which cannot be interpolated"),
        (lambda: opp.rotate(BATCH > 9, 10), "dtype bool"),
        (lambda: opp.rotate(BATCH > 9, 10, filter="nearest", fill=2), "fill must be True or False"),
        (lambda: opp.remap(BATCH, POSITIONS[:3]), "map1 has 3 images"),
    ],
)
def test_an_error_names_the_argument(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
