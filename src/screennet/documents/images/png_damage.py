"""A PNG's chunks, and mending one whose checksums or end are wrong but whose picture is whole."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from screennet.documents.blame import damaged

SIGNATURE = b"\x89PNG\r\n\x1a\n"
# Viewers pass over any other chunk that is damaged. The pixels have a checksum of their own.
_NEEDED = frozenset({b"IHDR", b"PLTE", b"acTL", b"fcTL", b"fdAT"})
_ZLIB_HEADER, _CHECKSUM = 2, 4
INFLATED_AT_ONCE = 2**16


@dataclass(frozen=True)
class Chunk:
    kind: bytes
    body: bytes | memoryview
    checksum: bytes
    """Short or empty if the file stops there."""

    @property
    def is_intact(self) -> bool:
        return self.checksum == _checksum(self.kind, self.body)


def chunks_of(content: bytes) -> Iterator[Chunk]:
    view, start = memoryview(content), len(SIGNATURE)
    while start + 8 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, start)
        if not kind.isalpha():
            return
        end = start + 8 + length
        yield Chunk(kind, view[start + 8 : end], content[end : end + _CHECKSUM])
        if kind == b"IEND":
            return
        start = end + _CHECKSUM


def packed_chunk(kind: bytes, body: bytes | memoryview = b"") -> bytes:
    return struct.pack(">I4s", len(body), kind) + body + _checksum(kind, body)


def is_intact(content: bytes) -> bool:
    chunks = list(chunks_of(content))
    return bool(chunks) and chunks[-1].kind == b"IEND" and all(one.is_intact for one in chunks)


def mended(content: bytes) -> bytes:
    """Return the file with its checksums and its end put right, or raise if pixels are lost."""
    chunks, parts = list(chunks_of(content)), [SIGNATURE]
    pixels = [chunk for chunk in chunks if chunk.kind == b"IDAT"]
    stream = _checked_stream(pixels)
    for chunk in chunks:
        if chunk is pixels[0]:
            parts.append(packed_chunk(b"IDAT", stream))
        elif chunk.kind in _NEEDED and not chunk.is_intact:
            raise damaged(f"damaged or truncated: its {chunk.kind.decode()} chunk is spoilt")
        elif chunk.kind not in (b"IDAT", b"IEND") and chunk.is_intact:
            parts.append(packed_chunk(chunk.kind, chunk.body))
    return b"".join([*parts, packed_chunk(b"IEND")])


def _checked_stream(chunks: list[Chunk]) -> bytes:
    """The chunks and the stream each have a checksum. Either one vouches for the pixels."""
    stream = b"".join(chunk.body for chunk in chunks)
    inflater, adler = zlib.decompressobj(-zlib.MAX_WBITS), zlib.adler32(b"")
    for start in range(_ZLIB_HEADER, len(stream), INFLATED_AT_ONCE):
        adler = zlib.adler32(inflater.decompress(stream[start : start + INFLATED_AT_ONCE]), adler)
    if not inflater.eof:
        raise damaged("damaged or truncated: the PNG stops before its picture does")
    end = len(stream) - len(inflater.unused_data)
    right = stream[:end] + adler.to_bytes(_CHECKSUM)
    if right[: len(stream)] == stream[: len(right)]:
        return right
    start = 0
    for chunk in chunks:
        body, start = right[start : start + len(chunk.body)], start + len(chunk.body)
        if not chunk.is_intact and chunk.checksum != _checksum(chunk.kind, body):
            raise damaged("damaged: its pixels match neither of their checksums")
    return right


def _checksum(kind: bytes, body: bytes | memoryview) -> bytes:
    return zlib.crc32(body, zlib.crc32(kind)).to_bytes(_CHECKSUM)
