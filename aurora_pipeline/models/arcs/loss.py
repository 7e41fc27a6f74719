"""SimOTA's choice of the cells that answer for each box, and the paper's loss: CIoU and two cross-entropies."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot
from torchvision.ops import complete_box_iou_loss

from .network import cell_grid

CANDIDATE_STRIDES = 1.5
BEST_OVERLAPS = 10
BOX_WEIGHT = 5.0
FAR = 1e6


def _overlaps(truth: Tensor, boxes: Tensor) -> Tensor:
    """IoU (pictures, true boxes, cells)."""
    truth, boxes = truth[:, :, None], boxes[:, None]
    shared = torch.minimum(truth[..., 2:], boxes[..., 2:]) - torch.maximum(truth[..., :2], boxes[..., :2])
    common = shared.clamp(min=0).prod(-1)
    return common / ((truth[..., 2:] - truth[..., :2]).prod(-1) + (boxes[..., 2:] - boxes[..., :2]).prod(-1) - common)


@torch.no_grad()
def assign(boxes: Tensor, scores: Tensor, truth: Tensor, px: int) -> tuple[Tensor, Tensor, Tensor]:
    """For each cell: whether it answers for a true box, for which, and its IoU with that one.

    `truth` is (pictures, boxes, 4), padded with boxes of no size.
    """
    corner, stride = cell_grid(px, boxes.device)
    centres = (truth[..., :2] + truth[..., 2:])[:, :, None] / 2
    near = ((centres - corner - stride / 2).abs() < CANDIDATE_STRIDES * stride).all(-1)
    near &= (truth[..., 2] > truth[..., 0])[..., None]
    overlap = _overlaps(truth, boxes).nan_to_num() * near
    cost = -scores.clamp(min=1e-12).sqrt().log()[:, None] - 3 * (overlap + 1e-8).log() + FAR * ~near
    wanted = overlap.topk(BEST_OVERLAPS).values.sum(-1, keepdim=True).floor().clamp(min=1)
    cheapest = cost.topk(BEST_OVERLAPS, largest=False).indices
    taken = torch.arange(BEST_OVERLAPS, device=boxes.device) < wanted
    claimed = torch.zeros_like(near).scatter(-1, cheapest, taken) & near
    owner = (cost + FAR * ~claimed).argmin(1)
    return claimed.any(1), owner, (overlap * one_hot(owner, truth.shape[1]).transpose(1, 2)).sum(1)


def detection_loss(output: tuple[Tensor, Tensor, Tensor], truth: Tensor, px: int) -> Tensor:
    """The loss of a batch, per answering cell."""
    boxes, objectness, kind = output
    answers, owner, overlap = assign(boxes, objectness.sigmoid() * kind.sigmoid(), truth, px)
    wanted = truth.gather(1, owner[..., None].expand(-1, -1, 4))
    total = (
        BOX_WEIGHT * complete_box_iou_loss(boxes[answers], wanted[answers], reduction="sum")
        + binary_cross_entropy_with_logits(objectness, answers.float(), reduction="sum")
        + binary_cross_entropy_with_logits(kind[answers], overlap[answers], reduction="sum")
    )
    return total / answers.sum().clamp(min=1)
