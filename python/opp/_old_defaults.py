"""The defaults of OPP 0.2, which the stages of a pipeline that was pickled in format 1 keep.

Some depend on a dtype or on a constant, which a run may change, so they are filled in each time that a stage is called.
"""

import inspect
from collections.abc import Callable
from typing import Any

Arguments = dict[str, Any]


def _has_integers(array: Any) -> bool:
    return "int" in str(array.dtype)


def _normalize(given: Arguments) -> Arguments:
    first_array = max((given[name] for name in ("src", "offset", "divisor")), key=lambda x: getattr(x, "ndim", 0))
    return {"dtype": first_array.dtype}


def _peak(given: Arguments) -> Arguments:
    return {} if _has_integers(given["src"]) else {"peak": 1}


def _histogram(given: Arguments) -> Arguments:
    return {"include_high": False} | ({} if _has_integers(given["src"]) else {"range": (0, 1)})


_DEFAULTS: dict[str, Callable[[Arguments], Arguments]] = {
    "convert_color": lambda _: {"matrix": "bt601"},
    "histogram": _histogram,
    "measure": _peak,
    "normalize": _normalize,
    "preprocess": lambda _: {"matrix": "bt601", "antialias": False},
    "resize": lambda _: {"antialias": False},
    "ssim": _peak,
    "window_sum": lambda given: {"dtype": given["src"].dtype},
}


def with_defaults_of_format_1(
    operation: Callable[..., Any], arguments: tuple[Any, ...], keywords: Arguments
) -> tuple[tuple[Any, ...], Arguments]:
    """The same call with the old default for each argument that is left away or None."""
    if operation.__name__ not in _DEFAULTS:
        return arguments, keywords
    given = dict(zip(inspect.signature(operation).parameters, arguments, strict=False)) | keywords
    defaults = _DEFAULTS[operation.__name__](given)
    return (), given | {name: value for name, value in defaults.items() if given.get(name) is None}
