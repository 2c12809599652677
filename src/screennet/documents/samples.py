"""Decoding an image's frame at its full depth. Pillow alone would cut deep colour to 8 bits."""

import mmap
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, TiffImagePlugin

from screennet.arrays import Pixels
from screennet.documents.frames import Samples, as_stored
from screennet.errors import DocumentError

_Tag = ExifTags.Base
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_WHITE_IS_ZERO, _PLANES_APART, _PREMULTIPLIED = 0, 2, 1
_PNG_DEPTH_AT = 24


def bits_of(image: Image.Image, path: Path) -> int:
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return int(max(image.tag_v2.get(_Tag.BitsPerSample, (1,))))
    if image.format == "PNG":
        with path.open("rb") as file:
            return file.read(_PNG_DEPTH_AT + 1)[-1]
    return int(image.info.get("bit_depth", 8))


def decode(image: Image.Image, path: Path, bits: int) -> Samples:
    """Return the current frame as it is stored. Deep samples are scaled to 16 bits."""
    if image.mode in ("I", "F", "LAB") or bits > 16:
        raise DocumentError(f"unsupported pixel format {image.mode}: save it as RGB or grey")
    if bits <= 8:
        return _shallow(image)
    if image.format == "HEIF":
        heif = pillow_heif.open_heif(path, convert_hdr_to_8bit=False, remove_stride=True)
        values = np.asarray(heif).squeeze()
    elif isinstance(image, TiffImagePlugin.TiffImageFile):
        values = _deep_tiff(image, path, bits)
    else:
        codec = imagecodecs.png_decode if image.format == "PNG" else imagecodecs.jpeg2k_decode
        values = codec(path.read_bytes()) << (16 - bits)
    channels = np.atleast_3d(values).shape[2]
    return Samples(values, "CMYK" if image.mode == "CMYK" else _MODES[channels])


def _shallow(image: Image.Image) -> Samples:
    # Pillow turns a TIFF upright as it loads it.
    turned = image.getexif().get(_Tag.Orientation, 1) if image.format == "TIFF" else 1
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


def _deep_tiff(image: TiffImagePlugin.TiffImageFile, path: Path, bits: int) -> Pixels:
    tags = image.tag_v2
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        values: Pixels = imagecodecs.tiff_decode(content, image.tell()) << (16 - bits)
    if values.ndim == 2:
        return ~values if tags.get(_Tag.PhotometricInterpretation) == _WHITE_IS_ZERO else values
    if tags.get(_Tag.PlanarConfiguration) == _PLANES_APART:
        values = np.moveaxis(values, 0, -1)
    values = np.ascontiguousarray(values[..., : len(image.getbands())])
    if tags.get(_Tag.ExtraSamples) == (_PREMULTIPLIED,):
        cover = np.maximum(values[..., -1:], 1) / np.float32(65535)
        values[..., :-1] = np.minimum(values[..., :-1] / cover, 65535)
    return values
