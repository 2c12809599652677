"""Taking out of LibreOffice's PDF what differs from run to run, or tells more than its pages."""

import io
import re
import unicodedata
from pathlib import Path

import pikepdf
import pymupdf

from screennet.documents.office.kinds import Family

_DESCRIPTIONS = ("/Title", "/Subject", "/Keywords")
_KEPT_PROPERTIES = ("/Author", "/Creator", "/Producer", *_DESCRIPTIONS)
# A link to a file would lead into the folder in which the document was converted.
_WEB_ADDRESS = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+:", re.IGNORECASE)
# Many programs describe a picture by the name or the path of the file that it came from.
_FILE_NAME = re.compile(
    r"\.(png|jpe?g|gif|bmp|tiff?|[ew]m[fz]|svg|webp|heic|eps|pdf)\s*($|- )", re.I
)


def finished(path: Path, family: Family) -> bytes:
    with pikepdf.open(path) as pdf, pymupdf.open(path) as pages:
        properties = {x: str(pdf.docinfo[x]) for x in _KEPT_PROPERTIES if x in pdf.docinfo}
        for name in _unshown_descriptions(properties, pages):
            del properties[name]
        pdf.docinfo = pdf.make_indirect(pikepdf.Dictionary(properties))
        for holder, key in (
            (pdf.trailer, "/ID"),
            (pdf.trailer, "/DocChecksum"),
            (pdf.Root, "/Metadata"),
        ):
            if key in holder:
                del holder[key]
        for page in pdf.pages:
            for link in page.obj.get("/Annots", pikepdf.Array()).as_list():
                if "/A" in link and not _WEB_ADDRESS.match(str(link.A.get("/URI", ""))):
                    del link.A
        for tag in pdf.objects:
            if isinstance(tag, pikepdf.Dictionary) and _FILE_NAME.search(str(tag.get("/Alt", ""))):
                del tag.Alt
        if family in (Family.IMPRESS, Family.DRAW):
            _rename_bookmarks_of_slides(pdf, pages)
        content = io.BytesIO()
        pdf.save(content, deterministic_id=True)
    return content.getvalue()


def _rename_bookmarks_of_slides(pdf: pikepdf.Pdf, pages: pymupdf.Document) -> None:
    """Each slide has one, with its name or title. That may be a note, or be off the slide."""
    for xref, (_, title, number) in zip(pages.get_outline_xrefs(), pages.get_toc(), strict=True):
        if _words(title) - _words(pages[number - 1].get_text()):
            pdf.get_object(xref, 0).Title = f"Page {number}"


def _unshown_descriptions(properties: dict[str, str], pages: pymupdf.Document) -> list[str]:
    """A title is often taken from the first heading or slide, and stays when that is hidden."""
    unseen = {name: _words(properties[name]) for name in _DESCRIPTIONS if name in properties}
    for page in pages:
        if not any(unseen.values()):
            break
        shown = _words(page.get_text())
        unseen = {name: words - shown for name, words in unseen.items()}
    return [name for name, words in unseen.items() if words]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold()))
