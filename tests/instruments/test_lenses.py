import numpy as np
import pytest
from scipy.io import readsav

from aurora_pipeline.errors import InputError
from aurora_pipeline.geometry.lens import angles, direction, footprints
from aurora_pipeline.geometry.sight import degrees_between
from aurora_pipeline.geometry.stars import sky_objects
from aurora_pipeline.instruments.lenses import read_skymap
from tests.cameras import ATHABASCA_SKYMAP, GAKONA_SKYMAP

pytestmark = pytest.mark.filterwarnings("ignore:Not able to verify number of bytes")


@pytest.mark.parametrize("name", [GAKONA_SKYMAP, ATHABASCA_SKYMAP])
@pytest.mark.parametrize("layer", range(3))
def test_lens_gives_back_a_real_skymaps_angles_and_each_layer(samples, name, layer):
    fields = readsav(samples / name)["skymap"][0]
    height, high = fields["FULL_MAP_ALTITUDE"][layer] / 1000, fields["FULL_ELEVATION"] > 10
    lens = read_skymap(samples / name, float(height)).lens
    assert (
        degrees_between(lens.directions, direction(fields["FULL_AZIMUTH"], fields["FULL_ELEVATION"]))[high].max() < 0.1
    )
    for ours, key in zip(
        footprints(lens.directions, lens.lat, lens.lon, height), ("LATITUDE", "LONGITUDE"), strict=True
    ):
        corners = fields[f"FULL_MAP_{key}"][layer]
        centres = (corners[1:, 1:] + corners[1:, :-1] + corners[:-1, 1:] + corners[:-1, :-1]) / 4
        assert np.abs(ours - centres)[high].max() < 0.01


def test_a_height_above_the_skymaps_layers_follows_the_lines_of_sight(samples):
    lens = read_skymap(samples / GAKONA_SKYMAP, 250).lens
    azimuth, elevation = angles(lens.directions)
    north = (np.abs(azimuth - 180) > 179) & (elevation > 10)
    arcs = 90 - elevation[north] - np.degrees(np.arcsin(np.cos(np.radians(elevation[north])) * 6386 / 6636))
    np.testing.assert_allclose(footprints(lens.directions[north], lens.lat, lens.lon, 250)[0], 62.41 + arcs, atol=0.02)


def test_gakonas_stars_are_predicted_at_their_pixels(samples):
    lens = read_skymap(samples / GAKONA_SKYMAP).lens
    sky = sky_objects(lens.lat, lens.lon, np.datetime64("2011-01-06T17:00:33"))
    for star, pixel in {"Arcturus": (188, 103), "Vega": (105, 66), "Capella": (73, 199)}.items():
        np.testing.assert_allclose(np.ravel(lens.pixel(*sky[star])), pixel, atol=1)


def test_the_2023_skymap_gives_its_own_site_and_camera(samples):
    skymap = read_skymap(samples / ATHABASCA_SKYMAP)
    assert (skymap.lens.lat, skymap.lens.lon - 360) == pytest.approx((54.603, -113.644), abs=0.001)
    assert skymap.imager == "themis02"


def test_a_skymap_that_contradicts_itself_is_refused(samples, tmp_path):
    content = (samples / GAKONA_SKYMAP).read_bytes()
    metres, kilometres = (np.array([90, 110, 150]) * scale for scale in (1000, 1))
    (tmp_path / "a.sav").write_bytes(
        content.replace(metres.astype(">f4").tobytes(), kilometres.astype(">f4").tobytes())
    )
    with pytest.raises(InputError, match="disagree"):
        read_skymap(tmp_path / "a.sav")
