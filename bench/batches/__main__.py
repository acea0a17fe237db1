"""Times OPP's Python API on batches of PyTorch CUDA tensors, beside a device copy of the bytes that must move, and
beside PyTorch, torch.compile, and whichever of torchvision, CuPy and CV-CUDA can be imported.

A time is that of one call as its user sees it, with Python and the result's allocation: the median of several runs of
calls between two CUDA events. Inputs and results go round sets that together exceed L2, except in the tiny rows.
Compiling, and wrapping the tensors for CuPy and CV-CUDA, are not timed. The ratio is the best peer's time over OPP's.

A row fails if OPP refuses it, or if its result is further from eager PyTorch's than the row's tolerance. Failed rows
are left out of the geometric means. Another peer may treat borders in its own way, but if more than 5% of its values
are that far from OPP's, it is shown as differing and cannot be the best.
"""

import argparse
import importlib
import math
import re
import runpy
import sys
from pathlib import Path
from statistics import geometric_mean

import torch

from .case import ROWS
from .measure import cause, measure


def main() -> int:
    parser = argparse.ArgumentParser(prog="batches", description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows whose names match")
    parser.add_argument("--no-compile", action="store_true", help="leave torch.compile out")
    parser.add_argument("--cases", type=Path, metavar="FILE", help="the rows of a file that imports `row` from batches")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu tries the rows on small batches")
    options = parser.parse_args()
    if options.cases:
        runpy.run_path(str(options.cases))
    else:
        for module in (".rows", ".chains"):
            importlib.import_module(module, __package__)
    if not (names := [name for name in ROWS if re.search(options.only, name)]):
        parser.error("no row matches")

    torch.backends.cudnn.benchmark = True
    libraries = [sys.modules.get(name) for name in ("opp", "torch", "torchvision", "cupy", "cvcuda")]
    versions = ", ".join(f"{library.__name__} {library.__version__}" for library in libraries if library)
    print(f"# {torch.cuda.get_device_name() if options.device == 'cuda' else 'CPU'}; {versions}")
    print(f"{'case':44}{'OPP us':>9}{'copy us':>9}  {'best peer':12}{'us':>9}{'ratio':>8}{'within':>9}  other peers")
    scores = []
    for name in names:
        try:
            text, score = measure(ROWS[name], options.device, not options.no_compile)
        except Exception as error:
            text, score = f"FAILED, not measured: {cause(error)}", None
        print(f"{name:44}{text}", flush=True)
        scores += [score] if score else []
    failed = len(names) - len(scores)
    ratios, copies = zip(*scores or [(math.nan, math.nan)], strict=True)
    print(
        f"{len(names)} cases: {geometric_mean(ratios):.2f} of the best peer (least {min(ratios):.2f}), "
        f"{geometric_mean(copies):.1f} times a copy" + (f"; {failed} failed" if failed else "")
    )
    return int(failed > 0)


sys.exit(main())
