import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score

from aurora_pipeline.models.arcs.boxes import Found, join, suppress
from aurora_pipeline.models.arcs.scores import event_scores, position_scores, threshold_curves

LEFT, RIGHT = [-8.0, -10, -4, 10], [4.0, -10, 8, 10]


def found(*rows):
    return Found(np.array([box for box, _ in rows]).reshape(-1, 4), np.array([score for _, score in rows]))


def test_event_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.random(200) < 0.3
    scores = (0.1 + 0.6 * rng.random(200) + 0.25 * truth).round(1)
    ours = event_scores(truth, scores, 0.5)
    assert ours["ap"] == pytest.approx(average_precision_score(truth, scores), abs=1e-4)
    assert ours["f1"] == pytest.approx(f1_score(truth, scores >= 0.5), abs=1e-4)


def test_undefined_scores_are_null_not_zero():
    scores = event_scores([False, False], [0.0, 0.1], 0.5)
    assert (scores["precision"], scores["recall"], scores["ap"], scores["accuracy"]) == (None, None, None, 1)


def test_a_second_box_on_one_arc_is_false_and_an_unfound_arc_lowers_ap():
    truth = [np.array([LEFT, RIGHT]), np.array([LEFT]), np.zeros((0, 4))]
    boxes = [found((LEFT, 0.9), (LEFT, 0.8), (RIGHT, 0.7)), found(), found((LEFT, 0.2))]
    scores = position_scores(truth, boxes, 0.5)
    assert (scores["found"], scores["false"], scores["missed"]) == (2, 1, 1)
    assert scores["ap"] == pytest.approx((1 + 2 / 3) / 3, abs=1e-4)


def test_suppression_keeps_the_best_box_of_each_arc():
    assert suppress(found((LEFT, 0.6), ([-8, -9, -4, 10], 0.9), (RIGHT, 0.5))).scores.tolist() == [0.9, 0.5]


def test_the_ensemble_needs_both_detectors_and_their_overlap():
    whole, cap = found((LEFT, 0.9), (RIGHT, 0.8)), found(([-8, -10, -4, -2], 0.6))  # IoU 0.4 with the left one
    assert join(whole, cap, 0.3).found.scores.tolist() == [0.6]
    assert join(whole, cap, 0.3).found.boxes.tolist() == [LEFT]
    assert not len(join(whole, cap, 0.5).found.scores)
    assert not len(join(found((RIGHT, 0.9)), cap, 0).found.scores)
    assert not len(join(whole, found(), 0).found.scores)


def test_the_curves_turn_where_the_boxes_do():
    arc = found((LEFT, 0.9)), found(([-8, -10, -4, -1.5], 0.9))  # IoU 0.425
    empty = found((LEFT, 0.62)), found()
    curves = threshold_curves([True, False], [arc, empty], confidence=0.5, iou=0)
    assert [row["threshold"] for row in curves["iou"] if row["recall"]][-1] == 0.4
    assert [row["threshold"] for row in curves["confidence"] if row["global"] == 0.5][-1] == 0.6
    assert {row["ensemble"] for row in curves["confidence"]} == {1}
