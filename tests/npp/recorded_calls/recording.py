"""Reads and writes the recorded calls, and makes the content of their buffers."""

import base64
import json
import lzma
import struct
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

RECORDINGS = tuple(sorted(Path(__file__).parent.glob("*.jsonl.xz")))
POISON = 0xA5


@dataclass(frozen=True)
class RecordedCall:
    """A line of the recording."""

    fn: str
    lib: str
    note: str
    exact: bool
    args: list
    buffers: list
    status: int
    changes: dict
    #: That of NVIDIA's library, by the name under which the drop-in serves it.
    release: str = "13.0"

    @property
    def function(self):
        return self.fn.removesuffix("_Ctx")

    @property
    def key(self):
        """No two calls have the same."""
        return self.function, self.note

    def expected_bytes(self, index, before):
        """What NPP left in a buffer that held `before`."""
        if (change := self.changes.get(str(index))) is None:
            return before
        return before ^ np.frombuffer(zlib.decompress(base64.b64decode(change)), np.uint8)


@cache
def _read_file(path):
    with lzma.open(path, "rt") as lines:
        return [RecordedCall(**json.loads(line)) for line in lines]


def read_calls(*paths):
    """By default, those of every recording in this folder."""
    return [call for path in paths or RECORDINGS for call in _read_file(path)]


def write_calls(path, calls):
    with lzma.open(path, "wt") as lines:
        lines.writelines(json.dumps(vars(call), separators=(",", ":")) + "\n" for call in calls)


def initial_bytes(buffer, address_of):
    """A buffer's content before its call. `address_of` takes the index of a buffer and an offset into it."""
    dtype = np.dtype(buffer["type"])
    match buffer["fill"]:
        case "poison":
            return np.full(buffer["count"] * dtype.itemsize, POISON, np.uint8)
        case "values":
            return np.array(buffer["values"], dtype).view(np.uint8)
        case "struct":
            values = [address_of(*value) if isinstance(value, list) else value for value in buffer["values"]]
            return np.frombuffer(struct.pack(buffer["layout"], *values), np.uint8)
    return _random_values(buffer, dtype).astype(dtype).view(np.uint8)


def _random_values(buffer, dtype):
    # Unlike its newer generators, NumPy's RandomState is promised to give the same numbers in every release.
    random = np.random.RandomState(buffer["seed"])
    count, (low, high) = buffer["count"], buffer["range"]
    if buffer["fill"] == "blobs":
        row = buffer["row"]
        y, x = np.divmod(np.arange(count), row)
        patches = random.random_sample((count // row // 3 + 1, row // 3 + 1)) < 0.4
        return np.where(patches[y // 3, x // 3], high, low)
    if dtype.kind == "f":
        return random.uniform(low, high, count)
    values = random.randint(low, high + 1, count, dtype=np.int64)
    if buffer["fill"] == "mixed":
        shifts = random.randint(0, high.bit_length(), count) * random.randint(0, 2, count)
        return np.clip(values >> shifts, low, high)
    return values
