"""Plain functions as pipelines. docs/pipelines.md explains them."""

import functools
import pickle
import sys
from collections.abc import Callable
from typing import Any, overload

from . import _core
from ._dispatch import needs_operators
from ._frameworks import dtype_name, gpu_of, is_list_of_arrays, on_host, values_for_each
from ._pipeline import Format, locate_nvrtc, run_on_arrays, run_on_lists, target_of
from ._standardizing import with_standardizing
from ._traced_arithmetic import ARITHMETIC, COMPARISONS, LOGIC
from ._tracing import (
    SEQUENCES,
    Call,
    Trace,
    Traced,
    TracedImages,
    TracedNumber,
    TracedValues,
    is_array,
    is_number,
    leaves,
    mapped,
    open_traces,
)
from ._types import Layout

_MOST_DEFINITIONS = 64
_MOST_TRACES = 64
#: Each size of image needs a definition, which takes longer to make than small images take call by call.
_MOST_SIZES_IN_LIST = 8

_OPERATORS = {*ARITHMETIC, *COMPARISONS, *LOGIC}
#: A fused kernel can read these calls' values for each image, and any number is valid there.
_TAKE_VALUES = _OPERATORS | {*ARITHMETIC.values(), "absolute_difference", "maximum", "minimum", "multiply_add"}
_TAKE_VALUES |= {"normalize", "twist_color", "weighted_sum"}
#: Views need no pass, and the others work on a whole batch at once.
_NEVER_STAGES = ("each", "getitem", "preprocess", "standardize")


class _NoPipelineError(Exception):
    """The calls have to be made one by one, which tells whether their arguments are at fault."""


def _stage_layout(images: TracedImages) -> str:
    """Calls that could do without a layout give the same result with any."""
    return images.layout or ("NHW" if images.ndim == 3 else "NHWC" if images.value.shape[-1] <= 4 else "NCHW")


def _format_of(images: TracedImages) -> Format:
    letters, sample = _stage_layout(images).removeprefix("N"), images.sample
    shape = tuple(sample.shape)[-len(letters) :]
    return Format(letters, shape, dtype_name(sample.dtype), letters == "CHW" and shape[0] > 1, False)


def _multiplicity(images: TracedImages) -> str:
    return "list" if isinstance(images.value, list) else "batch" if _stage_layout(images)[0] == "N" else "one"


def _multiplicity_of_call(call: Call) -> str:
    kinds = {_multiplicity(operand) for operand in call.operands() if isinstance(operand, TracedImages)}
    return next(kind for kind in ("list", "batch", "one") if kind in kinds)


class _Segment:
    """Consecutive calls that are one pipeline, whose stages work on one image of a batch."""

    def __init__(self, calls: list[Call], constants: set[int], needed: set[int]) -> None:
        """`constants` are the slots of arrays such as kernels, and `needed` those of the results used later."""
        made = {result.slot for call in calls for result in call.results}
        given = {x.slot: x for call in calls for x in call.operands() if x.slot not in made}.values()
        self._calls = calls
        self._multiplicity = _multiplicity_of_call(calls[0])
        self._constants = [x.slot for x in given if isinstance(x, TracedNumber) or x.slot in constants]
        images = [x for x in given if isinstance(x, TracedImages) and x.slot not in constants]
        self._images = [(x.slot, _multiplicity(x) != "one") for x in images]
        self._values = [(x.slot, x.is_batch) for x in given if isinstance(x, TracedValues)]
        self._outputs = [result.slot for call in calls for result in call.results if result.slot in needed]
        self._formats = (*map(_format_of, images), *[Format("W", (), "", False, False)] * len(self._values))
        self._record = functools.lru_cache(_MOST_DEFINITIONS)(self._record_anew)

    def _record_anew(self, signature: Any, shapes: tuple[tuple[int, ...], ...], constants: bytes) -> _core.Definition:
        def replay(recorded: list[_core.Recorded], announce: Callable[[str, bool], None]) -> list[_core.Recorded]:
            values: dict[int, Any] = dict(zip(self._constants, pickle.loads(constants), strict=True))
            rows = [row.as_values(shape) for row, shape in zip(recorded[len(self._images) :], shapes, strict=True)]
            inputs = [*recorded[: len(self._images)], *rows]
            values.update(zip([slot for slot, _ in self._images + self._values], inputs, strict=True))
            for call in self._calls:
                announce(call.name, any(operand.slot in self._constants for operand in call.operands()))
                layout = {"layout": call.keywords["layout"].removeprefix("N")} if call.keywords.get("layout") else {}
                call._replace(keywords=call.keywords | layout).run(values)
            return [values[slot] for slot in self._outputs]

        try:
            return _core.record_stages(signature, replay)
        except (TypeError, ValueError, AttributeError, RuntimeError) as error:
            raise _NoPipelineError from error

    def _prepare(self, values: dict[int, Any]) -> tuple[list[Any], Callable[[Any], _core.Definition]]:
        """The inputs of a run, and what gives the definition for their signature."""
        inputs = [values[slot] for slot, _ in self._images]
        counts = {len(values[slot]) for slot, is_batch in self._images + self._values if is_batch}
        is_single = self._multiplicity == "one"
        if len(counts | ({1} if is_single else set())) != 1 or 0 in counts:
            raise _NoPipelineError
        if any(isinstance(x, list) and len({item.shape for item in x}) > _MOST_SIZES_IN_LIST for x in inputs):
            raise _NoPipelineError
        sample, shapes = _first(inputs[0]), []
        for slot, is_batch in self._values:
            rows = values_for_each(sample, values[slot] if is_batch else values[slot][None], "an argument")
            shapes.append((1, *rows.shape[1:]))
            inputs.append(rows.reshape(len(rows), -1) if is_batch and not is_single else rows.reshape(-1))
        constants = pickle.dumps([on_host(values[slot]) for slot in self._constants])
        return inputs, lambda signature: self._record(signature, tuple(shapes), constants)

    def result_shapes(self, values: dict[int, Any]) -> list[tuple[int, ...]]:
        """Those for one image, found with no run."""
        inputs, definition_for = self._prepare(values)
        rows = [("W", row.shape[-1:], dtype_name(row.dtype), False, False) for row in inputs[len(self._images) :]]
        results = definition_for((*self._formats[: len(self._images)], *rows)).results
        return [result.shape if result.final_shape is None else result.final_shape for result in results]

    def run(self, values: dict[int, Any], used: list[_core.Definition | str] | None = None) -> None:
        try:
            inputs, definition_for = self._prepare(values)
            if used is not None:
                definition_for = functools.partial(_noting, used, definition_for)
            outs = [None] * len(self._outputs)
            if self._multiplicity == "list":
                results = run_on_lists(tuple(inputs), outs, self._formats, definition_for)
            else:
                results = run_on_arrays([tuple(inputs)], outs, self._formats, definition_for)
            values.update(zip(self._outputs, results, strict=True))
        except _NoPipelineError:
            for call in self._calls:
                _run_alone(call, values, used)


def _noting(used: list[Any], definition_for: Callable[[Any], _core.Definition], signature: Any) -> _core.Definition:
    definition = definition_for(signature)
    if definition not in used:
        used.append(definition)
    return definition


def _run_alone(call: Call, values: dict[int, Any], used: list[_core.Definition | str] | None = None) -> None:
    call.run(values)
    if used is not None and not isinstance(call.results[0], TracedNumber):
        used.append(call.name)


def _may_be_stage(call: Call) -> bool:
    """Whether a pipeline would read its operands as the call does, and be no slower."""
    operands = list(call.operands())
    images = [operand for operand in operands if isinstance(operand, TracedImages)]
    if not images or call.name in _NEVER_STAGES or call.writes_in_place():
        return False
    if any(isinstance(operand, TracedValues) for operand in operands) and call.name not in _TAKE_VALUES:
        return False
    if any(isinstance(image.value, list) and (image.layout or "N")[0] == "N" for image in images):
        return False
    if (given := call.keywords.get("layout")) and given not in map(_stage_layout, images):
        return False
    batches = {_stage_layout(image) for image in images if _multiplicity(image) == "batch"}
    if len(batches) > 1 and not (call.name in _OPERATORS and batches == {"NCHW", "NHW"}):
        return False
    # A sum of floats is a pass of its own in any case, and the statistics of a list are one array.
    is_statistic = isinstance(call.results[0], TracedValues)
    is_whole = "int" in (dtype := _format_of(images[0]).dtype) or dtype == "bool"
    return not is_statistic or (call.name == "measure" and _multiplicity_of_call(call) != "list" and is_whole)


def _constants_as_stage(call: Call, values: dict[int, Any], staged: set[int]) -> set[int] | None:
    """The slots of its arrays that a stage would take as numbers and not as images, or None if it cannot be one.
    `staged` are the slots of the results of stages."""
    if not _may_be_stage(call):
        return None
    source, *others = sorted((x for x in call.operands() if isinstance(x, TracedImages)), key=lambda x: x.ndim == 1)
    on_cpu = {x.slot for x in others if x.slot not in staged and gpu_of(x.value) is None and _multiplicity(x) == "one"}
    on_cpu -= {source.slot}
    is_batch = _multiplicity_of_call(call) == "batch"
    shapes = [tuple(_first(x.value).shape) for x in call.results]
    for constants in (on_cpu, set()) if on_cpu else (on_cpu,):
        try:
            trial = _Segment([call], constants, {result.slot for result in call.results})
            if trial.result_shapes(values) == [shape[is_batch:] for shape in shapes]:
                return constants
        except _NoPipelineError:
            continue
    return None


class _Plan:
    """A trace as pipelines, and the calls between them that cannot be stages."""

    def __init__(self, trace: Trace, arguments: int, result: Any) -> None:
        """The arguments have the first slots."""
        self._result, self.captured = result, trace.captured
        self._pins = sorted(pin for pin in trace.pins if pin[0] < arguments)
        values = {traced.slot: traced.value for traced in trace.traced}
        self._pinned = self._looked_at(values)
        groups: list[Call | list[Call]] = []
        group: list[Call] = []
        constants: set[int] = set()
        staged: set[int] = set()
        for call in with_standardizing(trace.calls):
            own = _constants_as_stage(call, values, staged)
            pending = {result.slot: result for member in group for result in member.results}
            waits_for = [pending[x.slot] for x in call.operands() if x.slot in pending]
            if own is None:
                ends_group = bool(waits_for) or call.writes_in_place()
            else:
                is_alike = not group or _multiplicity_of_call(group[0]) == _multiplicity_of_call(call)
                ends_group = not is_alike or any(isinstance(x, TracedValues) for x in waits_for)
            if ends_group:
                groups, group = [*groups, group], []
            if own is None:
                groups.append(call)
            else:
                group.append(call)
                constants |= own
                staged |= {result.slot for result in call.results}
        self._steps = self._as_steps([*groups, group], constants)
        for traced in trace.traced:
            traced.value = None

    def _as_steps(self, groups: list[Call | list[Call]], constants: set[int]) -> list[tuple[Any, set[int]]]:
        """Each with the slots that nothing after it reads, whose memory can go."""
        needed = {leaf.slot for leaf in leaves(self._result) if isinstance(leaf, Traced)}
        steps = []
        for group in reversed(groups):
            calls = [group] if isinstance(group, Call) else group
            if not any(call.writes_in_place() or any(x.slot in needed for x in call.results) for call in calls):
                continue
            # A comparison is two stages.
            is_pipeline = not isinstance(group, Call) and (len(calls) > 1 or calls[0].name in COMPARISONS)
            run = _Segment(calls, constants, needed).run if is_pipeline else functools.partial(_run_alone, calls[0])
            read = {operand.slot for call in calls for operand in call.operands()}
            steps.append((run, read - needed))
            needed |= read
        return steps[::-1]

    def _looked_at(self, values: dict[int, Any]) -> list[Any]:
        def look(value: Any, aspect: str) -> Any:
            if is_number(value):
                return type(value) if aspect == "type" else repr(value)
            return tuple(getattr(value, "shape", (len(value),))) if aspect == "shape" else None

        return [look(values[slot], aspect) for slot, aspect in self._pins]

    def suits(self, values: dict[int, Any]) -> bool:
        return not self._pins or self._looked_at(values) == self._pinned

    def run(self, arguments: dict[int, Any], used: list[_core.Definition | str] | None) -> Any:
        values = arguments | self.captured
        for run, dead in self._steps:
            run(values, used)
            for slot in dead:
                values.pop(slot, None)
        if isinstance(self._result, Traced):
            return values[self._result.slot]
        return _delivered(self._result, lambda traced: values[traced.slot])


def _delivered(result: Any, value_of: Callable[[Traced], Any]) -> Any:
    return mapped(result, lambda leaf: value_of(leaf) if isinstance(leaf, Traced) else leaf)


def _traced_result(result: Any) -> Any:
    return _delivered(result, lambda traced: traced.value)


def _signature(tree: Any, values: list[Any]) -> Any:
    """What a trace depends on in any case. It adds to `values` what Trace.stand_in() would hold, in the same order."""
    if isinstance(tree, dict):
        return dict, *[(key, _signature(item, values)) for key, item in tree.items()]
    if isinstance(tree, SEQUENCES) and not is_list_of_arrays(tree):
        return type(tree), *[_signature(item, values) for item in tree]
    if is_array(tree):
        values.append(tree)
        return frozenset(map(_array_signature, tree)) if isinstance(tree, list) else _array_signature(tree)
    if is_number(tree) or isinstance(tree, _core.Each):
        values.append(getattr(tree, "values", tree))
        return float if is_number(tree) else _core.Each
    return tree


def _array_signature(array: Any) -> Any:
    """Beyond 4, the length of an axis says nothing about the layout."""
    return type(array), array.dtype, gpu_of(array), *[length if length < 5 else 5 for length in array.shape]


class Fused:
    """A function whose calls run as pipelines. `opp.fuse` makes one."""

    def __init__(self, function: Callable[..., Any], layout: Layout | None) -> None:
        functools.update_wrapper(self, function)
        self._function, self._layout = function, layout
        self._plans: dict[Any, list[_Plan]] = {}

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if needs_operators(*arguments, **keywords):
            return _traced_result(self._trace(arguments, keywords)[2])
        return self._run(arguments, keywords, None)

    def explain(self, /, *arguments: Any, target: str | None = None, **keywords: Any) -> str:
        """Makes a call, and tells which of its steps shared a pass over memory.

        Parameters
        ----------
        *arguments, **keywords
            Those of the call.
        target : str, optional
            "cpu", "cuda", or a kind of GPU such as "sm_90". By default it is the arrays' own device.

        Returns
        -------
        str
            The passes, with their stages and the bytes that they move.

        Examples
        --------
        >>> inverse_edges = opp.fuse(lambda image: ~opp.morphology(image, "gradient", 3))
        >>> inverse_edges.explain(np.zeros((1000, 1000), np.uint8)).splitlines()[0]
        '1 pass on cpu, moving 2.0 MB; step by step, 9.0 MB'
        """
        used: list[_core.Definition | str] = []
        self._run(arguments, keywords, used)
        gpus = [gpu for leaf in leaves((arguments, keywords)) if (gpu := gpu_of(_first(leaf))) is not None]
        device = target_of(target or (f"cuda:{gpus[0]}" if gpus else "cpu"))
        return "".join(
            f"{step}, as a call of its own\n" if isinstance(step, str) else _core.explain_pipeline(step, *device)
            for step in used
        )

    def _trace(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Trace, int, Any]:
        trace = Trace(self._layout)
        arguments, keywords = mapped((arguments, keywords), trace.stand_in)
        return trace, len(trace.traced), trace.run(self._function, arguments, keywords)

    def _run(self, arguments: tuple[Any, ...], keywords: dict[str, Any], used: list[Any] | None) -> Any:
        given: list[Any] = []
        if open_traces and any(isinstance(leaf, Traced) for leaf in leaves((arguments, keywords))):
            return self._function(*arguments, **keywords)
        signature = _signature(arguments, given), _signature(keywords, given) if keywords else None
        values = dict(enumerate(given))
        try:
            plans = self._plans.get(signature, [])
        except TypeError as error:
            raise TypeError(
                f"fuse: an argument is no array, number or opp.each(), and is not hashable: {error}"
            ) from None
        for plan in plans:
            if plan.suits(values) and not (plan.captured and needs_operators(*plan.captured.values())):
                return plan.run(values, used)

        locate_nvrtc()
        trace, count, result = self._trace(arguments, keywords)
        # The body may have a tensor from elsewhere that requires a gradient, such as a parameter of its module.
        if needs_operators(*trace.captured.values()):
            return _traced_result(result)
        # Work in place must not be done twice. Otherwise the first call compiles, so that the second need not.
        is_done = used is None and any(call.writes_in_place() for call in trace.calls)
        first = _traced_result(result) if is_done else None
        plan = _Plan(trace, count, result)
        kept = {} if len(self._plans) >= _MOST_TRACES else self._plans
        self._plans = kept | {signature: [plan, *plans[: _MOST_TRACES - 1]]}
        return first if is_done else plan.run(values, used)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        name = getattr(self, "__qualname__", "")
        is_decorated = getattr(sys.modules.get(self.__module__), name, None) is self
        return name if is_decorated else (Fused, (self._function, self._layout))


def _first(leaf: Any) -> Any:
    return leaf[0] if isinstance(leaf, list) and leaf else leaf


@overload
def fuse(function: Callable[..., Any], /, *, layout: Layout | None = None) -> Fused: ...
@overload
def fuse(*, layout: Layout | None = None) -> Callable[[Callable[..., Any]], Fused]: ...
def fuse(
    function: Callable[..., Any] | None = None, /, *, layout: Layout | None = None
) -> Fused | Callable[[Callable[..., Any]], Fused]:
    """Speeds up a function of arrays, by running its calls in as few passes over memory as they allow.

    The results are those of the separate calls. The function is traced at its first call, and again for each new dtype,
    layout or device. Arrays, numbers and the values of `opp.each()` among its arguments then change without compiling.

    Parameters
    ----------
    function : callable, optional
        Its body calls OPP's functions, and uses `+ - * /`, comparisons and `& | ^ ~`. A statistic gives each image its
        own numbers. It must not branch on a pixel. By default there is none, and `fuse` returns a decorator, as for
        `@opp.fuse(layout="NHW")`.
    layout : {"W", "HW", "HWC", "CHW", "NHW", "NHWC", "NCHW"}, optional
        What the axes of the function's arguments are. By default their shapes tell.

    Returns
    -------
    callable
        The fused function. Its method `explain` takes the same arguments, and lists the passes.

    Examples
    --------
    >>> @opp.fuse
    ... def standardize(image, gain=1):
    ...     mean, deviation = opp.measure(image, ["mean", "deviation"])
    ...     return (image - mean) / deviation * gain
    >>> standardize(np.uint8([[10, 30]]), 2).tolist()
    [[-2.0, 2.0]]
    """
    if layout not in (None, "W", "HW", "HWC", "CHW", "NHW", "NHWC", "NCHW"):
        raise ValueError(f"fuse: layout is {layout!r}, but must be like 'HWC', 'NCHW' or 'NHW'")
    if function is None:
        return functools.partial(fuse, layout=layout)
    if not callable(function):
        raise TypeError(f"fuse: it is given a {type(function).__name__}, but needs a function")
    return Fused(function, layout)
