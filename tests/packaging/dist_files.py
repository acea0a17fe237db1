"""Checks what `./dev wheel` has put in dist/, and runs each wheel outside the checkout."""

import re
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from check_installs import MAIN_JOB, check_wheel, install_into_new_environment, run

CHECKOUT = Path(__file__).parents[2]
TOOLCHAINS = CHECKOUT / "build/toolchains"
WHEELS = sorted(CHECKOUT.glob("dist/*.whl"))

each_wheel = pytest.mark.parametrize("wheel", WHEELS, ids=lambda wheel: wheel.name.split("-")[0])

PIPELINE = """
import opp
pipeline = opp.Pipeline()
pipeline.stage(opp.add, pipeline.stage(opp.box_filter, pipeline.input((64, 64), "uint8"), 3), 1)
print(pipeline.compile("sm_90"), *{line.split()[-1] for line in open("/proc/self/maps") if "libnvrtc.so" in line})
"""

REFUSAL = """
import numpy as np, opp
try:
    opp.resize(np.zeros((4, 4), np.uint8), width=-1)
except ValueError as error:
    print(error)
"""


def test_an_index_would_take_the_files(tmp_path):
    (archive,) = CHECKOUT.glob("dist/*.tar.gz")
    assert WHEELS and all(path.stat().st_size < 100e6 for path in [archive, *WHEELS])
    assert all(re.search(r"-[\d.]+-cp312-abi3-manylinux_2_28_x86_64\.whl$", wheel.name) for wheel in WHEELS)
    run(sys.executable, "-m", "twine", "check", "--strict", archive, *WHEELS, cwd=tmp_path)
    with tarfile.open(archive) as opened:
        assert not [name for name in opened.getnames() if re.match(r"[^/]+/(build|dist|\.git)/", name)]


@each_wheel
def test_what_a_wheel_holds(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as opened:
        opened.extractall(tmp_path)
    (module,) = tmp_path.glob("opp/_core.abi3.so")
    run(sys.executable, "-m", "abi3audit", "--assume-minimum-abi3", "3.12", module, cwd=tmp_path)
    (notice,) = tmp_path.glob("*.dist-info/licenses/NOTICE")
    assert notice.read_text() == (CHECKOUT / "NOTICE").read_text()
    assert b"sm_75, sm_80, sm_90, sm_100, sm_120, compute_90" in (tmp_path / "opp/lib/libopp.so").read_bytes()
    assert not list(tmp_path.glob("*.libs/*")), "auditwheel added a library that NOTICE does not name"
    for library in tmp_path.rglob("*.so*"):
        paths = ":".join(re.findall(r"(?:RPATH|RUNPATH) +(\S+)", run("objdump", "-p", library, cwd=tmp_path)))
        assert all(path.startswith("$ORIGIN") for path in paths.split(":") if path), library


@each_wheel
def test_a_wheel_runs(wheel, tmp_path):
    python = install_into_new_environment(f"{wheel}[nvrtc]", tmp_path)
    check_wheel(python, CHECKOUT, tmp_path)

    compiled, nvrtc = run(python, "-c", PIPELINE, cwd=tmp_path, OPP_CACHE_MB=0).split()
    assert compiled == "1" and f"libnvrtc.so.{12 if '_cu12-' in wheel.name else 13}" in nvrtc

    # These are the oldest C and C++ libraries that the wheel's tag promises to run on.
    glibc = TOOLCHAINS / "manylinux/x86_64-conda-linux-gnu/sysroot/lib64"
    old_system = glibc / "ld-linux-x86-64.so.2", "--library-path", f"{glibc}:{TOOLCHAINS}/gcc-8/lib"
    assert run(*old_system, python, "-c", MAIN_JOB, cwd=tmp_path) == "(3, 640, 640) 0.2 1.0\n"
    assert "width" in run(*old_system, python, "-c", REFUSAL, cwd=tmp_path)
