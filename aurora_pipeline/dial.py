"""The MLT/MLAT dial: azimuthal equidistant, 50 degrees to the pole, noon up, dusk left.

Dial coordinates are degrees from the pole: x grows towards dawn (right) and y towards midnight (down),
as columns and rows do. The south is drawn the same way, as if seen through the Earth.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .arrays import FloatArray

EDGE_MLAT = 50.0
RADIUS = 90.0 - EDGE_MLAT
RADIANS_PER_HOUR = np.pi / 12


def wrap_mlt(hours: ArrayLike) -> FloatArray:
    """Hours in [0, 24)."""
    # The second step is for tiny negative values, which the first rounds up to 24.
    return np.asarray(hours) % 24 % 24


def mlt_difference(later: ArrayLike, earlier: ArrayLike) -> FloatArray:
    """The shorter way round between two local times, in hours."""
    return (np.subtract(later, earlier) + 12) % 24 - 12


def mean_mlt(hours: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The circular mean: 23 h and 1 h average to midnight."""
    arrows = np.exp(1j * RADIANS_PER_HOUR * np.asarray(hours, dtype=float))
    total = np.sum(arrows if weights is None else arrows * np.asarray(weights))
    return float(wrap_mlt(np.angle(total) / RADIANS_PER_HOUR))


def to_xy(mlat: ArrayLike, mlt: ArrayLike) -> tuple[FloatArray, FloatArray]:
    """Dial coordinates of a place in either hemisphere."""
    colatitude = 90 - np.abs(mlat)
    angle = np.multiply(mlt, RADIANS_PER_HOUR)
    return colatitude * np.sin(angle), colatitude * np.cos(angle)


def from_xy(x: ArrayLike, y: ArrayLike, hemisphere: str = "N") -> tuple[FloatArray, FloatArray]:
    """Signed MLAT and MLT of dial coordinates."""
    mlat = 90 - np.hypot(x, y)
    return (mlat if hemisphere == "N" else -mlat), wrap_mlt(np.arctan2(x, y) / RADIANS_PER_HOUR)


@dataclass(frozen=True)
class Dial:
    """A square grid of `size` cells a side, whose outermost cell centres lie at 50 degrees."""

    size: int = 241

    @property
    def step(self) -> float:
        """Degrees per cell."""
        return 2 * RADIUS / (self.size - 1)

    @cached_property
    def axis(self) -> FloatArray:
        """The x of each column, which is also the y of each row."""
        return np.linspace(-RADIUS, RADIUS, self.size)

    def coordinates(self, hemisphere: str = "N") -> tuple[FloatArray, FloatArray]:
        """Signed MLAT and MLT of every cell."""
        return from_xy(self.axis[None, :], self.axis[:, None], hemisphere)

    def cell(self, mlat: ArrayLike, mlt: ArrayLike) -> tuple[FloatArray, FloatArray]:
        """Fractional row and column of a place."""
        x, y = to_xy(mlat, mlt)
        return (y + RADIUS) / self.step, (x + RADIUS) / self.step

    def place(self, row: ArrayLike, column: ArrayLike, hemisphere: str = "N") -> tuple[FloatArray, FloatArray]:
        """Signed MLAT and MLT of a fractional row and column."""
        return from_xy(np.multiply(column, self.step) - RADIUS, np.multiply(row, self.step) - RADIUS, hemisphere)
