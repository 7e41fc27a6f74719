"""Training in the `paper` recipe, and the classic baseline that it is compared with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ...arrays import Array, FloatArray
from ..training import Schedule, fit
from .disc import cut_disc, stretch
from .lrcaiss import Design, Lrcaiss, cut_resnet50, imagenet_input


@dataclass(frozen=True)
class Lesson:
    """The published schedule: Adam and cross-entropy, with no augmentation. The paper states no batch size."""

    epochs: int = 100
    learning_rate: float = 1e-4
    batch: int = 16
    freeze_backbone: bool = False  # then each frame passes through it only once
    pretrained: bool = True


def _images(pictures: Sequence[Array] | Array, px: int, colour: bool = False) -> Iterator[Tensor]:
    return (torch.from_numpy(stretch(cut_disc(picture, px, colour)[None])) for picture in pictures)


@torch.no_grad()
def prepared(pictures: Array, design: Design, lesson: Lesson, seed: int) -> tuple[Tensor, ...]:
    """What training reads of each picture: its stretched disc, or the moments that a frozen backbone gives it."""
    images = _images(pictures, design.px, design.colour)
    if not lesson.freeze_backbone:
        return (torch.cat([image.half() for image in images]),)
    torch.manual_seed(seed)  # as in `trained`, for a backbone that is not pretrained
    network = Lrcaiss(design, 2, lesson.pretrained).for_inference()
    return tuple(torch.cat(each) for each in zip(*map(network.moments, images), strict=True))


def scores(network: Lrcaiss, inputs: Sequence[Tensor]) -> Tensor:
    """Class scores of what `prepared` gave."""
    return network(inputs[0].float()) if len(inputs) == 1 else network.from_moments(*inputs)


def trained(
    inputs: Sequence[Tensor], targets: Array, classes: int, design: Design, lesson: Lesson, seed: int, checkpoint: Path
) -> Lrcaiss:
    """LRCAISS trained on prepared pictures, resuming from the checkpoint if there is one."""
    torch.manual_seed(seed)
    network = Lrcaiss(design, classes, lesson.pretrained)
    network.backbone.requires_grad_(not lesson.freeze_backbone)
    learning = [each for each in network.parameters() if each.requires_grad]
    optimizer = torch.optim.Adam(learning, lesson.learning_rate, fused=True)
    everything = (*inputs, torch.from_numpy(targets))

    def batches(_epoch: int, rng: np.random.Generator) -> Iterator[list[Tensor]]:
        for chosen in torch.from_numpy(rng.permutation(len(targets))).split(lesson.batch):
            yield [each[chosen] for each in everything]

    def loss(batch: list[Tensor]) -> Tensor:
        return torch.nn.functional.cross_entropy(scores(network, batch[:-1]), batch[-1])

    fit(network, batches, loss, Schedule(lesson.epochs, optimizer, seed=seed), checkpoint)
    return network


@torch.no_grad()
def pooled_resnet50(pictures: Array) -> FloatArray:
    """The features on which Clausen and Nickisch's method fits a ridge classifier."""
    network = cut_resnet50(4, pretrained=True, keep_size=False).eval().to(memory_format=torch.channels_last)
    return torch.cat([network(imagenet_input(image)).mean((2, 3)) for image in _images(pictures, 224)]).numpy()
