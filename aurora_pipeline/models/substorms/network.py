"""The two recipes, and the whole network that either builds."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...errors import InputError
from ..registry import Model
from ..training import from_arrays
from .empp import Empp
from .locator import Locator
from .views import View, dial_view, nightside_view
from .vpi import Vpi
from .windows import JUDGED, Levelled, rise


@dataclass(frozen=True)
class Design:
    """All that fixes the network's shape. It is kept in the model's card."""

    view: str  # "dial", with ResNet-50 and no locator, or "nightside"
    empp_width: int
    empp_depth: int
    vpi_width: int
    vpi_depth: int
    locator_width: int = 0
    embeddings: str = "mlt+mlat"  # the paper's table 3
    inputs: str = "images+maps"  # its table 4

    @property
    def frame_view(self) -> View:
        """The grid of the frames."""
        return dial_view() if self.view == "dial" else nightside_view()

    @property
    def map_view(self) -> View:
        """The grid of the visual maps, of VPI's patches and of onset places."""
        return dial_view() if self.view == "dial" else nightside_view(2)


DESIGNS = {"paper": Design("dial", 512, 2, 1024, 2), "fast": Design("nightside", 32, 1, 32, 1, locator_width=48)}


class Judgement(NamedTuple):
    """What the network says of each window, as logits."""

    classes: Tensor  # (window, 2): no onset, and an onset at about the judged frame
    places: Tensor  # (window, cell of the map view)
    first: Tensor  # (window,): given an onset, the judged frame is the first to show it


class Network(nn.Module):
    """EMPP, which runs once on each frame, and VPI with any locator, which run on each window."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        inputs, view = design.inputs.split("+"), design.map_view
        self.shape = (view.mlat.shape[0], view.mlat.shape[1])
        self.empp = (
            Empp(design.view == "dial", design.empp_width, design.empp_depth, self.shape) if "maps" in inputs else None
        )
        self.vpi = Vpi(view, design.embeddings.split("+"), inputs, design.vpi_width, design.vpi_depth)
        self.locator = (
            Locator("images" in inputs, "maps" in inputs, design.locator_width) if design.locator_width else None
        )

    @property
    def batch(self) -> int:
        """How many frames or windows to infer at once."""
        return 2 if self.design.view == "dial" else 64

    @property
    def device(self) -> torch.device:
        """Where its weights are."""
        return next(self.parameters()).device

    def shrink(self, frames: Tensor) -> Tensor:
        """Pictures on the frames' grid, brought to the maps'."""
        return functional.avg_pool2d(frames, frames.shape[-1] // self.shape[1])

    @torch.no_grad()
    def visual_maps(self, levelled: Levelled) -> Tensor | None:
        """Each frame's map, in half precision on the CPU; None if the design uses none."""
        if self.empp is None:
            return None
        maps = torch.empty(len(levelled.frames), *self.shape, dtype=torch.float16)
        for start in range(0, len(maps), self.batch):
            some = slice(start, start + self.batch)
            maps[some] = self.empp(levelled.singly(some).to(self.device)).sigmoid().cpu()
        return maps

    def forward(self, images: Tensor, maps: Tensor | None, bfloat16: bool = False) -> Judgement:
        sequences = {"images": self.shrink(images.nan_to_num())}
        if maps is not None:
            sequences["maps"] = maps = maps.float()
        classes = self.vpi(sequences)
        if self.locator is None:
            # The paper's network gives no place, so the place is where the next six minutes brighten most.
            change = rise(images)[0][:, JUDGED : JUDGED + 4].mean(dim=1, keepdim=True)
            places = functional.avg_pool2d(change, 9, 1, 4).flatten(1)
            return Judgement(classes, places, torch.zeros_like(classes[:, 0]))
        with torch.autocast(images.device.type, torch.bfloat16, enabled=bfloat16):
            places, first = self.locator(images, maps).float().flatten(2).unbind(dim=1)
        evidence = places.logsumexp(dim=1, keepdim=True) - 7  # so that a flat map of zeros speaks against an onset
        return Judgement(classes + functional.pad(evidence, (1, 0)), places, (places.softmax(dim=1) * first).sum(dim=1))


def build(model: Model) -> Network:
    """A stored model's network, in evaluation mode."""
    try:
        network = Network(Design(**model.card.config["design"]))
        from_arrays(network, model.weights)
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(model.id, f"its weights do not fit the design in its card: {error}") from None
    return network.eval()


shared = lru_cache(maxsize=2)(build)  # for inference, which leaves the network as it is
