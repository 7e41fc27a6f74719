import numpy as np
import pytest

from aurora_pipeline.dial import Dial, mlt_difference
from aurora_pipeline.models.substorms.views import dial_view, nightside_view


def test_sectors_are_night_dawn_noon_and_dusk_and_rings_are_ten_degrees():
    view = dial_view()
    middles = [round(float(np.median((view.mlt.ravel()[each] + 3) % 24 - 3))) for each in view.sectors]
    assert sorted(middles) == [0, 6, 12, 18]
    for sector, middle in zip(view.sectors, middles, strict=True):
        assert np.abs(mlt_difference(view.mlt.ravel()[sector], middle)).max() == pytest.approx(3)
    for ring, low in zip(view.rings, (80, 70, 60, 50), strict=True):
        assert np.percentile(view.mlat.ravel()[ring], [0, 100]) == pytest.approx([low, low + 10], abs=0.05)
    inside = np.flatnonzero(view.mlat >= 50)
    assert np.array_equal(np.sort(np.concatenate(view.rings)), inside)
    assert np.array_equal(np.sort(np.concatenate(view.sectors)), inside[inside != 120 * 241 + 120])


@pytest.mark.parametrize("size", [121, 241, 363])
def test_the_nightside_keeps_places_whatever_the_dials_size(size):
    mlat, mlt = Dial(size).coordinates()
    view = nightside_view()
    taken = view.take(np.stack([mlat, mlt_difference(mlt, 23)]))
    assert np.abs(taken[0] - view.mlat).max() < 0.35
    assert np.abs(taken[1] - mlt_difference(view.mlt, 23)).max() < 0.15


def test_unseen_stays_unseen_and_does_not_darken_its_neighbours():
    view = nightside_view()
    (taken,) = view.take(np.where(Dial().coordinates()[1] > 12, 5.0, np.nan)[None])
    assert np.isnan(taken[view.mlt < 12]).all()
    assert (taken[view.mlt > 12] == 5).all()
