import numpy as np
import pytest
from scipy import special

from aurora_pipeline.models.morphology.kernel import best_shifts, best_temperature


def test_the_temperature_that_made_the_labels_is_found():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(5000, 4))
    labels = rng.multinomial(1, special.softmax(scores / 0.4, axis=1)).argmax(1)
    assert best_temperature(scores, labels) == pytest.approx(0.4, rel=0.06)


def test_a_few_right_answers_do_not_give_certainty():
    labels = np.array([0, 1] * 4)
    scores = np.eye(2)[labels]
    # Laplace's rule of succession gives 9/10 after eight successes.
    assert special.expit(1 / best_temperature(scores, labels)) == pytest.approx(0.9, abs=0.01)


def test_a_bias_against_a_class_is_undone_and_an_absent_class_is_left_alone():
    rng = np.random.default_rng(0)
    logits = np.column_stack([rng.normal(size=(5000, 2)), np.full(5000, -30)])
    labels = rng.multinomial(1, special.softmax(logits, axis=1)).argmax(1)
    assert best_shifts(logits - [1, 0, 0], labels, 1) == pytest.approx([0.5, -0.5, 0], abs=0.05)
