"""Replays the recorded calls on a folder of libraries with NPP's C API, and fails if one is not as expected.

From tests/npp: python -m recorded_calls BUILD/lib/opp/npp
"""

import argparse
import importlib
import re
import sys
from functools import partial
from pathlib import Path

from every_function.calls import load, release_of
from every_function.isolation import map_isolated

from . import differences
from .player import Player
from .printing import print_call, print_totals
from .recorder import record
from .recording import RecordedCall, read_calls, write_calls
from .verdicts import judge


def parse_options():
    parser = argparse.ArgumentParser(prog="recorded_calls", description=__doc__)
    parser.add_argument("folder", type=Path, help="where libnppial.so.13 and the others are")
    parser.add_argument("--gpu", action="store_true", help="use device memory, through CuPy, where NPP wants it")
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="only functions that match")
    parser.add_argument("--calls", type=Path, nargs="+", default=[], metavar="FILE", help="these, of any release")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--show", action="store_true", help="print each call's arguments, inputs and results")
    action.add_argument("--no-list", action="store_true", help="expect every call to match, as NVIDIA's should")
    action.add_argument("--update", action="store_true", help="rewrite the list of differences, and its table")
    action.add_argument("--record", type=Path, metavar="FILE", help="write the calls there, with the new results")
    return parser.parse_args()


def write_recording(path, start_player, release, calls):
    results = list(map_isolated(lambda: partial(record, start_player(), release), calls))
    for call, result in zip(calls, results, strict=True):
        if not isinstance(result, RecordedCall):
            print(f"{call.function}, {call.note}: {result or 'crash'}, so it is left out")
    write_calls(path, [result for result in results if isinstance(result, RecordedCall)])


def main():
    options = parse_options()
    release = release_of(load(options.folder.resolve(), []))
    calls = [call for call in read_calls(*options.calls) if options.calls or call.release == release]
    calls = [call for call in calls if options.only.search(call.function)]
    if not calls:
        sys.exit("No recorded function matches.")

    def start_player():
        libraries = load(options.folder.resolve(), {call.lib for call in calls})
        return Player(libraries, importlib.import_module("cupy" if options.gpu else "numpy"))

    if options.record:
        write_recording(options.record, start_player, release, calls)
        return
    if options.show:
        player = start_player()
        for call in calls:
            print_call(player, call)
        return
    results = map_isolated(lambda: partial(judge, start_player()), calls)
    verdicts = {call.key: verdict or "crash" for call, verdict in zip(calls, results, strict=True)}
    listed = [] if options.no_list else differences.read_differences()
    surprises = differences.surprises(verdicts, listed)
    for line in surprises:
        print(line)
    print_totals(calls, verdicts)
    print(f"{len(surprises)} are not as expected")
    if options.update:
        differences.write(differences.updated(listed, verdicts))
    sys.exit(bool(surprises) and not options.update)


main()
