"""What Dynamo traces in place of a public function. It leaves the call to the tracers behind it as one node, and those
see the operator."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import _torch_operators
from ._arguments import Each, leaves
from ._frameworks import dtype_name


def _for_graph(value: Any) -> Any:
    """A node's arguments may be dictionaries, but no objects of our own."""
    if isinstance(value, Each):
        return {"each": _for_graph(value.values)}
    if isinstance(value, tuple | list):
        items = [_for_graph(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, range):
        return list(value)
    return torch.as_tensor(value) if isinstance(value, np.ndarray) else value


def _from_graph(value: Any) -> Any:
    if isinstance(value, dict):
        return Each(_from_graph(value["each"]))
    if isinstance(value, tuple | list):
        items = [_from_graph(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def call_opp(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    keywords = {key: _from_graph(value) for key, value in keywords.items()}
    return _torch_operators.call(name, _from_graph(arguments), keywords)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _call_outside_graph(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return function.__wrapped__(*arguments, **keywords)


def call_in_graph(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    has_tensors = any(isinstance(leaf, Tensor) for leaf in leaves([*arguments, *keywords.values()]))
    if not has_tensors or function.__name__ in _torch_operators.NO_OPERATORS:
        return _call_outside_graph(function, arguments, keywords)
    if not isinstance(keywords.get("dtype"), str | torch.dtype | None):
        keywords = keywords | {"dtype": dtype_name(keywords["dtype"])}
    keywords = {key: _for_graph(value) for key, value in keywords.items()}
    return call_opp(function.__name__, _for_graph(arguments), keywords)
