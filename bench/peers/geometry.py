"""The transforms and the map that both back ends are timed with."""

from typing import Any

import numpy as np

PERSPECTIVE = np.array([[1.1, 0.05, -100], [0.02, 1.1, -60], [1e-5, 1e-5, 1]])


def rotation(width: int, height: int, degrees: float) -> Any:
    """The two rows of a turn about the centre."""
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn, center = np.array([[cosine, -sine], [sine, cosine]]), np.array([width / 2, height / 2])
    return np.column_stack([turn, center - turn @ center])


def lens(width: int, height: int) -> Any:
    """The x and the y that undo a barrel distortion."""
    center = np.array([width / 2, height / 2])[:, None, None]
    offset = np.mgrid[:height, :width][::-1] - center
    return (center + offset * (1 - 0.2 * (offset**2).sum(0) / width**2)).astype(np.float32)
