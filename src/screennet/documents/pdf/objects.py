"""Reading and writing raw PDF objects."""

import zlib
from collections.abc import Iterator
from typing import Any

import pymupdf
from pymupdf import mupdf


def add_object(document: pymupdf.Document, dictionary: str, stream: str | None = None) -> int:
    """Add an object, given in PDF syntax, and return its number."""
    xref: int = document.get_new_xref()
    document.update_object(xref, dictionary)
    if stream is not None:
        # MuPDF's own compression is slower, and stops every other thread.
        document.update_stream(xref, zlib.compress(stream.encode(), 4), compress=False)
        document.xref_set_key(xref, "Filter", "/FlateDecode")
    return xref


def entry(dictionary: Any, key: str) -> Any:
    """Like the readers below, this takes an object of the wrong type for an empty one."""
    return mupdf.pdf_dict_gets(dictionary, key)


def items_of(array: Any) -> list[Any]:
    return [mupdf.pdf_array_get(array, n) for n in range(mupdf.pdf_array_len(array))]


def entries_of(dictionary: Any) -> list[tuple[Any, Any]]:
    return [
        (mupdf.pdf_dict_get_key(dictionary, n), mupdf.pdf_dict_get_val(dictionary, n))
        for n in range(mupdf.pdf_dict_len(dictionary))
    ]


def is_new(item: Any, seen: set[int]) -> bool:
    """Say whether a walk meets an object for the first time, and note that it has."""
    number = mupdf.pdf_to_num(item)  # 0 for one that is written in place, and cannot loop
    was_seen = bool(number) and number in seen
    seen.add(number)
    return not was_seen


def tree_entries(root: Any, leaves: str) -> Iterator[tuple[Any, Any]]:
    """Yield the keys and values of a name tree or a number tree, even one that loops."""
    due, seen = [root], set[int]()
    while due:
        if is_new(node := due.pop(), seen):
            items = items_of(entry(node, leaves))
            yield from zip(items[::2], items[1::2], strict=False)
            kids = entry(node, "Kids")
            due += reversed(items_of(kids)) if is_new(kids, seen) else ()


def load_font(document: Any, font: Any) -> Any:
    """The caller drops it. Given no resources at all, MuPDF crashes on some Type 3 fonts."""
    return mupdf.ll_pdf_load_font(document.m_internal, mupdf.pdf_resource_stack(), font.m_internal)
