"""Packed raw frames and undistortion maps, against OpenCV and NumPy."""

import json
import runpy
import sys

import cv2
import numpy as np
import opp
import pytest
from peers.video_references import packed, unpacked

CAMERA = np.array([[1400.5, 0, 950.25], [0, 1390, 545], [0, 0, 1]])
NEW_CAMERA = np.array([[900, 0, 1000, -54], [0, 910, 500, 0], [0, 0, 1, 0.0]])
ROTATION = cv2.Rodrigues(np.array([0.03, -0.1, 0.02]))[0]
#: A rational model's two polynomials often are large and nearly equal.
RATIONAL = [24.1, -80.3, 1e-3, -2e-3, 210.7, 24.4, -73.5, 201.2]


@pytest.mark.parametrize("count", [4, 5, 8, 14])
def test_a_pinhole_map_is_opencvs(back_end, count):
    distortion = np.array([[*RATIONAL, 0, 0, 0, 0, 0, 0] if count > 5 else [-0.3, 0.1, 1e-3, -2e-3, -0.02]])[:, :count]
    options = {"rotation": ROTATION, "new_camera_matrix": NEW_CAMERA, "width": 1920, "height": 1080}
    actual = back_end.numpy(opp.undistortion_map(back_end.array(CAMERA), distortion, **options))
    expected, _ = cv2.initUndistortRectifyMap(CAMERA, distortion, ROTATION, NEW_CAMERA, (1920, 1080), cv2.CV_32FC2)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-3, strict=True)


@pytest.mark.parametrize("turn", [0.1, 1.2])
def test_a_fisheye_map_is_opencvs_also_behind_the_camera(back_end, turn):
    distortion, rotation = np.array([0.05, -0.02, 0.01, -0.003]), cv2.Rodrigues(np.array([0.02, turn, 0]))[0]
    options = {"rotation": rotation, "new_camera_matrix": NEW_CAMERA, "width": 1920, "height": 540}
    actual = back_end.numpy(opp.undistortion_map(back_end.array(CAMERA), distortion, model="equidistant", **options))
    expected = cv2.fisheye.initUndistortRectifyMap(CAMERA, distortion, rotation, NEW_CAMERA, (1920, 540), cv2.CV_32FC1)
    assert np.isinf(actual).any() == (turn > 1)
    np.testing.assert_allclose(actual, np.dstack(expected), rtol=0, atol=1e-3)


def test_each_camera_of_a_rig_gets_its_map_in_the_kind_of_its_matrix(library):
    cameras, distortions = np.float32([CAMERA, NEW_CAMERA[:, :3]]), [[-0.1, 0, 0, 0], RATIONAL]
    given = library.array(cameras)
    maps = opp.undistortion_map(opp.each(given), opp.each(distortions), rotation=ROTATION.ravel(), width=9, height=5)
    assert type(maps) is type(given)
    for actual, camera, distortion in zip(library.numpy(maps), cameras, distortions, strict=True):
        expected = opp.undistortion_map(camera.tolist(), distortion, rotation=ROTATION, width=9, height=5)
        np.testing.assert_array_equal(actual, expected, strict=True)


def test_no_distortion_gives_each_pixel_its_own_place_and_no_pixels_an_empty_map():
    out = np.empty((5, 7, 2))
    assert opp.undistortion_map(CAMERA, None, width=7, height=5, out=out) is out
    np.testing.assert_allclose(out, np.dstack(np.meshgrid(range(7), range(5))), atol=1e-11)
    assert opp.undistortion_map(CAMERA, [], width=0, height=5).shape == (5, 0, 2)
    assert opp.undistortion_map(opp.each([]), [], width=3, height=5).shape == (0, 5, 3, 2)


@pytest.mark.parametrize("bits", [10, 12])
@pytest.mark.parametrize("format", ["gray", "bayer_grbg"])
def test_padded_packed_frames_stand_for_their_samples(back_end, rng, bits, format):
    samples = rng.integers(0, 2**bits, (3, 10, 24), np.uint16)
    rows = back_end.array(np.pad(packed(samples, bits), ((0, 0), (0, 0), (0, 7))))[..., :-7]
    plain, raw = {"src_bits": bits, "black_level": 64}, {"packing": f"raw{bits}", "black_level": 64}
    formats, sizes = {"src_format": format, "dst_format": "bgr"}, {"format": format, "width": 9, "height": 7}
    expected = opp.convert_color(samples, layout="NHW", **formats, **plain)
    actual = opp.convert_color(rows, layout="NHW", **formats, **raw)
    np.testing.assert_array_equal(back_end.numpy(actual), expected, strict=True)
    np.testing.assert_array_equal(back_end.numpy(opp.convert_color(list(rows), **formats, **raw)[2]), expected[2])
    boxes = np.array([(5, 1, 13, 8), (0, 0, 24, 10), (21, 7, 3, 3)])
    for ours, theirs in [
        (None, None),
        ([None, (5, 1, 13, 8), None],) * 2,
        map(opp.each, (back_end.array(boxes), boxes)),
    ]:
        expected = opp.preprocess(list(samples), crop=theirs, **sizes, **plain)
        np.testing.assert_array_equal(back_end.numpy(opp.preprocess(list(rows), crop=ours, **sizes, **raw)), expected)


@pytest.mark.parametrize("format", ["rgb", "bgra"])
@pytest.mark.parametrize("method", ["directional", "malvar"])
def test_a_deep_mosaic_becomes_bytes_as_its_deep_picture_does(back_end, rng, format, method):
    for bits, shape in (10, (2, 6, 768)), (12, (1, 7, 531)), (16, (3, 9, 13)), (9, (1, 1, 1)):
        samples = rng.integers(0, 2**bits, shape, np.uint16)
        options = {"src_format": "bayer_gbrg", "dst_format": format, "src_bits": bits, "demosaicing": method}
        deep = opp.convert_color(samples, layout="NHW", dst_bits=bits, **options)
        expected = opp.convert_color(
            deep, src_format=format, dst_format=format, src_bits=bits, dtype="uint8", layout="NHWC"
        )
        actual = opp.convert_color(back_end.array(samples), layout="NHW", dtype="uint8", **options)
        np.testing.assert_array_equal(back_end.numpy(actual), expected, strict=True)


def test_black_becomes_0_and_white_stays_for_each_frame():
    frames, black = np.uint16([[[0, 64, 256, 1023]]] * 2), opp.each([64, 256])
    options = {"src_format": "gray", "dst_format": "gray", "src_bits": 10, "dtype": "uint8", "layout": "NHW"}
    assert opp.convert_color(frames, black_level=black, **options).tolist() == [[[0, 0, 51, 255]], [[0, 0, 0, 255]]]
    options = {"packing": "raw10", "black_level": 64, "order": "gray", "width": 4, "height": 1}
    np.testing.assert_allclose(opp.preprocess(packed(frames[0], 10), **options), [[[0, 0, 0.2, 1]]], atol=1e-3)


def convert_raw(rows, **options):
    return opp.convert_color(rows, **{"src_format": "bayer_rggb", "dst_format": "rgb", "packing": "raw10"} | options)


def small_map(camera=CAMERA, distortion=(), **options):
    return opp.undistortion_map(camera, distortion, width=4, height=4, **options)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: convert_raw(np.zeros((4, 32), np.uint8)), ValueError, "src has rows of 32 bytes.*padding"),
        (lambda: convert_raw(np.zeros((4, 10), np.uint16)), TypeError, "src is uint16"),
        (lambda: convert_raw(np.zeros((4, 10), np.uint8), packing="raw11"), ValueError, "packing is 'raw11'"),
        (lambda: convert_raw(np.zeros((4, 10), np.uint8), black_level=4096), ValueError, "black_level is 4096"),
        (lambda: convert_raw(np.zeros((6, 10), np.uint8), src_format="nv12"), ValueError, "packing is for gray"),
        (lambda: small_map(CAMERA.T), ValueError, "camera_matrix.*transposed"),
        (lambda: small_map(NEW_CAMERA), ValueError, r"camera_matrix has shape \(3, 4\)"),
        (lambda: small_map(distortion=[0.1] * 12), ValueError, "up to 8 coefficients"),
        (lambda: small_map(distortion=[0.1] * 5, model="fisheye"), ValueError, "4 coefficients of a fisheye"),
        (lambda: small_map(rotation=np.zeros((3, 3))), ValueError, "rotation is singular"),
        (lambda: small_map(opp.each([CAMERA] * 2), opp.each([[0]] * 3)), ValueError, "as many"),
        (lambda: small_map(dtype="int16"), TypeError, "int16"),
    ],
)
def test_bad_arguments_are_named(call, error, text):
    with pytest.raises(error, match=text):
        call()


def demosaiced(mosaic):
    """RGGB by the filters of Malvar, He and Cutler."""
    green = [[0, 0, -1, 0, 0], [0, 0, 2, 0, 0], [-1, 2, 4, 2, -1]]
    beside = [[0, 0, 0.5, 0, 0], [0, -1, 0, -1, 0], [-1, 4, 5, 4, -1]]
    diagonal = [[0, 0, -1.5, 0, 0], [0, 2, 0, 2, 0], [-1.5, 0, 6, 0, -1.5]]
    kernels = [np.array(rows + rows[1::-1]) / 8 for rows in (green, beside, diagonal)]
    g, across, opposite, down = (cv2.filter2D(mosaic, -1, kernel) for kernel in [*kernels, kernels[1].T.copy()])
    y, x = np.indices(mosaic.shape) % 2
    orders = (mosaic, across, down, opposite), (g, mosaic, mosaic, g), (opposite, down, across, mosaic)
    return np.dstack([np.choose(2 * y + x, order) for order in orders]).clip(0, 1)


def test_the_example_rectifies_as_opencv_does(back_end, checkout, photographs, tmp_path, monkeypatch):
    scenes = np.stack([photographs[0][:120, 150:310], photographs[1][50:170, 100:260]]) / 255
    y, x = np.indices((120, 160)) % 2
    rows = packed(np.uint16(64 + 700 * np.take_along_axis(scenes**2.2, (x + y)[None, ..., None], 3)[..., 0]), 10)
    camera, distortion = np.array([[130, 0, 81], [0, 131, 58], [0, 0, 1.0]]), np.array([-0.3, 0.1, 1e-3, 0, 0])
    projection = np.array([[110, 0, 80, -7], [0, 110, 60, 0], [0, 0, 1, 0.0]])
    info = {"width": 160, "height": 120, "distortion_model": "plumb_bob"}
    matrices = zip("kdrp", (camera, distortion, ROTATION, projection), strict=True)
    info |= {name: matrix.ravel().tolist() for name, matrix in matrices}
    (tmp_path / "camera.json").write_text(json.dumps(info))
    np.pad(rows, ((0, 0), (0, 0), (0, 24))).tofile(tmp_path / "frames.raw")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", "frames.raw", "camera.json", "tensors.npy", "--bytes-per-line", "224"])
    example = runpy.run_path(checkout / "examples/rectify_camera.py", run_name="__main__")
    tensors = np.load("tensors.npy")

    maps = cv2.initUndistortRectifyMap(camera, distortion, ROTATION, projection, (160, 120), cv2.CV_32FC1)
    for tensor, frame in zip(tensors, rows, strict=True):
        linear = demosaiced(((unpacked(frame, 10) - 64.0) / 959).clip(0, 1)) @ example["WHITE_BALANCE"]
        light = cv2.remap(np.float32(linear.clip(0, 1)), *maps, cv2.INTER_LINEAR)
        picture = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        error = np.abs(tensor.transpose(1, 2, 0) * example["STD"] + example["MEAN"] - picture) * 255
        # OpenCV 4 rounds positions to 32nds of a pixel.
        assert error.mean() < 0.15
        assert np.quantile(error, 0.99) < 1.5

    batch = back_end.array(rows[..., None])
    rectify, lens = example["rectify"], example["lens_of"](info | {"k": back_end.array(camera)})
    np.testing.assert_array_equal(back_end.numpy(rectify(batch, lens)), tensors)
    np.testing.assert_array_equal(back_end.numpy(rectify(back_end.array(rows[1]), lens)), tensors[1])
    assert "as a call of its own" not in rectify.explain(batch, lens)
