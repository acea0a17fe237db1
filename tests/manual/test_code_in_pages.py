"""Runs the code in the manual, and the examples in the headers. docs/building.md has the rules for writing it."""

import doctest
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import opp
import pytest
from manual.pages import CHECKOUT, PAGES, Block, blocks

HERE = Path(__file__).parent
INCLUDE = re.compile("^#include.*", re.MULTILINE)
BLOCKS = [block for page in PAGES for block in blocks(page)]


def name_of(path):
    return str(path.relative_to(CHECKOUT))


def place_of(block):
    return f"{name_of(block.path)}:{block.line}"


def is_program(block):
    return block.language in ("c", "cpp") and " main(" in block.code


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_each_block_names_a_known_language():
    known = {"python", "pycon", "c", "cpp", "cmake", "sh", "text", "diff", "json"}
    assert [place_of(block) for block in BLOCKS if block.language not in known] == []
    printing = [block for block in BLOCKS if block.output is not None]
    assert [place_of(block) for block in printing if block.language != "python" and not is_program(block)] == []


def names_taken_for_granted(photographs, code):
    photo, _, gray = photographs
    batch = np.stack([photo[:128], photo[128:256], photo[256:384]])
    names = dict.fromkeys(["image", "picture", "photo", "frame", "reference"], photo.copy())
    names |= {"np": np, "opp": opp, "gray": gray.copy(), "depth": np.float32(gray), "mask": gray > 128}
    names |= {"valid": gray > 0, "frames": [gray[:480].copy(), gray[:240].copy()], "MEAN": (0.5, 0.4, 0.4), "STD": 0.2}
    names |= {"batch": batch, "masks": batch[..., 0] > 128}
    if re.search(r"\b(torch|tensors)\b", code):
        torch = pytest.importorskip("torch")
        names |= {"torch": torch, "tensors": torch.from_numpy(batch)}
    return names


def python_in(page):
    return [block for block in blocks(page) if block.language in ("python", "pycon")]


@pytest.mark.parametrize("page", [page for page in PAGES if python_in(page)], ids=name_of)
def test_the_python_of_a_page(page, photographs, tmp_path, monkeypatch, capsys):
    code = "".join(block.code for block in python_in(page))
    for library in ("dask", "jax", "torch", "torchvision"):
        if re.search(rf"(import|from) .*\b{library}\b", code):
            pytest.importorskip(library)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    if page.parent.name != "guides":
        names |= names_taken_for_granted(photographs, code)

    for block in python_in(page):
        if block.language == "python":
            capsys.readouterr()
            exec(compile("\n" * (block.line - 1) + block.code, page, "exec"), names)
            assert block.output in (None, capsys.readouterr().out), place_of(block)
        else:
            session = doctest.DocTestParser().get_doctest(block.code, {}, page.name, str(page), block.line - 1)
            session.globs = names
            result = doctest.DocTestRunner().run(session, clear_globs=False)
            assert result.attempted > 0, place_of(block)
            assert result.failed == 0, capsys.readouterr().out


def build_and_run(source, build_folder, folder, npp="npp"):
    if source.suffix == ".cpp":
        libraries = build_folder / "lib"
        compiler, flags = ["g++", "-std=c++20"], [f"-I{CHECKOUT}/include", "-lopp"]
    else:
        libraries = build_folder / "lib/opp" / npp
        headers = [f"-I{CHECKOUT}/src/npp/include", f"-I{build_folder}/npp/include{npp.removeprefix('npp')}"]
        compiler = ["gcc", "-Werror=implicit-function-declaration", "-Werror=incompatible-pointer-types"]
        flags = [*headers, *libraries.glob("libnpp*.so"), "-lm"]
    run(*compiler, source, "-I.", *flags, f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-o", "program", cwd=folder)
    return run("./program", cwd=folder)


def located(block):
    """Its code but for the includes, so marked that the compiler's messages name the page."""
    return f'\n#line {block.line} "{name_of(block.path)}"\n{INCLUDE.sub("", block.code)}\n'


def write_includes(gathered, folder):
    (folder / "includes.inc").write_text("\n".join(line for block in gathered for line in INCLUDE.findall(block.code)))


def examples_in_headers():
    for header in sorted(CHECKOUT.glob("include/opp/*.hpp")):
        text = header.read_text()
        for example in re.finditer(r"@code(.*?)@endcode", text, re.DOTALL):
            code = "using namespace opp; " + example[1].replace("///", "")
            yield Block(header, text.count("\n", 0, example.start()) + 1, "cpp", code)


def test_the_cpp_statements_of_all_pages_and_headers(build_folder, tmp_path):
    images = blocks(CHECKOUT / "docs/reference-cpp.md")[0]
    gathered = [block for block in BLOCKS if block.language == "cpp" and not is_program(block) and block != images]
    gathered += examples_in_headers()
    write_includes(gathered, tmp_path)
    (tmp_path / "images.inc").write_text(located(images))
    calls = [f'run("{place_of(block)}", [&] {{{located(block)}}});\n' for block in gathered]
    (tmp_path / "statements.inc").write_text("".join(calls))
    build_and_run(HERE / "statements.cpp", build_folder, tmp_path)


@pytest.mark.parametrize("block", [b for b in BLOCKS if b.language == "c" or is_program(b)], ids=place_of)
def test_a_program_or_c_statements(block, build_folder, tmp_path):
    if is_program(block):
        source = tmp_path / f"program.{block.language}"
        source.write_text(block.code)
    else:
        source = HERE / "statements.c"
        write_includes([block], tmp_path)
        (tmp_path / "statements.inc").write_text(f"{{{located(block)}}}")
    printed = build_and_run(source, build_folder, tmp_path, "npp-13.2" if "nppworkspace.h" in block.code else "npp")
    assert block.output in (None, printed)


def test_the_cmake_projects(build_folder, tmp_path):
    prefix = tmp_path / "prefix"
    run("cmake", "--install", build_folder, "--prefix", prefix, cwd=tmp_path)
    for number, block in enumerate(block for block in BLOCKS if block.language == "cmake"):
        folder = tmp_path / str(number)
        folder.mkdir()
        start = "" if "project(" in block.code else "cmake_minimum_required(VERSION 3.25)\nproject(example C CXX)\n"
        (folder / "CMakeLists.txt").write_text(start + block.code)
        above = {b.language: b.code for b in blocks(block.path) if is_program(b) and b.line < block.line}
        for name, language in re.findall(r"\b(\w+\.(cpp|c))\b", block.code):
            if (CHECKOUT / "examples" / name).exists():
                shutil.copy(CHECKOUT / "examples" / name, folder)
            else:
                (folder / name).write_text(above[language])

        run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=folder)
        run("cmake", "--build", "build", cwd=folder)
        programs = re.findall(r"add_executable\((\S+)", block.code)
        assert programs, place_of(block)
        for program in programs:
            run(f"build/{program}", cwd=folder)
