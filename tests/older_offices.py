"""Giving a .doc, .xls or .ppt file what Office writes and LibreOffice does not."""

import re
import struct
from bisect import bisect_right
from contextlib import contextmanager

from olefile import OleFileIO

DELETED, INSERTED, HIDDEN = b"\x00\x08\x01", b"\x01\x08\x01", b"\x3c\x08\x01"
_IS_HIDDEN = struct.pack("<HI", 0x03BF, 0x00020002)


@contextmanager
def stream_of(path, name):
    """Yield its bytes, which may be changed but must keep their length."""
    with OleFileIO(str(path), write_mode=True) as file:
        content = bytearray(file.openstream(name).read())
        yield content
        file.write_stream(name, bytes(content))


def change_records(path, change):
    """Call `change` with the type and the body of each record of an .xls file."""
    with stream_of(path, "Workbook") as workbook:
        at = 0
        while at + 4 <= len(workbook):
            kind, size = struct.unpack_from("<HH", workbook, at)
            change(kind, memoryview(workbook)[at + 4 : at + 4 + size])
            at += 4 + size


def format_runs(path, pattern, properties):
    """Add properties to each run of a .doc file in which a match starts."""
    with OleFileIO(str(path)) as file:
        table = file.openstream("1Table").read()
    with stream_of(path, "WordDocument") as document:
        start, size = struct.unpack_from("<II", document, 0xFA)
        count = (size - 4) // 8
        *edges, end = struct.unpack_from(f"<{count + 1}I", table, start)
        pages = struct.unpack_from(f"<{count}I", table, start + 4 * (count + 1))
        matches = list(re.finditer(pattern, document[edges[0] : end].decode("utf-16-le")))
        assert matches
        for at in (edges[0] + 2 * match.start() for match in matches):
            page = memoryview(document)[512 * pages[bisect_right(edges, at) - 1] :][:512]
            runs = page[-1]
            offsets = page[4 * (runs + 1) :][:runs]
            run = bisect_right(struct.unpack_from(f"<{runs}I", page), at) - 1
            old = page[2 * offsets[run] :] if offsets[run] else b"\0"
            new = properties + old[1 : 1 + old[0]]
            offsets[run] = min(filter(None, offsets), default=255) - len(new) // 2 - 1
            assert 2 * offsets[run] > 5 * (runs + 1)
            page[2 * offsets[run] :][: len(new) + 1] = bytes([len(new)]) + new


def hide_shapes(path, stream, name="Hide"):
    """Hide each shape or group whose name starts so. The name's property makes the room."""
    with stream_of(path, stream) as content:
        found = 0
        for match in re.finditer(rb"(?s)..\x0b\xf0..\0\0", content):
            header, size = struct.unpack("<H2xI", match[0])
            body = content[match.end() :][:size]
            if name.encode("utf-16-le") not in body:
                continue
            entries = [body[x : x + 6] for x in range(0, 6 * (header >> 4), 6)]
            simple = [x for x in entries if not x[1] & 0x80 and x[:2] != _IS_HIDDEN[:2]]
            struct.pack_into("<H", content, match.start(), (len(simple) + 1) << 4 | 3)
            content[match.end() : match.end() + size] = b"".join([*simple, _IS_HIDDEN]).ljust(
                size, b"\0"
            )
            found += 1
        assert found


def hide_text_boxes(path):
    """In a .doc file. LibreOffice gives those no name, so a margin makes the room."""
    with stream_of(path, "1Table") as table:
        table[:], count = re.subn(
            rb"(?s)(\xa2\x0c\x0a\xf0.*?)\x87\x03....", lambda x: x[1] + _IS_HIDDEN, table
        )
        assert count


def hide_first_group(path):
    """In a .ppt file. Its first shape's last three properties make room for the group's own."""
    with stream_of(path, "PowerPoint Document") as content:
        group = re.search(rb"(?s)\x0f\0\x04\xf0\x38\0\0\0(\x01\0\x09\xf0.{36})(.{16})", content)
        size, header, length = struct.unpack_from("<4xI16xH2xI", content, group.end())
        start, count = group.end() + 32, header >> 4
        listed = content[start:][:length]
        simple = [x for x in range(0, 6 * count, 6) if listed[x + 1] == 1]  # of fills and lines
        for at in reversed(simple[-3:]):
            del listed[at : at + 6]
        content[group.start() : start + length] = b"".join(
            [
                struct.pack("<HHI", 0x0F, 0xF004, 0x38 + 18) + group[1],
                struct.pack("<HHI10s", 1 << 4 | 3, 0xF00B, 10, _IS_HIDDEN) + group[2],
                struct.pack("<HHI", 0x0F, 0xF004, size - 18) + content[group.end() + 8 :][:16],
                struct.pack("<HHI", (count - 3) << 4 | 3, 0xF00B, length - 18) + listed,
            ]
        )
