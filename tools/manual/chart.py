"""The README's chart, from the first table of the page on performance."""

from pathlib import Path

import matplotlib.pyplot as plt

COLOURS = ["#1f5fa8", "#e08a1e", "#f2c98a"]


def summary(checkout: Path) -> list[list[str]]:
    page = (checkout / "docs/performance.md").read_text(encoding="utf-8")
    table = next(block for block in page.split("\n\n") if block.startswith("|"))
    titles, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines())
    return [titles, *rows]


def draw(checkout: Path) -> None:
    (_, *settings), *rows = summary(checkout)
    figure, panel = plt.subplots(figsize=(10, 3), layout="constrained")
    for index, (setting, colour) in enumerate(zip(settings, COLOURS, strict=True)):
        places = [place + 0.28 * (index - 1) for place in range(len(rows))]
        bars = panel.bar(places, [float(row[index + 1]) for row in rows], 0.26, color=colour, label=setting)
        panel.bar_label(bars, fmt="%.1f", padding=2, fontsize=9)
    panel.set_xticks(range(len(rows)), [row[0] for row in rows])
    panel.axhline(1, color="black", linewidth=0.8, zorder=0)
    panel.set_ylabel("times NPP's speed, on an H200")
    panel.margins(x=0.02, y=0.12)
    panel.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(settings), frameon=False)
    figure.savefig(checkout / "docs/performance.png", dpi=100)
