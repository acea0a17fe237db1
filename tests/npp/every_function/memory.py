"""The memory of one call, on the host or on a GPU, as one block that is quick to save and to compare."""

from dataclasses import dataclass

import numpy as np

ALIGNMENT = 512


@dataclass
class Region:
    name: str
    offset: int
    dtype: np.dtype
    count: int
    #: Whether it is scratch, or a list of addresses, and so may differ between libraries.
    is_private: bool = False


class Arena:
    """`xp` is NumPy or CuPy. Regions come one after another, with at least ALIGNMENT bytes of a pattern between."""

    def __init__(self, xp, capacity):
        self.xp = xp
        block = xp.empty(capacity + ALIGNMENT, np.uint8)
        start = block.ctypes.data if xp is np else block.data.ptr
        self.bytes = block[-start % ALIGNMENT :]
        self.address = start + -start % ALIGNMENT
        self.noise = {}
        self.clear()

    def clear(self):
        self.used, self.regions = 0, []

    def view(self, region, block=None):
        end = region.offset + region.count * region.dtype.itemsize
        return (self.bytes if block is None else block)[region.offset : end].view(region.dtype)

    def add(self, name, dtype, count, values=None, is_private=False):
        """Returns the address of `values`, or of noise from 1 to 100, on which few functions overflow or divide by 0."""
        region = Region(name, self.used, np.dtype(dtype), count, is_private)
        end = self.used + count * region.dtype.itemsize
        self.used = (end // ALIGNMENT + 2) * ALIGNMENT
        assert self.used <= len(self.bytes), name
        self.bytes[end : self.used] = 0xA5
        if values is None:
            # Each region starts elsewhere in the noise.
            skip = len(self.regions) * 1237
            values = self._noise(region.dtype, skip + count)[skip : skip + count]
        self.view(region)[:] = values if isinstance(values, int) else self.xp.asarray(values, region.dtype)
        self.regions.append(region)
        return self.address + region.offset

    def saved(self):
        return self.bytes[: self.used].copy()

    def restore(self, saved):
        self.bytes[: self.used] = saved

    def _noise(self, dtype, count):
        if len(self.noise.get(dtype, ())) < count:
            self.noise[dtype] = (self.xp.random.RandomState(1).random_sample(2 * count) * 100 + 1).astype(dtype)
        return self.noise[dtype]
