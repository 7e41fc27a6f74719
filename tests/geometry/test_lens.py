import numpy as np
import pytest

from aurora_pipeline.geometry.lens import Lens, angles, direction, fisheye_directions, footprints
from aurora_pipeline.geometry.sky import earth_fixed, look_angles

FISHEYE = {"zenith_row": 50, "zenith_column": 80, "pixels_per_radian": 100 / np.pi, "north_deg": 0, "east": "left"}


@pytest.mark.parametrize(
    ("changes", "top", "left"),
    [
        ({}, 0, 90),
        ({"east": "right"}, 0, 270),
        ({"north_deg": 90}, 90, 180),
        ({"north_deg": 90, "east": "right"}, 270, 180),
    ],
)
def test_fisheye_turns_and_mirrors_as_declared(changes, top, left):
    azimuth, elevation = angles(fisheye_directions((101, 161), 256, **FISHEYE | changes))
    assert (azimuth[25, 80] + 1) % 360 - 1 == pytest.approx(top, abs=1e-6)
    assert azimuth[50, 55] == pytest.approx(left)
    assert [elevation[50, 80], elevation[25, 80], elevation[50, 55]] == pytest.approx([90, 45, 45])
    assert np.isnan(elevation[50, 10])


def test_footprints_are_seen_where_the_camera_looked():
    random = np.random.default_rng(0)
    for lat, lon, height in random.uniform((-89, -180, 80), (89, 360, 600), (30, 3)):
        azimuth, elevation = random.uniform((1, 0), (359, 89), (20, 2)).T
        places = earth_fixed(*footprints(direction(azimuth, elevation), lat, lon, height), height)
        np.testing.assert_allclose(look_angles(places, lat, lon), [azimuth, elevation], atol=0.002)


def test_a_ray_along_the_equator_follows_the_sine_rule():
    arc = 80 - np.degrees(np.arcsin(np.cos(np.radians(10)) * 6378.137 / 6488.137))
    assert footprints(direction(90, 10), 0, 20, 110) == pytest.approx((0, 20 + arc), abs=1e-6)


def test_a_reduced_lens_still_answers_in_pixels_of_the_full_frame():
    lens = Lens("fisheye", 60, 0, (101, 161), fisheye_directions((101, 161), 256, **FISHEYE)).reduced(50)
    rows, columns = lens.pixel([0, 90, 180], [45, 45, -20])
    np.testing.assert_allclose([rows[:2], columns[:2]], [[25, 50], [80, 55]], atol=1.1)
    assert np.isnan(rows[2])
