"""Download the pretrained weights of the Keras peer. `make bench` runs this before it leaves the network."""

from huggingface_hub import hf_hub_download

from cadx.models.ensemble import MEMBER_NAMES
from cadx.models.networks.birads import MEMBERS
from cadx.models.networks.finder import PRETRAINED
from cadx.models.networks.trunks import RESNET18

hf_hub_download(PRETRAINED, "model.safetensors")
for preset in (RESNET18, *(MEMBERS[name].preset for name in MEMBER_NAMES)):
    for file in ("config.json", "model.safetensors"):
        hf_hub_download(f"timm/{preset}", file)
