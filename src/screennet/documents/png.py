"""PNG files, at any depth, with the source's descriptive chunks."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
from PIL import PngImagePlugin

from screennet.documents.frames import Samples
from screennet.documents.metadata import Metadata, is_prose

# Resolution, colour and the date of the last edit.
_VERBATIM = frozenset({b"pHYs", b"iCCP", b"gAMA", b"cHRM", b"sRGB", b"cICP", b"tIME"})
_XMP = "XML:com.adobe.xmp"
_SIGNATURE_BYTES, _HEADER_BYTES = 8, 33
# A quick level, since each recipient's copy is compressed anew.
LEVEL = 3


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
        plain = memoryview(
            imagecodecs.png_encode(samples.values, LEVEL, filter=imagecodecs.PNG.FILTER.UP)
        )
        with path.open("wb") as file:
            file.writelines([plain[:_HEADER_BYTES], self._chunks, plain[_HEADER_BYTES:]])


def _verbatim_chunks(path: Path) -> Iterator[tuple[bytes, bytes]]:
    with path.open("rb") as file:
        file.seek(_SIGNATURE_BYTES)
        while len(head := file.read(8)) == 8 and head[4:] != b"IEND":
            length, kind = struct.unpack(">I4s", head)
            end = file.tell() + length + 4
            if kind in _VERBATIM:
                yield kind, file.read(length)
            file.seek(end)
