"""Pipelines, resizing, labels and measures on Dask arrays, for images that are larger than memory.

Each function works chunk by chunk, and gives the result that the whole image or volume would. An array has up to five
dimensions, as in OME-Zarr. Its last axes are an image or a volume, and each index of the axes before them, such as time
and channel, is worked on by itself. This module needs `dask[array]`.
"""

import copy
import operator
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import dask.array as da
import numpy as np

from . import _core
from ._dask_chunks import MOST_DIMENSIONS, lazy
from ._dask_labels import label
from ._dask_measures import measure, measure_regions
from ._dask_resize import resize
from ._docstrings import fill_in
from ._frames import matrix_by_size
from ._frameworks import dtype_name
from ._pipeline import Pipeline, _snapshot

__all__ = ["apply", "label", "measure", "measure_regions", "resize"]

# With fewer, a tile could fit two layouts where the whole image fits one.
_LEAST_LENGTH = 5


def _tiled(chunks: Sequence[int], least: int, alignment: int) -> tuple[int, ...]:
    """The same chunks as far as possible, each starting at a multiple of `alignment`, and none under `least`."""
    length = sum(chunks)
    edges = [0]
    for edge in accumulate(chunks):
        if edges[-1] + least <= (aligned := edge - edge % alignment) <= length - least:
            edges.append(aligned)
    return tuple(end - start for start, end in pairwise([*edges, length]))


def _name_matrices(pipeline: Pipeline, constants: dict[str, Any], width: int, height: int) -> None:
    """Gives colour conversions the matrix that the whole image's size chooses, where a tile's would choose another."""
    values = pipeline._constants | constants
    for i, (stage, first) in enumerate(pipeline._stages):
        if stage.name == "convert_color" and stage.version > 1:
            given = {name: values.get(x["use"]) if isinstance(x, dict) else x for name, x in stage.keywords.items()}
            if matrix := matrix_by_size(given, width, height):
                pipeline._stages[i] = stage._replace(keywords=stage.keywords | {"matrix": matrix}), first


def _run_tile(pipeline: Pipeline, constants: dict[str, Any], leading: int, *tiles: Any) -> tuple[Any, ...]:
    """The leading axes become one batch."""
    batches = (tile.reshape(-1, *tile.shape[leading:]) if leading > 1 else tile for tile in tiles)
    results = pipeline(*batches, **constants)
    results = results if isinstance(results, tuple) else (results,)
    return tuple(one.reshape(*tiles[0].shape[:leading], *one.shape[1:]) if leading > 1 else one for one in results)


def apply(pipeline: Pipeline, *inputs: Any, **constants: Any) -> Any:
    """Runs a pipeline on Dask arrays, tile by tile, with the result that the whole image would give.

    The tiles are the chunks of the first input, each with the pipeline's margin from its neighbours. If a stage cannot
    be tiled, the call raises at once and names it. Later changes to the pipeline or to the constants do not reach the
    result.

    Parameters
    ----------
    pipeline : opp.Pipeline
        What to compute.
    *inputs : dask array
        One for each input of the pipeline. They have one height and width, and the same leading axes before those of
        the pipeline, such as the time, the channel and the depth of OME-Zarr.
    **constants
        New values of the pipeline's constants.

    Returns
    -------
    dask array or tuple of them
        The lazy results.

    Examples
    --------
    The dilation reaches across the seam between two chunks:

    >>> import dask.array, opp.dask
    >>> grow = opp.Pipeline()
    >>> _ = grow.stage(opp.dilate, grow.input((1, 10), "uint8"), 3)
    >>> opp.dask.apply(grow, dask.array.from_array(np.eye(1, 10, 4, "uint8"), 5)).compute().tolist()
    [[0, 0, 0, 1, 1, 1, 0, 0, 0, 0]]
    """
    pipeline, constants = copy.copy(pipeline), {name: _snapshot(value) for name, value in constants.items()}
    arrays = [lazy(array, f"inputs[{i}]") for i, array in enumerate(inputs)]
    formats = pipeline._input_formats()
    layouts = [given.layout for given in formats]
    if len(arrays) != len(layouts) or not arrays:
        raise TypeError(f"opp.dask: {len(arrays)} inputs are given, but the pipeline has {len(layouts)}")
    batch = "NOPQ"[: max(min(arrays[0].ndim, MOST_DIMENSIONS) - len(layouts[0]), 0)]
    lengths: dict[str, int] = {}
    for i, (array, layout) in enumerate(zip(arrays, layouts, strict=True)):
        if array.ndim != len(batch + layout) or not all(length > 0 for length in array.shape):
            raise ValueError(
                f"opp.dask: inputs[{i}] has shape {array.shape}, but must be {layout} after {len(batch)} other axes, "
                "with known lengths"
            )
        for axis, length in zip(batch + layout, array.shape, strict=True):
            if axis != "C" and lengths.setdefault(axis, length) != length:
                raise ValueError(f"opp.dask: inputs[{i}] has shape {array.shape}, but inputs[0] has {arrays[0].shape}")

    shapes = [array.shape[len(batch) :] for array in arrays]
    signature = tuple(
        given._replace(shape=shape, dtype=dtype_name(array.dtype), is_planar=given.layout == "CHW")
        for given, shape, array in zip(formats, shapes, arrays, strict=True)
    )
    _name_matrices(pipeline, constants, lengths["W"], lengths.get("H", 1))
    definition = pipeline._definition(signature, constants)
    x, y, alignment = _core.pipeline_margin(definition)
    margins = {axis: -(-margin // alignment) * alignment for axis, margin in (("W", x), ("H", y))}
    chunks: dict[str, Any] = dict(zip(batch + layouts[0], arrays[0].chunks, strict=True)) | {"C": -1}
    chunks |= {
        axis: _tiled(chunks[axis], max(margins[axis], _LEAST_LENGTH), alignment)
        for axis in margins.keys() & chunks.keys()
    }

    def depths(axes: str) -> dict[int, int]:
        return {i: margins[axis] if axis in margins and len(chunks[axis]) > 1 else 0 for i, axis in enumerate(axes)}

    arguments: list[Any] = [pipeline, None, constants, None, len(batch), None]
    for i, (array, layout) in enumerate(zip(arrays, layouts, strict=True)):
        tiles = array.rechunk(tuple(chunks[axis] for axis in batch + layout))
        padded = da.overlap.overlap(tiles, depths(batch + layout), "none", allow_rechunk=False)
        arguments += [padded, [axis if axis != "C" else f"C{i}" for axis in batch + layout]]
    places = (batch + layouts[0]).replace("C", "")
    together = da.blockwise(_run_tile, places, *arguments, concatenate=True, meta=np.empty((0,) * len(places), object))

    results = []
    for i, result in enumerate(definition.results):
        axes = batch + result.layout
        channels = {"C": result.shape[result.layout.index("C")]} if "C" in axes else {}
        like = np.empty_like(arrays[0]._meta, result.dtype, shape=(0,) * len(axes))
        own = da.blockwise(operator.getitem, axes, together, places, i, None, new_axes=channels, meta=like)
        results.append(da.overlap.trim_internal(own, depths(axes), "none"))
    return results[0] if len(results) == 1 else tuple(results)


fill_in(globals(), __all__)
