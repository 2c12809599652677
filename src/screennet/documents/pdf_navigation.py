"""A copy's links, bookmarks and page labels. Actions that launch or open files are left out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymupdf
from pymupdf import mupdf

from screennet.arrays import Floats
from screennet.documents.pdf_objects import add_object

Link = dict[str, Any]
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
    source: pymupdf.Document, copy: pymupdf.Document, links_by_page: Sequence[Sequence[Link]]
) -> None:
    """Copy them from an unturned source whose pages have the same boxes."""
    for original, own in zip(source, links_by_page, strict=True):
        links = []
        for link in own:
            if action := _action(link, source, copy):
                area = link["from"] * ~original.transformation_matrix
                corners = " ".join(f"{edge:.2f}" for edge in area)
                entries = f"/Type/Annot/Subtype/Link/Rect[{corners}]/Border[0 0 0]/A{action}"
                links.append(f"{add_object(copy, f'<<{entries}>>')} 0 R")
        if links:
            copy.xref_set_key(copy.page_xref(original.number), "Annots", f"[{' '.join(links)}]")

    bookmarks = source.get_toc(simple=False)
    copy.set_toc([[level, title, -1] for level, title, *_ in bookmarks])
    for xref, (*_, target) in zip(copy.get_outline_xrefs(), bookmarks, strict=True):
        copy.xref_set_key(xref, "A", _action(target, source, copy) or "null")

    if labels := source.get_page_labels():
        rules = " ".join(map(_label_rule, labels))
        copy.xref_set_key(copy.pdf_catalog(), "PageLabels", f"<</Nums[{rules}]>>")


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


def _action(link: Link, source: pymupdf.Document, copy: pymupdf.Document) -> str | None:
    """Write a link's action. PyMuPDF's own writers paste addresses into PDF syntax unescaped."""
    if link.get("xref", 0) > 0:
        kind, address = source.xref_get_key(link["xref"], "A/URI")
        if kind == "string":
            return f"<</S/URI/URI<{address.encode().hex()}>>>"
    if not str(link.get("page", "")).isdigit() or link.get("file"):
        return None
    # When PyMuPDF cannot parse a destination, it gives the page as text, counted from 1.
    number = link["page"] if isinstance(link["page"], int) else int(link["page"]) - 1
    if not 0 <= number < source.page_count:
        return None
    target, view = source[number], "/Fit"
    if "to" in link:
        spot = pymupdf.Point(link["to"])
        if link["kind"] != pymupdf.LINK_NAMED:  # those alone come in PDF's own coordinates
            spot *= ~target.transformation_matrix
        view = f"/XYZ {spot.x:.2f} {spot.y:.2f} null"
    return f"<</S/GoTo/D[{copy.page_xref(number)} 0 R{view}]>>"


def _label_rule(label: dict[str, Any]) -> str:
    style = f"/S/{label['style']}" if label.get("style") in tuple("DRrAa") else ""
    prefix = pymupdf.get_pdf_str(label.get("prefix", ""))
    return f"{label['startpage']:d}<<{style}/P{prefix}/St {label.get('firstpagenum', 1):d}>>"
