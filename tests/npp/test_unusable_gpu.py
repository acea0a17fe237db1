"""OPP beside a driver that CUDA's runtime cannot use. A small library stands in for that driver."""

import json
import os
import subprocess
import sys

import pytest

DRIVER = """
#include <stdint.h>
#include <stdlib.h>
int cuInit(unsigned flags) { return atoi(getenv("INIT_STATUS")); }
int cuDriverGetVersion(int* version) { *version = 11040; return 0; }
/* The program below calls the byte at 0x5a of any page pinned memory. */
int cuPointerGetAttributes(unsigned count, int* kinds, void** answers, uintptr_t pointer) {
  if (cuInit(0) != 0) return 3;
  *(unsigned*)answers[0] = pointer % 4096 == 0x5a;
  return 0;
}
"""

PROGRAM = """
import ctypes, mmap, sys
libc, npps = ctypes.CDLL(None), ctypes.CDLL(sys.argv[1])
libc.mmap.restype = npps.nppsMalloc_8u.restype = ctypes.c_void_p
page = lambda access: libc.mmap(None, 4096, access, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
fill = lambda address: npps.nppsSet_8u(7, ctypes.c_void_p(address), ctypes.c_size_t(4))
host = page(mmap.PROT_READ | mmap.PROT_WRITE)
print(fill(host), ctypes.string_at(host, 1)[0], npps.nppsMalloc_8u(ctypes.c_size_t(16)) is not None, flush=True)
for kind in sys.argv[2:]:
    # GPU memory has addresses that the CPU may not touch.
    print(fill(page(0) if kind == "device" else host + 0x5A))
"""

WORKS, STUB, NO_DEVICE, MISMATCH = 0, 34, 100, 803
CUDA_ERROR = -1000


@pytest.fixture(scope="module")
def python_beside_driver(tmp_path_factory):
    if "OPP_BUILD" not in os.environ:
        pytest.skip("OPP_BUILD does not name a CMake build folder")
    libraries = f"{os.environ['OPP_BUILD']}/lib"
    with open(f"{libraries}/libopp.so", "rb") as library:
        if b"cuPointerGetAttributes" not in library.read():
            pytest.skip("OPP was built without CUDA")
    folder = tmp_path_factory.mktemp("driver")
    compiler = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", folder / "libcuda.so.1"]
    subprocess.run(compiler, input=DRIVER, text=True, check=True)

    def with_status(status, *arguments, **variables):
        path = f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}"
        inherited = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
        variables |= {"LD_LIBRARY_PATH": path, "INIT_STATUS": str(status), "OPP_LOG": "1"}
        command = [sys.executable, *arguments]
        return subprocess.run(command, env=inherited | variables, capture_output=True, text=True, check=True)

    return with_status


@pytest.fixture
def run(python_beside_driver):
    npps = f"{os.environ['OPP_BUILD']}/lib/opp/npp/libnpps.so"
    return lambda status, *pointers: python_beside_driver(status, "-c", PROGRAM, npps, *pointers)


def test_an_old_driver_gives_errors_for_its_memory_and_no_host_memory_in_its_place(run):
    done = run(WORKS, "pinned")
    assert done.stdout.split() == ["0", "7", "False", str(CUDA_ERROR)]
    assert "driver" in done.stderr


def test_a_driver_that_cannot_start_gives_errors_for_gpu_pointers(run):
    assert run(MISMATCH, "device").stdout.split() == ["0", "7", "False", str(CUDA_ERROR)]


def test_a_driver_with_no_gpu_leaves_everything_to_the_cpu(run):
    assert run(NO_DEVICE).stdout.split() == ["0", "7", "True"]


@pytest.mark.parametrize(
    ("status", "variables", "cause"),
    [
        (WORKS, {}, "the driver is for CUDA 11.4 and OPP was built with 1"),
        (STUB, {}, "(libcuda.so.1) was not found"),
        (NO_DEVICE, {}, "finds no GPU; see whether nvidia-smi"),
        (NO_DEVICE, {"CUDA_VISIBLE_DEVICES": "-1"}, "CUDA_VISIBLE_DEVICES is '-1'"),
    ],
)
def test_info_says_why_there_is_no_gpu(python_beside_driver, status, variables, cause):
    pytest.importorskip("opp")
    info = json.loads(python_beside_driver(status, "-m", "opp", "info", **variables).stdout)
    assert list(info["devices"]) == ["cpu"]
    assert cause in info["why_no_gpu"]
