"""Judge every frame of continuous data. Each frame is reduced, and given its visual map, only once."""

from dataclasses import dataclass

import numpy as np
import torch

from ...arrays import Array, FloatArray
from ...dial import from_xy, to_xy
from .network import Network
from .views import View
from .windows import Levelled, window_frames

PLACE_REACH_DEG = 4.0
STRETCH = 1024  # frames reduced at a time, which bounds the memory of the paper's view


@dataclass(frozen=True)
class Scores:
    """For each frame: how like an onset it is, whether it would be that onset's first frame, and roughly where."""

    onset: FloatArray
    first: FloatArray
    mlat: FloatArray  # positive in both hemispheres
    mlt: FloatArray


def _likeliest_place(logits: FloatArray, view: View) -> tuple[FloatArray, FloatArray]:
    x, y = (each.ravel() for each in to_xy(view.mlat, view.mlt))
    best = logits.argmax(axis=1)[:, None]
    near = np.hypot(x - x[best], y - y[best]) < PLACE_REACH_DEG
    weights = near * np.exp(logits - logits.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return from_xy(weights @ x, weights @ y)


@torch.no_grad()
def scan(network: Network, minutes: FloatArray, dials: FloatArray, setup: Array) -> Scores:
    """Scores of dials shaped (time, y, x), at rising times, in any units."""
    view = network.design.frame_view
    parts = [Levelled.of(view.take(dials[start : start + STRETCH])) for start in range(0, len(dials), STRETCH)]
    levelled = Levelled.join(parts)
    maps = network.visual_maps(levelled)
    windows, scores = window_frames(minutes, setup), []
    for start in range(0, len(windows), network.batch):
        some = windows[start : start + network.batch]
        said = network(
            levelled.together(some).to(network.device), None if maps is None else maps[some].to(network.device)
        )
        place = _likeliest_place(said.places.cpu().numpy(), network.design.map_view)
        scores.append([said.classes.softmax(dim=1)[:, 1].cpu().numpy(), said.first.sigmoid().cpu().numpy(), *place])
    return Scores(*np.concatenate(scores, axis=1))
