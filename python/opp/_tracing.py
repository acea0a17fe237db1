"""Runs the body of a fused function call by call, on stand-ins that hold its arguments, and notes each call."""

import functools
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, NoReturn

import numpy as np

import opp

from . import _core
from ._arguments import Intercepting
from ._frameworks import NO_IMAGE, is_list_of_arrays
from ._traced_arithmetic import ARITHMETIC, COMPARISONS, LOGIC, call_on_values, operate, operate_on_values

#: Those of all threads. While there is none, nothing need look for stand-ins among its arguments.
open_traces: list["Trace"] = []

#: A union such as `tuple | list` is built anew in each call, which takes longer than the test.
SEQUENCES = (tuple, list)
_NUMBERS = (int, float, complex, np.number)
_NOT_ARRAYS = (type, np.dtype, np.generic)

_STATISTICS = ("measure", "ssim", "histogram", "radial_profile")
_READ_ON_HOST = ("compress_labels", "find_contours", "hough_lines", "measure_regions")
_CHANGE_SOURCE = ("draw_boxes", "draw_overlay", "fill", "fill_boxes", "flood_fill")
_TAKE_NO_LAYOUT = ("copy", "getitem", "merge_channels", "resize_frame", "running_sum", "split_channels")
_RESULT_LAYOUTS = {"preprocess": "NCHW", "split_channels": "NCHW", "merge_channels": "NHWC"}


def mapped(tree: Any, change: Callable[[Any], Any]) -> Any:
    """`tree` with change(leaf) in place of each leaf of its containers. A list of images is one leaf."""
    if isinstance(tree, dict):
        return {key: mapped(item, change) for key, item in tree.items()}
    if not isinstance(tree, SEQUENCES) or is_list_of_arrays(tree):
        return change(tree)
    items = [mapped(item, change) for item in tree]
    return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    mapped(tree, found.append)
    return found


def is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS) and not isinstance(value, bool)


def is_array(value: Any) -> bool:
    """Or a list of them. NumPy's dtypes and scalars have a shape too."""
    return is_list_of_arrays(value) or (hasattr(value, "shape") and not isinstance(value, _NOT_ARRAYS))


def _usual_layout(shape: tuple[int, ...]) -> str | None:
    """The one that opp's functions take an array to have, if its shape leaves no doubt."""
    if len(shape) <= 2:
        return "HW"[2 - len(shape) :]
    # PyTorch can branch on a comparison of symbolic lengths, but cannot compare two such comparisons.
    if shape[-1] <= 4:
        return None if shape[-3] <= 4 else "NHWC"[-len(shape) :]
    return "NCHW"[-len(shape) :] if shape[-3] <= 4 else None


def _refuse(what: str, remedy: str) -> NoReturn:
    raise TypeError(f"fuse: {what} cannot be traced; {remedy}")


class Traced(Intercepting):
    """An argument of a fused function, or a result within its body."""

    def __init__(self, trace: "Trace", value: Any) -> None:
        self.trace, self.value, self.slot = trace, value, len(trace.traced)
        #: The slots of the arguments that it is made from.
        self.origins = {self.slot}
        trace.traced.append(self)

    def as_argument(self, value: Any) -> Any:
        """What a call is given for it, in a run where it has this value."""
        return value

    def intercept(self, function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if all(isinstance(leaf, TracedNumber) for leaf in leaves((arguments, keywords)) if isinstance(leaf, Traced)):
            return function(*mapped(arguments, known), **mapped(keywords, known))
        return self.trace.add_function(function, arguments, keywords)


class TracedNumber(Traced):
    """Arithmetic on it is repeated in each run. Any other use ties the trace to its value."""

    def known(self) -> Any:
        self.trace.pin(self, "value")
        return self.value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("ndim", "shape"):
            raise AttributeError(name)
        return getattr(self.known(), name)


class _TracedData(Traced):
    """What only a run knows."""

    @property
    def sample(self) -> Any:
        """Its array, or the first of its list."""
        return (self.value or [NO_IMAGE])[0] if isinstance(self.value, list) else self.value

    @property
    def shape(self) -> tuple[int, ...]:
        if isinstance(self.value, list):
            _refuse("the shape of a list", "give the sizes as arguments")
        self.trace.pin(self, "shape")
        return tuple(self.value.shape)

    @property
    def ndim(self) -> int:
        return int(self.sample.ndim)

    @property
    def dtype(self) -> Any:
        self.trace.pin(self, "type")
        return self.sample.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def _refuse_reading(self, *_: object, **__: object) -> NoReturn:
        _refuse(
            "branching on a pixel or a statistic, or taking it as a number or as another library's array,",
            "choose with arithmetic, as in `a * (x > 0) + b * (x <= 0)`, or do that outside the function",
        )

    __bool__ = __int__ = __float__ = __index__ = __iter__ = __array__ = _refuse_reading

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"fuse: .{name} of an array cannot be traced; use opp's functions and Python's operators")

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **keywords: Any) -> Any:
        """NumPy calls this for `array * traced` too."""
        if method != "__call__" or keywords or ufunc.__name__ not in _UFUNCS:
            _refuse(f"numpy.{ufunc.__name__}", "use opp's functions and Python's operators")
        return self.trace.add_operator(_UFUNCS[ufunc.__name__], *operands)

    def __neg__(self) -> Any:
        return self.trace.add_operator("*", self, -1)

    def __pos__(self) -> Any:
        return self

    def __invert__(self) -> Any:
        return opp.bitwise_not(self)

    def __abs__(self) -> Any:
        return opp.absolute(self)

    def __pow__(self, exponent: Any) -> Any:
        if exponent not in (2, 0.5):
            _refuse("a power other than 2 and 0.5", "use opp.exp and opp.log")
        return self.trace.add_operator("*", self, self) if exponent == 2 else opp.sqrt(self * 1.0)  # type: ignore[operator]


class TracedImages(_TracedData):
    """An array, or a list of them."""

    #: None if neither its shape nor the caller has told.
    layout: str | None = None

    def __getitem__(self, index: Any) -> Any:
        if isinstance(self.value, list) or any(isinstance(leaf, _TracedData) for leaf in leaves(index)):
            _refuse("indexing a list, or indexing by an array,", "use opp.lookup or opp.remap")
        index = mapped(index, known)
        first = index[0] if isinstance(index, tuple) else index
        result = self.trace.add(operator.getitem, "getitem", (self, index), {})
        if result.ndim == 0:
            self._refuse_reading()
        if not isinstance(first, slice) and first is not Ellipsis:
            result.layout = _usual_layout(tuple(result.value.shape))
        return result


class TracedValues(_TracedData):
    """A statistic, or the values of an opp.each(): a few numbers for each image."""

    #: Whether it has an axis for the images.
    is_batch = True

    def as_argument(self, value: Any) -> Any:
        return _core.Each(value) if self.is_batch or isinstance(value, _core.Recorded) else value

    def __getitem__(self, index: Any) -> Any:
        if any(leaf not in (None, Ellipsis, slice(None)) for leaf in leaves(index)):
            _refuse("indexing a statistic or an opp.each()", "as it is, it gives each image its own numbers")
        return self


def known(leaf: Any) -> Any:
    """A number or a slice with no stand-in, which ties the trace to its value."""
    if isinstance(leaf, slice):
        return slice(*map(known, (leaf.start, leaf.stop, leaf.step)))
    return leaf.known() if isinstance(leaf, TracedNumber) else leaf


_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "and": "&", "or": "|", "xor": "^"}
_COMPARING = {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}
_UFUNCS = {name: symbol for symbol, name in (ARITHMETIC | LOGIC).items()} | dict(
    zip(("less", "less_equal", "equal", "not_equal", "greater_equal", "greater"), COMPARISONS, strict=True)
)


def _data_operator(symbol: str, is_reflected: bool) -> Callable[[Traced, Any], Any]:
    return lambda self, other: self.trace.add_operator(symbol, *((other, self) if is_reflected else (self, other)))


def _number_operator(name: str, is_reflected: bool, is_repeated: bool) -> Callable[..., Any]:
    function = getattr(operator, f"__{name}__")

    def apply(self: TracedNumber, *others: Any) -> Any:
        operands = (*others, self) if is_reflected else (self, *others)
        if any(isinstance(other, _TracedData) for other in others):
            return NotImplemented
        if is_repeated and all(isinstance(other, TracedNumber) or is_number(other) for other in others):
            return self.trace.add(function, name, operands, {})
        return function(*map(known, operands))

    return apply


def _conversion(convert: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *arguments, **keywords: convert(self.known(), *arguments, **keywords)


for _name, _symbol in (_OPERATORS | _COMPARING).items():
    setattr(_TracedData, f"__{_name}__", _data_operator(_symbol, False))
for _name, _symbol in _OPERATORS.items():
    setattr(_TracedData, f"__r{_name}__", _data_operator(_symbol, True))
for _name in (*_OPERATORS, "floordiv", "mod", "pow", "lshift", "rshift"):
    setattr(TracedNumber, f"__{_name}__", _number_operator(_name, False, True))
    setattr(TracedNumber, f"__r{_name}__", _number_operator(_name, True, True))
for _name in ("neg", "pos", "abs", *_COMPARING):
    setattr(TracedNumber, f"__{_name}__", _number_operator(_name, False, _name not in _COMPARING))
for _convert in (bool, int, float, complex, round, hash, format, operator.index):
    setattr(TracedNumber, f"__{_convert.__name__}__", _conversion(_convert))
setattr(TracedNumber, "__array__", _conversion(np.array))  # noqa: B010


class Call(NamedTuple):
    function: Callable[..., Any]
    name: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    results: list[Traced]

    def operands(self) -> Iterator[Traced]:
        return (leaf for leaf in leaves((self.arguments, self.keywords)) if isinstance(leaf, Traced))

    def writes_in_place(self) -> bool:
        return self.name in _CHANGE_SOURCE or self.keywords.get("out") is not None

    def evaluate(self, value_of: Callable[[Traced], Any]) -> Any:
        def fill(tree: Any) -> Any:
            if isinstance(tree, Traced):
                return tree.as_argument(value_of(tree))
            is_leaf = not isinstance(tree, (dict, *SEQUENCES)) or is_list_of_arrays(tree)
            return tree if is_leaf else mapped(tree, fill)

        return self.function(*map(fill, self.arguments), **{name: fill(own) for name, own in self.keywords.items()})

    def run(self, values: dict[int, Any]) -> None:
        """`values` has those of its operands by their slots, and gets those of its results."""
        result = self.evaluate(lambda operand: values[operand.slot])
        parts = [result] if len(self.results) == 1 and self.name != "measure" else _parts(result)
        values.update(zip([traced.slot for traced in self.results], parts, strict=True))


def _parts(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple | list) else [result]


class Trace:
    """The calls of one run of a body."""

    def __init__(self, layout: str | None) -> None:
        self._layout = layout
        self.traced: list[Traced] = []
        self.calls: list[Call] = []
        #: The arrays that the body has from elsewhere than its arguments, by their slots.
        self.captured: dict[int, Any] = {}
        #: The body has looked at the "value", the "shape" or the "type" of what is made from the argument in a slot.
        self.pins: set[tuple[int, str]] = set()

    def run(self, body: Callable[..., Any], arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> Any:
        open_traces.append(self)
        try:
            return body(*arguments, **keywords)
        finally:
            open_traces.remove(self)

    def stand_in(self, leaf: Any) -> Any:
        """For an array, a list of them, an opp.each() or a number. Anything else stays as it is."""
        if is_number(leaf):
            return TracedNumber(self, leaf)
        if isinstance(leaf, _core.Each):
            return TracedValues(self, leaf.values)
        if not is_array(leaf):
            return leaf
        # Symbolic shapes cannot be put in a set.
        shapes = [tuple(part.shape) for part in _parts(leaf)]
        traced: _TracedData
        if shapes and all(len(shape) == 0 for shape in shapes):
            traced = TracedValues(self, leaf)
            traced.is_batch = False
        else:
            traced = TracedImages(self, leaf)
            layouts = {self._layout_for(shape) for shape in shapes}
            traced.layout = layouts.pop() if len(layouts) == 1 else None
        return traced

    def _layout_for(self, shape: tuple[int, ...]) -> str | None:
        own = self._layout or ""
        fitting = [layout for layout in (own, own.removeprefix("N"), "N" + own) if len(layout) == len(shape) > 1]
        return fitting[0] if fitting and not fitting[0].startswith("NN") else _usual_layout(shape)

    def pin(self, traced: Traced, aspect: str) -> None:
        self.pins |= {(slot, aspect) for slot in traced.origins}

    def _capture(self, leaf: Any) -> Any:
        if isinstance(leaf, Traced):
            if leaf.trace is not self:
                _refuse("an array from another call of a fused function", "pass it as an argument")
            return leaf
        traced = leaf if is_number(leaf) else self.stand_in(leaf)
        if isinstance(traced, Traced):
            traced.origins = set()
            self.captured[traced.slot] = traced.value
        return traced

    def add_operator(self, symbol: str, *operands: Any) -> Any:
        a, b = mapped(operands, self._capture)
        if isinstance(a, TracedImages) or isinstance(b, TracedImages):
            planes = [isinstance(x, TracedImages) and x.layout == "NHW" for x in (a, b)]
            return self.add(functools.partial(operate, symbol, planes), symbol, (a, b), {})
        return self.add(functools.partial(operate_on_values, symbol), symbol, (a, b), {})

    def add_each(self, values: _TracedData) -> TracedValues:
        if isinstance(values, TracedValues):
            return values
        result = TracedValues(self, values.value)
        result.origins = values.origins
        self.calls.append(Call(lambda array: array, "each", (values,), {}, [result]))
        return result

    def add_function(self, function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        name = function.__name__
        if name in _READ_ON_HOST:
            _refuse(f"{name}, whose result has a size that depends on the pixels,", "call it outside the function")
        arguments, keywords = mapped((arguments, keywords), self._capture)
        if not any(isinstance(leaf, TracedImages) for leaf in leaves((arguments, keywords))):
            function = functools.partial(call_on_values, function)
        return self.add(function, name, arguments, keywords)

    def add(self, function: Callable[..., Any], name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Makes a call, and returns its result with stand-ins for the arrays or the number."""
        call = Call(function, name, arguments, dict(keywords), [])
        operands = list(call.operands())
        images = [operand for operand in operands if isinstance(operand, TracedImages)]
        layouts = self._settle_layout(call, images)
        result = call.evaluate(lambda operand: operand.value)
        has_list = any(isinstance(image.value, list) for image in images)
        is_batch = (
            has_list or any(layout and layout[0] == "N" for layout in layouts) or any(x.ndim == 4 for x in images)
        )
        is_batch |= any(isinstance(x, TracedValues) and x.is_batch and not images for x in operands)
        has_several = isinstance(result, tuple) or (isinstance(result, list) and (name == "measure" or not has_list))
        for part in _parts(result) if has_several else [result]:
            traced: Traced
            if all(isinstance(operand, TracedNumber) for operand in operands):
                traced = TracedNumber(self, part)
            elif name in _STATISTICS or not images:
                traced = TracedValues(self, part)
                traced.is_batch = is_batch
            else:
                traced = TracedImages(self, part)
                if isinstance(part, list) and part and not is_list_of_arrays(part):
                    _refuse(f"{name} with several results for each image of a list", "give it a batch")
                traced.layout = _result_layout(name, part, images, layouts, is_batch and not isinstance(part, list))
            traced.origins = {slot for operand in operands for slot in operand.origins}
            call.results.append(traced)
        self.calls.append(call)
        if not has_several:
            return call.results[0]
        return type(result)(*call.results) if hasattr(result, "_fields") else type(result)(call.results)

    def _settle_layout(self, call: Call, images: list[TracedImages]) -> list[str | None]:
        """Hands the layout of its source on to a call that names none, and returns those that it takes its images in.
        So a body that was written for one grey image means the same for a batch of them."""
        layouts = [image.layout for image in images]
        if not images:
            return layouts
        ranks = [image.ndim for image in images]
        source = ranks.index(max(ranks)) if call.name in _UFUNCS.values() else 0
        if given := call.keywords.get("layout"):
            shape = images[source].sample.shape
            for other in self.traced:
                if isinstance(other, TracedImages) and other.layout is None and other.sample.shape == shape:
                    other.layout = given
            return [given if rank == ranks[source] else layout for rank, layout in zip(ranks, layouts, strict=True)]
        if layouts[source] and 3 <= ranks[source] == max(ranks) and call.name not in _TAKE_NO_LAYOUT:
            call.keywords["layout"] = layouts[source]
        return layouts


def _result_layout(
    name: str, result: Any, images: list[TracedImages], layouts: list[str | None], is_batch: bool
) -> str | None:
    if isinstance(result, list) and not result:
        return None
    shape = tuple(_parts(result)[0].shape)
    if name in _RESULT_LAYOUTS:
        return _RESULT_LAYOUTS[name][-len(shape) :]
    is_chroma = name in ("convert_color", "resize_frame", "tone_map") and shape[-1] == 2
    for image, layout in zip(images, layouts, strict=True):
        if image.ndim == len(shape) and not is_chroma:
            return layout
    if is_batch and len(shape) == 3:
        return "NHW"
    return _usual_layout(shape) or "NHWC"[-len(shape) :]
