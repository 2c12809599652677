"""TrueType and OpenType fonts. Glyphs keep their numbers, and the others are left empty.

fontTools' own subsetter parses every glyph, and refuses the partial fonts that PDFs often hold.
"""

import struct
from collections.abc import Iterator
from io import BytesIO

import numpy as np
from fontTools.ttLib import TTFont, newTable
from fontTools.ttLib.sfnt import SFNTWriter
from fontTools.ttLib.tables._g_l_y_f import Glyph

from screennet.documents.pdf.structure.programs import compact
from screennet.documents.pdf.structure.programs.wanted import Program, Wanted, letters_of

# FreeType knows the fonts that need their hints by `name`, which also has the licence.
_UNCHANGED = ("head", "hhea", "maxp", "cvt ", "fpgm", "prep", "gasp", "OS/2", "name")
_SYMBOL_PAGES = (0, 0xF000, 0xF100, 0xF200)
_POST_WITH_NAMES, _POST_WITHOUT = b"\0\2\0\0", b"\0\3\0\0"
_STANDARD_NAMES = 258


def cut(data: bytes, wanted: Wanted) -> Program:
    font = TTFont(BytesIO(data), lazy=True)
    old = font.reader
    tables = {tag: old[tag] for tag in _UNCHANGED if tag in old}
    count = int.from_bytes(tables["maxp"][4:6])
    has_names = bool(wanted.codes) and "post" in old and old["post"].startswith(_POST_WITH_NAMES)
    names = list(font["post"].getGlyphOrder()) if has_names else []
    font.setGlyphOrder([str(number) for number in range(count)])
    kept = {0, *wanted.glyphs, *_of_other_viewers(font, wanted, names)} & set(range(count))
    if "CFF " in old:
        tables["CFF "], kept = compact.emptied(old["CFF "], wanted, kept)
    else:
        is_long = bool(int.from_bytes(tables["head"][50:52]))
        tables["glyf"], tables["loca"] = _outlines(old["glyf"], old["loca"], is_long, kept, count)
    tables["hmtx"] = _metrics(old["hmtx"], int.from_bytes(tables["hhea"][34:36]), kept)
    if "cmap" in old:
        tables["cmap"] = _cmap(font, kept)
    if "post" in old:
        tables["post"] = _post(old["post"], names, kept)
    file = BytesIO()
    writer = SFNTWriter(file, len(tables), old.sfntVersion)
    for tag in sorted(tables):
        writer[tag] = tables[tag]
    writer.close()
    return Program(file.getvalue(), [] if "CFF " in old else [len(file.getvalue())])


def _of_other_viewers(font: TTFont, wanted: Wanted, names: list[str]) -> Iterator[int]:
    if not wanted.codes:
        return
    maps = font["cmap"].tables if "cmap" in font else []
    for code, name, base in wanted.codes:
        letters = [x for x in letters_of(code, name, base) if len(x) == 1]
        as_code = [page + code for page in _SYMBOL_PAGES]
        for table in maps:
            if table.platformID == 1:
                keys = [code, *"".join(letters).encode("mac_roman", "ignore")]
            else:
                keys = [*as_code, *map(ord, letters)]
            yield from (font.getGlyphID(table.cmap[key]) for key in keys if key in table.cmap)
        if name in names:
            yield names.index(name)
        if not maps:
            yield code


def _outlines(
    glyf: bytes, loca: bytes, is_long: bool, kept: set[int], count: int
) -> tuple[bytes, bytes]:
    """The glyphs that the kept ones are made of are added to them."""
    kind, unit = (">u4", 1) if is_long else (">u2", 2)
    starts = np.frombuffer(loca, kind, count + 1).astype(int) * unit
    outlines, due = {}, list(kept)
    while due:
        if (number := due.pop()) in outlines:
            continue
        if starts[number] > starts[number + 1]:
            raise ValueError("the glyphs are out of order")
        outline = glyf[starts[number] : starts[number + 1]]
        outlines[number] = outline + b"\0" * (len(outline) % 2)
        due += Glyph(outline).getComponentNames(_ByNumber()) if outline else []
    kept.update(outlines)
    lengths = np.zeros(count + 1, int)
    lengths[[number + 1 for number in outlines]] = list(map(len, outlines.values()))
    data = b"".join(outlines[number] for number in sorted(outlines))
    return data or b"\0\0", (np.cumsum(lengths) // unit).astype(kind).tobytes()


class _ByNumber:
    """Stands in for a table of glyphs, whose numbers are of two bytes."""

    extended = False

    def getGlyphName(self, number: int) -> int:  # noqa: N802  # fontTools calls it
        return number


def _metrics(hmtx: bytes, full_rows: int, kept: set[int]) -> bytes:
    """A full row has a width and a bearing. Later glyphs share the last one's width."""
    new = bytearray(len(hmtx))
    for number in kept:
        if number < full_rows:
            places = [slice(4 * number, 4 * number + 4)]
        else:
            start = 2 * (full_rows + number)
            places = [slice(start, start + 2), slice(4 * full_rows - 4, 4 * full_rows - 2)]
        for place in places:
            new[place] = hmtx[place]
    return bytes(new)


def _cmap(font: TTFont, kept: set[int]) -> bytes:
    """Every subtable stays, even an empty one, as viewers choose their way by which there are."""
    new, names = newTable("cmap"), set(map(str, kept))
    new.tableVersion, new.tables = 0, []
    for old in font["cmap"].tables:
        if old.format in (0, 2, 4, 6, 12):
            table = type(old)(old.format)
            table.platformID, table.platEncID = old.platformID, old.platEncID
            table.language = old.language
            table.cmap = {code: name for code, name in old.cmap.items() if name in names}
            new.tables.append(table)
    return bytes(new.compile(font))


def _post(post: bytes, names: list[str], kept: set[int]) -> bytes:
    if not names:
        return (_POST_WITHOUT if post.startswith(_POST_WITH_NAMES) else post[:4]) + post[4:32]
    named = sorted(number for number in kept if 0 < number < len(names))
    places = np.zeros(len(names), ">u2")
    places[named] = _STANDARD_NAMES + np.arange(len(named))
    spelt = (names[number].encode("latin-1") for number in named)
    strings = b"".join(bytes([len(name)]) + name for name in spelt)
    return post[:32] + struct.pack(">H", len(names)) + places.tobytes() + strings
