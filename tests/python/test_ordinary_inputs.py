"""The dtypes that NumPy gives by default, lists and 0-d arrays work as the types that the library takes do."""

import numpy as np
import opp
import pytest
from numpy.testing import assert_array_equal

RANDOM = np.random.default_rng(5)
IMAGE = RANDOM.random((16, 20, 3), np.float32)
ROWS, COLUMNS = np.indices((9, 13))


@pytest.mark.parametrize("dtype", ["float64", "int64"])
def test_points(library, dtype):
    points = (RANDOM.random((2, 7, 2)) * 16).astype(dtype)
    expected = opp.sample(IMAGE, np.float32(points))
    assert_array_equal(library.numpy(opp.sample(library.array(IMAGE), library.array(points))), expected)
    assert_array_equal(opp.sample(IMAGE, points.tolist()), expected)
    assert_array_equal(opp.sample(IMAGE, [points[0], points[1, :3]])[1], expected[1, :3])


@pytest.mark.parametrize(
    ("maps", "dtype"),
    [
        ((COLUMNS, ROWS), "float32"),
        ((COLUMNS, ROWS + 0.3), "float64"),
        ((np.float32(COLUMNS / 3), ROWS + 0.3), "float64"),
        ((np.dstack([COLUMNS, ROWS]),), "float32"),
    ],
)
def test_maps(back_end, maps, dtype):
    expected = opp.remap(IMAGE, *(part.astype(dtype) for part in maps))
    assert_array_equal(back_end.numpy(opp.remap(*map(back_end.array, (IMAGE, *maps)))), expected)


def test_the_map_of_a_volume(back_end):
    positions = np.indices(IMAGE.shape)[::-1].transpose(1, 2, 3, 0)[::-1]
    result = opp.remap(back_end.array(IMAGE), back_end.array(positions), layout="DHW")
    assert_array_equal(back_end.numpy(result), IMAGE[::-1])


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_labels_are_indices(back_end, dtype):
    labels, palette = (COLUMNS * ROWS - 2).astype(dtype), RANDOM.integers(0, 256, (50, 3), np.uint8)
    assert_array_equal(back_end.numpy(opp.lookup(back_end.array(labels), palette)), palette[labels.clip(0, 49)])


def test_a_table_may_be_a_list():
    assert opp.lookup(np.uint8([2, 0]), [5, 6, 7]).tolist() == [7, 5]


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda image, cube: opp.lookup_3d(image, cube), RANDOM.random((3, 4, 5, 3))),
        (lambda _, gray: opp.harris_response(gray), RANDOM.random((16, 20))),
        (lambda _, gray: opp.hog(gray), RANDOM.random((16, 24))),
    ],
)
def test_doubles_are_rounded_where_the_work_is_in_floats(back_end, call, argument):
    results = (call(back_end.array(IMAGE), back_end.array(own)) for own in (argument, np.float32(argument)))
    assert_array_equal(*map(back_end.numpy, results), strict=True)


def test_numbers_in_tensors():
    torch = pytest.importorskip("torch")
    assert_array_equal(opp.histogram(IMAGE, torch.tensor(4)), opp.histogram(IMAGE, 4))
    resized = (opp.resize(IMAGE, width=7, filter="cubic", cubic=own) for own in (torch.tensor([0, 0.75]), (0, 0.75)))
    assert_array_equal(*resized)
