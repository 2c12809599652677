"""A copy's fonts, cut down to what it shows. Anything more would tell which letters were hidden."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from pymupdf import mupdf

from screennet.documents.pdf.structure import cmaps
from screennet.documents.pdf.structure.cuts import TrialCuts, wanted_as_renumbered, wanted_for
from screennet.documents.pdf.structure.file import deflated
from screennet.documents.pdf.structure.font_entries import FontEntries
from screennet.documents.pdf.structure.programs import Program, Wanted, cut_program
from screennet.documents.pdf.structure.programs.wanted import new_names
from screennet.documents.pdf.structure.renumbering import OrderCheck, Renumbering, guard_for
from screennet.documents.pdf.structure.source import Source, UnfitError
from screennet.documents.pdf.structure.subset_tags import SubsetTags
from screennet.documents.pdf.structure.syntax import Entries, Indirect, Reference, Value
from screennet.documents.pdf.structure.typing_fonts import codes_for_typing, is_whole_typeface

Clean = Callable[[bytes, Value], tuple[bytes, Entries]]
"""Takes a content and its resources, and returns those of the copy."""

_FONT = ("Type", "Subtype", "BaseFont", "FontMatrix")
_DESCRIPTOR = ("Type", "FontName", "FontStretch", "FontWeight", "Flags", "ItalicAngle")
# Producers measure these on the glyphs that a subset has, hidden ones too. So all fonts get these.
_USUAL_MEASURES = {"Ascent": 800, "Descent": -200, "CapHeight": 700, "StemV": 80}
_USUAL_WIDTH = 1000
_SYMBOLIC, _NOT_SYMBOLIC = 4, 32
_SPACE = ord(" ")
_M = ord("m")  # Poppler sizes a stand-in font by its width


@dataclass
class _Font:
    original: FontEntries
    copy: Indirect = field(default_factory=lambda: Indirect({}))
    codes: set[bytes] = field(default_factory=set)
    spaces: set[bytes] = field(default_factory=set)
    procedures: Entries = field(default_factory=dict)
    resources: Entries = field(default_factory=dict)
    is_used: bool = False
    is_whole: bool = False
    """Only a composite font that a field types in can be."""
    guard: Renumbering | OrderCheck | None = None

    def numbers_with(self, codes: Collection[bytes]) -> dict[int, int] | None:
        """Return the new code for each of these and of its own, if it is renumbered."""
        if not isinstance(self.guard, Renumbering):
            return None
        shown = sorted({*self.codes, *codes}) + sorted(self.spaces)
        self.guard.show(shown)
        kept = {*map(int.from_bytes, shown), *[0] * self.original.is_composite}
        return {old: new for old, new in self.guard.numbers.items() if old in kept}

    def wanted_with(self, codes: Collection[bytes] = ()) -> Wanted:
        if (numbers := self.numbers_with(codes)) is not None:
            return wanted_as_renumbered(self.original, numbers)
        return wanted_for(self.original, None if self.is_whole else {*self.shown, *codes})

    @property
    def shown(self) -> set[bytes]:
        has_own_codes = self.original.is_composite and not self.original.is_identity
        return self.codes if has_own_codes else self.codes | self.spaces


class Fonts:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._fonts: dict[str, _Font] = {}
        self._trials, self._tags = TrialCuts(), SubsetTags()

    def is_by_first_use(self, value: Value) -> bool:
        return self._font(value).guard is not None

    def new_codes(self, value: Value, codes: Iterable[bytes]) -> dict[bytes, bytes]:
        """Give the codes that a content shows, in that order. Most fonts need no new ones."""
        guard = self._font(value).guard
        return guard.show(codes) if guard else {}

    def use(self, value: Value, codes: Collection[bytes], clean: Clean) -> Indirect:
        """Return a font's copy, which is empty until `finish`. The codes are the source's."""
        font = self._font(value)
        if font.original.is_type_3:
            self._add_procedures(font, set(codes) - font.codes, clean)
        elif (program := font.original.program) and not (font.is_used and font.codes >= {*codes}):
            self._trials.check(font.original, program, font.wanted_with(codes))
        font.codes.update(codes)
        font.is_used = True
        return font.copy

    def keep_for_typing(self, value: Value) -> None:
        """A field's font needs every letter. One that is already a subset never had them."""
        font = self._font(value)
        if font.guard is None and font.original.is_composite:
            font.is_whole = is_whole_typeface(font.original)
        elif font.guard is None and (codes := codes_for_typing(font.original)):
            if program := font.original.program:
                self._trials.check(font.original, program, font.wanted_with(codes))
            font.codes |= codes

    def codes_in(self, value: Value, strings: Iterable[bytes]) -> list[bytes]:
        font = self._font(value).original
        size = 1 + font.is_composite
        if font.is_composite and not font.is_identity:
            # Its codes are of several lengths, so take every stretch that could be one.
            return [x[n : n + m] for x in strings for n in range(len(x)) for m in (1, 2, 3, 4)]
        return [x[n : n + size] for x in strings for n in range(0, len(x), size)]

    def finish(self, *, lists_glyphs: bool) -> None:
        """Write the fonts. PDF/A-1 asks each to list its glyphs."""
        wanted: dict[Reference, Wanted] = defaultdict(Wanted)
        shared, fonts = [], [font for font in self._fonts.values() if font.is_used]
        for font in fonts:
            codes = sorted(set(map(int.from_bytes, font.codes)))
            meanings = sorted(cmaps.meanings_in(font.original.to_unicode, codes).values())
            self._tags.add(font.original, (meanings, len(codes) if font.guard else codes))
        for font in fonts:
            original = font.original
            if (numbers := font.numbers_with(())) is not None:
                self._write_renumbered(font, numbers, lists_glyphs=lists_glyphs)
                continue
            own = Wanted() if original.is_type_3 else font.wanted_with()
            copy = self._composite(font, own.cids) if original.is_composite else self._simple(font)
            self._describe(font, copy)
            if original.program:
                wanted[original.program].add(own)  # fonts may share one
                wanted[original.program].is_whole |= original.program in self._trials.uncut
                shared.append((original, original.program, copy, own))
        programs = {x: self._cut(x, each) for x, each in wanted.items()}
        streams = {x: self._stream_of(x, program) for x, program in programs.items()}
        for original, reference, copy, own in shared:
            program, described = programs[reference], copy["FontDescriptor"].value
            described[original.program_key] = streams[reference]
            if program.numbers and original.is_composite:
                glyphs = dict(zip(sorted(own.cids), own.glyphs, strict=True))
                copy["CIDToGIDMap"] = _glyph_map(glyphs, program.numbers)
            if lists_glyphs:
                described |= _glyph_list(original, own.cids, program)

    def _font(self, value: Value) -> _Font:
        key = repr(value)
        if key not in self._fonts:
            if not self._source.entries(value):
                raise UnfitError("a font is missing")
            font = _Font(original := FontEntries(self._source, self._source.as_reference(value)))
            if not original.is_type_3:
                font.spaces = self._spaces(original)  # now, while a bad font costs only its page
            font.guard = guard_for(original, font.spaces)
            self._fonts[key] = font
        return self._fonts[key]

    def _cut(self, program: Reference, wanted: Wanted) -> Program:
        return cut_program(self._tags.in_data(self._source.decoded(program)), wanted)

    def _picked(self, value: Value, keys: Iterable[str]) -> Entries:
        return {key: self._tags.in_name(x) for key, x in self._source.picked(value, keys).items()}

    def _describe(self, font: _Font, copy: Entries) -> None:
        original, codes = font.original, sorted(set(map(int.from_bytes, font.codes)))
        box = original.box_around(codes)
        if original.is_type_3:
            copy["FontBBox"] = box
        if original.descriptor:
            needed = [] if original.program or original.is_type_3 else ["StemV"]  # for a stand-in
            if not original.is_composite and not original.widths.keys() >= set(codes):
                needed.append("MissingWidth")
            own = self._picked(original.descriptor, [*_DESCRIPTOR, *needed])
            copy["FontDescriptor"] = Indirect(_USUAL_MEASURES | own | {"FontBBox": box})

    def _stream_of(self, reference: Reference, program: Program) -> Indirect:
        entries = self._source.picked(reference, ["Subtype", "Length1", "Length2", "Length3"])
        lengths = {f"Length{n}": x for n, x in enumerate(program.lengths, 1)}
        return deflated(entries | lengths, program.data)

    def _add_procedures(self, font: _Font, codes: set[bytes], clean: Clean) -> None:
        source, entries = self._source, font.original.entries
        names, procedures = font.original.differences, source.entries(entries.get("CharProcs"))
        for code in sorted(map(int.from_bytes, codes)):
            if code not in names and source.name(entries.get("Encoding")):
                raise UnfitError("a Type 3 font does not name its glyphs")
            if (name := names.get(code)) in procedures and name not in font.procedures:
                content, used = clean(source.decoded(procedures[name]), entries.get("Resources"))
                font.procedures[name] = deflated({}, content)
                for kind, objects in used.items():
                    font.resources.setdefault(kind, {}).update(objects)

    def _simple(self, font: _Font) -> Entries:
        original, base = font.original, font.original.base_encoding
        entries, names = original.entries, original.differences
        codes = sorted(set(map(int.from_bytes, font.shown)))
        copy = font.copy.value = self._common(entries, font.shown)
        copy["Encoding"] = base
        if original.encoding:
            differences = _differences({code: names[code] for code in codes if code in names})
            copy["Encoding"] = {
                "BaseEncoding": base,
                "Differences": differences if "Differences" in original.encoding else None,
            }
        if original.is_type_3:
            copy |= {"CharProcs": font.procedures, "Resources": font.resources}
        has_stand_in = not original.program and not original.is_type_3
        copy |= _listed(self._widths(original, codes, has_stand_in=has_stand_in))
        return copy

    def _write_renumbered(
        self, font: _Font, numbers: dict[int, int], *, lists_glyphs: bool
    ) -> None:
        """Write a font under its new codes, with a program of its own."""
        source, original, olds = self._source, font.original, sorted(numbers)
        outer = copy = font.copy.value = self._picked(original.entries, _FONT)
        meanings = cmaps.meanings_in(original.to_unicode, olds)
        if original.is_composite:
            copy = self._descendant(original, {old: numbers[old] for old in olds})
            outer |= {"Encoding": original.base_encoding, "DescendantFonts": [Indirect(copy)]}
        else:
            widths = self._widths(original, olds, has_stand_in=False)
            copy |= _listed({numbers.get(old, 0): width for old, width in widths.items()})
            texts = {old: original.text_by_encoding(old) for old in olds}
            meanings = {old: cmaps.meaning_of_text(x) for old, x in texts.items() if x} | meanings
        if meanings:
            moved = {numbers[old]: meaning for old, meaning in meanings.items()}
            outer["ToUnicode"] = deflated({}, cmaps.to_unicode_of(moved, 1 + original.is_composite))
        self._describe(font, copy)
        if original.is_type_3:
            copy |= _renumbered_procedures(font, numbers)
        elif original.program:
            wanted = wanted_as_renumbered(original, numbers)
            program, codes = self._cut(original.program, wanted), wanted.renumbered or {}
            described = copy["FontDescriptor"].value
            described[original.program_key] = self._stream_of(original.program, program)
            if lists_glyphs:
                described |= _glyph_list(original, codes, program)
            if program.numbers and original.is_composite:
                glyphs = {code: glyph for code, (_, glyph) in codes.items()}
                copy["CIDToGIDMap"] = _glyph_map(glyphs, program.numbers)
            elif program.numbers:  # viewers then look its codes up as they are
                flags = source.integer(described.get("Flags"))
                described["Flags"] = flags & ~_NOT_SYMBOLIC | _SYMBOLIC
            elif program.encoding:
                copy["Encoding"] = {"Differences": _differences(program.encoding)}

    def _spaces(self, font: FontEntries) -> set[bytes]:
        """Return the codes of a font's space, by whose width viewers tell gaps between words."""
        with font.loaded() as loaded:
            meanings = loaded.to_unicode
            told = [mupdf.ll_pdf_lookup_cmap(meanings, x) if meanings else -1 for x in range(256)]
        size = 1 + font.is_composite
        usual = {_SPACE: "space"} | font.differences if size == 1 else {}
        return {
            code.to_bytes(size)
            for code, letter in enumerate(told)
            if letter == _SPACE or (letter < 0 and usual.get(code) == "space")
        }

    def _widths(
        self, font: FontEntries, codes: list[int], *, has_stand_in: bool
    ) -> dict[int, Value]:
        if not (widths := font.widths):
            return {}
        kept = {code: widths[code] for code in codes if code in widths} or {_SPACE: 0}
        if has_stand_in:
            if all(widths.get(code) for code in range(32, 127)):  # a full table tells nothing
                kept = widths
            # PDFium stands a typewriter face in for a font whose widths are all alike.
            others = [
                x for x in widths if widths[x] and x > _SPACE and widths[x] != kept[max(kept)]
            ]
            is_even = all(kept[x] in (0, kept[max(kept)]) for x in kept if x > _SPACE)
            kept |= {x: widths[x] for x in [_M, *others[:is_even]] if x in widths}
        return kept

    def _composite(self, font: _Font, cids: set[int]) -> Entries:
        source, original = self._source, font.original
        codes = None if font.is_whole else font.shown
        copy = self._descendant(original, {cid: cid for cid in cids}, is_whole=font.is_whole)
        copy |= source.picked(original.owner, ["CIDToGIDMap"])
        table = source.decoded(original.owner.get("CIDToGIDMap"))
        if table:
            places = range(0, min(len(table), 2 * max(cids) + 2), 2)
            kept = (table[n : n + 2] if n // 2 in cids else b"\0\0" for n in places)
            copy["CIDToGIDMap"] = deflated({}, b"".join(kept))
        font.copy.value = self._common(original.entries, codes) | {
            "Encoding": self._cmap(original.entries.get("Encoding"), codes),
            "DescendantFonts": [Indirect(copy)],
        }
        return copy

    def _descendant(
        self, font: FontEntries, numbers: Mapping[int, int], *, is_whole: bool = False
    ) -> Entries:
        """`numbers` has the new CID of each that stays."""
        copy = self._picked(font.owner, [*_FONT, "DW2", *["DW"] * is_whole])
        copy["CIDSystemInfo"] = self._collection(font.owner)
        for key in ("W", "W2"):
            metrics = font.metrics(key, sorted(numbers))
            if key == "W" and not is_whole:  # the default is often the commonest, hidden or not
                default = self._source.picked(font.owner, ["DW"]).get("DW", _USUAL_WIDTH)
                metrics = {cid: [default] for cid in numbers if cid} | metrics
                metrics = {cid: row for cid, row in metrics.items() if row != [_USUAL_WIDTH]}
            moved = {numbers[cid]: row for cid, row in metrics.items()}
            copy[key] = [x for run in _runs(moved) for x in run] or None
        return copy

    def _common(self, entries: Entries, codes: Collection[bytes] | None) -> Entries:
        meanings = self._cmap(entries.get("ToUnicode"), codes)
        return self._picked(entries, _FONT) | {"ToUnicode": meanings}

    def _cmap(self, value: Value, codes: Collection[bytes] | None, depth: int = 0) -> Value:
        source = self._source
        if not source.is_stream(value) or depth > 3:
            return source.name(value) or None
        entries, data = source.entries(value), self._tags.in_data(source.decoded(value))
        kept = self._picked(entries, ["Type", "CMapName", "WMode"]) | {
            "CIDSystemInfo": self._collection(entries),
            "UseCMap": self._cmap(entries.get("UseCMap"), codes, depth + 1),
        }
        return deflated(kept, data if codes is None else cmaps.cut_cmap(data, codes))

    def _collection(self, owner: Entries) -> Entries | None:
        source = self._source
        if not (info := source.entries(owner.get("CIDSystemInfo"))):
            return None
        names = {key: source.text(info.get(key)).encode() for key in ("Registry", "Ordering")}
        names = {key: self._tags.in_data(name) for key, name in names.items()}
        return names | {"Supplement": source.integer(info.get("Supplement"))}


def _renumbered_procedures(font: _Font, numbers: Mapping[int, int]) -> Entries:
    names = font.original.differences
    drawn = (old for old in numbers if names.get(old) in font.procedures)
    glyphs = {numbers[old]: (old, names[old]) for old in drawn}
    renamed = new_names(glyphs)
    encoding = {code: renamed[name] for code, (_, name) in glyphs.items()}
    return {
        "Encoding": {"Differences": _differences(encoding)},
        "CharProcs": {new: font.procedures[old] for old, new in renamed.items()},
        "Resources": font.resources,
    }


def _glyph_map(glyphs: Mapping[int, int], numbers: Mapping[int, int]) -> Indirect:
    """Give each CID's glyph in the source, and where the glyphs have moved to."""
    places = (numbers.get(glyphs.get(cid, 0), 0) for cid in range(max(glyphs) + 1))
    return deflated({}, b"".join(place.to_bytes(2) for place in places))


def _glyph_list(font: FontEntries, cids: Collection[int], program: Program) -> Entries:
    if font.is_composite:
        return {"CIDSet": deflated({}, _bits(cids))}
    if font.program_key == "FontFile2":
        return {}
    return {"CharSet": "".join(f"/{x}" for x in program.names).encode()}


def _listed(widths: Mapping[int, Value]) -> Entries:
    if not widths:
        return {}
    start, end = min(widths), max(widths)
    listed = [widths.get(code) or 0 for code in range(start, end + 1)]
    return {"FirstChar": start, "LastChar": end, "Widths": listed}


def _differences(names: Mapping[int, str]) -> list[Value]:
    runs = _runs({code: [name] for code, name in names.items()})
    return [x for start, run in runs for x in (start, *run)]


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
