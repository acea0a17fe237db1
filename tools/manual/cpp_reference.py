"""Makes docs/reference-cpp.md from the public headers, which clang-format keeps in a regular shape."""

import re
from collections.abc import Iterator
from pathlib import Path

INTRODUCTION = """# C++ reference

Everything is in namespace `opp`, and `<opp/opp.hpp>` includes it all. This page lists each header's types, with their
members and defaults, and its functions; an argument in brackets may be left out. The header has the details.
[The gallery](gallery.md) shows what the operations do. `./dev docs` makes this page from the headers.
"""
#: A comment, and the declaration after it, at the start of a line.
DECLARATION = re.compile(r"^((?:///.*\n)*)(?:template <.*>\n(?:  requires.*\n)?)?(\w.*(?:\n +\S.*)*)", re.MULTILINE)
TYPE = re.compile(r"(?:struct|class|enum class|using) (?:OPP_API )?(\w+)\b(?!;)")
CONSTANT = re.compile(r"inline constexpr .*?(k\w+ = .*);")
FIELD = re.compile(r"(?!using)[^(=]* (\w+(?: = .*)?);")
METHOD = re.compile(r"[^(]*?(\w+\()")
FUNCTION = re.compile(r"[^(]*?\b(\w+)\((.*?)\)(?: noexcept)?(?:;| \{)")


def as_prose(comment: str) -> str:
    text = " ".join(re.sub(r"^/+", "", comment, flags=re.MULTILINE).split())
    return re.sub(r"docs/(\w+\.md)", r"[\1](\1)", re.sub(r"(\||\*(?= ))", r"\\\1", text))


def argument_names(arguments: str) -> str:
    while (flatter := re.sub(r"<[^<>]*>|\{[^{}]*\}|\([^()]*\)", "", arguments)) != arguments:
        arguments = flatter
    names = []
    for argument in filter(str.strip, arguments.split(",")):
        declared, has_default, _ = argument.partition("=")
        names.append(f"[{declared.split()[-1]}]" if has_default else declared.split()[-1])
    return ", ".join(names)


def members(definition: str) -> str:
    """Of a type whose definition starts here: its enumerators, or its public fields and methods."""
    first_line = definition.partition("\n")[0]
    body = first_line if first_line.endswith(";") else definition.partition("\n};")[0]
    body = re.sub(r"//.*", "", body).partition("{")[2].partition(" private:")[0]
    if first_line.startswith("enum"):
        names = re.findall(r"(\w+)[^,]*", body)
    else:
        lines = [line for line in re.findall(r"^  (\w.*)", body, re.MULTILINE) if "operator" not in line]
        found = [FIELD.fullmatch(line.strip()) or METHOD.match(line) for line in lines]
        names = [one[1].removesuffix(" = {}").replace("(", "()") for one in found if one]
    return ", ".join(f"`{name}`" for name in dict.fromkeys(names))


def entries(source: str) -> Iterator[tuple[str, str]]:
    public = re.sub(r"namespace detail \{.*?\}  // namespace detail", "", source, flags=re.DOTALL)
    for comment, text in DECLARATION.findall(public):
        line = " ".join(text.split())
        if found := TYPE.match(line):
            yield found[1], f"{comment} {members(public[public.index(text) :])}"
        elif found := CONSTANT.match(line):
            yield found[1], comment
        elif (found := FUNCTION.match(line)) and "operator" not in line.partition("(")[0]:
            yield f"{found[1]}({argument_names(found[2])})", comment


def section(header: Path) -> str:
    source = header.read_text(encoding="utf-8")
    rows: dict[str, str] = {}
    for name, comment in entries(source):
        rows.setdefault(name, as_prose(comment))
    if not rows:
        return ""
    about = re.match(r"#pragma once\n\n((?://.*\n)*)", source)
    parts = [
        f"## [`{header.name}`](../include/opp/{header.name})",
        as_prose(about[1]) if about else "",
        "| name | |\n|---|---|\n" + "\n".join(f"| `{name}` | {text} |" for name, text in rows.items()),
    ]
    return "\n" + "\n\n".join(filter(None, parts)) + "\n"


def page(checkout: Path) -> str:
    return INTRODUCTION + "".join(map(section, sorted(checkout.glob("include/opp/*.hpp"))))
