import numpy as np
import pytest

from aurora_pipeline.models.substorms.views import nightside_view
from aurora_pipeline.models.substorms.visual_maps import fixation_map, surrogate_maps
from aurora_pipeline.models.substorms.windows import Levelled, window_frames
from tests.substorm_scenes import scene


def test_fixations_add_up_under_a_gaussian():
    drawn = fixation_map(np.array([100, 100, 170.0]), np.array([190, 190, 60.0]), sigma_deg=2)
    assert (drawn[190, 100], drawn[60, 170]) == pytest.approx((1, 0.5))
    assert drawn[190, 106] == pytest.approx(np.exp(-0.5), rel=1e-3)  # six cells are two degrees


def test_the_surrogate_lights_up_at_an_onset_and_not_before():
    minutes, view = np.arange(0, 16, 2.0), nightside_view()
    grid, truth = scene([9], minutes)
    maps = surrogate_maps(
        Levelled.of(view.take(grid.radiance.values)), window_frames(minutes, np.zeros(8)), view
    ).numpy()
    assert maps[3].max() < 0.6 and maps[5].max() > 0.9
    assert view.mlat.ravel()[maps[5].argmax()] == pytest.approx(truth.mlat[0], abs=1.5)
    assert view.mlt.ravel()[maps[5].argmax()] == pytest.approx(truth.mlt[0], abs=0.5)
