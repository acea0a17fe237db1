"""What a program can see of NPP: macros, constants, layouts, signatures and exported symbols.

Each RELEASE.json.xz here holds those facts for the last version of NVIDIA's that the release serves.
"""

import json
import lzma
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path


def output_of(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr[:4000]
    return result.stdout


def path_of(release):
    return Path(__file__).with_name(f"{release}.json.xz")


@cache
def read_facts(release):
    return json.loads(lzma.decompress(path_of(release).read_bytes()))


def code_of(header):
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", header.read_text("latin-1"), flags=re.S)


def macros_after(header, flags):
    """The names of NPP's macros that including one header defines."""
    text = output_of("cc", "-E", "-dM", *flags, "-xc", "-", input=f"#include <{header}>")
    return sorted(re.findall(r"^#define ((?:NV_)?NPP\w+)", text, re.MULTILINE))


def evaluated(expressions, flags):
    """For each C++ expression of a number or a string, what it prints."""
    includes = "".join(f"#include <{name}>\n" for name in ("npp.h", "cstddef", "iostream", "typeinfo"))
    prints = "".join(f"std::cout << ({expression}) << '\\n';\n" for expression in expressions)
    with tempfile.TemporaryDirectory() as folder:
        program = f"{includes}int main() {{\nstd::cout << std::hexfloat;\n{prints}}}"
        output_of("c++", *flags, "-xc++", "-", "-o", f"{folder}/print", input=program)
        return dict(zip(expressions, output_of(f"{folder}/print").splitlines(), strict=True))


def declared(header):
    """For each function, its return type and its parameters' types."""
    code = re.sub(r'^\s*(#|extern "C"|NPP_EXTERN_C).*', ";", code_of(header), flags=re.MULTILINE)
    return {
        name: [" ".join(result.split()), re.sub(r"(?<=[ *])\w+(?= ?(\[|,|$))", "", " ".join(parameters.split()))]
        for result, name, parameters in re.findall(r"[;{}]([\w\s*]+?)\b([no]pp\w+)\s*\(([^()]*)\)\s*(?=;)", code)
    }


def exported(library):
    """The names of its functions, each with its version."""
    symbols = [line.split() for line in output_of("nm", "-D", "--defined-only", library).splitlines()]
    return sorted(name for _, kind, name in symbols if kind != "A")
