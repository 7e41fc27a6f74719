"""The `fast` recipe's head: Gaussian kernel ridge regression, on a few principal components of the descriptor."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg, optimize, special

from ...arrays import Array, BoolArray, FloatArray
from .descriptor import PARTS

SHARPNESS = 0.7  # of the kernel, where the training frames' mean squared distance from their centre is 1
PENALTIES = (0.2, 0.6, 1.8)
OTHER_WEIGHT = 0.5  # of a simulated look, beside a real one
OTHER_SHARE = 0.3  # and its length, when components are chosen
TURNING_DIRECTIONS = 100
MAX_SAMPLED_FRAMES = 1000
INNER_FOLDS = 5
# A frame is unknown if it is this many times further from the training frames than 99 % of other nights' frames.
STRANGE_MARGIN = 1.35
CHUNK = 2048


@dataclass(frozen=True)
class Rows:
    """Described frames to learn from. One frame gives several rows, one for each look."""

    vectors: FloatArray
    targets: Array  # class numbers
    frames: Array
    nights: Array
    real: BoolArray  # only turned or mirrored; settings are chosen on these

    @property
    def weights(self) -> FloatArray:
        """How much each row counts."""
        return np.where(self.real, 1, OTHER_WEIGHT)

    def __getitem__(self, chosen: Array) -> "Rows":
        return Rows(*(getattr(self, each.name)[chosen] for each in fields(self)))


@dataclass(frozen=True)
class KernelHead:
    """Class scores as a sum of bumps at training frames, and how far a frame is from all of those."""

    mean: FloatArray
    scale: FloatArray
    basis: FloatArray  # orthonormal
    mixing: FloatArray  # from the basis to the space in which distances are taken
    centres: FloatArray
    coefficients: FloatArray
    offsets: FloatArray
    temperature: FloatArray  # each of these two holds one number
    limit: FloatArray

    @cached_property
    def _basis(self) -> FloatArray:
        return self.basis.astype(np.float32)

    def project(self, vectors: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Principal components, and the squared length that they leave out."""
        places, left_out = [], []
        for start in range(0, len(vectors), CHUNK):
            centred = (_unit_parts(vectors[start : start + CHUNK]) - self.mean) * self.scale
            places.append(centred @ self._basis)
            left_out.append(np.square(centred).sum(1) - np.square(places[-1]).sum(1))
        return np.concatenate(places) @ self.mixing, np.concatenate(left_out)

    def scores(self, places: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each class's score, and the squared distance to the nearest centre."""
        distances = _squared_distances(places, self.centres)
        return np.exp(-SHARPNESS * distances) @ self.coefficients + self.offsets, distances.min(1)

    def __call__(self, vectors: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Probabilities, and strangeness, which is above 1 for a frame unlike the training data."""
        places, left_out = self.project(vectors)
        scores, nearest = self.scores(places)
        return special.softmax(scores / self.temperature, axis=1), np.sqrt((nearest + left_out).clip(0)) / self.limit

    def arrays(self, name: str) -> dict[str, Array]:
        """Its arrays for the registry."""
        return {f"{name}.{each.name}": getattr(self, each.name) for each in fields(self)}

    @classmethod
    def stored(cls, weights: dict[str, Array], name: str) -> Self:
        """The head that `arrays` gave."""
        return cls(*(weights[f"{name}.{each.name}"] for each in fields(cls)))


def _part_sums(values: FloatArray) -> FloatArray:
    """Each element's place holds the sum over its stage and view."""
    return np.repeat(np.add.reduceat(values, np.cumsum([0, *PARTS[:-1]]), axis=-1), PARTS, axis=-1)


def _unit_parts(vectors: FloatArray) -> FloatArray:
    # Otherwise bright, sharp aurora would seem strange for the mere size of its covariances.
    vectors = vectors.astype(np.float32)
    return vectors / np.sqrt(_part_sums(np.square(vectors)))


def _squared_distances(places: FloatArray, centres: FloatArray) -> FloatArray:
    places, centres = places.astype(float), centres.astype(float)
    return np.square(places).sum(1)[:, None] + np.square(centres).sum(1) - 2 * places @ centres.T


def best_temperature(scores: FloatArray, targets: Array) -> float:
    """The divisor of held-out scores that makes their softmax likeliest."""
    # Without a little doubt, a few frames that are all right would give certainty.
    truth = (np.eye(scores.shape[1])[targets] * len(targets) + 1) / (len(targets) + scores.shape[1])

    def surprise(logarithm: float) -> float:
        return float(-(truth * special.log_softmax(scores / np.exp(logarithm), axis=1)).sum())

    return float(np.exp(optimize.minimize_scalar(surprise, bounds=(-4, 4), method="bounded").x))


def best_shifts(logits: FloatArray, targets: Array, weight: float) -> FloatArray:
    """What to add to each class's held-out logit to make it likeliest, where a row counts for `weight` frames.

    Least squares favours common classes, and simulated looks change the classes' shares.
    """
    truth = np.eye(logits.shape[1])[targets]
    free = truth.max(0)

    def surprise(shifts: FloatArray) -> float:
        return float(-weight * (truth * special.log_softmax(logits + shifts * free, axis=1)).sum() + shifts @ shifts)

    return optimize.minimize(surprise, np.zeros(len(free))).x * free


def blank_head(rows: Rows, classes: int, components: int, rng: np.random.Generator) -> KernelHead:
    """A head that knows the rows' class shares and how frames differ from one another, but has no centres yet."""
    from sklearn.utils.extmath import randomized_svd  # slow to import, and only training needs it

    sample = rows[np.isin(rows.frames, rng.permutation(np.unique(rows.frames))[:MAX_SAMPLED_FRAMES])]
    real, others = _unit_parts(sample.vectors[sample.real]), _unit_parts(sample.vectors[~sample.real][::2])
    mean = real.mean(0)
    scale = 1 / np.sqrt(_part_sums(real.var(0)) * len(PARTS) + 1e-6)  # each stage and view has an equal say
    real, others = (real - mean) * scale, (others - mean) * scale

    # Directions in which a frame moves when it is only turned say nothing of its class, and are shrunk.
    _, firsts, frame, turns = np.unique(sample.frames[sample.real], True, True, True)
    frames = np.add.reduceat(real, firsts) / turns[:, None].astype(np.float32)
    _, spreads, turning = randomized_svd(real - frames[frame], TURNING_DIRECTIONS, n_iter=1, random_state=0)
    shrink = 1 - 1 / np.sqrt(1 + np.square(spreads / max(spreads[-1], 0.1 * spreads[0], 1e-3)))

    def steadied(vectors: FloatArray) -> FloatArray:
        return vectors - (vectors @ turning.T * shrink) @ turning

    varied = steadied(np.concatenate([frames, others * OTHER_SHARE]))
    basis, mixing = np.linalg.qr(steadied(randomized_svd(varied, components, n_iter=2, random_state=0)[2]).T)
    mixing /= np.sqrt(np.square(real @ basis @ mixing).sum(1).mean()) + 1e-6
    shares = np.bincount(rows.targets, rows.weights, classes) / rows.weights.sum()
    nothing = np.zeros((0, basis.shape[1]), np.float16), np.zeros((0, classes))
    return KernelHead(mean, scale, basis.astype(np.float16), mixing, *nothing, shares, np.ones(1), np.zeros(1))


def taught(head: KernelHead, rows: Rows, centres: int, rng: np.random.Generator) -> KernelHead:
    """The head with new centres that correct what it gets wrong on the rows; far from them it answers as before.

    The penalty, temperature and limit come from leaving out nights of these rows, and from nothing else.
    """
    places, left_out = head.project(rows.vectors)
    chosen = rng.choice(len(places), min(centres, len(places)), replace=False, p=rows.weights / rows.weights.sum())
    new = places[chosen].astype(np.float16)
    before, nearest = head.scores(places) if len(head.centres) else (np.tile(head.offsets, (len(places), 1)), np.inf)
    errors = np.eye(len(head.offsets))[rows.targets] - before
    distances = _squared_distances(places, new)
    bumps = np.exp(-SHARPNESS * distances)
    roughness = np.exp(-SHARPNESS * _squared_distances(new, new)) + 1e-4 * np.eye(len(new))

    nights, night_numbers = np.unique(rows.nights, return_inverse=True)
    folds = [each for fold in range(INNER_FOLDS) if (each := night_numbers % INNER_FOLDS == fold).any()]
    weighted = [bumps[fold] * np.sqrt(rows.weights[fold, None]) for fold in folds]
    grams = [each.T @ each for each in weighted]
    moments = [bumps[fold].T @ (errors[fold] * rows.weights[fold, None]) for fold in folds]
    gram, moment = np.sum(grams, axis=0), np.sum(moments, axis=0)

    def solved(gram: FloatArray, moment: FloatArray, penalty: float) -> FloatArray:
        return linalg.cho_solve(linalg.cho_factor(gram + penalty * roughness, check_finite=False), moment)

    held_out = np.zeros((len(PENALTIES), *errors.shape))
    for fold, its_gram, its_moment in zip(folds, grams, moments, strict=True):
        for index, penalty in enumerate(PENALTIES):
            held_out[index, fold] = bumps[fold] @ solved(gram - its_gram, moment - its_moment, penalty)
    # One night cannot be left out of itself: it gets the most cautious fit, and no calibration.
    best = np.square(held_out - errors)[:, rows.real].sum((1, 2)).argmin() if len(nights) > 1 else -1
    temperature, offsets = head.temperature, head.offsets
    scores, targets = (before + held_out[best])[rows.real], rows.targets[rows.real]
    if not len(head.centres):
        first = best_temperature(scores, targets)
        shifts = best_shifts(scores / first, targets, len(set(rows.frames[rows.real])) / len(targets)) * first
        scores, offsets = scores + shifts, offsets + shifts
    if len(nights) >= INNER_FOLDS or not len(head.centres):
        temperature = np.array([best_temperature(scores, targets)])
    if len(nights) > 1:
        distances[night_numbers[:, None] == night_numbers[chosen]] = np.inf
    apart = np.sqrt((np.minimum(distances.min(1), nearest) + left_out).clip(1e-6))
    return replace(
        head,
        centres=np.concatenate([head.centres, new]),
        coefficients=np.concatenate([head.coefficients, solved(gram, moment, PENALTIES[best])]),
        offsets=offsets,
        temperature=temperature,
        limit=np.maximum(head.limit, STRANGE_MARGIN * np.percentile(apart[np.isfinite(apart)], 99)),
    )
