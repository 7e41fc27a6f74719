import numpy as np
import pytest
from PIL import Image

from aurora_pipeline.dial import Dial
from aurora_pipeline.geometry.pointing import UVI_FIELD, uvi_view
from aurora_pipeline.instruments.fuv import Dials, Frame, contrast, despike, pixel_noise, to_dial
from tests.polar import ENTRY, observe

NOISE = np.random.default_rng(0).normal(0, 5, UVI_FIELD.shape).astype(np.float32)


def frame(image, index=1, platform_deg=0.6):
    pose = observe().pose(index)
    view = uvi_view(pose.time, pose.position, pose.spin_axis, platform_deg, "secondary", "lbhl")
    return Frame(pose.time, np.where(UVI_FIELD, image, np.nan).astype(np.float32), view, 0, {"source_file": "a"})


def spot(row, column, sigma):
    rows, columns = np.indices(UVI_FIELD.shape)
    return np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / 2 / sigma**2).astype(np.float32)


def test_particle_hits_and_tracks_go_but_a_small_onset_stays():
    clean = NOISE + 2000 * spot(100, 100, 1.5)
    hit = clean.copy()
    hit[30, 40], hit[60, 50:58], hit[150:156, 70] = 5000, 900, 900
    assert pixel_noise(hit) == pytest.approx(5, rel=0.1)
    assert np.abs(despike(hit, 5) - clean).max() < 30


def test_real_uvi_frames_are_not_taken_for_dark_and_keep_their_light(samples):
    paths = list((samples / "uvi/raw-frames").glob("*.bmp"))
    assert paths
    for path in paths:
        image = np.where(UVI_FIELD, np.array(Image.open(path).convert("L"), dtype=np.float32), np.nan)
        clean = despike(image, pixel_noise(image))
        assert contrast(clean) > 3 * pixel_noise(image)
        assert np.nansum(clean) > 0.99 * np.nansum(image)


@pytest.mark.parametrize("image", [NOISE + 300, NOISE * 0, NOISE * np.nan], ids=["noise", "zeros", "fill"])
def test_a_frame_without_signal_is_left_out_and_counted(image):
    dials = Dials(ENTRY)
    dials.add(frame(image))
    assert dials.streams("count") == {}
    assert dials.notes("x") == ["uvi x: frames left out: 1 dark or empty"]


@pytest.mark.parametrize("gains, kept", [((1, 1, 0.1, 1, 1), 4), ((0.1, 0.1, 1, 1, 1), 5), ((1, 1, 1, 0.1, 0.1), 5)])
def test_a_dropout_is_left_out_but_not_the_quiet_before_or_after_a_brightening(gains, kept):
    dials = Dials(ENTRY)
    for index, gain in enumerate(gains):
        dials.add(frame(NOISE + 1000 * gain * spot(150, 100, 15), index))
    assert dials.streams("count")["N"].sizes["time"] == kept


def test_a_frame_of_space_or_of_the_other_hemisphere_gives_no_dial():
    assert to_dial(frame(NOISE, platform_deg=30), Dial(), "N", 120.0) is None
    assert to_dial(frame(NOISE), Dial(), "S", 120.0) is None


def test_slanted_aurora_is_dimmed_to_what_would_be_seen_from_above():
    _, _, view_cosine = observe().pose(1).ground("secondary", "lbhl", 205, 100)
    assert view_cosine < 0.85
    dial = to_dial(frame(100 * spot(205, 100, 4)), Dial(), "N", 120.0)
    assert np.nanmax(dial) == pytest.approx(100 * view_cosine * np.exp(0.061 * (1 / view_cosine - 1)), rel=0.03)
