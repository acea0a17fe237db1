"""A GPU for which the library has no code. Two of the driver's variables make it ignore both machine code and PTX."""

import os
import re
import subprocess
import sys

import opp
import pytest

FROM_PYTHON = """
import sys, opp, torch
try:
    opp.add(torch.empty((8, 8), device="cuda"), 1)
except RuntimeError as error:
    print(error, file=sys.stderr)
"""

FROM_CPP = """
#include <iostream>
#include <opp/opp.hpp>
int main() try {
  opp::Image photo({64, 64}, opp::Type::u8, 3, opp::Device::best());
  opp::Image thumb({8, 8}, opp::Type::u8, 3, photo.device());
  opp::resize(photo, thumb);
} catch (const opp::Error& error) {
  std::cerr << error.what() << "\\n";
}
"""

FROM_THE_DROP_IN = """
import ctypes, sys
npps = ctypes.CDLL(sys.argv[1])
npps.nppsMalloc_8u.restype = ctypes.c_void_p
signal = ctypes.c_void_p(npps.nppsMalloc_8u(ctypes.c_size_t(16)))
for _ in range(2):
    assert npps.nppsNot_8u_I(signal, ctypes.c_size_t(16)) == -1000
"""


@pytest.fixture
def check_message():
    name = opp.info()["devices"].get("cuda:0") or pytest.skip("there is no GPU")

    def check(*command):
        variables = os.environ | {"CUDA_FORCE_PTX_JIT": "1", "CUDA_DISABLE_PTX_JIT": "1", "OPP_LOG": ""}
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        message = (
            rf"cuda:0 \({re.escape(name)}, sm_(\d+)\) cannot run this build of OPP, which has code for (sm|compute)_\d+"
            r".*; build OPP with the variable CUDAARCHS=\1, or set CUDA_VISIBLE_DEVICES"
        )
        assert done.returncode == 0 and len(re.findall(message, done.stderr)) == 1, done.stderr

    return check


def test_python_raises_an_error_that_says_what_to_do(check_message):
    pytest.importorskip("torch")
    check_message(sys.executable, "-c", FROM_PYTHON)


def test_cpp_throws_it(check_message, build_folder, checkout, tmp_path):
    (tmp_path / "main.cpp").write_text(FROM_CPP)
    flags = f"-I{checkout}/include", f"-L{build_folder}/lib", f"-Wl,-rpath,{build_folder}/lib", "-lopp"
    subprocess.run(["c++", "-std=c++20", "main.cpp", *flags], cwd=tmp_path, check=True)
    check_message(tmp_path / "a.out")


def test_the_drop_in_prints_it_once_without_being_asked(check_message, build_folder):
    check_message(sys.executable, "-c", FROM_THE_DROP_IN, build_folder / "lib/opp/npp/libnpps.so")
