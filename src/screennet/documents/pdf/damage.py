"""Telling a PDF that has lost content from one that is only untidy, which viewers show whole."""

import mmap
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pymupdf
from pymupdf import mupdf

from screennet.documents import jpeg_damage
from screennet.documents.base import MAX_PIXELS, PDF_HEAD_BYTES
from screennet.documents.blame import damaged
from screennet.documents.pdf.objects import entries_of, entry, is_new, items_of
from screennet.errors import DocumentError

# MuPDF draws what it can of a damaged page, and only logs these about the rest.
_LOST = re.compile(
    r"truncated|zlib error|jpeg error|read error|cannot load page|cannot (load|decode|find) "
    r"(object|image|xobject|jpx|jbig2)|failed to (decode|read)|is not a stream|premature end",
    re.IGNORECASE,
)
# These may be about nothing but a stream's last few bytes, which hold no content.
_ENDS_BADLY = re.compile(r"premature end of (data in flate|file in jpeg)|incorrect data check")
_NO_SUCH_OBJECT = re.compile(r"cannot (?:find object in xref|load object) \((\d+) \d+ R\)")
_GARBLED = re.compile(r"syntax error|unknown keyword", re.IGNORECASE)
_OBJECT = re.compile(rb"\d \d+ obj\b|\bendobj\b")
# What a page refers to that is not drawn, or not needed to draw it.
_NOT_CONTENT = {
    *("Parent", "P", "A", "AA", "Dest", "B", "Popup", "IRT", "Thumb", "FS", "PieceInfo"),
    *("Metadata", "ToUnicode", "CIDSet"),
}
_FLUSHED = b"\x00\x00\xff\xff"  # ends a deflate stream that was written out whole, and never closed
_AS_TEXT = {"ASCII85Decode": mupdf.fz_open_a85d, "ASCIIHexDecode": mupdf.fz_open_ahxd}
END_BYTES = 64  # of a file that ends with its end marker, and some white space
MOST_INFLATED = 4 * MAX_PIXELS  # in bytes, as for the largest page in four channels


def open_pdf(path: Path) -> pymupdf.Document:
    """Open a PDF, without whatever was put before its header or after its end marker."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start, marker = content.find(b"%PDF-", 0, PDF_HEAD_BYTES), content.rfind(b"%%EOF")
        # A revision, or all but the first page, may follow an end marker that is not the last.
        if marker < 0 or not _OBJECT.search(content, marker):
            source = pymupdf.open(path, filetype="pdf")
            is_tidy = start <= 0 <= marker and len(content) - marker <= END_BYTES
            if is_tidy or not source.is_repaired:
                return source
            source.close()
            if (
                marker >= 0
            ):  # without the extra bytes, it may need no repair and none of its guesses
                return pymupdf.open(stream=content[max(start, 0) : marker + 5], filetype="pdf")
    raise damaged("truncated: the PDF stops before its end marker")


def cut_loops(source: pymupdf.Document, numbers: Iterable[int]) -> None:
    """End the loops, in memory, at which MuPDF would hang or give up on these pages."""
    # It follows the tags as it draws, and would also take wording from them that does not show.
    source.xref_set_key(source.pdf_catalog(), "StructTreeRoot", "null")
    pdf = mupdf.pdf_document_from_fz_document(source.this)
    for number in numbers:
        page = mupdf.pdf_lookup_page_obj(pdf, number - 1)
        if not mupdf.pdf_is_dict(page):  # MuPDF would draw a blank one
            raise damaged(f"damaged: page {number} is missing")
        for child in (page, *items_of(entry(page, "Annots"))):
            seen = {mupdf.pdf_to_num(child)}
            while mupdf.pdf_is_dict(parent := entry(child, "Parent")):
                if is_new(parent, seen):
                    child = parent
                else:
                    mupdf.pdf_dict_dels(child, "Parent")


def check_drawn_whole(page: pymupdf.Page) -> None:
    """Raise if MuPDF's log, since it was reset, shows that a part of this page is lost."""
    log = pymupdf.TOOLS.mupdf_warnings()
    lines = [line for line in log.splitlines() if _LOST.search(line)]
    if any(map(_NO_SUCH_OBJECT.search, lines)):  # a link may lead to a page that was left out
        needed = {mupdf.pdf_to_num(item) for item in _content_of(page)}
        lines = [x for x in lines if not (n := _NO_SUCH_OBJECT.search(x)) or int(n[1]) in needed]
    causes = [line for line in lines if not _ENDS_BADLY.search(line)]
    if lines and not causes:
        is_garbled = "incorrect data check" in log and _GARBLED.search(log)
        causes = lines if is_garbled or any(map(_is_cut_short, _streams_of(page))) else []
    if causes:
        raise damaged(f"page {page.number + 1} is damaged: {causes[0]}")


def _streams_of(page: pymupdf.Page) -> Iterator[Any]:
    return filter(mupdf.pdf_is_stream, _content_of(page))


def _content_of(page: pymupdf.Page) -> Iterator[Any]:
    entries = mupdf.pdf_page_from_fz_page(page.this).obj()
    due = [mupdf.pdf_dict_gets_inheritable(entries, x) for x in ("Contents", "Resources", "Annots")]
    seen: set[int] = set()
    while due:
        if is_new(item := due.pop(), seen):
            yield item
            due += items_of(item)
            due += (x for key, x in entries_of(item) if mupdf.pdf_to_name(key) not in _NOT_CONTENT)


def _is_cut_short(stream: Any) -> bool:
    """Undo a stream's filters one by one, and say whether any lacks more than its ending."""
    filters = entry(stream, "Filter")
    content = mupdf.fz_buffer_extract(mupdf.pdf_load_raw_stream(stream))
    for name in map(mupdf.pdf_to_name, items_of(filters) or [filters]):
        if not content.strip():
            return False
        if name in ("DCTDecode", "DCT"):
            return _is_jpeg_cut_short(content)
        if name in ("FlateDecode", "Fl"):
            inflater = zlib.decompressobj(-zlib.MAX_WBITS)  # which asks for no checksum
            try:
                inflated = inflater.decompress(content[2:], MOST_INFLATED)
            except zlib.error:
                return True
            if not inflater.eof and not content.rstrip(b"\r\n").endswith(_FLUSHED):
                return True
            content = inflated
        elif name in _AS_TEXT:
            buffer = mupdf.fz_new_buffer_from_copied_data(content)
            decoded = _AS_TEXT[name](mupdf.fz_open_buffer(buffer))
            content = mupdf.fz_buffer_extract(mupdf.fz_read_all(decoded, len(content)))
        else:
            break
    return False


def _is_jpeg_cut_short(content: bytes) -> bool:
    try:
        jpeg_damage.Stream.at(content).whole()
    except DocumentError:
        return True
    return False
