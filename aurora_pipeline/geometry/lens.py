"""Where each pixel of a ground camera looks. A direction is a unit vector: east, north, up."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import FloatArray
from ..pictures import reduced_shape, resize_picture
from .sight import degrees_between, lat_lon, shell_axes, unit
from .sky import earth_fixed

# A place further than this from every pixel's line of sight is not in the frame.
OUT_OF_VIEW_PIXELS = 2


def direction(azimuth: ArrayLike, elevation: ArrayLike) -> FloatArray:
    """Directions (..., 3) of azimuths east of north and elevations, in degrees."""
    around, above = np.radians(np.broadcast_arrays(azimuth, elevation))
    return np.stack([np.cos(above) * np.sin(around), np.cos(above) * np.cos(around), np.sin(above)], axis=-1)


def angles(directions: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Azimuth and elevation in degrees of directions (..., 3)."""
    east, north, up = np.moveaxis(directions, -1, 0)
    return np.degrees(np.arctan2(east, north)) % 360, np.degrees(np.arctan2(up, np.hypot(east, north)))


def footprints(directions: FloatArray, lat: float, lon: float, height_km: float) -> tuple[FloatArray, FloatArray]:
    """Geodetic latitude and longitude at which lines of sight from a station reach a height."""
    east, up = direction(-lon, 0.0), direction(90 - lon, lat)
    rays = directions @ np.stack([east, np.cross(up, east), up])
    station = earth_fixed(lat, lon)
    # Scaled by the shell's axes, the shell is the unit sphere.
    start, step = station / shell_axes(height_km), rays / shell_axes(height_km)
    a, b, c = np.sum(step**2, axis=-1), step @ start, start @ start - 1
    return lat_lon(station + rays * ((np.sqrt(b**2 - a * c) - b) / a)[..., None])


@dataclass(frozen=True, eq=False)
class Lens:
    """The lines of sight of one camera, on its frame or on an evenly reduced copy of it."""

    name: str
    lat: float
    lon: float
    frame_shape: tuple[int, int]  # of the frames that it describes
    directions: FloatArray  # (row, column, 3); NaN where a pixel sees no sky

    @cached_property
    def digest(self) -> str:
        """Changes when any line of sight does."""
        return hashlib.sha256(self.directions.tobytes() + repr((self.lat, self.lon)).encode()).hexdigest()

    def reduced(self, px: int) -> "Lens":
        """The same lens with at most `px` pixels on its shorter side."""
        if min(self.directions.shape[:2]) <= px:
            return self
        directions = unit(resize_picture(self.directions, reduced_shape(self.frame_shape, px)))
        return Lens(self.name, self.lat, self.lon, self.frame_shape, directions)

    def pixel(self, azimuth: ArrayLike, elevation: ArrayLike) -> tuple[FloatArray, FloatArray]:
        """Row and column in the full frame of each place in the sky, to the nearest pixel of the lens; or NaN."""
        wanted = direction(azimuth, elevation).reshape(-1, 3)
        known = np.nan_to_num(self.directions).reshape(-1, 3)
        nearest = np.array([np.argmax(known @ each) for each in wanted], dtype=int)
        index = np.stack(np.unravel_index(nearest, self.directions.shape[:2]), axis=-1)
        places = (index + 0.5) * np.divide(self.frame_shape, self.directions.shape[:2]) - 0.5
        reach = OUT_OF_VIEW_PIXELS * 180 / min(self.directions.shape[:2])
        places[~(degrees_between(known[nearest], wanted) < reach)] = np.nan
        return places[:, 0], places[:, 1]


def fisheye_directions(
    frame_shape: tuple[int, int],
    px: int,
    *,
    zenith_row: float,
    zenith_column: float,
    pixels_per_radian: float,
    north_deg: float,
    east: str,
) -> FloatArray:
    """The directions of an equidistant lens, on the frame reduced to at most `px` on its shorter side."""
    shape = reduced_shape(frame_shape, min(px, *frame_shape))
    rows, columns = ((np.arange(new) + 0.5) * old / new - 0.5 for old, new in zip(frame_shape, shape, strict=True))
    up, right = zenith_row - rows[:, None], columns[None, :] - zenith_column
    clockwise = np.degrees(np.arctan2(right, up)) - north_deg
    elevation = 90 - np.degrees(np.hypot(up, right) / pixels_per_radian)
    return direction(clockwise if east == "right" else -clockwise, np.where(elevation >= 0, elevation, np.nan))
