"""Chains of operations that run in as few passes as they allow. docs/pipelines.md explains them."""

import copy
import functools
import importlib.util
import inspect
import itertools
import operator
import pickle
import re
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import _core, _frameworks
from ._dispatch import refuse_tracing
from ._old_defaults import call_as_format_1
from ._types import DType, Layout

_PICKLE_VERSION = 2
_MOST_STAGES = 1024
_MOST_DEFINITIONS = 64
_NOT_STAGES = (
    "Margin",
    "Pipeline",
    "Placeholder",
    "each",
    "fuse",
    "info",
    "set_cpu_threads",
    "set_cpu_instruction_set",
)


class Margin(NamedTuple):
    """How an image must be cut into tiles, so that a pipeline gives each tile the results of the whole.

    Attributes
    ----------
    x, y : int
        How many more pixels a tile needs on its left and its right, and above and below.
    alignment : int
        With those pixels, a tile must start at a multiple of this many pixels.

    Examples
    --------
    >>> pipeline = opp.Pipeline()
    >>> _ = pipeline.stage(opp.box_filter, pipeline.input((48, 64), "uint8"), (7, 3))
    >>> pipeline.margin()
    Margin(x=3, y=1, alignment=1)
    """

    x: int
    y: int
    alignment: int


class Format(NamedTuple):
    layout: str
    shape: tuple[int, ...]
    dtype: str
    is_planar: bool
    #: Whether the shape fits another layout too, and nobody has said which it is.
    is_guess: bool


@dataclass(frozen=True, eq=False)
class Placeholder:
    """Stands for an input, a stage's result or a constant while a `Pipeline` is built.

    Attributes
    ----------
    shape : tuple of int
        The shape of the array, in pixels and channels, for inputs of the declared shapes.
    dtype : str
        The name of its dtype.

    Examples
    --------
    >>> pipeline = opp.Pipeline()
    >>> slope = pipeline.stage(opp.differentiate, pipeline.input((48, 64), "uint8"), x=1)
    >>> slope.shape, slope.dtype
    ((48, 64), 'int16')
    """

    _owner: object = field(repr=False)
    #: The number of an array, or the name of a constant.
    _key: int | str
    shape: tuple[int, ...] = ()
    dtype: str = ""


class _Stage(NamedTuple):
    """In the arguments, {"use": key} stands for a placeholder."""

    name: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    #: The format of pickles when it was added, whose defaults it keeps.
    version: int


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """`value` with change(leaf) in place of each leaf of its tuples and lists."""
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(_mapped(item, change) for item in value)
    return change(value)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _uses(stage: _Stage) -> list[int | str]:
    return [leaf["use"] for leaf in _leaves([stage.arguments, *stage.keywords.values()]) if isinstance(leaf, dict)]


def _call(number: int, stage: _Stage, values: Mapping[int | str, Any]) -> Any:
    def fill(tree: Any) -> Any:
        return _mapped(tree, lambda leaf: values[leaf["use"]] if isinstance(leaf, dict) else leaf)

    try:
        # No operator of PyTorch's takes a recorded array, whatever the constants are.
        operation = inspect.unwrap(getattr(sys.modules["opp"], stage.name))
        arguments, keywords = fill(stage.arguments), {name: fill(value) for name, value in stage.keywords.items()}
        call = functools.partial(call_as_format_1, operation) if stage.version == 1 else operation
        result = call(*arguments, **keywords)
        if not all(isinstance(leaf, _core.Recorded) for leaf in _leaves(result)):
            raise TypeError("its result is not an array that is made from a placeholder")
    except (TypeError, ValueError) as error:
        cause = str(error).removeprefix(f"{stage.name}: ")
        raise type(error)(f"Pipeline: stage {number}, {stage.name}: {cause}") from None
    return result


def target_of(device: object) -> tuple[str, int | None]:
    if not (match := re.fullmatch(r"(cpu|cuda)|(cuda):(\d+)|(sm)_(\d+)", str(device))):
        raise ValueError(f"Pipeline: device is {device!r}, but must be like 'cpu', 'cuda', 'cuda:1' or 'sm_90'")
    kind, *number = (group for group in match.groups() if group is not None)
    return kind, int(number[0]) if number else None


def _checked_out(out: Any, shape: tuple[int, ...] | None) -> Any:
    """A statistic has `shape`, which may have no dimension. The bindings check the rest, of an array that has one."""
    if shape is None or not hasattr(out, "shape"):
        return out
    if tuple(out.shape) != shape:
        raise ValueError(f"Pipeline: out has shape {tuple(out.shape)}, but must have {shape}")
    return out if shape else out[None]


def _snapshot(value: Any) -> Any:
    """The caller may change a kernel or a table afterwards."""
    return _mapped(value, copy.deepcopy)


@functools.cache
def locate_nvrtc() -> None:
    """pip's packages, such as the NVRTC that PyTorch brings, are not on the loader's path."""
    if "nvidia" in sys.modules:
        folders = getattr(sys.modules["nvidia"], "__path__", None)
    else:
        folders = getattr(importlib.util.find_spec("nvidia"), "submodule_search_locations", None)
    _core.set_nvidia_package_folders(list(folders or ()))


DefinitionFor = Callable[[Any], _core.Definition]


def run_on_arrays(
    items: list[tuple[Any, ...]], outs: list[Any], formats: tuple[Format, ...], definition_for: DefinitionFor
) -> list[Any]:
    """`outs` and the results have those of each item in turn. definition_for() is given an item's own formats."""
    shapes: list[tuple[int, ...] | None] = []

    def prepare(signature: object, count: int | None) -> tuple[_core.Definition, list[Any]]:
        definition = definition_for(signature)
        own = [shape if shape is None or count is None else (count, *shape) for shape in definition.final_shapes]
        shapes.extend(own)
        return definition, list(map(_checked_out, outs[len(shapes) - len(own) : len(shapes)], own))

    results = _core.run_pipeline(items, formats, prepare)
    for i, (given, shape) in enumerate(zip(outs, shapes, strict=True)):
        if shape is not None:
            results[i] = results[i].reshape(shape)
        if given is not None and given is not results[i]:
            _frameworks.assign(given, results[i])
            results[i] = given
    return results


def run_on_lists(
    inputs: tuple[Any, ...], outs: list[Any], formats: tuple[Format, ...], definition_for: DefinitionFor
) -> list[Any]:
    pairs = zip(inputs, formats, strict=True)
    varies = [isinstance(given, list) or getattr(given, "ndim", 0) > len(own.layout) for given, own in pairs]
    lengths = {len(given) for given in [*itertools.compress(inputs, varies), *outs] if given is not None}
    if len(lengths) > 1:
        raise ValueError(f"Pipeline: the inputs and out have {sorted(lengths)} images, but must have one number")
    indices = range(lengths.pop())
    items = [tuple(given[i] if own else given for given, own in zip(inputs, varies, strict=True)) for i in indices]
    parts = [out if out is None else out[i] if isinstance(out, list) else out[i, ...] for i in indices for out in outs]
    results = run_on_arrays(items, parts, formats, definition_for)
    return [results[k :: len(outs)] if out is None else out for k, out in enumerate(outs)]


class Pipeline:
    """A chain of operations that runs in fewer passes over memory than its calls would, with the same results.

    Declare its inputs, add its stages, and then call it with arrays. Unlike a function under `opp.fuse`, it can be
    compiled ahead of time, and applied to Dask arrays. It pickles as data, which later releases open.

    Examples
    --------
    >>> pipeline = opp.Pipeline()
    >>> image = pipeline.input((4, 4), "uint8")
    >>> inverse = pipeline.stage(opp.bitwise_not, image)
    >>> scaled = pipeline.stage(opp.multiply, inverse, pipeline.constant("gain", 2))
    >>> pipeline(np.uint8([[250, 245]])).tolist(), pipeline(np.uint8([[250, 245]]), gain=0.4).tolist()
    ([[10, 20]], [[2, 4]])
    """

    # Pickles name the class by this, whichever file it is in.
    __module__ = "opp"

    def __init__(self) -> None:
        locate_nvrtc()
        self._identity = object()
        #: Of each array, in the order in which inputs and stages made them. A statistic has none.
        self._formats: list[Format | None] = []
        self._inputs: list[int] = []
        #: With the number of each one's first result.
        self._stages: list[tuple[_Stage, int]] = []
        self._constants: dict[str, Any] = {}
        self._outputs: list[int] = []
        self._last_results: list[int] = []
        self._definitions: dict[object, _core.Definition] = {}
        self._lock = threading.Lock()

    def input(self, shape: Sequence[int], dtype: DType, *, layout: Layout | None = None) -> Placeholder:
        """Declares the next argument of a run.

        The stages are checked with this shape and dtype. A run may bring others, or a batch.

        Parameters
        ----------
        shape : sequence of int
            The shape of one image, in pixels and channels.
        dtype : dtype
            Its type.
        layout : {"W", "HW", "HWC", "CHW"}, optional
            What its axes are, in every run. By default that follows from `shape`, as it does for an array.

        Returns
        -------
        Placeholder
            What stands for the input in stages.

        Examples
        --------
        >>> frame = opp.Pipeline().input((1080, 1920, 3), np.uint8)
        >>> frame.shape, frame.dtype
        ((1080, 1920, 3), 'uint8')
        """
        try:
            shape = tuple(map(operator.index, shape))
        except TypeError:
            raise TypeError(f"Pipeline: shape is {shape!r:.60}, but must be integers, such as (480, 640, 3)") from None
        is_planar = len(shape) == 3 and shape[2] > 4 >= shape[0]
        letters = layout or ("CHW" if is_planar else {1: "W", 2: "HW"}.get(len(shape), "HWC"))
        if letters not in ("W", "HW", "HWC", "CHW") or len(letters) != len(shape) or min(shape) < 1:
            raise ValueError(
                f"Pipeline: shape is {shape}, but must be that of one {letters} image; a run takes batches"
            )
        is_guess = not layout and len(shape) == 3 and _core.fits_two_layouts(*shape)
        given = Format(letters, shape, _frameworks.dtype_name(dtype), letters == "CHW" and shape[0] > 1, is_guess)
        _core.record_stages([given], lambda arrays, _: arrays)
        self._inputs.append(len(self._formats))
        return self._add_array(given, shape, given.dtype)

    def constant(self, name: str, value: Any) -> Placeholder:
        """Declares an argument of a stage that a run may change, such as a gain or a kernel.

        Parameters
        ----------
        name : str
            The keyword that changes it for one run.
        value : object
            What it is otherwise. It may be any argument that is no image. The pipeline keeps a copy.

        Returns
        -------
        Placeholder
            What stands for the constant in stages.

        Examples
        --------
        >>> pipeline = opp.Pipeline()
        >>> _ = pipeline.stage(opp.add, pipeline.input((2,), "uint8"), pipeline.constant("lift", 10))
        >>> pipeline(np.uint8([1, 2])).tolist(), pipeline(np.uint8([1, 2]), lift=50).tolist()
        ([11, 12], [51, 52])
        """
        if not name.isidentifier() or name in ("out", "device") or name in self._constants:
            raise ValueError(f"Pipeline: {name!r} cannot name a constant; it must be a new keyword")
        self._constants[name] = _snapshot(value)
        return Placeholder(self._identity, name)

    def stage(self, operation: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        """Adds a call of one of OPP's functions to the chain, and checks its arguments at once.

        Parameters
        ----------
        operation : callable
            The function, such as `opp.gaussian_blur`.
        *arguments, **keywords
            Its usual arguments, with placeholders for the images, and without `out`.

        Returns
        -------
        Placeholder or tuple of them
            A placeholder for each array that the function would return.

        Examples
        --------
        >>> pipeline = opp.Pipeline()
        >>> pipeline.stage(opp.resize, pipeline.input((1080, 1920, 3), "uint8"), width=640).shape
        (360, 640, 3)
        """
        name = getattr(operation, "__name__", repr(operation))
        if name in _NOT_STAGES or getattr(sys.modules["opp"], name, None) is not operation:
            raise TypeError(f"Pipeline: {name} is not one of opp's operations, such as opp.add")
        if keywords.get("out") is not None:
            raise ValueError(
                f"Pipeline: stage {len(self._stages) + 1}, {name}: a stage makes its own result; leave out= away"
            )

        def encode(leaf: Any) -> Any:
            return {"use": self._key_of(leaf)} if isinstance(leaf, Placeholder) else _snapshot(leaf)

        encoded = {key: _mapped(value, encode) for key, value in keywords.items()}
        return self._add_stage(_Stage(name, _mapped(arguments, encode), encoded, _PICKLE_VERSION))

    def output(self, *results: Placeholder) -> None:
        """Chooses what a run returns. Without this call, that is the result of the last stage.

        Parameters
        ----------
        *results : Placeholder
            The results of stages. A run returns one as an array, and several as a tuple.

        Examples
        --------
        >>> pipeline = opp.Pipeline()
        >>> doubled = pipeline.stage(opp.multiply, pipeline.input((2,), "uint8"), 2)
        >>> pipeline.output(doubled, pipeline.stage(opp.measure, doubled, "sum"))
        >>> [result.tolist() for result in pipeline(np.uint8([1, 2]))]
        [[2, 4], 6]
        """
        keys = [self._key_of(result) for result in results]
        if not keys or not all(isinstance(key, int) for key in keys):
            raise ValueError("Pipeline: the outputs must be one or more results of stages")
        self._outputs = [int(key) for key in keys]
        self._definitions.clear()

    def __call__(self, *inputs: Any, out: Any = None, **constants: Any) -> Any:
        """Runs the pipeline, on the device where the inputs live.

        Parameters
        ----------
        *inputs : array or list of arrays
            One for each call of `input`. With one more dimension it is a batch, whose items share the inputs without.
            So is a list of images, which may differ in size.
        out : array, list or tuple, optional
            Where to store the result, or a tuple for several. By default the results are new.
        **constants
            New values of constants, for this run only.

        Returns
        -------
        array, list or tuple
            The result, or a tuple of several. For a list of images each is a list, unless its `out` is one array.

        Examples
        --------
        >>> pipeline = opp.Pipeline()
        >>> _ = pipeline.stage(opp.pyramid_down, pipeline.input((48, 64), "uint8"))
        >>> pipeline(np.zeros((5, 20, 30), np.uint8)).shape
        (5, 10, 15)
        """
        refuse_tracing("Pipeline", inputs)
        if len(inputs) != len(self._inputs) or not inputs:
            raise TypeError(f"Pipeline: {len(inputs)} inputs are given, but it has {len(self._inputs)}")
        wanted = len(self._outputs or self._last_results)
        has_lists = any(isinstance(given, list) for given in inputs)
        has_several = isinstance(out, tuple) or (isinstance(out, list) and (wanted > 1 or not has_lists))
        outs = [None] * wanted if out is None else list(out) if has_several else [out]
        if len(outs) != wanted:
            raise ValueError(f"Pipeline: out has {len(outs)} arrays, but there are {wanted} results")
        formats, definition_for = self._input_formats(), functools.partial(self._definition, changes=constants)
        if has_lists:
            results = run_on_lists(inputs, outs, formats, definition_for)
        else:
            results = run_on_arrays([inputs], outs, formats, definition_for)
        return results[0] if wanted == 1 else tuple(results)

    def compile(self, device: object = "cuda") -> int:
        """Compiles the kernels ahead of time, so that the first run need not wait for them.

        It raises RuntimeError if a kernel is in no cache and cannot be compiled, as without NVRTC.

        Parameters
        ----------
        device : str or device, default "cuda"
            "cpu", "cuda", or one GPU such as "cuda:1". A kind of GPU, such as "sm_90", fills the disk cache for it, on
            a machine that need not have one.

        Returns
        -------
        int
            How many passes were in no cache.

        Examples
        --------
        The CPU has all its kernels already:

        >>> pipeline = opp.Pipeline()
        >>> _ = pipeline.stage(opp.sqrt, pipeline.input((48, 64), "float32"))
        >>> pipeline.compile("cpu")
        0
        """
        return _core.compile_pipeline(self._definition(self._input_formats(), {}), *target_of(device))

    def explain(self, device: object = "cpu") -> str:
        """Tells which stages share a pass, and how many bytes the passes move for inputs of the declared shapes.

        Parameters
        ----------
        device : str or device, default "cpu"
            "cpu", "cuda", or a kind of GPU such as "sm_90".

        Returns
        -------
        str
            A line with the totals, and then each pass with its stages.

        Examples
        --------
        >>> pipeline = opp.Pipeline()
        >>> _ = pipeline.stage(opp.sqrt, pipeline.stage(opp.box_filter, pipeline.input((1000, 1000), "uint8"), 3))
        >>> pipeline.explain().splitlines()[0]
        '1 pass on cpu, moving 2.0 MB; step by step, 4.0 MB'
        """
        return _core.explain_pipeline(self._definition(self._input_formats(), {}), *target_of(device))

    def margin(self, **constants: Any) -> Margin:
        """Tells how far tiles must overlap, so that their results are those of the whole image.

        It raises if a stage cannot be tiled, and names the stage.

        Parameters
        ----------
        **constants
            New values of constants, such as a sigma, for which to answer.

        Returns
        -------
        Margin
            The overlap and the alignment, in pixels.

        Examples
        --------
        >>> pipeline = opp.Pipeline()
        >>> _ = pipeline.stage(opp.gaussian_blur, pipeline.input((48, 64), "uint8"), pipeline.constant("sigma", 1))
        >>> pipeline.margin().x, pipeline.margin(sigma=3).x
        (4, 12)
        """
        return Margin(*_core.pipeline_margin(self._definition(self._input_formats(), constants)))

    def __getstate__(self) -> dict[str, Any]:
        made: list[tuple[int, tuple[Any, ...]]] = [(first, ("stage", *stage)) for stage, first in self._stages]
        for key, given in zip(self._inputs, self._input_formats(), strict=True):
            made.append((key, ("input", None if given.is_guess else given.layout, given.shape, given.dtype)))
        steps = [step for _, step in sorted(made, key=operator.itemgetter(0))]
        return {"version": _PICKLE_VERSION, "constants": self._constants, "steps": steps, "outputs": self._outputs}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > _PICKLE_VERSION:
            raise ValueError(f"Pipeline: this one was pickled in format {state['version']}, which needs a later OPP")
        Pipeline.__init__(self)
        self._constants = dict(state["constants"])
        for kind, *step in state["steps"]:
            if kind == "input":
                layout, shape, dtype = step
                self.input(shape, dtype, layout=layout)
            else:
                self._add_stage(_Stage._make([*step, 1] if state["version"] == 1 else step))
        self._outputs = list(state["outputs"])

    def _key_of(self, placeholder: object) -> int | str:
        if not isinstance(placeholder, Placeholder) or placeholder._owner is not self._identity:
            raise ValueError(f"Pipeline: {placeholder!r} is not a placeholder of this pipeline")
        return placeholder._key

    def _input_formats(self) -> tuple[Format, ...]:
        return tuple(given for key in self._inputs if (given := self._formats[key]))

    def _add_array(self, given: Format | None, shape: tuple[int, ...], dtype: str) -> Placeholder:
        self._formats.append(given)
        self._definitions.clear()
        return Placeholder(self._identity, len(self._formats) - 1, shape, dtype)

    def _add_stage(self, stage: _Stage) -> Any:
        """Checks it alone, on inputs like its arrays, so that the time does not grow with the stages before it."""
        number = len(self._stages) + 1
        arrays = {key: self._formats[key] for key in _uses(stage) if isinstance(key, int)}
        if number > _MOST_STAGES:
            raise ValueError(f"Pipeline: the limit is {_MOST_STAGES} stages")
        if not arrays or None in arrays.values():
            cause = (
                "it takes a statistic, which can only be an output" if arrays else "it takes no placeholder of an image"
            )
            raise ValueError(f"Pipeline: stage {number}, {stage.name}: {cause}")
        returned = []

        def replay(recorded: list[_core.Recorded], _: object) -> list[_core.Recorded]:
            values: dict[int | str, Any] = dict(zip(arrays, recorded, strict=True))
            values.update(self._constants.items())
            returned.append(_call(number, stage, values))
            return list(_leaves(returned))

        def add(array: _core.Recorded) -> Placeholder:
            if array.final_shape is not None:
                return self._add_array(None, array.final_shape, array.dtype)
            made = Format(array.layout, array.shape, array.dtype, array.is_planar, array.is_guess)
            return self._add_array(made, array.shape, array.dtype)

        _core.record_stages(list(arrays.values()), replay)
        first = len(self._formats)
        self._stages.append((stage, first))
        result = _mapped(returned[0], add)
        self._last_results = list(range(first, len(self._formats)))
        return result

    def _definition(self, signature: object, changes: dict[str, Any]) -> _core.Definition:
        key = (signature, pickle.dumps(changes) if changes else b"")
        if (definition := self._definitions.get(key)) is not None:
            return definition
        if unknown := changes.keys() - self._constants.keys():
            raise TypeError(f"Pipeline: there is no constant {min(unknown)!r}; it has {sorted(self._constants)}")
        if not self._stages and not self._outputs:
            raise ValueError("Pipeline: it has no stage")

        def replay(recorded: list[_core.Recorded], announce: Callable[[str, bool], None]) -> list[_core.Recorded]:
            values: dict[int | str, Any] = dict(zip(self._inputs, recorded, strict=True))
            values.update((self._constants | changes).items())
            for number, (stage, first) in enumerate(self._stages, 1):
                announce(stage.name, any(isinstance(use, str) for use in _uses(stage)))
                values.update(enumerate(_leaves(_call(number, stage, values)), first))
            return [values[result] for result in self._outputs or self._last_results]

        definition = _core.record_stages(signature, replay)
        with self._lock:
            if len(self._definitions) >= _MOST_DEFINITIONS:
                del self._definitions[next(iter(self._definitions))]
            self._definitions[key] = definition
        return definition
