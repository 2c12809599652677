"""Taking out of LibreOffice's PDF what differs from run to run, or tells more than its pages."""

import io
import re
import unicodedata
from pathlib import Path

import pikepdf
import pymupdf

_DESCRIPTIONS = ("/Title", "/Subject", "/Keywords")
_KEPT_PROPERTIES = ("/Author", "/Creator", "/Producer", *_DESCRIPTIONS)
# A link to a file would lead into the folder in which the document was converted.
_WEB_ADDRESS = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+:", re.IGNORECASE)


def finished(path: Path) -> bytes:
    with pikepdf.open(path) as pdf:
        properties = {x: str(pdf.docinfo[x]) for x in _KEPT_PROPERTIES if x in pdf.docinfo}
        for name in _unshown_descriptions(properties, path):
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
        content = io.BytesIO()
        pdf.save(content, deterministic_id=True)
    return content.getvalue()


def _unshown_descriptions(properties: dict[str, str], path: Path) -> list[str]:
    """A title is often taken from the first heading or slide, and stays when that is hidden."""
    unseen = {name: _words(properties[name]) for name in _DESCRIPTIONS if name in properties}
    with pymupdf.open(path) as document:
        for page in document:
            if not any(unseen.values()):
                break
            shown = _words(page.get_text())
            unseen = {name: words - shown for name, words in unseen.items()}
    return [name for name, words in unseen.items() if words]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold()))
