"""The boxes that JPEG 2000, HEIC and AVIF files are made of."""

import struct
from collections.abc import Iterator

Box = tuple[bytes, memoryview]


def boxes_in(content: memoryview) -> Iterator[Box]:
    """Yield each box's type and body. Stray bytes at the end give boxes of no known type."""
    while len(content) >= 8:
        (length, kind), head = struct.unpack_from(">I4s", content), 8
        if length == 1:
            length, head = int.from_bytes(content[8:16]), 16
        length = length or len(content)
        yield kind, content[head:length]
        content = content[length:]


def box(kind: bytes, body: bytes | memoryview) -> bytes:
    return struct.pack(">I4s", len(body) + 8, kind) + body
