"""A sound call of any function. Each argument follows from its name and its type."""

import ctypes
import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from . import FUNCTIONS, LIBRARIES
from .c_types import INT, POINTER, Context, Descriptor, Size, by_value, element, struct

#: The pixels around each image, which windows read and which some results grow into.
MARGIN = 16
BATCH, LEVELS, LABELS, PATTERN = 2, 9, 4, 7
HOST_BYTES = 4096
SCRATCH = r"p(Device(Memory)?|Scratch|AdvancedScratch|AntialiasingDevice)?Buffer"
ON_HOST = r"hp.*|.*Host|nBufferSize|pNewNumber|pStepBytes|pConnectedRegion|pDstSizeROI.*|pDstRect|pNewSrcRectOffset"
#: The bytes in a pixel of the images that are of structs.
STRUCT_BYTES = {"NppiContourPixelDirectionInfo": 140, "NppiPoint32f": 8, "NppiPoint64f": 16}

# fmt: off
ENUMS = {
    "NppCmpOp": 4, "NppDataType": 0, "NppHintAlgorithm": 0, "NppRoundMode": 0, "NppiAlphaOp": 0, "NppiAxis": 1,
    "NppiBayerGridPosition": 1, "NppiBorderType": 2, "NppiChannels": 0, "NppiDifferentialKernel": 0,
    "NppiInterpolationMode": 0, "NppiMaskSize": 200, "NppiNorm": 1, "NppiWatershedSegmentBoundaryType": 0,
    "NppsZCType": 0, "NppiColorSpace": 2, "eInterpolation": 2, "eInterpolationMode": 17,
}
#: The first pattern that a name matches gives its value.
NUMBERS = [
    (r".*(Lower(Bound|Level)|Low.*|ThresholdLT|Min|Min.*Value)", 20), (r"nMaxLineCount", 50),
    (r"n(MaxMarkerLabelID|CompressedLabelCount|LastContourGeometryListID)", LABELS), (r"nFirstContour.*|bOutput.*", 1),
    (r".*(Upper(Bound|Level)|High.*|ThresholdGT|Max|Max.*Value)", 80), (r".*(Threshold|Level|Cutoff.*)", 50),
    (r"nBatchSize", BATCH), (r".Levels", LEVELS), (r"n(FilterTaps|MaskSize)", 5), (r"n(Radius|Rate|Anchor|Sigma)", 2),
    (r"nBitSize", 7), (r"n(ScaleFactor|COI|StepBetweenSrcPixels|Locations|(Src)?Channels|Weight|Scale)", 1),
    (r"n(Alpha|Dx|Dy|K)", 0.25), (r"n[XY]Factor", 0.75), (r"n(SubPixel)?[XY]Shift|nShift[XY]", 0), (r"nAngle", 10),
    (r"nSizeofDstData", 4), (r"n(Top|Left)Border.*", 2), (r"nAlpha.+", 90), (r"n(Val|Pos)SquareSigma", 30),
    (r"nProfileSamples", 12), (r"nPerImageBufferSize", 1 << 24), (r".*", 3),
]
# fmt: on


@dataclass
class Argument:
    name: str
    #: "pointer", "pointers" (to planes or tables), "step", "steps", "size", "rect", "length", "enum" or "other".
    role: str
    value: Any
    #: For a step, what it must be a multiple of.
    alignment: int = 1


def number_for(name):
    return next(value for pattern, value in NUMBERS if re.fullmatch(pattern, name))


def _stem(name):
    """What the names of a function and of its query have in common."""
    name = re.sub(r"_\d.*|Get(Device)?Buffer(Host)?Size|GetAdvancedScratchBufferSize|_", "", name)
    for pattern, stem in [
        (r"(Morph|FloodFill|HoughLine|CompressMarkerLabels(?!.*Batch)|Unsharp).*", r"\1"),
        (r"AbsPBA", "PBA"),
        (r"ResizeSqrPixel$", "ResizeAdvanced"),
        (r"NormLevelAdvanced", "NormLevel"),
    ]:
        name = re.sub(pattern, stem, name)
    return name


def _form(function):
    return "".join(re.findall(r"_\d.*", function.name))


@cache
def _queries():
    stems = {}
    for function in FUNCTIONS:
        if is_scratch_query(function):
            stems.setdefault(_stem(function.name), []).append(function)
    return stems


def query_for(function):
    """The function that gives the size of this one's scratch, if their names tell."""
    takes_scratch = any(re.search(f"{SCRATCH}(List)?$", parameter) for parameter in function.parameters)
    queries = _queries().get(_stem(function.name), []) if takes_scratch else []
    return max(queries, key=lambda query: SequenceMatcher(None, _form(function), _form(query)).ratio(), default=None)


@lru_cache(8)
def _positions(xp, rows, columns, axis):
    return xp.indices((rows, columns))[axis].ravel() * 0.9 + 0.3


@lru_cache(8)
def _patches(xp, rows, columns, channels):
    y, x = xp.arange(rows)[:, None], xp.arange(columns * channels)
    return ((x // (7 * channels) + y // 5) % 3 // 2 * 9).ravel()


class Call:
    """With `offset`, images start so many pixels into rows of an odd length. `scratch` is its size, or its address."""

    def __init__(self, function, arena, size, scratch, offset=0):
        self.function, self.arena, self.scratch, self.offset = function, arena, scratch, offset
        name = function.name
        self.width, self.height = (min(size),) * 2 if "Transpose" in name else size
        #: What the call reads and writes in the caller's own memory, by name.
        self.on_host = {}
        arena.clear()
        self.layouts = dict(re.findall(r'Pixels\("(\w+)"[^)]*Layout::(\w+)', " ".join(function.images)))
        parsed = [
            re.fullmatch(r"(?:const )?([\w ]+?)(\*?) (?:const )?(\w+)((?:\[\d*\])*)", text).groups()
            for text in function.parameters
        ]
        self.arguments = []
        for (c_type, star, parameter, brackets), after in zip(parsed, [*parsed[1:], ("",) * 4], strict=True):
            counts = [int(count or 3) for count in re.findall(r"\[(\d*)\]", brackets)]
            is_image = after[2].endswith("Step") or (after[2] == "oSrcSize" and parameter == "pSrc")
            is_image |= parameter in self.layouts and not function.is_for_signals
            make = self._pointer if star else self._array if counts else self._value
            self.arguments.append(Argument(parameter, *make(c_type, parameter, counts, is_image)))

    def __call__(self, libraries, context=None, changed=None):
        return self.bound(libraries, context, changed)()

    def bound(self, libraries, context=None, changed=None):
        """`changed` is an argument, and what takes its place. The result needs this object to stay alive."""
        values = [changed[1] if changed and changed[0] is one else one.value for one in self.arguments]
        library = libraries[self.function.library]
        if self.function.returns:
            return partial(getattr(library, self.function.name), *values)
        return partial(getattr(library, self.function.name + "_Ctx"), *values, context or Context())

    def _host(self, name, values):
        self.on_host[name] = values
        return POINTER(values.ctypes.data)

    def _image(self, name, c_type, channels):
        dtype, parts = element(c_type)
        pixel = STRUCT_BYTES.get(c_type, dtype.itemsize * parts * channels)
        # Labels must have no margin for NVIDIA's.
        margin = 0 if "Marker" in self.function.name or "Watershed" in self.function.name else MARGIN
        columns, rows = self.width + 2 * margin + self.offset * bool(margin), self.height + 2 * margin
        values = None
        if re.search("Contour|CompressMarker|Compressed", self.function.name):
            values = 0
        elif name in ("pXMap", "pYMap"):
            values = _positions(self.arena.xp, rows, columns, int(name == "pXMap"))
        elif name == "pMask" or re.search("Label|Flood|Hough", self.function.name):
            values = _patches(self.arena.xp, rows, columns, channels)
        address, step = self.arena.add_image(name, dtype, rows, columns * pixel, values)
        self.step = step, dtype.itemsize
        return address + margin * step + (margin + self.offset * bool(margin)) * pixel

    def _format(self):
        """The C types of the source and of the destination, and the channels, as the function's name has them."""
        types = re.findall(r"\d+[usf]c?", "".join(re.findall(r"_\d\w+?_", self.function.name + "_")))
        channels = re.findall(r"_A?[CP](\d)", self.function.name)
        return (
            f"Npp{types[0]}" if types else "Npp8u",
            f"Npp{types[-1]}" if types else "Npp8u",
            int((channels or [1])[0]),
        )

    def _list(self, name, c_type, planar):
        source, destination, channels = self._format()

        is_shared = isinstance(self.scratch, POINTER)

        def image(kind):
            return self._image(name, kind, 1 if planar else channels), self.step[0]

        def entry(index):
            if c_type == "NppiImageDescriptor":
                return Descriptor(*image(destination if "Dst" in name else source), Size(self.width, self.height))
            if c_type == "NppiBufferDescriptor":
                return struct(POINTER, INT)(self._scratch(name) + index * (1 << 24) * is_shared, 1 << 24)
            if c_type == "NppiResizeBatchROI_Advanced":
                return (INT * 8)(0, 0, self.width, self.height, 0, 0, *self._size("oDstSize"))
            first = image(source)
            pair = (POINTER, INT) * 2, (*first, *(first if self.function.name.endswith("IR") else image(source)))
            if "Twist" in c_type:
                twist = np.eye(4, 5) * 0.9 if "32fC" in self.function.name else np.eye(3, 4) * 0.9
                return struct(*pair[0], POINTER)(*pair[1], self.arena.add(name, "f4", twist.size, twist.ravel()))
            if "Warp" in c_type:
                matrix = np.array([1, 0, 1.3, 0, 1, 0.7, 0, 0, 1][: 6 if "Affine" in c_type else 9])
                back = (ctypes.c_double * len(matrix))(*(matrix * [1, 1, -1, 1, 1, -1, 1, 1, 1][: len(matrix)]))
                return struct(*pair[0], POINTER, type(back))(
                    *pair[1], self.arena.add(name, "f8", len(matrix), matrix), back
                )
            return struct(*pair[0])(*pair[1])

        entries = np.frombuffer(b"".join(bytes(entry(index)) for index in range(BATCH)), np.uint8)
        return self.arena.add(name, "u1", len(entries), entries, is_private=True)

    def _scratch(self, name):
        return (
            self.scratch.value
            if isinstance(self.scratch, POINTER)
            else self.arena.add(name, "u1", self.scratch, 0, True)
        )

    def _address(self, c_type, name, is_image, is_plane):
        function = self.function.name
        dtype, parts = element(c_type)
        if is_image:
            layout = self.layouts.get(name, "C2" if "Voronoi" in name else "C1")
            # These planes are declared as bytes, and hold words.
            if "UYVP_10u_C3P3" in function and is_plane:
                return self._image(name, "Npp16u", 1)
            return self._image(name, c_type, 1 if is_plane else int(layout[-1]))
        if re.fullmatch(SCRATCH, name):
            return self._scratch(name)
        if re.search("Descriptor$|Batch", c_type):
            return self._list(name, c_type, is_plane)
        if name == "pLevels" and "Trilinear" in function:
            return self._host(f"{name}{len(self.on_host)}", np.linspace(0, 255, LEVELS).astype(np.uint8)).value
        if name == "aNoise" or c_type == "void":
            return self._host(name, np.full(4, 0.1 if name == "aNoise" else 50, dtype)).value
        if re.fullmatch(ON_HOST, name):
            return self._host(name, np.zeros(HOST_BYTES, np.uint8).view(dtype)).value
        if self.function.is_for_signals and re.fullmatch(r"p(Src.*|Dst|D2FVal)", name):
            return (
                self.arena.add(name, dtype, (self.width * self.height + self.offset) * parts)
                + self.offset * parts * dtype.itemsize
            )
        if name == "pLevels":
            return self.arena.add(name, dtype, LEVELS, np.linspace(0, 112, LEVELS))
        if name == "pKernel":
            return self.arena.add(
                name, dtype, 25, [0.1, 0.2, 0.4, 0.2, 0.1] * 5 if dtype.kind == "f" else [1, 0, 2, 1, 1] * 5
            )
        if name == "pConstant":
            return self.arena.add(name, dtype, 4 * parts, 3)
        return self.arena.add(name, dtype, HOST_BYTES, 0 if re.search("Contour|Compress", function) else None)

    def _pointer(self, c_type, name, counts, is_image):
        if not counts:
            return "pointer", POINTER(self._address(c_type, name, is_image, False))
        return "pointers", (POINTER * counts[0])(
            *(self._address(c_type, name, is_image, True) for _ in range(counts[0]))
        )

    def _array(self, c_type, name, counts, _):
        if name.endswith("Step"):
            return "steps", (INT * counts[0])(*[self.step[0]] * counts[0]), self.step[1]
        dtype, parts = element(c_type)
        right, bottom = self.width - 1, self.height - 1
        corners = np.array([[0, 0], [right, 0], [right, bottom], [0, bottom]])
        perspective = "Perspective" in self.function.name
        special = {
            "aTwist": np.eye(*counts[:1], counts[-1]) * 0.75 + 0.0625,
            "aCoeffs": [0.25] * 4
            if len(counts) == 1
            else [[0.9, 0.1, 1.3], [-0.1, 1, 2.7], [1e-5 * perspective, 0, 1]],
            "aSrcQuad": corners,
            "aDstQuad": corners * 0.75 + 1,
            "aQuad": corners * 0.75 + 1,
            "aDstOrder": [2, 0, 1, 2],
            "oDstROI": [0, 0, 500, 3],
        }
        values = special.get(name, np.full(int(np.prod(counts)) * parts * 2, number_for(name)))
        return "pointer", self._host(name, np.array(values, dtype))

    def _size(self, name):
        function, whole = self.function.name, (self.width, self.height)
        if name in ("oMaskSize", "oKernelSize", "oTplRoiSize"):
            return (PATTERN if "Tpl" in name else 5,) * 2
        if "Dst" in name and "Resize" in function:
            return self.width * 3 // 4, self.height * 3 // 4
        if name == "oDstSizeROI" and "Border" in function:
            return self.width + 4, self.height + 4
        return (self.width // 2, self.height // 2) if "Pyramid" in function and name == "oSizeROI" else whole

    def _value(self, c_type, name, *_):
        function = self.function.name
        if name.endswith("Step"):
            return "step", INT(self.step[0]), self.step[1]
        if c_type == "NppiSize":
            return "size", Size(*self._size(name))
        if c_type == "NppiRect":
            return "rect", by_value(c_type, (0, 0, *((5, 5) if name == "oRect" else self._size(name))))
        if c_type in ENUMS or name in ENUMS:
            value = ENUMS.get(c_type, ENUMS.get(name))
            return "enum", INT(2 if c_type == "NppiNorm" and re.search("Canny|GradientVector", function) else value)
        lengths = {"nLength": self.width * self.height, "nSize": 64, "nStartingNumber": self.width * self.height}
        # The queries that are not named for a layout are asked about the largest.
        lengths |= {"nChannels": 4, "nSrcChannels": 4, "nSizeofDstData": 8}
        lengths |= {key: self.width for key in ("nMaxWidth", "nSrcROIWidth", "nWidthPixels")}
        lengths |= {key: self.height for key in ("nMaxHeight", "nSrcROIHeight", "nHeightPixels")}
        if name in lengths:
            return "length", by_value(c_type, lengths[name])
        structs = {
            "NppiPoint": (0, 0) if name == "oSrcOffset" else (2, 2),
            "NppiPoint32f": (self.width / 2, self.height / 2),
            "NppPointPolar": (1, 1),
            "NppiHOGConfig": (4, 8, 9, Size(16, 16)),
        }
        return "other", by_value(c_type, structs.get(c_type) or number_for(name))


def exact_call(function, arena, libraries, size):
    """With as much scratch as the function's query asks for."""
    scratch = 16
    if query := query_for(function):
        asking = Call(query, arena, size, 16)
        assert asking(libraries) == 0, query.name
        scratch = max(int([*asking.on_host.values()][-1][0]), scratch)
    return Call(function, arena, size, scratch)


def load(folder, names=LIBRARIES):
    """The libraries of a folder, by name. NVIDIA's must be loaded before OPP's, whose libnppc they would take."""
    major = next(Path(folder).glob("libnppc.so.??")).suffix
    return {name: ctypes.CDLL(f"{folder}/lib{name}.so{major}") for name in sorted({"nppc", *names})}


def release_of(libraries):
    """The name under which the drop-in serves the libraries' version."""
    version = libraries["nppc"].nppGetLibVersion
    version.restype = ctypes.POINTER(INT)
    major, minor = version()[:2]
    return "12" if major == 12 else f"{major}.{minor}"


def is_allocator(function):
    return re.fullmatch("npp[is](Malloc.*|Free)", function.name) is not None


def is_scratch_query(function):
    return re.search(r"Buffer(Host)?Size|BlockSegmentListSize", function.name) is not None
