"""Times every function of NVIDIA's NPP and of the drop-in on a GPU, at several sizes.

From tests/npp, with CuPy: python -m every_function.speed BUILD/lib/opp/npp

Loading the kernels takes longer than running them, so several processes load theirs at once, and then take turns.
"""

import argparse
import fcntl
import json
import multiprocessing
import re
import signal
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from . import FUNCTIONS, LIBRARIES
from .c_types import POINTER, context_of_gpu
from .calls import Call, is_allocator, load
from .isolation import MOST_SECONDS, map_isolated
from .memory import ALIGNMENT

#: With a "u", images start one pixel into rows of odd length.
SHAPES = ["64x64", "1920x1080", "1920x1080u"]
#: Neighbours in the tables share their kernels, and so go to one process.
NEIGHBOURS = 40


def size_of(shape):
    return tuple(map(int, shape.rstrip("u").split("x")))


def microseconds(run, synchronize, most_calls=20):
    """The lesser of two turns. The cost of the call counts, as it does in a loop of them."""

    def turn(count):
        start = time.perf_counter()
        for _ in range(count):
            run()
        synchronize()
        return (time.perf_counter() - start) / count * 1e6

    first = turn(1)
    return first if first > 1000 else min(turn(min(int(1000 / first), most_calls)) for _ in range(2))


class CopiedArena:
    """An Arena on a GPU that is filled by copies alone, because CuPy would take seconds to compile its kernels."""

    xp = np

    def __init__(self, cupy, capacity):
        self.cupy, self.block, self.uploaded = cupy, cupy.empty(capacity, np.uint8), {}
        self.noise = np.random.default_rng(1).random(1 << 20) * 100 + 1
        self.clear()

    def clear(self):
        self.used, self.regions = 0, []

    def add(self, name, dtype, count, values=None, is_private=False):
        region = self.block[self.used : self.used + count * np.dtype(dtype).itemsize]
        self.used += (region.size // ALIGNMENT + 2) * ALIGNMENT
        assert self.used <= self.block.size, name
        self.regions.append((region, np.dtype(dtype), self.noise if values is None else values))
        return region.data.ptr

    def add_image(self, name, dtype, rows, row_bytes, values):
        return self.add(name, dtype, rows * row_bytes // dtype.itemsize, values), row_bytes

    def fill(self):
        for number, (region, dtype, values) in enumerate(self.regions):
            # Each region starts elsewhere in the noise.
            source = self._upload(values, dtype)[1237 * number * dtype.itemsize if values is self.noise else 0 :]
            done = min(source.size, region.size)
            region.data.copy_from_device_async(source.data, done)
            while done < region.size:
                (region.data + done).copy_from_device_async(region.data, min(done, region.size - done))
                done *= 2

    def _upload(self, values, dtype):
        """The large arrays come again and again. Each is kept, so that no other gets its id."""
        key = id(values), dtype
        if key not in self.uploaded:
            on_host = np.full(1 << 16, values, dtype) if isinstance(values, int) else np.asarray(values).astype(dtype)
            self.uploaded[key] = values, self.cupy.asarray(on_host.view(np.uint8))
        return self.uploaded[key][1]


class Timer:
    def __init__(self, options, lock_path, faulty):
        import cupy

        self.lock = lock_path.open("w")
        self.wait_for(fcntl.LOCK_SH)
        self.faulty, self.synchronize = faulty, cupy.cuda.runtime.deviceSynchronize
        self.libraries = [load(options.npp), load(options.opp)]
        area = max((width + 40) * (height + 40) for width, height in map(size_of, options.shapes))
        self.arena = CopiedArena(cupy, 300 * area + (8 << 20))
        self.scratch = cupy.zeros(200 * area + (64 << 20), "u1")
        self.context = context_of_gpu(cupy)

    def wait_for(self, kind):
        signal.alarm(0)
        fcntl.flock(self.lock, kind)
        signal.alarm(MOST_SECONDS)

    def __call__(self, item):
        """NPP's time and OPP's, unless either refuses the call. With no shape, it only loads the kernels."""
        function, shape = item
        if function.name in self.faulty:
            return []
        if shape is not None:
            self.wait_for(fcntl.LOCK_EX)
        size, offset = size_of(shape or SHAPES[0]), int((shape or "").endswith("u"))
        call = Call(function, self.arena, size, POINTER(self.scratch.data.ptr), offset)
        times = []
        for libraries in self.libraries:
            self.arena.fill()
            run = call.bound(libraries, self.context)
            status = run()
            self.synchronize()
            if shape is not None and status >= 0:
                times.append(microseconds(run, self.synchronize))
        return times


def time_share(options, lock_path, numbers):
    """A row for each function and shape that both libraries take, and the names of the functions that fault."""
    items = [(FUNCTIONS[number], shape) for shape in [None, *options.shapes] for number in numbers]
    rows, faulty = [], set()
    results = map_isolated(partial(Timer, options, lock_path, faulty), items)
    for (function, shape), times in zip(items, results, strict=True):
        if times is None:
            faulty.add(function.name)
        elif len(times) == 2:
            case = {"name": function.name, "library": function.library, "shape": shape}
            rows.append(case | {"npp_us": times[0], "opp_us": times[1]})
    return rows, faulty


def speed_ups(rows, shape, library=None):
    chosen = (row for row in rows if row["shape"] == shape and library in (None, row["library"]))
    return [row["npp_us"] / row["opp_us"] for row in chosen] or [1]


def report(rows, shapes):
    print(f"| library | {' | '.join(shapes)} |\n|---|{'--:|' * len(shapes)}")
    for library in LIBRARIES:
        if any(row["library"] == library for row in rows):
            means = (statistics.geometric_mean(speed_ups(rows, shape, library)) for shape in shapes)
            print("|", library, *(f"| {mean:.2f}" for mean in means), "|")
    print()
    print("| images | functions timed | times NPP's speed | share under 0.9 | under 0.6 | least |")
    print("|---|--:|--:|--:|--:|--:|")
    for shape in shapes:
        ratios = speed_ups(rows, shape)
        shares = " | ".join(f"{sum(ratio < limit for ratio in ratios) / len(ratios):.1%}" for limit in (0.9, 0.6))
        print(f"| {shape} | {len(ratios):,} | {statistics.geometric_mean(ratios):.2f} | {shares} | {min(ratios):.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("opp", help="the folder of the drop-in's libraries")
    parser.add_argument("--npp", default="/usr/local/cuda/lib64", help="that of NVIDIA's")
    parser.add_argument("--shapes", nargs="+", default=SHAPES, help='sizes, each with a "u" if it is unaligned')
    parser.add_argument("--only", type=re.compile, default="", help="only functions whose name matches")
    parser.add_argument("--processes", type=int, default=12, help="each takes 500 bytes of GPU memory for a pixel")
    parser.add_argument("--rows", type=Path, help="a file for the times of each function")
    options = parser.parse_args()
    shares = [[] for _ in range(options.processes)]
    for number, one in enumerate(FUNCTIONS):
        if options.only.search(one.name) and not is_allocator(one) and not one.returns:
            shares[number // NEIGHBOURS % options.processes].append(number)
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(options.processes, multiprocessing.get_context("fork")) as pool,
    ):
        results = list(pool.map(partial(time_share, options, Path(folder) / "lock"), shares))
    rows = [row for own, _ in results for row in own]
    if options.rows:
        options.rows.write_text(json.dumps(rows))
    report(rows, options.shapes)
    if faulty := sorted(name for _, names in results for name in names):
        print("\nOne of the libraries faulted in", ", ".join(faulty))


if __name__ == "__main__":
    main()
