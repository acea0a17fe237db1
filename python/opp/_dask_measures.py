"""Measures across chunks. Each chunk gives its totals, which the caller merges."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, get_args

import dask
import numpy as np

from . import _regions, _statistics
from ._dask_chunks import corners, lazy, on_host, single, with_layout
from ._types import Spacing

Statistic = Literal["count", "sum", "mean", "variance", "deviation", "minimum", "maximum"]


def _of_each_chunk(work: Callable[..., Any], arrays: list[Any], letters: str) -> Any:
    """Computes work(corner, letters, *chunks) for all chunks, and gives a list of the results for each image."""
    axes = len(letters)
    starts, chunks = corners(arrays[0], axes), [array.to_delayed() for array in arrays]
    tasks = [
        [
            dask.delayed(work)(
                tuple(int(own[i]) for own, i in zip(starts, place, strict=True)),
                letters,
                *(own[image + place] for own in chunks),
            )
            for place in np.ndindex(arrays[0].numblocks[-axes:])
        ]
        for image in np.ndindex(arrays[0].shape[:-axes])
    ]
    return dask.compute(*tasks)


def _totals(corner: tuple[int, ...], letters: Any, chunk: Any) -> list[Any]:
    names: list[_statistics.Statistic] = ["count", "sum", "variance", "minimum", "maximum"]
    return [on_host(one).item() for one in _statistics.measure(single(chunk, len(corner)), names, layout=letters)]


def _merged(totals: list[list[Any]]) -> dict[str, Any]:
    counts, sums, variances, minima, maxima = zip(*totals, strict=True)
    # Python's integers keep the sum exact.
    count, total = sum(counts), sum(sums)
    with np.errstate(invalid="ignore", over="ignore"):
        variance = np.dot(counts, np.add(variances, (np.array(sums, float) / counts - total / count) ** 2)) / count
    values = count, total, total / count, variance, np.sqrt(variance), np.fmin.reduce(minima), np.fmax.reduce(maxima)
    return dict(zip(get_args(Statistic), values, strict=True))


def measure(src: Any, statistic: Statistic | Sequence[Statistic], *, layout: Literal["HW", "DHW"] | None = None) -> Any:
    """Computes statistics of each image or volume of a Dask array, as `opp.measure` does for the whole.

    It is not lazy: it reads `src` at the call.

    Parameters
    ----------
    src : dask array
        Up to five dimensions, which end in those of `layout`.
    statistic : str or list of str
        "count", "sum", "mean", "variance", "deviation", "minimum" or "maximum". A list of them takes one pass.
    {chunked_layout}

    Returns
    -------
    numpy.ndarray or list of them
        An array for each statistic, with the leading axes of `src`.

    Examples
    --------
    >>> import dask.array, opp.dask
    >>> opp.dask.measure(dask.array.arange(12, chunks=4).reshape(2, 2, 3), "mean", layout="HW").tolist()
    [2.5, 8.5]
    """
    array, letters = with_layout("measure", src, "src", layout, ("HW", "DHW"))
    names: list[Any] = list(statistic) if isinstance(statistic, list | tuple) else [statistic]
    for name in names:
        if name not in get_args(Statistic):
            raise ValueError(f"opp.dask.measure: statistic is {name!r}, but must be one of {get_args(Statistic)}")
    usual = _statistics.measure(np.zeros((1, 1), array.dtype), names)
    images = [_merged(totals) for totals in _of_each_chunk(_totals, [array], letters)]
    results = [
        np.array([image[name] for image in images], like.dtype).reshape(array.shape[: -len(letters)])
        for name, like in zip(names, usual, strict=True)
    ]
    return results if isinstance(statistic, list | tuple) else results[0]


def _tally(corner: tuple[int, ...], letters: Any, labels: Any, intensity: Any = None) -> dict[str, Any]:
    """The totals of the labels that a chunk has, with places in the whole image and x first."""
    axes = len(corner)
    labels = single(labels, axes)
    own, count = _regions.compress_labels(labels, layout=letters)
    if labels.dtype == bool:
        labels = labels.view(np.uint8)
    area, box, centroid, *_, names = map(
        on_host, _regions.measure_regions(own, count, intensity=labels, layout=letters)
    )
    low = box[:, :axes] + corner[::-1]
    # The sums of the positions are whole numbers.
    places = np.rint(centroid * area[:, None]) + np.outer(area, corner[::-1])
    totals = {"labels": names, "area": area, "low": low, "high": low + box[:, axes:], "places": places}
    if intensity is not None:
        lit: Any = _regions.measure_regions(own, count, intensity=single(intensity, axes), layout=letters)
        totals |= {name: on_host(getattr(lit, name)) for name in ("sum", "min", "max")}
    return totals


#: How the totals of a region's parts are merged, and what they are for none.
_MERGES = dict.fromkeys(["low", "min"], (np.minimum, np.inf)) | dict.fromkeys(["high", "max"], (np.maximum, -np.inf))


def measure_regions(
    labels: Any,
    count: Any = None,
    *,
    intensity: Any = None,
    spacing: Spacing | None = None,
    layout: Literal["HW", "DHW"] | None = None,
) -> Any:
    """Measures the labelled regions in each image or volume of a Dask array, as `opp.measure_regions` does.

    It is not lazy: it reads its arrays at the call.

    Parameters
    ----------
    labels : dask array
        Labels, such as `opp.dask.label` gives.
    count : int or array, optional
        The labels from 1 to this are measured. Of the counts that `opp.dask.label` gives, the highest is taken. By
        default it is the highest label.
    intensity : dask array, optional
        An image of the labels' shape, with any chunks, whose values are measured in each region. By default there is
        none.
    {spacing, chunked_layout}

    Returns
    -------
    named tuple of numpy.ndarray
        The fields of `opp.measure_regions`, each with the leading axes of `labels` first.

    Examples
    --------
    >>> import dask.array, opp.dask
    >>> opp.dask.measure_regions(dask.array.from_array(np.int32([[1, 1, 1, 0, 2]]), 2)).centroid.tolist()
    [[1.0, 0.0], [4.0, 0.0]]
    """
    array, letters = with_layout("measure_regions", labels, "labels", layout, ("HW", "DHW"))
    axes, arrays = len(letters), [array]
    if intensity is not None:
        arrays.append(lazy(intensity, "intensity"))
        if arrays[1].shape != array.shape:
            raise ValueError(
                f"opp.dask.measure_regions: intensity has shape {arrays[1].shape}, but labels has {array.shape}"
            )
        arrays[1] = arrays[1].rechunk(array.chunks)
    # One pixel checks the other arguments before the work, and tells the kind of the result.
    pixel, *lit = (np.ones((1,) * axes, own.dtype) for own in arrays)
    unit = _regions.measure_regions(pixel, intensity=next(iter(lit), None), spacing=spacing, layout=letters)
    if count is not None and np.min(count) < 0:
        raise ValueError(f"opp.dask.measure_regions: count is {count}, but cannot be negative")

    images = _of_each_chunk(_tally, arrays, letters)
    rows = int(
        max(part["labels"].max(initial=0) for parts in images for part in parts) if count is None else np.max(count)
    )
    if rows >= 2**31:
        raise ValueError(
            f"opp.dask.measure_regions: count, by default the highest label, is {rows}, but the limit is {2**31 - 1}"
        )
    totals = {}
    for name in images[0][0].keys() - {"labels"}:
        merge, nothing = _MERGES.get(name, (np.add, 0.0))
        table = np.full((len(images), rows, *images[0][0][name].shape[1:]), nothing)
        for own, parts in zip(table, images, strict=True):
            for part in parts:
                wanted = part["labels"] <= rows
                places = part["labels"][wanted].astype(np.int64) - 1
                own[places] = merge(own[places], part[name][wanted])
        totals[name] = table.reshape(array.shape[:-axes] + table.shape[1:])

    area = totals["area"]
    for name in totals.keys() & _MERGES.keys():
        totals[name][area == 0] = np.nan
    box = np.nan_to_num(np.concatenate([totals["low"], totals["high"] - totals["low"]], -1))
    with np.errstate(invalid="ignore"):
        fields = [
            area * unit.area[0],
            box,
            totals["places"] / area[..., None] * np.asarray(1 if spacing is None else spacing),
        ]
        if intensity is not None:
            fields += [totals["sum"], totals["sum"] / area, totals["min"], totals["max"]]
    return type(unit)(*fields)
