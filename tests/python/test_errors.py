import re

import numpy as np
import opp
import pytest
from PIL import Image

IMAGE = np.zeros((20, 30, 3), np.uint8)
SIZE = {"width": 8, "height": 6}
BATCH = np.zeros((3, 20, 30, 3), np.uint8)
GRAY = IMAGE[..., 0]
MASK = GRAY > 0
FLOATS = np.zeros(GRAY.shape)
NV12 = {"src_format": "nv12", "dst_format": "rgb"}

MISTAKES = [
    (TypeError, "numpy.asarray", lambda: opp.resize(Image.new("RGB", (4, 4)), **SIZE)),
    (TypeError, "src is None, but must be a NumPy", lambda: opp.resize(None, **SIZE)),
    (TypeError, "bool, which cannot be interpolated; give filter='nearest'", lambda: opp.resize(MASK, **SIZE)),
    (TypeError, "src has dtype datetime64", lambda: opp.copy(np.zeros(3, "M8[s]"))),
    (TypeError, "src is int64, but must be uint8, int8", lambda: opp.equalize(IMAGE.astype(np.int64))),
    (TypeError, "int64, which cannot be interpolated", lambda: opp.resize(GRAY.astype(np.int64), **SIZE)),
    (TypeError, "give filter='nearest' for a mask or labels", lambda: opp.warp([MASK], np.eye(3))),
    (TypeError, "filter='nearest'", lambda: opp.resize(IMAGE.astype(np.uint64), depth=2, layout="DHW")),
    (TypeError, "pass opp.convert(src, dtype='uint8', scale=255)", lambda: opp.gaussian_blur(MASK, 1)),
    (TypeError, "pass opp.convert(value, dtype='uint8'", lambda: opp.multiply_normalized(GRAY, MASK)),
    (TypeError, "value is bool and src is int32", lambda: opp.bitwise_and(GRAY.astype(np.int32), MASK)),
    (TypeError, "out has dtype bool, but this call writes numbers", lambda: opp.compare(GRAY, ">", 1, out=MASK)),
    (TypeError, "dtype is bool, but this call gives numbers", lambda: opp.add(GRAY, MASK, dtype=bool)),
    (TypeError, "must be uint8 or bool; pass mask != 0", lambda: opp.measure(GRAY, "sum", mask=FLOATS)),
    (TypeError, "dtype is float32, but this function only picks", lambda: opp.median_filter(GRAY, 3, dtype="float32")),
    (TypeError, "among src's bool values", lambda: opp.erode(MASK[None], 3, dtype="uint8", layout="DHW")),
    (TypeError, "dtype is uint8, but must be uint32", lambda: opp.label(GRAY, dtype="uint8")),
    (TypeError, "dtype is int64, but must be", lambda: opp.pyramid_down([GRAY, GRAY], dtype=int)),
    (TypeError, "src is float64, but must be uint8", lambda: opp.bitwise_not(FLOATS)),
    (TypeError, "; opp.convert() changes an array's dtype", lambda: opp.canny(FLOATS, 1, 2)),
    (TypeError, "other is float64 and src is uint8", lambda: opp.threshold_difference(GRAY, FLOATS, below=1)),
    (TypeError, "must have uint8; give dtype='float64'", lambda: opp.add(GRAY, 1, out=FLOATS)),
    (TypeError, "must have int16, which dtype= asks for", lambda: opp.add(GRAY, 1, dtype="int16", out=FLOATS)),
    (TypeError, "must have uint8; opp.convert(result, out=out)", lambda: opp.mirror(GRAY, out=FLOATS)),
    (TypeError, "matrix is [[1.0, 0.0], [0.0, 1.0]], but must be", lambda: opp.warp(GRAY, np.eye(2))),
    (TypeError, "..., but must be a number", lambda: opp.gaussian_blur(GRAY, GRAY.tolist())),
    (TypeError, "value is a list, but must be a NumPy", lambda: opp.add(GRAY, GRAY.tolist())),
    (ValueError, "numpy.asarray(value) makes a row", lambda: opp.add(GRAY[0], GRAY[0].tolist())),
    (ValueError, "layout is 'hw', but must be one of", lambda: opp.convert_color(GRAY[:6], layout="hw", **NV12)),
    (TypeError, "expand is array([1., 1.]), but must be True or", lambda: opp.rotate(GRAY, 9, expand=np.ones(2))),
    (TypeError, "width is array(7.5), but must be an integer", lambda: opp.resize(GRAY, width=np.array(7.5))),
    (TypeError, "but statistic 'minimum' needs real numbers", lambda: opp.measure(FLOATS * 1j, ["sum", "minimum"])),
    (ValueError, "statistic 'psnr' compares two images, but no second", lambda: opp.measure(GRAY, "psnr")),
    (ValueError, "reshape it to (-1, 3)", lambda: opp.running_sum(IMAGE)),
    (ValueError, "src has shape (20, 30), but must have 3 dimensions, HWC", lambda: opp.split_channels(GRAY)),
    (ValueError, "pattern has shape (20, 30), but must have 3 dimensions", lambda: opp.match_template(IMAGE, GRAY)),
    (ValueError, "value[..., None] serves all channels", lambda: opp.multiply(IMAGE, MASK)),
    (ValueError, "table has 70000 entries", lambda: opp.lookup(GRAY.astype(int), np.zeros(70000))),
    (ValueError, "scale and offset cannot go with a result of bool", lambda: opp.convert(GRAY, dtype=bool, scale=2)),
    (TypeError, "give width=, height= or out=", lambda: opp.resize(IMAGE)),
    (TypeError, "width is 7.5, but must be an integer", lambda: opp.resize(IMAGE, width=7.5)),
    (TypeError, "filter is 1, but must be a string, one of 'nearest'", lambda: opp.resize(IMAGE, filter=1, **SIZE)),
    (TypeError, "out has dtype float64, but must have uint8", lambda: opp.add(IMAGE, 1, out=np.zeros(IMAGE.shape))),
    (TypeError, "dtype is 'f32', but must be one of uint8", lambda: opp.convert(IMAGE, dtype="f32")),
    (TypeError, "only PyTorch and JAX", lambda: opp.convert(IMAGE, dtype="bfloat16")),
    (TypeError, "but must be a number", lambda: opp.add(IMAGE, "1")),
    (TypeError, "src is int32, but must be uint8", lambda: opp.preprocess(IMAGE.astype("i4"), **SIZE)),
    (ValueError, "filter is 'dst', but must be one of 'nearest'", lambda: opp.resize(IMAGE, filter="dst", **SIZE)),
    (ValueError, "width is -1", lambda: opp.resize(IMAGE, width=-1)),
    (ValueError, "limit", lambda: opp.resize(IMAGE, width=10**9, height=10**9)),
    (ValueError, "limit", lambda: opp.preprocess(IMAGE, width=10**9, height=10**9)),
    (ValueError, "layout='HWC', 'CHW' or 'NHW'", lambda: opp.resize(np.zeros((8, 9, 10), np.uint8), **SIZE)),
    (ValueError, "layout 'HW' has 2 dimensions", lambda: opp.resize(IMAGE, layout="HW", **SIZE)),
    (ValueError, "5 dimensions", lambda: opp.resize(BATCH[None], **SIZE)),
    (ValueError, "but must have (6, 8, 3)", lambda: opp.resize(IMAGE, out=IMAGE.copy(), **SIZE)),
    (ValueError, "out is read-only", lambda: opp.copy(IMAGE, out=np.broadcast_to(IMAGE, IMAGE.shape))),
    (ValueError, "src and out overlap", lambda: opp.resize(IMAGE, out=IMAGE[:5, :5])),
    (ValueError, "src[1] and out[0] overlap", lambda: opp.add(BATCH[:2], 1, out=BATCH[1:])),
    (ValueError, "value has 2 numbers for 3 channels", lambda: opp.add(IMAGE, (1, 2))),
    (ValueError, "height * 3 / 2 rows", lambda: opp.convert_color(np.zeros((10, 8), np.uint8), **NV12)),
    (ValueError, "second plane is 2 x 2", lambda: opp.convert_color((IMAGE[..., 0], IMAGE[:2, :4, 0]), **NV12)),
    (ValueError, "crop is 10 x 10 at (25, 0)", lambda: opp.preprocess(IMAGE, crop=(25, 0, 10, 10), **SIZE)),
    (ValueError, "empty list", lambda: opp.preprocess([], **SIZE)),
    (ValueError, "std has a 0", lambda: opp.preprocess(IMAGE, std=0, **SIZE)),
]


@pytest.mark.parametrize(("error", "text", "call"), MISTAKES, ids=[text for _, text, _ in MISTAKES])
def test_a_mistake_is_named(error, text, call):
    with pytest.raises(error, match=re.escape(text)):
        call()


def test_jax_arrays_are_not_written():
    array = pytest.importorskip("jax.numpy").zeros(4)
    with pytest.raises(ValueError, match="out is read-only"):
        opp.add(array, 1, out=array)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("correlate: kernel", lambda image, bad: opp.correlate(image, bad)),
        ("convolve: kernel", lambda image, bad: opp.convolve(image, bad)),
        ("separable_filter: down", lambda image, bad: opp.separable_filter(image, [1], bad)),
        ("dilate: element", lambda image, bad: opp.dilate(image, bad)),
        ("morphology: heights", lambda image, bad: opp.morphology(image, "open", heights=bad)),
        ("histogram: bins", lambda image, bad: opp.histogram(image, bad)),
        ("apply_curves: values", lambda image, bad: opp.apply_curves(image, [0, 9], bad)),
        ("fill_boxes: boxes", lambda image, bad: opp.fill_boxes(image, bad, 1)),
        ("draw_boxes: color", lambda image, bad: opp.draw_boxes(image, [(0, 0, 2, 2)], bad)),
        ("undistortion_map: distortion", lambda image, bad: opp.undistortion_map(np.eye(3), bad, width=2, height=2)),
        ("Pipeline: shape", lambda image, bad: opp.Pipeline().input(bad, "uint8")),
    ],
)
@pytest.mark.parametrize("bad", ["auto", [[1, 2], [3]]])
def test_words_or_ragged_rows_for_numbers_are_refused_by_name(name, call, bad):
    with pytest.raises((TypeError, ValueError), match=f"^{name} .*must"):
        call(np.zeros((8, 8), np.uint8), bad)
