"""The table that compares two runs, row by row."""

import csv
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

from .program import Row, Table

#: The share by which a row's time may grow from one build to the next.
MOST_LOSS = 0.1


def losers(ours: Table, baseline: Table) -> list[str]:
    return [
        name for name, row in ours.rows.items() if row.microseconds > baseline.rows[name].microseconds * (1 + MOST_LOSS)
    ]


def missed_targets(ours: Table, npp: Table) -> dict[str, str]:
    """The rows that fall short of targets.tsv, which is set for an H100 at 3840 x 2160, with their targets."""
    missed = {}
    for target in csv.DictReader(Path(__file__).with_name("targets.tsv").read_text().splitlines(), delimiter="\t"):
        name, measure, bound = target["case"], target["measure"], float(target["target"])
        if row := ours.rows.get(name):
            most = bound * row.copy_microseconds if measure == "x_copy_at_most" else npp.rows[name].microseconds / bound
            if row.microseconds > most:
                missed[name] = f"short: {measure} {bound}"
    return missed


def fault_of(ours: Row, theirs: Row) -> str:
    if ours.status != 0 or theirs.status != 0:
        return f"status {ours.status}, and the baseline's {theirs.status}"
    # The few bytes of a statistic say nothing as a sum.
    return "output differs" if theirs.checksum > 1e6 and abs(ours.checksum / theirs.checksum - 1) > 0.02 else ""


def lines(ours: Table, baseline: Table, label: str, remarks: dict[str, str]) -> Iterator[str]:
    yield ours.title
    yield f"{'case':32}{label + ' us':>10}{'OPP us':>9}{'copy us':>9}{'speed-up':>9}{'x copy':>8}"
    speed_ups, copies = [], []
    for name, row in ours.rows.items():
        theirs = baseline.rows[name]
        speed_ups.append(theirs.microseconds / row.microseconds)
        copies.append(row.microseconds / row.copy_microseconds)
        times = f"{theirs.microseconds:10.1f}{row.microseconds:9.1f}{row.copy_microseconds:9.1f}"
        notes = "".join(f"  {note}" for note in (fault_of(row, theirs), remarks.get(name)) if note)
        yield f"{name:32}{times}{speed_ups[-1]:9.2f}{copies[-1]:8.2f}{notes}"
    yield (
        f"{len(speed_ups)} cases: speed-up {geometric_mean(speed_ups):.2f} (geometric mean), "
        f"least {min(speed_ups):.2f}; {geometric_mean(copies):.2f} times the copy's time"
    )
