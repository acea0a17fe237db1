"""What an argument can be besides arrays, numbers and strings, and how to reach the values inside one."""

from collections.abc import Callable, Iterator
from typing import Any


class Each:
    """What opp.each() returns. It is a class of Python's, so that torch.compile can see into it."""

    __slots__ = ("values",)

    def __init__(self, values: Any, /) -> None:
        self.values = values

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        return Each, (self.values,)

    def __repr__(self) -> str:
        return "opp.each(...)"


class Intercepting:
    """A function that finds such an object among its arguments leaves the whole call to it."""

    def intercept(self, function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        raise NotImplementedError


_CONTAINERS = (Each, tuple, list)


def leaves(value: Any) -> Iterator[Any]:
    """All that its tuples, lists and opp.each() hold."""
    if isinstance(value, Each):
        yield from leaves(value.values)
    elif isinstance(value, tuple | list):
        for item in value:
            if isinstance(item, _CONTAINERS):
                yield from leaves(item)
            else:
                yield item
    else:
        yield value


def with_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """`value` with change(leaf) in place of each of its leaves, which it visits in the order of leaves()."""
    if isinstance(value, Each):
        return Each(with_leaves(value.values, change))
    if not isinstance(value, tuple | list):
        return change(value)
    items = [with_leaves(item, change) for item in value]
    if isinstance(value, list):
        return items
    return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
