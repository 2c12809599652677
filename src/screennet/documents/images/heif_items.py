"""What an AVIF's directory says that Pillow does not tell: its other images, crop and colours."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from screennet.documents.blame import parsing
from screennet.documents.images.boxes import Box, boxes_in

_IMAGE_TYPES = (b"av01", b"grid", b"iovl", b"iden")
_FLAGS = 4
"""The bytes of version and flags with which most of these boxes begin."""
_EMPTY = memoryview(bytes(_FLAGS))


@dataclass(frozen=True)
class Items:
    others: int
    """The images besides the main one that are not its thumbnail, tile, alpha or map."""
    properties: list[Box]
    """The main image's."""

    @classmethod
    @parsing()
    def of(cls, content: bytes) -> "Items":
        meta = dict(boxes_in(dict(boxes_in(memoryview(content))).get(b"meta", _EMPTY)[_FLAGS:]))
        if b"pitm" not in meta:  # an animation needs no still
            return cls(0, [])
        main = int.from_bytes(meta[b"pitm"][_FLAGS:])
        others = set(_shown_images(meta[b"iinf"])) - set(_helpers(meta.get(b"iref", _EMPTY)))
        return cls(len(others - {main}), list(_properties(dict(boxes_in(meta[b"iprp"])), main)))


def _shown_images(directory: memoryview) -> Iterator[int]:
    for _, entry in boxes_in(directory[_FLAGS + (4 if directory[0] else 2) :]):
        item, _, kind = struct.unpack_from(">HH4s" if entry[0] < 3 else ">IH4s", entry, _FLAGS)
        is_hidden = entry[3] & 1
        if kind in _IMAGE_TYPES and not is_hidden:
            yield item


def _helpers(references: memoryview) -> Iterator[int]:
    code = "I" if references[0] else "H"
    for kind, body in boxes_in(references[_FLAGS:]):
        item, count = struct.unpack_from(f">{code}H", body)
        if kind in (b"thmb", b"auxl"):
            yield item
        elif kind == b"dimg":
            yield from struct.unpack_from(f">{code}H{count}{code}", body)[2:]


def _properties(boxes: dict[bytes, memoryview], wanted: int) -> Iterator[Box]:
    properties, links = list(boxes_in(boxes[b"ipco"])), boxes[b"ipma"]
    head = struct.Struct(">IB" if links[0] else ">HB")
    code, mask = ("H", 0x7FFF) if links[3] & 1 else ("B", 0x7F)
    start = _FLAGS + 4
    while start < len(links):
        item, count = head.unpack_from(links, start)
        places = struct.Struct(f">{count}{code}")
        if item == wanted:
            numbers = (place & mask for place in places.unpack_from(links, start + head.size))
            yield from (properties[number - 1] for number in numbers if number)
        start += head.size + places.size
