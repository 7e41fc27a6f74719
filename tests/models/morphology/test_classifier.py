"""The starter, on cameras and pictures that it was not trained on."""

import numpy as np
import pytest
from sklearn.datasets import load_sample_images

from aurora_pipeline.errors import InputError
from aurora_pipeline.models.morphology.classifier import load_classifier
from aurora_pipeline.models.registry import STARTERS, Model, read_model
from aurora_pipeline.pictures import read_picture
from tests.skies import sky

STARTER = read_model(STARTERS / "morphology")


def judged(pictures):
    return load_classifier(STARTER)(list(pictures))


def shows_aurora(paths):
    said = judged(map(read_picture, sorted(paths)))
    return np.isin(said.label, ["arc", "diffuse", "discrete"]) & (said.sky == "clear")


def test_aurora_is_found_in_oaths_pictures(samples):
    assert shows_aurora((samples / "allsky/oath/images/cropped_scaled").iterdir()).sum() >= 8


def test_aurora_is_found_over_sodankyla(samples):
    assert shows_aurora((samples / "allsky/miracle-sod").glob("*.jpg")).tolist() == [True]


def test_colour_frames_of_longyearbyen_are_told_apart(samples):
    paths = sorted((samples / "allsky/longyearbyen-colour").iterdir())
    # Model-labelled: bright green forms; lamp-lit or twilit overcast; and a black frame.
    assert shows_aurora(paths[index] for index in (5, 7, 9, 10, 11)).all()
    assert judged(read_picture(paths[index]) for index in (2, 3, 15, 0)).sky.tolist() == [*["cloudy"] * 3, "unknown"]


def test_what_is_no_sky_is_unknown_and_has_no_probabilities():
    rng, stripes = np.random.default_rng(0), np.tile(np.arange(256) // 8 % 2 * 255, (256, 1))
    shut = rng.normal(2500, 12, (256, 256))
    made = [np.zeros((64, 64)), np.full((64, 64), 65535), shut, stripes, stripes ^ stripes.T]
    said = judged([*(each.astype(np.uint16) for each in made), *load_sample_images().images])
    assert said.label.tolist() == said.sky.tolist() == ["unknown"] * 7
    assert np.isnan(said.probabilities).all()


def test_a_saturated_sky_is_glare():
    assert judged([np.minimum(sky("cloudy") // 40, 255).astype(np.uint8)]).sky.tolist() == ["glare"]


def test_a_frames_answer_does_not_depend_on_its_company():
    pictures = [sky(form, seed) for seed in range(5) for form in ("arc", "cloudy")]
    np.testing.assert_allclose(judged(pictures).probabilities[9], judged(pictures[9:]).probabilities[0], atol=1e-4)


def test_weights_that_do_not_fit_are_refused():
    with pytest.raises(InputError, match="do not fit"):
        load_classifier(Model.of(STARTER.card, {"weight": np.zeros(3)}))
