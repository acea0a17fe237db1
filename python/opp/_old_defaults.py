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


def _measure(given: Arguments) -> Arguments:
    has_long_sum = given["statistic"] == "sum" and str(given["src"].dtype).endswith("int64")
    return _peak(given) | ({"dtype": "float64"} if has_long_sum else {})


def _cumulative_sums(given: Arguments) -> Arguments:
    return {"dtype": "int64"} if _has_integers(given["src"]) else {}


_DEFAULTS: dict[str, Callable[[Arguments], Arguments]] = {
    "convert_color": lambda _: {"matrix": "bt601"},
    "histogram": _histogram,
    "integral": _cumulative_sums,
    "measure": _measure,
    "normalize": _normalize,
    "preprocess": lambda _: {"matrix": "bt601", "antialias": False},
    "resize": lambda _: {"antialias": False},
    "running_sum": _cumulative_sums,
    "ssim": _peak,
    "window_sum": lambda given: {"dtype": given["src"].dtype},
}


def call_as_format_1(operation: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Makes the call with the old default for each argument that is left away or None."""
    name = operation.__name__
    if name not in _DEFAULTS:
        return operation(*arguments, **keywords)
    given = dict(zip(inspect.signature(operation).parameters, arguments, strict=False)) | keywords
    if name == "measure" and not isinstance(given["statistic"], str) and str(given["src"].dtype).endswith("int64"):
        # A dtype would apply to all of the statistics, and only the sum's has changed.
        return [call_as_format_1(operation, **given | {"statistic": one}) for one in given["statistic"]]
    defaults = _DEFAULTS[name](given)
    return operation(**given | {key: value for key, value in defaults.items() if given.get(key) is None})
