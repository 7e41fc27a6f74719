"""A simulated Polar UVI: an orbit, and where each pixel's ray lands.

It shares no geometry with the reader, on purpose. It turns vectors one rotation at a time, as the instrument team
does, and has its own constants and Earth rotation, so that a mistake on either side shows as a misplaced aurora.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from ..arrays import FloatArray

ROWS, COLUMNS = 228, 200
HEIGHT_KM = 120.0
SHELL_KM = np.array([6378.136, 6378.136, 6378.136 * (1 - 1 / 298.257)]) + HEIGHT_KM
# Degrees per row (negative where rows run against the spin axis) and per column, and the mount's lean in pixels.
OPTICS = {"primary": (-0.03380, 0.03987, 7.0), "secondary": (0.03511, 0.04178, 41.6)}
FILTER_SHIFT_PX = {"lbhl": (-5.3, 2.0), "lbhs": (0.0, 0.0)}
APOGEE_KM = 55_000.0
APOGEE_DEG_PER_S = 1.5e-3


def _unit(vector: FloatArray) -> FloatArray:
    return vector / np.linalg.norm(vector, axis=-1, keepdims=True)


def _turn(vector: FloatArray, axis: FloatArray, degrees: ArrayLike) -> FloatArray:
    return Rotation.from_rotvec(np.multiply.outer(degrees, _unit(axis)), degrees=True).apply(vector)


def to_earth(time: np.datetime64) -> Rotation:
    """From J2000 to Earth-fixed: precession, then sidereal time."""
    days = (time - np.datetime64("2000-01-01T12:00")) / np.timedelta64(1, "D")
    zeta, theta = np.array([2306.2181, 2004.3109]) * days / 36525 / 3600
    return Rotation.from_euler("zyz", [zeta, -theta, zeta - 280.46061837 - 360.98564736629 * days], degrees=True)


@dataclass(frozen=True)
class Pose:
    """The spacecraft at one instant, in J2000."""

    time: np.datetime64
    position: FloatArray
    spin_axis: FloatArray
    platform_deg: float

    def boresight(self, detector: str, band: str) -> FloatArray:
        """Where the middle of the detector looks."""
        row_deg, _, mount_px = OPTICS[detector]
        across_px, along_px = FILTER_SHIFT_PX[band]
        nadir = _unit(np.cross(np.cross(self.position, self.spin_axis), self.spin_axis))
        platform = _turn(nadir, self.spin_axis, -self.platform_deg)
        leaning = _turn(platform, np.cross(platform, self.spin_axis), (mount_px + across_px) * abs(row_deg))
        return _turn(leaning, self.spin_axis, -along_px * abs(row_deg))

    def ground(self, detector: str, band: str, rows: ArrayLike, columns: ArrayLike) -> FloatArray:
        """Geodetic latitude and longitude, and the cosine of the viewing angle, of pixels; NaN off the Earth."""
        row_deg, column_deg, _ = OPTICS[detector]
        ahead = self.boresight(detector, band)
        right = _unit(np.cross(self.spin_axis, ahead))
        rays = ahead + np.multiply.outer(np.subtract(columns, 99.5) * np.tan(np.radians(column_deg)), right)
        rays = rays + np.multiply.outer(np.subtract(rows, 113.5) * np.tan(np.radians(row_deg)), np.cross(ahead, right))
        matrix = to_earth(self.time).as_matrix()
        # Squeezed into a unit sphere, the shell is met short of the ray's nearest point to the centre.
        origin, rays = matrix @ self.position / SHELL_KM, _unit(rays @ matrix.T / SHELL_KM)
        nearest = origin - (rays @ origin)[..., None] * rays
        with np.errstate(invalid="ignore"):
            depth = np.where(rays @ origin < 0, np.sqrt(1 - np.sum(nearest**2, axis=-1)), np.nan)
        x, y, z = np.moveaxis((nearest - depth[..., None] * rays) / SHELL_KM, -1, 0)
        return np.stack([np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x)) % 360, depth])


class Orbit:
    """An arc of the orbit near apogee, from which the camera looks at a given Earth-fixed place at a given time."""

    def __init__(self, time: np.datetime64, place: FloatArray, sun: FloatArray, detector: str, platform_deg: float):
        place, sun = to_earth(time).inv().apply([place, sun])
        up = _unit(place)
        # The Sun lies aslant the detector, so that neither its rows nor its columns are symmetric in the dayglow.
        self.spin_axis = _turn(_unit(np.cross(up, sun)), up, 55.0)
        self._time, self._position = time, up * APOGEE_KM
        for _ in range(8):
            ahead = Pose(time, self._position, self.spin_axis, platform_deg).boresight(detector, "lbhl")
            aimed = self._position + ahead * ((place - self._position) @ ahead)
            self._position = _unit(self._position + (place - aimed) * 8) * APOGEE_KM
            self.spin_axis = _unit(self.spin_axis - (self.spin_axis @ self._position) * self._position / APOGEE_KM**2)

    def position(self, times: ArrayLike) -> FloatArray:
        """J2000 positions in km. The spin axis is the orbit's normal."""
        seconds = (np.asarray(times) - self._time) / np.timedelta64(1, "s")
        return _turn(self._position, self.spin_axis, seconds * APOGEE_DEG_PER_S)
