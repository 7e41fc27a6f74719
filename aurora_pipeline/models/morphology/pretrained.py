"""ImageNet weights, from the Hugging Face hub or its local cache."""

from safetensors.torch import load_file
from torch import Tensor

from ...errors import SourceError

RESNET50 = "timm/resnet50.tv_in1k"
MOBILENET = "timm/mobilenetv3_large_100.ra_in1k"


def pretrained_weights(name: str) -> dict[str, Tensor]:
    """The named model's state."""
    from huggingface_hub import hf_hub_download  # slow to import, and only training needs it

    try:
        return load_file(hf_hub_download(name, "model.safetensors"))
    except OSError as error:
        raise SourceError(f"the pretrained weights {name} could not be fetched: {error}") from None
