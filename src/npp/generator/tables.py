"""Expands the tables of families, which tables/README.md describes, into single functions."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Side:
    """The element type and the layout of a function's source, or of its destination."""

    type: str
    layout: str

    @property
    def c_type(self) -> str:
        return f"Npp{self.type}"

    @property
    def opp_type(self) -> str:
        return "opp::Type::" + re.sub(r"(\d+)([usf])", r"\2\1", self.type)

    @property
    def channels(self) -> int:
        return int(self.layout[-1])


@dataclass
class Function:
    name: str
    library: str
    header: str
    adapter: str
    returns: str | None
    parameters: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    other_arguments: list[str] = field(default_factory=list)

    def add_parameter(self, declaration: str) -> None:
        self.parameters.append(declaration)
        self.other_arguments.append(parameter_name(declaration))

    def add_image(self, role: str, side: Side, const: str = "", array_const: str = "") -> None:
        planar = side.layout.startswith("P")
        pointer = f"{array_const}p{role}[{side.channels}]" if planar else f"p{role}"
        self.parameters += [f"{const}{side.c_type}* {pointer}", f"int n{role}Step"]
        self.images.append(f'Pixels("p{role}", p{role}, n{role}Step, {side.opp_type}, Layout::{side.layout})')

    def add_constants(self, side: Side) -> None:
        given = Side("32f", side.layout) if side.type == "16f" else side
        count = 3 if side.layout == "AC4" else side.channels
        self.parameters.append(f"const {given.c_type} " + ("nConstant" if count == 1 else f"aConstants[{count}]"))
        self.other_arguments.append(f"Constants({'&nConstant' if count == 1 else 'aConstants'}, {count})")


def parameter_name(declaration: str) -> str:
    return re.findall(r"\w+", declaration.split("[")[0])[-1]  # type: ignore[no-any-return]


def add_argument(function: Function, argument: str, src: Side, dst: Side) -> None:
    match argument:
        case "src":
            function.add_image("Src", src, "const ", "const ")
        case "src_mutable_array":
            function.add_image("Src", src, "const ")
        case "src_with_size" | "src_mutable_array_with_size":
            function.add_image("Src", src, "const ", "" if "mutable" in argument else "const ")
            function.parameters.insert(-1, "NppiSize oSrcSize")
            function.other_arguments.append("oSrcSize")
        case "dst":
            # NPP makes the array of planes const where packed pixels are split.
            function.add_image("Dst", dst, array_const="const " if src.layout != dst.layout else "")
        case "src_dst":
            function.add_image("SrcDst", dst)
            function.images.append(function.images[-1])
        case "format":
            function.other_arguments.append(f"Format({dst.opp_type}, Layout::{dst.layout})")
        case "maps":
            for role in ("XMap", "YMap"):
                function.add_image(role, Side("64f" if src.type == "64f" else "32f", "C1"), "const ")
        case "constants":
            function.add_constants(dst)
        case "roi":
            function.add_parameter("NppiSize oSizeROI")
        case _ if argument.startswith("="):
            function.other_arguments.append(argument[1:])
        case _:
            function.add_parameter(argument)


def expand(family: dict[str, Any], library: str, header: str) -> Iterator[Function]:
    forms = family.get("forms", {"8u": "C1"})
    combinations = [
        (t, layout) for types, layouts in forms.items() for t in types.split() for layout in layouts.split()
    ]
    for key, value in family.get("each", {"": ""}).items():
        for type_name, layout in combinations:
            types = re.findall(r"\d+[usf]c?", type_name)
            layouts = re.findall(r"A?[CP]\d", layout)
            src, dst = Side(types[0], layouts[0]), Side(types[-1], layouts[-1])
            fields = {"each": value, "c_type": src.c_type, "opp_type": src.opp_type, "channels": src.channels}
            name = family["name"].format(each=key, type=type_name, layout=layout)
            returns = family["returns"].format(**fields) if "returns" in family else None
            function = Function(name, library, header, family["adapter"].format(**fields), returns)
            for argument in family["arguments"]:
                add_argument(function, argument.format(**fields), src, dst)
            yield function


def read_tables(folder: Path) -> list[Function]:
    functions: list[Function] = []
    for path in sorted(folder.glob("*.toml")):
        table = tomllib.loads(path.read_text(encoding="utf-8"))
        for family in table["family"]:
            functions += expand(family, table["library"], path.stem)
    return functions
