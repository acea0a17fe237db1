"""The list of calls that do not match, and the table of docs/npp-differences.md that is made from it."""

import json
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from .verdicts import MATCHES

LIST = Path(__file__).with_name("differences.toml")
PAGE = Path(__file__).parents[3] / "docs/npp-differences.md"
PREFACE = "# The recorded calls that OPP does not match, and why. README.md says how to update this list.\n"
TABLE_HEAD = "| function | calls | NPP | OPP | why it is not followed |\n|---|--:|---|---|---|\n"


@dataclass
class Difference:
    #: The cells of its row in the table.
    functions: str
    npp: str
    opp: str
    #: "differs" or "status", which each of its calls must get.
    verdict: str
    #: For each function, the notes of its calls.
    calls: dict = field(default_factory=dict)
    #: What NPP contradicts, or that its rule is unknown. Any other result is a convention, which OPP must follow.
    why: str = ""

    @property
    def keys(self):
        return [(function, note) for function, notes in self.calls.items() for note in notes]


def read_differences():
    return [Difference(**entry) for entry in tomllib.loads(LIST.read_text())["difference"]]


def listed_verdicts(differences):
    return {key: difference.verdict for difference in differences for key in difference.keys}


def surprises(verdicts, differences):
    """A line for each call, of `verdicts` by key, that neither matches nor differs as the list says."""
    listed = listed_verdicts(differences)
    return [
        f"{key[0]}, {key[1]}: {verdict}, but it is " + (f"listed as {listed[key]}" if key in listed else "not listed")
        for key, verdict in verdicts.items()
        if (verdict != listed[key] if key in listed else verdict not in MATCHES)
    ]


def updated(differences, verdicts):
    """Without the calls that no longer differ as listed, and with new entries, which have no reason yet."""
    kept, new = [], {verdict: Difference("", "", "", verdict) for verdict in ("differs", "status")}
    for old in differences:
        kept.append(Difference(old.functions, old.npp, old.opp, old.verdict, why=old.why))
        for function, note in old.keys:
            if verdicts.get((function, note), old.verdict) == old.verdict:
                kept[-1].calls.setdefault(function, []).append(note)
    listed = listed_verdicts(kept)
    for (function, note), verdict in verdicts.items():
        if verdict in new and (function, note) not in listed:
            new[verdict].calls.setdefault(function, []).append(note)
    return [difference for difference in (*kept, *new.values()) if difference.calls]


def page_with(differences):
    """The page's text, with the table that the list gives."""
    rows = "".join(
        f"| {one.functions} | {len(one.keys)} | {one.npp} | {one.opp} | {one.why} |\n" for one in differences
    )
    before, head, rest = PAGE.read_text().partition(TABLE_HEAD)
    assert head, f"{PAGE} has lost the head of its table"
    return before + head + rows + re.sub(r"\A(\|.*\n)*", "", rest)


def write(differences):
    def lines(values):
        return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items())

    text = PREFACE
    for difference in differences:
        cells = {key: value for key, value in vars(difference).items() if key != "calls"}
        text += f"\n[[difference]]\n{lines(cells)}[difference.calls]\n{lines(difference.calls)}"
    LIST.write_text(text)
    PAGE.write_text(page_with(differences))
