"""The objects that MuPDF has written for a copy, as values that more can be added to."""

import pymupdf

from screennet.documents.pdf.structure.source import Source
from screennet.documents.pdf.structure.syntax import Indirect, Reference, Value


class Frame:
    def __init__(self, document: pymupdf.Document) -> None:
        self._document, source = document, Source(document)
        numbers = range(1, document.xref_length())
        self._objects = {number: Indirect(None) for number in numbers}
        for number, copy in self._objects.items():
            copy.value = self._own(source.get(Reference(number)))
            if document.xref_is_stream(number):
                copy.data = source.raw(Reference(number))
                del copy.value["Length"]
        self.catalogue = self._objects[document.pdf_catalog()]
        self.catalogue.value.pop("Info", None)
        kind, written = document.xref_get_key(-1, "Info")
        self.descriptions = (
            self._objects[int(written.split()[0])] if kind == "xref" else Indirect({})
        )

    def object(self, number: int) -> Indirect:
        return self._objects[number]

    def page(self, place: int) -> Indirect:
        return self._objects[self._document.page_xref(place)]

    def _own(self, value: Value) -> Value:
        if isinstance(value, dict):
            return {key: self._own(x) for key, x in value.items()}
        if isinstance(value, list):
            return list(map(self._own, value))
        return self._objects[value.number] if isinstance(value, Reference) else value
