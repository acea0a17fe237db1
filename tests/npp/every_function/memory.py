"""The memory of one call, on the host or on a GPU, as one block that is quick to save and to compare."""

import mmap
from dataclasses import dataclass

import numpy as np

ALIGNMENT = 512
#: The byte between regions.
GAP = 0xA5


@dataclass
class Region:
    name: str
    offset: int
    dtype: np.dtype
    count: int
    #: Whether it is scratch, or a list of addresses, and so may differ between libraries.
    is_private: bool = False

    @property
    def end(self):
        return self.offset + self.count * self.dtype.itemsize


def address_of(array):
    return array.ctypes.data if isinstance(array, np.ndarray) else array.data.ptr


class Arena:
    """`xp` is NumPy or CuPy. Regions come one after another, with at least ALIGNMENT bytes of a pattern between."""

    def __init__(self, xp, capacity):
        self.xp = xp
        block = xp.empty(capacity + ALIGNMENT, np.uint8)
        start = address_of(block)
        self.bytes = block[-start % ALIGNMENT :]
        self.address = start + -start % ALIGNMENT
        self.noise = {}
        self.clear()

    def clear(self):
        self.used, self.regions = 0, []

    def view(self, region, block=None):
        return (self.bytes if block is None else block)[region.offset : region.end].view(region.dtype)

    def add(self, name, dtype, count, values=None, is_private=False):
        """Returns the address of `values`, or of noise from 1 to 100, which seldom overflows or divides by 0."""
        region = Region(name, self.used, np.dtype(dtype), count, is_private)
        self.used = (region.end // ALIGNMENT + 2) * ALIGNMENT
        assert self.used <= len(self.bytes), name
        self.bytes[region.end : self.used] = GAP
        if values is None:
            # Each region starts elsewhere in the noise.
            skip = len(self.regions) * 1237
            values = self._noise(region.dtype, skip + count)[skip : skip + count]
        self.view(region)[:] = values if isinstance(values, int) else self.xp.asarray(values, region.dtype)
        self.regions.append(region)
        return self.address + region.offset

    def add_image(self, name, dtype, rows, row_bytes, values):
        """Returns the address and the step."""
        return self.add(name, dtype, rows * row_bytes // dtype.itemsize, values), row_bytes

    def results(self):
        """All but the private regions, with the gaps between them."""
        saved = self.saved()
        for region in self.regions:
            if region.is_private:
                self.view(region, saved)[:] = 0
        return saved

    def saved(self):
        return self.bytes[: self.used].copy()

    def saved_on_host(self):
        return self.saved() if self.xp is np else self.bytes[: self.used].get()

    def overrun_regions(self, saved):
        """Those after which the gap has been written."""
        starts = [*(region.offset for region in self.regions), self.used][1:]
        return [one for one, start in zip(self.regions, starts, strict=True) if (saved[one.end : start] != GAP).any()]

    def restore(self, saved):
        self.bytes[: self.used] = saved

    def _noise(self, dtype, count):
        if len(self.noise.get(dtype, ())) < count:
            self.noise[dtype] = (self.xp.random.RandomState(1).random_sample(2 * count) * 100 + 1).astype(dtype)
        return self.noise[dtype]


class WideArena(Arena):
    """Images lie side by side in very long rows, of which the host maps only the pages that are touched."""

    def __init__(self, xp, capacity, rows, step):
        super().__init__(xp, capacity)
        block = np.frombuffer(mmap.mmap(-1, rows * step), np.uint8) if xp is np else xp.empty(rows * step, np.uint8)
        self.rows = block.reshape(rows, step)

    def clear(self):
        super().clear()
        self.left, self.pairs = 0, []

    def add_image(self, name, dtype, rows, row_bytes, values):
        super().add_image(name, dtype, rows, row_bytes, values)
        dense = self.view(self.regions[-1]).view(np.uint8).reshape(rows, row_bytes)
        wide = self.rows[:rows, self.left : self.left + row_bytes]
        wide[:] = dense
        self.pairs.append((dense, wide))
        self.left += (row_bytes // ALIGNMENT + 1) * ALIGNMENT
        return address_of(wide), self.rows.shape[1]

    def results(self):
        for dense, wide in self.pairs:
            dense[:] = wide
        return super().results()
