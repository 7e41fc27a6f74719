"""Morphology at full size, on the real frames of Ny-Alesund. Pretrained weights come from the Hugging Face hub."""

from pathlib import Path

import pytest

from aurora_pipeline.models.registry import Registry
from aurora_pipeline.pipeline.morphology import learn
from tests.skies import job_for

pytestmark = pytest.mark.acceptance
SKIES = Path(__file__).parents[2] / "docs/data/starter-skies.csv"


def test_the_fast_recipe_reaches_its_target_and_beats_the_ridge_baseline(samples, workspace):
    job = job_for(workspace, samples / "allsky/nya", skies=SKIES, sky_pictures=samples / "allsky", baseline=True)
    result = learn.evaluate(Registry(workspace, "morphology").get("starter"), job)
    assert (result["frames"], result["unknown"]) == (612, 0)
    assert result["accuracy"] >= 0.84 and result["macro_f1"] >= 0.79
    assert 0.72 < result["baseline"]["accuracy"] < result["accuracy"] - 0.03
    assert result["calibration_error"] < 0.06 and result["sky"]["accuracy"] > 0.85
