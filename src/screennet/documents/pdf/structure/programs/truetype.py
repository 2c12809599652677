"""TrueType and OpenType fonts. Glyphs are put in the order of their codes, where they can move.

fontTools' own subsetter parses every glyph, and refuses the partial fonts that PDFs often hold.
"""

import struct
from collections.abc import Iterator, Mapping
from io import BytesIO

import numpy as np
from fontTools import agl
from fontTools.ttLib import TTFont, newTable
from fontTools.ttLib.sfnt import SFNTWriter
from fontTools.ttLib.tables import _g_l_y_f as glyf_format
from fontTools.ttLib.tables._c_m_a_p import CmapSubtable

from screennet.documents.pdf.structure.programs import compact
from screennet.documents.pdf.structure.programs.summaries import sum_up
from screennet.documents.pdf.structure.programs.wanted import Program, Wanted, letters_of

# FreeType knows the fonts that need their hints by `name`, which also has the licence.
_UNCHANGED = ("head", "hhea", "maxp", "cvt ", "fpgm", "prep", "gasp", "OS/2", "name")
_SYMBOL_PAGES = (0, 0xF000, 0xF100, 0xF200)
_POST_WITH_NAMES, _POST_WITHOUT = b"\0\2\0\0", b"\0\3\0\0"
_POST_IN_STANDARD_ORDER = b"\0\1\0\0"
_STANDARD_NAMES = 258
_GLYPH_HEADER = 10
# What a component of a glyph has after its flags, its number and two bytes of offsets.
_COMPONENT_BYTES = {
    glyf_format.ARG_1_AND_2_ARE_WORDS: 2,
    glyf_format.WE_HAVE_A_SCALE: 2,
    glyf_format.WE_HAVE_AN_X_AND_Y_SCALE: 4,
    glyf_format.WE_HAVE_A_TWO_BY_TWO: 8,
}


def cut(data: bytes, wanted: Wanted) -> Program:
    font = TTFont(BytesIO(data), lazy=True)
    old = font.reader
    tables = {tag: old[tag] for tag in _UNCHANGED if tag in old}
    count = int.from_bytes(tables["maxp"][4:6])
    post = font.getTableData("post") if "post" in old else b""
    has_names = bool(wanted.codes) and post.startswith((_POST_WITH_NAMES, _POST_IN_STANDARD_ORDER))
    names = list(font["post"].getGlyphOrder()) if has_names else []
    font.setGlyphOrder([str(number) for number in range(count)])
    order, can_move = _order_of(font, wanted, names)
    order = [number for number in dict.fromkeys(order) if 0 <= number < count]
    if not (can_move or wanted.are_placed_by_typeface):
        raise ValueError("its glyphs cannot be moved, and their places may spell words")
    outlines = {}
    if "CFF " in old:
        if wanted.renumbered is not None:
            raise ValueError("viewers differ on an OpenType font with new codes")
        can_move &= not wanted.cids
        tables["CFF "], numbers = compact.for_opentype(
            old["CFF "], wanted, order, can_move=can_move
        )
        count = max(numbers.values()) + 1
    else:
        is_long = bool(int.from_bytes(tables["head"][50:52]))
        outlines = _outlines(old["glyf"], old["loca"], is_long, order, count)
        numbers = {x: place if can_move else x for place, x in enumerate(outlines)}
        count = max(numbers.values()) + 1  # a subset may end with the last glyph that it used
        tables["glyf"], tables["loca"] = _glyph_tables(outlines, numbers, is_long, count)
    full_rows = int.from_bytes(tables["hhea"][34:36])
    tables["hmtx"] = _metrics(old["hmtx"], full_rows, numbers, count)
    tables["hhea"] = tables["hhea"][:34] + count.to_bytes(2)
    tables["maxp"] = tables["maxp"][:4] + count.to_bytes(2) + tables["maxp"][6:]
    if wanted.renumbered is None:
        if "cmap" in old:
            tables["cmap"] = _cmap(font, numbers)
    elif not wanted.is_composite:
        glyphs = {code: numbers.get(glyph, 0) for code, (_, glyph) in wanted.renumbered.items()}
        tables["cmap"] = _cmap_of_codes(font, glyphs)
    if post:
        asked = {name for _, name, _ in wanted.codes}
        named = {new: names[x] for x, new in numbers.items() if 0 < x < len(names)}
        named = {n: name for n, name in named.items() if name in asked or agl.toUnicode(name)}
        tables["post"] = _post(post, named, count)
    sum_up(tables, outlines.values())
    file = BytesIO()
    writer = SFNTWriter(file, len(tables), old.sfntVersion)
    for tag in sorted(tables):
        writer[tag] = tables[tag]
    writer.close()
    lengths = [] if "CFF " in old else [len(file.getvalue())]
    return Program(file.getvalue(), lengths, numbers=numbers if can_move else None)


def _order_of(font: TTFont, wanted: Wanted, names: list[str]) -> tuple[list[int], bool]:
    """Return the glyphs to keep, and whether viewers would find them in other places."""
    if wanted.renumbered is not None:
        return [0, *(glyph for _, (_, glyph) in sorted(wanted.renumbered.items()))], True
    others = list(_of_other_viewers(font, wanted, names))
    is_mapped = True
    if wanted.codes:  # where a simple font has no map for a code, that is taken for a place
        maps = font["cmap"].tables if "cmap" in font else []
        mapped = {int(name) for table in maps for name in table.cmap.values() if name.isdigit()}
        is_mapped = bool(maps) and mapped.union([0], others).issuperset(wanted.glyphs)
    return [0, *wanted.glyphs, *others], is_mapped and not wanted.keeps_numbers


def _of_other_viewers(font: TTFont, wanted: Wanted, names: list[str]) -> Iterator[int]:
    if not wanted.codes:
        return
    maps = font["cmap"].tables if "cmap" in font else []
    for code, name, base in sorted(wanted.codes, key=repr):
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
    glyf: bytes, loca: bytes, is_long: bool, order: list[int], count: int
) -> dict[int, bytes]:
    """The glyphs that these are made of come after them."""
    kind, unit = (">u4", 1) if is_long else (">u2", 2)
    starts = np.frombuffer(loca, kind, count + 1).astype(int) * unit
    outlines, due = {}, list(order)
    for number in due:  # which grows
        if number in outlines:
            continue
        if starts[number] > starts[number + 1]:
            raise ValueError("the glyphs are out of order")
        outline = glyf[starts[number] : starts[number + 1]]
        outlines[number] = outline + b"\0" * (len(outline) % 2)
        due.extend(int.from_bytes(outline[place]) for place in _components(outline))
    return outlines


def _components(outline: bytes) -> Iterator[slice]:
    """Yield where a glyph has the number of each that it is made of."""
    place, has_more = _GLYPH_HEADER, int.from_bytes(outline[:2], signed=True) < 0
    while has_more:
        flags, _ = struct.unpack_from(">HH", outline, place)
        yield slice(place + 2, place + 4)
        place += 6 + sum(size for flag, size in _COMPONENT_BYTES.items() if flags & flag)
        has_more = bool(flags & glyf_format.MORE_COMPONENTS)


def _glyph_tables(
    outlines: Mapping[int, bytes], numbers: Mapping[int, int], is_long: bool, count: int
) -> tuple[bytes, bytes]:
    kind, unit = (">u4", 1) if is_long else (">u2", 2)
    data, lengths = [], np.zeros(count + 1, int)
    for number in sorted(outlines, key=numbers.__getitem__):
        outline = bytearray(outlines[number])
        for place in _components(outlines[number]):
            outline[place] = numbers[int.from_bytes(outline[place])].to_bytes(2)
        data.append(outline)
        lengths[numbers[number] + 1] = len(outline)
    return b"".join(data) or b"\0\0", (np.cumsum(lengths) // unit).astype(kind).tobytes()


def _metrics(hmtx: bytes, full_rows: int, numbers: Mapping[int, int], count: int) -> bytes:
    """A full row has a width and a bearing. Later glyphs share the last one's width."""
    rows = bytearray(4 * count)
    for old, new in numbers.items():
        width = 4 * min(old, full_rows - 1)
        bearing = 4 * old + 2 if old < full_rows else 2 * (full_rows + old)
        row = (hmtx[place : place + 2].ljust(2, b"\0") for place in (width, bearing))
        rows[4 * new : 4 * new + 4] = b"".join(row)
    return bytes(rows)


def _cmap(font: TTFont, numbers: Mapping[int, int]) -> bytes:
    """Every subtable stays, even an empty one, as viewers choose their way by which there are."""
    tables, names = [], {str(old): str(new) for old, new in numbers.items()}
    for old in font["cmap"].tables:
        if old.format in (0, 2, 4, 6, 12):
            table = type(old)(old.format)
            table.platformID, table.platEncID = old.platformID, old.platEncID
            table.language = old.language
            table.cmap = {code: names[name] for code, name in old.cmap.items() if name in names}
            tables.append(table)
    return _compiled(font, tables)


def _cmap_of_codes(font: TTFont, glyphs: Mapping[int, int]) -> bytes:
    """Write the one subtable that viewers look up a symbolic font's codes in."""
    table = CmapSubtable.newSubtable(6)
    table.platformID, table.platEncID, table.language = 1, 0, 0
    table.cmap = {code: str(glyph) for code, glyph in glyphs.items()}
    return _compiled(font, [table])


def _compiled(font: TTFont, subtables: list[CmapSubtable]) -> bytes:
    cmap = newTable("cmap")
    cmap.tableVersion, cmap.tables = 0, subtables
    return bytes(cmap.compile(font))


def _post(post: bytes, names: Mapping[int, str], count: int) -> bytes:
    if not names:
        return _POST_WITHOUT + post[4:32]
    places = np.zeros(count, ">u2")
    places[sorted(names)] = _STANDARD_NAMES + np.arange(len(names))
    spelt = (names[number].encode("latin-1") for number in sorted(names))
    strings = b"".join(bytes([len(name)]) + name for name in spelt)
    return _POST_WITH_NAMES + post[4:32] + count.to_bytes(2) + places.tobytes() + strings
