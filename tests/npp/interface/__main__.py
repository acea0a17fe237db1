"""Writes the facts of a release. From tests/npp: python -m interface 13.2 site-packages/nvidia/cu13"""

import argparse
import json
import lzma
import re
from pathlib import Path

from . import code_of, declared, evaluated, exported, macros_after, path_of


def expressions_of(definitions, macros):
    """Those that give each constant, each type and each layout."""
    numbers = [name for name in macros if re.match("NPP_(VER|MIN|MAX|HOG|CONTOUR)", name)]
    expressions = [*numbers, *(f"typeid({name}).name()" for name in numbers)]
    expressions += (f"typeid({name}).name()" for name in re.findall(r"typedef[\w\s]+\s(\w+);", definitions))
    for kind, body, name in re.findall(r"typedef\s+(struct|enum)[^{]*\{(.*?)\}\s*(\w+);", definitions, re.S):
        expressions += [f"sizeof({name})", f"alignof({name})", f"typeid({name}).name()"]
        if kind == "enum":
            expressions += [f"typeid(__underlying_type({name})).name()", *re.findall(r"(?:^|,)\s*(\w+)", body)]
            continue
        for member in re.findall(r"(\w+)\s*(?:\[\w+\])*\s*;", body):
            expressions += [f"offsetof({name}, {member})", f"typeid(decltype({name}::{member})).name()"]
    return expressions


def main():
    parser = argparse.ArgumentParser(prog="interface", description=__doc__)
    parser.add_argument("release", help="its name in src/npp/releases.json")
    parser.add_argument("root", type=Path, help="the folder with NVIDIA's include and lib")
    parser.add_argument("--cuda", default="/usr/local/cuda/include", help="the folder with cuda_runtime.h")
    options = parser.parse_args()
    include = options.root / "include"
    flags = [f"-I{include}", f"-I{options.cuda}"]
    headers = sorted(include.glob("npp*.h"))
    macros = {header.name: macros_after(header.name, flags) for header in headers}
    facts = {
        "macros": macros,
        "values": evaluated(expressions_of(code_of(include / "nppdefs.h"), macros["npp.h"]), flags),
        "declared": {header.name: declared(header) for header in headers},
        "exported": {path.name: exported(path) for path in sorted(options.root.glob("lib/libnpp*.so.??"))},
    }
    path_of(options.release).write_bytes(lzma.compress(json.dumps(facts, indent=0).encode()))


main()
