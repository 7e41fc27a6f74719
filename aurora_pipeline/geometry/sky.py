"""Earth's rotation, and the Sun and Moon, from ERFA's series. Good to about 0.02 degree; needs no downloads."""

import erfa
import numpy as np
from numpy.typing import ArrayLike

from ..arrays import FloatArray

J2000 = np.datetime64("2000-01-01T12:00:00")
AU_KM = erfa.DAU / 1000


def _days(times: ArrayLike) -> FloatArray:
    # UTC stands in for UT1 and TT: a minute moves the Moon by 0.01 degree.
    return (np.asarray(times, dtype="datetime64[ms]") - J2000) / np.timedelta64(1, "D")


def earth_rotation(times: ArrayLike) -> FloatArray:
    """Matrices (..., 3, 3) that turn J2000 vectors into Earth-fixed ones."""
    days = _days(times)
    return erfa.rz(erfa.gmst82(erfa.DJ00, days), erfa.pmat76(erfa.DJ00, days))


def sun_position(times: ArrayLike) -> FloatArray:
    """The Sun's Earth-fixed position (..., 3) in km."""
    earth = erfa.plan94(erfa.DJ00, _days(times), 3)["p"]
    return erfa.rxp(earth_rotation(times), -earth * AU_KM)


def moon_position(times: ArrayLike) -> FloatArray:
    """The Moon's Earth-fixed position (..., 3) in km."""
    return erfa.rxp(earth_rotation(times), erfa.moon98(erfa.DJ00, _days(times))["p"] * AU_KM)


def earth_fixed(lat: ArrayLike, lon: ArrayLike, height_km: ArrayLike = 0.0) -> FloatArray:
    """Earth-fixed position (..., 3) in km of geodetic places."""
    with np.errstate(invalid="ignore"):
        return erfa.gd2gc(erfa.WGS84, np.radians(lon), np.radians(lat), np.multiply(height_km, 1000.0)) / 1000


def look_angles(position: FloatArray, lat: ArrayLike, lon: ArrayLike) -> tuple[FloatArray, FloatArray]:
    """Azimuth (east of north) and elevation in degrees of Earth-fixed positions, seen from the ground."""
    x, y, z = np.moveaxis(position - earth_fixed(lat, lon), -1, 0)
    phi, lam = np.radians(lat), np.radians(lon)
    outward = x * np.cos(lam) + y * np.sin(lam)
    east = y * np.cos(lam) - x * np.sin(lam)
    north = z * np.cos(phi) - outward * np.sin(phi)
    up = z * np.sin(phi) + outward * np.cos(phi)
    return np.degrees(np.arctan2(east, north)) % 360, np.degrees(np.arctan2(up, np.hypot(east, north)))


def sun_elevation(lat: ArrayLike, lon: ArrayLike, times: ArrayLike) -> FloatArray:
    """Degrees above the horizon, without refraction; the solar zenith angle is 90 minus this."""
    return look_angles(sun_position(times), lat, lon)[1]


def moon_elevation(lat: ArrayLike, lon: ArrayLike, times: ArrayLike) -> FloatArray:
    """Degrees above the horizon, without refraction."""
    return look_angles(moon_position(times), lat, lon)[1]
