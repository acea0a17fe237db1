"""The fake kernel of every operator: the shapes, strides and dtypes of its results, from the function itself.

A dry run calls the function on tensors that have no memory, and skips its work. That settles static shapes. For dynamic
ones, more dry runs vary each symbolic number, and a result's length becomes the simple formula that agrees with them
all. Where there is none, the length is left unknown, so a rule that is new to this module costs only speed.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

from . import _core
from ._arguments import leaves
from ._torch_calls import Call, owned

#: Left away, these arguments are measured in the pixels, for which the function waits.
_MEASURED = {"compress_labels": "highest", "measure_regions": "count"}
#: A step that keeps a length's remainders by 2, 3 and 4, on which the formats of video insist.
_PERIOD = 12
_STEPS = (_PERIOD, 1, 2, 3, 4, 5 * _PERIOD, 341 * _PERIOD)
#: Stands in for a length that depends on data.
_ANY_LENGTH = 4 * _PERIOD

#: A length, from the numbers of a call. Those are ints, or symbolic.
_Formula = Callable[[Sequence[Any]], Any]


class _MadeUpValues(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Gives rising numbers to whatever reads a tensor's values on the host."""

    _READS = frozenset(["tolist", "item", "__bool__", "__int__", "__index__", "__float__", "__complex__"])

    def __init__(self, first: int) -> None:
        super().__init__()
        self.first, self.were_read = first, False

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        if getattr(function, "__name__", "") in self._READS and (tensor := arguments[0]).is_meta:
            self.were_read = True
            values = torch.arange(self.first, self.first + tensor.numel(), device="cpu")
            return function(values.reshape(tensor.shape).to(tensor.dtype))
        return function(*arguments, **(keywords or {}))


class DryRun(NamedTuple):
    #: What the function returns, with tensors that have no memory.
    result: Any
    #: Those tensors, as the operator gives them. An int has None.
    tensors: list[Tensor | None]
    #: Whether the function reads values of tensors on the host, which a CUDA graph cannot capture.
    waits: bool

    @property
    def lengths(self) -> list[int]:
        return [length for tensor in self.tensors if tensor is not None for length in tensor.shape]

    @property
    def kinds(self) -> list[object]:
        return [None if tensor is None else (tensor.dtype, tensor.ndim) for tensor in self.tensors]


def _example(number: Any) -> int:
    """The value that a symbolic number has in the call being traced. Asking for it adds no guard."""
    return int(number.node.require_hint(_ANY_LENGTH)) if isinstance(number, torch.SymInt) else int(number)


def _is_symbolic(number: Any) -> bool:
    return isinstance(number, torch.SymInt) and not number.node.expr.is_number


def _numbers_of(call: Call) -> list[Any]:
    return [*(length for tensor in call.tensors for length in tensor.shape), *call.integers]


def dry_run(call: Call, numbers: Sequence[int] | None = None, first_value: int = 1) -> DryRun:
    """With `numbers`, those replace the tensors' lengths and the integers, and only the results' shapes are true."""
    supply = iter(numbers or map(_example, _numbers_of(call)))
    shapes = [[next(supply) for _ in range(tensor.ndim)] for tensor in call.tensors]
    integers = list(supply)
    strides = [[_example(stride) for stride in tensor.stride()] for tensor in call.tensors]
    dtypes = [tensor.dtype for tensor in call.tensors]
    with _disable_current_modes(), _MadeUpValues(first_value) as values:
        tensors = [
            torch.empty(shape, dtype=dtype, device="meta")
            if numbers
            else torch.empty_strided(shape, own, dtype=dtype, device="meta")
            for shape, own, dtype in zip(shapes, strides, dtypes, strict=True)
        ]
        stand_in = call._replace(tensors=tensors, integers=integers)
        arguments = stand_in.arguments()
        if call.name in _MEASURED and arguments.get(_MEASURED[call.name]) is None:
            arguments[_MEASURED[call.name]] = torch.empty((), dtype=torch.int64, device="meta")
        result = _core.dry_run(lambda: stand_in.run(arguments))
        results = [owned(leaf) if isinstance(leaf, Tensor) else None for leaf in leaves(result)]
    return DryRun(result, results, values.were_read)


class _Lengths:
    """Finds the lengths of a call's results as formulas of its numbers."""

    def __init__(self, call: Call, first: DryRun) -> None:
        self._call, self._first = call, first
        self._numbers = _numbers_of(call)
        self._examples = [_example(number) for number in self._numbers]
        #: For each variable, the places among the numbers that have it, and the runs in which only it has changed.
        self._variables: list[tuple[list[int], list[tuple[list[int], list[int]]]]] = []
        self._find_variables()
        # Two at a time would be too many runs, so one changes all, and shows whether their effects simply add up.
        steps = {place: _PERIOD * (k + 2) for k, (places, _) in enumerate(self._variables) for place in places}
        self._runs = [run for _, runs in self._variables for run in runs] + self._runs_with([steps] if steps else [])
        trials = [self._try(None, value) for value in (2, 37)] if first.waits else []
        self._with_other_values = [trial.lengths for trial in trials if trial is not None]

    def _try(self, numbers: list[int] | None, first_value: int = 1) -> DryRun | None:
        try:
            return dry_run(self._call, numbers, first_value)
        except (TypeError, ValueError):
            return None

    def _runs_with(self, changes: list[dict[int, int]]) -> list[tuple[list[int], list[int]]]:
        """The numbers and the lengths of those runs that the function takes. None count if a dtype changes."""
        runs = []
        for steps in changes:
            numbers = [example + steps.get(place, 0) for place, example in enumerate(self._examples)]
            if (run := self._try(numbers)) is None:
                continue
            if run.kinds != self._first.kinds:
                return []
            # A pattern that has outgrown its image leaves an empty result, which says nothing about the others.
            if run.lengths.count(0) <= self._first.lengths.count(0):
                runs.append((numbers, run.lengths))
        return runs

    def _find_variables(self) -> None:
        """A symbol that cannot change alone is tied to others that it equals, and failing that, to its value."""
        axes = [axis for tensor in self._call.tensors for axis in range(-tensor.ndim, 0)]
        axes += [0] * len(self._call.integers)
        symbols = {place: number.node.expr for place, number in enumerate(self._numbers) if _is_symbolic(number)}
        while symbols:
            own = next(iter(symbols))
            equal = [place for place in symbols if self._examples[place] == self._examples[own]]
            for group in [own], [place for place in equal if axes[place] == axes[own]], equal:
                places = [place for place in equal if symbols[place] in {symbols[member] for member in group}]
                if runs := self._runs_with([dict.fromkeys(places, step) for step in _STEPS]):
                    self._variables.append((places, runs))
                    break
            else:
                places = [place for place in equal if symbols[place] == symbols[own]]
            for place in places:
                torch._check(self._numbers[place] == (self._numbers[own] if runs else self._examples[own]))
                del symbols[place]

    def _candidates(self, index: int, slopes: dict[int, float]) -> Iterator[_Formula]:
        """`slopes` has a place for each variable that the length depends on."""
        length, examples = self._first.lengths[index], self._examples
        # A length is kept, doubled or padded.
        yield lambda n: length + sum(round(slope) * (n[place] - examples[place]) for place, slope in slopes.items())
        # It is subsampled, or rounded to whole blocks.
        if len(slopes) == 1:
            (own,) = slopes
            for factor, above, below, offset in itertools.product((1, 2), (1, 2), (2, 3, 4), range(4)):

                def stairs(n: Sequence[Any], a: int = above, b: int = below, c: int = offset, f: int = factor) -> Any:
                    return length + f * ((a * n[own] + c) // b - (a * examples[own] + c) // b)

                yield stairs
        # It keeps a proportion.
        if len(slopes) <= 3:
            static = {examples[place]: place for place, number in enumerate(self._numbers) if not _is_symbolic(number)}
            places = [*slopes, *(place for value, place in static.items() if value > 0)]
            for first, second, divisor in itertools.product(places, repeat=3):

                def in_proportion(n: Sequence[Any], a: int = first, b: int = second, c: int = divisor) -> Any:
                    return torch.sym_max((2 * n[a] * n[b] + n[c]) // torch.sym_max(2 * n[c], 1), 1)

                if slopes.keys() <= {first, second, divisor}:
                    yield in_proportion

    def __getitem__(self, index: int) -> Any:
        length, context = self._first.lengths[index], torch.library.get_ctx()
        if any(lengths[index] != length for lengths in self._with_other_values):
            return context.new_dynamic_size()
        slopes = {
            place: (runs[0][1][index] - length) / (runs[0][0][place] - self._examples[place])
            for (place, *_), runs in self._variables
            if any(lengths[index] != length for _, lengths in runs)
        }
        runs = [(self._examples, self._first.lengths), *self._runs]
        for formula in self._candidates(index, slopes):
            if all(formula(numbers) == lengths[index] for numbers, lengths in runs):
                return formula(self._numbers)
        if context._shape_env.allow_dynamic_output_shape_ops:
            return context.new_dynamic_size()
        for (place, *_), _ in self._variables:
            torch._check(self._numbers[place] == self._examples[place])
        return length


def _guard_layout(call: Call) -> None:
    """An axis that shrinks to 4 may pass for the channels, which calls for another trace. An exported program has no
    other, and would only have to narrow its range of sizes."""
    if call.arguments().get("layout") is not None or torch.compiler.is_exporting():
        return
    for tensor, owner in zip(call.tensors, call.owners, strict=True):
        ends = (tensor.shape[-3], tensor.shape[-1]) if owner == call.owners[0] and tensor.ndim >= 3 else ()
        for length in ends:
            if _is_symbolic(length) and length.node.has_hint() and _example(length) > 4:
                torch._check(length > 4)


def fake_results(call: Call) -> list[Tensor]:
    first = dry_run(call)
    _guard_layout(call)
    outs = call.outs
    # Constants may come before the images, and may lie on the host.
    source = next((tensor for tensor in call.tensors if tensor.ndim > 1 or tensor.is_cuda), call.tensors[0])
    lengths = _Lengths(call, first) if len(outs) < len(first.tensors) else first.lengths
    results, start = [], 0
    for k, tensor in enumerate(first.tensors):
        if tensor is None:
            results.append(torch.empty((), dtype=torch.int64, device="cpu"))
            continue
        if k < len(outs):
            results.append(torch.empty_like(outs[k]))
        else:
            shape = [lengths[start + axis] for axis in range(tensor.ndim)]
            order = sorted(range(tensor.ndim), key=tensor.stride, reverse=True)
            results.append(torch.empty_permuted(shape, order, dtype=tensor.dtype, device=source.device))
        start += tensor.ndim
    return results
