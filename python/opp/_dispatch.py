"""Decides for each call of a public function whether it simply runs, or has to be one of PyTorch's operators.

Nothing here imports PyTorch. Its operators are registered as soon as both packages have been imported, in either
order, because a saved torch.export program names them before any function is called.
"""

import functools
import importlib.machinery
import importlib.util
import sys
import types
import warnings
from collections.abc import Callable, Iterable
from typing import Any, get_args

from . import _core
from ._arguments import Intercepting, leaves
from ._types import Array

#: The public functions of arrays, by name.
FUNCTIONS: dict[str, "Function"] = {}
#: The module opp._torch_operators, once PyTorch is there.
_operators: Any = None


class Function:
    """A public function of arrays. A call with nothing unusual among its arguments goes through an entry in C straight
    to `__wrapped__`, and never sees __call__, which is also what torch.compile traces."""

    __slots__ = ("__dict__",)

    __name__: str
    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.__module__ = "opp"

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        for leaf in leaves([*arguments, *keywords.values()]):
            if isinstance(leaf, Intercepting):
                return leaf.intercept(self, arguments, keywords)
        if _operators is None:
            return self.__wrapped__(*arguments, **keywords)
        if _operators.is_dynamo_compiling():
            # Dynamo runs an import while it traces, so this module, which is slow to load, waits until then.
            from ._torch_compile import call_in_graph

            return call_in_graph(self, arguments, keywords)
        return _operators.call(self.__name__, arguments, keywords)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        """It binds as a function does, and so help() and inspect take it for one."""
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<function opp.{self.__name__}>"


_QuickFunction = _core.with_quick_entry(Function)


def needs_operators(*arguments: Any, **keywords: Any) -> bool:
    """Whether autograd or a tracer has to see the work on these arguments."""
    if _operators is None:
        return False
    if _operators.is_dynamo_compiling():
        return True
    values = (*arguments, *keywords.values())
    return _core.is_unusual(values) and bool(_operators.are_needed(values))


def refuse_tracing(name: str, arguments: tuple[Any, ...]) -> None:
    """For work that is no operator. A tracer would record only that its results are allocated."""
    if _operators is not None and not _operators.is_dynamo_compiling() and _core.is_unusual(arguments):
        _operators.refuse_tracing(name)


def _mentions_array(annotation: object) -> bool:
    return annotation is Array or any(map(_mentions_array, get_args(annotation)))


def _takes_arrays(value: object) -> bool:
    """inspect.signature() would take milliseconds of the package's import."""
    if not isinstance(value, types.FunctionType) or value.__code__.co_argcount == 0:
        return False
    return _mentions_array(value.__annotations__[value.__code__.co_varnames[0]])


def _register_operators() -> None:
    global _operators
    try:
        _operators = importlib.import_module("opp._torch_operators")
    except Exception as error:
        # This may be running inside the user's own `import torch`, which must not fail on OPP's account.
        warnings.warn(f"OPP has no operators and no gradients with this PyTorch: {error!r}", stacklevel=2)


class _TorchWatcher:
    """Lets the other finders find PyTorch, and registers the operators when its import has ended. It and its loader
    have no base in importlib.abc, which is slow to import."""

    def __init__(self) -> None:
        self._is_searching = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> importlib.machinery.ModuleSpec | None:
        if name != "torch" or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is not None and spec.loader is not None:
            spec.loader = _TorchLoader(spec.loader)  # type: ignore[assignment]
        return spec


class _TorchLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _register_operators()


def install(package: dict[str, Any], names: Iterable[str]) -> None:
    """Replaces the package's functions whose first parameter is an Array, which makes each of them an operator."""
    for name in names:
        if _takes_arrays(package[name]):
            package[name] = FUNCTIONS[name] = _QuickFunction(package[name])
    if sys.modules.get("torch") is not None:
        _register_operators()
    else:
        sys.meta_path.insert(0, _TorchWatcher())
