"""Learning from a trial PDF on which pages each paragraph lies, and what its number is."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import pikepdf
import pymupdf

from screennet.documents.office.running_heads.text import Text
from screennet.documents.office.trees import named, new_text, prepend

_START, _END = "probestart", "probeend"
_NUMBERS = re.compile(r"@(\d+)@([^@]*)@([^@]*)@@")


@dataclass(frozen=True)
class Layout:
    starts: list[int]
    """The page on which each paragraph starts, from 0."""
    ends: list[int]
    """The last page that it, or any before it, reaches."""
    numbers: dict[int, tuple[str, str]]
    """A paragraph's own number, and that with the numbers of the levels above."""

    @classmethod
    def of(cls, trial: Path, paragraph_count: int) -> "Layout":
        with pikepdf.open(trial) as pdf:
            order = {page.obj.objgen: number for number, page in enumerate(pdf.pages)}
            places = pdf.Root.get("/Dests", pikepdf.Dictionary()).items()
            pages = {name[1:]: order[place[0].objgen] for name, place in places}
        paragraphs = range(paragraph_count)
        starts: list[int] = []
        for number in paragraphs:  # one that is not shown has no place
            starts.append(pages.get(f"{_START}{number}", starts[-1] if starts else 0))
        ends = list(accumulate((pages.get(f"{_END}{x}", starts[x]) for x in paragraphs), max))
        with pymupdf.open(trial) as document:
            listed = "".join(page.get_text() for page in document.pages(ends[-1]))
        numbers = {int(x[1]): (x[2].strip(), x[3].strip()) for x in _NUMBERS.finditer(listed)}
        return cls(starts, ends, numbers)

    @property
    def page_count(self) -> int:
        return self.ends[-1] + 1

    def first_on(self, page: int) -> int:
        return bisect_left(self.ends, page)

    def last_on(self, page: int) -> int:
        return max(bisect_right(self.starts, page) - 1, 0)


def add_probes(text: Text, numbered: set[int]) -> None:
    """Bookmark each paragraph's ends, and list the wanted numbers after the last."""
    for number, paragraph in enumerate(text.paragraphs):
        prepend(paragraph, new_text("bookmark", name=f"{_START}{number}"))
        paragraph.append(new_text("bookmark", name=f"{_END}{number}"))
    [body, *_] = named(text.content, "text")
    for number in sorted(numbered):
        body.append(line := new_text("p"))
        line.text = f"@{number}@"
        for form, after in (("number-no-superior", "@"), ("number-all-superior", "@@")):
            line.append(
                new_text("bookmark-ref", reference_format=form, ref_name=f"{_START}{number}")
            )
            line[-1].tail = after
