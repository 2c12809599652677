"""JPEG 2000 files, at any depth, with the source's descriptive boxes."""

import struct
from collections.abc import Iterator
from pathlib import Path

import imagecodecs

from screennet.documents.frames import Samples
from screennet.documents.metadata import xml_without_images
from screennet.errors import DocumentError

# A lossy source's copy is this close to the marked page, in decibels. The mark's own depth on blank
# paper is 50, and what is lost lies mostly at finer scales than the mark.
LOSSY_PSNR = 52

_CODESTREAM = b"\xff\x4f\xff\x51"
_CODING_STYLE = b"\xff\x52"
_XMP = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_ENUMERATED = 1

_Box = tuple[bytes, memoryview]


class Jpeg2000:
    """What a source's headers say, and how to write a copy like it."""

    def __init__(self, source: Path) -> None:
        content = memoryview(source.read_bytes())
        self._is_bare = content[:4] == _CODESTREAM
        boxes = [(b"jp2c", content)] if self._is_bare else list(_boxes(content))
        header, stream = list(_boxes(dict(boxes).get(b"jp2h", content[:0]))), dict(boxes)[b"jp2c"]
        if stream[42] >> 7:
            raise DocumentError("unsupported pixel format: signed; save it as RGB or grey")
        self.bits = stream[42] + 1
        start = 2
        while stream[start : start + 2] != _CODING_STYLE:
            start += 2 + struct.unpack_from(">H", stream, start + 2)[0]
        self._is_lossless = stream[start + 13] == 1
        colours = [bytes(b) for kind, b in header if kind == b"colr" and b[0] != _ENUMERATED]
        self.profile = colours[0][3:] if colours else None
        self._colour = colours[:1]
        self._resolution = b"".join(_box(kind, body) for kind, body in header if kind == b"res ")
        self._descriptions = b"".join(_descriptions(boxes))

    def write(self, samples: Samples, path: Path) -> None:
        spaces, bits = imagecodecs.JPEG2K.CLRSPC, max(self.bits, 8)
        content = imagecodecs.jpeg2k_encode(
            samples.values >> (16 - bits) if samples.is_deep else samples.values,
            None if self._is_lossless else LOSSY_PSNR,
            codecformat="j2k" if self._is_bare else "jp2",
            colorspace={"L": spaces.GRAY, "R": spaces.SRGB, "C": spaces.CMYK}[samples.mode[0]],
            bitspersample=bits,
            reversible=self._is_lossless,
            mct=samples.mode.startswith("RGB"),
        )
        path.write_bytes(content if self._is_bare else b"".join(self._described(content)))

    def _described(self, plain: bytes | bytearray) -> Iterator[bytes]:
        for kind, body in _boxes(memoryview(plain)):
            if kind == b"jp2h":
                own = (
                    _box(name, self._colour[0] if name == b"colr" and self._colour else part)
                    for name, part in _boxes(body)
                )
                yield _box(kind, b"".join(own) + self._resolution) + self._descriptions
            else:
                yield _box(kind, body)


def _descriptions(boxes: list[_Box]) -> Iterator[bytes]:
    for kind, body in boxes:
        label = _XMP if kind == b"uuid" else b""
        is_xml = kind == b"xml " or (kind == b"uuid" and body[:16] == _XMP)
        if is_xml and (text := xml_without_images(bytes(body[len(label) :]))):
            yield _box(kind, label + text)


def _boxes(content: memoryview) -> Iterator[_Box]:
    while len(content) >= 8:
        (length, kind), head = struct.unpack_from(">I4s", content), 8
        if length == 1:
            (length,), head = struct.unpack_from(">Q", content, 8), 16
        length = length or len(content)
        yield kind, content[head:length]
        content = content[length:]


def _box(kind: bytes, body: bytes | memoryview) -> bytes:
    return struct.pack(">I4s", len(body) + 8, kind) + body
