from datetime import datetime, timedelta, timezone

import aacgmv2
import numpy as np
import pytest

from aurora_pipeline.dial import mlt_difference
from aurora_pipeline.errors import UsageError
from aurora_pipeline.geometry.magnetic import to_geodetic, to_magnetic, to_mlon, to_mlt


@pytest.mark.parametrize("seed", range(5))
def test_places_agree_with_aacgmv2_called_one_by_one(seed):
    rng = np.random.default_rng(seed)
    time = datetime(1996, 1, 1) + timedelta(seconds=int(rng.integers(9e8)))
    lat, lon = rng.uniform(55, 89, 20) * rng.choice([-1, 1], 20), rng.uniform(-180, 360, 20)
    mlat, mlon = to_magnetic(lat, lon, 110, time)
    mlt = to_mlt(mlon, time)
    expected = np.array([aacgmv2.get_aacgm_coord(*place, 110, time) for place in zip(lat, lon, strict=True)])
    np.testing.assert_allclose(mlat, expected[:, 0], atol=1e-6)
    assert np.abs(mlt_difference(mlt, expected[:, 2])).max() < 1e-3
    np.testing.assert_allclose(to_geodetic(mlat, to_mlon(mlt, time), 110, time)[0], lat, atol=0.1)


def test_mlt_advances_with_the_clock_in_any_order_of_calls():
    mlt = {hour: float(to_mlt(-25.7, datetime(1997, 12, 30, hour))) for hour in (15, 5, 20, 10)}
    assert mlt_difference([mlt[10], mlt[15], mlt[20]], [mlt[5], mlt[10], mlt[15]]) == pytest.approx(5, abs=0.8)


def test_only_the_undefined_pixels_are_lost():
    lat, lon = [62.41, 7, np.nan, 62.41, 62.41], [-145.16, 0, 0, -1e31, -145.16]
    mlat, _ = to_magnetic(lat, lon, [110, 110, 110, 110, 2500], datetime(2011, 1, 6, 17))
    assert mlat[0] == pytest.approx(63.206, abs=1e-3)
    assert np.isnan(mlat[1:]).all()


def test_a_zone_is_honoured_and_an_impossible_year_refused():
    alaska = datetime(2030, 1, 1, 1, tzinfo=timezone(timedelta(hours=9)))
    assert to_magnetic(65, 212, 110, alaska) == to_magnetic(65, 212, 110, datetime(2029, 12, 31, 16))
    with pytest.raises(UsageError, match="2029"):
        to_magnetic(65, 212, 110, datetime(2030, 1, 1))
