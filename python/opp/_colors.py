"""Colour matrices, transfer curves and look-up tables."""

from typing import Any

import numpy as np

from . import _core
from ._types import AnyLayout, Array, CurveShape, DType, Numbers, Transfer, Values
from ._windows import as_array, on_host


def twist_color(
    src: Array,
    matrix: Numbers | _core.Each,
    offset: Values | _core.Each = 0,
    *,
    dtype: DType = None,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Mixes the channels of each pixel, as for white balance or colour correction: `matrix @ pixel + offset`.

    Parameters
    ----------
    src : array or list of arrays
        Images of 1 to 4 channels, of integers of up to 16 bits or of floats.
    matrix : 2-D array or nested sequences
        A row of factors for each channel of the result. A 3 x 3 matrix on four channels leaves alpha as it is. It may
        be an `opp.each()`, also of an array on the GPU.
    offset : float or sequence of float, default 0
        In the levels of the result: one number, one for each channel, or an `opp.each()` of either.
    {dtype, any_layout, in_place}

    Returns
    -------
    array or list of arrays
        Images with as many channels as `matrix` has rows.

    Examples
    --------
    Two channels from three: blue plus 1, and the mean of red and green:

    >>> opp.twist_color(np.uint8([[[10, 20, 30]]]), [[0, 0, 1], [0.5, 0.5, 0]], offset=(1, 0)).tolist()
    [[[31, 15]]]
    """
    return _core.twist_color(src, matrix, offset, dtype, layout, out)


def to_linear(
    src: Array,
    *,
    transfer: Transfer | _core.Each = "srgb",
    dtype: DType = None,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Decodes sRGB or video levels to linear light, in which blurs and blends are physically right.

    Integers span their dtype's range, and floats 0 to 1. The last of exactly four channels is alpha, and gets no curve.

    Parameters
    ----------
    {any_src, transfer}
        It may be an `opp.each()`.
    {dtype, any_layout, in_place, like_src}

    Examples
    --------
    The middle level of sRGB is about a fifth of the light:

    >>> opp.to_linear(np.uint8([[128]]), dtype="float32").round(4)
    array([[0.2159]], dtype=float32)
    """
    return _core.to_linear(src, transfer, dtype, layout, out)


def from_linear(
    src: Array,
    *,
    transfer: Transfer | _core.Each = "srgb",
    dtype: DType = None,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Encodes linear light for a display or a network, which undoes `to_linear`.

    Integers span their dtype's range, and floats 0 to 1. The last of exactly four channels is alpha, and gets no curve.

    Parameters
    ----------
    {any_src, transfer}
        It may be an `opp.each()`.
    {dtype, any_layout, in_place, like_src}

    Examples
    --------
    A gray card, which reflects 18%:

    >>> opp.from_linear(np.float32([[0.18]]), dtype="uint8").tolist()
    [[118]]
    """
    return _core.from_linear(src, transfer, dtype, layout, out)


def lookup(
    src: Array, table: Numbers | _core.Each, *, layout: AnyLayout | None = None, out: Array | None = None
) -> Array:
    """Replaces each value by its entry in a table, as for a tone curve or a palette: `table[src]`.

    Parameters
    ----------
    src : array or list of arrays
        The indices, as any integers or bool; uint8 and uint16 are quickest. One past the end of the table gets the last
        entry, and a negative one the first.
    table : array or sequence
        The entries, up to 65,536, on the host or on the device of `src`. With a second axis, it has a column for each
        channel of `src`, or is a palette for a source of one channel. `opp.each()` gives each image a table of its own.
    {any_layout, in_place}

    Returns
    -------
    array or list of arrays
        The entries, with the table's dtype.

    Examples
    --------
    A palette of two colours:

    >>> opp.lookup(np.uint8([[0, 1]]), np.uint8([[1, 2, 3], [4, 5, 6]])).tolist()
    [[[1, 2, 3], [4, 5, 6]]]
    """
    return _core.lookup(src, as_array(table, "lookup: table"), layout, out)


def apply_curves(
    src: Array,
    levels: Numbers,
    values: Numbers,
    *,
    shape: CurveShape = "linear",
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Applies a tone curve that is given by a few points. It is flat before the first point and after the last.

    Parameters
    ----------
    src : array or list of arrays
        Images of uint8, uint16, int16 or float32.
    levels : array or sequence
        The rising levels of `src` at the points, from 2 to 65,536 of them, or a row of those for each channel.
    values : array or sequence
        The levels that those become, or a row for each channel. Both arguments are read on the host.
    shape : {"linear", "step", "cubic"}, default "linear"
        How the points are joined: by straight lines, by steps that keep the last point's value, or by splines.
    {any_layout, in_place, like_src}

    Examples
    --------
    Stretch the levels from 50 to 100 over 0 to 250:

    >>> opp.apply_curves(np.uint8([[0, 75, 200]]), [50, 100], [0, 250]).tolist()
    [[0, 125, 250]]
    """
    given = on_host(levels, "apply_curves: levels"), on_host(values, "apply_curves: values")
    rows = [np.atleast_2d(np.float32(x)) for x in given]
    if rows[0].shape[-1] != rows[1].shape[-1] or not np.all(np.diff(rows[0]) > 0):
        raise ValueError("apply_curves: levels must rise, and be as many as values")
    return _core.apply_curves(src, np.stack(np.broadcast_arrays(*rows)), shape, layout, out)


def lookup_3d(
    src: Array,
    cube: Numbers | _core.Each,
    *,
    dtype: DType = None,
    layout: AnyLayout | None = None,
    out: Array | None = None,
) -> Array:
    """Grades colours with a 3-D look-up table, such as that of a .cube file, by trilinear interpolation.

    Integers span their dtype's range, and floats 0 to 1, both in the images and in the cube.

    Parameters
    ----------
    src : array or list of arrays
        RGB or RGBA images, of uint8, uint16, or floats of up to 32 bits.
    cube : array
        The new RGB at `cube[blue, green, red]`, which is the order of a .cube file, with 2 to 256 points on each axis.
        It may be an `opp.each()` of such arrays with one shape. float64 is rounded to float32.
    {dtype, any_layout, in_place, like_src}

    Examples
    --------
    A cube that swaps red and blue:

    >>> swapped = np.float32(np.moveaxis(np.indices((2, 2, 2)), 0, -1))
    >>> opp.lookup_3d(np.uint8([[[10, 20, 30]]]), swapped).tolist()
    [[[30, 20, 10]]]
    """
    greens = None
    if isinstance(cube, _core.Each):
        cube, greens = _as_rows(cube.values)
    return _core.lookup_3d(src, as_array(cube, "lookup_3d: cube"), greens, dtype, layout, out)


def _as_rows(cubes: Any) -> tuple[_core.Each, int]:
    """Cubes with a row for each blue and green, since the bindings take at most four axes, and the number of greens."""
    shapes = {tuple(getattr(cube, "shape", ())) for cube in (cubes if isinstance(cubes, list) else cubes[:1])}
    if len(shapes) != 1 or len(next(iter(shapes))) != 4:
        raise ValueError("lookup_3d: cube is opp.each() of values that are not arrays of one shape with 4 dimensions")
    blue, green, red, channels = shapes.pop()
    rows = blue * green, red, channels
    values = [cube.reshape(rows) for cube in cubes] if isinstance(cubes, list) else cubes.reshape((len(cubes), *rows))
    return _core.Each(values), green
