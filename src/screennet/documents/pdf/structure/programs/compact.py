"""Fonts in the Compact Font Format, CFF."""

from io import BytesIO
from types import SimpleNamespace
from typing import Any

from fontTools import subset
from fontTools.cffLib import cffISOAdobeStrings
from fontTools.encodings.StandardEncoding import StandardEncoding
from fontTools.ttLib import TTFont, newTable

from screennet.documents.pdf.structure.programs.wanted import Program, Wanted


def cut(data: bytes, wanted: Wanted) -> Program:
    table, top = _opened(data)
    order = list(top.charset)
    if hasattr(top, "ROS"):  # its glyphs are found by their CIDs
        names = {".notdef", *(f"cid{cid:05d}" for cid in wanted.cids)} & set(order)
        if wanted.codes:
            raise ValueError("a simple font has a CID font's program")
    elif wanted.cids:  # and these by their numbers
        return Program(emptied(data, wanted, {0, *wanted.glyphs, *wanted.cids})[0])
    else:
        names = wanted.names_among(order, _built_in(top))
    names = _with_parts(table, names)
    if len(names) == len(order):
        return Program(data, names=order[1:])
    if not hasattr(top, "ROS") and isinstance(top.Encoding, list):
        _cut_encoding(top, names, wanted)
    return Program(_written(table, order, names, set()), names=top.charset[1:])


def emptied(data: bytes, wanted: Wanted, numbers: set[int]) -> tuple[bytes, set[int]]:
    """Cut a font whose glyphs must keep their numbers. It also returns those that stay."""
    table, top = _opened(data)
    order, is_by_cid = list(top.charset), hasattr(top, "ROS")
    names = {order[number] for number in numbers if number < len(order)}
    if is_by_cid:
        names |= {f"cid{cid:05d}" for cid in wanted.cids} & set(order)
    else:
        names |= wanted.names_among(order, _built_in(top))
    names = _with_parts(table, names)
    kept = {number for number, name in enumerate(order) if name in names}
    if not is_by_cid:  # an empty glyph's name would still tell its letter
        if isinstance(top.Encoding, list):
            top.Encoding = "StandardEncoding"
        order = [name if name in names else f"unused{n}" for n, name in enumerate(order)]
        top.charset, top.CharStrings.charStrings = order, {x: n for n, x in enumerate(order)}
    return _written(table, order, names, set(order) - names), kept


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
    encoding = [name if name in names else ".notdef" for name in top.Encoding]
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


def _written(table: Any, order: list[str], names: set[str], empty: set[str]) -> bytes:
    """`fontTools.subset` gives the table these methods. Its `Subsetter` would drop the encoding."""
    options = subset.Options(retain_gids=bool(empty))
    table.subset_glyphs(
        SimpleNamespace(glyphs=names, glyphs_emptied=empty, orig_glyph_order=order, options=options)
    )
    table.prune_post_subset(None, options)
    file = BytesIO()
    table.cff.compile(file, TTFont(recalcBBoxes=False), isCFF2=False)
    return file.getvalue()
