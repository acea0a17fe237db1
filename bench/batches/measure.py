"""Checks and times one row."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from peers.measure import alternate
from torch import Tensor

from .case import Case, Maker, Run
from .libraries import cupy, cv, for_cvcuda, ndi, tv

ROUNDS, ROUND_US = 7, 15_000
#: Inputs go round up to so many sets, which together have so many bytes.
MOST_SETS, ROTATED_BYTES = 32, 400e6


def peers_of(case: Case, device: str, compiles: bool) -> Iterator[tuple[str, Run, Run]]:
    """Each one's name, its function, and what makes its argument of an input."""
    yield "torch", case.eager, lambda x: x
    if compiles and case.compiles:
        torch.compiler.reset()
        yield "compile", torch.compile(case.fused or case.eager, dynamic=False, fullgraph=True), lambda x: x
    if case.vision and tv:
        yield "torchvision", case.vision, lambda x: x
    if case.ndimage and ndi and device == "cuda":
        yield "cupy", case.ndimage, cupy.from_dlpack
    if case.cvcuda and cv and device == "cuda":
        yield "cvcuda", case.cvcuda, partial(for_cvcuda, layout=case.layout)


def tensors(value: Any) -> list[Tensor]:
    """The arrays in any contender's result."""
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors(item)]
    if cv and isinstance(value, cv.Tensor | cv.ImageBatchVarShape):
        value = (value if isinstance(value, cv.Tensor) else cv.stack(value)).cuda()
    return [torch.as_tensor(value)]


def disagreement(ours: Any, theirs: Any, tolerance: float, outliers: float) -> str:
    a, b = (torch.cat([part.double().flatten() for part in tensors(result)]) for result in (ours, theirs))
    if len(a) != len(b):
        return f"{len(a)} values against {len(b)}"
    distance = (a - b).abs_()
    share = int((~(distance <= tolerance)).sum()) / len(a)
    return f"{share:.2%} by up to {float(distance.max()):.3g}" if share > outliers else ""


class Timer:
    """Gives the microseconds of one call. It keeps each set's result, so that the results go round too."""

    def __init__(self, run: Run, sets: Sequence[Sequence[Any]], device: str) -> None:
        self.run, self.sets, self.device = run, sets, device
        self.results, self.next = [run(*inputs) for inputs in sets], 0
        self.calls = 2
        self.calls = max(3, round(ROUND_US / min(self(), self())))

    def queue(self) -> None:
        for call in range(self.next, self.next + self.calls):
            index = call % len(self.sets)
            self.results[index] = self.run(*self.sets[index])
        self.next += self.calls

    def __call__(self) -> float:
        if self.device == "cpu":
            before = time.perf_counter()
            self.queue()
            return (time.perf_counter() - before) * 1e6 / self.calls
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda.synchronize()
        start.record()
        self.queue()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1000 / self.calls


def cause(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:160]


def measure(build: Callable[[Maker], Case], device: str, compiles: bool) -> tuple[str, tuple[float, float] | None]:
    """A row's text, and unless it failed, the best peer's time over OPP's, and OPP's over the copy's."""
    torch.manual_seed(0)
    try:
        case = build(Maker(device))
        sets = [case.inputs()]
        ours = case.ours(*sets[0])
    except (TypeError, ValueError, RuntimeError) as error:
        return f"FAILED, refused: {cause(error)}", None
    moved = sum(tensor.nbytes for tensor in tensors([sets[0], ours]))
    more = min(MOST_SETS, max(3, math.ceil(ROTATED_BYTES / moved))) - 1 if device == "cuda" else 0
    sets += [case.inputs() for _ in range(more)]
    halves = [[torch.empty(moved // 2, dtype=torch.uint8, device=device).random_() for _ in range(2)] for _ in sets]
    timers = {"opp": Timer(case.ours, sets, device), "copy": Timer(Tensor.copy_, halves, device)}
    remarks, differing = [], {}
    for name, run, wrap in peers_of(case, device, compiles):
        try:
            wrapped = [[wrap(x) for x in inputs] for inputs in sets]
            outliers = case.outliers if name == "torch" else 0.05
            if differs := disagreement(ours, run(*wrapped[0]), case.tolerance, outliers):
                if name == "torch":
                    return f"FAILED, differs from PyTorch: {differs}, where {case.tolerance:.2g} is allowed", None
                differing[name] = differs
            timers[name] = Timer(run, wrapped, device)
        except Exception as error:
            if name == "torch":
                raise
            remarks.append(f"{name} failed ({cause(error)})")

    us = alternate(timers, ROUNDS)
    opp_us, copy_us = us.pop("opp"), us.pop("copy")
    remarks += [f"{name} {us.pop(name):.1f} but differs ({how})" for name, how in differing.items() if name in us]
    best, *others = sorted(us, key=us.__getitem__)
    text = f"{opp_us:9.1f}{copy_us:9.1f}  {best:12}{us[best]:9.1f}{us[best] / opp_us:8.3f}{case.tolerance:9.2g}  "
    text += ", ".join([f"{name} {us[name]:.1f}" for name in others] + remarks)
    return text.rstrip(), (us[best] / opp_us, opp_us / copy_us)
