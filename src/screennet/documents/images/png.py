"""PNG files, at any depth, with the source's descriptive chunks."""

import io
import struct
from pathlib import Path
from typing import Any, cast

import imagecodecs
import numpy as np
from PIL import Image, PngImagePlugin

from screennet.documents.images.animations import AnimatedFile
from screennet.documents.images.frames import Samples
from screennet.documents.images.image_file import Write
from screennet.documents.images.metadata import Metadata, is_description
from screennet.documents.images.png_damage import (
    SIGNATURE,
    chunks_of,
    is_intact,
    mended,
    packed_chunk,
)
from screennet.documents.images.positions import names_position
from screennet.errors import DocumentError
from screennet.imaging.arrays import Pixels

# Resolution, colour and the date of the last edit.
_VERBATIM = frozenset({b"pHYs", b"iCCP", b"gAMA", b"cHRM", b"sRGB", b"cICP", b"tIME"})
_XMP = "XML:com.adobe.xmp"
_DEPTH_AT = 24
_COLOUR_TYPES, _UP = {"L": 0, "RGB": 2, "LA": 4, "RGBA": 6}, 2
CHUNK_BYTES = 2**20
# A quick level, since each recipient's copy is compressed anew. Level 1 adds up to a fifth in size.
LEVEL = 2


class PngFile(AnimatedFile):
    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        super().__init__(content if is_intact(content) else mended(content), "PNG")
        self._is_deep = self.content[_DEPTH_AT] > 8
        # The picture for viewers that cannot animate need not be one of the frames.
        self._has_still = bool(self.image.info.get("default_image"))
        if self._is_deep and len(self.indexes) > 1:
            raise DocumentError("unsupported format: a 16-bit animation; save it with 8 bits")

    def decode(self) -> Samples:
        try:
            return self._decode()
        except (OSError, imagecodecs.PngError):  # perhaps only the stream's own checksum is wrong
            index, self.content = self.image.tell(), mended(self.content)
            self.image = Image.open(io.BytesIO(self.content), formats=["PNG"])
            self.image.seek(index)
            return self._decode()

    def writer(self, about: Metadata) -> Write:
        added = PngImagePlugin.PngInfo()
        for keyword, text in self._texts().items():
            is_field = keyword == _XMP or keyword.startswith("Raw profile")
            if not is_field and not names_position(keyword) and is_description(text):
                added.add_text(keyword, text)
        if about.xmp:
            added.add_itxt(_XMP, about.xmp)
        if about.exif:
            added.add(b"eXIf", about.exif.removeprefix(b"Exif\0\0"))
        kept = [(one.kind, one.body) for one in chunks_of(self.content) if one.kind in _VERBATIM]
        chunks = (*kept, *(chunk[:2] for chunk in added.chunks))
        return PngWriter(b"".join(packed_chunk(*chunk) for chunk in chunks)).write

    def animate(self, frames: list[Image.Image], copy: Path, options: dict[str, Any]) -> None:
        if self._has_still and len(frames) == len(self.indexes):
            options = options | {"default_image": True, "duration": options["duration"][1:]}
        options = {"compress_level": LEVEL, "loop": 0} | options
        frames[0].save(copy, "PNG", save_all=True, append_images=frames[1:], **options)

    def _decode(self) -> Samples:
        if not self._is_deep:
            return super().decode()
        self.image.load()  # for the descriptions that follow the pixels
        return Samples.of(imagecodecs.png_decode(self.content))

    def _texts(self) -> dict[str, str]:
        return dict(cast(PngImagePlugin.PngImageFile, self.image).text)


class PngWriter:
    def __init__(self, chunks: bytes) -> None:
        self._chunks = chunks

    def write(self, samples: Samples, path: Path) -> None:
        # Compressing is most of a copy's cost, and libpng takes twice as long as libdeflate.
        depth, kind = 8 * samples.values.itemsize, _COLOUR_TYPES[samples.mode]
        header = struct.pack(">IIBB3x", *samples.size, depth, kind)
        stream = bytes(imagecodecs.deflate_encode(_filtered(samples.values), LEVEL))
        with path.open("wb") as file:
            file.write(SIGNATURE)
            PngImagePlugin.putchunk(file, b"IHDR", header)
            file.write(self._chunks)
            for start in range(0, len(stream), CHUNK_BYTES):
                PngImagePlugin.putchunk(file, b"IDAT", stream[start : start + CHUNK_BYTES])
            PngImagePlugin.putchunk(file, b"IEND")


def _filtered(values: Pixels) -> bytearray:
    """Return each row's bytes less those above them, after the byte that says so."""
    big_endian = np.ascontiguousarray(values, values.dtype.newbyteorder(">"))
    rows = big_endian.reshape(len(values), -1).view(np.uint8)
    content = bytearray(len(rows) + rows.size)
    filtered = np.frombuffer(content, np.uint8).reshape(len(rows), -1)
    filtered[:, 0], filtered[0, 1:] = _UP, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    return content
