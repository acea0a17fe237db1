"""Installs OPP outside the checkout, in each way that users do. `./dev packaging` runs this; it takes minutes."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

MAIN_JOB = """
import numpy as np, opp
frame = np.vstack([np.full((1080, 1920), 235, np.uint8), np.full((540, 1920), 128, np.uint8)])
tensor = opp.preprocess(frame, format="nv12", width=640, height=640, fill=51)
print(tensor.shape, f"{tensor[0, 0, 0]:.1f} {tensor[2, 320, 320]:.1f}")
"""

# Another package's oneTBB and Highway: stubs with their sonames and symbols, which end the process if they are called.
OTHER_COPIES = """
import ctypes, os, sys
def load(): return [ctypes.CDLL(path, os.RTLD_GLOBAL) for path in sys.argv[2:]]
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
if sys.argv[1] == "before": load()
import numpy as np, opp
if sys.argv[1] == "after": load()
assert opp.box_filter(np.full((2000, 2000), 7, np.uint8), 3).min() == 7
print([ctypes.CDLL(os.path.basename(path)).is_the_other_copy() for path in sys.argv[2:]])
"""


def run(*command, cwd, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # The same compilers and flags as in the build folder let the compiler cache serve a wheel's build.
    same = {"CC": "cc", "CXX": "c++", "SKBUILD_CMAKE_DEFINE": f"OPP_WERROR={os.environ.get('CI', 'OFF')}"}
    environment = same | inherited | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, (result.stdout + result.stderr)[-6000:]
    return result.stdout


def install_into_new_environment(requirement, folder):
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    python = folder / "venv/bin/python"
    run(python, "-m", "pip", "install", requirement, cwd=folder, TMPDIR=folder, CCACHE_BASEDIR=folder)
    assert run(python, "-c", MAIN_JOB, cwd=folder) == "(3, 640, 640) 0.2 1.0\n"
    assert '"cpu"' in run(python, "-m", "opp", "info", cwd=folder)
    return python


def build_outside_programs(prefix, checkout, folder):
    project = shutil.copytree(checkout / "tests/packaging/cmake_user", folder / "user")
    for name in ("frame_to_tensor.cpp", "npp_resize.c"):
        shutil.copy(checkout / "examples" / name, project)
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=project)
    run("cmake", "--build", "build", cwd=project)
    assert run("build/frame_to_tensor", cwd=project) == "letterbox 0.2, picture 1.0\n"
    assert run("build/npp_resize", cwd=project) == "0 20 60 80\n"

    for package, compiler, source, start in [
        ("opp-npp", ["cc"], "npp_resize.c", "0 20"),
        ("opp", ["c++", "-std=c++20"], "frame_to_tensor.cpp", "letterbox"),
    ]:
        flags = run("pkg-config", "--cflags", "--libs", package, cwd=project, PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
        run(*compiler, source, *shlex.split(flags), "-o", "program", cwd=project)
        assert run("./program", cwd=project).startswith(start)


def check_beside_other_copies(python, prefix, folder):
    others = []
    for private, soname in [("libopp_tbb.so", "libtbb.so.12"), ("libopp_hwy.so", "libhwy.so.1")]:
        if not (prefix / "lib" / private).exists():
            assert private == "libopp_hwy.so", "only a fetched Highway is linked statically"
            continue
        table = run("nm", "-D", "--defined-only", "--without-symbol-versions", prefix / "lib" / private, cwd=folder)
        functions = [line.split()[2] for line in table.splitlines() if line.split()[1] == "T"]
        assert all(name.startswith("opp_") for name in functions)
        stubs = "".join(f"void {name.removeprefix('opp_')}(void) {{ __builtin_trap(); }}\n" for name in functions)
        (folder / "other.c").write_text(stubs + "int is_the_other_copy(void) { return 1; }\n")
        run("cc", "-shared", "-fPIC", f"-Wl,-soname,{soname}", "other.c", "-o", soname, cwd=folder)
        others.append(folder / soname)
    for order in ("before", "after"):
        assert run(python, "-c", OTHER_COPIES, order, *others, cwd=folder) == f"{[1] * len(others)}\n"


def check_wheel(python, checkout, folder):
    prefix = Path(run(python, "-c", "import opp; print(opp.info()['prefix'])", cwd=folder).strip())
    assert (prefix / "py.typed").exists()

    system = ("libc.", "libm.", "libstdc++.", "libgcc_s.", "libdl.", "librt.", "libpthread.")
    for library in prefix.rglob("*.so"):
        needed = [line.strip() for line in run("ldd", library, cwd=folder).splitlines() if "=>" in line]
        assert [line for line in needed if not line.startswith(system) and f"=> {prefix}" not in line] == []

    check_beside_other_copies(python, prefix, folder)
    build_outside_programs(prefix, checkout, folder)
    flags = f"-I{prefix}/include/opp/npp", f"-L{prefix}/lib/opp/npp", "-lnppig"
    run("cc", checkout / "examples/npp_resize.c", *flags, "-o", "without_run_path", cwd=folder)
    assert run(python, "-m", "opp", "run", "--", "./without_run_path", cwd=folder) == "0 20 60 80\n"


def test_cmake_install_even_when_moved(build_folder, checkout, tmp_path):
    run("cmake", "--install", build_folder, "--prefix", tmp_path / "installed", cwd=tmp_path)
    prefix = (tmp_path / "installed").rename(tmp_path / "moved")
    assert len(list(prefix.glob("lib/opp/npp/libnpp*.so.13"))) == 11
    build_outside_programs(prefix, checkout, tmp_path)


def test_wheel(checkout, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, checkout, cwd=tmp_path)
    python = install_into_new_environment(next(tmp_path.glob("*.whl")), tmp_path)
    check_wheel(python, checkout, tmp_path)


def test_pip_install_from_git(checkout, tmp_path):
    if not (checkout / ".git").exists():
        pytest.skip("this is not a git checkout")
    install_into_new_environment(f"git+{checkout.as_uri()}", tmp_path)
