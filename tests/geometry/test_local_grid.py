from datetime import date, datetime

import aacgmv2
import numpy as np
import pytest
import xarray as xr

from aurora_pipeline.dial import Dial, mlt_difference
from aurora_pipeline.errors import UsageError
from aurora_pipeline.geometry import local_grid as module
from aurora_pipeline.geometry.lens import Lens, angles, fisheye_directions, footprints
from aurora_pipeline.geometry.local_grid import camera_on_dial, local_grid, regridding

WHEN = datetime(2014, 3, 1, 6)


def fisheye(lat, lon, px=256):
    middle = (px - 1) / 2
    shape = {"zenith_row": middle, "zenith_column": middle, "pixels_per_radian": px / np.pi}
    return Lens("fisheye", lat, lon, (px, px), fisheye_directions((px, px), px, north_deg=20, east="left", **shape))


def mapped(matrix, values):
    return (matrix @ np.nan_to_num(values).ravel()).reshape(round(matrix.shape[0] ** 0.5), -1)


@pytest.mark.parametrize(
    ("lat", "lon", "height", "hours"),
    [(56.35, -94.66, 110, 0.01), (-69.0, 39.58, 230, 0.01), (71.6, 112.0, 110, 0.01), (80.05, -86.42, 230, None)],
    ids=["over midnight", "south", "over longitude 180", "round the pole"],
)
def test_cells_hold_the_pixels_that_aacgmv2_puts_there(tmp_path, lat, lon, height, hours):
    lens, grid = fisheye(lat, lon), local_grid(lat, lon, height, 10, 128, date(2014, 3, 1))
    sky = angles(lens.directions)[1] > 0
    mlat, mlon = np.zeros((2, 256, 256))
    mlat[sky], mlon[sky], _ = aacgmv2.convert_latlon_arr(
        *footprints(lens.directions[sky], lat, lon, height), height, WHEN
    )
    matrix = regridding(grid, lens, tmp_path)
    assert np.nanmax(np.abs(mapped(matrix, mlat) - grid.axes[0][:, None])) < 0.05
    if hours:
        turn = np.angle(mapped(matrix, np.exp(1j * np.radians(mlon))), deg=True)
        assert np.nanmax(np.abs(mlt_difference(turn / 15, grid.axes[1] / 15))) < hours
    seen, elevation = np.isfinite(mapped(matrix, mlat)), grid.places[2]
    assert seen[elevation > 10.7].all()
    assert not seen[elevation < 9.7].any()


def test_sky_hidden_by_a_building_is_not_filled_in(tmp_path):
    lens, grid = fisheye(65, 20, 128), local_grid(65, 20, 110, 10, 64, date(2014, 3, 1))
    azimuth, elevation = angles(lens.directions)
    lens.directions[(np.abs(azimuth - 180) < 30) & (elevation < 40)] = np.nan
    seen = np.isfinite(mapped(regridding(grid, lens, tmp_path), np.ones((128, 128))))
    lat, lon, above = grid.places
    meridian = (np.abs(lon - 20) < 1) & (above > 12) & (above < 30)
    assert seen[meridian & (lat > 65)].all()
    assert not seen[meridian & (lat < 65)].any()


def test_geometry_is_kept_on_disk_and_made_again_if_damaged(tmp_path, monkeypatch):
    grid, made, weights = local_grid(65, 20, 110, 10, 32, date(2014, 3, 1)), [], module._weights
    monkeypatch.setattr(module, "_weights", lambda *arguments: made.append(1) or weights(*arguments))
    first = regridding(grid, fisheye(65, 20, 64), tmp_path)
    regridding(grid, fisheye(65, 20, 64), tmp_path)
    assert len(made) == 1
    (kept,) = tmp_path.rglob("*.npz")
    kept.write_bytes(kept.read_bytes()[:100])
    np.testing.assert_array_equal(regridding(grid, fisheye(65, 20, 64), tmp_path).toarray(), first.toarray())
    regridding(local_grid(65, 20, 230, 10, 32, date(2014, 3, 1)), fisheye(65, 20, 64), tmp_path)
    assert len(made) == 3


@pytest.mark.parametrize("size", [241, 1201])
@pytest.mark.parametrize("hemisphere", ["N", "S"])
def test_a_map_turns_with_the_earth_on_the_dial(hemisphere, size):
    sign, times = (1 if hemisphere == "N" else -1), [datetime(2014, 3, 10, 6), datetime(2014, 3, 10, 12)]
    mlat, mlon = np.sort(sign * np.linspace(62, 68, 61)), np.linspace(170, 190, 61)
    counts = np.broadcast_to(np.abs(mlat)[:, None], (2, 61, 61))
    grid = xr.Dataset(
        {"counts": (("time", "mlat", "mlon"), counts)},
        {"time": times, "mlat": mlat, "mlon": mlon},
        {"hemisphere": hemisphere},
    )
    dial = camera_on_dial(grid, size)
    for frame, time in zip(dial, times, strict=True):
        seen = frame.notnull().values
        offset = np.abs(mlt_difference(frame.mlt.values, aacgmv2.convert_mlt(180, time)[0]))
        assert offset[seen].max() < 0.72
        assert seen[(offset < 0.6) & (np.abs(np.abs(frame.mlat.values) - 65) < 2.8)].all()
        np.testing.assert_allclose(sign * frame.values[seen], frame.mlat.values[seen], atol=max(Dial(size).step, 0.06))
    xr.testing.assert_identical(camera_on_dial(grid.isel(time=1), size), dial.isel(time=[1]))


def test_a_camera_without_a_lens_cannot_be_put_on_the_dial():
    with pytest.raises(UsageError, match="no skymap or lens"):
        camera_on_dial(xr.Dataset())
