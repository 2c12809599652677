"""JPEG 2000 files, at any depth, with the source's descriptive boxes."""

import math
import struct
from collections.abc import Iterator
from pathlib import Path

import imagecodecs

from screennet.documents.base import Note
from screennet.documents.blame import parsing
from screennet.documents.images.boxes import Box, box, boxes_in
from screennet.documents.images.decoding import check_mode, decode_8_bit
from screennet.documents.images.frames import Frame, Samples
from screennet.documents.images.image_file import PillowFile, Writers
from screennet.documents.images.metadata import xml_descriptions
from screennet.errors import DocumentError

# A lossy source's copy is this close to the marked page, in decibels. The mark's own depth on blank
# paper is 50, and what is lost lies mostly at finer scales than the mark.
LOSSY_PSNR = 52

_CODESTREAM = b"\xff\x4f\xff\x51"
_CODING_STYLE, _TILE_PART, _END = b"\xff\x52", b"\xff\x90", b"\xff\xd9"
_GEOJP2 = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")
_XMP = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_ENUMERATED = 1
LEAST_PADDING = 64


class Jpeg2000File(PillowFile):
    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        if (count := len(_streams(content))) > 1:
            raise DocumentError(
                f"unsupported format: a JPEG 2000 that holds {count} images; save each by itself"
            )
        super().__init__(_with_end_marker(content) if count else content, "JPEG2000")
        if b"uuid" + _GEOJP2 in content:  # it is a small TIFF, which could hold any picture
            self.notes.append(Note(None, "its copies have no GeoJP2 georeferencing"))

    def read(self, index: int, *, is_alone: bool) -> tuple[Frame, Writers]:
        kind = Jpeg2000(self.content)
        check_mode(self.image, kind.bits)
        if kind.bits <= 8:
            stored = decode_8_bit(self.image)
        else:
            values = imagecodecs.jpeg2k_decode(self.content) << (16 - kind.bits)
            stored = Samples.of(values, is_cmyk=self.image.mode == "CMYK")
        return Frame(stored, 1, kind.profile), lambda _: kind.write


class Jpeg2000:
    """What a source's headers say, and how to write a copy like it."""

    @parsing()
    def __init__(self, source: bytes) -> None:
        content = memoryview(source)
        self._is_bare = content[:4] == _CODESTREAM
        boxes = [(b"jp2c", content)] if self._is_bare else list(boxes_in(content))
        header, stream = list(boxes_in(dict(boxes).get(b"jp2h", content[:0]))), dict(boxes)[b"jp2c"]
        if stream[42] >> 7:
            raise DocumentError("unsupported pixel format: signed; save it as RGB or grey")
        self.bits = stream[42] + 1
        self._is_lossless = stream[_place_of(_CODING_STYLE, stream) + 13] == 1
        colours = [bytes(b) for kind, b in header if kind == b"colr" and b[0] != _ENUMERATED]
        self.profile = colours[0][3:] if colours else None
        self._colour = colours[:1]
        self._resolution = b"".join(box(kind, body) for kind, body in header if kind == b"res ")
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
        for kind, body in boxes_in(memoryview(plain)):
            if kind == b"jp2h":
                own = (
                    box(name, self._colour[0] if name == b"colr" and self._colour else part)
                    for name, part in boxes_in(body)
                )
                yield box(kind, b"".join(own) + self._resolution) + self._descriptions
            else:
                yield box(kind, body)


def _descriptions(boxes: list[Box]) -> Iterator[bytes]:
    for kind, body in boxes:
        label = _XMP if kind == b"uuid" else b""
        is_xml = kind == b"xml " or (kind == b"uuid" and body[:16] == _XMP)
        if is_xml and (text := xml_descriptions(bytes(body[len(label) :]))):
            yield box(kind, label + text)


def _streams(content: bytes) -> list[memoryview]:
    view = memoryview(content)
    if content.startswith(_CODESTREAM):
        return [view]
    return [body for kind, body in boxes_in(view) if kind == b"jp2c"]


@parsing()
def _with_end_marker(content: bytes) -> bytes:
    """Put back a missing end marker, if all the tiles are there. The decoder insists on it."""
    stream = _streams(content)[0]
    if stream[-2:] == _END:
        return content
    width, height, _, _, tile_width, tile_height, left, top = struct.unpack_from(">8I", stream, 8)
    due = math.ceil((width - left) / tile_width) * math.ceil((height - top) / tile_height)
    end, tiles = _place_of(_TILE_PART, stream), set()
    while stream[end : end + 2] == _TILE_PART:
        tile, length = struct.unpack_from(">HI", stream, end + 4)
        if not length:  # it runs to the end marker, so nothing tells how much is missing
            return content
        tiles.add(tile)
        end += length
    if end > len(stream) or len(tiles) < due or stream[end : end + 2] == _END:
        return content
    if not any(stream[end - LEAST_PADDING : end]):  # a download that stopped leaves zeros
        return content
    end += content.index(stream[:64].tobytes())
    return content[:end] + _END + content[end + 2 :]


def _place_of(marker: bytes, stream: memoryview) -> int:
    start = 2
    while stream[start : start + 2] != marker:
        start += 2 + struct.unpack_from(">H", stream, start + 2)[0]
    return start
