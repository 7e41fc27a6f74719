"""Training: EMPP on single frames, then VPI on windows with EMPP's maps."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...arrays import Array, FloatArray
from ...dial import to_xy
from ..muon import Muon
from ..training import Schedule, best_device, fit
from .clips import NEGATIVE, POSITIVE, UNTAUGHT, Examples
from .empp import map_loss
from .network import Network
from .visual_maps import surrogate_maps
from .windows import JUDGED

log = logging.getLogger(__name__)
PLACE_SIGMA_DEG = 1.3
ONSET_SHARE = 0.35  # of each batch, lies at or near an onset


@dataclass(frozen=True)
class Stage:
    """How one of the two networks is trained."""

    epochs: int
    batch: int
    rate: float
    steps: int | None = None  # in an epoch; by default, the examples once through
    halving_epochs: int | None = None  # given: the paper's SGD with a stepped rate; else Muon with a cosine one
    bfloat16: bool = False

    def schedule(self, parameters: list[nn.Parameter], steps: int, seed: int) -> Schedule:
        """The optimiser and its rate."""
        if every := self.halving_epochs:
            sgd = torch.optim.SGD(parameters, self.rate, momentum=0.9)
            return Schedule(self.epochs, sgd, lambda epoch: 0.5 ** (epoch // every), clip_norm=0.5, seed=seed)

        def cosine(epoch: float) -> float:
            done = epoch / self.epochs
            return min(1, 0.05 + 30 * done) * (1 + math.cos(math.pi * done)) / 2

        return Schedule(self.epochs, Muon(parameters, self.rate), cosine, steps, clip_norm=2.0, seed=seed)


STAGES = {
    "paper": (Stage(400, 10, 1e-4, halving_epochs=50), Stage(100, 10, 1e-4, halving_epochs=20)),
    "fast": (Stage(2, 64, 3e-3, steps=200), Stage(18, 64, 4e-3, steps=250)),
}


def train_empp(network: Network, examples: Examples, stage: Stage, seed: int, checkpoint: Path | None) -> None:
    """Teach EMPP the recorded maps if the examples have any, else the surrogate."""
    empp, view = network.empp, network.design.frame_view
    if empp is None:
        return
    pool = np.array(sorted(examples.maps)) if examples.maps else np.arange(len(examples.windows))
    steps = stage.steps or math.ceil(len(pool) / stage.batch)

    def batches(_epoch: int, rng: np.random.Generator) -> Iterator[tuple[Tensor, Tensor]]:
        for index in np.resize(rng.permutation(pool), (steps, stage.batch)):
            if examples.maps:
                target = torch.from_numpy(np.nan_to_num(np.stack([examples.maps[each] for each in index])))
            else:
                target = surrogate_maps(examples.levelled, examples.windows[index], view)
            yield examples.levelled.singly(index), network.shrink(target)

    log.info("training EMPP on %s", "recorded fixations" if examples.maps else "surrogate maps")
    schedule = stage.schedule(list(empp.parameters()), steps, seed)
    fit(empp, batches, lambda batch: map_loss(empp(batch[0]), batch[1]), schedule, checkpoint)
    empp.zero_grad()  # or its last gradients would count when VPI's are clipped


def _chances(examples: Examples) -> FloatArray:
    """How often each window is drawn. Most of the sky does nothing, so negatives that brighten are favoured."""
    frames, levels = examples.levelled.frames, examples.levelled.levels
    brightest = torch.cat(
        [functional.avg_pool2d(some.float().nan_to_num(), 4).amax((1, 2)) for some in frames.split(256)]
    )
    peaks = (brightest * levels).numpy()[examples.windows]
    growth = peaks[:, JUDGED:].max(axis=1) / np.maximum(peaks[:, :JUDGED].mean(axis=1), 1e-30)
    near = np.isfinite(examples.first)
    weights = np.where(near, np.where(examples.label == POSITIVE, 1 + 2 * examples.first, 0.6), 0)
    weights = np.where(examples.label == NEGATIVE, np.clip(growth - 0.8, 0.25, 1.2), weights)
    weights *= np.where(examples.whole, 1, 0.35)
    # Each source counts alike, so that a few verdicts are not lost among many simulated clips.
    for source in np.unique(examples.source):
        for side, share in ((near, ONSET_SHARE), (~near, 1 - ONSET_SHARE)):
            group = side & (examples.source == source)
            weights[group] *= share / max(weights[group].sum(), 1e-30)
    return weights / weights.sum()


def _window_loss(network: Network, batch: list[Tensor], bfloat16: bool) -> Tensor:
    images, label, first, place, *maps = batch
    said = network(images, maps[0] if maps else None, bfloat16)
    loss = functional.cross_entropy(said.classes, label, ignore_index=UNTAUGHT, reduction="sum")
    if network.locator is not None:
        near = first.isfinite()
        loss = loss + functional.binary_cross_entropy_with_logits(said.first[near], first[near], reduction="sum")
        placed = place[:, 0].isfinite() & (label == POSITIVE)
        view = network.design.map_view
        cells = torch.from_numpy(np.reshape(to_xy(view.mlat, view.mlt), (2, -1))).to(place)
        target = (-((place[placed, :, None] - cells) ** 2).sum(dim=1) / (2 * PLACE_SIGMA_DEG**2)).clamp(min=-40)
        loss = loss + 0.5 * functional.cross_entropy(said.places[placed], target.softmax(dim=1), reduction="sum")
    return loss / len(label)


def train_vpi(network: Network, examples: Examples, stage: Stage, seed: int, checkpoint: Path | None) -> None:
    """Teach VPI, and the locator if there is one. EMPP stays as it is."""
    maps = network.to(best_device()).eval().visual_maps(examples.levelled)
    chances = _chances(examples)
    # The paper's epoch shows each sequence once; here it shows a window with, and one without, for each onset.
    steps = stage.steps or math.ceil(2 * max(int(np.nansum(examples.first)), 1) / stage.batch)

    def batches(_epoch: int, rng: np.random.Generator) -> Iterator[list[Tensor]]:
        for index in rng.choice(len(chances), (steps, stage.batch), p=chances):
            windows: Array = examples.windows[index]
            targets = (torch.from_numpy(each[index]) for each in (examples.label, examples.first, examples.place))
            contrast = torch.from_numpy(rng.uniform(0.8, 1.2, (len(index), 1, 1, 1))).float()
            yield [
                examples.levelled.together(windows).mul_(contrast),
                *targets,
                *([] if maps is None else [maps[windows]]),
            ]

    log.info("training VPI on %d frames with %d onsets", len(chances), np.nansum(examples.first))
    parameters = [each for name, each in network.named_parameters() if not name.startswith("empp.")]
    fit(
        network,
        batches,
        lambda batch: _window_loss(network, batch, stage.bfloat16),
        stage.schedule(parameters, steps, seed),
        checkpoint,
    )
