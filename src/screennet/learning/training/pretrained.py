"""The VGG-16 and LPIPS weights. They are fetched once, and training is offline from then on."""

import io
import urllib.request
import zipfile
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open

from screennet.errors import ServiceError, cause_of
from screennet.imaging.arrays import Floats
from screennet.runtime.digests import digest
from screennet.runtime.durable import draft_of
from screennet.settings import Settings

VGG = "timm/vgg16.tv_in1k"
VGG_REVISION = "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"
VGG_CONVOLUTIONS = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)

# The `lpips` package would bring PyTorch with it, so only its wheel is read.
LPIPS_WHEEL = (
    "https://files.pythonhosted.org/packages/9b/13/"
    "1df50c7925d9d2746702719f40e864f51ed66f307b20ad32392f1ad2bb87/lpips-0.1.4-py3-none-any.whl"
)
LPIPS_SHA256 = "fd537af5828b69d2e6ffc0a397bd506dbc28ca183543617690844c08e102ec5e"
# Where each level's weights lie in the wheel's PyTorch file, and how many there are.
LPIPS_PLACES = ((6001, 64), (5481, 128), (6265, 256), (3425, 512), (1369, 512))


def fetch() -> Path:
    """Download the weights, unless they are here already."""
    path = Settings.read().cache / "vgg16-lpips.npz"
    if not path.exists():
        try:
            arrays = _lpips() | _vgg()
        except Exception as error:
            raise ServiceError(
                f"the VGG and LPIPS weights cannot be downloaded ({cause_of(error)}); run "
                f"`screennet fetch` where they can, and copy its file to {path}"
            ) from error
        with draft_of(path) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
    return path


def load_pretrained() -> dict[str, Floats]:
    """Return `kernel0` and `bias0` to 12, for VGG-16's convolutions, and `lpips0` to 4."""
    with np.load(fetch()) as stored:
        return dict(stored)


def _vgg() -> dict[str, Floats]:
    arrays = {}
    with safe_open(hf_hub_download(VGG, "model.safetensors", revision=VGG_REVISION), "np") as file:
        for index, layer in enumerate(VGG_CONVOLUTIONS):
            kernel = file.get_tensor(f"features.{layer}.weight")
            arrays[f"kernel{index}"] = kernel.transpose(2, 3, 1, 0)
            arrays[f"bias{index}"] = file.get_tensor(f"features.{layer}.bias")
    return arrays


def _lpips() -> dict[str, Floats]:
    with urllib.request.urlopen(LPIPS_WHEEL, timeout=60) as response:
        wheel = response.read()
    if digest(wheel) != LPIPS_SHA256:
        raise ServiceError(
            f"{LPIPS_WHEEL} is not the file expected; "
            "run `screennet fetch` again, on a network that does not alter downloads"
        )
    content = zipfile.ZipFile(io.BytesIO(wheel)).read("lpips/weights/v0.1/vgg.pth")
    return {
        f"lpips{level}": np.frombuffer(content, "<f4", count, offset)
        for level, (offset, count) in enumerate(LPIPS_PLACES)
    }
