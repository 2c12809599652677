"""Following what MuPDF paints for a field, or for each of a page's marked contents."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pymupdf
from pymupdf import mupdf

from screennet.documents.pdf.glyphs import items_of_span
from screennet.documents.pdf.letters import Letters
from screennet.documents.pdf.painting import Box, terms_of
from screennet.documents.pdf.structure.source import Source
from screennet.documents.pdf.structure.syntax import Reference
from screennet.documents.pdf.structure.tag_tree import Marked

Place = tuple[int, int]
PLACES_A_POINT = 2

_MARKER_WIDTH = 4  # in points: a line this thick can strike a word out


def place_of(x: float, y: float) -> Place:
    """Round it, so that a letter is found again by where it starts."""
    return round(PLACES_A_POINT * x), round(PLACES_A_POINT * y)


def near(place: Place) -> Iterator[Place]:
    return ((place[0] + x, place[1] + y) for x in (0, -1, 1) for y in (0, -1, 1))


def shown_at(letters: Letters) -> dict[Place, str]:
    shown: dict[Place, str] = defaultdict(str)
    for text, origin in zip(letters.texts, letters.origins.tolist(), strict=True):
        shown[place_of(*origin)] += text
    return dict(shown)


@contextmanager
def titled(source: Source, page: pymupdf.Page, titles: Mapping[Marked, str]) -> Iterator[None]:
    """MuPDF tells a device no MCIDs, but it does tell titles. So give each one a tag with one."""
    document, tags = source.document, defaultdict(list)
    for marked, title in titles.items():
        tags[marked.form or page.xref].append(f"<</S/Span/K {marked.mcid}/T({title})>>")
    owners = [x for x in sorted(tags) if source.entries(Reference(x))]
    for owner in owners:  # its own number is as good a key as any
        document.xref_set_key(owner, "StructParents", str(owner))
    parents = "".join(f"{owner}[{''.join(tags[owner])}]" for owner in owners)
    root = document.pdf_catalog()
    document.xref_set_key(root, "StructTreeRoot", f"<</ParentTree<</Nums[{parents}]>>>>")
    try:
        yield
    finally:
        document.xref_set_key(root, "StructTreeRoot", "null")


class Watcher(mupdf.FzDevice2):  # type: ignore[misc]
    """A device that draws nothing. It files what is painted under the title of its tag, if any."""

    def __init__(self) -> None:
        super().__init__()
        self.letters: list[tuple[str, Place, str]] = []
        """Each one's title, place and wording, even if a clip hides it."""
        self.areas: dict[str, pymupdf.Rect] = defaultdict(pymupdf.Rect)
        """Around all else that each title paints."""
        self.paints: list[tuple[str, Box, bool]] = []
        """Those in order: each one's title and box, and whether it is more than a line."""
        self.has_pictures = False
        self._titles = [""]
        for name in vars(Watcher):
            if use := getattr(self, f"use_virtual_{name}", None):
                use()

    @contextmanager
    def watching(self) -> Iterator[tuple[Any, ...]]:
        """Give the last arguments of a MuPDF call that runs a page or an annotation."""
        yield self, mupdf.FzMatrix(), mupdf.FzCookie()
        mupdf.fz_close_device(self)

    def begin_metatext(self, _: Any, kind: int, text: str | None) -> None:
        is_title = kind == mupdf.FZ_METATEXT_TITLE
        self._titles.append((text or "") if is_title else self._titles[-1])

    def end_metatext(self, _: Any) -> None:
        del self._titles[max(1, len(self._titles) - 1) :]

    def fill_text(self, _: Any, text: Any, matrix: Any, *paint: Any) -> None:
        (a, b, c, d, e, f), span = terms_of(matrix), text.head
        while span is not None:
            for x, y, _, glyph, code, _ in items_of_span(span).tolist() if span.len else ():
                if glyph >= 0:
                    place = place_of(x * a + y * c + e, x * b + y * d + f)
                    letter = chr(code) if 0 < code <= 0x10FFFF else ""
                    self.letters.append((self._titles[-1], place, letter))
            span = span.next

    def stroke_text(self, _: Any, text: Any, stroke: Any, matrix: Any, *paint: Any) -> None:
        self.fill_text(_, text, matrix)

    ignore_text, clip_text, clip_stroke_text = fill_text, fill_text, stroke_text

    def fill_path(self, _: Any, path: Any, even_odd: int, matrix: Any, *paint: Any) -> None:
        self._paint(mupdf.ll_fz_bound_path(path, None, matrix))

    def stroke_path(self, _: Any, path: Any, stroke: Any, matrix: Any, *paint: Any) -> None:
        width = stroke.linewidth * mupdf.ll_fz_matrix_expansion(matrix)
        self._paint(mupdf.ll_fz_bound_path(path, stroke, matrix), is_solid=width >= _MARKER_WIDTH)

    def fill_shade(self, _: Any, shade: Any, matrix: Any, *paint: Any) -> None:
        self._paint(mupdf.ll_fz_bound_shade(shade, matrix))

    def fill_image(self, _: Any, image: Any, matrix: Any, *paint: Any) -> None:
        self.has_pictures = True
        self._paint(pymupdf.Rect(0, 0, 1, 1) * pymupdf.Matrix(terms_of(matrix)))

    fill_image_mask = clip_image_mask = fill_image

    def _paint(self, box: Any, *, is_solid: bool = True) -> None:
        title, corners = self._titles[-1], (box.x0, box.y0, box.x1, box.y1)
        self.paints.append((title, corners, is_solid))
        if title:
            self.areas[title] |= corners
