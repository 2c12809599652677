"""The numbers in a TrueType font that sum up all its glyphs, such as the box around them.

A subsetter works them out from the glyphs that it keeps, so they would tell of the hidden ones.
"""

import struct
from collections.abc import Collection

import numpy as np

# In ems. FreeType, and so most viewers, take an OpenType font's box from its CFF table instead.
_ANY_BOX = -1, -1, 3, 2
# Room for the parts of one glyph, and for the parts of those.
MOST_PARTS, MOST_DEPTH = 16, 8
_ALL_START_AT_THEIR_BEARINGS = 2
_SYMBOLS = 0xF000
_WINDOWS_LATIN, _WINDOWS_SYMBOL = 1, 1 << 31


def sum_up(tables: dict[str, bytes], outlines: Collection[bytes]) -> None:
    """Make the tables tell of just these glyphs. An OpenType font has no such `outlines`."""

    def put(tag: str, place: int, layout: str, *values: int) -> None:
        if len(table := bytearray(tables.get(tag, b""))) >= place + struct.calcsize(layout):
            struct.pack_into(layout, table, place, *values)
            tables[tag] = bytes(table)

    em = min(int.from_bytes(tables["head"][18:20]), 2**15 // max(_ANY_BOX))
    inked = [outline for outline in outlines if len(outline) > 10]
    heads = np.array([struct.unpack_from(">5h", x) for x in inked]).reshape(-1, 5)
    box = [*heads[:, 1:3].min(axis=0, initial=0), *heads[:, 3:].max(axis=0, initial=0)]
    box = box if inked else [em * side for side in _ANY_BOX]
    put("head", 16, ">H", int.from_bytes(tables["head"][16:18]) & ~_ALL_START_AT_THEIR_BEARINGS)
    put("head", 36, ">4h", *box)
    put("hhea", 10, ">H3h", np.frombuffer(tables["hmtx"], ">u2")[::2].max(), box[0], 0, box[2])

    # A simple glyph lists the last point of each of its contours.
    counts = heads[:, 0].tolist()
    ends = (x[8 + 2 * n : 10 + 2 * n] for x, n in zip(inked, counts, strict=True) if n > 0)
    simple = 1 + max(map(int.from_bytes, ends), default=0), max([0, *counts])
    put("maxp", 6, ">4H", *(min(n * x, 2**15 - 1) for n in (1, MOST_PARTS) for x in simple))
    programs = [*inked, tables.get("prep", b""), tables.get("fpgm", b"")]
    put("maxp", 26, ">3H", min(max(map(len, programs)), 2**16 - 1), MOST_PARTS, MOST_DEPTH)

    # The average width, and which letters and code pages it has.
    is_symbolic = int.from_bytes(tables.get("OS/2", b"")[64:66]) & 0xFF00 == _SYMBOLS
    put("OS/2", 2, ">h", em // 2)
    put("OS/2", 42, "16x")
    put("OS/2", 64, ">2H", _SYMBOLS * is_symbolic + ord(" "), 0xFFFF)
    put("OS/2", 78, ">I4x", _WINDOWS_SYMBOL if is_symbolic else _WINDOWS_LATIN)
    put("OS/2", 94, "2x")
    put("post", 16, "16x")  # the memory that it takes
