"""Prints docs/npp-coverage.md."""

import re
import textwrap
from collections import Counter
from pathlib import Path

from tables import RELEASES, Function, read_tables

INTRODUCTION = """# NPP coverage

The drop-in has {total:,} functions of NPP 13.0, under NPP's names and in NPP's libraries. Each that takes a stream
context is also exported without `_Ctx`. [Differences from NPP](npp-differences.md) lists where results depart.
A number after a family counts its types and layouts.

`python3 src/npp/generator/coverage_page.py > docs/npp-coverage.md` makes this page from the tables.
"""


def section(title: str, names: list[str]) -> str:
    families = Counter(re.sub(r"_\d+[usf](?!_To).*", "", name) for name in names)
    entries = ", ".join(f"`{name}`" + f" {count}" * (count > 1) for name, count in sorted(families.items()))
    return f"\n## {title}: {len(names):,}\n\n{textwrap.fill(entries, 160)}\n"


def page(functions: list[Function], core: list[str]) -> str:
    base, newest = (next(release for release in RELEASES if not release.suffix), RELEASES[-1])
    names = {"libnppc": core}
    for function in sorted(filter(base.has, functions), key=lambda function: function.library):
        names.setdefault(f"lib{function.library}", []).append(function.name)
    introduction = INTRODUCTION.format(total=sum(map(len, names.values())))
    names[f"New in NPP {newest.name}"] = [function.name for function in functions if not base.has(function)]
    return introduction + "".join(section(*entry) for entry in names.items())


def main() -> None:
    sources = Path(__file__).parents[1]
    core = re.findall(r"\b(npp[GS]et\w+)\(", (sources / "include/nppcore.h").read_text(encoding="utf-8"))
    print(page(read_tables(sources / "tables"), core), end="")


if __name__ == "__main__":
    main()
