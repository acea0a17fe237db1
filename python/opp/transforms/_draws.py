"""Random numbers for the images of a sample. They are drawn on the host, so the device has no say in them."""

import functools
import os
import sys
import zlib
from typing import Any

import numpy as np

from .. import _core
from ._arrays import PerImage, Size


class Stream:
    """NumPy's generator, which starts anew in every other process. With no seed, that is from the system's entropy."""

    def __init__(self, seed: int | None) -> None:
        self._seed = seed
        self._generator = np.random.default_rng(seed)
        self._home = self._process()

    def _process(self) -> int:
        """A seeded stream needs a number that is the same in the next run, and yet new for each worker and epoch."""
        if self._seed is None:
            return os.getpid()
        if (data := sys.modules.get("torch.utils.data")) and (worker := data.get_worker_info()):
            return int(worker.seed)
        processes = sys.modules.get("multiprocessing")
        return zlib.crc32(processes.current_process().name.encode()) if processes and processes.parent_process() else 0

    def generator(self) -> "np.random.Generator":
        if (process := self._process()) != self._home:
            self._generator = np.random.default_rng(None if self._seed is None else [self._seed, process])
            self._home = process
        return self._generator


@functools.cache
def _unseeded() -> Stream:
    """It is made when it is first needed, because numpy.random is slow to import."""
    return Stream(None)


#: For a longer row, the generator gives only a seed, which is several times as quick.
_LONGEST_DRAWN_ROW = 32


def uniform(stream: Stream | None, rows: int, count: int) -> Any:
    """Rows of float32 from 0 up to 1. PyTorch's generator, if there is one, brings its seeding of workers with it."""
    if count > _LONGEST_DRAWN_ROW:
        draws = np.empty((rows, count), np.float32)
        _core.draw_rows(uniform(stream, rows, 2), draws)
        return draws
    if stream is None and (torch := sys.modules.get("torch")):
        draws = np.empty((rows, count), np.float32)
        torch.from_numpy(draws).uniform_()
        return draws
    return (stream or _unseeded()).generator().random((rows, count), np.float32)


def between(draws: Any, ends: Any) -> Any:
    """In float64, so that a range of one number gives exactly that."""
    return draws.astype(np.float64) * (ends[1] - ends[0]) + ends[0]


def below(draws: Any, limit: PerImage) -> Any:
    """Whole numbers from 0 to `limit - 1`."""
    return (draws.astype(np.float64) * limit).astype(np.int64)


def seeds(draws: Any) -> Any:
    """Whole numbers of 48 bits, from two rows."""
    return below(draws[0], 1 << 24) << 24 | below(draws[1], 1 << 24)


def boxes(draws: Any, size: Size, scale: Any, ratio: Any, is_crop: bool) -> Any:
    """From two rows, a box for each image whose share of the area is in `scale`, and width over height in `ratio`."""
    rows = np.empty((draws.shape[1], 4), np.int32)
    rows[:, 2], rows[:, 3] = size
    _core.draw_boxes(draws, rows, *scale, *ratio, is_crop)
    return rows
