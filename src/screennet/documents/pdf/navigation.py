"""A copy's links, bookmarks and page labels. Actions that launch or open files are left out.

They are read from the PDF's own objects: PyMuPDF's readers give up at one dead target or loop.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pymupdf
from pymupdf import mupdf

from screennet.documents.pdf.objects import (
    add_object,
    entries_of,
    entry,
    is_new,
    items_of,
    tree_entries,
)
from screennet.documents.pdf.visibility import VISIBLE_CONTRAST
from screennet.documents.pdf.withheld import Secrets
from screennet.imaging.arrays import Pixels

_HIDDEN = pymupdf.PDF_ANNOT_IS_HIDDEN | pymupdf.PDF_ANNOT_IS_NO_VIEW
# The ways to show a page that a link leads to, and how many numbers each takes.
_VIEWS = {"XYZ": 3, "Fit": 0, "FitH": 1, "FitV": 1, "FitR": 4, "FitB": 0, "FitBH": 1, "FitBV": 1}


@dataclass(frozen=True)
class Link:
    entries: Any
    """The annotation."""
    area: pymupdf.Rect
    is_on_nothing: bool


@dataclass(frozen=True)
class Target:
    """A web address, or else a page, from 0, and how to show it. A dead one has neither."""

    address: bytes = b""
    page: int | None = None
    view: str = "/Fit"


@dataclass(frozen=True)
class Bookmark:
    level: int
    title: str
    target: Target
    number: int
    """Of its object in the source."""


@dataclass(frozen=True)
class Label:
    """How pages are numbered, from one of them on."""

    start: int
    style: str = "D"
    prefix: str = ""
    first: int = 1


@dataclass(frozen=True)
class Navigation:
    withheld: list[str]
    """What was left out, as it would give secrets away."""
    links: dict[int, Link]
    """Those that were kept, by their numbers in the copy."""
    bookmarks: dict[int, Bookmark]


def links_of(page: pymupdf.Page, pixels: Pixels) -> list[Link]:
    """Return the links that a reader can find on an unturned page, which is drawn as `pixels`."""
    pdf_page, links = mupdf.pdf_page_from_fz_page(page.this), []
    for entries in items_of(entry(pdf_page.obj(), "Annots")):
        is_link = mupdf.pdf_to_name(entry(entries, "Subtype")) == "Link"
        if is_link and not is_off(entries, pdf_page):
            area = _rect_of(entries) * page.transformation_matrix
            if pixels_in(page, pixels, area).size:
                links.append(Link(entries, area, is_plain(page, pixels, area)))
    return links


def is_plain(page: pymupdf.Page, pixels: Pixels, area: pymupdf.Rect) -> bool:
    """Say whether nothing can be seen in an area of an unturned page."""
    under = pixels_in(page, pixels, area)
    return not under.size or bool(np.ptp(under) < VISIBLE_CONTRAST)


def pixels_in(page: pymupdf.Page, pixels: Pixels, area: pymupdf.Rect) -> Pixels:
    """Return one channel of an area of an unturned page."""
    to_pixels = pymupdf.Matrix(pixels.shape[1] / page.rect.width, len(pixels) / page.rect.height)
    box = ((area & page.rect) * to_pixels).irect
    under = pixels[:0] if box.is_empty else pixels[box.y0 : box.y1, box.x0 : box.x1]
    return under[..., 1] if under.ndim == 3 else under


def copy_navigation(
    source: pymupdf.Document,
    copy: pymupdf.Document,
    links_by_page: Mapping[int, Sequence[Link]],
    secrets: Secrets,
) -> Navigation:
    """Copy them from an unturned source, and name those that would give its secrets away.

    The copy has the pages, from 0, of `links_by_page`.
    """
    xrefs = {number: copy.page_xref(place) for place, number in enumerate(links_by_page)}
    targets, withheld, copied = Targets(source), [], {}

    def action(target: Target) -> str | None:
        if target.address and secrets.are_in(target.address.decode(errors="replace")):
            withheld.append("links")
        elif target.address:
            return f"<</S/URI/URI<{target.address.hex()}>>>"
        elif target.page in xrefs:
            return f"<</S/GoTo/D[{xrefs[target.page]} 0 R{target.view}]>>"
        return None

    for number, links in links_by_page.items():
        kept = []
        for link in links:
            target = targets.of(link.entries)
            # An address over a white-out is all that is left of the words that were there.
            if target.address and (link.is_on_nothing or secrets.pages[number].covers(link.area)):
                withheld.append("links")
            elif written := action(target):
                corners = " ".join(f"{edge:.2f}" for edge in _rect_of(link.entries))
                entries = f"/Type/Annot/Subtype/Link/Rect[{corners}]/Border[0 0 0]/A{written}"
                xref = add_object(copy, f"<<{entries}>>")
                copied[xref] = link
                kept.append(f"{xref} 0 R")
        if kept:
            copy.xref_set_key(xrefs[number], "Annots", f"[{' '.join(kept)}]")

    bookmarks, labels = list(_bookmarks(targets)), _labels(targets.catalogue)
    if secrets.is_excerpt:
        bookmarks = list(_bookmarks_into(xrefs, bookmarks))
        labels = [_label_of(number, place, labels) for place, number in enumerate(xrefs)]
    titles = []
    for bookmark in bookmarks:
        page, is_told = bookmark.target.page, secrets.are_in(bookmark.title, bookmark.target.page)
        withheld += ["bookmarks' titles"] * is_told
        plain = "Untitled" if page is None else f"Page {page + 1}"
        titles.append([bookmark.level, plain if is_told else bookmark.title, -1])
    copy.set_toc(titles)
    by_xref = dict(zip(copy.get_outline_xrefs(), bookmarks, strict=True))
    for xref, bookmark in by_xref.items():
        copy.xref_set_key(xref, "A", action(bookmark.target) or "null")
    if labels:
        told = [label for label in labels if secrets.are_in(label.prefix)]
        withheld += ["page labels"] * len(told)
        rules = " ".join(_label_rule(replace(x, prefix="") if x in told else x) for x in labels)
        copy.xref_set_key(copy.pdf_catalog(), "PageLabels", f"<</Nums[{rules}]>>")
    return Navigation(list(dict.fromkeys(withheld)), copied, by_xref)


class Targets:
    def __init__(self, source: pymupdf.Document) -> None:
        pdf = mupdf.pdf_document_from_fz_document(source.this)
        self.catalogue = entry(mupdf.pdf_trailer(pdf), "Root")
        self._source = source

    def of(self, entries: Any) -> Target:
        """Return where a link or a bookmark leads."""
        action, place = entry(entries, "A"), entry(entries, "Dest")
        kind = mupdf.pdf_to_name(entry(action, "S"))
        if kind == "URI":
            return Target(mupdf.pdf_to_text_string(entry(action, "URI")).encode(errors="replace"))
        place = entry(action, "D") if kind == "GoTo" else place
        return self.at(place)

    def named(self) -> dict[str, Target]:
        return {name: self.at(place) for name, place in self._places.items()}

    def at(self, place: Any) -> Target:
        if mupdf.pdf_is_name(place) or mupdf.pdf_is_string(place):
            place = self._places.get(_name_of(place), mupdf.PdfObj())
        parts = items_of(entry(place, "D") if mupdf.pdf_is_dict(place) else place)
        if not parts:
            return Target()
        view = mupdf.pdf_to_name(parts[1]) if len(parts) > 1 else ""
        terms = [f"{mupdf.pdf_to_real(x):.2f}" if mupdf.pdf_is_number(x) else "null" for x in parts]
        terms = [*terms[2:], *["null"] * 4][: _VIEWS.get(view, 0)]
        view = " ".join([f"/{view if view in _VIEWS else 'Fit'}", *terms])
        return Target(page=self._number_of(parts[0]), view=view)

    def _number_of(self, page: Any) -> int | None:
        if not mupdf.pdf_is_int(page):
            return self._pages.get(mupdf.pdf_to_num(page))
        number: int = mupdf.pdf_to_int(page)
        return number if 0 <= number < self._source.page_count else None

    @cached_property
    def _pages(self) -> dict[int, int]:
        return {self._source.page_xref(n): n for n in range(self._source.page_count)}

    @cached_property
    def _places(self) -> dict[str, Any]:
        named = entries_of(entry(self.catalogue, "Dests"))
        named += tree_entries(entry(entry(self.catalogue, "Names"), "Dests"), "Names")
        return {_name_of(name): place for name, place in named}


def _name_of(key: Any) -> str:
    return str(mupdf.pdf_to_name(key) or mupdf.pdf_to_text_string(key))


def _bookmarks(targets: Targets) -> Iterator[Bookmark]:
    due, seen = [(1, entry(entry(targets.catalogue, "Outlines"), "First"))], set[int]()
    while due:
        level, item = due.pop()
        if mupdf.pdf_is_dict(item) and is_new(item, seen):
            title = _text_of(entry(item, "Title"))
            yield Bookmark(level, title, targets.of(item), mupdf.pdf_to_num(item))
            due += (level, entry(item, "Next")), (level + 1, entry(item, "First"))


def _bookmarks_into(pages: Container[int], bookmarks: Sequence[Bookmark]) -> Iterator[Bookmark]:
    """Leave out the others, whose titles would tell of pages that the recipient was not given."""
    above: list[int] = []
    for bookmark in bookmarks:
        above = [outer for outer in above if outer < bookmark.level]
        if bookmark.target.page in pages:
            above.append(bookmark.level)
            yield replace(bookmark, level=len(above))


def _labels(catalogue: Any) -> list[Label]:
    labels = {
        mupdf.pdf_to_int(start): (
            mupdf.pdf_to_name(entry(rule, "S")),
            _text_of(entry(rule, "P")),
            mupdf.pdf_to_int(entry(rule, "St")) or 1,
        )
        for start, rule in tree_entries(entry(catalogue, "PageLabels"), "Nums")
    }
    return [Label(start, *rule) for start, rule in sorted(labels.items())]


def _label_of(number: int, place: int, labels: Sequence[Label]) -> Label:
    """Return a rule that gives a page of an excerpt the number that it has in the source."""
    rule = [Label(0), *(label for label in labels if label.start <= number)][-1]
    return replace(rule, start=place, first=rule.first + number - rule.start)


def _label_rule(label: Label) -> str:
    style = f"/S/{label.style}" if label.style in tuple("DRrAa") else ""
    return f"{label.start:d}<<{style}/P{pymupdf.get_pdf_str(label.prefix)}/St {label.first:d}>>"


def is_off(annotation: Any, page: Any) -> bool:
    """Say whether an annotation is flagged as hidden, or is in a layer that is."""
    pdf, layer = page.doc(), entry(annotation, "OC")
    return bool(
        mupdf.pdf_to_int(entry(annotation, "F")) & _HIDDEN
        or mupdf.ll_pdf_is_ocg_hidden(pdf.m_internal, None, "View", layer.m_internal)
    )


def _rect_of(link: Any) -> pymupdf.Rect:
    return pymupdf.Rect(mupdf.pdf_to_rect(entry(link, "Rect")))


def _text_of(string: Any) -> str:
    return str(mupdf.pdf_to_text_string(string).encode(errors="replace").decode())
