"""Times 67 common calls of NPP's API on the drop-in, beside NVIDIA's NPP or beside another build of the drop-in.

One program, opp_npp_bench, runs on both sets of libraries. It needs a GPU with 30 GB free. Under about 1920 x 1080 the
launch dominates, and single rows vary by a third.
"""

import argparse
import os
import sys
from pathlib import Path

from . import report
from .program import run

USUAL_SIZE = (3840, 2160)


def main() -> int:
    parser = argparse.ArgumentParser(prog="drop_in", description=__doc__)
    parser.add_argument(
        "--build", type=Path, default=os.environ.get("OPP_BUILD", "build/release"), help="the build folder to time"
    )
    baseline = parser.add_mutually_exclusive_group()
    baseline.add_argument("--npp", type=Path, default="/usr/local/cuda/lib64", metavar="FOLDER", help="NVIDIA's NPP 13")
    baseline.add_argument(
        "--before", type=Path, metavar="FOLDER", help="another build's lib/opp/npp; fails if a row takes 10%% longer"
    )
    parser.add_argument("--size", type=int, nargs=2, default=USUAL_SIZE, metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--only", default="", metavar="REGEX", help="only cases whose name matches")
    options = parser.parse_args()

    program, size = options.build / "bin/opp_npp_bench", (options.size[0], options.size[1])
    if not program.exists():
        parser.error(f"{program} is missing; build with CUDA and -DOPP_BENCHMARKS=ON")
    folders = options.before or options.npp, options.build / "lib/opp/npp"
    theirs, ours = (run(program, folder, size, options.only) for folder in folders)
    if not options.before:
        print(
            *report.lines(ours, theirs, "NPP", report.missed_targets(ours, theirs) if size == USUAL_SIZE else {}),
            sep="\n",
        )
        return int(any(row.status for row in ours.rows.values()))

    # A row that seems to have lost is timed again on both sides, and each keeps its better time.
    if suspects := report.losers(ours, theirs):
        for table, folder in zip((theirs, ours), folders, strict=True):
            for name, row in run(program, folder, size, f"^({'|'.join(suspects)})$").rows.items():
                table.rows[name] = min(table.rows[name], row, key=lambda one: one.microseconds)
    lost = report.losers(ours, theirs)
    print(*report.lines(ours, theirs, "before", dict.fromkeys(lost, "SLOWER")), sep="\n")
    print(f"{len(lost)} cases take over {report.MOST_LOSS:.0%} longer than before")
    return int(bool(lost) or any(row.status for row in ours.rows.values()))


sys.exit(main())
