"""Fonts in the Compact Font Format, CFF."""

from io import BytesIO
from types import SimpleNamespace
from typing import Any

from fontTools import agl, subset
from fontTools.cffLib import cffISOAdobeStrings
from fontTools.encodings.StandardEncoding import StandardEncoding
from fontTools.ttLib import TTFont, newTable

from screennet.documents.pdf.structure.programs.wanted import Program, Wanted, new_names


def cut(data: bytes, wanted: Wanted) -> Program:
    table, top = _opened(data)
    order = list(top.charset)
    if wanted.renumbered is not None:
        return _renumbered(table, top, wanted.renumbered, is_composite=wanted.is_composite)
    if hasattr(top, "ROS"):  # its glyphs are found by their CIDs
        names = {".notdef", *(f"cid{cid:05d}" for cid in wanted.cids)} & set(order)
        if wanted.codes:
            raise ValueError("a simple font has a CID font's program")
    elif wanted.cids:  # and these by their numbers
        return Program(
            _emptied(
                table, top, _with_parts(table, _names_at(order, {0, *wanted.glyphs, *wanted.cids}))
            )
        )
    else:
        names = wanted.names_among(order, _built_in(top))
    names = _with_parts(table, names)
    new_order = [".notdef", *sorted(names - {".notdef"})]
    if new_order == order:
        return Program(_written(table), names=order[1:])
    if not hasattr(top, "ROS") and isinstance(top.Encoding, list):
        _cut_encoding(top, names, wanted)
        # An encoding lists a code for each of the first glyphs.
        new_order[1:] = sorted(new_order[1:], key=lambda name: name not in top.Encoding)
    return Program(_in_order(table, {name: name for name in new_order}), names=new_order[1:])


def _renumbered(
    table: Any, top: Any, codes: dict[int, tuple[int, int]], *, is_composite: bool
) -> Program:
    order, encoding = list(top.charset), {}
    if hasattr(top, "ROS"):
        if not is_composite:
            raise ValueError("a simple font has a CID font's program")
        names = {f"cid{old:05d}": f"cid{new:05d}" for new, (old, _) in sorted(codes.items())}
        present = set(order)
        names = {old: new for old, new in names.items() if old in present}
    elif is_composite:
        raise ValueError("its glyphs are found by their places")
    else:
        old_names = {new: (old, order[glyph]) for new, (old, glyph) in codes.items()}
        names = new_names(old_names)
        encoding = {code: names[name] for code, (_, name) in old_names.items()}
        names |= {x: x for x in sorted(_with_parts(table, set(names)) - set(names))}
        top.Encoding = "StandardEncoding"
    names = {".notdef": ".notdef"} | names
    return Program(_in_order(table, names), names=[*names.values()][1:], encoding=encoding)


def _in_order(table: Any, names: dict[str, str]) -> bytes:
    """Write just these glyphs, in this order, each under its new name."""
    top = table.cff.topDictIndex[0]
    _subset(table, list(top.charset), set(names), set())
    glyphs = top.CharStrings
    places = [glyphs.charStrings[name] for name in names]
    glyphs.charStringsIndex.items = [glyphs.charStringsIndex[place] for place in places]
    if hasattr(top, "FDSelect"):
        top.FDSelect.gidArray = [top.FDSelect.gidArray[place] for place in places]
    top.charset = list(names.values())
    glyphs.charStrings = {name: place for place, name in enumerate(top.charset)}
    return _written(table)


def for_opentype(
    data: bytes, wanted: Wanted, numbers: list[int], *, can_move: bool
) -> tuple[bytes, dict[int, int]]:
    """Cut an OpenType font's CFF table. It also returns the new place of each glyph that stays."""
    table, top = _opened(data)
    order, is_by_cid = list(top.charset), hasattr(top, "ROS")
    others = set() if is_by_cid else wanted.names_among(order, _built_in(top))
    names = _with_parts(table, _names_at(order, {*numbers, *wanted.cids}) | others)
    places = {name: place for place, name in enumerate(order) if name in names}
    if not can_move:
        return _emptied(table, top, names), {place: place for place in places.values()}
    kept = list(dict.fromkeys([*(order[number] for number in numbers), *sorted(names)]))
    asked = {".notdef", *(name for _, name, _ in wanted.codes)}
    # A name that means nothing is mostly made of the glyph's old place.
    renamed = {
        x: x if x in asked or agl.toUnicode(x) else f"cid{n:05d}" for n, x in enumerate(kept)
    }
    if not is_by_cid:
        top.Encoding = "StandardEncoding"
    return _in_order(table, renamed), {places[name]: new for new, name in enumerate(kept)}


def _names_at(order: list[str], numbers: set[int]) -> set[str]:
    return {order[number] for number in numbers if 0 <= number < len(order)}


def _emptied(table: Any, top: Any, names: set[str]) -> bytes:
    """Cut a font whose glyphs must keep their places."""
    order = list(top.charset)
    count = 1 + max(place for place, name in enumerate(order) if name in names)
    if not hasattr(top, "ROS"):  # an empty glyph's name would still tell its letter
        if isinstance(top.Encoding, list):
            top.Encoding = "StandardEncoding"
        order = [name if name in names else f"unused{n}" for n, name in enumerate(order)]
        top.charset, top.CharStrings.charStrings = order, {x: n for n, x in enumerate(order)}
    elif order[1:count] != [f"cid{place:05d}" for place in range(1, count)]:
        raise ValueError("its CIDs would list the hidden glyphs")
    _subset(table, order, names, set(order[:count]) - names)
    return _written(table)


def _opened(data: bytes) -> tuple[Any, Any]:
    table = newTable("CFF ")
    table.cff.decompile(BytesIO(data), TTFont(recalcBBoxes=False), isCFF2=False)
    top = table.cff.topDictIndex[0]
    # fontTools knows neither that the standard names are the default, nor how many of them apply.
    top.charset = list(getattr(top, "charset", cffISOAdobeStrings))[: top.numGlyphs]
    return table, top


def _built_in(top: Any) -> dict[int, str]:
    if top.Encoding == "ExpertEncoding":
        raise ValueError("fontTools does not list the expert encoding")
    return dict(enumerate(top.Encoding if isinstance(top.Encoding, list) else StandardEncoding))


def _cut_encoding(top: Any, names: set[str], wanted: Wanted) -> None:
    """fontTools writes one code for a glyph, and reads none for code 0."""
    used = {code for code, _, _ in wanted.codes}
    encoding = [x if x in names and n in used else ".notdef" for n, x in enumerate(top.Encoding)]
    for code, name, _ in wanted.codes:
        if name is None and code == 0 and encoding[0] == ".notdef":
            raise ValueError("the font's own encoding cannot be written back")
        if name is None and encoding[code] != ".notdef":
            shown = {other for other, given, _ in wanted.codes if given is None}
            twins = [n for n, x in enumerate(encoding) if x == encoding[code] and n != code]
            if shown.intersection(twins):
                raise ValueError("the font's own encoding cannot be written back")
            for twin in twins:
                encoding[twin] = ".notdef"
    top.Encoding = encoding if set(encoding) != {".notdef"} else "StandardEncoding"


def _with_parts(table: Any, names: set[str]) -> set[str]:
    """Add the letters and accents that other glyphs are made of."""
    choice = SimpleNamespace(glyphs=set(names))
    table.closure_glyphs(choice)
    return set(choice.glyphs) & set(table.cff.topDictIndex[0].charset)


def _subset(table: Any, order: list[str], names: set[str], empty: set[str]) -> None:
    """`fontTools.subset` gives the table these methods. Its `Subsetter` would drop the encoding."""
    options = subset.Options(retain_gids=bool(empty))
    table.subset_glyphs(
        SimpleNamespace(glyphs=names, glyphs_emptied=empty, orig_glyph_order=order, options=options)
    )
    table.prune_post_subset(None, options)


def _written(table: Any) -> bytes:
    """What sums up the glyphs would tell of the hidden ones. Viewers need none of it."""
    top, file = table.cff.topDictIndex[0], BytesIO()
    for owner in (top, *getattr(top, "FDArray", ())):
        owner.FontBBox, owner.XUID, owner.UniqueID = [0, 0, 0, 0], None, None
    if hasattr(top, "ROS"):
        top.CIDCount = 1 + max([0, *(int(name[3:]) for name in top.charset[1:])])
    table.cff.compile(file, TTFont(recalcBBoxes=False), isCFF2=False)
    return file.getvalue()
