"""What EMPP learns to draw: maps from recorded fixations, or a surrogate for them."""

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from torch import Tensor
from torchvision.transforms.v2.functional import gaussian_blur

from ...arrays import Array, FloatArray
from ...dial import Dial, mlt_difference
from .views import View
from .windows import JUDGED, Levelled, rise

FIXATION_SIGMA_DEG = 2.0
SURROGATE_SIGMA_DEG = 1.2


def fixation_map(x: FloatArray, y: FloatArray, sigma_deg: float = FIXATION_SIGMA_DEG) -> FloatArray:
    """The paper's equations 1 to 3 for one frame, from every viewer's fixations in pixels of the 241-cell dial.

    The map is scaled to a peak of 1, so that it does not depend on the number of viewers.
    """
    dial = Dial()
    counts = np.zeros((dial.size, dial.size), dtype=np.float32)
    np.add.at(counts, (np.rint(y).astype(int), np.rint(x).astype(int)), 1)
    smooth = gaussian_filter(counts, sigma_deg / dial.step, mode="constant")
    return smooth / smooth.max()


def surrogate_maps(levelled: Levelled, windows: Array, view: View) -> Tensor:
    """For each window's judged frame, nightside brightening over the last six minutes, from 0 to 1.

    This is no record of anybody's gaze. It only keeps to where the paper found most fixations: 18 to 4 MLT,
    and 60 to 80 MLAT, here widened to 55 for storms.
    """
    change = rise(levelled.together(windows[:, : JUDGED + 1]))[0][:, JUDGED:]
    sigma = SURROGATE_SIGMA_DEG / view.cell_deg
    smooth = gaussian_blur(change, [2 * round(2 * sigma) + 1] * 2, [sigma] * 2)[:, 0]
    watched = (view.mlat >= 55) & (view.mlat <= 80) & (np.abs(mlt_difference(view.mlt, 23)) <= 5)
    return torch.tanh(3 * (smooth - 0.03).clamp(min=0)) * torch.from_numpy(watched)
