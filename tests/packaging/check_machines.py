"""Configures OPP as other machines and distributions would, with a stand-in nvidia-smi, and compiles a few files."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

EVERY_GPU = {"sm_75", "sm_80", "sm_90", "sm_100", "sm_120", "compute_90"}
CONDA_FLAGS = (
    "-march=nocona -mtune=haswell -ftree-vectorize -fPIC -fstack-protector-strong -fno-plt -O2 -ffunction-sections"
)

# Stands in for CUDA's runtime on a machine with one GPU, and reports the error that a launch there would give.
GPU_WITHOUT_CODE = """
#include <cuda_runtime_api.h>
#include <cstdio>
#include <cstring>
#include "core/gpu.hpp"
int generation;
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return "no kernel image"; }
cudaError_t cudaGetDevice(int* device) { *device = 0; return cudaSuccess; }
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* found, int) {
  std::strcpy(found->name, "Some GPU");
  found->major = generation;
  found->minor = 1;
  return cudaSuccess;
}
cudaError_t cudaGetDriverEntryPointByVersion(const char*, void**, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult*) { return cudaErrorNotSupported; }
int opp::gpu::device_count() noexcept { return 1; }
int main(int, char** arguments) {
  generation = std::atoi(arguments[1]);
  try {
    opp::gpu::check(cudaErrorNoKernelImageForDevice, "launch");
  } catch (const opp::Error& error) {
    std::puts(error.what());
  }
}
"""


class Build:
    def __init__(self, checkout, folder):
        self.checkout, self.folder, self.log = checkout, folder, ""

    def configure(self, *options, gpus=None, **variables):
        """`gpus` are the compute capabilities that nvidia-smi lists. With none, it fails as without a driver."""
        answer = "\n".join(f"echo {gpu}" for gpu in gpus) if gpus else "echo NVIDIA-SMI has failed; exit 9"
        (self.folder / "nvidia-smi").write_text(f"#!/bin/sh\n{answer}\n")
        (self.folder / "nvidia-smi").chmod(0o755)
        inherited = {name: value for name, value in os.environ.items() if name != "CUDAARCHS"}
        environment = inherited | variables | {"PATH": f"{self.folder}:{os.environ['PATH']}"}
        # Only the choice of GPUs is forgotten, because finding the compilers again takes seconds.
        command = ["cmake", "-S", self.checkout, "-B", self.folder, "-UCMAKE_CUDA_ARCHITECTURES", *options]
        done = subprocess.run(
            [*command, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"], env=environment, capture_output=True, text=True
        )
        self.log = " ".join((done.stdout + done.stderr).split())
        assert done.returncode == 0, self.log
        return self

    def command(self, source):
        entries = json.loads((self.folder / "compile_commands.json").read_text())
        return next((entry for entry in entries if entry["file"].endswith(source)), None)

    def compile(self, source, *flags):
        entry = self.command(source)
        words = shlex.split(entry["command"])
        output = Path(entry["directory"], words[words.index("-o") + 1])
        output.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([*words, *flags], cwd=entry["directory"], check=True)
        return output

    def gpu_code(self):
        """What the kernels are compiled to, which is also what a message would list."""
        flags = self.command("src/cuda/launch.cu")["command"]
        code = set(re.findall(r"\w+", " ".join(re.findall(r",code=(\S+)", flags))))
        assert set(re.findall(r"(?:sm|compute)_\w+", self.command("src/core/gpu.cpp")["command"])) == code
        return code


@pytest.fixture(scope="module")
def with_nvcc(checkout, build_folder, tmp_path_factory):
    if "launch.cu" not in (build_folder / "compile_commands.json").read_text():
        pytest.skip("there is no nvcc")
    return Build(checkout, tmp_path_factory.mktemp("build"))


def test_with_no_gpu_every_supported_one_gets_code(with_nvcc):
    assert with_nvcc.configure().gpu_code() >= EVERY_GPU
    with_nvcc.compile("src/cuda/launch.cu")


@pytest.mark.parametrize(
    ("gpus", "asked", "code"),
    [
        (["8.6", "6.1", "8.6"], "", {"sm_86", "compute_86"}),
        (["8.9"], "native", {"sm_89", "compute_89"}),
        (["99.0"], "", {"compute_90"}),
        (["6.1"], "all", EVERY_GPU),
        (["8.6"], "50-real;70-real;80-real;90-virtual", {"sm_80", "compute_90"}),
        (["8.6"], "52", {"sm_86", "compute_86"}),
    ],
)
def test_the_choice_of_gpus(with_nvcc, gpus, asked, code):
    assert with_nvcc.configure(gpus=gpus, CUDAARCHS=asked).gpu_code() - {"sm_87", "sm_110"} == code


def test_a_gpu_that_is_too_old_leads_to_a_cpu_build_and_a_message(with_nvcc):
    build = with_nvcc.configure(gpus=["6.1"])
    assert "OPP runs on the CPU only: this machine's GPU is sm_61, and OPP needs sm_75" in build.log
    assert build.command("src/cuda/launch.cu") is None
    assert "-DOPP_HAS_CUDA=0" in build.command("src/core/device.cpp")["command"]


def test_a_gpu_without_code_is_named_with_the_code_that_there_is_and_a_remedy(with_nvcc, tmp_path):
    build = with_nvcc.configure("-DCMAKE_CUDA_ARCHITECTURES=90")
    objects = [build.compile(f"src/core/{name}.cpp", "-O0") for name in ("gpu", "error", "check", "device")]
    includes = re.findall(r"-I\S+|-isystem \S+", build.command("src/core/gpu.cpp")["command"])
    flags = "-std=c++20", "-DOPP_HAS_CUDA=1", *" ".join(includes).split(), "-Wl,--unresolved-symbols=ignore-all"
    (tmp_path / "main.cpp").write_text(GPU_WITHOUT_CODE)
    subprocess.run(["c++", *flags, "-static", "main.cpp", *objects], cwd=tmp_path, check=True)
    for generation, remedy in [(8, "build OPP with the variable CUDAARCHS=81"), (6, "a GPU before sm_75")]:
        message = subprocess.check_output([tmp_path / "a.out", str(generation)], text=True)
        assert f"cuda:0 (Some GPU, sm_{generation}1) cannot run this build of OPP" in message
        assert "has code for sm_90, compute_90" in message and remedy in message and "CUDA_VISIBLE_DEVICES" in message


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="these are flags for x86")
def test_a_distributions_flags_neither_break_the_build_nor_change_its_arithmetic(checkout, tmp_path):
    build = Build(checkout, tmp_path)
    for flags in (CONDA_FLAGS, "-march=x86-64-v3 -D_FORTIFY_SOURCE=2 -D_GLIBCXX_ASSERTIONS -ffast-math"):
        build.configure("-DOPP_CUDA=OFF", f"-DCMAKE_CXX_FLAGS={flags}")
        symbols = subprocess.check_output(["nm", "-C", build.compile("color/fixed_point_cpu.cpp", "-O1")], text=True)
        assert {"SSSE3", "AVX2", "AVX3"} == set(re.findall(r"::N_(\w+)::", symbols))
        macros = build.compile("src/core/error.cpp", "-E", "-dM").read_text()
        assert "__FAST_MATH__" not in macros and "__FINITE_MATH_ONLY__ 0" in macros


def test_a_parent_project_with_no_build_type_gets_optimised_kernels(checkout, tmp_path):
    parent = f'cmake_minimum_required(VERSION 3.25)\nproject(parent CXX)\nadd_subdirectory("{checkout}" opp)\n'
    (tmp_path / "CMakeLists.txt").write_text(parent)
    (tmp_path / "build").mkdir()
    build = Build(tmp_path, tmp_path / "build").configure("-DOPP_CUDA=OFF")
    assert " -O3 " in build.command("color/fixed_point_cpu.cpp")["command"]


@pytest.mark.parametrize("command", ["wheel", "test-jetson"])
def test_dev_says_that_it_needs_micromamba(checkout, tmp_path, command):
    for program in ("bash", "dirname", "nproc"):
        (tmp_path / program).symlink_to(shutil.which(program))
    done = subprocess.run([checkout / "dev", command], env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 1 and "needs micromamba on PATH" in done.stderr
