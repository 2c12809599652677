"""Reading a PDF's objects. One that is missing, or of the wrong type, counts as empty."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pymupdf
from pymupdf import mupdf

from screennet.documents.pdf.objects import add_object, load_font
from screennet.documents.pdf.structure.syntax import (
    Entries,
    Numbering,
    Reference,
    Value,
    parse,
    text_of,
)

DEEPEST = 100
"""No real file nests anything further. It ends a walk that loops."""

_LANGUAGE = re.compile(r"[A-Za-z]{1,3}([-_][A-Za-z0-9]{1,8})*")


class UnfitError(Exception):
    """Something cannot be copied so that it draws the same and hides nothing."""


class Source:
    def __init__(self, document: pymupdf.Document) -> None:
        self.document = document
        self.pdf = mupdf.pdf_document_from_fz_document(document.this)
        self._objects: dict[int, Value] = {}
        self.catalogue = self.entries(Reference(document.pdf_catalog()))

    def get(self, value: Value) -> Value:
        if type(value) is not Reference:
            return value
        if value.number not in self._objects:
            self._objects[value.number] = self._read(value.number)
        return self._objects[value.number]

    def entries(self, value: Value) -> Entries:
        found = self.get(value)
        return found if isinstance(found, dict) else {}

    def items(self, value: Value) -> list[Value]:
        found = self.get(value)
        return found if isinstance(found, list) else []

    def one_or_more(self, value: Value) -> list[Value]:
        found = self.get(value)
        return found if isinstance(found, list) else [] if found is None else [value]

    def name(self, value: Value) -> str:
        found = self.get(value)
        return found if isinstance(found, str) else ""

    def integer(self, value: Value) -> int:
        found = self.get(value)
        return int(found) if isinstance(found, int | float) else 0

    def text(self, value: Value) -> str:
        return text_of(self.get(value))

    def language(self, value: Value) -> bytes | None:
        text = self.text(value)
        return text.encode() if _LANGUAGE.fullmatch(text) else None

    def plain(self, value: Value, depth: int = 0) -> Value:
        """Return a number, a name or an array of such. Nothing else can carry words or pictures."""
        found = self.get(value)
        if isinstance(found, list):
            return [self.plain(x, depth + 1) for x in found] if depth < 3 else None
        return found if isinstance(found, str | int | float) else None

    def picked(self, value: Value, keys: Iterable[str]) -> Entries:
        """Return those of a dictionary's entries that are named and plain."""
        entries = self.entries(value)
        found = ((key, self.plain(entries[key])) for key in keys if key in entries)
        return {key: x for key, x in found if x is not None}

    def ancestry(self, value: Value) -> Iterator[Value]:
        """Yield a page or a field, and then each above it."""
        for _ in range(DEEPEST):
            if not (entries := self.entries(value)):
                return
            yield value
            value = entries.get("Parent")

    def inherited(self, value: Value, key: str) -> Value:
        return next((x[key] for x in map(self.entries, self.ancestry(value)) if key in x), None)

    def is_stream(self, value: Value) -> bool:
        return isinstance(value, Reference) and bool(mupdf.pdf_is_stream(self.in_mupdf(value)))

    def decoded(self, value: Value) -> bytes:
        return (self.document.xref_stream(value.number) or b"") if self.is_stream(value) else b""

    def raw(self, stream: Reference) -> bytes:
        return self.document.xref_stream_raw(stream.number) or b""

    def in_mupdf(self, reference: Reference) -> Any:
        return mupdf.pdf_new_indirect(self.pdf, reference.number, 0)

    def as_reference(self, value: Value) -> Reference:
        """Number an object that is written in place, by adding it to the source in memory."""
        if isinstance(value, Reference):
            return value
        return Reference(add_object(self.document, _AsInSource().written(value)))

    @contextmanager
    def loaded_font(self, font: Reference) -> Iterator[Any]:
        """Give MuPDF's view of a font, which knows the glyph that it draws for each code."""
        try:
            loaded = load_font(self.pdf, self.in_mupdf(font))
        except mupdf.FzErrorBase as error:
            raise UnfitError("a font cannot be read") from error
        try:
            yield loaded
        finally:
            mupdf.ll_pdf_drop_font(loaded)

    def _read(self, number: int) -> Value:
        try:
            found = parse(self.document.xref_object(number, compressed=True, ascii=True).encode())
        except (RuntimeError, ValueError, mupdf.FzErrorBase):
            return None
        return None if isinstance(found, Reference) else found


class _AsInSource(Numbering):
    def written(self, value: Value) -> str:
        return f"{value.number} 0 R" if isinstance(value, Reference) else super().written(value)
