"""Changing a .doc file in place. Microsoft's [MS-DOC] gives the structures named here."""

import struct

from olefile import OleFileIO

from screennet.documents.office.legacy.doc_unseen import erase_unseen
from screennet.documents.office.refusals import protected, unsupported_kind

_WORD_97, _IS_ENCRYPTED, _USES_TABLE_1 = 0xC0, 0x0100, 0x0200
# Places in the file's header (Fib).
_HEADERS_FIELD_TABLES_AT = (0x122, 0x272)
_FIELD_TABLES_AT = (0x11A, 0x12A, 0x21A, 0x262, *_HEADERS_FIELD_TABLES_AT)

_MARK, _BEGINS, _SEPARATES = 0x1F, 0x13, 0x14
_CHANGING_BY_PAGE = (10, 33, 66)  # the types (flt) of STYLEREF, PAGE and SECTIONPAGES
# The types of `word.fields.LIVE_FIELDS`, TOC, PAGEREF and controls.
_LIVE_FIELDS = frozenset(
    {13, 26, 33, 37, 49, 51, 52, 53, 54, 57, 58, 70, 71, 83, 84, 87, 88, 90, 95}
)
# LibreOffice shows the saved result of this type of field, and never works it out.
_AUTOTEXT = 79


def freeze_doc(file: "OleFileIO[str]") -> bool:
    """Say whether a header or a footer has a field that is worked out from its page."""
    document = bytearray(file.openstream("WordDocument").read())
    version, flags = struct.unpack_from("<2xH6xH", document)
    if flags & _IS_ENCRYPTED:
        raise protected()
    if version < _WORD_97:
        raise unsupported_kind("a file of Word 95 or earlier")
    table_name = "1Table" if flags & _USES_TABLE_1 else "0Table"
    table = bytearray(file.openstream(table_name).read())
    has_page_formula = _has_page_formula(document, table)
    _freeze_fields(document, table)
    erase_unseen(document, table)
    file.write_stream("WordDocument", bytes(document))
    file.write_stream(table_name, bytes(table))
    return has_page_formula


def _freeze_fields(document: bytearray, table: bytearray) -> None:
    for entry in (x for at in _FIELD_TABLES_AT for x in _field_marks(document, at)):
        if table[entry] & _MARK == _BEGINS and table[entry + 1] not in _LIVE_FIELDS:
            table[entry + 1] = _AUTOTEXT


def _has_page_formula(document: bytearray, table: bytearray) -> bool:
    are_in_instruction: list[bool] = []
    for entry in (x for at in _HEADERS_FIELD_TABLES_AT for x in _field_marks(document, at)):
        if (mark := table[entry] & _MARK) == _BEGINS:
            if table[entry + 1] in _CHANGING_BY_PAGE and any(are_in_instruction):
                return True
            are_in_instruction.append(True)
        else:
            are_in_instruction[-1:] = [False] if mark == _SEPARATES else []
    return False


def _field_marks(document: bytearray, at: int) -> range:
    """Return where in the table they are. Each is two bytes: a mark and a type."""
    start, size = struct.unpack_from("<II", document, at)
    count = max(size - 4, 0) // 6  # they follow their positions, of 4 bytes, and one more
    return range(start + size - 2 * count, start + size, 2)
