"""Plans new calls, and records what a library does with them. README.md has an example."""

import base64
import dataclasses
import zlib

import numpy as np
from every_function import ALL_FUNCTIONS
from every_function.c_types import POINTER
from every_function.calls import Call
from every_function.memory import Arena

from .player import ARENA_BYTES, SCRATCH_BYTES
from .recording import RecordedCall


class _Plan(Arena):
    """Keeps the description of each buffer that a call asks for."""

    def __init__(self):
        super().__init__(np, ARENA_BYTES)
        self.scratch = np.empty((2, SCRATCH_BYTES), np.uint8)
        self.buffers = []
        #: For each buffer, its content while the call is being planned.
        self.arrays = []

    def add(self, name, dtype, count, values=None, is_private=False):
        address = super().add(name, dtype, count, 0 if values is None else values, is_private)
        self.describe(name, self.view(self.regions[-1]), "device", is_given=values is not None)
        return address

    def add_image(self, name, dtype, rows, row_bytes, values):
        result = super().add_image(name, dtype, rows, row_bytes, values)
        self.buffers[-1]["row"] = row_bytes // dtype.itemsize
        return result

    def describe(self, name, array, on, is_given=True):
        self.arrays.append(array.reshape(-1))
        self.buffers.append({"name": name, "type": array.dtype.str[1:], "count": array.size, "on": on})
        if is_given:
            self.buffers[-1] |= {"fill": "values"}

    def locate(self, address):
        """The index of the buffer that an address is in, and the offset into it. Scratch is at -2 and -1."""
        for index, array in enumerate([*self.scratch, *self.arrays], -2):
            if 0 <= address - array.ctypes.data < array.nbytes:
                return [index, address - array.ctypes.data]
        return None

    def content(self, index):
        """The fill of a buffer whose values are given. A list of addresses becomes a struct."""
        array = self.arrays[index]
        words = array.view("u8").tolist() if array.nbytes % 8 == 0 and array.nbytes < 1024 else []
        values = [self.locate(word) or word for word in words]
        if values != words:
            return {"fill": "struct", "layout": "Q" * len(values), "values": values}
        return {"fill": "values", "values": array.tolist()}


def _noise(dtype, seed):
    limits = (0, 1) if dtype.kind == "f" else (max(np.iinfo(dtype).min, -(2**31)), min(np.iinfo(dtype).max, 2**31 - 1))
    return {"fill": "noise", "seed": seed, "range": list(map(int, limits))}


def _argument(plan, argument, given):
    """Its kind, and what the kind takes. `given` holds the caller's value, if there is one."""
    value = argument.value
    if given and given[0] is None:
        return ["null"]
    if isinstance(value, POINTER):
        return ["scratch", 0] if value.value == plan.scratch.ctypes.data else ["pointer", *plan.locate(value.value)]
    if hasattr(value, "_length_"):
        plan.describe(argument.name, np.frombuffer(value, "u8" if argument.role == "pointers" else "i4"), "host")
        return ["pointer", len(plan.buffers) - 1, 0]
    if not hasattr(value, "_fields_"):
        return [value._type_, *(given or [value.value])]
    # NPP's structs that are passed by value have members of one type.
    code = value._fields_[0][1]._type_
    members = list(given[0]) if given else np.frombuffer(value, code).tolist()
    return ["struct", code * len(members), members]


def plan_call(name, note, size=(16, 8), offset=0, exact=False, **arguments):
    """A call that has no results yet. `size` and `offset` are those of every_function's Call.

    The other keywords replace what the function's parameters would get: see README.md.
    """
    function = next(one for one in ALL_FUNCTIONS if one.name == name)
    plan = _Plan()
    call = Call(function, plan, size, POINTER(plan.scratch.ctypes.data), offset)
    for parameter, array in call.on_host.items():
        plan.describe(parameter, array, "host")
    if unknown := arguments.keys() - {one.name for one in call.arguments}:
        raise TypeError(f"{name} has no {unknown}, but {function.parameters}")
    args = [
        [one.name, *_argument(plan, one, [arguments[one.name]] if one.name in arguments else [])]
        for one in call.arguments
    ]
    starts = dict(rest for _, kind, *rest in args if kind == "pointer")
    for one in call.arguments:
        starts |= dict(map(plan.locate, one.value)) if one.role == "pointers" else {}
    read_only = {one.name for one, text in zip(call.arguments, function.parameters, strict=True) if "const N" in text}
    for index, (buffer, array) in enumerate(zip(plan.buffers, plan.arrays, strict=True)):
        given = None if array.dtype == "u8" and buffer["on"] == "host" else arguments.get(buffer["name"])
        start = starts.get(index, 0) // array.itemsize
        if "row" in buffer:
            y, x = divmod(start, buffer["row"])
            buffer["window"] = [x, y, buffer["row"] - x, len(array) // buffer["row"] - 2 * y]
        if isinstance(given, dict):
            buffer |= _noise(array.dtype, zlib.crc32(f"{name} {note} {index}".encode())) | given
        elif given is not None:
            values = np.asarray(given)
            if "row" in buffer:
                values = values.reshape(len(values), -1)
                array.reshape(-1, buffer["row"])[y : y + values.shape[0], x : x + values.shape[1]] = values
            else:
                array[start : start + values.size] = values.ravel()
            buffer |= plan.content(index)
        elif "fill" in buffer:
            buffer |= plan.content(index)
        elif buffer["name"] in read_only or "Src" in buffer["name"] or buffer["name"] == "pBatchList":
            buffer |= _noise(array.dtype, zlib.crc32(f"{name} {note} {index}".encode()))
        else:
            buffer |= {"fill": "poison"}
    if not function.returns:
        args.append(["nppStreamCtx", "context"])
    return RecordedCall(
        name + "_Ctx" * (not function.returns), function.library, note, exact, args, plan.buffers, 0, {}
    )


def record(player, release, call):
    """The call with the library's results, or else the reason why it has none."""
    if player.function(call) is None:
        return "missing"
    outcome, again = player.play(call), player.play(call)
    if outcome.strayed:
        return "stray"
    if not all(map(np.array_equal, outcome.after, again.after)):
        return "not repeatable"
    changes = {
        str(index): base64.b64encode(zlib.compress((before ^ after).tobytes())).decode()
        for index, (before, after) in enumerate(zip(outcome.before, outcome.after, strict=True))
        if call.buffers[index]["fill"] != "struct" and (before != after).any()
    }
    return dataclasses.replace(call, status=outcome.status, changes=changes, release=release)
