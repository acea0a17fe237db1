"""Colour on every 8-bit value, beside OpenCV on a photograph, and in the arrays that frames come in."""

import cv2
import numpy as np
import opp
import pytest
from numpy.testing import assert_allclose, assert_array_equal

KR_KB = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}
TO_XYZ = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])


def convert(src, src_format, dst_format, **options):
    return opp.convert_color(src, src_format=src_format, dst_format=dst_format, **options)


def worst_of_all_colours(back_end, formats, formula, **options):
    """The largest error over the 2^24 values, of which `formula` gets a share at a time, as planes of doubles."""
    colours = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(256, 65536, 4)[..., :3].copy()
    ours = back_end.numpy(convert(back_end.array(colours), *formats, **options))
    shares = zip(colours, ours, strict=True)
    return max(np.abs(np.clip(formula(share.T.astype(float)), 0, 255) - result.T).max() for share, result in shares)


@pytest.mark.parametrize(
    ("matrix", "levels"), [("bt601", "limited"), ("bt601", "full"), ("bt709", "limited"), ("bt2020", "limited")]
)
def test_all_colours_to_yuv_and_back(back_end, matrix, levels):
    kr, kb = KR_KB[matrix]
    luma = np.array([kr, 1 - kr - kb, kb])
    rows = np.array([luma, ((0, 0, 1) - luma) / (2 - 2 * kb), ((1, 0, 0) - luma) / (2 - 2 * kr)])
    rows *= np.array([[219], [224], [224]]) / 255 if levels == "limited" else 1
    black = np.array([[16 if levels == "limited" else 0], [128], [128]])
    inverse, options = np.linalg.inv(rows), {"matrix": matrix, "range": levels}
    assert worst_of_all_colours(back_end, ("rgb", "yuv"), lambda rgb: rows @ rgb + black, **options) < 0.55
    assert worst_of_all_colours(back_end, ("yuv", "rgb"), lambda yuv: inverse @ (yuv - black), **options) < 0.55


def test_all_colours_to_hsv(back_end):
    def hsv(rgb):
        (r, g, b), most, spread = rgb, rgb.max(0), np.ptp(rgb, axis=0)
        sixths = np.where(r == most, g - b, np.where(g == most, b - r + 2 * spread, r - g + 4 * spread))
        return np.stack([sixths / np.maximum(spread, 1) % 6 / 6 * 255, spread / np.maximum(most, 1) * 255, most])

    assert worst_of_all_colours(back_end, ("rgb", "hsv"), hsv) < 0.501


def test_all_colours_to_lab(back_end):
    values = np.arange(256) / 255
    light = np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)

    def lab(rgb):
        ratios = TO_XYZ / TO_XYZ.sum(1, keepdims=True) @ light[rgb.astype(int)]
        x, y, z = np.where(ratios > 216 / 24389, np.cbrt(ratios), ratios * 841 / 108 + 4 / 29)
        return np.stack([(116 * y - 16) * 2.55, 500 * (x - y) + 128, 200 * (y - z) + 128])

    assert worst_of_all_colours(back_end, ("rgb", "lab"), lab) < 0.502


@pytest.fixture
def photo(photographs):
    return np.ascontiguousarray(photographs[0][:256, :384])


@pytest.mark.parametrize(
    ("name", "code"), [("gray", "GRAY"), ("xyz", "XYZ"), ("lab", "Lab"), ("luv", "Luv"), ("hls", "HLS_FULL")]
)
def test_a_photograph_is_close_to_opencvs(back_end, photo, name, code):
    transfer = "linear" if name == "xyz" else "srgb"
    ours = back_end.numpy(convert(back_end.array(photo), "rgb", name, transfer=transfer))
    # OpenCV's tables for Lab and Luv are themselves off by 2.
    assert_allclose(
        ours, cv2.cvtColor(photo, getattr(cv2, f"COLOR_RGB2{code}")), atol=2 if name in ("lab", "luv") else 1
    )


@pytest.mark.parametrize("name", ["i420", "yv12", "nv21", "yuyv", "uyvy", "yvyu"])
def test_a_photograph_in_yuv_is_close_to_opencvs(back_end, photo, name):
    theirs = cv2.cvtColor(photo, getattr(cv2, f"COLOR_RGB2YUV_{'I420' if name == 'nv21' else name.upper()}"))
    if name != "nv21":
        chroma = "point" if theirs.ndim == 2 else "box"
        ours = convert(back_end.array(photo), "rgb", name, chroma_filter=chroma, out=back_end.array(0 * theirs))
        assert_allclose(back_end.numpy(ours), theirs, atol=1)
    back = cv2.cvtColor(theirs, getattr(cv2, f"COLOR_YUV2BGR_{name.upper()}"))
    assert_allclose(back_end.numpy(convert(back_end.array(theirs), name, "bgr")), back, atol=1)


def test_malvar_restores_a_photograph_better_than_bilinear(back_end, photo):
    mosaic = photo[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = photo[::2, ::2, 0], photo[1::2, 1::2, 2]
    ours = back_end.numpy(convert(back_end.array(mosaic), "bayer_rggb", "rgb"))
    assert cv2.PSNR(ours, photo) > cv2.PSNR(cv2.cvtColor(mosaic, cv2.COLOR_BayerRGGB2RGB), photo) + 3


@pytest.mark.parametrize("name", ["nv12", "p010", "i420", "i422", "i411", "i444"])
def test_planes_come_as_a_tuple_of_the_callers_kind(library, rng, name):
    batch = rng.integers(0, 256, (2, 5, 7, 3), np.uint8)
    planes = convert(library.array(batch), "rgb", name)
    for index, image in enumerate(batch):
        for ours, expected in zip(planes, convert(image, "rgb", name), strict=True):
            assert_array_equal(library.numpy(ours)[index], expected)
    expected = convert(convert(batch[1], "rgb", name), name, "bgr", dtype="uint8")
    assert_array_equal(library.numpy(convert(planes, name, "bgr", dtype="uint8"))[1], expected)
    size = {"width": 4, "height": 4}
    assert_array_equal(
        library.numpy(opp.preprocess(planes, format=name, **size))[1], opp.preprocess(expected, format="bgr", **size)
    )


@pytest.mark.parametrize(("name", "rows"), [("nv21", 9), ("i420", 9), ("i422", 12), ("i411", 9), ("i444", 18)])
def test_planes_may_share_one_array(photo, name, rows):
    planes = convert(photo[:6, :8], "rgb", name)
    together = convert(photo[:6, :8], "rgb", name, out=np.zeros((rows, 8), np.uint8))
    assert_array_equal(together.ravel(), np.concatenate([plane.ravel() for plane in planes]))
    assert_array_equal(convert(np.pad(together, 1)[1:-1, 1:-1], name, "rgb"), convert(planes, name, "rgb"))


def test_channels_first_stay_first(photo):
    planar = np.ascontiguousarray(photo.transpose(2, 0, 1))
    assert_array_equal(convert(planar, "rgb", "hsv"), convert(photo, "rgb", "hsv").transpose(2, 0, 1))
    assert_array_equal(opp.to_linear(planar), opp.to_linear(photo).transpose(2, 0, 1))


def test_tables_may_stay_on_the_host(library, photo, rng):
    table = rng.integers(0, 256, (256, 3), np.uint8)
    src = library.array(photo)
    assert_array_equal(library.numpy(opp.lookup(src, table)), table[photo, np.arange(3)])
    assert_array_equal(library.numpy(opp.lookup(src, library.array(table[:, 0]))), table[photo, 0])
    curved = opp.apply_curves(src, [0, 255], [[0, 255], [255, 0], [7, 7]])
    assert_array_equal(library.numpy(curved), photo * (1, -1, 0) + (0, 255, 7))
    identity = np.moveaxis(np.indices((3, 4, 5))[::-1], 0, -1) / (4, 3, 2)
    assert_array_equal(library.numpy(opp.lookup_3d(src, np.float32(identity))), photo)


@pytest.mark.parametrize(("width", "height", "red"), [(1280, 720, [255, 1, 0]), (720, 576, [233, 0, 2])])
def test_video_with_no_matrix_named_follows_the_players_rule(back_end, width, height, red):
    y, uv = np.full((height, width), 63, np.uint8), np.full((height // 2, width // 2, 2), (102, 240), np.uint8)
    frame = back_end.array(y), back_end.array(uv)
    assert back_end.numpy(convert(frame, "nv12", "rgb"))[-1, -1].tolist() == red
    tensor = opp.preprocess(frame, format="nv12", crop=(8, 8, 16, 16), width=4, height=4, scale=1)
    assert back_end.numpy(tensor)[:, 0, 0].tolist() == red
    # A pipeline follows the frame of the run, not the one that it was declared with.
    pipeline = opp.Pipeline()
    planes = pipeline.input((48, 64), "uint8"), pipeline.input((24, 32, 2), "uint8")
    rgb = pipeline.stage(opp.convert_color, planes, src_format="nv12", dst_format="rgb")
    pipeline.stage(opp.bitwise_not, rgb)
    assert (255 - back_end.numpy(pipeline(*frame))[-1, -1]).tolist() == red


def test_a_pipeline_has_no_margin_while_the_frames_size_chooses_its_matrix():
    pipeline = opp.Pipeline()
    image, matrix = pipeline.input((48, 64, 3), "uint8"), pipeline.constant("matrix", None)
    pipeline.stage(opp.convert_color, image, src_format="yuv", dst_format="rgb", matrix=matrix)
    with pytest.raises(ValueError, match="convert_color names no colour matrix"):
        pipeline.margin()
    assert pipeline.margin(matrix="bt709") == (0, 0, 1)


def test_planes_of_another_subsampling_are_refused(rng):
    y, u, v = rng.integers(0, 256, (3, 120, 200), np.uint8)
    with pytest.raises(ValueError, match="second plane is 200 x 120, but i420 of 200 x 120 needs 100 x 60"):
        convert((y, u, v), "i420", "rgb")
    with pytest.raises(ValueError, match="second plane is 100 x 120, but nv12"):
        opp.preprocess((y, u), format="nv12", width=8, height=8)
    with pytest.raises(ValueError, match="second plane has rows of 199 samples, but in nv12"):
        convert((y[:, :198], u[:60, :199]), "nv12", "rgb")
    with pytest.raises(ValueError, match="out has shape"):
        convert(np.dstack([y, u, v]), "rgb", "i420", out=(y, u, v))


def test_errors_name_the_argument(photo):
    with pytest.raises(ValueError, match="i420 has 3 planes"):
        convert((photo[..., 0], photo[..., 1]), "i420", "rgb")
    with pytest.raises(ValueError, match="third plane is 1 x 1"):
        convert((photo[..., 0], photo[..., 1], photo[:1, :1, 2]), "i444", "rgb")
    with pytest.raises(ValueError, match="matrix must have"):
        opp.twist_color(photo, [[1, 0]])
    with pytest.raises(ValueError, match="levels must rise"):
        opp.apply_curves(photo, [5, 5], [0, 1])


@pytest.mark.parametrize("formats", [("rgb", "lab"), ("bgra", "luv"), ("bgr", "xyz")])
def test_a_large_image_gives_what_its_rows_do(rng, formats):
    """Only a large one looks its transfer curve up."""
    image = rng.integers(0, 256, (9, 301, len(formats[0])), np.uint8)
    rows = [convert(row[None], *formats, layout="HWC") for row in image]
    assert_array_equal(convert(image, *formats), np.vstack(rows))
