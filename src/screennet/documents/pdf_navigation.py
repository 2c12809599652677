"""A copy's links, bookmarks and page labels. Actions that launch or open files are left out."""

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pymupdf
from pymupdf import mupdf

from screennet.arrays import Floats
from screennet.documents.pdf_objects import add_object

Link = dict[str, Any]
Bookmark = list[Any]
"""Its level, its title and, last, its target."""
_HIDDEN = pymupdf.PDF_ANNOT_IS_HIDDEN | pymupdf.PDF_ANNOT_IS_NO_VIEW


def visible_links(page: pymupdf.Page, links: Sequence[Link], hidden: Floats) -> list[Link]:
    """Leave out links that a reader cannot see, and those that would give `hidden` letters away."""
    x, y = (hidden[:, :2] + hidden[:, 2:]).T / 2
    kept = []
    for link in links:
        area = link["from"]
        is_on_hidden = np.any((area.x0 <= x) & (x <= area.x1) & (area.y0 <= y) & (y <= area.y1))
        if area.intersects(page.rect) and not is_on_hidden and not _is_off(link, page.parent):
            kept.append(link)
    return kept


def copy_navigation(
    source: pymupdf.Document, copy: pymupdf.Document, links_by_page: Mapping[int, Sequence[Link]]
) -> None:
    """Copy them from an unturned source. The copy has the pages, from 0, of `links_by_page`."""
    xrefs = {number: copy.page_xref(place) for place, number in enumerate(links_by_page)}
    for number, own in links_by_page.items():
        links, to_points = [], ~source[number].transformation_matrix
        for link in own:
            if action := _action(link, source, xrefs):
                corners = " ".join(f"{edge:.2f}" for edge in link["from"] * to_points)
                entries = f"/Type/Annot/Subtype/Link/Rect[{corners}]/Border[0 0 0]/A{action}"
                links.append(f"{add_object(copy, f'<<{entries}>>')} 0 R")
        if links:
            copy.xref_set_key(xrefs[number], "Annots", f"[{' '.join(links)}]")

    bookmarks, labels = source.get_toc(simple=False), source.get_page_labels()
    if len(xrefs) < source.page_count:
        bookmarks = list(_bookmarks_into(xrefs, bookmarks))
        labels = [_label_of(number, place, labels) for place, number in enumerate(xrefs)]
    copy.set_toc([[level, title, -1] for level, title, *_ in bookmarks])
    for xref, (*_, target) in zip(copy.get_outline_xrefs(), bookmarks, strict=True):
        copy.xref_set_key(xref, "A", _action(target, source, xrefs) or "null")
    if labels:
        rules = " ".join(map(_label_rule, labels))
        copy.xref_set_key(copy.pdf_catalog(), "PageLabels", f"<</Nums[{rules}]>>")


def _bookmarks_into(pages: Container[int], bookmarks: Sequence[Bookmark]) -> Iterator[Bookmark]:
    """Leave out the others, whose titles would tell of pages that the recipient was not given."""
    above: list[int] = []
    for level, title, *_, target in bookmarks:
        above = [outer for outer in above if outer < level]
        if _page_of(target) in pages:
            above.append(level)
            yield [len(above), title, target]


def _label_of(number: int, place: int, labels: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Return a rule that gives a page of an excerpt the number that it has in the source."""
    before = [{"startpage": 0, "style": "D"}, *(x for x in labels if x["startpage"] <= number)]
    rule = before[-1]
    first = rule.get("firstpagenum", 1) + number - rule["startpage"]
    return rule | {"startpage": place, "firstpagenum": first}


def _is_off(link: Link, source: pymupdf.Document) -> bool:
    """Say whether a link is flagged as hidden, or is in a layer that is."""
    if link.get("xref", 0) <= 0:
        return False
    pdf = mupdf.pdf_document_from_fz_document(source.this)
    entries = mupdf.pdf_load_object(pdf, link["xref"])
    flags, layer = (mupdf.pdf_dict_gets(entries, key) for key in ("F", "OC"))
    is_flagged = mupdf.pdf_to_int(flags) & _HIDDEN
    return bool(
        is_flagged or mupdf.ll_pdf_is_ocg_hidden(pdf.m_internal, None, "View", layer.m_internal)
    )


def _action(link: Link, source: pymupdf.Document, xrefs: Mapping[int, int]) -> str | None:
    """Write a link's action. PyMuPDF's own writers paste addresses into PDF syntax unescaped."""
    if link.get("xref", 0) > 0:
        kind, address = source.xref_get_key(link["xref"], "A/URI")
        if kind == "string":
            return f"<</S/URI/URI<{address.encode().hex()}>>>"
    number = _page_of(link)
    if number is None or number not in xrefs:
        return None
    target, view = source[number], "/Fit"
    if "to" in link:
        spot = pymupdf.Point(link["to"])
        if link["kind"] != pymupdf.LINK_NAMED:  # those alone come in PDF's own coordinates
            spot *= ~target.transformation_matrix
        view = f"/XYZ {spot.x:.2f} {spot.y:.2f} null"
    return f"<</S/GoTo/D[{xrefs[number]} 0 R{view}]>>"


def _page_of(link: Link) -> int | None:
    if not str(link.get("page", "")).isdigit() or link.get("file"):
        return None
    # When PyMuPDF cannot parse a destination, it gives the page as text, counted from 1.
    return link["page"] if isinstance(link["page"], int) else int(link["page"]) - 1


def _label_rule(label: dict[str, Any]) -> str:
    style = f"/S/{label['style']}" if label.get("style") in tuple("DRrAa") else ""
    prefix = pymupdf.get_pdf_str(label.get("prefix", ""))
    return f"{label['startpage']:d}<<{style}/P{prefix}/St {label.get('firstpagenum', 1):d}>>"
