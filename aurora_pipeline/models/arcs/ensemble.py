"""The two detectors, and the And-ensemble of their boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import nn

from ...arrays import FloatArray
from ...errors import InputError
from ..registry import Model
from ..training import best_device, from_arrays
from .boxes import Found, Pairs, join, suppress
from .network import Yolox
from .recipes import Design
from .views import View

PIXELS_AT_ONCE = 500_000


def detectors(design: Design) -> nn.ModuleDict:
    """Untrained `whole` and `cap` detectors."""
    return nn.ModuleDict({"whole": Yolox(design.shape), "cap": Yolox(design.shape)})


@torch.inference_mode()
def find_boxes(network: nn.Module, view: View, dials: Sequence[FloatArray], confidence: float) -> list[Found]:
    """One detector's boxes in each dial."""
    found, count = [], max(PIXELS_AT_ONCE // view.px**2, 1)
    device = next(network.parameters()).device
    for first in range(0, len(dials), count):
        pictures = torch.from_numpy(np.stack([view.picture(each) for each in dials[first : first + count]]))
        boxes, objectness, kind = network(pictures.to(device))
        scores = (objectness.sigmoid() * kind.sigmoid()).cpu().numpy()
        for each, score in zip(boxes.cpu().numpy(), scores, strict=True):
            found.append(suppress(Found(view.to_degrees(each), score).above(confidence)))
    return found


@dataclass(frozen=True)
class Ensemble:
    """A trained pair of detectors, ready to use."""

    design: Design
    whole: nn.Module
    cap: nn.Module

    def both(self, dials: Sequence[FloatArray], confidence: float) -> list[tuple[Found, Found]]:
        """The global and the cap detector's boxes in every dial."""
        whole = find_boxes(self.whole, self.design.whole, dials, confidence)
        return list(zip(whole, find_boxes(self.cap, self.design.cap, dials, confidence), strict=True))

    def arcs(
        self, dials: Sequence[FloatArray], confidence: float | None = None, iou: float | None = None
    ) -> list[Pairs]:
        """The arcs on which both agree, by default at the design's thresholds."""
        confidence = self.design.confidence if confidence is None else confidence
        cap = find_boxes(self.cap, self.design.cap, dials, confidence)
        asked = [index for index, found in enumerate(cap) if len(found.scores) or not self.design.lazy]
        answers = find_boxes(self.whole, self.design.whole, [dials[index] for index in asked], confidence)
        whole = dict(zip(asked, answers, strict=True))
        least = self.design.iou if iou is None else iou
        return [join(whole.get(index, Found.nothing()), found, least) for index, found in enumerate(cap)]


def trained_detectors(model: Model) -> tuple[Design, nn.ModuleDict]:
    """A model's design and its networks, as they were trained."""
    try:
        design = Design.of(model.card.config)
        networks = detectors(design)
        from_arrays(networks, model.weights)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(model.id, f"its card and weights do not make an arc detector: {error}") from None
    return design, networks


@lru_cache(maxsize=2)
def load_ensemble(model: Model) -> Ensemble:
    """A model for inference, on a GPU if there is one."""
    design, networks = trained_detectors(model)
    whole, cap = (each.folded().to(best_device()) for each in networks.children() if isinstance(each, Yolox))
    return Ensemble(design, whole, cap)
