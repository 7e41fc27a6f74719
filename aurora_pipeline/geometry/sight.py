"""Lines of sight between a satellite's camera and the shell at which the aurora shines. Vectors are Earth-fixed."""

from dataclasses import dataclass

import erfa
import numpy as np
from numpy.typing import ArrayLike

from ..arrays import FloatArray

EQUATOR_KM = 6378.137
POLE_KM = 6356.752
# Nearer the limb a pixel is too long, and too much air lies behind it, to say where its light came from.
MIN_VIEW_COSINE = float(np.cos(np.radians(78)))


def unit(vectors: ArrayLike) -> FloatArray:
    """Vectors (..., 3) scaled to length one."""
    return np.divide(vectors, np.linalg.norm(np.asarray(vectors), axis=-1, keepdims=True))


def degrees_between(first: ArrayLike, second: ArrayLike) -> FloatArray:
    """The angle between vectors (..., 3); between two places, their distance in degrees of arc."""
    return np.degrees(2 * np.arcsin(np.minimum(np.linalg.norm(unit(first) - unit(second), axis=-1) / 2, 1)))


def shell_axes(height_km: float) -> FloatArray:
    """The semi-axes of the emission shell."""
    return np.array([EQUATOR_KM, EQUATOR_KM, POLE_KM]) + height_km


def lat_lon(places: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Geodetic latitude and longitude (0 to 360) of places (..., 3) in km."""
    known = np.isfinite(places).all(axis=-1)
    lon, lat, _ = erfa.gc2gd(erfa.WGS84, np.nan_to_num(places) * 1000)
    return np.where(known, np.degrees(lat), np.nan), np.where(known, np.degrees(lon) % 360, np.nan)


@dataclass(frozen=True)
class View:
    """Where a camera was, and where it looked, in one exposure."""

    position: FloatArray  # km
    axes: FloatArray  # its rows are the unit vectors of rising row, of rising column, and of the boresight
    pitch_deg: tuple[float, float]  # of rows and of columns
    centre: tuple[float, float]  # the boresight's row and column
    equal_angles: bool = False  # pixels are evenly spaced in angle, not on a flat detector

    def rays(self, rows: ArrayLike, columns: ArrayLike) -> FloatArray:
        """Unit vectors (..., 3) along which pixels look."""
        down, across = (
            np.tan(np.subtract(index, centre) * pitch)
            if self.equal_angles
            else np.subtract(index, centre) * np.tan(pitch)
            for index, centre, pitch in zip((rows, columns), self.centre, np.radians(self.pitch_deg), strict=True)
        )
        return unit(np.stack(np.broadcast_arrays(down, across, 1.0), axis=-1) @ self.axes)

    def places(self, rows: ArrayLike, columns: ArrayLike, height_km: float) -> FloatArray:
        """Where pixels' rays first meet the shell (..., 3); NaN for those that miss it."""
        rays = self.rays(rows, columns)
        origin, direction = self.position / shell_axes(height_km), rays / shell_axes(height_km)
        along, square = direction @ origin, np.sum(direction**2, axis=-1)
        with np.errstate(invalid="ignore"):
            distance = (-along - np.sqrt(along**2 - square * (origin @ origin - 1))) / square
        return self.position + np.where(distance > 0, distance, np.nan)[..., None] * rays

    def pixels(self, places: FloatArray) -> FloatArray:
        """Fractional row and column (2, n) of places (n, 3), hidden or not; NaN for those behind the camera."""
        camera = self.axes.astype(places.dtype) @ places.T
        camera -= (self.axes @ self.position).astype(places.dtype)[:, None]
        steps, depth = camera[:2], camera[2]
        depth[depth <= 0] = np.nan
        steps /= depth
        pitch, centre = np.array([np.radians(self.pitch_deg), self.centre], dtype=places.dtype)[..., None]
        if self.equal_angles:
            np.arctan(steps, out=steps)
        steps /= pitch if self.equal_angles else np.tan(pitch)
        steps += centre
        return steps


def zenith_cosine(places: FloatArray, target: FloatArray) -> FloatArray:
    """The cosine of the zenith angle of a target, such as the camera or the Sun, from places (n, 3).

    The zenith is taken along the radius, which is within 0.2 degree of the vertical.
    """
    distance = float(np.linalg.norm(target))
    square = np.einsum("ij,ij->i", places, places)
    along = places @ (target / distance)
    ahead = along - square / distance
    return ahead / np.sqrt(square * (1 - (along + ahead) / distance))
