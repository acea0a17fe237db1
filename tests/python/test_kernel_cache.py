"""Compiling for a GPU needs NVRTC and no GPU. Each process here starts with an empty cache in memory."""

import os
import subprocess
import sys

import opp
import pytest

SCRIPT = """
import sys, opp
pipeline = opp.Pipeline()
pipeline.stage(opp.add, pipeline.stage(opp.square, pipeline.input((8, 8), sys.argv[1])), 1)
print(pipeline.compile("sm_90"), pipeline.explain("sm_90"))
"""


@pytest.fixture
def start(tmp_path):
    def run(dtype="uint8", **variables):
        environment = os.environ | {"OPP_CACHE_DIR": str(tmp_path / "my caché; $x")} | variables
        return subprocess.Popen(
            [sys.executable, "-c", SCRIPT, dtype], env=environment, stdout=subprocess.PIPE, text=True
        )

    pipeline = opp.Pipeline()
    pipeline.stage(opp.square, pipeline.stage(opp.square, pipeline.input((8, 8), "uint8")))
    try:
        if "NVRTC was not found" in pipeline.explain("sm_90"):
            pytest.skip("there is no NVRTC")
    except ValueError:
        pytest.skip("OPP was built without CUDA")
    return run


@pytest.fixture
def compiled(start):
    """How many kernels a new process has to compile."""
    return lambda *arguments, **variables: int(start(*arguments, **variables).communicate()[0].split()[0])


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my caché; $x/kernels"


def test_a_kernel_is_compiled_once_and_kept_privately(compiled, folder):
    assert [compiled(), compiled()] == [1, 0]
    (entry,) = folder.iterdir()
    assert (folder.stat().st_mode & 0o777, entry.stat().st_mode & 0o777) == (0o700, 0o600)


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data[:-9] + b"different"])
def test_a_damaged_entry_is_rebuilt(compiled, folder, damage):
    compiled()
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compiled(), compiled()] == [1, 0]


def test_a_folder_that_others_can_write_is_not_used(compiled, folder):
    compiled()
    folder.chmod(0o777)
    assert compiled() == 1


def test_processes_fill_it_at_once(start, compiled, folder):
    processes = [start() for _ in range(4)]
    assert all("one kernel" in process.communicate()[0] for process in processes)
    assert (compiled(), len(list(folder.iterdir()))) == (0, 1)


def test_it_keeps_to_its_size_and_leaves_other_files(compiled, folder):
    compiled()
    left_by_a_kill, foreign = folder / "opp-kernel-0123.draft", folder / "notes"
    for path in (left_by_a_kill, foreign):
        path.write_bytes(bytes(1 << 20))
        os.utime(path, (0, 0))
    compiled("int16", OPP_CACHE_MB="1")
    assert (left_by_a_kill.exists(), foreign.exists(), len(list(folder.iterdir()))) == (False, True, 3)
    assert compiled(OPP_CACHE_MB="0") == 1


def test_without_nvrtc_it_runs_step_by_step_unless_the_kernel_is_cached(start, compiled, tmp_path):
    missing = {"OPP_NVRTC": str(tmp_path / "no-nvrtc.so")}
    text = start(**missing).communicate()[0]
    assert text.startswith("0 2 passes")
    assert "It runs step by step, because NVRTC was not found" in text
    compiled()
    assert start(**missing).communicate()[0].startswith("0 1 pass ")
