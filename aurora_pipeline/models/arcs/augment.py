"""The paper's augmentations: shrinking onto a grey ground, mirroring, and colour changes."""

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from .views import UNSEEN

SHIFT_PX = 4  # half the finest stride, so that a repeated scene falls differently on the cells


def augment(pictures: Tensor, boxes: Tensor, smallest_scale: float, jitter: float) -> tuple[Tensor, Tensor]:
    """Varied copies of pictures (n, 3, px, px) and their boxes (n, boxes, 4). Padding boxes keep no size."""
    count, px = len(pictures), pictures.shape[-1]
    scale = torch.empty(count, 2).uniform_(smallest_scale, 1)
    room = (1 - scale) * px / 2 + SHIFT_PX
    shift = (torch.empty(count, 2).uniform_(-1, 1) * room).round() * 2 / px
    scale[:, 0] *= torch.randint(2, (count,)) * 2 - 1
    inverse = torch.cat([torch.diag_embed(1 / scale), (-shift / scale)[..., None]], 2)
    ground = torch.tensor(UNSEEN)[:, None, None]
    grid = affine_grid(inverse, list(pictures.shape), align_corners=False)
    moved = grid_sample(pictures.float() - ground, grid, align_corners=False) + ground

    corners = ((boxes.unflatten(2, (2, 2)) * 2 / px - 1) * scale[:, None, None] + shift[:, None, None] + 1) * px / 2
    corners = corners.clamp(0, px)

    brightness, contrast, saturation = torch.empty(3, count, 1, 1, 1).uniform_(1 - jitter, 1 + jitter)
    moved = torch.lerp(moved.mean(1, keepdim=True), moved, saturation)
    moved = torch.lerp(moved.mean((1, 2, 3), keepdim=True), moved, contrast) * brightness
    return moved.clamp(0, 255), torch.cat([corners.amin(2), corners.amax(2)], 2)
