"""Every function, with each of its arguments made bad in turn."""

import ctypes
import re

import numpy as np
import pytest
from every_function import FUNCTIONS, LIBRARIES
from every_function.c_types import INT, POINTER, Rect, Size
from every_function.calls import SCRATCH, Call, exact_call, is_allocator
from every_function.memory import Arena

HUGE = 2**31 - 1
#: What only seems bad: patterns of the function, of the argument, and of the kind of value.
MEANINGFUL = [
    # Scratch, which OPP can do without, and results that the caller may decline.
    ("", rf"{SCRATCH}|pDeviceBufferList|pBufferList|pConnectedRegion|pMarkerLabels|pDst(Voronoi.*|Transform)", "null"),
    ("GradientVector|MinMaxIndx|Mean_StdDev", r"pDst(X|Y|Mag|Angle)|p(Min|Max)(Value|Index)|pMean|pStdDev", "null"),
    ("Contours|LabelsUFInfo", r"pContours.*|pMarkerLabelsInfoListHost", "null"),
    # A query has no pixels to run past.
    (r"Get.*Size|nppiGet", ".*", "zero|huge"),
    # A region is cut to its image. An entry of a list that does not hold the size is skipped.
    ("Warp|Rotate|Remap|SqrPixel", "oSrcROI", "huge"),
    ("(Resize|Warp.*)Batch", ".*", "huge"),
    # A bound on the sizes in a list.
    ("Batch", "oMaxSizeROI", "huge"),
    # An empty image has no labels, lines or samples, and that is a result.
    ("CompressMarkerLabels|HoughLine|RadialProfile", "oSizeROI|nStartingNumber", "zero"),
    # These change nothing.
    ("", "eHint", "unknown"),
    ("GetBufferSize", "eBorderType", "unknown"),
    ("HistogramOfGradientsBorder", "oSizeROI", "zero|huge"),
]


def spoiled(argument):
    """Each way to make an argument bad, with the bad value."""
    value = argument.value
    match argument.role:
        case "pointer":
            yield "null", POINTER()
        case "pointers":
            yield "null", POINTER()
            yield "null plane", type(value)(None, *value[1:])
        case "step" | "steps":
            first = value.value if argument.role == "step" else value[0]
            for kind, step in ("zero", 0), ("short", argument.alignment), ("misaligned", first + 1):
                if kind != "misaligned" or argument.alignment > 1:
                    yield kind, INT(step) if argument.role == "step" else type(value)(step, *value[1:])
            if argument.role == "steps":
                yield "null", POINTER()
        case "size" | "rect":
            for kind, size in (
                ("zero", (0, 0)),
                ("negative", (-1, 4)),
                ("negative", (4, -HUGE - 1)),
                ("huge", (HUGE, HUGE)),
            ):
                yield kind, Size(*size) if argument.role == "size" else Rect(0, 0, *size)
        case "length":
            yield "zero", type(value)(0)
            if not isinstance(value, ctypes.c_uint32):
                yield "negative", type(value)(-1)
            if isinstance(value, ctypes.c_size_t):
                yield "huge", type(value)(2**62 + 4)
        case "enum":
            yield "unknown", INT(12345)
            yield "unknown", INT(-7)


def faults_of(call, libraries):
    arena = call.arena
    before, host_before = arena.saved(), {name: values.copy() for name, values in call.on_host.items()}
    if (status := call(libraries)) < 0:
        yield f"a sound call returns {status}"
        return

    def undo():
        arena.restore(before)
        for name, values in host_before.items():
            call.on_host[name][...] = values

    undo()
    for argument in call.arguments:
        for kind, value in spoiled(argument):
            status = call(libraries, changed=(argument, value))
            is_untouched = bool((arena.bytes[: arena.used].view(np.uint64) == before.view(np.uint64)).all())
            is_untouched &= all(np.array_equal(call.on_host[name], values) for name, values in host_before.items())
            if not is_untouched:
                undo()
            if status < 0 and not is_untouched:
                yield f"{argument.name} {kind}: it returns {status}, but has written"
            elif status >= 0 and not has_a_meaning(call.function, argument.name, kind, is_untouched):
                yield f"{argument.name} {kind}: it returns {status}" + " and writes" * (not is_untouched)


def has_a_meaning(function, name, kind, is_untouched):
    return (kind == "zero" and is_untouched) or any(
        re.search(functions, function.name) and re.fullmatch(names, name) and re.fullmatch(kinds, kind)
        for functions, names, kinds in MEANINGFUL
    )


@pytest.mark.parametrize("name", LIBRARIES)
def test_a_bad_argument_gives_an_error_and_writes_nothing(libraries, xp, name):
    arena = Arena(xp, 16 << 20)
    faults = []
    for function in FUNCTIONS:
        if function.library == name and not is_allocator(function):
            size = (192, 180) if "MSSSIM" in function.name else (24, 20)
            call = Call(function, arena, size, 16) if xp is np else exact_call(function, arena, libraries, size)
            faults += (f"{function.name}: {fault}" for fault in faults_of(call, libraries))
    assert not faults, "\n".join(faults)
