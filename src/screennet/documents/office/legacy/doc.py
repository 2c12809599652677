"""Changing a .doc file in place. Microsoft's [MS-DOC] gives the structures named here."""

import struct

from olefile import OleFileIO

from screennet.documents.office.legacy.doc_shapes import erase_unseen_text_in_shapes
from screennet.documents.office.refusals import protected, unsupported_kind

_WORD_97, _IS_ENCRYPTED, _USES_TABLE_1 = 0xC0, 0x0100, 0x0200
# Places in the file's header (Fib).
_FIELD_TABLES_AT = (0x11A, 0x122, 0x12A, 0x21A, 0x262, 0x272)

_FIELD_BEGINS = 0x13
# The types (flt) of `word.fields.LIVE_FIELDS`, TOC, PAGEREF and controls.
_LIVE_FIELDS = frozenset(
    {13, 26, 33, 37, 49, 51, 52, 53, 54, 57, 58, 70, 71, 83, 84, 87, 88, 90, 95}
)
# LibreOffice shows the saved result of this type of field, and never works it out.
_AUTOTEXT = 79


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
    erase_unseen_text_in_shapes(document, table)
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
