"""Compiling for a GPU needs NVRTC and no GPU. Each process here starts with an empty cache in memory.

A pass has two kernels: one for arrays, and one for lists.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import opp
import pytest

SCRIPT = """
import os, sys, opp
pipeline = opp.Pipeline()
pipeline.stage(opp.add, pipeline.stage(opp.square, pipeline.input((8, 8), sys.argv[1])), 1)
if "USER_ID" in os.environ:
    os.setuid(int(os.environ["USER_ID"]))
try:
    print(pipeline.compile("sm_90"))
except RuntimeError as error:
    print(error)
print(pipeline.explain("sm_90"), open("/proc/self/maps").read())
"""
NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


@pytest.fixture
def start(tmp_path):
    def run(dtype="uint8", loader=(), **variables):
        environment = os.environ | {"OPP_CACHE_DIR": str(tmp_path / "my caché; $x")} | variables
        return subprocess.Popen(
            [*loader, sys.executable, "-c", SCRIPT, dtype], env=environment, stdout=subprocess.PIPE, text=True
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
    """How many passes a new process has to compile."""
    return lambda *arguments, **variables: int(start(*arguments, **variables).communicate()[0].split()[0])


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my caché; $x/kernels"


@pytest.fixture
def open_folder():
    """Unlike pytest's folders, it can be reached by any user."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


def modes_in(folder):
    return [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())]


def test_a_kernel_is_compiled_once_and_kept_privately(compiled, open_folder):
    user = {"OPP_CACHE_DIR": str(open_folder)}
    if os.geteuid() == 0:
        os.chown(open_folder, NOBODY, -1)
        user["USER_ID"] = str(NOBODY)
    assert [compiled(**user), compiled(**user)] == [1, 0]
    assert modes_in(open_folder / "kernels") == [0o700, 0o600, 0o600]


@as_root
def test_any_user_reads_what_root_has_compiled_and_keeps_new_kernels_at_home(compiled, open_folder):
    image, home = open_folder / "image", open_folder / "home"
    assert compiled(OPP_CACHE_DIR=str(image)) == 1
    assert modes_in(image / "kernels") == [0o755, 0o644, 0o644]
    user = {"OPP_CACHE_DIR": str(image), "USER_ID": str(NOBODY), "XDG_CACHE_HOME": str(home)}
    assert compiled(**user, OPP_NVRTC="absent.so") == 0
    home.mkdir()
    os.chown(home, NOBODY, -1)
    assert [compiled("int16", **user), compiled("int16", **user), compiled(**user)] == [1, 0, 0]
    assert modes_in(home / "opp/kernels") == [0o700, 0o600, 0o600]


@as_root
@pytest.mark.parametrize("part", ["kernels", "kernels/*"])
@pytest.mark.parametrize(
    "change", [lambda path: os.chown(path, NOBODY - 1, -1), lambda path: path.chmod(0o775)], ids=["owner", "mode"]
)
def test_what_a_third_user_could_have_changed_is_not_used(start, compiled, open_folder, part, change):
    compiled(OPP_CACHE_DIR=str(open_folder))
    for path in open_folder.glob(part):
        change(path)
    user = {"USER_ID": str(NOBODY), "XDG_CACHE_HOME": str(open_folder / "home"), "OPP_NVRTC": "absent.so"}
    assert "cannot be compiled" in start(OPP_CACHE_DIR=str(open_folder), **user).communicate()[0]


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data[:-9] + b"different"])
def test_a_damaged_entry_is_rebuilt(compiled, folder, damage):
    compiled()
    entry, _ = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compiled(), compiled()] == [1, 0]


def test_a_folder_that_others_can_write_is_not_used(compiled, folder):
    compiled()
    folder.chmod(0o777)
    assert compiled() == 1


def test_processes_fill_it_at_once(start, compiled, folder):
    processes = [start() for _ in range(4)]
    assert all("one kernel" in process.communicate()[0] for process in processes)
    assert (compiled(), len(list(folder.iterdir()))) == (0, 2)


def test_it_keeps_to_its_size_and_leaves_other_files(compiled, folder):
    compiled()
    left_by_a_kill, foreign = folder / "opp-kernel-0123.draft", folder / "notes"
    for path in (left_by_a_kill, foreign):
        path.write_bytes(bytes(1 << 20))
        os.utime(path, (0, 0))
    compiled("int16", OPP_CACHE_MB="1")
    assert (left_by_a_kill.exists(), foreign.exists(), len(list(folder.iterdir()))) == (False, True, 5)
    assert compiled(OPP_CACHE_MB="0") == 1


def test_without_nvrtc_compile_raises_and_a_run_goes_step_by_step_unless_the_kernel_is_cached(
    start, compiled, tmp_path
):
    missing = {"OPP_NVRTC": str(tmp_path / "no-nvrtc.so")}
    text = start(**missing).communicate()[0]
    assert re.match("Pipeline: it cannot be compiled, because NVRTC was not found .*no-nvrtc.so.*\n2 passes", text)
    assert "It runs step by step, because NVRTC was not found" in text
    compiled()
    assert start(**missing).communicate()[0].startswith("0\n1 pass ")


@pytest.mark.parametrize(("package", "major"), [("cu{major}", None), ("cuda_nvrtc", None), ("cuda_nvrtc", "12")])
def test_nvrtc_and_its_builtins_are_found_in_pips_package_even_of_an_older_cuda(start, tmp_path, package, major):
    maps = start(OPP_CACHE_MB="0").communicate()[0]
    nvrtc = Path(re.search(r"/\S*/libnvrtc\.so\S*", maps)[0])
    major = major or nvrtc.name.split(".")[2]
    installed = tmp_path / "site/nvidia" / package.format(major=major) / "lib"
    installed.mkdir(parents=True)
    # This hides Python's other packages of that name. Without its cache and its variable, the loader knows no toolkit.
    (tmp_path / "site/nvidia/__init__.py").touch()
    loader = re.search(r"/\S*/ld-linux\S*", maps)[0], "--inhibit-cache"
    hidden = {"loader": loader, "LD_LIBRARY_PATH": "", "OPP_NVRTC": "", "OPP_CACHE_MB": "0"}
    hidden["PYTHONPATH"] = os.pathsep.join([str(tmp_path / "site"), *sys.path])
    if "cannot be compiled" not in start(**hidden).communicate()[0]:
        pytest.skip("this machine's NVRTC cannot be hidden")
    for library in nvrtc.parent.glob("libnvrtc-builtins*"):
        (installed / library.name).symlink_to(library)
    (installed / f"libnvrtc.so.{major}").symlink_to(nvrtc)
    assert start(**hidden).communicate()[0].startswith("1\n1 pass ")

    # One that is too old to compile the kernels is passed over, although it comes first.
    old = tmp_path / f"libnvrtc.so.{major}"
    source = "int nvrtcVersion(int* major, int* minor) { *major = 12; *minor = 1; return 0; }"
    subprocess.run(["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", old], input=source, text=True, check=True)
    assert start(**hidden | {"LD_LIBRARY_PATH": str(tmp_path)}).communicate()[0].startswith("1\n1 pass ")
    assert (
        "step by step, because NVRTC was not found (the one here is older than 12.4)"
        in (start(**hidden | {"OPP_NVRTC": str(old)}).communicate()[0])
    )
