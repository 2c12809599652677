"""Erasing what is deleted or hidden in a .doc file, and LibreOffice would show.

That is text in shapes, the shapes themselves, and text that was inserted before it was deleted.
Microsoft's [MS-DOC] gives the structures named here.
"""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from screennet.documents.office.trees import inherited
from screennet.errors import DocumentError

# Places in the file's header (Fib).
_STORY_LENGTHS_AT, _STYLES_AT, _PIECES_AT = 0x4C, 0xA2, 0x1A2
_CHARACTER_PAGES_AT, _PARAGRAPH_PAGES_AT = 0xFA, 0x102

_DELETED, _INSERTED = 0x0800, 0x0801  # sprmCFRMarkDel and sprmCFRMarkIns
_HIDDEN, _CHARACTER_STYLE = 0x083C, 0x4A30  # sprmCFVanish and sprmCIstd
_AS_STYLE, _UNLIKE_STYLE = 0x80, 0x81  # the values of a switch, besides 0 and 1
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, None, 3)  # by a property's top three bits
_OF_PARAGRAPHS, _OF_CHARACTERS = 1, 2  # kinds of styles (stk)
_PAGE_BYTES, _IS_ONE_BYTE_TEXT = 512, 1 << 30
_PARAGRAPH_ENDS = (0x0D, 0x07)
_OPTIONAL_HYPHEN = 0x1F  # it shows as nothing, in text of either width
_ANCHOR = re.compile(b"\x08")  # the character that stands for a floating shape or picture


@dataclass(frozen=True)
class _Piece:
    """A stretch of the text."""

    first: int
    """The number of its first character."""
    places: range
    """Where each character is in the stream. The step is their width in bytes."""
    has_changes: bool


def erase_unseen(document: bytearray, table: bytearray) -> None:
    pieces, hiding = list(_pieces(document, table)), _hiding_styles(document, table)
    runs = _Formats(document, table, _CHARACTER_PAGES_AT, entry_bytes=1)
    paragraphs = _Formats(document, table, _PARAGRAPH_PAGES_AT, entry_bytes=13)

    def erase_if_unseen(at: int, width: int, in_hidden_paragraph: bool) -> None:
        own = _properties(_listed_in(runs.of(at)))
        if _is_unseen(own, in_hidden_paragraph, own.get(_CHARACTER_STYLE) in hiding):
            document[at : at + width] = _OPTIONAL_HYPHEN.to_bytes(width, "little")

    for at, width in _anchors(document, pieces):
        erase_if_unseen(at, width, False)  # a hidden paragraph later goes with all its shapes
    in_hidden_paragraph = False
    # A paragraph's style is kept with its last character.
    for at, width in reversed(list(_characters_in_shapes(document, pieces))):
        code = int.from_bytes(document[at : at + width], "little")
        if code in _PARAGRAPH_ENDS:
            in_hidden_paragraph = _style_of_paragraph(paragraphs.of(at)) in hiding
        elif code >= ord(" "):
            erase_if_unseen(at, width, in_hidden_paragraph)
    for chpx in runs:
        _forget_insertion_if_deleted(_listed_in(chpx))


def _forget_insertion_if_deleted(listed: memoryview) -> None:
    """LibreOffice keeps only one of the two changes."""
    if _properties(listed).get(_DELETED, 0) & 1:
        for code, entry in _entries(listed):
            if code == _INSERTED:
                struct.pack_into("<H", entry, 0, _DELETED)
                entry[2] = 1


def _is_unseen(own: dict[int, int], by_paragraph: bool, by_character_style: bool) -> bool:
    if own.get(_DELETED, 0) & 1:
        return True
    switch = own.get(_HIDDEN, _AS_STYLE)
    if switch == _UNLIKE_STYLE:  # to Word, two styles that hide undo each other
        return by_paragraph == by_character_style
    return by_paragraph or by_character_style if switch == _AS_STYLE else bool(switch)


def _pieces(document: bytearray, table: bytearray) -> Iterator[_Piece]:
    [at] = struct.unpack_from("<I", document, _PIECES_AT)
    while table[at] == 1:  # lists of properties (Prc) come before the pieces
        at += 3 + struct.unpack_from("<H", table, at + 1)[0]
    count = (struct.unpack_from("<I", table, at + 1)[0] - 4) // 12
    edges = struct.unpack_from(f"<{count + 1}I", table, at + 5)
    for number, (first, last) in enumerate(pairwise(edges)):
        place, changes = struct.unpack_from("<2xIH", table, at + 5 + 4 * len(edges) + 8 * number)
        width = 2
        if place & _IS_ONE_BYTE_TEXT:
            width, place = 1, (place - _IS_ONE_BYTE_TEXT) // 2
        end = min(place + (last - first) * width, len(document))
        yield _Piece(first, range(place, end, width), bool(changes))


def _anchors(document: bytearray, pieces: list[_Piece]) -> list[tuple[int, int]]:
    """Return where each is in the stream, and its width in bytes."""
    return [
        (found.start(), places.step)
        for places in (piece.places for piece in pieces)
        for found in _ANCHOR.finditer(document, places.start, places.stop)
        if found.start() in places and not any(document[found.end() : found.start() + places.step])
    ]


def _characters_in_shapes(document: bytearray, pieces: list[_Piece]) -> Iterator[tuple[int, int]]:
    """Yield where each is in the stream, and its width in bytes."""
    *other_stories, in_body, in_headers = struct.unpack_from("<8I", document, _STORY_LENGTHS_AT)
    for piece in pieces if in_body + in_headers else ():
        places = piece.places[max(sum(other_stories) - piece.first, 0) :]
        if places and piece.has_changes:
            raise DocumentError(
                "was saved with Word's old option `Allow fast saves`, so hidden text in its shapes "
                "might show; save it as .docx"
            )
        yield from ((at, places.step) for at in places)


class _Formats:
    """The formats of characters or of paragraphs, which are kept in pages (FKPs)."""

    def __init__(self, document: bytearray, table: bytearray, at: int, entry_bytes: int) -> None:
        start, size = struct.unpack_from("<II", document, at)
        count = (size - 4) // 8
        self._starts: list[int] = []
        self._places: list[tuple[memoryview, int]] = []
        for number in struct.unpack_from(f"<{count}I", table, start + 4 * (count + 1)):
            page_at = (number & 0x3FFFFF) * _PAGE_BYTES
            page = memoryview(document)[page_at : page_at + _PAGE_BYTES]
            entries = page[-1]
            self._starts += struct.unpack_from(f"<{entries}I", page)
            offsets = page[4 * (entries + 1) :: entry_bytes][:entries]
            self._places += [(page, 2 * offset) for offset in offsets]

    def __iter__(self) -> Iterator[memoryview]:
        return (page[offset:] for page, offset in self._places if offset)

    def of(self, at: int) -> memoryview:
        """Return a character's Chpx or Papx, and what follows it. The default is empty."""
        page, offset = self._places[bisect_right(self._starts, at) - 1]
        return page[offset:] if offset else page[:0]


def _listed_in(chpx: memoryview) -> memoryview:
    return chpx[1 : 1 + chpx[0]] if chpx else chpx


def _style_of_paragraph(papx: memoryview) -> int:
    at = 1 if papx and papx[0] else 2  # its length takes one byte, or a zero and one byte
    return int.from_bytes(papx[at : at + 2], "little")


def _hiding_styles(document: bytearray, table: bytearray) -> set[int]:
    [at] = struct.unpack_from("<I", document, _STYLES_AT)
    header_bytes, count, name_at = struct.unpack_from("<3H", table, at)
    at += 2 + header_bytes
    hides: dict[int, int] = {}
    parents: dict[int, int] = {}
    for number in range(count):
        style, at = _counted(table, at)
        if not style:
            continue
        parent, kind = divmod(struct.unpack_from("<2xH", style)[0], 16)
        parents[number] = parent
        if kind in (_OF_PARAGRAPHS, _OF_CHARACTERS):
            after_name = name_at + 4 + 2 * struct.unpack_from("<H", style, name_at)[0]
            characters_at = _counted(style, after_name)[1] if kind == _OF_PARAGRAPHS else after_name
            switch = _properties(memoryview(_counted(style, characters_at)[0])).get(
                _HIDDEN, _AS_STYLE
            )
            if switch != _AS_STYLE:
                hides[number] = switch
    return {number for number in range(count) if inherited(number, hides, parents)}


def _counted(content: bytearray, at: int) -> tuple[bytearray, int]:
    """Read bytes that follow their length. Return them, and the next even place."""
    size = int.from_bytes(content[at : at + 2], "little")
    return content[at + 2 : at + 2 + size], at + 2 + size + size % 2


def _properties(listed: memoryview) -> dict[int, int]:
    return {code: int.from_bytes(entry[2:], "little") for code, entry in _entries(listed)}


def _entries(listed: memoryview) -> Iterator[tuple[int, memoryview]]:
    """Yield each property's code, and its bytes: that code and then its value."""
    at = 0
    while at + 2 < len(listed):
        [code] = struct.unpack_from("<H", listed, at)
        size = _OPERAND_BYTES[code >> 13] or 1 + listed[at + 2]
        yield code, listed[at : at + 2 + size]
        at += 2 + size
