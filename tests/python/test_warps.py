"""The warps against OpenCV and SciPy, with every kind of array."""

from fractions import Fraction

import cv2
import numpy as np
import opp
import pytest
from scipy import ndimage

TURN = cv2.getRotationMatrix2D((200, 150), 25, 0.9)
TILT = np.array([[1.1, 0.05, -30], [0.02, 1.1, -20], [2e-4, 1e-4, 1]])
SCIPY_MODES = {
    "constant": "grid-constant",
    "replicate": "nearest",
    "wrap": "grid-wrap",
    "mirror": "mirror",
    "symmetric": "reflect",
}


def distance(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(np.float64) - b).max()


@pytest.mark.parametrize("border", SCIPY_MODES)
def test_remap_is_scipys_in_every_border_mode(back_end, rng, border):
    image = rng.uniform(0, 100, (13, 17))
    x, y = rng.uniform(-40, 60, (2, 30, 50))
    ours = opp.remap(back_end.array(image), back_end.array(x), back_end.array(y), border=border, fill=7)
    theirs = ndimage.map_coordinates(image, [y, x], order=1, mode=SCIPY_MODES[border], cval=7)
    assert distance(back_end.numpy(ours), theirs) < 1e-10


def test_warps_are_opencvs(back_end, photographs):
    for photo in photographs:
        for matrix, function in ((TURN, cv2.warpAffine), (TILT, cv2.warpPerspective)):
            ours = opp.warp(back_end.array(photo), matrix, width=400, height=300, border="mirror")
            theirs = function(photo, matrix, (400, 300), borderMode=cv2.BORDER_REFLECT_101)
            assert distance(back_end.numpy(ours), theirs) <= 1


def test_compact_maps_are_opencvs(back_end, photographs, rng):
    pairs = rng.uniform(-20, 500, (40, 60, 2)).astype(np.float32)
    ours = opp.compact_map(back_end.array(pairs))
    theirs = cv2.convertMaps(pairs, None, cv2.CV_16SC2)
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(back_end.numpy(a), b)
    remapped = back_end.numpy(opp.remap(back_end.array(photographs[0]), *ours))
    assert distance(remapped, cv2.remap(photographs[0], *theirs, cv2.INTER_LINEAR)) <= 1


def test_fitted_matrices_are_opencvs():
    corners = np.float32([[3, 4], [90, 10], [80, 70], [-5, 60]])
    square = np.float32([[0, 0], [50, 0], [50, 50], [0, 50]])
    assert distance(opp.fit_matrix(corners, square), cv2.getPerspectiveTransform(corners, square)) < 1e-9
    assert distance(opp.fit_matrix(corners[:3], square[:3])[:2], cv2.getAffineTransform(corners[:3], square[:3])) < 1e-9


@pytest.mark.parametrize("count", [3, 4])
def test_fit_matrix_is_accurate_for_map_coordinates(count):
    ground = np.add([[0.1, 0.2], [10.3, 0.7], [9.6, 10.4], [0.4, 9.1]], (500000, 5400000))[:count]
    pixels = np.array([[0, 0], [1000, 0], [1000, 1000], [0, 1000]])[:count]
    exact = np.vectorize(Fraction, [object])
    for start, end in ((ground, pixels), (pixels, ground), (ground, ground[::-1])):
        mapped = exact(np.column_stack([start, np.ones(count)])) @ exact(opp.fit_matrix(start, end)).T
        assert distance(np.float64(mapped[:, :2] / mapped[:, 2:]), end) < 1e-4
    assert opp.fit_matrix(ground, ground + np.array([3, 4])).tolist() == [[1, 0, 3], [0, 1, 4], [0, 0, 1]]


def test_a_compact_map_is_refused_for_a_source_past_its_range(back_end):
    row = back_end.array(np.arange(40000, dtype=np.float32)[None])
    positions = back_end.array(np.float32([[[100, 0], [35000, 0]]]))
    assert back_end.numpy(opp.remap(row, positions)).tolist() == [[100, 35000]]
    with pytest.raises(ValueError, match="map1 is int16, whose range ends at 32767"):
        opp.remap(row, *opp.compact_map(positions))


def test_batches_lists_and_planes_equal_single_images(library, rng):
    images = rng.integers(0, 256, (3, 20, 30, 3), np.uint8)
    matrices = np.array([cv2.getRotationMatrix2D((9, 9), 30 * i, 1) for i in range(3)])
    options = {"width": 16, "height": 12, "fill": (1, 2, 3)}
    expected = np.array([opp.warp(image, matrix, **options) for image, matrix in zip(images, matrices, strict=True)])
    np.testing.assert_array_equal(library.numpy(opp.warp(library.array(images), matrices, **options)), expected)
    planar = opp.warp(library.array(images.transpose(0, 3, 1, 2).copy()), library.array(matrices), **options)
    assert distance(library.numpy(planar).transpose(0, 2, 3, 1), expected) <= 1

    parts = [images[0], images[1, :7, :9].copy()]
    for function in (lambda src: opp.resize(src, width=11), lambda src: opp.rotate(src, 30, expand=True)):
        for result, part in zip(function([library.array(part) for part in parts]), parts, strict=True):
            np.testing.assert_array_equal(library.numpy(result), function(part))


def test_keep_outside_keeps_an_out_of_any_strides(back_end):
    whole = back_end.array(np.full((2, 4), 9, np.uint8))
    opp.warp(back_end.array(np.uint8([[1, 2], [3, 4]])), [[1, 0, 1], [0, 1, 0]], keep_outside=True, out=whole[:, ::2])
    assert back_end.numpy(whole).tolist() == [[9, 9, 1, 9], [9, 9, 3, 9]]


def test_mirror_in_place(mutable_library, rng):
    values = rng.integers(0, 256, (2, 3, 7, 9), np.uint8)
    batch = mutable_library.array(values)
    opp.mirror(batch, "both", out=batch)
    np.testing.assert_array_equal(mutable_library.numpy(batch), values[:, :, ::-1, ::-1])


@pytest.mark.parametrize("shape", [(9,), (8, 9), (7, 8, 9)])
def test_sample_is_scipys(library, rng, shape):
    values = rng.uniform(0, 100, shape).astype(np.float32)
    points = rng.uniform(-5, 15, (50, len(shape))).astype(np.float32)
    ours = opp.sample(library.array(values), library.array(points), border="wrap")
    theirs = ndimage.map_coordinates(values, points.T[::-1] - 0.5, order=1, mode="grid-wrap")
    assert distance(library.numpy(ours), theirs) < 1e-3


def test_cupys_cuda_arrays_are_sources_and_destinations(gpu_library, rng):
    cupy = gpu_library("cupy").module

    def cuda_array(values, *depth):
        channels = cupy.cuda.texture.ChannelFormatDescriptor(
            8, 8, 8, 8, cupy.cuda.runtime.cudaChannelFormatKindUnsigned
        )
        array = cupy.cuda.texture.CUDAarray(channels, values.shape[-2], values.shape[-3], *depth)
        array.copy_from(values.reshape(*values.shape[:-2], -1))
        return array

    image = rng.integers(0, 256, (90, 120, 4), np.uint8)
    array = cuda_array(image)
    for function in (
        opp.copy,
        lambda src: opp.resize(src, width=50),
        lambda src: opp.rotate(src, 20),
        lambda src: opp.preprocess(src, width=32, height=32),
    ):
        np.testing.assert_array_equal(function(array).get(), function(image))
    out = cuda_array(np.zeros((30, 40, 4), np.uint8))
    assert opp.resize(array, out=out) is out
    np.testing.assert_array_equal(opp.copy(out, out=np.zeros((30, 40, 4), np.uint8)), opp.resize(image, width=40))

    volume = rng.integers(0, 256, (5, 6, 7, 4), np.uint8)
    points = rng.uniform(-1, 8, (40, 3)).astype(np.float32)
    ours = opp.sample(cuda_array(volume, 5), cupy.asarray(points))
    np.testing.assert_array_equal(ours.get(), opp.sample(volume, points))
    with pytest.raises(ValueError, match="src is in a CUDA array"):
        opp.pad(array, top=1)


IMAGE = np.zeros((4, 5), np.uint8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: opp.warp(IMAGE, [[1, 2, 0], [2, 4, 0]]), "matrix is singular"),
        (lambda: opp.warp(IMAGE, np.eye(2)), "2 or 3 rows of 3 numbers"),
        (lambda: opp.warp(IMAGE, [np.eye(3)] * 2), "2 matrices for 1 images"),
        (lambda: opp.warp(IMAGE, np.eye(3), keep_outside=True), "give out="),
        (lambda: opp.warp([IMAGE], np.eye(3), out=IMAGE.copy()), "out has shape"),
        (lambda: opp.remap(IMAGE, np.zeros((2, 2), np.float32)), "map2 must hold y"),
        (lambda: opp.remap(IMAGE, np.zeros((2, 2, 2), np.float16)), "map1 is float16"),
        (lambda: opp.sample(IMAGE, np.zeros((2, 2), np.float16)), "points is float16"),
        (lambda: opp.sample(IMAGE, np.zeros((2, 3), np.float32)), "an axis for each"),
        (lambda: opp.fit_matrix([(0, 0)] * 3, [(0, 0), (1, 0), (0, 1)]), "of src_points lie on a line"),
    ],
)
def test_an_error_names_the_argument(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("name", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("border", SCIPY_MODES)
def test_rows_that_span_over_a_gigabyte_give_the_same(rng, border, name):
    image = rng.integers(0, 256, (9, 300), np.uint8)
    # The memory between the rows is never touched.
    spread = np.empty((9, 1 << 27), np.uint8)[:, :300]
    spread[:] = image
    turn = cv2.getRotationMatrix2D((150, 4), 3, 0.9)
    ours, expected = (opp.warp(source, turn, filter=name, border=border) for source in (spread, image))
    assert distance(ours, expected) == 0
