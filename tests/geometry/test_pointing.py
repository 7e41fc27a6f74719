import numpy as np
import pytest

from aurora_pipeline.geometry.magnetic import to_magnetic, to_mlt
from aurora_pipeline.geometry.pointing import uvi_view
from aurora_pipeline.geometry.sight import degrees_between, lat_lon, unit, zenith_cosine
from aurora_pipeline.geometry.sky import earth_fixed, earth_rotation, sun_elevation, sun_position
from aurora_pipeline.simulate.uvi_camera import Pose

# A worked example, computed apart from this project with the instrument team's chain of rotations.
EXAMPLE = Pose(np.datetime64("1997-01-10T03:00"), np.array([1e4, 5e3, 54e3]), np.array([np.cos(2), np.sin(2), 0]), 1.0)
BORESIGHT = [-0.176800, -0.056453, -0.982626]
ROWS, COLUMNS = [113, 60, 170], [99, 150, 40]
LAT, LON = [66.278, 85.991, 37.316], [263.652, 213.494, 268.945]


def view_of(pose, detector="secondary", band="lbhl"):
    return uvi_view(pose.time, pose.position, pose.spin_axis, pose.platform_deg, detector, band)


def test_uvi_reproduces_the_worked_example():
    view = view_of(EXAMPLE)
    assert earth_rotation(EXAMPLE.time).T @ view.axes[2] == pytest.approx(BORESIGHT, abs=1e-6)
    lat, lon = lat_lon(view.places(ROWS, COLUMNS, 120))
    assert lat == pytest.approx(LAT, abs=0.001)
    assert lon == pytest.approx(LON, abs=0.002)
    mlat, mlon = to_magnetic(lat, lon, 120, EXAMPLE.time)
    assert mlat == pytest.approx([75.844, 82.942, 48.571], abs=0.002)
    assert to_mlt(mlon, EXAMPLE.time) == pytest.approx([19.685, 11.596, 20.540], abs=0.002)


def test_the_simulated_camera_reproduces_it_too():
    assert EXAMPLE.boresight("secondary", "lbhl") == pytest.approx(BORESIGHT, abs=1e-6)
    lat, lon, _ = EXAMPLE.ground("secondary", "lbhl", ROWS, COLUMNS)
    assert lat == pytest.approx(LAT, abs=0.001)
    assert lon == pytest.approx(LON, abs=0.001)


@pytest.mark.parametrize("detector", ["primary", "secondary"])
@pytest.mark.parametrize("seed", range(10))
def test_pixels_of_any_pose_agree_with_the_simulated_camera_and_map_back(detector, seed):
    rng = np.random.default_rng(seed)
    up = unit(rng.normal(size=3))
    axis = unit(unit(np.cross(up, rng.normal(size=3))) + rng.normal(0, 0.01) * up)
    time = np.datetime64("1996-04-01") + np.timedelta64(rng.integers(12 * 365 * 86400), "s")
    pose = Pose(time, up * rng.uniform(12e3, 57e3), axis, rng.uniform(-2, 2))
    band, rows, columns = rng.choice(["lbhl", "lbhs"]), rng.uniform(0, 227, 200), rng.uniform(0, 199, 200)
    lat, lon, view_cosine = pose.ground(detector, band, rows, columns)
    steep, view = view_cosine > 0.2, view_of(pose, detector, band)
    places = view.places(rows, columns, 120)[steep]
    assert degrees_between(places, earth_fixed(lat, lon, 120)[steep]).max() < 0.002
    assert view.pixels(places) == pytest.approx(np.stack([rows, columns])[:, steep], abs=1e-6)
    assert zenith_cosine(places, view.position) == pytest.approx(view_cosine[steep], abs=0.01)
    elevation = np.degrees(np.arcsin(zenith_cosine(places, sun_position(time))))
    assert elevation == pytest.approx(sun_elevation(lat, lon, time)[steep], abs=0.2)


@pytest.mark.parametrize("platform_deg", [20, 180])
def test_rays_that_miss_the_earth_or_point_away_have_no_place(platform_deg):
    view = view_of(Pose(EXAMPLE.time, EXAMPLE.position, EXAMPLE.spin_axis, platform_deg))
    assert np.isnan(lat_lon(view.places(ROWS, COLUMNS, 120))).all()
