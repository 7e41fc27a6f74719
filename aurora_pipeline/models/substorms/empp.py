"""Eye Movement Pattern Prediction: one frame in, one visual map out."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .layers import convolution, transformer


class ResNetFeatures(nn.Module):
    """ResNet-50 on the frame at 256 pixels. Its four stages are summed on the first one's grid of 64 x 64."""

    grid = (64, 64)

    def __init__(self, width: int) -> None:
        from torchvision.models import resnet50  # slow to import, and the default recipe does without it

        super().__init__()
        net = resnet50()
        first = nn.Sequential(net.conv1, net.bn1, net.relu, net.maxpool, net.layer1)
        self.stages = nn.ModuleList([first, net.layer2, net.layer3, net.layer4])
        self.projections = nn.ModuleList(nn.Conv2d(channels, width, 1) for channels in (256, 512, 1024, 2048))

    def forward(self, frames: Tensor) -> Tensor:
        features = functional.interpolate(frames.expand(-1, 3, -1, -1), size=256, mode="bilinear")
        total = []
        for stage, projection in zip(self.stages, self.projections, strict=True):
            features = stage(features)
            total.append(functional.interpolate(projection(features), size=self.grid, mode="bilinear"))
        return torch.stack(total).sum(dim=0)


class Empp(nn.Module):
    """A convolutional backbone, a ViT over its cells, and a recovery head that gives the map's logits."""

    def __init__(self, resnet: bool, width: int, depth: int, shape: tuple[int, int]) -> None:
        super().__init__()
        self.shape = shape
        self.grid = ResNetFeatures.grid if resnet else (shape[0] // 2, shape[1] // 2)
        self.backbone = (
            ResNetFeatures(width) if resnet else nn.Sequential(convolution(1, 16, 2), convolution(16, width, 2))
        )
        self.positions = nn.Parameter(0.02 * torch.randn(self.grid[0] * self.grid[1], width))
        self.vit = transformer(width, depth)
        self.recovery = nn.Sequential(nn.BatchNorm2d(width), nn.Conv2d(width, 1, 3, padding=1))

    def forward(self, frames: Tensor) -> Tensor:
        """Logits shaped (frame, row, column) for frames shaped (frame, 1, row, column)."""
        tokens = self.vit(self.backbone(frames).flatten(2).transpose(1, 2) + self.positions)
        logits = self.recovery(tokens.permute(0, 2, 1).unflatten(2, self.grid))
        return functional.interpolate(logits, size=self.shape, mode="bilinear")[:, 0]


def correlation(predicted: Tensor, target: Tensor) -> Tensor:
    """The paper's equation 5 for each map; 0 where either is flat."""
    first, second = (each.flatten(1) - each.flatten(1).mean(dim=1, keepdim=True) for each in (predicted, target))
    return functional.cosine_similarity(first, second, eps=1e-4)


def map_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy of each cell, plus one minus the linear correlation coefficient."""
    entropy = functional.binary_cross_entropy_with_logits(logits, target)
    return entropy + 1 - correlation(logits.sigmoid(), target).mean()
