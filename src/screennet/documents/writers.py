"""How a copy of each kind of single image is saved."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pillow_heif
from PIL import Image, JpegImagePlugin, PngImagePlugin

from screennet.documents.frames import Samples
from screennet.documents.jpeg import JpegWriter, Quality
from screennet.documents.metadata import Metadata, is_prose
from screennet.documents.png import PngWriter

Write = Callable[[Samples, Path], None]

# At their usual qualities, HEIC and WebP smooth the mark away.
HEIC_QUALITY = 85
LOSSLESS_WEBP = {"lossless": True, "method": 1, "quality": 25}
_HEIC_INFO = ("bit_depth", "nclx_profile", "icc_profile_type", "pixel_aspect_ratio")


def writers_like(image: Image.Image, source: Path, about: Metadata) -> Callable[[float], Write]:
    """Return what gives a writer, for a size of the mark's cells."""
    options: dict[str, Any] = {"icc_profile": about.profile, "exif": about.exif, "xmp": about.xmp}
    options = {name: value for name, value in options.items() if value}
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        quality = Quality.like(image, source.stat().st_size)
        options["extra"] = about.photoshop_segment
        if "dpi" in image.info and (image.info.get("jfif_unit") or not about.exif):
            options["dpi"] = image.info["dpi"]
        if is_prose(comment := image.info.get("comment", b"")):
            options["comment"] = comment
        return lambda cell_px: JpegWriter(quality, cell_px, options).write
    write: Write
    if isinstance(image, PngImagePlugin.PngImageFile):
        write = PngWriter(source, image, about).write
    elif image.format == "HEIF":
        options |= {name: image.info[name] for name in _HEIC_INFO if name in image.info}
        write = partial(_write_heic, options)
    else:
        write = partial(_write_webp, options)
    return lambda _: write


def _write_heic(options: dict[str, Any], samples: Samples, path: Path) -> None:
    mode = samples.mode + ";16" * samples.is_deep
    image = pillow_heif.from_bytes(mode, samples.size, samples.values.tobytes())
    image.save(path, quality=HEIC_QUALITY, enc_params={"preset": "veryfast"}, **options)


def _write_webp(options: dict[str, Any], samples: Samples, path: Path) -> None:
    Image.fromarray(samples.values).save(path, "WEBP", **LOSSLESS_WEBP, **options)
