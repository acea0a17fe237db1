"""Times OPP beside its peers, prints a table and draws a chart."""

import argparse
import importlib.util
import re
import sys
from pathlib import Path

import cv2
import opp
import PIL

from . import cells, cpu, report, specialists, volumes
from .measure import Case, Row

SIZES = {"640x480": (640, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
SUITES = ["images", "video", "volumes", "cells"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="dev bench", description=__doc__)
    parser.add_argument(
        "--only", default="", type=re.compile, metavar="REGEX", help="only operations whose name matches"
    )
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=SUITES, help="the others' inputs are not made")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--devices", nargs="+", choices=["cpu", "gpu"], default=["cpu", "gpu"])
    parser.add_argument("--instruction-set", choices=opp.info()["instruction_sets"], help="OPP's; by default the best")
    parser.add_argument(
        "--rounds", type=int, default=7, choices=range(1, 100), metavar="N", help="turns for each contender"
    )
    parser.add_argument("--busy", action="store_true", help="for a shared CPU: one thread, and its least CPU time")
    parser.add_argument("--npp", default="/usr/local/cuda/lib64", metavar="FOLDER", help="where NVIDIA's NPP 13 is")
    parser.add_argument("--chart", type=Path, default=Path("build/bench.png"))
    options = parser.parse_args()

    def wanted(case: Case) -> bool:
        return bool(options.only.search(case.name))

    if options.instruction_set:
        opp.set_cpu_instruction_set(options.instruction_set)
    info = opp.info()
    print(
        f"OPP {info['version']} ({info['instruction_set']}), OpenCV {cv2.__version__}, Pillow {PIL.__version__};",
        *info["devices"].values(),
    )
    for name, library in specialists.LIBRARIES.items() if "cpu" in options.devices else ():
        print(name, library.version() or "is not installed")
    sizes = {label: SIZES[label] for label in options.sizes}
    rows: list[Row] = []
    if "gpu" in options.devices and len(info["devices"]) > 1:
        if not importlib.util.find_spec("torch") or not Path(options.npp, "libnppig.so.13").exists():
            sys.exit(f"The GPU's rows need PyTorch, and NPP 13 in {options.npp}. See --npp and --devices.")
        from . import gpu

        rows += gpu.rows(sizes, wanted, options.rounds, options.npp, options.suites)
    if "cpu" in options.devices:
        rows += cpu.rows(sizes, wanted, options.rounds, options.busy, options.suites)
    if "images" in options.suites and options.only.search("augment 256 images to 224"):
        from . import augmentation

        if "gpu" in options.devices and len(info["devices"]) > 1:
            rows += augmentation.gpu_rows(options.rounds)
        if "cpu" in options.devices:
            rows += augmentation.cpu_rows(options.rounds)
    if "volumes" in options.suites:
        if "gpu" in options.devices and len(info["devices"]) > 1 and importlib.util.find_spec("cupy"):
            rows += volumes.gpu_rows(wanted, options.rounds)
        if "cpu" in options.devices:
            rows += volumes.cpu_rows(wanted, options.rounds)
    if "cells" in options.suites:
        rows += cells.rows(options.devices, wanted, options.rounds)
    if not rows:
        sys.exit("No operation matches on these devices.")
    options.chart.parent.mkdir(parents=True, exist_ok=True)
    report.draw(rows, options.chart)
    print(
        f"\n{report.table(rows)}\n\n{report.summary(rows)}\n\nTimes are in microseconds. The chart is {options.chart}."
    )


main()
