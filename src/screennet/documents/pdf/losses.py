"""What a PDF has that its copies cannot."""

from collections.abc import Iterator
from functools import partial

import pymupdf
from pymupdf import mupdf

from screennet.documents.pdf.objects import entry, items_of
from screennet.errors import DocumentError

FIELDS = "form fields to fill in, only their values' appearance"
TAGS, PDF_A, SCRIPTS = "tags for screen readers", "PDF/A status", "scripts"

_MEDIA = {"Sound", "Movie", "RichMedia", "Screen", "3D"}
# The text of these is drawn, or is not a comment.
_NO_POP_UP = {"FreeText", "Link", "Widget", "Popup"}


def check_pages_are_its_content(source: pymupdf.Document) -> None:
    """Refuse a PDF whose pages only stand in for what a viewer shows in their place."""
    if _has(source, "Collection") and _has_files(source):
        raise DocumentError(
            "is a PDF portfolio, and its own pages are only a cover sheet; "
            "extract the files in it and mark those"
        )
    if _has(source, "AcroForm/XFA"):
        needs_rendering = source.xref_get_key(source.pdf_catalog(), "NeedsRendering")[1] == "true"
        # A static form repeats its fields as ordinary ones.
        if needs_rendering or (not source.is_form_pdf and source.page_count == 1):
            raise DocumentError(
                "is a dynamic XFA form, and its page is only a stand-in; "
                "print it to PDF from Adobe Reader and mark that"
            )


def _has(source: pymupdf.Document, key: str) -> bool:
    return bool(source.xref_get_key(source.pdf_catalog(), key)[0] != "null")


def _has_files(source: pymupdf.Document) -> bool:
    keys = (f"Names/EmbeddedFiles/{key}" for key in ("Names", "Kids"))
    entries = (source.xref_get_key(source.pdf_catalog(), key)[1] for key in (*keys, "AF"))
    return any(listed not in ("null", "[]") for listed in entries)


def left_out(source: pymupdf.Document) -> Iterator[str]:
    has = partial(_has, source)
    if _has_files(source):
        yield "attachments"
    if source.is_form_pdf:
        yield FIELDS
    if source.get_sigflags() > 0 or has("Perms"):
        yield "digital signatures, only their appearance"
    if has("StructTreeRoot"):
        yield TAGS
    catalogue = entry(mupdf.pdf_trailer(mupdf.pdf_document_from_fz_document(source.this)), "Root")
    has_xmp = mupdf.pdf_is_stream(entry(catalogue, "Metadata"))
    if has_xmp and "pdfa/ns/id" in source.get_xml_metadata():
        yield PDF_A
    if has("OCProperties"):
        yield "layers, only what shows at first"
    if has("Names/JavaScript"):
        yield SCRIPTS


def not_drawn(page: pymupdf.Page) -> Iterator[str]:
    listed = items_of(entry(mupdf.pdf_page_from_fz_page(page.this).obj(), "Annots"))
    annotations = [(mupdf.pdf_to_name(entry(one, "Subtype")), one) for one in listed]
    kinds = {kind for kind, _ in annotations}
    if "FileAttachment" in kinds:
        yield "attachments"
    commented = (kind for kind, one in annotations if mupdf.pdf_to_str_len(entry(one, "Contents")))
    if not _NO_POP_UP.issuperset(commented):
        yield "pop-up comments"
    if "Redact" in kinds:
        yield "black-outs for redactions that were marked but never applied; those words may show"
    if kinds & _MEDIA:
        yield "sound, video or 3D models"
    values = (
        mupdf.pdf_dict_gets_inheritable(x, "V") for kind, x in annotations if kind == "Widget"
    )
    is_signed = any(mupdf.pdf_is_array(entry(value, "ByteRange")) for value in values)
    if is_signed and page.parent.get_sigflags() <= 0:
        yield "digital signatures, only their appearance"
