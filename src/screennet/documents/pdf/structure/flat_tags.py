"""Tagging a flattened page: its invisible letters take the tags of those that they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass

import pymupdf
from pymupdf import mupdf

from screennet.documents.pdf.copy import ARTIFACT, FlatTags
from screennet.documents.pdf.letters import Letters
from screennet.documents.pdf.navigation import is_plain
from screennet.documents.pdf.structure.source import Source
from screennet.documents.pdf.structure.tag_tree import Marked
from screennet.documents.pdf.structure.watching import Watcher, near, place_of, shown_at, titled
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
        by_title = {str(number): marked for number, marked in enumerate(listed)}
        titles = {marked: title for title, marked in by_title.items()}
        with titled(source, page, titles), (watcher := Watcher()).watching() as arguments:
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
            if title not in by_title:
                return ARTIFACT
            marked.append(by_title[title])
            return f"/Span<</MCID {len(marked) - 1}>>BDC"

        for text, origin in zip(letters.texts, letters.origins.tolist(), strict=True):
            found = (owners[x] for x in near(place_of(*origin)) if x in owners)
            own = last if text.isspace() and openings else next(found, last or "")
            openings.append(openings[-1] if own == last else opening(own or ""))
            last = own
        figures = [
            opening(title)
            for title, area in watcher.areas.items()
            if title in by_title and title not in lettered and not is_plain(page, pixels, area)
        ]
        hidden = {by_title[title] for title in partly_hidden if title in by_title}
        return cls(FlatTags(openings, figures), marked, hidden)
