"""OPP against Pillow and OpenCV, on photographs."""

import cv2
import numpy as np
import opp
import PIL
import pytest
from PIL import Image

SIZES = [(224, 224), (97, 301), (300, 61), (700, 650), (1000, 33), (256, 256), (1, 1), (17, 3)]
PILLOW_FILTERS = {"area": Image.BOX, "linear": Image.BILINEAR, "cubic": Image.BICUBIC, "lanczos3": Image.LANCZOS}
PASS_ORDER = "automatic" if int(PIL.__version__.split(".")[0]) >= 13 else "horizontal_first"


def distance(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(np.float64) - b).max()


@pytest.mark.parametrize("name", PILLOW_FILTERS)
def test_antialiased_bytes_are_pillows(back_end, photographs, rng, name):
    jobs = [(photo, size) for photo in photographs for size in SIZES]
    for _ in range(150):
        noise = rng.integers(0, 256, (*rng.integers(1, 130, 2), 3), np.uint8)
        jobs.append((noise, tuple(map(int, rng.integers(1, 130, 2)))))
    jobs.append((rng.integers(0, 256, (900, 4), np.uint8), (3, 100)))
    for image, (width, height) in jobs:
        options = {"filter": name, "antialias": True, "pass_order": PASS_ORDER, "layout": "HWC"[: image.ndim]}
        ours = back_end.numpy(opp.resize(back_end.array(image), width=width, height=height, **options))
        theirs = np.asarray(Image.fromarray(image).resize((width, height), PILLOW_FILTERS[name]))
        assert distance(ours, theirs) == 0, (image.shape, width, height)


@pytest.mark.parametrize("name", ["linear", "cubic", "lanczos3"])
@pytest.mark.parametrize("size", [(224, 224), (700, 61), (300, 20)])
def test_shrinking_is_pillows_by_default(back_end, photographs, name, size):
    photo = photographs[0]
    theirs = np.asarray(Image.fromarray(photo).resize(size, PILLOW_FILTERS[name]))
    options = {"width": size[0], "height": size[1], "filter": name, "pass_order": PASS_ORDER}
    assert distance(back_end.numpy(opp.resize(back_end.array(photo), **options)), theirs) == 0
    tensor = opp.preprocess(back_end.array(photo), fit="stretch", scale=1, **options)
    assert distance(back_end.numpy(tensor), theirs.transpose(2, 0, 1)) == 0


def test_a_box_of_floats_is_pillows_where_centres_fall_on_edges(back_end, rng):
    for old, new in [(224, 299), (299, 224), (30, 12), (100, 67), (14, 25), (250, 30)]:
        image = np.float32(1 + rng.random((old, old)))
        ours = back_end.numpy(opp.resize(back_end.array(image), width=new, height=new, filter="area", antialias=True))
        assert distance(ours, np.asarray(Image.fromarray(image).resize((new, new), Image.BOX))) < 1e-5, (old, new)


@pytest.mark.parametrize("name", PILLOW_FILTERS)
def test_antialiased_floats_are_pillows(back_end, photographs, name):
    image = photographs[2].astype(np.float32)
    ours = back_end.numpy(opp.resize(back_end.array(image), width=123, height=77, filter=name, antialias=True))
    assert distance(ours, np.asarray(Image.fromarray(image).resize((123, 77), PILLOW_FILTERS[name]))) < 1e-3


@pytest.mark.parametrize(
    ("flag", "options", "levels"),
    [
        (cv2.INTER_NEAREST, {"filter": "nearest", "centers": "origin"}, 0),
        (cv2.INTER_LINEAR, {"filter": "linear"}, 1),
        (cv2.INTER_CUBIC, {"filter": "cubic", "cubic": (0, 0.75)}, 1),
        (cv2.INTER_LANCZOS4, {"filter": "lanczos4"}, 1),
        (cv2.INTER_AREA, {"filter": "area"}, 1),
    ],
)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_resize_is_within_a_level_of_opencvs(back_end, photographs, flag, options, levels, dtype):
    for photo in photographs:
        image = photo.astype(dtype)
        for width, height in SIZES:
            # OpenCV averages areas only if both axes shrink or both grow.
            if flag == cv2.INTER_AREA and (width > image.shape[1]) != (height > image.shape[0]):
                continue
            ours = back_end.numpy(
                opp.resize(back_end.array(image), width=width, height=height, antialias=False, **options)
            )
            limit = levels * 0.05 if dtype == np.float32 else levels
            assert distance(ours, cv2.resize(image, (width, height), interpolation=flag)) <= limit, (width, height)


def nv12_of(photo):
    height, width, _ = photo.shape
    planar = cv2.cvtColor(photo, cv2.COLOR_RGB2YUV_I420).reshape(-1)
    chroma = planar[height * width :].reshape(2, -1).T
    return np.concatenate([planar[: height * width], chroma.reshape(-1)]).reshape(-1, width)


def test_nv12_is_within_a_level_of_opencvs(back_end, photographs):
    frame = nv12_of(photographs[0])
    for name, code in (("rgb", cv2.COLOR_YUV2RGB_NV12), ("bgra", cv2.COLOR_YUV2BGRA_NV12)):
        ours = back_end.numpy(opp.convert_color(back_end.array(frame), src_format="nv12", dst_format=name))
        assert distance(ours, cv2.cvtColor(frame, code)) <= 1


def test_preprocess_is_near_opencvs_steps(back_end, photographs):
    frame = nv12_of(photographs[0][:288])
    mean, std = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
    small = cv2.resize(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12), (320, 180))
    boxed = cv2.copyMakeBorder(small, 70, 70, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3)
    ours = opp.preprocess(
        back_end.array(frame), format="nv12", antialias=False, width=320, height=320, fill=114, mean=mean, std=std
    )
    assert distance(back_end.numpy(ours), ((boxed / 255 - mean) / std).transpose(2, 0, 1)) < 2.01 / 255 / std.min()


@pytest.mark.parametrize(
    ("border", "mode"),
    [("constant",) * 2, ("replicate", "edge"), ("wrap",) * 2, ("mirror", "reflect"), ("symmetric",) * 2],
)
def test_pad_is_numpys(back_end, photographs, border, mode):
    image = photographs[1][:40, :50]
    ours = opp.pad(back_end.array(image), top=3, bottom=95, left=120, right=1, border=border)
    assert distance(back_end.numpy(ours), np.pad(image, ((3, 95), (120, 1), (0, 0)), mode)) == 0
