"""Simulated white-light all-sky frames. Levels and noise follow real THEMIS frames from Gakona and Gillam."""

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from ..arrays import Array, FloatArray
from ..geometry.lens import angles, fisheye_directions
from ..geometry.stars import STARS, star_angles

SIZE = 256
EARTH_KM = 6371.0
DARK, READ_NOISE, GAIN = 2500.0, 20.0, 1.3  # counts; GAIN is the variance that one count of light adds
AIRGLOW, ZEROTH_MAGNITUDE, OVERCAST = 300.0, 5000.0, 1100.0
# An arc is a curtain with a sharp lower border, which fades upwards.
CURTAIN_KM = np.array([102, 106, 110, 114, 119, 125, 132, 140, 150, 162])
CURTAIN_LIGHT = np.array([0.3, 0.9, 1.0, 0.9, 0.8, 0.7, 0.55, 0.4, 0.28, 0.15]) / 5.98
SCENES = ("arc", "clear", "cloudy")


class SimulatedCamera:
    """One camera under one night's sky. Its arc lies along `arc_bearing_deg`, clockwise from east."""

    def __init__(self, lat: float, lon: float, lens: dict[str, Any], arc_bearing_deg: float = 0, seed: int = 0) -> None:
        self.lat, self.lon, self.lens = lat, lon, lens
        self.random = np.random.default_rng(seed)
        azimuth, elevation = angles(fisheye_directions((SIZE, SIZE), SIZE, **lens))
        around = np.linspace(0, 360, 241)
        trees = 2 + 6 * self.random.random(len(around)) ** 4
        self.sky = elevation > np.interp(azimuth, around, trees)
        self.elevation, self.bearing = np.radians(elevation[self.sky]), np.radians(azimuth[self.sky] - arc_bearing_deg)
        self.vignetting = 0.4 + 0.6 * np.sin(self.elevation) ** 0.8
        self.clearness = np.exp(-0.12 / (np.sin(self.elevation) + 0.025))
        self.curtain = [self._beneath(height) for height in CURTAIN_KM]
        self.texture = gaussian_filter(self.random.standard_normal((128, 128)), 3, mode="wrap")
        self.texture /= self.texture.std()
        self.phases = self.random.uniform(0, 2 * np.pi, 3).astype(np.float32)
        count = 1500  # about as many as are brighter than the fifth magnitude
        faint = (
            self.random.uniform(0, 360, count),
            np.degrees(np.arcsin(self.random.uniform(-1, 1, count))),
            np.maximum(5 - self.random.exponential(0.9, count), 2.3),
        )
        self.stars = np.hstack([np.array(list(STARS.values())).T, faint])

    def _beneath(self, height_km: float) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Kilometres along and poleward of the arc at which pixels meet a height, and their slant path through it."""
        incidence = np.arcsin(np.cos(self.elevation) * EARTH_KM / (EARTH_KM + height_km))
        distance = (np.pi / 2 - self.elevation - incidence) * EARTH_KM
        along, across, slant = np.array(
            [distance * np.sin(self.bearing), distance * np.cos(self.bearing), 1 / np.cos(incidence)], np.float32
        )
        return along, across, slant

    def _pattern(self, x: FloatArray, y: FloatArray) -> FloatArray:
        return map_coordinates(self.texture, [y, x], order=1, mode="grid-wrap")

    def _arc(self, seconds: float) -> FloatArray:
        light = np.zeros(len(self.elevation), np.float32)
        first, second, third = self.phases + np.float32(seconds / 40)
        for (along, across, slant), share in zip(self.curtain, CURTAIN_LIGHT, strict=True):
            offset = across - 55 - 7 * np.sin(along / 130 + first) - 1.5 * np.sin(along / 31 - second)
            main = np.exp(-((offset / 11) ** 2)) * (1 + 0.2 * np.sin(along / 90 + third))
            light += np.float32(share) * slant * (main + 0.12 * np.exp(-(((offset + 20) / 70) ** 2)))
        return 2200 * light

    def _starlight(self, time: np.datetime64) -> FloatArray:
        azimuth, elevation = star_angles(self.stars[0], self.stars[1], self.lat, self.lon, time)
        turn = np.radians(self.lens["north_deg"] + (azimuth if self.lens["east"] == "right" else -azimuth))
        radius = self.lens["pixels_per_radian"] * np.radians(90 - elevation)
        row, column = (
            self.lens["zenith_row"] - radius * np.cos(turn),
            self.lens["zenith_column"] + radius * np.sin(turn),
        )
        flux = ZEROTH_MAGNITUDE * 10 ** (-0.4 * self.stars[2]) * (elevation > 0)
        points, _, _ = np.histogram2d(row, column, SIZE, [(-0.5, SIZE - 0.5)] * 2, weights=flux)
        return gaussian_filter(points, 0.6)[self.sky]

    def frame(self, scene: str, time: np.datetime64) -> Array:
        """Raw counts (256, 256) of one of SCENES."""
        if scene not in SCENES:
            raise ValueError(f"{scene!r} is not one of {', '.join(SCENES)}")
        seconds = time.astype("datetime64[s]").astype(int) % 86400
        if scene == "cloudy":
            along, across, _ = self._beneath(2.0)
            light = OVERCAST * (1 + 0.07 * self._pattern(2.5 * along + seconds / 40, 2.5 * across))
        else:
            above = AIRGLOW * self.curtain[0][2] + self._starlight(time) + (self._arc(seconds) if scene == "arc" else 0)
            light = above * self.clearness + 0.5 * above.mean() * (1 - self.clearness)
        picture = np.zeros((SIZE, SIZE))
        picture[self.sky] = light * self.vignetting
        picture = gaussian_filter(picture, 0.5) + 0.03 * picture.mean()
        noise = np.sqrt(READ_NOISE**2 + GAIN * picture) * self.random.standard_normal(picture.shape)
        return np.rint(DARK + picture + noise).clip(0, 65535).astype(np.uint16)
