"""`python -m opp run`, with stand-ins for NVIDIA's libraries."""

import os
import subprocess
import sys

import pytest

STAND_IN = """
static const int version[] = {VERSION};
const int* nppGetLibVersion(void) { return version; }
int nppGetGpuNumSMs(void) { return -7; }
int nppiRGBToNV12_8u_C3P2R_Ctx(void) { return -7; }
int nppiOfTheFuture(void) { return -7; }
"""

PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
const int* nppGetLibVersion(void);
int nppGetGpuNumSMs(void), CALLED(void);
int main(int count, char** arguments) {
  const char* toolkit = getenv("OPP_NPP_CUDA");
  printf("%s %d.%d %s", nppGetGpuNumSMs() > 0 ? "opp" : "nvidia", nppGetLibVersion()[0], nppGetLibVersion()[1],
         toolkit ? toolkit : "-");
  return count > 1 ? CALLED() : 0;
}
"""


def opp_run(*command, release=None):
    options = ["--npp", release] if release else []
    return subprocess.run(
        [sys.executable, "-m", "opp", "run", *options, "--", *command], capture_output=True, text=True
    )


def install_stand_in(folder, version):
    """libnppc has the general functions, and libnppicc the rest."""
    (folder / "stand_in.c").write_text(STAND_IN)
    for library, names in ("nppc", "nppGet*"), ("nppicc", "nppi*"):
        soname = f"lib{library}.so.{version.split('.')[0]}"
        (folder / "map").write_text(f"{soname} {{ global: {names}; local: *; }};")
        flags = f"-DVERSION={version.replace('.', ',')}", f"-Wl,-soname,{soname},--version-script=map"
        file = f"lib{library}.so.{version}"
        subprocess.run(["cc", "-shared", "-fPIC", *flags, "stand_in.c", "-o", file], cwd=folder, check=True)
        for link in soname, f"lib{library}.so":
            (folder / link).symlink_to(file)


@pytest.fixture
def linked_to(tmp_path):
    """Builds a program whose DT_RPATH leads to a stand-in."""

    def build(version, called="nppGetGpuNumSMs"):
        folder = tmp_path / "a toolkit"
        folder.mkdir()
        install_stand_in(folder, version)
        (folder / "program.c").write_text(PROGRAM)
        flags = f"-DCALLED={called}", "-L.", "-lnppicc", "-lnppc", f"-Wl,--disable-new-dtags,-rpath,{folder}"
        subprocess.run(["cc", "program.c", *flags, "-o", "program"], cwd=folder, check=True)
        assert subprocess.check_output([folder / "program"], text=True).startswith("nvidia")
        return folder / "program"

    return build


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("12.1.1", "opp 12.3 12.3"),
        ("12.3.0", "opp 12.3 12.6"),
        ("12.3.3", "opp 12.3 -"),
        ("12.4.1", "opp 12.4 12.9"),
        ("13.0.1", "opp 13.0 -"),
        ("13.1.0", "opp 13.0 -"),
        ("13.1.2", "opp 13.0 13.3"),
        ("13.2.0", "opp 13.2 -"),
    ],
)
def test_a_program_with_a_run_path_gets_the_release_that_it_would_load(linked_to, version, expected):
    result = opp_run(linked_to(version))
    assert (result.stdout, result.stderr) == (expected, "")


def test_a_program_started_by_a_script_moves_too_and_can_name_its_release(linked_to):
    command = "sh", "-c", '"$0"', linked_to("13.0.1")
    assert opp_run(*command).stdout == "opp 13.0 -"
    assert opp_run(*command, release="13.2").stdout == "opp 13.2 -"


def test_a_newer_function_chooses_the_newer_release(linked_to):
    assert opp_run(linked_to("13.0.1", "nppiRGBToNV12_8u_C3P2R_Ctx")).stdout == "opp 13.2 -"


@pytest.mark.parametrize(
    ("name", "version"), [("libnppc.so", "12.4.1"), ("libnppc.so.13", "13.0.1"), ("libnppc.so.13.0.1", "13.0.1")]
)
def test_a_library_opened_by_its_path_is_replaced(tmp_path, name, version):
    install_stand_in(tmp_path, version)
    script = """import ctypes, sys
library = ctypes.CDLL(sys.argv[1])
library.nppGetLibVersion.restype = ctypes.POINTER(ctypes.c_int)
print(library.nppGetGpuNumSMs() > 0, library.nppGetLibVersion()[0])"""
    assert opp_run(sys.executable, "-c", script, tmp_path / name).stdout == f"True {version[:2]}\n"


@pytest.mark.parametrize("version", ["11.8.0", "14.0.0"])
def test_an_unserved_release_is_named_and_does_not_run(linked_to, version):
    result = opp_run(linked_to(version))
    assert (result.stdout, result.returncode) == ("", 127)
    assert f"asks for libnppc.so.{version[:2]}, but OPP serves only NPP 12 (CUDA 12.4 to 12.9), 13.0" in result.stderr


def test_an_unserved_function_is_named_before_the_program_starts(linked_to):
    result = opp_run(linked_to("13.9.0", "nppiOfTheFuture"))
    assert (result.stdout, result.returncode) == ("", 126)
    assert "it needs nppiOfTheFuture" in result.stderr


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")
def test_a_program_that_changes_its_user_is_refused(linked_to):
    program = linked_to("13.0.1")
    os.chown(program, 65534, -1)
    program.chmod(0o4755)
    assert "set-user-ID" in opp_run(program).stderr


def test_arguments_and_the_status_pass_through():
    arguments = ["a b", "$(x); 'y", "--help", "--"]
    script = (
        "import ctypes, sys; print(sys.argv[1:]); sys.exit(ctypes.CDLL('libnppc.so.13').nppGetGpuNumSMs() > 0 and 7)"
    )
    result = opp_run(sys.executable, "-c", script, *arguments)
    assert (result.stdout.strip(), result.returncode) == (str(arguments), 7)


def test_a_missing_program_is_named():
    result = opp_run("./no such program")
    assert result.returncode == 127
    assert "./no such program: No such file" in result.stderr
    assert "name a program" in opp_run().stderr
