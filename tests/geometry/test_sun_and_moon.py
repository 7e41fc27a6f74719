import pytest

from aurora_pipeline.geometry.sky import look_angles, moon_position, sun_elevation, sun_position


def test_the_sun_stands_at_the_earths_tilt_over_the_pole_at_the_solstice():
    assert sun_elevation(90, 0, "2011-06-21T17:16") == pytest.approx(23.44, abs=0.02)


def test_the_moon_covers_the_sun_in_the_eclipse_over_longyearbyen():
    time = "2015-03-20T10:12"
    sun = look_angles(sun_position(time), 78.22, 15.63)
    assert look_angles(moon_position(time), 78.22, 15.63) == pytest.approx(sun, abs=0.05)
    assert sun[1] == pytest.approx(11, abs=0.5)
