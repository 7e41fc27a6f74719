"""The paper's scores: of events, which ask whether a pass has an arc, and of positions, which ask where."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import BoolArray, FloatArray
from .boxes import Found, join, overlaps

MATCH_IOU = 0.5
LOWEST_CONFIDENCE = 0.05  # boxes down to this score make up AP and the curves
Scores = dict[str, Any]


def _share(part: float, whole: float) -> float | None:
    return round(float(part / whole), 4) if whole else None


def _scores(hit: BoolArray, scores: FloatArray, wanted: int, threshold: float) -> Scores:
    """`hit` says which of the scored candidates are right, out of `wanted` that should be found."""
    found, false = int(hit[scores >= threshold].sum()), int((~hit)[scores >= threshold].sum())
    # Equal scores are one point of the curve, and a score of zero is no detection.
    levels, level = np.unique(-scores[scores > 0], return_inverse=True)
    right = np.bincount(level, hit[scores > 0], len(levels))
    precision = right.cumsum() / np.bincount(level, minlength=len(levels)).cumsum()
    return {
        "found": found,
        "missed": wanted - found,
        "false": false,
        "precision": _share(found, found + false),
        "recall": _share(found, wanted),
        "f1": _share(2 * found, found + false + wanted),
        "ap": _share(right @ precision, wanted),
    }


def event_scores(has_arc: ArrayLike, scores: ArrayLike, threshold: float) -> Scores:
    """From each pass's truth and its best score."""
    truth = np.asarray(has_arc, bool)
    result = _scores(truth, np.asarray(scores, float), int(truth.sum()), threshold)
    return result | {"accuracy": _share(len(truth) - result["missed"] - result["false"], len(truth))}


def position_scores(truth: Sequence[FloatArray], found: Sequence[Found], threshold: float) -> Scores:
    """From each pass's true and found boxes. A true box answers for one found box only, the best first."""
    hits, scores = [], []
    for boxes, each in zip(truth, found, strict=True):
        overlap = overlaps(each.boxes, boxes)
        for index in np.argsort(-each.scores):
            hits.append(overlap[index].max(initial=0) >= MATCH_IOU)
            scores.append(each.scores[index])
            if hits[-1]:
                overlap[:, overlap[index].argmax()] = 0
    return _scores(np.array(hits, bool), np.array(scores), sum(map(len, truth)), threshold)


def best_scores(found: Sequence[Found]) -> FloatArray:
    """Each pass's highest score, or zero."""
    return np.array([each.scores.max(initial=0) for each in found])


def by_detector(both: Sequence[tuple[Found, Found]], iou: float, confidence: float = 0.0) -> dict[str, list[Found]]:
    """Each pass's boxes of at least that confidence, from each detector and from their ensemble."""
    whole, cap = ([pair[side].above(confidence) for pair in both] for side in (0, 1))
    joined = [join(one, other, iou).found for one, other in zip(whole, cap, strict=True)]
    return {"global": whole, "cap": cap, "ensemble": joined}


def threshold_curves(has_arc: ArrayLike, both: Sequence[tuple[Found, Found]], confidence: float, iou: float) -> Scores:
    """The ensemble's event scores against its IoU threshold, and each detector's precision against confidence."""

    def at(confidence: float, iou: float) -> dict[str, Scores]:
        found = by_detector(both, iou, confidence)
        return {name: event_scores(has_arc, best_scores(each), confidence) for name, each in found.items()}

    steps = [round(0.05 * count, 2) for count in range(20)]
    return {
        "iou": [{"threshold": step} | at(confidence, step)["ensemble"] for step in steps],
        "confidence": [
            {"threshold": step} | {name: each["precision"] for name, each in at(step, iou).items()}
            for step in steps[1:-1]
        ],
    }


def best_threshold(has_arc: ArrayLike, scores: FloatArray) -> float:
    """The threshold that gives the highest event F1."""
    return float(max(np.unique(scores), key=lambda each: event_scores(has_arc, scores, each)["f1"] or 0))
