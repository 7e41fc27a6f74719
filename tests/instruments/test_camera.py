from datetime import datetime

import aacgmv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from aurora_pipeline.geometry.local_grid import camera_on_dial
from aurora_pipeline.grids import read_grid, write_grid
from aurora_pipeline.pictures import read_picture
from tests.cameras import SODANKYLA, SODANKYLA_FRAME, batches_of, brightest_place, entry_with, grid_files

SITE = {"lat": 69.0, "lon": 19.0}
LENS = {"zenith_row": 40, "zenith_column": 60, "pixels_per_radian": 25, "north_deg": 0, "east": "right"}
DOWN, RIGHT = np.mgrid[-40:40, -60:60]
AZIMUTH, ELEVATION = np.degrees(np.arctan2(RIGHT, -DOWN)) % 360, 90 - np.degrees(np.hypot(DOWN, RIGHT) / 25)
GREY = np.full((80, 120), 100, np.uint8)


def camera(folder, pattern="%Y%m%d_%H%M%S.*", station=(), **keys):
    files, platforms = {"frames": {"pattern": pattern}}, {"home": SITE | dict(station)}
    return entry_with(
        folder, "mine", reader="camera", files=files, platforms=platforms, grid={"cells": 64, "image_px": 40}, **keys
    )


def save(folder, name, picture=GREY):
    (folder / name).parent.mkdir(exist_ok=True)
    Image.fromarray(picture).save(folder / name)
    return folder / name


def angle_maps(folder, azimuth=AZIMUTH, elevation=ELEVATION, suffix="npy"):
    for name, values in {"az": azimuth, "el": elevation}.items():
        path, values = folder / f"{name}.{suffix}", np.where(ELEVATION > 0, values, 0)
        np.save(path, values) if suffix == "npy" else np.savetxt(
            path, values, delimiter="," if suffix == "csv" else " "
        )
    return {"maps": {"azimuth": f"az.{suffix}", "elevation": f"el.{suffix}"}}


@pytest.mark.parametrize(
    ("suffix", "colours", "lens"),
    [("png", (), "fisheye"), ("jpg", (3,), "npy"), ("tif", (), "csv"), ("png", (3,), "txt")],
)
def test_a_pixel_north_east_of_the_zenith_maps_north_east_of_the_station(tmp_path, suffix, colours, lens):
    picture = np.zeros((80, 120, *colours), np.uint8)
    picture[25, 75] = 255
    entry = camera(tmp_path, station={"fisheye": LENS} if lens == "fisheye" else angle_maps(tmp_path, suffix=lens))
    result = grid_files([save(tmp_path, f"20200101_200000.{suffix}", picture)], entry, tmp_path)
    write_grid(result.streams["colour" if colours else "white"], tmp_path / "a.nc")
    grid = read_grid(tmp_path / "a.nc")
    # 21.2 pixels are 48.6 degrees from the zenith, which at 110 km is 121 km away: 86 km each way.
    assert brightest_place(grid) == pytest.approx((69.77, 21.2), abs=0.25)
    assert grid.image.shape == (1, 40, 60, *colours)
    assert camera_on_dial(grid).shape == (1, 241, 241, *colours)


def test_a_spreadsheets_empty_cells_mark_pixels_without_sky(tmp_path):
    entry = camera(tmp_path, station=angle_maps(tmp_path, suffix="csv"))
    table = pd.DataFrame(np.where((ELEVATION > 0) & (DOWN < 0), ELEVATION, np.nan))
    table.to_csv(tmp_path / "el.csv", header=False, index=False, encoding="utf-8-sig", lineterminator="\r\n")
    grid = grid_files([save(tmp_path, "20200101_200000.png")], entry, tmp_path).streams["white"]
    seen = grid.glat.where(grid.counts[0].notnull())
    assert 68.5 < seen.min() < 69.3 and seen.max() > 73


def test_a_large_frame_is_mapped_where_a_small_one_is(tmp_path):
    picture = np.zeros((800, 1200), np.uint8)
    picture[245:256, 745:756] = 255
    lens = LENS | {"zenith_row": 400, "zenith_column": 600, "pixels_per_radian": 250}
    result = grid_files(
        [save(tmp_path, "20200101_200000.png", picture)], camera(tmp_path, station={"fisheye": lens}), tmp_path
    )
    assert brightest_place(result.streams["white"]) == pytest.approx((69.77, 21.2), abs=0.25)


def test_filters_are_gridded_apart_each_at_its_height(tmp_path):
    entry = camera(tmp_path, "{wavelength}/%Y%m%d_%H%M%S.png", {"fisheye": LENS}, wavelengths={"558": 110, "630": 230})
    result = grid_files(
        [save(tmp_path, f"{name}/20200101_200000.png") for name in ("0558", "0630", "0428")], entry, tmp_path
    )
    green, red = result.streams["558"], result.streams["630"]
    assert (green.wavelength, green.height_km, red.height_km) == ("558", 110, 230)
    assert red.zenith_mlat == pytest.approx(aacgmv2.get_aacgm_coord(69, 19, 230, datetime(2020, 1, 1))[0], abs=0.001)
    assert np.ptp(red.mlat.values) > 1.7 * np.ptp(green.mlat.values)
    (skipped,) = result.skipped
    assert "0428 has no height" in skipped.cause


def test_without_a_lens_none_is_invented(tmp_path):
    result = grid_files([save(tmp_path, "20200101_210000.png")], camera(tmp_path, timezone="Europe/Oslo"), tmp_path)
    grid = result.streams["white"]
    assert grid.time.values[0] == np.datetime64("2020-01-01T20:00")
    assert "counts" not in grid
    assert "placed at its zenith" in result.notes[0]


@pytest.mark.parametrize(
    ("lat", "lon", "hemisphere", "check"), [(-69, 39.6, "S", "ok"), (7, 0, "N", "too near the magnetic equator")]
)
def test_any_station_gives_a_grid(tmp_path, lat, lon, hemisphere, check):
    entry = camera(tmp_path, station={"lat": lat, "lon": lon, "fisheye": LENS})
    grid = grid_files([save(tmp_path, "20200101_200000.png")], entry, tmp_path).streams["white"]
    assert (grid.hemisphere, grid.pointing_check.item(), "counts" in grid) == (hemisphere, check, check == "ok")


def test_frames_of_changing_size_depth_and_colours_are_all_kept(tmp_path):
    pictures = [GREY, GREY[:79], GREY.astype(np.uint16) * 100, np.dstack([0 * GREY, GREY, 0 * GREY]), GREY[:, :80]]
    pictures[-1] = np.pad(pictures[-1][2:-2, 2:-2], 2)
    paths = [save(tmp_path, f"20200101_20000{index}.png", each) for index, each in enumerate(pictures)]
    image = grid_files(paths, camera(tmp_path, wavelengths={"5577": 110}), tmp_path).streams["5577"].image
    assert image.shape == (5, 40, 60)
    assert list(image[:, 20, 30]) == [100, 100, 10000, 100, 100]
    assert (image[4] == 100).sum() == 38 * 38


@pytest.mark.parametrize("shape", [(40, 60), (160, 240)])
@pytest.mark.parametrize("maps", [False, True])
def test_a_lens_is_not_used_on_frames_of_another_size(tmp_path, shape, maps):
    paths = [save(tmp_path, "20200101_200000.png"), save(tmp_path, "20200101_200100.png", np.ones(shape, np.uint8))]
    result = grid_files(paths, camera(tmp_path, station=angle_maps(tmp_path) if maps else {"fisheye": LENS}), tmp_path)
    grid = result.streams["white"]
    assert list(grid.pointing_check) == ["ok", "lens does not fit"]
    assert list(grid.counts.notnull().any(["mlat", "mlon"])) == [True, False]
    assert "lens does not fit" in result.notes[0]


@pytest.mark.parametrize(
    ("azimuth", "elevation", "cause"),
    [
        (np.radians(AZIMUTH), np.radians(ELEVATION), "radians"),
        (np.radians(AZIMUTH), ELEVATION, "radians"),
        (AZIMUTH, 90 - ELEVATION, "zenith angle"),
        (ELEVATION, AZIMUTH, "is it azimuth"),
        (AZIMUTH, None, "No such file"),
    ],
)
def test_mistaken_angle_maps_are_named_and_not_used(tmp_path, azimuth, elevation, cause):
    entry = camera(tmp_path, station=angle_maps(tmp_path, azimuth, ELEVATION if elevation is None else elevation))
    if elevation is None:
        (tmp_path / "el.npy").unlink()
    result = grid_files([save(tmp_path, f"20200101_20000{n}.png") for n in range(2)], entry, tmp_path)
    (skipped,) = result.skipped
    assert skipped.file.endswith("el.npy") and cause in skipped.cause
    assert list(result.streams["white"].pointing_check) == ["no lens"] * 2


def test_a_date_beyond_the_magnetic_model_is_named_and_skipped(tmp_path):
    result = grid_files([save(tmp_path, "20990101_200000.png")], camera(tmp_path), tmp_path)
    assert not result.streams
    assert "2099" in result.skipped[0].cause


def test_cadence_passes_over_a_damaged_frame_and_opens_no_needless_one(tmp_path):
    names = ["200000.png", "200020.png", "200040.png", "200100.png", "200100.tif"]
    paths = [save(tmp_path, f"20200101_{name}") for name in names]
    for index in (0, 2):
        paths[index].write_bytes(b"")
    result = grid_files(paths, camera(tmp_path), tmp_path, cadence_s=60)
    assert list(result.streams["white"].source_file) == [paths[1].name, paths[3].name]
    assert [each.file for each in result.skipped] == [str(paths[0])]


@pytest.mark.parametrize(("hours", "count"), [(1, 48), (6, 8), (24, 2)])
def test_a_sparse_archive_can_be_read_in_long_batches(tmp_path, hours, count):
    paths = [tmp_path / f"2020010{day}_{hour:02}3000.png" for day in (1, 2) for hour in range(24)]
    batches = batches_of(paths, camera(tmp_path, options={"batch_hours": hours}))
    assert len({batch.name for batch in batches}) == count
    assert all(batch.start <= file.start < batch.end for batch in batches for file in batch.files)


def test_real_ny_alesund_frames_keep_16_bits(samples, catalog, tmp_path):
    paths = sorted((samples / "allsky/nya/images").glob("nya6_20141020_19*"))
    grid = grid_files(paths, catalog.instrument("nya"), tmp_path).streams["5577"]
    assert (grid.image.shape, grid.image.dtype) == ((2, 128, 128), np.uint16)
    assert float(grid.image[0].mean()) == pytest.approx(np.mean(Image.open(paths[0])), abs=1)


def test_real_colour_frames_stay_whole(samples, tmp_path):
    paths = (samples / "allsky/longyearbyen-colour").glob("2014022522*")
    assert grid_files(paths, camera(tmp_path, "%Y%m%d%H%M%S.jpg"), tmp_path).streams["colour"].image.shape == (
        3,
        40,
        60,
        3,
    )


def test_real_sodankyla_arc_follows_a_magnetic_latitude(samples, tmp_path):
    grid = grid_files([samples / SODANKYLA_FRAME], entry_with(tmp_path, "miracle", **SODANKYLA), tmp_path).streams[
        "557"
    ]
    north = grid.counts[0].sel(
        mlat=slice(grid.zenith_mlat, None), mlon=slice(grid.zenith_mlon - 4, grid.zenith_mlon + 4)
    )
    ridge = north.idxmax("mlat")
    assert ridge.min() > grid.zenith_mlat + 0.5
    assert np.ptp(ridge.values) < 0.7


def test_a_fisheye_that_states_its_frame_maps_no_other_size(tmp_path):
    first = save(tmp_path, "20200101_200000.png")
    rows, columns = read_picture(first).shape
    second = save(tmp_path, "20200101_200100.png", np.ones((rows * 5 // 4, columns * 5 // 4), np.uint8))
    entry = camera(tmp_path, station={"fisheye": LENS | {"frame": [rows, columns]}})
    checks = grid_files([first, second], entry, tmp_path).streams["white"].pointing_check
    assert list(checks) == ["ok", "lens does not fit"]
