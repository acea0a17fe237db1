"""Writes the drop-in's headers, entry points and version scripts."""

import argparse
from pathlib import Path

from tables import Function, parameter_name, read_tables

# Programs include these by name, so each exists even while it declares nothing.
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
        f'{with_context} {{ return run("{function.name}", nppStreamCtx.hStream, {arguments}); }}\n'
        f"{without} {{ return {function.name}_Ctx({names}, default_context()); }}\n"
    )


def header(name: str, body: str) -> str:
    guard = f"OPP_{name.upper()}_H"
    return f'{NOTICE}#ifndef {guard}\n#define {guard}\n\n#include "nppdefs.h"\n\n{body}\n#endif\n'


def declarations(functions: list[Function]) -> str:
    lines = "".join(f"{signature};\n" for function in functions for signature in signatures(function))
    return (
        '#ifdef __cplusplus\nextern "C" {\n#endif\n#pragma GCC visibility push(default)\n\n'
        f"{lines}\n#pragma GCC visibility pop\n#ifdef __cplusplus\n}}\n#endif\n"
    )


def outputs(functions: list[Function], libraries: list[str]) -> dict[str, str]:
    files = {}
    for prefix, topics in HEADERS.items():
        names = [f"{prefix}_{topic}" for topic in topics]
        files[f"include/{prefix}.h"] = header(prefix, "".join(f'#include "{name}.h"\n' for name in names))
        for name in names:
            files[f"include/{name}.h"] = header(name, declarations([f for f in functions if f.header == name]))
    for library in libraries:
        own = [function for function in functions if function.library == library]
        headers = sorted({"call", *(function.adapters_header for function in own)})
        includes = "".join(f'#include "npp/adapters/{name}.hpp"\n' for name in headers)
        bodies = "".join(map(definitions, own))
        files[f"{library}.cpp"] = f"{NOTICE}{includes}\nusing namespace opp::npp;\n\n{bodies}"
        files[f"{library}.map"] = f"lib{library}.so.13 {{ global: npp*; oppi*; local: *; }};\n"
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("libraries", nargs="+")
    options = parser.parse_args()
    (options.output / "include").mkdir(parents=True, exist_ok=True)
    for name, text in outputs(read_tables(options.tables), options.libraries).items():
        (options.output / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
