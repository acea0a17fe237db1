"""The demo and the examples, as CMake has built them."""

import re
import subprocess

import numpy as np
import pytest
from PIL import Image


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


def save_turned(photo, path):
    """As a phone held upright stores it."""
    exif = Image.Exif()
    exif[0x0112] = 6
    photo.transpose(Image.ROTATE_90).save(path, quality=95, exif=exif)


WAYS_TO_SAVE = {
    "plain.png": lambda photo, path: photo.save(path),
    "with alpha & ümlaut.PNG": lambda photo, path: photo.convert("RGBA").save(path),
    "palette.png": lambda photo, path: photo.quantize().save(path),
    "progressive.jpg": lambda photo, path: photo.save(path, quality=95, progressive=True),
    "cmyk.jpg": lambda photo, path: photo.convert("CMYK").save(path, quality=95),
    "turned.jpg": save_turned,
}


@pytest.mark.parametrize("name", WAYS_TO_SAVE)
def test_the_demo_reads_a_photograph(demo, photographs, tmp_path, name):
    WAYS_TO_SAVE[name](Image.fromarray(photographs[1]), tmp_path / name)
    result = demo(tmp_path / name)
    assert result.returncode == 0, result.stderr
    assert "the same bytes" in result.stdout
    assert len(list((tmp_path / "out").glob("*.png"))) == 7
    assert np.abs(np.asarray(Image.open(tmp_path / "out/2-colour.png"), float) - photographs[1]).mean() < 4


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"", "no data"), (b"text", "Not a JPEG|image file format")]
)
def test_the_demo_names_the_cause_of_an_unreadable_file(demo, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "photo.jpg").write_bytes(content)
    result = demo(tmp_path / "photo.jpg")
    assert result.returncode == 1
    assert "photo.jpg" in result.stderr
    assert re.search(cause, result.stderr)
    assert not (tmp_path / "out").exists()
