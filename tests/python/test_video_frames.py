"""Scaling of YUV, HDR and drawing, against the standards' values, OpenCV, Pillow and NumPy."""

import json
import runpy
import sys

import cv2
import numpy as np
import opp
import pytest
from peers.video_references import BT709, TO_BT709, as_yuv, block_means, eetf, pq_light, pq_signal, tone_mapped
from PIL import Image, ImageDraw


def p010_of(picture, peak):
    """HDR10 whose white is so bright."""
    signal = pq_signal((picture / 255) ** 2.4 @ np.linalg.inv(TO_BT709).T * peak)
    y, u, v = as_yuv(signal.transpose(2, 0, 1), (0.2627, 0.0593))
    return tuple(np.uint16(np.round(plane * 4)) << 6 for plane in (y, np.dstack([u[::2, ::2], v[::2, ::2]])))


@pytest.mark.parametrize(
    ("transfer", "lights", "signals"),
    [
        # BT.2408 has 58% and 75% for the reference white of 203 cd/m2, which is 0.265 of HLG's scene.
        ("pq", [0, 1e-4, 0.01, 0.0203, 0.1, 0.4, 1], [0, 0.149946, 0.508078, 0.580689, 0.751827, 0.902572, 1]),
        ("hlg", [0, 1 / 48, 1 / 12, 0.264963, 1], [0, 0.25, 0.5, 0.75, 1]),
        ("bt1886", [0, 0.189465, 1], [0, 0.5, 1]),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_curve_has_the_standards_values(back_end, transfer, lights, signals, dtype):
    encoded = opp.from_linear(back_end.array(np.array([lights], dtype)), transfer=transfer)
    decoded = opp.to_linear(back_end.array(np.array([signals], dtype)), transfer=transfer)
    np.testing.assert_allclose(back_end.numpy(encoded), [signals], atol=2e-6)
    np.testing.assert_allclose(back_end.numpy(decoded), [lights], rtol=1e-5)


def test_the_curves_of_hdr_clip(back_end):
    wild = back_end.array(np.float32([[-1, np.nan, -np.inf, 1e-42, 2, np.inf]]))
    for function in (opp.to_linear, opp.from_linear):
        for transfer in ("pq", "hlg"):
            np.testing.assert_allclose(
                back_end.numpy(function(wild, transfer=transfer)), [[0, 0, 0, 0, 1, 1]], atol=2e-6
            )


def test_the_primaries_have_the_matrices_of_bt2087_and_bt2407():
    wider = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    narrower = [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
    np.testing.assert_array_equal(opp.primaries_matrix("bt709", "bt2020").round(4), wider)
    np.testing.assert_array_equal(opp.primaries_matrix("bt2020", "bt709").round(4), narrower)
    np.testing.assert_allclose(opp.primaries_matrix("bt709", "display_p3")[0], [0.8225, 0.1775, 0], atol=1e-4)


def light_of_grays(back_end, signals, **options):
    """In cd/m2, on a display of 100."""
    grays = back_end.array(np.float32(signals).repeat(3).reshape(1, -1, 3))
    options |= {"src_format": "rgb", "dst_format": "rgb", "dst_transfer": "linear", "dtype": "float32", "layout": "HWC"}
    return back_end.numpy(opp.tone_map(grays, **options))[0, :, 1] * options.get("dst_peak", 100)


def test_tone_mapping_has_the_values_of_bt2390(back_end):
    """From 1,000 to 100 cd/m2 the knee is at a signal of 0.386204, which is 27.86 cd/m2. Half way from there to the
    peak, at 0.569015, the spline gives 0.386204 + 0.365623 * (1/2 - 1/4 + 1/24) = 0.492844."""
    actual = light_of_grays(back_end, [0, 0.149946, 0.386204, 0.569015, 0.751827, 1])
    np.testing.assert_allclose(actual, [0, 1, 27.86, pq_light(np.float64(0.492844)), 100, 100], rtol=5e-4, atol=1e-9)
    ramp = np.linspace(0.01, 1, 500)
    actual = light_of_grays(back_end, ramp, src_peak=4000, dst_peak=203)
    np.testing.assert_allclose(actual, pq_light(eetf(ramp, 4000, 203)), rtol=1e-4, atol=5e-4)


def test_hlg_has_the_reference_white_of_bt2408(back_end):
    for peak, white in ((400, 101), (1000, 203), (2000, 343)):
        (actual,) = light_of_grays(back_end, [0.75], src_transfer="hlg", src_peak=peak, dst_peak=peak)
        assert actual == pytest.approx(white, abs=0.6)


@pytest.mark.parametrize("transfer", ["pq", "hlg"])
@pytest.mark.parametrize("format", ["nv12", "p010", "nv21"])
def test_a_gpu_maps_a_decoders_frames_to_the_bits_of_the_cpu(gpu_library, rng, transfer, format):
    """Those with aligned rows have a kernel of their own."""
    cupy, options = gpu_library("cupy"), {"src_format": "p010", "dst_format": format, "src_transfer": transfer}
    frames = rng.integers(0, 1024, (3, 21, 200), np.uint16) << 6
    for select in (lambda x: x, lambda x: x[..., 4:136], lambda x: x[1, :, 2:10], lambda x: [x[0], x[2, :3, :4]]):
        actual, expected = (opp.tone_map(select(x), **options) for x in (cupy.array(frames), frames))
        for ours, theirs in zip(actual, expected, strict=True):
            np.testing.assert_array_equal(cupy.numpy(ours[0]), theirs[0])
            np.testing.assert_array_equal(cupy.numpy(ours[-1]), theirs[-1])


def test_each_frame_may_have_its_own_peak_and_a_fused_function_maps_the_same(library, photographs):
    planes = p010_of(photographs[0][:32, 200:248], 2000)
    batch = tuple(library.array(np.stack([plane] * 2)) for plane in planes)
    formats = {"src_format": "p010", "dst_format": "rgb"}
    actual = library.numpy(opp.tone_map(batch, src_peak=opp.each([500, 2000]), **formats))
    np.testing.assert_array_equal(actual, [opp.tone_map(planes, src_peak=peak, **formats) for peak in (500, 2000)])

    def thumbnail(y, uv):
        small = opp.resize_frame((y, uv), src_format="p010", width=24, height=10)
        return opp.bitwise_not(opp.tone_map(small, **formats))

    np.testing.assert_array_equal(library.numpy(opp.fuse(thumbnail)(*map(library.array, planes))), thumbnail(*planes))


@pytest.mark.parametrize("siting", ["left", "center", "top_left"])
@pytest.mark.parametrize("size", [(32, 12), (150, 70)])
def test_chroma_stays_on_its_luma(back_end, siting, size):
    """Each plane is the same slope across the picture, so U and V must be what Y is at their places."""

    def frame(width, height):
        y, x = (np.indices((height, width)) + 0.5) / np.array([height, width])[:, None, None]
        luma = 1000 + 40000 * x + 20000 * y
        rows = luma[::2] if siting == "top_left" else (luma[::2] + luma[1::2]) / 2
        chroma = (rows[:, ::2] + rows[:, 1::2]) / 2 if siting == "center" else rows[:, ::2]
        return [np.uint16(plane.round()) for plane in (luma, chroma, chroma)]

    options = {"src_format": "i420", "width": size[0], "height": size[1], "chroma_siting": siting}
    resized = opp.resize_frame(tuple(map(back_end.array, frame(96, 48))), **options)
    for actual, expected in zip(resized, frame(*size), strict=True):
        np.testing.assert_allclose(back_end.numpy(actual)[2:-2, 2:-2], expected[2:-2, 2:-2], atol=1)


def test_frames_are_resized_in_every_form(library, rng):
    frames = rng.integers(0, 256, (3, 36, 40), np.uint8)
    options = {"src_format": "nv12", "dst_format": "i420", "width": 18, "height": 8, "filter": "cubic"}
    expected = [opp.resize_frame(frame, **options) for frame in frames]
    np.testing.assert_array_equal(expected[0][0], Image.fromarray(frames[0, :24]).resize((18, 8), Image.BICUBIC))
    batch = opp.resize_frame(library.array(frames), **options)
    listed = opp.resize_frame([library.array(frame) for frame in frames], **options)
    for p in range(3):
        np.testing.assert_array_equal(library.numpy(batch[p]), [planes[p] for planes in expected])
        np.testing.assert_array_equal(library.numpy(listed[1][p]), expected[1][p])
    out = opp.resize_frame(frames[0], out=np.empty((12, 18), np.uint8), **options)
    assert out.tobytes() == b"".join(plane.tobytes() for plane in expected[0])
    assert opp.resize_frame([], **options) == []
    assert opp.resize_frame(frames[0], **options | {"width": 0})[1].shape == (4, 0)


def test_depths_change_as_in_convert_color(rng):
    planes = rng.integers(0, 1024, (6, 8), np.uint16), *rng.integers(0, 1024, (2, 3, 4), np.uint16)
    for range_ in ("limited", "full"):
        for options in ({"dst_format": "p010"}, {"dst_format": "nv12", "dtype": "uint8"}):
            options |= {"src_format": "i420", "src_bits": 10, "range": range_}
            pairs = opp.resize_frame(planes, width=8, height=6, **options), opp.convert_color(planes, **options)
            for actual, expected in zip(*pairs, strict=True):
                np.testing.assert_array_equal(actual, expected, strict=True)
    assert (
        opp.resize_frame(planes, src_format="i420", src_bits=10, width=30, height=30, filter="lanczos3")[0].max()
        == 1023
    )


def test_boxes_are_pillows(mutable_library, photographs, rng):
    corners = rng.integers(-20, 280, (400, 2))
    detections = np.hstack([corners, corners + rng.integers(8, 60, (400, 2)), rng.integers(0, 256, (400, 3))])
    for filled in (False, True):
        expected = Image.fromarray(photographs[1])
        for left, top, right, bottom, *color in detections.tolist():
            color = tuple(color)
            ImageDraw.Draw(expected).rectangle((left, top, right - 1, bottom - 1), color if filled else None, color, 3)
        picture, table = mutable_library.array(photographs[1]), mutable_library.array(detections)
        assert (
            opp.draw_boxes(picture, table[:, :4], table[:, 4:], thickness=3, filled=filled, box_format="xyxy")
            is picture
        )
        np.testing.assert_array_equal(mutable_library.numpy(picture), expected)


def test_an_overlay_is_pillows_also_on_planes_and_on_a_strided_view(mutable_library, photographs, rng):
    logo, expected = rng.integers(0, 256, (40, 50, 4), np.uint8), Image.fromarray(photographs[1][:64, :90])
    expected.paste(Image.fromarray(logo), (-7, 33), Image.fromarray(logo))
    planes = mutable_library.array(photographs[1][:64, :90].transpose(2, 0, 1).copy())
    opp.draw_overlay(planes, mutable_library.array(logo), (-7, 33))
    np.testing.assert_array_equal(mutable_library.numpy(planes).transpose(1, 2, 0), expected)
    wide = mutable_library.array(photographs[1][:64, :90].repeat(2, 1))
    opp.draw_overlay(wide[:, ::2], logo, (-7, 33))
    np.testing.assert_array_equal(mutable_library.numpy(wide)[:, ::2], expected)


def test_drawing_on_nv12_is_drawing_on_rgb_and_converting(back_end, rng):
    picture, logo = np.full((30, 40, 3), (30, 90, 200), np.uint8), rng.integers(0, 256, (9, 11, 4), np.uint8)
    options = {"src_format": "rgb", "dst_format": "nv12", "matrix": "bt709"}
    frame = back_end.array(opp.convert_color(picture, out=np.empty((45, 40), np.uint8), **options))
    for out, own in ((picture, {}), (frame, {"format": "nv12", "matrix": "bt709"})):
        opp.draw_boxes(out, (3, 4, 14, 15), (255, 0, 0, 200), thickness=3, **own)
        opp.draw_overlay(out, logo, (21, 17), **own)
    expected = opp.convert_color(picture, out=np.empty((45, 40), np.uint8), **options)
    assert np.abs(np.int16(back_end.numpy(frame)) - expected).max() <= 1


def test_frames_may_have_different_numbers_of_boxes_and_places_of_their_own(mutable_library):
    found = [np.float32([[1, 1, 5, 4], [3, 2, 9, 9]]), np.zeros((0, 4), np.float32), np.float32([[0, 0, 2, 2]])]
    colors, places = [(255, 0, 0), (0, 255, 0), (0, 0, 255)], np.array([(0, 0), (5, 4), (np.nan, 0)])
    logo, expected = np.full((5, 5, 4), 200, np.uint8), np.zeros((3, 8, 12, 3), np.uint8)
    for frame, boxes, color, place in zip(expected, found, colors, places, strict=True):
        opp.draw_overlay(opp.draw_boxes(frame, boxes, color), logo, place)
    assert not expected[1, :4].any()
    for boxes in ([mutable_library.array(own) for own in found], [own.tolist() for own in found]):
        batch = mutable_library.array(np.zeros_like(expected))
        opp.draw_boxes(batch, opp.each(boxes), opp.each(colors))
        opp.draw_overlay(list(batch), logo, opp.each(mutable_library.array(places)))
        np.testing.assert_array_equal(mutable_library.numpy(batch), expected)
    assert opp.draw_boxes([], found[0], 255) == []


def test_short_floats_are_drawn_on_as_floats_are(back_end):
    frame = back_end.array(np.full((1, 3), 0.5, np.float16))
    opp.draw_boxes(frame, [(1, 0, 1, 1), (2, 0, 1, 1)], [(255, 255, 255, 51), (0, 0, 0, 255)])
    np.testing.assert_array_equal(back_end.numpy(frame), np.float16([[0.5, 0.6, 0]]), strict=True)


def test_a_fused_function_draws_once_in_each_call():
    @opp.fuse
    def marked(picture, boxes):
        opp.draw_boxes(picture, boxes, (255, 255, 255, 51), filled=True)
        return picture + 1

    for _ in range(2):
        assert marked(np.zeros((1, 3), np.uint8), np.array([[1, 0, 1, 1]])).tolist() == [[1, 52, 1]]


HDR = np.zeros((6, 4), np.uint16)
READ_ONLY = np.broadcast_to(np.uint8(0), (8, 8, 3))


def map_tones(**options):
    return opp.tone_map(HDR, **{"src_format": "p010", "dst_format": "nv12"} | options)


def draw(boxes=(0, 0, 2, 2), color=255, **options):
    return opp.draw_boxes(READ_ONLY.copy(), boxes, color, **options)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: map_tones(src_transfer="srgb"), ValueError, "src_transfer must be pq or hlg"),
        (lambda: map_tones(src_peak=0.1), ValueError, "src_peak is 0.1, but must be from 48 to 10000"),
        (lambda: map_tones(dst_format="hsv"), ValueError, "hsv, but must be a format of YUV or of RGB"),
        (lambda: map_tones(dst_primaries="aces"), ValueError, "dst_primaries is 'aces'"),
        (
            lambda: opp.resize_frame(HDR, src_format="p010", dst_format="rgb", width=2, height=2),
            ValueError,
            "dst_format",
        ),
        (lambda: opp.resize_frame(HDR, src_format="p010", width=2**30, height=2), ValueError, "limit"),
        (lambda: opp.resize_frame(HDR[:0], src_format="p010", width=2, height=2), ValueError, "nothing to fill"),
        (lambda: draw((1, 2, 3)), ValueError, "boxes has rows of 3 numbers"),
        (lambda: draw([(1, 2, 3, 4), (1, 2)]), TypeError, "boxes must be rows"),
        (lambda: draw(color="red"), TypeError, "color is 'red', but must be R, G and B"),
        (lambda: draw(color=[(1, 2, 3)] * 2), ValueError, "one for each box"),
        (lambda: draw(opp.each([[(1, 2, 3, 4)]] * 2)), ValueError, "boxes has 2"),
        (lambda: draw(thickness=-1), ValueError, "thickness is -1.*filled"),
        (lambda: opp.draw_boxes(READ_ONLY, (0, 0, 1, 1), 9), ValueError, "read-only"),
        (lambda: opp.draw_boxes(np.zeros((4, 4), np.int32), (0, 0, 1, 1), 9), TypeError, "out is int32"),
        (lambda: opp.draw_overlay(READ_ONLY.copy(), READ_ONLY), ValueError, "overlay must be RGBA"),
        (lambda: opp.draw_overlay(READ_ONLY.copy(), np.zeros((5, 5, 4))), TypeError, "overlay is float64"),
    ],
)
def test_bad_arguments_are_named(call, error, text):
    with pytest.raises(error, match=text):
        call()


def cubic_weights(length, places, widening):
    """Catmull-Rom's, widened against aliasing, with a row for each place."""
    x = np.abs(np.arange(length) - places[:, None]) / widening
    weights = np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, np.where(x < 2, ((2.5 - 0.5 * x) * x - 4) * x + 2, 0))
    return weights / weights.sum(1, keepdims=True)


def test_the_example_makes_the_ladder_that_numpy_does(back_end, checkout, photographs, rng, tmp_path, monkeypatch):
    frames = [p010_of(photo[:144, 100:356], 1500) for photo in photographs[:2]]
    found, logo = [[[100, 40, 60, 50], [128, 60, 200, 40]], []], rng.integers(0, 256, (20, 30, 4), np.uint8)
    (tmp_path / "hdr.p010").write_bytes(b"".join(plane.tobytes() for frame in frames for plane in frame))
    (tmp_path / "boxes.json").write_text(json.dumps(found))
    np.save(tmp_path / "logo.npy", logo)
    monkeypatch.chdir(tmp_path)
    command = " hdr.p010 256 144 --heights 90 54 --peak 1500 --logo logo.npy --boxes boxes.json"
    monkeypatch.setattr(sys, "argv", command.split(" "))
    example = runpy.run_path(checkout / "examples/sdr_ladder.py", run_name="__main__")

    for i, ((luma, chroma), boxes) in enumerate(zip(frames, found, strict=True)):
        y, u, v = tone_mapped(luma / 256, *(chroma / 256).repeat(2, 0).repeat(2, 1).transpose(2, 0, 1), 1500)
        master = np.dstack([y, *(block_means(plane).repeat(2, 0).repeat(2, 1) for plane in (u, v))])
        for left, top, width, height in boxes:
            for inset in range(4):
                box = left + inset, top + inset, width - 2 * inset, height - 2 * inset
                cv2.rectangle(master, box, as_yuv(np.array(example["BOX_COLOR"]) / 255, BT709))
        under = master[16:36, 16:46]
        under += (np.dstack(as_yuv(logo[..., :3].transpose(2, 0, 1) / 255, BT709)) - under) * logo[..., 3:] / 255
        for width, height in ((160, 90), (96, 54)):
            ratio = 144 / height
            down, across = (
                cubic_weights(n, (np.arange(n / ratio - 0.5) + 0.5) * ratio - 0.5, ratio) for n in (144, 256)
            )
            planes = [down @ master[..., 0] @ across.T]
            # The source has its chroma on the first row and column of each block, and the result between the rows.
            down = cubic_weights(72, ((2 * np.arange(height // 2) + 1) * ratio - 0.5) / 2, ratio)
            across = cubic_weights(128, ((2 * np.arange(width // 2) + 0.5) * ratio - 0.5) / 2, ratio)
            planes += [down @ block_means(master[..., c]) @ across.T for c in (1, 2)]
            written = np.fromfile(f"hdr.{height}.i420", np.uint8).reshape(2, -1)[i]
            np.testing.assert_allclose(written, np.concatenate([plane.ravel() for plane in planes]), atol=0.8)
        on_device = tuple(map(back_end.array, (luma, chroma))), [(96, 54)], 1500, back_end.array(boxes), logo
        assert (
            b"".join(back_end.numpy(plane).tobytes() for plane in example["ladder"](*on_device)[0]) == written.tobytes()
        )


@pytest.mark.parametrize("transfer", ["pq", "hlg"])
@pytest.mark.parametrize("format", ["nv12", "p010"])
def test_tone_mapped_frames_are_the_same_at_any_alignment(back_end, rng, transfer, format):
    options = {"src_format": "p010", "dst_format": format, "src_transfer": transfer, "dst_range": "full"}
    for rows, left, width in (3, 0, 4), (9, 4, 200), (12, 1, 136), (15, 0, 198), (3, 3, 2):
        frames = rng.integers(0, 1024, (2, rows, 204), np.uint16) << 6
        expected = opp.tone_map(frames[..., left : left + width], **options)
        actual = opp.tone_map(back_end.array(frames)[..., left : left + width], **options)
        for ours, theirs in zip(actual, expected, strict=True):
            np.testing.assert_array_equal(back_end.numpy(ours), theirs, strict=True)


@pytest.mark.parametrize("transfer", ["bt1886", "srgb", "bt709", "linear"])
def test_tone_mapping_keeps_black_and_white_in_16_bits(back_end, transfer):
    picture = back_end.array(np.uint16([[[0] * 3, [65535] * 3]]))
    options = {"src_format": "rgb", "dst_format": "rgb", "dst_transfer": transfer, "dtype": "uint16", "layout": "HWC"}
    result = opp.tone_map(picture, src_peak=100, dst_peak=100, **options)
    assert back_end.numpy(result).tolist() == [[[0] * 3, [65535] * 3]]
