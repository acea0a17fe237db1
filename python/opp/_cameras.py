"""Maps that undo a lens's distortion."""

from typing import Any, Literal

import numpy as np

from . import _core
from ._dispatch import refuse_tracing
from ._frameworks import NO_IMAGE
from ._types import DType, Numbers
from ._windows import on_host

LensModel = Literal["pinhole", "fisheye", "plumb_bob", "rational_polynomial", "equidistant"]


def _numbers(value: Numbers, name: str) -> Any:
    return on_host(value, f"undistortion_map: {name}").astype(np.float64)


def _matrix(value: Numbers, name: str, columns: tuple[int, ...] = (3,)) -> list[float]:
    """The first three columns. ROS gives the rows one after another."""
    numbers = _numbers(value, name)
    if not any(numbers.shape in ((3, count), (3 * count,)) for count in columns):
        shapes = " or ".join(f"3 x {count}" for count in columns)
        raise ValueError(f"undistortion_map: {name} has shape {numbers.shape}, but must be {shapes}")
    return list(numbers.reshape(3, -1)[:, :3].flat)


def _coefficients(value: Numbers) -> list[float]:
    """OpenCV may give 14, of which the last are 0."""
    numbers = _numbers([] if value is None else value, "distortion")
    if numbers.squeeze().ndim > 1 or numbers.ravel()[8:].any():
        raise ValueError(
            f"undistortion_map: distortion has shape {numbers.shape}, but must be a row of up to 8 coefficients; "
            "there is no model of a thin prism or a tilted sensor"
        )
    return [*numbers.flat, *[0.0] * 8][:8]


def _calibration(camera: Numbers, distortion: Numbers, rotation: Numbers, new_camera: Numbers) -> list[list[float]]:
    return [
        _matrix(camera, "camera_matrix"),
        _coefficients(distortion),
        _matrix(np.eye(3) if rotation is None else rotation, "rotation"),
        _matrix(camera if new_camera is None else new_camera, "new_camera_matrix", (3, 4)),
    ]


def undistortion_map(
    camera_matrix: Numbers | _core.Each,
    distortion: Numbers | _core.Each,
    *,
    width: int,
    height: int,
    model: LensModel = "pinhole",
    rotation: Numbers | _core.Each | None = None,
    new_camera_matrix: Numbers | _core.Each | None = None,
    dtype: DType = None,
    out: Any = None,
) -> Any:
    """Makes the map with which `remap` undoes a lens's distortion, from a calibration by OpenCV or ROS.

    With an `opp.each()` among the four parts of the calibration, each camera gets a map. All parts are read on the
    host.

    Parameters
    ----------
    camera_matrix : 3 x 3 numbers
        The focal lengths and the principal point, in pixels. It is the K of ROS.
    distortion : sequence of numbers
        The model's coefficients, or the D of ROS. A pinhole has up to 8, which are k1, k2, p1, p2, k3, k4, k5 and k6,
        and a fisheye has 4. Those that are left out are 0.
    width, height : int
        The size of the rectified picture, in pixels.
    model : {"pinhole", "fisheye", "plumb_bob", "rational_polynomial", "equidistant"}, default "pinhole"
        The kind of lens. The last three are the names that ROS has for two pinholes and a fisheye.
    rotation : 3 x 3 numbers, optional
        The rotation that rectifies a stereo pair, or the R of ROS. By default there is none.
    new_camera_matrix : 3 x 3 or 3 x 4 numbers, optional
        The rectified picture's camera, or the P of ROS. By default it is `camera_matrix`.
    dtype : dtype, optional
        float32, which is the default, or float64.
    out : array, optional
        Where to store the map. By default it is a new array of the library and on the device of `camera_matrix`, or
        else NumPy's.

    Returns
    -------
    array
        H x W x 2, with the x and the y in the camera's picture of each rectified pixel.

    Examples
    --------
    Barrel distortion has drawn the ends of a row 2.5 pixels inward, so that is where they are fetched from:

    >>> camera = [[100, 0, 50], [0, 100, 0], [0, 0, 1]]
    >>> opp.undistortion_map(camera, [-0.2, 0, 0, 0], width=101, height=1)[0, ::50].tolist()
    [[2.5, 0.0], [50.0, 0.0], [97.5, 0.0]]
    """
    arguments = camera_matrix, distortion, rotation, new_camera_matrix
    refuse_tracing("undistortion_map", (*arguments, out))
    counts = {len(argument.values) for argument in arguments if isinstance(argument, _core.Each)}
    if len(counts) > 1:
        raise ValueError(f"undistortion_map: there are opp.each() of {sorted(counts)} values, but they must be as many")
    calibrations = [
        _calibration(*(x.values[i] if isinstance(x, _core.Each) else x for x in arguments))
        for i in range(max(counts, default=1))
    ]
    first = camera_matrix.values[0] if isinstance(camera_matrix, _core.Each) and calibrations else camera_matrix
    like = out if out is not None else first if hasattr(first, "__dlpack__") else NO_IMAGE
    return _core.undistortion_map(like, calibrations, bool(counts), model, width, height, dtype, out)
