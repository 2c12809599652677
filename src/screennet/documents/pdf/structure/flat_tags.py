"""Tagging a flattened page: its invisible letters take the tags of those that they stand for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import pymupdf
from pymupdf import mupdf

from screennet.documents.pdf.copy import ARTIFACT, FlatTags
from screennet.documents.pdf.letters import Letters
from screennet.documents.pdf.navigation import is_plain
from screennet.documents.pdf.structure.source import Source
from screennet.documents.pdf.structure.syntax import Reference
from screennet.documents.pdf.structure.tag_tree import Marked
from screennet.documents.pdf.structure.watching import Watcher, near, place_of, shown_at
from screennet.imaging.arrays import Pixels


@dataclass(frozen=True)
class FlatMarks:
    tags: FlatTags
    marked: Sequence[Marked]
    """What each of the copy's MCIDs stands for."""
    partly_hidden: set[Marked]

    @classmethod
    def of(
        cls,
        source: Source,
        page: pymupdf.Page,
        listed: Sequence[Marked],
        letters: Letters,
        pixels: Pixels,
    ) -> "FlatMarks":
        titled = {str(number): marked for number, marked in enumerate(listed)}
        with _titled(source, page, titled), (watcher := Watcher()).watching() as arguments:
            mupdf.fz_run_page_contents(page.this, *arguments)
        shown = shown_at(letters)
        owners, lettered, partly_hidden = {}, set(), set()
        for title, place, letter in watcher.letters:
            if not letter.isspace():
                lettered.add(title)
                if any(x in shown and letter in shown[x] for x in near(place)):
                    owners[place] = title
                else:
                    partly_hidden.add(title)
                    owners.setdefault(place, title)
        marked, openings, last = list[Marked](), list[str](), None

        def opening(title: str) -> str:
            if title not in titled:
                return ARTIFACT
            marked.append(titled[title])
            return f"/Span<</MCID {len(marked) - 1}>>BDC"

        for text, origin in zip(letters.texts, letters.origins.tolist(), strict=True):
            found = (owners[x] for x in near(place_of(*origin)) if x in owners)
            own = last if text.isspace() and openings else next(found, last or "")
            openings.append(openings[-1] if own == last else opening(own or ""))
            last = own
        figures = [
            opening(title)
            for title, area in watcher.areas.items()
            if title in titled and title not in lettered and not is_plain(page, pixels, area)
        ]
        hidden = {titled[title] for title in partly_hidden if title in titled}
        return cls(FlatTags(openings, figures), marked, hidden)


@contextmanager
def _titled(source: Source, page: pymupdf.Page, titled: dict[str, Marked]) -> Iterator[None]:
    """MuPDF tells a device no MCIDs, but it does tell titles. So give each one a tag with one."""
    document, tags = source.document, defaultdict(list)
    for title, marked in titled.items():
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
