"""What the command line prints."""

import sys
from collections import Counter, defaultdict

import numpy as np

from .verdicts import MATCHES, VERDICTS, is_biased, wrong_elements


def _window(buffer, content):
    """The part of an image around its ROI, or the start of anything else."""
    values = content.view(buffer["type"])
    if "window" not in buffer:
        return values[:300]
    x, y, width, height = buffer["window"]
    return values.reshape(-1, buffer["row"])[y : y + height, x : x + width]


def print_call(player, call):
    """Its arguments, its inputs, NPP's results, and the library's where they differ."""
    np.set_printoptions(linewidth=220, threshold=sys.maxsize, precision=6, suppress=True)
    print(f"\n== {call.fn}, {call.note}")
    for name, kind, *values in call.args:
        print(f"  {name} = {kind} {values}")
    if player.function(call) is None:
        return print("  the library lacks this function")
    outcome = player.play(call)
    print(f"  NPP returned {call.status}, and this library {outcome.status}")
    for index, (buffer, before, after) in enumerate(zip(call.buffers, outcome.before, outcome.after, strict=True)):
        print(f"buffer {index}: {buffer['name']}, {buffer['type']}, on the {buffer['on']}")
        if buffer["fill"] == "struct":
            print(buffer["values"])
            continue
        expected = call.expected_bytes(index, before)
        if buffer["fill"] != "poison":
            print(_window(buffer, before))
        if str(index) in call.changes:
            print(f"NPP's:\n{_window(buffer, expected)}")
        if not np.array_equal(expected, after):
            wrong = wrong_elements(call, index, before, after).sum()
            print(f"this library's, with {wrong} elements of the buffer out of tolerance:\n{_window(buffer, after)}")
            if is_biased(call, index, before, after):
                print("Too many of them are off in one direction.")


def print_totals(calls, verdicts):
    """`verdicts` has one for each call's key."""
    libraries = defaultdict(Counter)
    for call in calls:
        libraries[call.lib][verdicts[call.key]] += 1
    print(f"{'':10}" + "".join(f"{verdict:>9}" for verdict in VERDICTS))
    for library, counts in sorted(libraries.items()):
        print(f"{library:10}" + "".join(f"{counts[verdict]:9}" for verdict in VERDICTS))
    matching = sum(verdict in MATCHES for verdict in verdicts.values())
    print(f"{matching} of {len(calls)} calls match ({matching / len(calls):.1%})")
