"""Changing a .doc file in place. Microsoft's [MS-DOC] gives the structures named here."""

import struct
from collections.abc import Iterator

from olefile import OleFileIO

from screennet.documents.office.refusals import protected, unsupported_kind

_WORD_97, _IS_ENCRYPTED, _USES_TABLE_1 = 0xC0, 0x0100, 0x0200
# Places in the file's header (Fib).
_STORY_LENGTHS_AT, _FORMAT_PAGES_AT, _PIECES_AT = 0x4C, 0xFA, 0x1A2
_FIELD_TABLES_AT = (0x11A, 0x122, 0x12A, 0x21A, 0x262, 0x272)

_FIELD_BEGINS = 0x13
# The types (flt) of `word.LIVE_FIELDS`, and of controls.
_LIVE_FIELDS = frozenset(
    {12, 13, 26, 33, 37, 49, 51, 52, 53, 54, 57, 58, 66, 70, 71, 72, 83, 84, 87, 88, 90, 95}
)
# LibreOffice shows the saved result of this type of field, and never works it out.
_AUTOTEXT = 79

_DELETED, _HIDDEN = 0x0800, 0x083C  # sprmCFRMarkDel and sprmCFVanish
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, None, 3)  # by a property's top three bits
_PAGE_BYTES, _IS_ONE_BYTE_TEXT = 512, 1 << 30
_OPTIONAL_HYPHEN = 0x1F  # it shows as nothing, in text of either width


def freeze_doc(file: "OleFileIO[str]") -> None:
    document = bytearray(file.openstream("WordDocument").read())
    version, flags = struct.unpack_from("<2xH6xH", document)
    if flags & _IS_ENCRYPTED:
        raise protected()
    if version < _WORD_97:
        raise unsupported_kind("a file of Word 95 or earlier")
    table_name = "1Table" if flags & _USES_TABLE_1 else "0Table"
    table = bytearray(file.openstream(table_name).read())
    _freeze_fields(document, table)
    _erase_unseen_text_in_shapes(document, table)
    file.write_stream("WordDocument", bytes(document))
    file.write_stream(table_name, bytes(table))


def _freeze_fields(document: bytearray, table: bytearray) -> None:
    for at in _FIELD_TABLES_AT:
        start, size = struct.unpack_from("<II", document, at)
        # There are positions of 4 bytes, and then one entry fewer of 2 bytes: a mark and a type.
        count = max(size - 4, 0) // 6
        for entry in range(start + size - 2 * count, start + size, 2):
            if table[entry] & 0x1F == _FIELD_BEGINS and table[entry + 1] not in _LIVE_FIELDS:
                table[entry + 1] = _AUTOTEXT


def _erase_unseen_text_in_shapes(document: bytearray, table: bytearray) -> None:
    pieces = list(_text_of_shapes(document, table))
    for start, end in _unseen_runs(document, table) if pieces else ():
        for first, last, width in pieces:
            for at in range(max(start, first), min(end, last, len(document)), width):
                if int.from_bytes(document[at : at + width], "little") >= ord(" "):
                    document[at : at + width] = _OPTIONAL_HYPHEN.to_bytes(width, "little")


def _text_of_shapes(document: bytearray, table: bytearray) -> Iterator[tuple[int, int, int]]:
    """Yield where each piece of it starts and ends in the stream, and its bytes a character."""
    *other_stories, in_body, in_headers = struct.unpack_from("<8I", document, _STORY_LENGTHS_AT)
    if not in_body + in_headers:
        return
    shapes_start = sum(other_stories)
    [at] = struct.unpack_from("<I", document, _PIECES_AT)
    while table[at] == 1:  # lists of properties (Prc) come before the pieces
        at += 3 + struct.unpack_from("<H", table, at + 1)[0]
    count = (struct.unpack_from("<I", table, at + 1)[0] - 4) // 12
    edges = struct.unpack_from(f"<{count + 1}I", table, at + 5)
    for number in range(count):
        [place] = struct.unpack_from("<2xI", table, at + 5 + 4 * len(edges) + 8 * number)
        width = 2
        if place & _IS_ONE_BYTE_TEXT:
            width, place = 1, (place - _IS_ONE_BYTE_TEXT) // 2
        first, last = edges[number : number + 2]
        if last > shapes_start:
            skipped = max(shapes_start - first, 0)
            yield place + skipped * width, place + (last - first) * width, width


def _unseen_runs(document: bytearray, table: bytearray) -> Iterator[tuple[int, int]]:
    """Yield where each deleted or hidden run starts and ends in the stream."""
    start, size = struct.unpack_from("<II", document, _FORMAT_PAGES_AT)
    count = (size - 4) // 8
    for number in struct.unpack_from(f"<{count}I", table, start + 4 * (count + 1)):
        page_at = (number & 0x3FFFFF) * _PAGE_BYTES
        page = document[page_at : page_at + _PAGE_BYTES]  # a ChpxFkp
        edges = struct.unpack_from(f"<{page[-1] + 1}I", page)
        for run in range(page[-1]):
            at = 2 * page[4 * len(edges) + run]
            if at and _hides(page[at + 1 : at + 1 + page[at]]):
                yield edges[run], edges[run + 1]


def _hides(properties: bytearray) -> bool:
    at = 0
    while at + 2 < len(properties):
        [code], operand = struct.unpack_from("<H", properties, at), properties[at + 2]
        if code in (_DELETED, _HIDDEN) and operand & 1:
            return True
        at += 2 + (_OPERAND_BYTES[code >> 13] or 1 + operand)
    return False
