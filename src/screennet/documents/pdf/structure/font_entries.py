"""What a font's dictionaries in the source say."""

from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

from screennet.documents.pdf.structure.programs.wanted import letters_of
from screennet.documents.pdf.structure.source import Source
from screennet.documents.pdf.structure.syntax import Reference

_PROGRAMS = ("FontFile", "FontFile2", "FontFile3")


class FontEntries:
    def __init__(self, source: Source, reference: Reference) -> None:
        self.source, self.reference = source, reference
        self.entries = entries = source.entries(reference)
        self.subtype = source.name(entries.get("Subtype"))
        self.is_composite, self.is_type_3 = self.subtype == "Type0", self.subtype == "Type3"
        self.is_subset = source.name(entries.get("BaseFont"))[6:7] == "+"
        inner = [*source.one_or_more(entries.get("DescendantFonts")), None][0]
        self.owner = source.entries(inner) if self.is_composite else entries
        """The dictionary that has the descriptor."""
        self.is_truetype = source.name(self.owner.get("Subtype")) in ("TrueType", "CIDFontType2")
        self.descriptor = source.entries(self.owner.get("FontDescriptor"))
        streams = (x for x in _PROGRAMS if source.is_stream(self.descriptor.get(x)))
        self.program_key = next(streams, "")
        self.program: Reference | None = self.descriptor.get(self.program_key)
        self.encoding = source.entries(entries.get("Encoding"))
        base = self.encoding.get("BaseEncoding") if self.encoding else entries.get("Encoding")
        self.base_encoding = source.name(base) or None
        self.is_identity = source.name(entries.get("Encoding")).startswith("Identity")

    @cached_property
    def differences(self) -> dict[int, str]:
        source, names, code = self.source, {}, 0
        for item in map(source.get, source.items(self.encoding.get("Differences"))):
            if isinstance(item, str):
                names[code] = item
                code += 1
            else:
                code = source.integer(item)
        return names

    @property
    def to_unicode(self) -> bytes:
        return self.source.decoded(self.entries.get("ToUnicode"))

    def text_by_encoding(self, code: int) -> str:
        name = self.differences.get(code)
        if not name and not self.base_encoding:
            return ""
        return next(letters_of(code, name, self.base_encoding), "")

    def loaded(self) -> AbstractContextManager[Any]:
        return self.source.loaded_font(self.reference)
