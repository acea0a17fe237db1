"""Expands the tables of families, which tables/README.md describes, into single functions."""

import itertools
import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

TYPE = r"\d+[usf]c?"
LAYOUT = r"A?[CP]\d"


def numbers_of(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


@dataclass(frozen=True)
class Release:
    """An entry of releases.json."""

    name: str
    #: What follows "npp" in the names of its folders and of its targets.
    suffix: str
    version: str
    #: The toolkits whose programs it serves.
    cuda: str

    def has(self, function: "Function") -> bool:
        return numbers_of(self.version) >= function.table.since


RELEASES = [Release(**entry) for entry in json.loads((Path(__file__).parents[1] / "releases.json").read_bytes())]


@dataclass(frozen=True)
class Table:
    """What a function has from its file."""

    name: str
    library: str
    adapters_header: str
    since: tuple[int, ...]

    @property
    def header(self) -> str:
        return self.name.split(".")[0]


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
    def opp_layout(self) -> str:
        return "Layout::" + {"AC1": "C2", "AP4": "P4"}.get(self.layout, self.layout)

    @property
    def channels(self) -> int:
        return int(self.layout[-1])

    @property
    def used_channels(self) -> int:
        return 3 if self.layout == "AC4" else self.channels


@dataclass
class Function:
    name: str
    table: Table
    adapter: str
    returns: str | None
    suffix: str
    parameters: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    other_arguments: list[str] = field(default_factory=list)
    scratch: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)

    @property
    def library(self) -> str:
        return self.table.library

    @property
    def adapter_arguments(self) -> list[str]:
        results = ["{" + ", ".join(self.results) + "}"] if self.results else []
        return [*self.images, *self.other_arguments, *self.scratch, *results]

    @property
    def is_for_signals(self) -> bool:
        return self.library == "npps"

    def add_parameter(self, declaration: str) -> None:
        self.parameters.append(declaration)
        name = parameter_name(declaration)
        is_length = self.is_for_signals and declaration.startswith("size_t ")
        self.other_arguments.append(f"passed_length({name})" if is_length else name)

    def add_image(self, role: str, side: Side, const: str = "", array_const: str = "", manner: str = "") -> None:
        planar = "P" in side.layout
        kind = f"{side.opp_type}, {side.opp_layout}"
        if planar and manner == "apart":
            for plane in ("Y", "CbCr"):
                self.parameters += [f"{const}{side.c_type}* p{role}{plane}", f"int n{role}{plane}Step"]
            self.images.append(f'Pixels("p{role}", p{role}Y, n{role}YStep, p{role}CbCr, n{role}CbCrStep)')
            return
        pointer = f"{array_const}p{role}[{side.channels}]" if planar else f"p{role}"
        self.parameters.append(f"{const}{side.c_type}* {pointer}")
        if self.is_for_signals:
            self.images.append(f'Pixels("p{role}", p{role}, {side.opp_type})')
            return
        steps = f"{'const ' * (manner == 'const_steps')}int a{role}Step[{side.channels}]"
        step = steps if planar and manner.endswith("steps") else f"int n{role}Step"
        self.parameters.append(step)
        self.images.append(f'Pixels("p{role}", p{role}, {parameter_name(step)}, {kind})')

    def add_constants(self, shorthand: str, role: str, side: Side, const: str) -> None:
        given = Side("32f", side.layout) if side.type == "16f" else side
        count = 1 if shorthand == "constant" else side.used_channels
        on_device = "device" in shorthand
        if on_device:
            name = address = f"p{role}"
            self.parameters.append(f"{const}{given.c_type}* {name}")
        else:
            name, address = (f"n{role}", f"&n{role}") if count == 1 else (f"a{role}", f"a{role}")
            self.parameters.append(f"{const}{given.c_type} {name}" + ("" if count == 1 else f"[{count}]"))
        self.other_arguments.append(
            f'Constants("{name}", {address}, {given.opp_type}, {count}, {str(on_device).lower()})'
        )

    def add_for_each_channel(self, declaration: str, count: int) -> None:
        self.parameters.append(declaration if count == 1 else f"{declaration}[{count}]")
        self.other_arguments.append("&" * (count == 1) + parameter_name(declaration))

    def add_result(self, name: str, statistic: str, type_name: str, need: str = "required") -> None:
        side = Side("32s" if type_name == "point" else type_name, "C1")
        self.parameters.append(f"{'NppiPoint' if type_name == 'point' else side.c_type}* p{name}")
        flags = ", ".join(str(flag).lower() for flag in (type_name == "point", need == "optional"))
        self.results.append(f'{{"p{name}", p{name}, {side.opp_type}, opp::Statistic::{statistic}, {flags}}}')


def parameter_name(declaration: str) -> str:
    return re.findall(r"\w+", declaration.split("[")[0])[-1]  # type: ignore[no-any-return]


def add_argument(function: Function, argument: str, src: Side, dst: Side) -> None:
    shorthand, *words = argument.split(":")
    role = manner = ""
    source_const = "const "
    # NPP's array of planes is const for a source, and where packed pixels are split.
    array_const = "const " if shorthand != "dst" or src.layout != dst.layout else ""
    for word in words if shorthand.islower() and "=" not in shorthand else []:
        if re.fullmatch(TYPE, word):
            src, dst = Side(word, src.layout), Side(word, dst.layout)
        elif re.fullmatch(LAYOUT, word):
            src, dst = Side(src.type, word), Side(dst.type, word)
        elif word in ("steps", "const_steps", "apart"):
            manner = word
        elif word in ("const", "mutable"):
            array_const = "const " if word == "const" else ""
        elif word == "writable":
            source_const = ""
        else:
            role = word
    match shorthand:
        case "src" | "src1" | "src2":
            function.add_image(role or shorthand.capitalize(), src, source_const, array_const, manner)
        case "src_with_size":
            function.add_image("Src", src, "const ", array_const)
            function.parameters.insert(-1, "NppiSize oSrcSize")
            function.other_arguments.append("oSrcSize")
        case "src_in_image":
            function.add_image("Src", src, "const ")
            function.parameters += ["NppiSize oSrcSize", "NppiPoint oSrcOffset"] * ("Border" in function.name)
        case "edges" if "Border" in function.name:
            function.parameters.append("NppiBorderType eBorderType")
            function.other_arguments.append("Edges{oSrcSize, oSrcOffset, eBorderType}")
        case "edges":
            function.other_arguments.append("Edges()")
        case "dst":
            function.add_image(role or "Dst", dst, "", array_const, manner)
        case "src_dst":
            function.add_image("SrcDst", dst, "", array_const if "const" in words else "")
            function.images.append(function.images[-1])
        case "mask" if "M" in function.suffix:
            function.add_image("Mask", Side("8u", "C1"), "const ")
        case "mask" | "none":
            function.images.append("Pixels()")
        case "format":
            function.other_arguments.append(f"Format({dst.opp_type}, {dst.opp_layout})")
        case "maps":
            for role in ("XMap", "YMap"):
                function.add_image(role, Side("64f" if src.type == "64f" else "32f", "C1"), "const ")
        case "constant" | "constants" | "device_constants":
            function.add_constants(shorthand, role or "Constant", src, array_const)
        case "roi":
            function.add_parameter("size_t nLength" if function.is_for_signals else "NppiSize oSizeROI")
        case "scale" if "Sfs" in function.suffix:
            function.add_parameter("int nScaleFactor")
        case "scale":
            function.other_arguments.append("0")
        case "channel" if "C" in function.suffix:
            function.add_parameter("int nCOI")
        case "channel":
            function.other_arguments.append("std::nullopt")
        case "scratch":
            function.parameters.append(f"Npp8u* p{role or 'DeviceBuffer'}")
            function.scratch.append(f"p{role or 'DeviceBuffer'}")
        case "bytes":
            function.parameters.append("size_t* hpBufferSize")
            function.other_arguments.append(f"SizeResult(hpBufferSize, {role or 4})")
        case "result":
            function.add_result(*words)
        case _ if argument.endswith("[]"):
            function.add_for_each_channel(argument.removesuffix("[]"), src.used_channels)
        case _ if argument.startswith("="):
            function.other_arguments.append(argument[1:])
        case _:
            function.add_parameter(argument)


def in_place(arguments: list[str]) -> list[str]:
    """The arguments with the destination in the place of the last source."""
    last_source = [argument for argument in arguments if argument.startswith("src")][-1]
    return ["src_dst" if argument == "dst" else argument for argument in arguments if argument != last_source]


def combinations(forms: dict[str, str]) -> Iterator[tuple[str, str, str]]:
    """Each type with each layout and each suffix."""
    for types, text in forms.items():
        layouts = [word for word in text.split() if re.fullmatch(f"({LAYOUT})+", word)]
        suffixes = [word.strip("-") for word in text.split() if word not in layouts]
        yield from itertools.product(types.split(), layouts or ["C1"], suffixes or [""])


def expand(family: dict[str, Any], table: Table) -> Iterator[Function]:
    variants = [(key, value, family.get("forms", {"8u": "C1"})) for key, value in family.get("each", {"": ""}).items()]
    if "layouts" in family:
        types_of_all = family.get("types", "8u")
        variants = [(key, key, {types_of_all: layouts}) for key, layouts in family["layouts"].items()]
    for key, value, forms in variants:
        for type_name, layout, suffix in combinations(forms):
            types = re.findall(TYPE, type_name)
            layouts = re.findall(LAYOUT, layout)
            src, dst = Side(types[0], layouts[0]), Side(types[-1], layouts[-1])
            fields = {
                "each": value,
                "c_type": src.c_type,
                "opp_type": src.opp_type,
                "channels": src.channels,
                "part": src.type.removesuffix("c"),
                "src_type": src.type,
                "second_type": types[:2][-1],
                "dst_type": dst.type,
            }
            name = family["name"].format(each=key, type=type_name, layout=layout, suffix=suffix)
            returns = family["returns"].format(**fields) if "returns" in family else None
            adapter = family["adapter"].format(**fields)
            function = Function(name, table, adapter, returns, suffix)
            for argument in in_place(family["arguments"]) if "I" in suffix else family["arguments"]:
                add_argument(function, argument.format(**fields), src, dst)
            yield function


def with_twins(family: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The family, and those that it implies."""
    for name in dict.fromkeys(family["name"].replace("{border}", word) for word in ("", "Border")):
        yield {**family, "name": name}
    if "query" in family:
        name, adapter = family["query"]
        yield {**family, "name": name, "adapter": adapter, "arguments": ["roi", "bytes"]}


def read_tables(folder: Path) -> list[Function]:
    functions: list[Function] = []
    for path in sorted(folder.glob("*.toml")):
        keys = tomllib.loads(path.read_text(encoding="utf-8"))
        for family in keys["family"]:
            since = numbers_of((keys | family).get("since", "0"))
            table = Table(path.stem, keys["library"], keys.get("adapters", "adapters"), since)
            for twin in with_twins(family):
                functions += expand(twin, table)
    return functions
