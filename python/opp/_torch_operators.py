"""Registers each public function of arrays as the operator torch.ops.opp.NAME, and makes the calls that need one."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch._C._dynamo import eval_frame
from torch.utils import _python_dispatch
from torch.utils._pytree import tree_leaves

from . import _core, _torch_autograd, _torch_flat_calls
from ._arguments import leaves, with_leaves
from ._dispatch import FUNCTIONS
from ._frameworks import TORCH_FUNC_REFUSAL
from ._torch_calls import SCHEMA, Arguments, Call, named, tensors_in
from ._torch_shapes import dry_run, fake_results

#: Their results are on the host, in NumPy's arrays, and as many as the pixels have them.
NO_OPERATORS = ("find_contours", "hough_lines")
#: Arguments that cannot be 16-bit floats, which autocast would give them.
_NEVER_SHORT = {
    "apply_curves": ("src",),
    "compact_map": ("map1", "map2"),
    "remap": ("map1", "map2"),
    "sample": ("points",),
}
#: Arguments that must have one dtype, where autocast may have shortened only some.
_ALIKE = {
    "compare": ("src", "value"),
    "composite": ("top", "bottom"),
    "convert_color": ("src",),
    "match_template": ("src", "pattern"),
    "ssim": ("src", "other"),
    "threshold_difference": ("src", "other"),
}

is_dynamo_compiling = torch.compiler.is_dynamo_compiling
_library = torch.library.Library("opp", "DEF")


def _kernel(*arguments: Any) -> list[Tensor]:
    return tensors_in(Call(*arguments).run())


def _fake_kernel(*arguments: Any) -> list[Tensor]:
    return fake_results(Call(*arguments))


def _define(name: str, waits: bool = False) -> Any:
    tags = [torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides] + [torch.Tag.cudagraph_unsafe] * waits
    _library.define(f"{name}({SCHEMA}) -> Tensor[]", tags=tags)
    _library.impl(name, _kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"opp::{name}", _fake_kernel, lib=_library)
    operator = getattr(torch.ops.opp, name).default
    _torch_autograd.register(operator, waits, _library)
    return operator


_OPERATORS = {name: _define(name) for name in FUNCTIONS if name not in NO_OPERATORS}
#: For a call of any function that reads values of tensors on the host. Its tag keeps it out of CUDA graphs.
_WAITING = _define("waiting", waits=True)


def _tensors_among(values: Iterable[Any]) -> list[Tensor]:
    return [leaf for leaf in leaves(list(values)) if isinstance(leaf, Tensor)]


def _records_gradient(tensors: list[Tensor]) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def _has_transformed_tensor(*values: Any) -> bool:
    return any(map(torch._C._functorch.is_functorch_wrapped_tensor, _tensors_among(values)))


def are_needed(values: Iterable[Any]) -> bool:
    """The arguments of a fused function may also be in dictionaries."""
    tensors = _tensors_among(tree_leaves(list(values)))
    return bool(tensors) and (_torch_autograd.is_watched(tensors) or _records_gradient(tensors))


def refuse_tracing(name: str) -> None:
    if torch.jit.is_tracing() or torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY) is not None:
        raise RuntimeError(f"{name} is no operator of PyTorch's, so it cannot be traced; call it outside the trace")


def _widened_for_autocast(name: str, arguments: Arguments) -> Arguments:
    """Autocast changes nothing in a call that would work without it."""
    if not torch._C._is_any_autocast_enabled():
        return arguments
    if not (keys := [key for key in _NEVER_SHORT.get(name) or _ALIKE.get(name, ()) if key in arguments]):
        return arguments
    tensors = _tensors_among(arguments[key] for key in keys)
    if not tensors or not torch.is_autocast_enabled(tensors[0].device.type):
        return arguments
    if name in _ALIKE and len({tensor.dtype for tensor in tensors}) == 1:
        return arguments

    def widened(leaf: Any) -> Any:
        return leaf.float() if isinstance(leaf, Tensor) and leaf.dtype in (torch.float16, torch.bfloat16) else leaf

    return arguments | {key: with_leaves(arguments[key], widened) for key in keys}


def call(name: str, positional: tuple[Any, ...], keywords: Arguments) -> Any:
    """Calls a public function in the quickest way that lets autograd and any tracer see it."""
    arguments = _widened_for_autocast(name, named(name, positional, keywords))
    if keys := _torch_flat_calls.tensor_keys(name, arguments):
        return _torch_flat_calls.run(name, arguments, keys)
    tensors = _tensors_among(arguments.values())
    is_watched = bool(tensors) and _torch_autograd.is_watched(tensors)
    if is_watched and torch.jit.is_tracing():
        raise RuntimeError(f"{name} cannot be traced by torch.jit.trace; use torch.export")
    if is_watched and name in NO_OPERATORS:
        refuse_tracing(name)
    # The function itself refuses a masked tensor.
    is_masked = is_watched and any(map(torch.masked.is_masked_tensor, tensors))
    if not is_watched and torch._C._are_functorch_transforms_active() and _has_transformed_tensor(tensors):
        raise NotImplementedError(f"{name}: {TORCH_FUNC_REFUSAL}")
    if name in NO_OPERATORS or is_masked or not (is_watched or _records_gradient(tensors)):
        return FUNCTIONS[name].__wrapped__(**arguments)

    packed = Call.of(name, arguments)
    if is_watched:
        model, _, waits = dry_run(packed)
        results = (_WAITING if waits else _OPERATORS[name])(*packed)
    elif torch._C._are_functorch_transforms_active():
        raise NotImplementedError(f"{name}: {TORCH_FUNC_REFUSAL}")
    else:
        model, results = _torch_autograd.run_eagerly(packed)
    outs = packed.outs
    supply = iter([*map(Tensor.copy_, outs, results), *results[len(outs) :]])
    return with_leaves(model, lambda leaf: next(supply) if isinstance(leaf, Tensor) else next(supply).item())


def _hide_from_dynamo(*functions: Any) -> None:
    """Where Dynamo has given up on a function, it still compiles each that this one calls, and would break ours into
    pieces. torch.compiler.disable does the same, but takes seconds to import, and microseconds in each call."""
    skip = eval_frame._FrameAction.SKIP
    for function in functions:
        eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))


_hide_from_dynamo(call, _kernel, *_torch_autograd.ENTRIES, _torch_flat_calls.OppFlatFunction.backward)
_hide_from_dynamo(*(function.__wrapped__ for function in FUNCTIONS.values()))
_core.watch_tensors(
    Tensor, vars(_python_dispatch), "_is_in_torch_dispatch_mode", torch._C._is_tracing, _has_transformed_tensor
)
