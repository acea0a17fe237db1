"""Makes a recorded call again."""

from dataclasses import dataclass

import numpy as np
from every_function.c_types import POINTER, Context, context_of_gpu, struct
from every_function.memory import Arena

from .recording import POISON, initial_bytes

ARENA_BYTES = 32 << 20
SCRATCH_BYTES = 16 << 20


@dataclass
class Outcome:
    status: int
    #: The bytes of each buffer.
    before: list
    after: list
    #: Whether a byte between two buffers has changed.
    strayed: bool


def c_type_of(code):
    """Of a format character of Python's struct module."""
    return POINTER if code == "P" else np.ctypeslib.as_ctypes_type(code)


class Player:
    """`xp` is NumPy, with which every pointer is to host memory, or CuPy."""

    def __init__(self, libraries, xp):
        self.libraries = libraries
        self.arenas = {"host": Arena(np, ARENA_BYTES), "device": Arena(xp, ARENA_BYTES)}
        self.scratch = [Arena(xp, SCRATCH_BYTES) for _ in range(2)]
        self.context = Context() if xp is np else context_of_gpu(xp)

    def function(self, call):
        """None if the library lacks it."""
        return getattr(self.libraries[call.lib], call.fn, None)

    def play(self, call):
        for arena in self.arenas.values():
            arena.clear()
        arenas = [self.arenas[buffer["on"]] for buffer in call.buffers]
        regions, addresses = [], []
        for arena, buffer in zip(arenas, call.buffers, strict=True):
            addresses.append(arena.add(buffer["name"], "u1", buffer["count"] * np.dtype(buffer["type"]).itemsize, 0))
            regions.append(arena.regions[-1])
        addresses += [scratch.address for scratch in self.scratch]

        def address_of(index, offset):
            return addresses[index] + offset

        before = [initial_bytes(buffer, address_of) for buffer in call.buffers]
        for arena, region, content in zip(arenas, regions, before, strict=True):
            arena.view(region)[:] = arena.xp.asarray(content)
        status = self.function(call)(*(self._argument(kind, rest, address_of) for _, kind, *rest in call.args))
        blocks = {arena: arena.saved_on_host() for arena in self.arenas.values()}
        after = [arena.view(region, blocks[arena]) for arena, region in zip(arenas, regions, strict=True)]
        strayed = any(arena.overrun_regions(block) for arena, block in blocks.items())
        return Outcome(status, before, after, strayed)

    def _argument(self, kind, values, address_of):
        match kind:
            case "context":
                return self.context
            case "null":
                return POINTER()
            case "pointer":
                return POINTER(address_of(*values))
            case "scratch":
                scratch = self.scratch[values[0]]
                scratch.bytes.fill(POISON)
                return POINTER(scratch.address)
            case "struct":
                codes, members = values
                return struct(*map(c_type_of, codes))(*members)
        return c_type_of(kind)(values[0])
