"""Writing raw PDF objects."""

import pymupdf


def add_object(document: pymupdf.Document, dictionary: str, stream: str | None = None) -> int:
    """Add an object, given in PDF syntax, and return its number."""
    xref: int = document.get_new_xref()
    document.update_object(xref, dictionary)
    if stream is not None:
        document.update_stream(xref, stream.encode())
    return xref
