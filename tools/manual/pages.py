"""The Markdown pages of the manual, and the code in them."""

import re
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).parents[2]
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")])
FENCE = re.compile(r"^( *)```(.*)\n((?s:.*?))^ *```", re.MULTILINE)


class Block(NamedTuple):
    path: Path
    #: The number of the code's first line.
    line: int
    language: str
    code: str
    #: What it prints, if a block of `output` follows it.
    output: str | None = None


def blocks(page: Path) -> list[Block]:
    text = page.read_text(encoding="utf-8")
    found: list[Block] = []
    for fence in FENCE.finditer(text):
        indent, language, code = fence.groups()
        code = re.sub(f"^{indent}", "", code, flags=re.MULTILINE)
        if language == "output":
            found[-1] = found[-1]._replace(output=code)
        else:
            found.append(Block(page, text.count("\n", 0, fence.start(3)) + 1, language, code))
    return found
