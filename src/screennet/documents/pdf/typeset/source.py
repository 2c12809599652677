"""The source's objects, and those that are added to it in memory so that MuPDF can draw a page."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pikepdf
import pymupdf
from pymupdf import mupdf

from screennet.documents.pdf.objects import entry, items_of
from screennet.documents.pdf.painting import Matrix, Painting, terms_of
from screennet.documents.pdf.structure.parts import Encoded, Part
from screennet.documents.pdf.typeset.paints import MustFlattenError


def syntax_of(item: Any) -> bytes:
    """Return a reference to an object, or else the object itself."""
    if mupdf.pdf_is_indirect(item):
        # What MuPDF makes up for an annotation without an appearance has no number in the file.
        if not mupdf.pdf_is_local_object(mupdf.pdf_get_indirect_document(item), item):
            return b"%d %d R" % (mupdf.pdf_to_num(item), mupdf.pdf_to_gen(item))
        item = mupdf.pdf_resolve_indirect(item)
    return bytes(mupdf.fz_buffer_extract(pymupdf.JM_object_to_buffer(item, 1, 1)))


def data_of(stream: Any) -> bytes:
    if not mupdf.pdf_is_stream(stream):
        return b""
    return bytes(mupdf.fz_buffer_extract(mupdf.pdf_load_stream(stream)))


def numbers_of(array: Any) -> list[float]:
    """MuPDF's numbers have single precision, so 0.1 would come out with a long tail."""
    return [float(f"{mupdf.pdf_to_real(item):.7g}") for item in items_of(array)]


def instructions_in(content: bytes) -> Sequence[Any]:
    with pikepdf.new() as holder, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the page is checked by drawing it
        try:
            return pikepdf.parse_content_stream(pikepdf.Stream(holder, content))
        except (pikepdf.PdfError, TypeError, ValueError, RuntimeError) as error:
            raise MustFlattenError("its content is garbled") from error


class SourcePage:
    """An unturned page."""

    def __init__(self, page: pymupdf.Page) -> None:
        self.page = page
        self.loaded = mupdf.pdf_page_from_fz_page(page.this)
        self.document, self.entries = self.loaded.doc(), self.loaded.obj()
        self.resources = mupdf.pdf_dict_gets_inheritable(self.entries, "Resources")
        matrix = mupdf.FzMatrix()
        mupdf.pdf_page_transform(self.loaded, mupdf.FzRect(), matrix)
        self.matrix: Matrix = terms_of(matrix)
        """From the source's own coordinates to the page's points."""
        self._added: list[int] = []

    def content(self) -> bytes:
        contents = entry(self.entries, "Contents")
        return b"\n".join(map(data_of, items_of(contents) or [contents]))

    def annotations(self) -> Iterator[Any]:
        """Yield those that a viewer draws, in that order. MuPDF does not list links."""
        unseen = mupdf.PDF_ANNOT_IS_INVISIBLE | mupdf.PDF_ANNOT_IS_HIDDEN
        unseen |= mupdf.PDF_ANNOT_IS_NO_VIEW
        for first, following in (
            (mupdf.pdf_first_annot, mupdf.pdf_next_annot),
            (mupdf.pdf_first_widget, mupdf.pdf_next_widget),
        ):
            annotation = first(self.loaded)
            while annotation.m_internal:
                entries = mupdf.pdf_annot_obj(annotation)
                is_pop_up = mupdf.pdf_to_name(entry(entries, "Subtype")) == "Popup"
                is_unseen = mupdf.pdf_to_int(entry(entries, "F")) & unseen
                if not (is_pop_up or is_unseen or self.is_switched_off(entry(entries, "OC"))):
                    yield annotation
                annotation = following(annotation)

    def is_switched_off(self, layer: Any) -> bool:
        return bool(
            mupdf.pdf_is_dict(layer)
            and mupdf.ll_pdf_is_ocg_hidden(self.document.m_internal, None, "View", layer.m_internal)
        )

    def parsed(self, syntax: bytes) -> Any:
        return pymupdf.JM_pdf_obj_from_str(self.document, syntax.decode("latin-1"))

    def add(self, dictionary: Any, data: bytes) -> Any:
        """Add a stream, until `close`. The data is already in the dictionary's filters."""
        buffer = mupdf.fz_new_buffer_from_copied_data(data or b" ")
        added = mupdf.pdf_add_stream(self.document, buffer, dictionary, 1)
        self._added.append(mupdf.pdf_to_num(added))
        return added

    def has_added(self, syntax: bytes) -> bool:
        return any(syntax == b"%d 0 R" % number for number in self._added)

    def painting_of(
        self, parts: Sequence[Part], streams: Sequence[Encoded], annotations: Sequence[Any] = ()
    ) -> Painting:
        """Have MuPDF parse the page with other content. `streams` has the parts that vary."""
        varying = iter(streams)
        data = [part.constant or next(varying) for part in parts]
        added: dict[int, Any] = {}

        def reference(number: int) -> bytes:
            if number not in added:
                part = parts[number]
                entries = [part.entries, data[number].entries, b"/Resources", resources(part)]
                entries += (b"/%b %b" % (x.encode(), reference(n)) for x, n in part.links.items())
                added[number] = self.add(
                    self.parsed(b"<<%b>>" % b" ".join(entries)), data[number].data
                )
            return syntax_of(added[number])

        def resources(part: Part) -> bytes:
            kinds = {kind: dict(named) for kind, named in part.resources.items()}
            kinds.setdefault("XObject", {}).update(
                (name, reference(number)) for name, number in part.xobjects.items()
            )
            return _dictionary({kind: _dictionary(named) for kind, named in kinds.items()})

        reference(0)
        recording = mupdf.FzDisplayList(mupdf.fz_bound_page(self.page.this))
        device, unmoved = mupdf.fz_new_list_device(recording), mupdf.FzMatrix()
        with self._entries_set(Contents=added[0], Resources=entry(added[0], "Resources")):
            mupdf.fz_run_page_contents(self.page.this, device, unmoved, mupdf.FzCookie())
        for annotation in annotations:
            mupdf.pdf_run_annot(annotation, device, unmoved, mupdf.FzCookie())
        mupdf.fz_close_device(device)
        return Painting.of_recording(self.page.rect, recording)

    def close(self) -> None:
        while self._added:
            mupdf.pdf_delete_object(self.document, self._added.pop())

    @contextmanager
    def _entries_set(self, **values: Any) -> Iterator[None]:
        before = {key: entry(self.entries, key) for key in values}
        try:
            for key, value in values.items():
                mupdf.pdf_dict_puts(self.entries, key, value)
            yield
        finally:
            for key, value in before.items():
                if value.m_internal:
                    mupdf.pdf_dict_puts(self.entries, key, value)
                else:
                    mupdf.pdf_dict_dels(self.entries, key)


def _dictionary(entries: dict[str, bytes]) -> bytes:
    return b"<<%b>>" % b"".join(b"/%b %b" % (key.encode(), x) for key, x in entries.items())
