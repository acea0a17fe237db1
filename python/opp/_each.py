"""Arguments with one value for each image."""

from . import _core
from ._tracing import TracedImages, TracedValues, known, mapped, open_traces
from ._types import Numbers


def each(values: Numbers) -> _core.Each:
    """Gives an argument one value for each image of a batch, where it would otherwise have one for all.

    Parameters
    ----------
    values : sequence or array
        `values[i]` is that of image i. Constants, thresholds, sigmas, matrices, tables, flips and crops in an array on
        the batch's GPU are read there, so the call does not wait for the work that computes them.

    Returns
    -------
    object
        A wrapper to pass in the argument's place.

    Examples
    --------
    Mirror the first of two images, and leave the second:

    >>> batch = np.uint8([[[1, 2]], [[1, 2]]])
    >>> opp.mirror(batch, opp.each(["left_right", None]), layout="NHW").tolist()
    [[[2, 1]], [[1, 2]]]
    """
    if isinstance(values, TracedImages | TracedValues):
        return values.trace.add_each(values)  # type: ignore[return-value]
    if isinstance(values, str | bytes) or getattr(values, "ndim", 1) == 0 or not hasattr(values, "__len__"):
        raise TypeError(f"each: values is {values!r}, but must be a sequence or an array, with one for each image")
    if hasattr(values, "shape"):
        return _core.Each(values)
    return _core.Each(mapped(list(values), known) if open_traces else list(values))
