"""What a PDF has that its copies cannot."""

from collections.abc import Iterator

import pymupdf

_MEDIA = (
    pymupdf.PDF_ANNOT_SOUND,
    pymupdf.PDF_ANNOT_MOVIE,
    pymupdf.PDF_ANNOT_RICH_MEDIA,
    pymupdf.PDF_ANNOT_SCREEN,
    pymupdf.PDF_ANNOT_3D,
)


def left_out(source: pymupdf.Document) -> Iterator[str]:
    def has(key: str) -> bool:
        return bool(source.xref_get_key(source.pdf_catalog(), key)[0] != "null")

    if source.embfile_count() or has("AF"):
        yield "attachments"
    if source.is_form_pdf:
        yield "form fields to fill in, only their values' appearance"
    if source.get_sigflags() > 0 or has("Perms"):
        yield "digital signatures, only their appearance"
    if has("StructTreeRoot"):
        yield "tags for screen readers"
    if "pdfa/ns/id" in source.get_xml_metadata():
        yield "PDF/A status"
    if has("OCProperties"):
        yield "layers, only what shows at first"
    if has("Names/JavaScript"):
        yield "scripts"


def not_drawn(page: pymupdf.Page) -> Iterator[str]:
    annotations = [(one.type[0], one.info["content"]) for one in page.annots()]
    kinds = {kind for kind, _ in annotations}
    if pymupdf.PDF_ANNOT_FILE_ATTACHMENT in kinds:
        yield "attachments"
    if any(text and kind != pymupdf.PDF_ANNOT_FREE_TEXT for kind, text in annotations):
        yield "pop-up comments"
    if kinds.intersection(_MEDIA):
        yield "sound, video or 3D models"
    signatures = page.widgets([pymupdf.PDF_WIDGET_TYPE_SIGNATURE])
    if page.parent.get_sigflags() <= 0 and any(one.is_signed for one in signatures):
        yield "digital signatures, only their appearance"
