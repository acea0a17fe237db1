"""The table and the chart."""

import statistics
from pathlib import Path

import matplotlib.pyplot as plt

from .measure import Row

CONTENDERS = ["OPP", "OpenCV", "Pillow", "NPP", "PyTorch", "torch.compile", "torchvision", "Albumentations", "copy"]


def main_peer(row: Row) -> str:
    return next(peer for peer in CONTENDERS[1:] if peer in row.microseconds)


def table(rows: list[Row]) -> str:
    """Markdown, in microseconds. The speed-up is over the row's first peer."""
    columns = [name for name in CONTENDERS if any(name in row.microseconds for row in rows)]
    lines = [["on", "size", "operation", *columns, "speed-up"]]
    for row in rows:
        times = [f"{time:.{int(time < 1000)}f}" if (time := row.microseconds.get(name)) else "" for name in columns]
        lines.append([row.setting, row.size, row.name, *times, f"{row.speed_up(main_peer(row)):.2f}"])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width if i < 3 else ":".rjust(width, "-") for i, width in enumerate(widths)])
    padded = [
        [cell.ljust(widths[i]) if i < 3 else cell.rjust(widths[i]) for i, cell in enumerate(line)] for line in lines
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def summary(rows: list[Row]) -> str:
    lines = []
    for setting in dict.fromkeys(row.setting for row in rows):
        for peer in CONTENDERS[1:-1]:
            if ratios := [row.speed_up(peer) for row in rows if row.setting == setting and peer in row.microseconds]:
                mean = f"{statistics.geometric_mean(ratios):.2f} times {peer}'s speed"
                lines.append(f"- {setting}: {mean} (geometric mean of {len(ratios)}), least {min(ratios):.2f}")
    return "\n".join(lines)


def draw(rows: list[Row], path: Path) -> None:
    """A panel for each setting, with a bar for each operation: its speed-up, as the geometric mean over the sizes."""
    settings = list(dict.fromkeys(row.setting for row in rows))
    most_bars = max(len({row.name for row in rows if row.setting == setting}) for setting in settings)
    inches = (6 * len(settings), 1.5 + 0.2 * most_bars)
    figure, panels = plt.subplots(1, len(settings), figsize=inches, squeeze=False, layout="constrained")
    for setting, panel in zip(settings, panels[0], strict=True):
        ratios: dict[str, list[float]] = {}
        for row in (row for row in rows if row.setting == setting):
            peer = main_peer(row)
            ratios.setdefault(row.name + f" ({peer})" * (peer not in ("OpenCV", "NPP")), []).append(row.speed_up(peer))
        bars = panel.barh(
            list(ratios), [statistics.geometric_mean(values) for values in ratios.values()], color="#2f6fb3"
        )
        panel.bar_label(bars, fmt="%.1f", padding=2)
        panel.axvline(1, color="black", linewidth=1)
        panel.set_title(f"{setting}: times {'NPP' if setting == 'GPU' else 'OpenCV'}'s speed", loc="right")
        panel.margins(x=0.1, y=0.01)
        panel.invert_yaxis()
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=90)
