"""A copy's fonts, cut down to what it shows. Anything more would tell which letters were hidden."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from pymupdf import mupdf

from screennet.documents.pdf.structure.cmaps import cut_cmap
from screennet.documents.pdf.structure.file import deflated
from screennet.documents.pdf.structure.programs import Program, Wanted, cut_program
from screennet.documents.pdf.structure.source import Source, UnfitError
from screennet.documents.pdf.structure.syntax import Entries, Indirect, Reference, Value

Clean = Callable[[bytes, Value], tuple[bytes, Entries]]
"""Takes a content and its resources, and returns those of the copy."""

_FONT = ("Type", "Subtype", "BaseFont", "FontBBox", "FontMatrix", "DW", "DW2")
_DESCRIPTOR = (
    "Type FontName FontStretch FontWeight Flags FontBBox ItalicAngle Ascent Descent Leading "
    "CapHeight XHeight StemV StemH AvgWidth MaxWidth MissingWidth"
)
_PROGRAMS = ("FontFile", "FontFile2", "FontFile3")
_SPACE = ord(" ")
_M = ord("m")  # Poppler sizes a stand-in font by its width
_EVERY_BYTE = [bytes([code]) for code in range(256)]


@dataclass
class _Font:
    reference: Reference
    copy: Indirect = field(default_factory=lambda: Indirect({}))
    codes: set[bytes] = field(default_factory=set)
    spaces: set[bytes] = field(default_factory=set)
    procedures: Entries = field(default_factory=dict)
    resources: Entries = field(default_factory=dict)
    is_whole: bool = False


class Fonts:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._fonts: dict[str, _Font] = {}

    def use(self, value: Value, codes: Collection[bytes], clean: Clean) -> Indirect:
        """Return a font's copy, which is empty until `finish`."""
        font = self._font(value)
        if self._subtype(font) == "Type3":
            self._add_procedures(font, set(codes) - font.codes, clean)
        font.codes.update(codes)
        return font.copy

    def keep_for_typing(self, value: Value) -> None:
        """A field's font needs every letter. One that is already a subset never had them."""
        font = self._font(value)
        name = self._source.name(self._source.entries(value).get("BaseFont"))
        font.is_whole = name[6:7] != "+" and self._subtype(font) != "Type3"

    def codes_in(self, value: Value, strings: Iterable[bytes]) -> set[bytes]:
        entries = self._source.entries(value)
        size = 2 if self._source.name(entries.get("Subtype")) == "Type0" else 1
        if size == 2 and not self._source.name(entries.get("Encoding")).startswith("Identity"):
            # Its codes are of several lengths, so take every stretch that could be one.
            return {x[n : n + m] for x in strings for n in range(len(x)) for m in (1, 2, 3, 4)}
        return {x[n : n + size] for x in strings for n in range(0, len(x), size)}

    def finish(self, *, lists_glyphs: bool) -> None:
        """Write the fonts. PDF/A-1 asks each to list its glyphs."""
        wanted: dict[Reference, Wanted] = defaultdict(Wanted)
        embedded = []
        for font in self._fonts.values():
            own = Wanted(is_whole=font.is_whole)
            is_composite = self._subtype(font) == "Type0"
            owner, copy = (self._composite if is_composite else self._simple)(font, own)
            if descriptor := self._source.entries(owner.get("FontDescriptor")):
                described = self._source.picked(descriptor, _DESCRIPTOR.split())
                copy["FontDescriptor"] = Indirect(described)
                if key := self._program_key(owner):
                    wanted[descriptor[key]].add(own)  # fonts may share one
                    embedded.append((described, key, descriptor[key], own))
        programs = {x: cut_program(self._source.decoded(x), each) for x, each in wanted.items()}
        streams = {x: self._stream_of(x, program) for x, program in programs.items()}
        for described, key, reference, own in embedded:
            described[key] = streams[reference]
            if lists_glyphs and own.cids:
                described["CIDSet"] = deflated({}, _bits(own.cids))
            elif lists_glyphs and key != "FontFile2":
                described["CharSet"] = "".join(f"/{x}" for x in programs[reference].names).encode()

    def _font(self, value: Value) -> _Font:
        key = repr(value)
        if key not in self._fonts:
            if not self._source.entries(value):
                raise UnfitError("a font is missing")
            font = _Font(self._source.as_reference(value))
            if self._subtype(font) != "Type3":
                font.spaces = self._spaces(font)  # now, while a bad font costs only its page
            self._fonts[key] = font
        return self._fonts[key]

    def _subtype(self, font: _Font) -> str:
        return self._source.name(self._source.entries(font.reference).get("Subtype"))

    def _program_key(self, owner: Entries) -> str | None:
        descriptor = self._source.entries(owner.get("FontDescriptor"))
        return next((x for x in _PROGRAMS if self._source.is_stream(descriptor.get(x))), None)

    def _stream_of(self, reference: Reference, program: Program) -> Indirect:
        entries = self._source.picked(reference, ["Subtype", "Length1", "Length2", "Length3"])
        lengths = {f"Length{n}": x for n, x in enumerate(program.lengths, 1)}
        return deflated(entries | lengths, program.data)

    def _add_procedures(self, font: _Font, codes: set[bytes], clean: Clean) -> None:
        source, entries = self._source, self._source.entries(font.reference)
        names, procedures = self._differences(entries), source.entries(entries.get("CharProcs"))
        for code in sorted(map(int.from_bytes, codes)):
            if code not in names and source.name(entries.get("Encoding")):
                raise UnfitError("a Type 3 font does not name its glyphs")
            if (name := names.get(code)) in procedures and name not in font.procedures:
                content, used = clean(source.decoded(procedures[name]), entries.get("Resources"))
                font.procedures[name] = deflated({}, content)
                for kind, objects in used.items():
                    font.resources.setdefault(kind, {}).update(objects)

    def _differences(self, entries: Entries) -> dict[int, str]:
        source, names, code = self._source, {}, 0
        listed = source.items(source.entries(entries.get("Encoding")).get("Differences"))
        for item in map(source.get, listed):
            if isinstance(item, str):
                names[code] = item
                code += 1
            else:
                code = source.integer(item)
        return names

    def _simple(self, font: _Font, wanted: Wanted) -> tuple[Entries, Entries]:
        source, entries = self._source, self._source.entries(font.reference)
        is_type3, names = self._subtype(font) == "Type3", self._differences(entries)
        shown = {*_EVERY_BYTE} if font.is_whole else font.codes | font.spaces
        codes = sorted(set(map(int.from_bytes, shown)))
        copy = font.copy.value = self._common(entries, shown)
        copy["Encoding"] = base = source.name(entries.get("Encoding")) or None
        if encoding := source.entries(entries.get("Encoding")):
            base = source.name(encoding.get("BaseEncoding")) or None
            listed = _runs({code: [names[code]] for code in codes if code in names})
            differences = [x for start, run in listed for x in (start, *run)]
            copy["Encoding"] = {
                "BaseEncoding": base,
                "Differences": differences if "Differences" in encoding else None,
            }
        if is_type3:
            copy |= {"CharProcs": font.procedures, "Resources": font.resources}
        is_embedded = bool(self._program_key(entries))
        copy |= self._widths(entries, codes, has_stand_in=not is_embedded and not is_type3)
        if is_embedded:
            with self._source.loaded_font(font.reference) as loaded:
                wanted.glyphs.update(_glyph_of(loaded, code) for code in codes)
            wanted.codes.update((code, names.get(code), base) for code in codes)
        return entries, copy

    def _spaces(self, font: _Font) -> set[bytes]:
        """Return the codes of a font's space, by whose width viewers tell gaps between words."""
        with self._source.loaded_font(font.reference) as loaded:
            meanings = loaded.to_unicode
            told = [mupdf.ll_pdf_lookup_cmap(meanings, x) if meanings else -1 for x in range(256)]
        size = 2 if self._subtype(font) == "Type0" else 1
        names = self._differences(self._source.entries(font.reference))
        usual = {_SPACE: "space"} | names if size == 1 else {}
        return {
            code.to_bytes(size)
            for code, letter in enumerate(told)
            if letter == _SPACE or (letter < 0 and usual.get(code) == "space")
        }

    def _widths(self, entries: Entries, codes: list[int], *, has_stand_in: bool) -> Entries:
        first = self._source.integer(entries.get("FirstChar"))
        widths = dict(
            enumerate(self._source.plain(self._source.items(entries.get("Widths"))), first)
        )
        if not widths:
            return {}
        kept = {code: widths[code] for code in codes if code in widths} or {first: 0}
        if has_stand_in:
            if all(widths.get(code) for code in range(32, 127)):  # a full table tells nothing
                kept = widths
            # PDFium stands a typewriter face in for a font whose widths are all alike.
            others = [
                x for x in widths if widths[x] and x > _SPACE and widths[x] != kept[max(kept)]
            ]
            is_even = all(kept[x] in (0, kept[max(kept)]) for x in kept if x > _SPACE)
            kept |= {x: widths[x] for x in [_M, *others[:is_even]] if x in widths}
        start, end = min(kept), max(kept)
        listed = [kept.get(code) or 0 for code in range(start, end + 1)]
        return {"FirstChar": start, "LastChar": end, "Widths": listed}

    def _composite(self, font: _Font, wanted: Wanted) -> tuple[Entries, Entries]:
        source, entries = self._source, self._source.entries(font.reference)
        inner = source.entries([*source.one_or_more(entries.get("DescendantFonts")), None][0])
        is_identity = source.name(entries.get("Encoding")).startswith("Identity")
        shown = font.codes | (font.spaces if is_identity else set())
        codes = None if font.is_whole else shown
        with source.loaded_font(font.reference) as loaded:
            cids = range(2**16) if font.is_whole else {0, *(_cid_of(loaded, x) for x in shown)}
            wanted.cids.update(cids)
            wanted.glyphs.update(_glyph_of(loaded, cid) for cid in cids)
        copy = source.picked(inner, (*_FONT, "CIDToGIDMap"))
        copy["CIDSystemInfo"] = self._collection(inner)
        for key, size in (("W", 1), ("W2", 3)):
            metrics = self._metrics(inner.get(key), size, sorted(cids))
            copy[key] = [x for run in _runs(metrics) for x in run] or None
        if table := source.decoded(inner.get("CIDToGIDMap")):
            places = range(0, min(len(table), 2 * max(cids) + 2), 2)
            kept = (table[n : n + 2] if n // 2 in cids else b"\0\0" for n in places)
            copy["CIDToGIDMap"] = deflated({}, b"".join(kept))
        font.copy.value = self._common(entries, codes) | {
            "Encoding": self._cmap(entries.get("Encoding"), codes),
            "DescendantFonts": [Indirect(copy)],
        }
        return inner, copy

    def _metrics(self, array: Value, size: int, cids: list[int]) -> dict[int, list[Value]]:
        """Read a W array, or a W2 array, which has three numbers for each glyph."""
        items, place, found = self._source.plain(self._source.items(array)), 0, {}
        while place + 1 < len(items):
            first, second = self._source.integer(items[place]), items[place + 1]
            is_listed = isinstance(second, list)
            last = first + len(second) // size - 1 if is_listed else self._source.integer(second)
            for cid in cids[bisect_left(cids, first) : bisect_right(cids, last)]:
                row, start = (second, (cid - first) * size) if is_listed else (items, place + 2)
                found[cid] = row[start : start + size]
            place += 2 if is_listed else 2 + size
        return found

    def _common(self, entries: Entries, codes: Collection[bytes] | None) -> Entries:
        meanings = self._cmap(entries.get("ToUnicode"), codes)
        return self._source.picked(entries, _FONT) | {"ToUnicode": meanings}

    def _cmap(self, value: Value, codes: Collection[bytes] | None, depth: int = 0) -> Value:
        source = self._source
        if not source.is_stream(value) or depth > 3:
            return source.name(value) or None
        entries, data = source.entries(value), source.decoded(value)
        kept = source.picked(entries, ["Type", "CMapName", "WMode"]) | {
            "CIDSystemInfo": self._collection(entries),
            "UseCMap": self._cmap(entries.get("UseCMap"), codes, depth + 1),
        }
        return deflated(kept, data if codes is None else cut_cmap(data, codes))

    def _collection(self, owner: Entries) -> Entries | None:
        source = self._source
        if not (info := source.entries(owner.get("CIDSystemInfo"))):
            return None
        names = {key: source.text(info.get(key)).encode() for key in ("Registry", "Ordering")}
        return names | {"Supplement": source.integer(info.get("Supplement"))}


def _cid_of(loaded: Any, code: bytes) -> int:
    return max(0, int(mupdf.ll_pdf_lookup_cmap(loaded.encoding, int.from_bytes(code))))


def _glyph_of(loaded: Any, cid: int) -> int:
    return int(mupdf.ll_pdf_font_cid_to_gid(loaded, cid))


def _runs(values: dict[int, list[Value]]) -> list[tuple[int, list[Value]]]:
    """Join the values of consecutive keys."""
    runs: list[tuple[int, list[Value]]] = []
    for key in sorted(values):
        if key - 1 not in values:
            runs.append((key, []))
        runs[-1][1].extend(values[key])
    return runs


def _bits(numbers: Collection[int]) -> bytes:
    bits = bytearray(max(numbers) // 8 + 1)
    for number in numbers:
        bits[number // 8] |= 0x80 >> number % 8
    return bytes(bits)
