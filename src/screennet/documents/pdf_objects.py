"""Writing raw PDF objects."""

import zlib

import pymupdf


def add_object(document: pymupdf.Document, dictionary: str, stream: str | None = None) -> int:
    """Add an object, given in PDF syntax, and return its number."""
    xref: int = document.get_new_xref()
    document.update_object(xref, dictionary)
    if stream is not None:
        # MuPDF's own compression is slower, and stops every other thread.
        document.update_stream(xref, zlib.compress(stream.encode(), 4), compress=False)
        document.xref_set_key(xref, "Filter", "/FlateDecode")
    return xref
