"""What a far-ultraviolet imager sees besides the aurora: sunlit air, and the longer path through a slanted layer."""

import numpy as np

from ..arrays import FloatArray

# Dayglow is a broken line in the cosine of the solar zenith angle. It is flat beyond the first knot, at 104.5 degrees,
# so that nothing of the night side's aurora can be taken for it.
NIGHT, KNOT_STEP, KNOTS = -0.25, 0.0833, 17
OVAL_MLAT = (60.0, 78.0)
MAX_SAMPLES = 1500
ROUNDS = 5
TABLE_STEPS = 128


def slant_factor(view_cosine: FloatArray) -> FloatArray:
    """How much brighter the LBH bands look than from straight above."""
    secant = 1 / view_cosine
    return secant * np.exp(0.061 * (1 - secant))


def _penalty() -> FloatArray:
    """What carries both curves smoothly across angles at which nothing, or only aurora, is seen."""
    bends, steps = np.diff(np.eye(KNOTS), 2, axis=0), np.diff(np.eye(KNOTS), axis=0)
    penalty = np.kron(np.diag([0.3, 3.0]), bends.T @ bends) + np.kron(np.diag([0.01, 0.1]), steps.T @ steps)
    penalty[KNOTS, KNOTS] += 1e6  # the night's floor is the detector's, and does not grow with the slant
    return penalty + 1e-9 * np.eye(2 * KNOTS)


def _shares(knot: FloatArray) -> FloatArray:
    """How much each knot counts at fractional knot numbers: (KNOTS, n)."""
    return np.maximum(1 - np.abs(knot - np.arange(KNOTS, dtype=np.float32)[:, None]), 0)


PENALTY = _penalty()
TABLE = _shares(np.arange((KNOTS - 1) * TABLE_STEPS + 1, dtype=np.float32) / TABLE_STEPS)


def _fit(values: FloatArray, knot: FloatArray, slant: FloatArray, mlat: FloatArray) -> FloatArray:
    """Each knot's brightness from straight above, then its growth with the slant."""
    shares = _shares(knot)
    design = np.vstack([shares, shares * slant])
    trust = np.where((np.abs(mlat) > OVAL_MLAT[0]) & (np.abs(mlat) < OVAL_MLAT[1]), 0.02, 1).astype(np.float32)
    weights = trust
    for _ in range(ROUNDS):
        weighted = design * weights
        curves = np.linalg.solve(weighted @ design.T + PENALTY, weighted @ values).astype(np.float32)
        excess = values - curves @ design
        # Aurora only adds, so the noise at each angle is judged from what lies below the curve.
        below = trust * (excess < 0)
        shortfall = -excess * below
        overall = shortfall.sum() / max(below.sum(), 1e-9)
        noise = 1.25 * ((shares @ shortfall + overall) / (shares @ below + 1)) @ shares + 1e-12
        weights = trust * np.maximum(1 - (np.clip(excess / noise - 1, 0, 3) / 3) ** 2, 0.01) ** 2
    return curves


def dayglow(values: FloatArray, sun_cosine: FloatArray, view_cosine: FloatArray, mlat: FloatArray) -> FloatArray:
    """The part of one frame's values that is dayglow or an even floor, fitted to the frame itself. All are 1-D."""
    knot = np.maximum(np.asarray(sun_cosine, np.float32) - NIGHT, 0) / KNOT_STEP
    slant = 1 / np.asarray(view_cosine, np.float32) - 1
    some = slice(None, None, len(values) // MAX_SAMPLES + 1)
    # Single precision is enough once the detector's bias is out of the sums.
    floor = np.float32(values[some].min())
    curves = _fit(values[some].astype(np.float32) - floor, knot[some], slant[some], mlat[some]).reshape(2, KNOTS)
    # Both curves are tabulated finely enough for the nearest entry to do.
    above, growth = (curves + np.array([[floor], [0]], dtype=np.float32)) @ TABLE
    entry = (knot * TABLE_STEPS + 0.5).astype(np.intp)
    return above.take(entry) + growth.take(entry) * slant
