"""Labels across chunks. Each chunk is labelled by itself, and the regions that touch across its faces are joined."""

from collections.abc import Iterator
from itertools import product
from typing import Any, Literal, NamedTuple

import dask
import dask.array as da
import numpy as np

from . import _regions
from ._dask_chunks import corners, on_host, single, with_layout
from ._types import DType

#: The most axes along which a neighbour is a step away.
_AXES = {4: 1, 6: 1, 8: 2, 18: 2, 26: 3}


class _Survey(NamedTuple):
    """What is kept of a chunk once it is labelled."""

    #: For each label, the raster number of its first pixel in the whole image, and its value there.
    firsts: Any
    values: Any
    #: For each axis, the labels of the first layer and of the last.
    faces: list[tuple[Any, Any]]


def _label_chunk(chunk: Any, options: dict[str, Any]) -> Any:
    return _regions.label(single(chunk, len(options["layout"])), **options)[0]


def _survey(chunk: Any, corner: tuple[int, ...], shape: tuple[int, ...], options: dict[str, Any]) -> _Survey:
    labels = _label_chunk(chunk, options)
    flat = labels.reshape(-1)
    starts = np.append(0, on_host(np.flatnonzero(flat[1:] != flat[:-1])) + 1)
    # Labels are numbered in raster order, so a new one is higher than all before it.
    starts = starts[np.diff(np.maximum.accumulate(on_host(flat[starts])), prepend=0) > 0]
    places = np.unravel_index(starts, labels.shape)
    firsts = np.ravel_multi_index([own + start for own, start in zip(places, corner, strict=True)], shape)
    faces = [tuple(on_host(labels.take([side], axis)) for side in (0, -1)) for axis in range(labels.ndim)]
    return _Survey(firsts, on_host(single(chunk, labels.ndim)[places]), faces)


def _side(survey: _Survey, direction: tuple[int, ...]) -> Any:
    """The labels of the face, the edge or the corner that looks this way."""
    axis = next(i for i, step in enumerate(direction) if step)
    layers = {-1: np.s_[:1], 0: np.s_[:], 1: np.s_[-1:]}
    return survey.faces[axis][direction[axis] > 0][tuple(layers[step] for step in direction)]


def _touching(own: _Survey, other: _Survey, direction: tuple[int, ...], most_axes: int) -> Any:
    """The pairs of labels, as two rows, that are one region in a chunk and its neighbour in this direction."""
    here, there = _side(own, direction), _side(other, tuple(-step for step in direction))
    parts = {-1: np.s_[1:], 0: np.s_[:], 1: np.s_[:-1]}
    found = []
    for shift in product(*((0,) if step else (-1, 0, 1) for step in direction)):
        if np.count_nonzero(shift) + np.count_nonzero(direction) <= most_axes:
            a, b = here[tuple(parts[step] for step in shift)], there[tuple(parts[-step] for step in shift)]
            both = (a > 0) & (b > 0)
            found.append(np.unique(a[both].astype(np.int64) << 32 | b[both]))
    packed = np.unique(np.concatenate(found))
    pairs = np.stack([packed >> 32, packed & 0xFFFFFFFF])
    return pairs[:, own.values[pairs[0] - 1] == other.values[pairs[1] - 1]]


def _neighbours(grid: tuple[int, ...], most_axes: int) -> Iterator[tuple[Any, Any, tuple[int, ...]]]:
    """Each pair of chunks that touch, once, with the direction from the first to the second."""
    for direction in product((-1, 0, 1), repeat=len(grid)):
        if direction > (0,) * len(grid) and np.count_nonzero(direction) <= most_axes:
            for place in np.ndindex(grid):
                other = tuple(i + step for i, step in zip(place, direction, strict=True))
                if all(0 <= i < length for i, length in zip(other, grid, strict=True)):
                    yield place, other, direction


def _lowest_joined(count: int, pairs: Any) -> Any:
    """Union-find on all pairs at once: for each node, the lowest that it is connected to."""
    roots = np.arange(count)
    while (pairs := pairs[:, pairs[0] != pairs[1]]).size:
        np.minimum.at(roots, pairs.max(0), pairs.min(0))
        while not np.array_equal(higher := roots[roots], roots):
            roots = higher
        pairs = roots[pairs]
    return roots


def _number(firsts: dict[Any, Any], seams: dict[Any, Any]) -> tuple[dict[Any, Any], int]:
    """For each chunk of one image a table from its own labels to the image's, and how many of those there are."""
    everything = np.concatenate(list(firsts.values()))
    ranks = np.empty(len(everything), np.int64)
    ranks[np.argsort(everything)] = np.arange(len(ranks))
    nodes = dict(zip(firsts, np.split(ranks, np.cumsum([len(own) for own in firsts.values()])[:-1]), strict=True))
    pairs = [np.stack([nodes[a][own[0] - 1], nodes[b][own[1] - 1]]) for (a, b), own in seams.items()]
    roots = _lowest_joined(len(ranks), np.concatenate([np.empty((2, 0), np.int64), *pairs], 1))
    numbers = np.cumsum(roots == np.arange(len(roots)))[roots]
    return {place: np.append(0, numbers[own]) for place, own in nodes.items()}, int(numbers.max(initial=0))


def _relabel(chunk: Any, table: Any, options: dict[str, Any]) -> Any:
    labels = _label_chunk(chunk, options)
    return np.asarray(table.item(), like=labels)[labels].reshape(chunk.shape)


def label(
    src: Any,
    *,
    connectivity: Literal[4, 6, 8, 18, 26] | None = None,
    background: int | None = 0,
    dtype: DType = None,
    layout: Literal["HW", "DHW"] | None = None,
) -> tuple[Any, Any]:
    """Numbers the connected regions in each image or volume of a Dask array, as `opp.label` does for the whole.

    It reads `src` once at the call, to learn which regions meet at the seams, and again when the labels are computed.
    So no worker holds more than a few chunks, and the caller holds a few numbers for each region.

    Parameters
    ----------
    src : dask array
        A mask or labels, as bool or any integers, with up to five dimensions.
    {connectivity}
    background : int or None, default 0
        The level that belongs to no region, and gets the label 0. With None, every pixel belongs to one.
    dtype : dtype, optional
        The type of the labels, by default int32, or int64 if the count needs that.
    {chunked_layout}

    Returns
    -------
    labels : dask array
        The lazy labels, from 1 in raster order.
    counts : numpy.ndarray
        The number of regions in each image or volume.

    Examples
    --------
    The first region lies in two chunks, and gets one label:

    >>> import dask.array, opp.dask
    >>> labels, count = opp.dask.label(dask.array.from_array(np.uint8([[1, 1, 1, 0, 1]]), 2))
    >>> labels.compute().tolist(), int(count)
    ([[1, 1, 1, 0, 2]], 2)
    """
    array, letters = with_layout("label", src, "src", layout, ("HW", "DHW"))
    axes = len(letters)
    options: dict[str, Any] = {"connectivity": connectivity, "background": background, "layout": letters}
    _regions.label(np.zeros((1,) * axes, array.dtype), dtype=dtype, **options)
    most_axes = axes if connectivity is None else _AXES[connectivity]
    grid, starts, chunks = array.numblocks[-axes:], corners(array, axes), array.to_delayed()

    def seams_of(image: tuple[int, ...]) -> tuple[dict[Any, Any], dict[Any, Any]]:
        surveys = {}
        for place in np.ndindex(grid):
            corner = tuple(int(own[i]) for own, i in zip(starts, place, strict=True))
            surveys[place] = dask.delayed(_survey)(chunks[image + place], corner, array.shape[-axes:], options)
        return {place: survey.firsts for place, survey in surveys.items()}, {
            (a, b): dask.delayed(_touching)(surveys[a], surveys[b], direction, most_axes)
            for a, b, direction in _neighbours(grid, most_axes)
        }

    counts = np.zeros(array.shape[:-axes], np.int64)
    tables = np.empty(array.numblocks, object)
    images = list(np.ndindex(counts.shape))
    for image, found in zip(images, dask.compute(*map(seams_of, images)), strict=True):
        of_chunks, counts[image] = _number(*found)
        for place, table in of_chunks.items():
            tables[image + place] = table

    highest = counts.max()
    result_type: Any = np.dtype(dtype or (np.int32 if highest <= np.iinfo(np.int32).max else np.int64))
    if highest > np.iinfo(result_type).max:
        raise ValueError(f"opp.dask.label: there are {highest} regions, which dtype {result_type} cannot number")
    for place in np.ndindex(tables.shape):
        tables[place] = tables[place].astype(result_type)
    lazy_tables = da.from_array(tables, 1, name=False)
    meta = array._meta.astype(result_type)
    return da.map_blocks(_relabel, array, lazy_tables, options, chunks=array.chunks, meta=meta), counts
