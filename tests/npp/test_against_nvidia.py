"""Runs a program that was built with NVIDIA's headers and libraries, where those are installed."""

import os
import shutil
import sysconfig
from pathlib import Path

import pytest
from interface import output_of


def find(name, folders):
    found = [folder for folder in folders if (folder / name).exists()]
    if not found:
        pytest.skip(f"NVIDIA's {name} is not installed")
    return found[0]


@pytest.fixture(scope="module")
def roots():
    """NVIDIA's wheels, and the CUDA toolkit."""
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").parents[1]
    return [Path(sysconfig.get_path("purelib")) / "nvidia/cu13", toolkit]


@pytest.fixture(scope="module")
def theirs(roots):
    includes = [root / "include" for root in roots]
    return [f"-isystem{find('nppdefs.h', includes)}", f"-isystem{find('crt/host_config.h', includes)}"]


@pytest.fixture(scope="module")
def their_libraries(roots):
    return find("libnppig.so.13", [root / name for root in roots for name in ("lib", "lib64")])


def test_a_program_linked_against_nvidia_runs_on_ours(theirs, their_libraries, checkout, build_folder, tmp_path):
    program = tmp_path / "program"
    links = [f"-l:lib{name}.so.13" for name in ("nppig", "nppisu", "nppc")]
    output_of("cc", *theirs, checkout / "examples/npp_resize.c", "-o", program, f"-L{their_libraries}", *links)
    folders = [str(build_folder / "lib/opp/npp"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    assert output_of(program, env={**os.environ, "LD_LIBRARY_PATH": ":".join(folders)}) == "0 20 60 80\n"
