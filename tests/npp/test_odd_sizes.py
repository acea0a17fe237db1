"""Where NPP does no work on an odd size of a subsampled picture, the drop-in converts all of it and returns 0."""

import numpy as np
import pytest
from by_hand import each_function, size_of, with_step
from recorded_calls.player import Player
from recorded_calls.recorder import plan_call

TWISTS_TO_RGB = r"nppi(NV12|YUV42[02])ToRGB_(8|16)u_ColorTwist32f_.*"
TWISTS_FROM_RGB = r"nppiRGBTo(NV12|YUV42[02])_(8|16)u_ColorTwist32f_.*"


def results(libraries, xp, name, width, height):
    """For each plane of the destination, its elements before the call and after it.

    The source has one colour in each plane, so that no result depends on what lies beside its pixel.
    """
    flat = {"fill": "noise", "range": [90, 90]}
    call = plan_call(name, "", size=(12, 8), oSizeROI=(width, height))
    for buffer in call.buffers:
        if "row" in buffer and "Src" in buffer["name"]:
            buffer |= flat
    outcome = Player(libraries, xp).play(call)
    assert (outcome.status, outcome.strayed) == (0, False)
    return [
        tuple(content.view(buffer["type"]).reshape(-1, buffer["row"]) for content in (before, after))
        for buffer, before, after in zip(call.buffers, outcome.before, outcome.after, strict=True)
        if "row" in buffer and "Dst" in buffer["name"]
    ]


def extent(before, after):
    rows, columns = np.nonzero(before != after)
    return np.ptp(columns) + 1, np.ptp(rows) + 1


@pytest.mark.parametrize("name", ["nppiYCbCr420ToRGB_8u_P3C3R", "nppiYUV422ToRGB_8u_P3C3R"])
def test_chroma_steps_that_were_rounded_down_repeat_the_last_column(api, noise, name):
    luma, tight = api.put(noise((4, 9))), api.put(noise((2, 4, 4)))
    roomy = api.put(np.pad(api.get(tight), [(0, 0), (0, 0), (0, 1)], "edge"))
    pictures = api.put(np.zeros((2, 4, 9, 3), np.uint8))
    for chroma, picture in zip((tight, roomy), pictures, strict=True):
        planes = np.array([with_step(plane) for plane in (luma, *chroma)])
        api(name, planes[:, 0].astype("u8"), planes[:, 1].astype("i4"), with_step(picture), size_of(picture))
    assert api.get(pictures)[1].any()
    assert np.array_equal(*api.get(pictures))


@each_function(rf"nppiNV(12|21)To(RGB|BGR)(_709\w+)?_8u_P2C.R|{TWISTS_TO_RGB}|{TWISTS_FROM_RGB}")
@pytest.mark.parametrize(("width", "height"), [(1, 1), (9, 4), (10, 5), (11, 7)])
def test_an_odd_size_is_the_corner_of_the_next_even_one(libraries, xp, name, width, height):
    whole_width, whole_height = width + width % 2, height + height % 2
    even = results(libraries, xp, name, whole_width, whole_height)
    for plane, (before, after) in enumerate(results(libraries, xp, name, width, height)):
        columns, rows = extent(*even[plane])
        is_chroma = plane > 0 and name.startswith("nppiRGB")
        expected_columns = columns if is_chroma else columns // whole_width * width
        assert extent(before, after) == (expected_columns, height if rows == whole_height else rows)
        written = before != after
        assert np.count_nonzero(written) == np.prod(extent(before, after))
        assert np.array_equal(after[written], even[plane][1][written])
