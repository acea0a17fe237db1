"""Holds the drop-in's interface against NVIDIA's headers and libraries, where those are installed."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

LIBRARIES = ["nppc", "nppial", "nppicc", "nppidei", "nppif", "nppig", "nppim", "nppist", "nppisu", "nppitc", "npps"]


def output_of(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr[:4000]
    return result.stdout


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


@pytest.fixture(scope="module")
def our_headers(checkout, build_folder):
    return [checkout / "src/npp/include", build_folder / "npp/include"]


def exported(path):
    symbols = [line.split() for line in output_of("nm", "-D", "--defined-only", path).splitlines()]
    return {name for _, kind, name in symbols if kind != "A"}


def declarations(folders):
    text = "".join(path.read_text() for folder in folders for path in sorted(folder.glob("*.h")))
    return re.findall(r"^(\w[\w *]*\b([no]pp\w+)\([^;]*\);)", text, re.MULTILINE)


def test_signatures(theirs, our_headers, tmp_path):
    # Using a name needs NVIDIA to declare it, and declaring it again is an error if the types differ.
    functions = declarations(our_headers[1:])
    assert len(functions) > 1000
    names = {name for _, name in functions}
    # NVIDIA no longer declares some of the names without _Ctx.
    lines = [f"using {name}_type = decltype({name});" for name in names if f"{name}_Ctx" not in names]
    lines += [f'extern "C" {text}' for text, _ in functions]
    (tmp_path / "both.cpp").write_text("#include <npp.h>\n" + "\n".join(lines))
    output_of("c++", "-fsyntax-only", *theirs, tmp_path / "both.cpp")


def test_layouts_enumerators_and_macros(theirs, our_headers, tmp_path):
    # The names come from NVIDIA's header, so one that ours lacks is an error too.
    text = re.sub(
        r"/\*.*?\*/|//[^\n]*",
        "",
        Path(theirs[0].removeprefix("-isystem"), "nppdefs.h").read_text("latin-1"),
        flags=re.S,
    )
    values = ["NPP_VERSION", *re.findall(r"#define (NPP_(?:MIN|MAX|HOG|CONTOUR)\w+)", text)]
    for kind, body, name in re.findall(r"typedef\s+(struct|enum)[^{]*\{(.*?)\}\s*(\w+);", text, re.S):
        values += [f"sizeof({name})", f"alignof({name})"]
        if kind == "enum":
            values += re.findall(r"(?:^|,)\s*(\w+)", body)
        else:
            for member in re.findall(r"(\w+)\s*(?:\[\w+\])*\s*;", body):
                values += [f"offsetof({name}, {member})", f"typeid(decltype({name}::{member})).hash_code()"]
    assert len(values) > 500
    prints = "".join(f'std::printf("%s %La\\n", "{value}", (long double)({value}));\n' for value in values)
    includes = "".join(f"#include <{name}>\n" for name in ("npp.h", "cstddef", "cstdio", "typeinfo"))
    (tmp_path / "print.cpp").write_text(f"{includes}int main() {{\n{prints}}}")
    printed = []
    for flags in (theirs, [f"-I{folder}" for folder in our_headers]):
        output_of("c++", *flags, tmp_path / "print.cpp", "-o", tmp_path / "print")
        printed.append(output_of(tmp_path / "print").splitlines())
    assert printed[0] == printed[1]


@pytest.mark.parametrize("library", LIBRARIES)
def test_each_function_is_in_nvidias_library_for_it(their_libraries, build_folder, library):
    path = build_folder / f"lib/opp/npp/lib{library}.so.13"
    assert f"soname: [lib{library}.so.13]" in output_of("readelf", "-d", path)
    ours = {name for name in exported(path) if not name.startswith("oppi")}
    without_context = {name.replace("_Ctx@", "@") for name in ours if "_Ctx@" in name}
    assert without_context <= ours
    assert ours - without_context <= exported(their_libraries / path.name)


def test_all_that_is_declared_is_exported(our_headers, build_folder):
    symbols = [name for library in LIBRARIES for name in exported(build_folder / f"lib/opp/npp/lib{library}.so")]
    assert sorted(name.split("@")[0] for name in symbols) == sorted(name for _, name in declarations(our_headers))


@pytest.mark.parametrize("standard", ["c89", "c17"])
def test_each_header_is_valid_c_by_itself(our_headers, standard):
    flags = [f"-I{folder}" for folder in our_headers]
    headers = [path for folder in our_headers for path in folder.glob("*.h")]
    assert output_of("cc", f"-std={standard}", "-Wall", "-Werror", "-fsyntax-only", *flags, "-xc", *headers) == ""


def test_a_program_linked_against_nvidia_runs_on_ours(theirs, their_libraries, checkout, build_folder, tmp_path):
    program = tmp_path / "program"
    links = [f"-l:lib{name}.so.13" for name in ("nppig", "nppisu", "nppc")]
    output_of("cc", *theirs, checkout / "examples/npp_resize.c", "-o", program, f"-L{their_libraries}", *links)
    folders = [str(build_folder / "lib/opp/npp"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    assert output_of(program, env={**os.environ, "LD_LIBRARY_PATH": ":".join(folders)}) == "0 20 60 80\n"
