"""A detector without learning, after Bower et al. (2022): a peak in the cap's dawn-dusk profile of radiance."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from ...arrays import FloatArray
from ...dial import Dial
from .measure import colatitudes
from .views import cap_level, without_blotches

REACH_DEG = 12.5
FEWEST_CELLS = 15
NOISE_FLOOR_R = 100.0  # a dark cap's single photons are far brighter than its noise suggests


def peak_prominence(radiance: FloatArray) -> float:
    """The most that a peak of radiance, averaged from noon to midnight, rises above both its sides, over the noise."""
    level, noise = cap_level(radiance)
    excess = without_blotches(radiance, level, noise)
    used = np.isfinite(excess) & (colatitudes(len(radiance)) <= REACH_DEG)
    counts = used.sum(axis=0)
    profile = np.where(used, excess, 0).sum(axis=0)[counts >= FEWEST_CELLS] / counts[counts >= FEWEST_CELLS]
    if len(profile) < FEWEST_CELLS:
        return 0.0
    step = Dial(len(radiance)).step
    peaks = find_peaks(gaussian_filter1d(profile, 0.4 / step), prominence=0, wlen=int(8 / step))[1]
    return float(peaks["prominences"].max(initial=0) / np.hypot(noise, NOISE_FLOOR_R))
