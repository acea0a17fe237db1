"""The demo and the examples, as CMake has built them."""

import io
import re
import runpy
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageOps


@pytest.fixture
def demo(build_folder, tmp_path):
    def run(photo):
        command = [build_folder / "bin/opp_demo", photo, "--output", tmp_path / "out"]
        return subprocess.run(command, capture_output=True, text=True)

    return run


def test_the_examples_run(build_folder):
    output = subprocess.check_output(build_folder / "bin/frame_to_tensor", text=True)
    assert output == "letterbox 0.2, picture 1.0\n"
    assert subprocess.check_output(build_folder / "bin/npp_resize", text=True) == "0 20 60 80\n"
    output = subprocess.check_output(build_folder / "bin/pipeline", text=True)
    assert output == "132 pixels moved by 30 or more\n64 pixels moved by 90 or more\n"


def test_the_training_loop_learns(checkout, capsys):
    pytest.importorskip("torch")
    runpy.run_path(checkout / "examples/train.py", run_name="__main__")
    assert float(re.search(r"accuracy ([\d.]+)", capsys.readouterr().out)[1]) > 0.9


def encoded(photo, kind, orientation=None, **options):
    exif, file = Image.Exif(), io.BytesIO()
    if orientation is not None:
        exif[0x0112] = orientation
        options["exif"] = exif
    photo.save(file, kind, **options)
    return file.getvalue()


def distance_of_output(folder, expected):
    """The mean difference between a picture and what the demo made of it by way of NV12."""
    colour, expected = np.asarray(Image.open(folder / "out/2-colour.png"), float), np.asarray(expected)
    assert colour.shape == expected.shape
    return np.abs(colour - expected).mean()


def save_with_stray_bytes(photo, path):
    """Some cameras leave bytes between two segments, and no pixel is lost by that."""
    path.write_bytes(encoded(photo, "JPEG", quality=95).replace(b"\xff\xda", b"junk\xff\xda", 1))


WAYS_TO_SAVE = {
    "plain.png": lambda photo, path: photo.save(path),
    "with alpha & ümlaut.PNG": lambda photo, path: photo.convert("RGBA").save(path),
    "palette.png": lambda photo, path: photo.quantize().save(path),
    "progressive.jpg": lambda photo, path: photo.save(path, quality=95, progressive=True),
    "cmyk.jpg": lambda photo, path: photo.convert("CMYK").save(path, quality=95),
    "stray bytes.jpg": save_with_stray_bytes,
    "a png by another name.jpg": lambda photo, path: photo.save(path, "PNG"),
}


@pytest.mark.parametrize("name", WAYS_TO_SAVE)
def test_the_demo_reads_a_photograph(demo, photographs, tmp_path, name):
    WAYS_TO_SAVE[name](Image.fromarray(photographs[1]), tmp_path / name)
    result = demo(tmp_path / name)
    assert result.returncode == 0, result.stderr
    assert "the same bytes" in result.stdout
    assert len(list((tmp_path / "out").glob("*.png"))) == 7
    assert distance_of_output(tmp_path, photographs[1]) < 4


@pytest.mark.parametrize(("name", "dtype"), [("grey.jpg", np.uint8), ("grey.png", np.uint8), ("deep.png", np.uint16)])
def test_the_demo_reads_grey(demo, photographs, tmp_path, name, dtype):
    Image.fromarray(photographs[2].astype(dtype) * (np.iinfo(dtype).max // 255)).save(tmp_path / name, quality=95)
    assert demo(tmp_path / name).returncode == 0
    assert distance_of_output(tmp_path, np.dstack([photographs[2]] * 3)) < 2


def with_exif_last(png):
    """Moves the eXIf chunk behind the pixels, to before the 12 bytes of IEND."""
    start = png.index(b"eXIf") - 4
    end = start + 12 + int.from_bytes(png[start : start + 4])
    return png[:start] + png[end:-12] + png[start:end] + png[-12:]


@pytest.mark.parametrize(
    ("kind", "orientation", "change"),
    [
        *(("PNG", orientation, bytes) for orientation in range(10)),
        *(("JPEG", orientation, bytes) for orientation in (3, 6, 7)),
        ("PNG", 8, with_exif_last),
    ],
)
def test_the_demo_turns_a_picture_as_pillow_does(demo, photographs, tmp_path, kind, orientation, change):
    path = tmp_path / "photo"
    path.write_bytes(change(encoded(Image.fromarray(photographs[1][50:171, 100:300]), kind, orientation, quality=95)))
    assert demo(path).returncode == 0
    assert distance_of_output(tmp_path, ImageOps.exif_transpose(Image.open(path))) < 4


def assert_refused(demo, path, cause):
    result = demo(path)
    assert result.returncode == 1
    assert str(path) in result.stderr
    assert re.search(cause, result.stderr)
    assert not (path.parent / "out").exists()


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), (b"", "no data"), (b"text", "JPEG nor PNG")])
def test_the_demo_names_the_cause_of_an_unreadable_file(demo, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "photo.jpg").write_bytes(content)
    assert_refused(demo, tmp_path / "photo.jpg", cause)


def test_the_demo_refuses_a_folder(demo, tmp_path):
    (tmp_path / "photos").mkdir()
    assert_refused(demo, tmp_path / "photos", "Is a directory")


@pytest.mark.parametrize(("kind", "options"), [("JPEG", {}), ("JPEG", {"progressive": True}), ("PNG", {})])
@pytest.mark.parametrize("end", [20, 700, 9000, -200, -13])
def test_the_demo_refuses_a_truncated_file(demo, photographs, tmp_path, kind, options, end):
    (tmp_path / "photo").write_bytes(encoded(Image.fromarray(photographs[1]), kind, **options)[:end])
    assert_refused(demo, tmp_path / "photo", "truncated")


def test_the_demo_refuses_a_jpeg_that_was_cut_and_closed_again(demo, photographs, tmp_path):
    (tmp_path / "photo").write_bytes(encoded(Image.fromarray(photographs[1]), "JPEG")[:9000] + b"\xff\xd9")
    assert_refused(demo, tmp_path / "photo", "premature end")
