"""Runs every function of NVIDIA's NPP and of the drop-in on a GPU, and compares what they write and how long they take.

From tests/npp, with CuPy: python -m every_function BUILD/lib/opp/npp --size 1920 1080
"""

import argparse
import json
import multiprocessing
import re
import statistics
from collections import defaultdict
from pathlib import Path

import numpy as np

from . import FUNCTIONS
from .c_types import POINTER, context_of_gpu
from .calls import Call, is_allocator, load
from .isolation import map_isolated
from .memory import Arena
from .speed import microseconds


def agreement(xp, ours, theirs):
    """The share of the values that are within a level of an integer, or a thousandth of a float."""
    is_integer = ours.dtype.kind in "ui"
    ours, theirs = ours.astype(np.float64), theirs.astype(np.float64)
    limit = 1 if is_integer else 1e-3 * xp.maximum(abs(theirs), 0.1)
    return float(((abs(ours - theirs) <= limit) | (ours == theirs) | (xp.isnan(ours) & xp.isnan(theirs))).mean())


class Comparer:
    def __init__(self, options, running):
        """`running` gets the name of the library that is being called."""
        import cupy

        self.cupy, self.options, self.running = cupy, options, running
        self.libraries = {"npp": load(options.npp), "opp": load(options.opp)}
        area = (options.size[0] + 40) * (options.size[1] + 40)
        self.arena = Arena(cupy, 300 * area + (8 << 20))
        self.scratch = cupy.zeros(200 * area + (64 << 20), np.uint8)
        self.context = context_of_gpu(cupy)

    def compare(self, function):
        arena = self.arena
        call = Call(function, arena, self.options.size, POINTER(self.scratch.data.ptr), int(self.options.unaligned))
        before, written, row = arena.saved(), {}, {}
        for name, libraries in self.libraries.items():
            arena.restore(before)
            self.running.value = name.encode()
            row[f"{name}_status"] = call(libraries, self.context)
            written[name] = arena.saved(), {key: values.copy() for key, values in call.on_host.items()}
            if row[f"{name}_status"] >= 0 and not function.returns:
                run = call.bound(libraries, self.context)
                row[f"{name}_us"] = microseconds(run, self.cupy.cuda.runtime.deviceSynchronize)
            self.cupy.cuda.runtime.deviceSynchronize()
        shares = [1.0]
        (ours, ours_on_host), (theirs, theirs_on_host) = written["opp"], written["npp"]
        for region in arena.regions:
            pair = arena.view(region, ours), arena.view(region, theirs)
            # Only what either has changed counts, so that a few results do not hide in their buffer.
            if not region.is_private and (differs := pair[0] != pair[1]).any():
                changed = differs | (pair[0] != arena.view(region, before))
                shares.append(agreement(self.cupy, pair[0][changed], pair[1][changed]))
        if not re.search("Size", function.name):
            shares += [float(np.allclose(ours_on_host[key], theirs_on_host[key], 1e-3, 1e-6)) for key in ours_on_host]
        return row | {"agreement": min(shares)}


def gather(options, functions):
    running = multiprocessing.RawArray("c", 8)
    rows = []
    # The process that is comparing runs ahead of this loop, but one that has crashed has left its culprit's name.
    for function, row in zip(
        functions, map_isolated(lambda: Comparer(options, running).compare, functions), strict=True
    ):
        rows.append({"name": function.name} | (row or {"fault": running.value.decode()}))
    return rows


def report(rows):
    families = defaultdict(list)
    for row in rows:
        families[re.sub(r"_\d+[usf].*", "", row["name"])].append(row)
    print("| family | functions | agree | refused by one | faults | speed-up | least |\n|---|--:|--:|--:|--:|--:|--:|")
    for name, members in [*families.items(), ("all", rows)]:
        ran = [row for row in members if "fault" not in row]
        alike = [row for row in ran if (row["npp_status"] < 0) == (row["opp_status"] < 0)]
        agreeing = sum(row["agreement"] >= 0.98 for row in alike)
        ratios = [row["npp_us"] / row["opp_us"] for row in alike if "opp_us" in row] or [1]
        if name == "all" or agreeing < len(members) or min(ratios) < 0.9:
            counts = len(members), agreeing, len(ran) - len(alike), len(members) - len(ran)
            speeds = f"{statistics.geometric_mean(ratios):.2f}", f"{min(ratios):.2f}"
            print("|", " | ".join(map(str, (name, *counts, *speeds))), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("opp", help="the folder of the drop-in's libraries")
    parser.add_argument("--npp", default="/usr/local/cuda/lib64", help="that of NVIDIA's")
    parser.add_argument("--size", type=int, nargs=2, default=(1920, 1080))
    parser.add_argument("--unaligned", action="store_true", help="start one pixel into rows of odd length")
    parser.add_argument("--only", type=re.compile, default="", help="only functions whose name matches")
    parser.add_argument("--rows", type=Path, help="a file for the result of each function")
    options = parser.parse_args()
    functions = [one for one in FUNCTIONS if options.only.search(one.name) and not is_allocator(one)]
    rows = gather(options, functions)
    if options.rows:
        options.rows.write_text(json.dumps(rows))
    report(rows)


main()
