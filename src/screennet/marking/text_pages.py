"""A page that stays text, ready for all its copies. It holds none of the page's own pixels."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from screennet.documents import Page
from screennet.documents.stamp import Stamp, Strip
from screennet.documents.typeset import Typeset
from screennet.imaging.arrays import Pixels
from screennet.marking.style.stylist import is_mostly_black, with_black_lifted
from screennet.marks.compose import Draft, StyledPage, prepare
from screennet.marks.pictures import pictures_alone
from screennet.marks.typesetting import Typesetting


@dataclass(frozen=True)
class TextPage:
    number: int
    size: tuple[int, int]
    typeset: Typeset
    strip: Strip

    @classmethod
    def of(cls, page: Page, typeset: Typeset) -> tuple["TextPage", Pixels]:
        """It also returns the unmarked page. That gets no style, so its paper stays white."""
        pixels, pictures = page.pixels, typeset.pictures
        if pictures and is_mostly_black(pixels):
            pixels = with_black_lifted(pixels)
            pictures = [replace(one, pixels=with_black_lifted(one.pixels)) for one in pictures]
        size, strip = (pixels.shape[1], len(pixels)), Strip.of(page.pixels)
        return cls(page.number, size, replace(typeset, pictures=pictures), strip), pixels

    def to_mark(self) -> StyledPage:
        size, typesetting = self.size, Typesetting.of(self.typeset, self.size)
        if pictures := self.typeset.pictures:
            return prepare(pictures_alone(pictures, size), typesetting)
        return prepare(np.broadcast_to(np.uint8(255), size[::-1]), typesetting)  # no mark looks

    def write(self, draft: Draft, stamp: Stamp | None, path: Path) -> None:
        [moves] = draft.moves
        self.typeset.write(moves, draft.pictures(self.typeset.pictures), path, stamp)
