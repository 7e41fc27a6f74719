"""A whole morphology model: each frame's class, the state of its sky, and whether it is like the training data."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import torch
from scipy import special

from ...arrays import Array, BoolArray, FloatArray
from ...errors import InputError
from ..registry import Model
from ..training import best_device, from_arrays, to_arrays
from .descriptor import ONE_BLAS_THREAD, PX, Descriptor
from .disc import cut_disc, percentiles, radii, stretch
from .kernel import KernelHead
from .labels import NO_AURORA, SKIES, UNKNOWN, VISIBLE, sky_of
from .lrcaiss import Design, Lrcaiss

CHUNK = 64
BLANK_COUNTS = 3
LIT_CORNERS_FACTOR = 1.4  # on strangeness: the descriptor sees only the disc, and would miss that there is none


@dataclass(frozen=True)
class Judgement:
    """What a model says of frames."""

    probabilities: FloatArray  # (frame, class), in the order of `Classifier.labels`; NaN for an unknown frame
    label: Array
    confidence: FloatArray
    sky: Array  # clear, cloudy, obscured, glare or unknown
    strangeness: FloatArray


@dataclass(frozen=True)
class Published:
    """A trained LRCAISS, with the temperature that calibrates it."""

    network: Lrcaiss
    temperature: float = 1.0

    @cached_property
    def _quick(self) -> Lrcaiss:
        return self.network.for_inference().to(best_device())

    @torch.inference_mode()
    def scores(self, pictures: Sequence[Array]) -> FloatArray:
        """Class scores before the softmax."""
        design, scores = self.network.design, []
        for start in range(0, len(pictures), 16):
            discs = np.stack([cut_disc(each, design.px, design.colour) for each in pictures[start : start + 16]])
            scores.append(self._quick(torch.from_numpy(stretch(discs)).to(best_device())).cpu().numpy())
        return np.concatenate(scores)


@dataclass(frozen=True)
class Classifier:
    """In the `paper` recipe LRCAISS gives the class, and `head` says only how strange the frame is."""

    descriptor: Descriptor
    head: KernelHead
    sky_head: KernelHead
    classes: tuple[str, ...]
    auroral: tuple[str, ...]
    published: Published | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes; a model that was shown nothing but aurora gets one for its absence, from the sky head."""
        return (*self.classes, NO_AURORA) if set(self.classes) <= set(self.auroral) else self.classes

    @property
    def px(self) -> int:
        """The shorter side to which pictures are brought."""
        return self.published.network.design.px if self.published else PX

    @ONE_BLAS_THREAD
    def __call__(self, pictures: Sequence[Array]) -> Judgement:
        """Judge whole pictures of any size and bit depth, grey or in colour."""
        parts = []
        for start in range(0, len(pictures), CHUNK):
            some = pictures[start : start + CHUNK]
            discs = np.stack([cut_disc(picture, PX) for picture in some])
            parts.append(asdict(self.judge(discs, self.descriptor.describe(discs), self._class_scores(some))))
        return Judgement(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})

    def _class_scores(self, pictures: Sequence[Array]) -> FloatArray | None:
        return self.published.scores(pictures) / self.published.temperature if self.published else None

    def judge(self, discs: FloatArray, vectors: FloatArray, class_scores: FloatArray | None = None) -> Judgement:
        """Judge discs that have been described already."""
        probabilities, strangeness = self.head(vectors)
        if class_scores is not None:
            probabilities = special.softmax(class_scores, axis=1)
        skies = self.sky_head(vectors)[0]
        if self.labels != self.classes:
            probabilities = np.column_stack([probabilities * skies[:, :1], 1 - skies[:, 0]])
        best = probabilities.argmax(1)
        label = np.array(self.labels, dtype=object)[best]

        hidden = np.array(SKIES[len(VISIBLE) :], dtype=object)[skies[:, len(VISIBLE) :].argmax(1)]
        sky = np.where(skies[:, : len(VISIBLE)].sum(1) > 0.5, "clear", hidden)
        for name in set(self.classes) - set(self.auroral):
            if sky_of(name) in SKIES[len(VISIBLE) :]:  # a class such as OATH's "cloudy" is never "no aurora"
                sky[label == name] = sky_of(name)
        blank, strangeness = _blank(discs), strangeness * np.where(_lit_corners(discs), LIT_CORNERS_FACTOR, 1)
        unknown = blank | (strangeness > 1)
        sky[unknown], label[unknown], probabilities[unknown] = UNKNOWN, UNKNOWN, np.nan
        sky[_saturated(discs) & ~blank] = "glare"
        return Judgement(probabilities, label, probabilities.max(1), sky, strangeness)

    def contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Its configuration and arrays, for the registry."""
        config: dict[str, Any] = {"classes": list(self.classes), "auroral": list(self.auroral)}
        weights = self.head.arrays("head") | self.sky_head.arrays("sky")
        weights |= {f"descriptor.{name}": each for name, each in to_arrays(self.descriptor, half=True).items()}
        if self.published:
            config |= {"design": asdict(self.published.network.design), "temperature": self.published.temperature}
            weights |= {f"lrcaiss.{name}": each for name, each in to_arrays(self.published.network).items()}
        return config, weights


def _blank(discs: FloatArray) -> BoolArray:
    """Frames whose whole range is that of their noise, or of a few counts: a shut or dead camera."""
    low, high = (each.ravel() for each in percentiles(discs, np.ones((PX, PX), bool), 1, 99))
    noise = np.abs(discs[:, 0, ::4, 2:] - discs[:, 0, ::4, :-2]).mean((1, 2))  # 1.13 sigma, where the range is 4.65
    return high - low <= np.maximum(5.5 * noise, BLANK_COUNTS)


def _lit_corners(discs: FloatArray) -> BoolArray:
    """Frames with no dark surround, such as ordinary photographs."""
    return (percentiles(discs, radii(PX) > 1.15, 50)[0] > percentiles(discs, radii(PX) < 0.85, 10)[0]).ravel()


def _saturated(discs: FloatArray) -> BoolArray:
    """Frames in which half the sky stands at a ceiling, which is no lower than that of eight bits."""
    middle, top = (each.ravel() for each in percentiles(discs, radii(PX) < 0.85, 50, 99))
    return (middle >= 0.999 * top) & (top >= 250)


@lru_cache(maxsize=4)
def load_classifier(model: Model) -> Classifier:
    """The classifier that a model holds."""
    config, weights = model.card.config, model.weights

    def part(prefix: str) -> dict[str, Array]:
        return {name.removeprefix(prefix): each for name, each in weights.items() if name.startswith(prefix)}

    try:
        descriptor, published = Descriptor(), None
        from_arrays(descriptor, part("descriptor."))
        if "design" in config:
            published = Published(Lrcaiss(Design(**config["design"]), len(config["classes"])), config["temperature"])
            from_arrays(published.network, part("lrcaiss."))
        heads = KernelHead.stored(weights, "head"), KernelHead.stored(weights, "sky")
        classes, auroral = tuple(config["classes"]), tuple(config["auroral"])
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(model.id, f"its weights do not fit its card: {error}") from None
    return Classifier(descriptor.to(best_device()), *heads, classes, auroral, published)
