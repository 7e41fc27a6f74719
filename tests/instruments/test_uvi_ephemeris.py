import numpy as np
import pytest

from aurora_pipeline.archive.patterns import identify
from aurora_pipeline.instruments.uvi_ephemeris import Ephemeris
from aurora_pipeline.simulate.uvi_files import write_days
from tests.polar import ENTRY, file_of

ZERO = np.datetime64("1997-05-01T23:00", "ms")
MINUTES, TENS = np.arange(60.0), np.arange(0.0, 60, 10)


def at(minutes):
    return ZERO + (np.asarray(minutes) * 60_000).astype("timedelta64[ms]")


def write(folder, product, minutes, **variables):
    write_days(folder, product, at(minutes), {name: np.asarray(each, float) for name, each in variables.items()})


def orbit(minutes, z=50_000):
    return np.stack([100 * minutes, 0 * minutes, z + 0 * minutes], axis=1)


def ephemeris(folder):
    return Ephemeris([identify(path, ENTRY) for path in folder.rglob("*.cdf")])


def state(folder, *minutes):
    return ephemeris(folder).state(at(minutes), np.full(len(minutes), 36.8))


def test_predictions_stand_in_only_for_definitive_fill_and_gaps(tmp_path):
    definitive = orbit(MINUTES)
    definitive[10] = -1e31
    kept = (MINUTES < 30) | (MINUTES > 40)
    write(tmp_path, "or_def", MINUTES[kept], GCI_POS=definitive[kept])
    write(tmp_path, "or_pre", MINUTES, GCI_POS=orbit(MINUTES, z=50_100))
    write(tmp_path, "at_def", TENS, GCI_R_ASCENSION=0 * TENS, GCI_DECLINATION=0 * TENS)
    found = state(tmp_path, 5.5, 10.5, 35.5)
    assert found.position == pytest.approx(np.array([[550, 0, 50_000], [1050, 0, 50_100], [3550, 0, 50_100]]))
    assert list(found.source) == ["definitive", "predicted", "predicted"]


def test_a_days_last_samples_reach_midnight_but_no_further(tmp_path):
    write(tmp_path, "or_pre", MINUTES, GCI_POS=orbit(MINUTES))
    write(tmp_path, "at_pre", TENS, GCI_R_ASCENSION=2 + 0 * TENS, GCI_DECLINATION=0.5 + 0 * TENS)
    found = state(tmp_path, 59.5, 61, -1)
    assert found.position[0] == pytest.approx([5950, 0, 50_000])
    assert found.spin_axis[0] == pytest.approx([-0.3652, 0.7980, 0.4794], abs=1e-4)
    assert np.isnan(found.position[1:]).all() and np.isnan(found.spin_axis[1:]).all()


def test_right_ascension_through_zero_is_steady_and_a_manoeuvre_is_not_papered_over_by_predictions(tmp_path):
    write(tmp_path, "at_def", TENS, GCI_R_ASCENSION=[6.283, 0.0002, 0.0002, 0.1, 0.1, 0.1], GCI_DECLINATION=0 * TENS)
    write(tmp_path, "at_pre", TENS, GCI_R_ASCENSION=0 * TENS, GCI_DECLINATION=0 * TENS)
    steady, turning = state(tmp_path, 5, 25).spin_axis
    assert steady == pytest.approx([1, 0, 0], abs=1e-4)
    assert np.isnan(turning).all()


def test_the_platform_is_in_radians_and_unknown_in_slews_and_beside_impossible_values(tmp_path):
    angles = np.radians(np.where(MINUTES <= 20, 1.0, -2.0))
    angles[40] = 4.0
    write(tmp_path, "pa_def", MINUTES, DSP_ANGLE=angles)
    found = state(tmp_path, 19.5, 19.9, 20.5, 21.5, 40.5).platform_deg
    assert found == pytest.approx([1, np.nan, np.nan, -2, np.nan], nan_ok=True)


def test_a_damaged_file_is_named_and_its_stand_in_used(tmp_path):
    for product in ("or_def", "or_pre"):
        write(tmp_path, product, MINUTES, GCI_POS=orbit(MINUTES))
    file_of(tmp_path, "or_def").write_bytes(b"")
    assert [each.file for each in ephemeris(tmp_path).skipped] == [str(file_of(tmp_path, "or_def"))]
    assert ephemeris(tmp_path).lacking() == ["attitude", "platform"]
    assert np.isfinite(state(tmp_path, 5).position).all()
