"""WebP files. Copies are lossless, since lossy WebP smooths the mark away."""

from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from screennet.documents.images.animations import AnimatedFile
from screennet.documents.images.frames import Samples
from screennet.documents.images.image_file import Write
from screennet.documents.images.metadata import Metadata

LOSSLESS = {"lossless": True, "method": 1, "quality": 25}


class WebpFile(AnimatedFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path.read_bytes(), "WEBP")

    def writer(self, about: Metadata) -> Write:
        return partial(_write, about.options)

    def animate(self, frames: list[Image.Image], copy: Path, options: dict[str, Any]) -> None:
        frames[0].save(copy, "WEBP", save_all=True, append_images=frames[1:], **LOSSLESS, **options)


def _write(options: dict[str, Any], samples: Samples, path: Path) -> None:
    Image.fromarray(samples.values).save(path, "WEBP", **LOSSLESS, **options)
