import numpy as np
import pytest

from aurora_pipeline.dial import Dial, mlt_difference
from aurora_pipeline.simulate.substorm_camera import Camera, frame_minutes
from aurora_pipeline.simulate.substorm_sky import Climate, Sky


def test_onsets_lie_where_liou_found_them():
    onsets = [each for seed in range(25) for each in Sky(1440, seed).onsets]
    # The medians of his northern list are 22.88 h and 66.1 degrees.
    assert np.median([mlt_difference(each.mlt, 22.88) for each in onsets]) == pytest.approx(0, abs=0.35)
    assert np.median([each.mlat for each in onsets]) == pytest.approx(66.1, abs=0.8)


@pytest.mark.parametrize("seed", range(4))
def test_a_substorm_starts_at_its_stated_place_and_spreads_polewards(seed):
    sky = Sky(60, seed, Climate(decoys_per_hour=0), onset_minutes=[20])
    (onset,) = sky.onsets
    mlat, mlt = Dial().coordinates()
    before, first, later = (sky.radiance(minute, mlat, mlt) for minute in (20, 20.7, 35))
    brightest = np.unravel_index((first - before).argmax(), mlat.shape)
    assert mlat[brightest] == pytest.approx(onset.mlat, abs=0.6)
    assert mlt_difference(mlt[brightest], onset.mlt) == pytest.approx(0, abs=0.2)
    assert mlat[later > 0.4 * later.max()].max() > onset.mlat + 4


def test_a_frame_does_not_depend_on_which_others_are_drawn():
    sky = Sky(200, 3)
    np.testing.assert_allclose(sky.draw([10, 90, 150])[1], sky.draw(90)[0], rtol=1e-4, atol=1e-6)


def test_a_day_holds_every_kind_of_hard_negative():
    kinds = {each.kind for each in Sky(2880, 0).brightenings}
    assert kinds >= {"pseudo-breakup", "poleward intensification", "intensification", "drifting patch", "compression"}


def test_imagers_have_gaps_gain_changes_and_partial_views():
    mlat, mlt = Dial(21).coordinates()
    films = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        films.append(Camera(rng, mlat, mlt, 4.0).film(Sky(300, seed), frame_minutes(rng, 0, 300, 184)))
    shares = [np.isfinite(each.frames[:, mlat >= 50]).mean() for each in films]
    assert min(shares) < 0.5 < 0.95 < max(shares)
    assert any(np.diff(each.minutes).max() > 10 for each in films)
    assert any(np.ptp(each.setup) for each in films)
