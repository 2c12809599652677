"""PNG files, at any depth, with the source's descriptive chunks."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import PngImagePlugin

from screennet.arrays import Pixels
from screennet.documents.frames import Samples
from screennet.documents.metadata import Metadata, is_prose

# Resolution, colour and the date of the last edit.
_VERBATIM = frozenset({b"pHYs", b"iCCP", b"gAMA", b"cHRM", b"sRGB", b"cICP", b"tIME"})
_XMP = "XML:com.adobe.xmp"
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES, _UP = {"L": 0, "RGB": 2, "LA": 4, "RGBA": 6}, 2
CHUNK_BYTES = 2**20
# A quick level, since each recipient's copy is compressed anew. Level 1 adds up to a fifth in size.
LEVEL = 2


class PngWriter:
    def __init__(self, source: Path, image: PngImagePlugin.PngImageFile, about: Metadata) -> None:
        added = PngImagePlugin.PngInfo()
        for keyword, text in image.text.items():
            if keyword != _XMP and not keyword.startswith("Raw profile") and is_prose(text):
                added.add_text(keyword, text)
        if about.xmp:
            added.add_itxt(_XMP, about.xmp)
        if about.exif:
            added.add(b"eXIf", about.exif.removeprefix(b"Exif\0\0"))
        chunks = io.BytesIO()
        for kind, body in (*_verbatim_chunks(source), *(chunk[:2] for chunk in added.chunks)):
            PngImagePlugin.putchunk(chunks, kind, body)
        self._chunks = chunks.getvalue()

    def write(self, samples: Samples, path: Path) -> None:
        # Compressing is most of a copy's cost, and libpng takes twice as long as libdeflate.
        depth, kind = 8 * samples.values.itemsize, _COLOUR_TYPES[samples.mode]
        header = struct.pack(">IIBB3x", *samples.size, depth, kind)
        stream = bytes(imagecodecs.deflate_encode(_filtered(samples.values), LEVEL))
        with path.open("wb") as file:
            file.write(_SIGNATURE)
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


def _verbatim_chunks(path: Path) -> Iterator[tuple[bytes, bytes]]:
    with path.open("rb") as file:
        file.seek(len(_SIGNATURE))
        while len(head := file.read(8)) == 8 and head[4:] != b"IEND":
            length, kind = struct.unpack(">I4s", head)
            end = file.tell() + length + 4
            if kind in _VERBATIM:
                yield kind, file.read(length)
            file.seek(end)
