"""The index by which a JPEG holds further JPEGs after its end (CIPA DC-007)."""

import io
import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate

from PIL import JpegImagePlugin, TiffImagePlugin

UNDEFINED, PRIMARY = 0, 0x030000
_FRAME_OF_A_SET = 2
"""The first byte of the types for a panorama, a stereo pair and several angles."""
_VERSION, _COUNT, _ENTRIES, _NUMBER = 0xB000, 0xB001, 0xB002, 0xB101
_UNDEFINED_BYTES, _LONG = 7, 4
_SEGMENT, _LABEL = b"\xff\xe2", b"MPF\0"
# How Apple, Android, Adobe and ISO 21496 label maps of brightness and depth, and masks.
_MAP_LABEL = re.compile(
    rb"AuxiliaryImageType|HDRGainMap|hdrgm:|urn:iso:std:iso:ts:21496|GDepth:|depthData:"
    rb"|Item:Semantic\W+(GainMap|Depth)"
)


@dataclass(frozen=True)
class Entry:
    kind: int
    start: int

    @property
    def is_frame(self) -> bool:
        return self.kind >> 16 == _FRAME_OF_A_SET

    @property
    def may_be_page(self) -> bool:
        """The other types are previews, gain maps, and the original of an edited photo."""
        return self.is_frame or self.kind in (UNDEFINED, PRIMARY)


def entries_of(first: JpegImagePlugin.JpegImageFile) -> list[Entry]:
    """List all the file's images, or none if it has no index that can be read."""
    with suppress(KeyError, SyntaxError, TypeError, struct.error):
        index, origin = first.info["mp"], first.info["mpoffset"]
        tags, file = TiffImagePlugin.ImageFileDirectory_v2(index[:8]), io.BytesIO(index)
        file.seek(tags.next)
        tags.load(file)
        layout = ">I4xI4x" if index.startswith(b"MM") else "<I4xI4x"
        fields = struct.iter_unpack(layout, tags[_ENTRIES][: 16 * tags[_COUNT]])
        return [Entry(flags & 0xFFFFFF, origin + offset) for flags, offset in fields]
    return []


def tells_of_a_map(image: JpegImagePlugin.JpegImageFile) -> bool:
    return any(_MAP_LABEL.search(segment) for _, segment in image.applist)


def join_jpegs(jpegs: Sequence[bytes], kinds: Sequence[int]) -> bytes:
    numbers = [(_NUMBER, _LONG, 1, n) for n in range(1, len(jpegs) + 1)]
    first, *rest = jpegs
    rest = [_with(jpeg, _directory([n], 0)) for jpeg, n in zip(rest, numbers[1:], strict=True)]

    def indexed(entries: bytes) -> bytes:
        start = 8 + len(_directory([(0, 0, 0, 0)] * 2, 0))
        fields = [(_COUNT, _LONG, 1, len(jpegs)), (_ENTRIES, _UNDEFINED_BYTES, len(entries), start)]
        own = _directory(numbers[:1], 0)
        return _with(first, _directory(fields, start + len(entries)) + entries + own)

    sizes = [len(indexed(bytes(16 * len(jpegs)))), *map(len, rest)]
    origin = _after_exif(first) + len(_SEGMENT) + 2 + len(_LABEL)
    starts = [0, *(end - origin for end in accumulate(sizes[:-1]))]
    entries = (struct.pack("<3I4x", *entry) for entry in zip(kinds, sizes, starts, strict=True))
    return b"".join([indexed(b"".join(entries)), *rest])


def _directory(fields: Sequence[tuple[int, int, int, int]], following: int) -> bytes:
    version = struct.pack("<HHI4s", _VERSION, _UNDEFINED_BYTES, 4, b"0100")
    rest = b"".join(struct.pack("<HHII", *field) for field in fields)
    return struct.pack("<H", len(fields) + 1) + version + rest + struct.pack("<I", following)


def _with(jpeg: bytes, directories: bytes) -> bytes:
    body, place = _LABEL + b"II*\0" + struct.pack("<I", 8) + directories, _after_exif(jpeg)
    return jpeg[:place] + _SEGMENT + struct.pack(">H", len(body) + 2) + body + jpeg[place:]


def _after_exif(jpeg: bytes) -> int:
    place = 2
    while jpeg[place + 1] in (0xE0, 0xE1):
        place += 2 + int.from_bytes(jpeg[place + 2 : place + 4])
    return place
