"""A copy's links, bookmarks and page labels. Actions that launch or open files are left out."""

from collections.abc import Sequence
from typing import Any

import pymupdf

from screennet.documents.pdf_objects import add_object


def copy_navigation(
    source: pymupdf.Document, copy: pymupdf.Document, hidden: Sequence[Sequence[pymupdf.Rect]]
) -> None:
    """Copy them from an unturned source, but for links that lie on a page's `hidden` letters."""
    for original, boxes in zip(source, hidden, strict=True):
        links = []
        for link in original.get_links():
            area, action = link["from"], _action(link, source, copy)
            if action and not any((box.tl + box.br) / 2 in area for box in boxes):
                top = original.rect.height
                corners = f"{area.x0:.2f} {top - area.y1:.2f} {area.x1:.2f} {top - area.y0:.2f}"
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


def _action(link: dict[str, Any], source: pymupdf.Document, copy: pymupdf.Document) -> str | None:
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
        if link["kind"] == pymupdf.LINK_NAMED:  # these alone come in PDF's own coordinates
            spot *= target.transformation_matrix
        view = f"/XYZ {spot.x:.2f} {target.rect.height - spot.y:.2f} null"
    return f"<</S/GoTo/D[{copy.page_xref(number)} 0 R{view}]>>"


def _label_rule(label: dict[str, Any]) -> str:
    style = f"/S/{label['style']}" if label.get("style") in tuple("DRrAa") else ""
    prefix = pymupdf.get_pdf_str(label.get("prefix", ""))
    return f"{label['startpage']:d}<<{style}/P{prefix}/St {label.get('firstpagenum', 1):d}>>"
