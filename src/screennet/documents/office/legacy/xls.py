"""Changing an .xls file in place. Microsoft's [MS-XLS] gives the records named here."""

import struct
from collections.abc import Iterator

from olefile import OleFileIO

from screennet.documents.office.refusals import protected

# The types of records.
_FORMULA, _STRING, _NUMBER, _LABEL, _BOOLEAN_OR_ERROR = 0x0006, 0x0207, 0x0203, 0x0204, 0x0205
_BLANK, _PASSWORD, _UNKNOWN_RECORD = 0x0201, 0x002F, 0x7FFF
_ARRAY, _SHARED_FORMULA, _DATA_TABLE = 0x0221, 0x04BC, 0x0236
_PIVOT_TABLE = 0x00B0  # its cells are saved too
_ROW, _ROW_HEIGHT, _ROW_FLAGS = 0x0208, slice(6, 8), 12  # the record, and places in it
_ROW_IS_HIDDEN, _HEIGHT_IS_SET = 0x20, 0x40
_CELL_BYTES = 6  # its row, column and format


def freeze_xls(file: "OleFileIO[str]") -> None:
    file.write_stream("Workbook", _with_results(file.openstream("Workbook").read()))


def _lacks_results(workbook: bytes) -> bool:
    """A script that cannot calculate gives every formula a zero, or an empty text."""
    formulas = (body for _, kind, body in _records(workbook) if kind == _FORMULA)
    results = (_as_constant(body[_CELL_BYTES : _CELL_BYTES + 8]) for body in formulas)
    has_text = any(kind == _STRING and any(body[:2]) for _, kind, body in _records(workbook))
    return not has_text and not any(kind == _BOOLEAN_OR_ERROR or any(x) for kind, x in results)


def _with_results(workbook: bytes) -> bytes:
    """Turn each formula's record into one for its result. Every sheet stays where it starts."""
    keeps_formulas = _lacks_results(workbook)
    changed = bytearray(workbook)
    text_cell_at = None
    for at, kind, body in _records(workbook):
        if kind == _PASSWORD:
            raise protected()
        if kind == _ROW and body[_ROW_HEIGHT] == b"\0\0" and body[_ROW_FLAGS] & _HEIGHT_IS_SET:
            changed[at + 4 + _ROW_FLAGS] |= _ROW_IS_HIDDEN
        elif keeps_formulas and kind != _PIVOT_TABLE:
            continue
        elif kind in (_ARRAY, _SHARED_FORMULA, _DATA_TABLE, _PIVOT_TABLE):
            struct.pack_into("<H", changed, at, _UNKNOWN_RECORD)
        elif kind == _FORMULA:
            cell, result = body[:_CELL_BYTES], body[_CELL_BYTES : _CELL_BYTES + 8]
            new_kind, value = _as_constant(result)
            struct.pack_into(f"<HH{len(body)}s", changed, at, new_kind, len(body), cell + value)
            text_cell_at = at if new_kind == _BLANK else None
        elif kind == _STRING and text_cell_at is not None:
            # A text follows in a record of its own. That grows backwards, to take in its cell.
            cell = workbook[text_cell_at + 4 : text_cell_at + 4 + _CELL_BYTES]
            label_at = at - _CELL_BYTES
            struct.pack_into(
                "<HH", changed, text_cell_at, _UNKNOWN_RECORD, label_at - text_cell_at - 4
            )
            struct.pack_into("<HH6s", changed, label_at, _LABEL, _CELL_BYTES + len(body), cell)
            text_cell_at = None
    return bytes(changed)


def _as_constant(result: bytes) -> tuple[int, bytes]:
    """Return the type and the value of the record that holds a formula's result."""
    if result[6:] != b"\xff\xff":
        return _NUMBER, result
    is_boolean, is_error = result[0] == 1, result[0] == 2
    if is_boolean or is_error:
        return _BOOLEAN_OR_ERROR, bytes([result[2], is_error])
    return _BLANK, b""


def _records(workbook: bytes) -> Iterator[tuple[int, int, bytes]]:
    at = 0
    while at + 4 <= len(workbook):
        kind, size = struct.unpack_from("<HH", workbook, at)
        yield at, kind, workbook[at + 4 : at + 4 + size]
        at += 4 + size
