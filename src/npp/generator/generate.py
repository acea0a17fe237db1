"""Writes the drop-in's headers, entry points and version scripts."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from tables import RELEASES, Function, Release, Table, numbers_of, parameter_name, read_tables

# What nppi.h and npps.h include.
HEADERS = {
    "nppi": [
        "support_functions",
        "data_exchange_and_initialization",
        "arithmetic_and_logical_operations",
        "color_conversion",
        "threshold_and_compare_operations",
        "morphological_operations",
        "filtering_functions",
        "statistics_functions",
        "linear_transforms",
        "geometry_transforms",
    ],
    "npps": [
        "support_functions",
        "initialization",
        "conversion_functions",
        "arithmetic_and_logical_operations",
        "statistics_functions",
        "filtering_functions",
    ],
}
NOTICE = "/* Generated from OPP's tables. OPP is not affiliated with NVIDIA. */\n\n"


def signatures(function: Function) -> list[str]:
    """The function's C signatures: the one with _Ctx first, if it has a stream."""
    parameters = ", ".join(function.parameters)
    if function.returns:
        return [f"{function.returns} {function.name}({parameters})"]
    return [
        f"NppStatus {function.name}_Ctx({parameters}, NppStreamContext nppStreamCtx)",
        f"NppStatus {function.name}({parameters})",
    ]


def definitions(function: Function) -> str:
    arguments = ", ".join([function.adapter, *function.adapter_arguments])
    if function.returns:
        call = f'guarded("{function.name}", {arguments})'
        return f"{signatures(function)[0]} {{ return static_cast<{function.returns}>({call}); }}\n"
    with_context, without = signatures(function)
    names = ", ".join(map(parameter_name, function.parameters))
    return (
        f'{with_context} {{ return run("{function.name}", nppStreamCtx, {arguments}); }}\n'
        f"{without} {{ return {function.name}_Ctx({names}, default_context()); }}\n"
    )


def header(name: str, body: str, includes: Sequence[str] = ("nppdefs",)) -> str:
    """Programs test NVIDIA's include guards, so those are part of the interface."""
    guard = f"NV_{name.upper()}_H"
    lines = "".join(f'#include "{other}.h"\n' for other in includes)
    return f"{NOTICE}#ifndef {guard}\n#define {guard}\n\n{lines}\n{body}\n#endif\n"


def declarations(functions: list[Function]) -> str:
    lines = "".join(f"{signature};\n" for function in functions for signature in signatures(function))
    return (
        '#ifdef __cplusplus\nextern "C" {\n#endif\n#pragma GCC visibility push(default)\n\n'
        f"{lines}\n#pragma GCC visibility pop\n#ifdef __cplusplus\n}}\n#endif\n"
    )


def version_macros(release: Release) -> str:
    lines = [
        f"#define NPP_VER_{part} {number}\n#define NPP_VERSION_{part} NPP_VER_{part}\n"
        for part, number in zip(("MAJOR", "MINOR", "PATCH", "BUILD"), numbers_of(release.version), strict=True)
    ]
    return (
        f"{''.join(lines)}#define NPP_VERSION (1000 * NPP_VER_MAJOR + 100 * NPP_VER_MINOR + NPP_VER_PATCH)\n\n"
        "/* Defined by OPP's headers and not by NVIDIA's. */\n#define NPP_IS_OPP 1\n"
    )


def headers(release: Release, functions: list[Function]) -> dict[str, str]:
    major, minor, *_ = numbers_of(release.version)
    files = {
        "npp.h": header("npp", version_macros(release), ["nppdefs", "nppcore", *HEADERS]),
        "opp_npp_release.h": f"{NOTICE}#define OPP_NPP_RELEASE {100 * major + minor}\n",
    }
    for prefix, topics in HEADERS.items():
        files[f"{prefix}.h"] = header(prefix, "", [f"{prefix}_{topic}" for topic in topics])
    for name, members in grouped(filter(release.has, functions), lambda table: table.header).items():
        has_int_sizes = name == "nppi_filtering_functions" and major == 12
        files[f"{name}.h"] = header(name, declarations(members) + '\n#include "opp_npp_int_sizes.h"\n' * has_int_sizes)
    return files


def version_script(release: Release, library: str, functions: list[Function]) -> str:
    """The linker drops the functions that the release does not have. The patterns are for those with no table."""
    own = [function for function in functions if function.library == library and release.has(function)]
    names = "".join(f"{one.name};" + f" {one.name}_Ctx;" * (not one.returns) + "\n" for one in own)
    version = f"lib{library}.so.{numbers_of(release.version)[0]}"
    return f"{version} {{\nglobal:\n{names}nppGet*; nppSet*; oppi*;\nlocal: *;\n}};\n"


def entry_points(functions: list[Function]) -> str:
    table = functions[0].table
    includes = f'#include <{table.header}.h>\n\n#include "npp/adapters/{table.adapters_header}.hpp"\n'
    return f"{NOTICE}{includes}\nusing namespace opp::npp;\n\n{''.join(map(definitions, functions))}"


def grouped(functions: Iterable[Function], key: Callable[[Table], str]) -> dict[str, list[Function]]:
    groups: dict[str, list[Function]] = {}
    for function in functions:
        groups.setdefault(key(function.table), []).append(function)
    return groups


def outputs(functions: list[Function], libraries: list[str]) -> dict[str, str]:
    sources = grouped(functions, lambda table: table.name)
    files = {f"{name}.cpp": entry_points(members) for name, members in sources.items()}
    for release in RELEASES:
        files |= {f"include{release.suffix}/{name}": text for name, text in headers(release, functions).items()}
        files |= {f"{name}{release.suffix}.map": version_script(release, name, functions) for name in libraries}
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("libraries", nargs="+")
    options = parser.parse_args()
    for name, text in outputs(read_tables(options.tables), options.libraries).items():
        (options.output / name).parent.mkdir(parents=True, exist_ok=True)
        (options.output / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
