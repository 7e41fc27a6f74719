"""Building blocks that EMPP and VPI share."""

from torch import nn


def transformer(width: int, depth: int) -> nn.Sequential:
    """A standard pre-norm Transformer encoder over (batch, token, feature), with heads 64 wide where they fit."""
    layers = (
        nn.TransformerEncoderLayer(
            width, max(1, width // 64), 2 * width, 0.0, "gelu", batch_first=True, norm_first=True
        )
        for _ in range(depth)
    )
    return nn.Sequential(*layers, nn.LayerNorm(width))


def convolution(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    """Convolution, batch norm and ReLU. One that halves the picture has an even kernel, so that cells stay centred."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 2 + stride, stride, dilation, dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
