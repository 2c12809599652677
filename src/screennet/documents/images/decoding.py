"""Decoding an image of up to 8 bits. Pillow would cut deeper colour, so each format does that."""

import numpy as np
from PIL import ExifTags, Image

from screennet.documents.images.frames import Samples, as_stored
from screennet.errors import DocumentError


def check_mode(image: Image.Image, bits: int) -> None:
    if image.mode in ("I", "F", "LAB") or bits > 16:
        raise DocumentError(f"unsupported pixel format {image.mode}: save it as RGB or grey")


def decode_8_bit(image: Image.Image) -> Samples:
    """Return the current frame as it is stored."""
    # Pillow turns a TIFF upright as it loads it.
    turned = image.getexif().get(ExifTags.Base.Orientation, 1) if image.format == "TIFF" else 1
    image.load()
    mode = "CMYK" if image.mode == "CMYK" else "L" if _is_grey(image) else "RGB"
    mode += "A" * image.has_transparency_data
    converted = image if image.mode == mode else image.convert(mode)
    return Samples(as_stored(np.asarray(converted), turned), mode)


def _is_grey(image: Image.Image) -> bool:
    if image.mode not in ("P", "PA") or image.info.get("icc_profile"):  # a palette's is for RGB
        return image.mode in ("1", "L", "LA")
    palette = np.reshape(image.getpalette() or [], (-1, 3))
    used = np.flatnonzero(image.histogram()[: len(palette)])
    return not np.ptp(palette[used], axis=1).any()
