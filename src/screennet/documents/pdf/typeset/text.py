"""The paints of text, and the pen that places their glyphs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from screennet.documents.pdf.painting import Matrix
from screennet.documents.pdf.typeset.fonts import Font, Glyph
from screennet.documents.pdf.typeset.geometry import UNMOVED, moved
from screennet.documents.pdf.typeset.paints import Paint, Tag

INVISIBLE, CLIP_ONLY = 3, 7


class Style(NamedTuple):
    """The part of the graphics state that only text uses."""

    font: Font | None = None
    size: float = 0
    letter_spacing: float = 0
    word_spacing: float = 0
    scale: float = 1
    rise: float = 0
    mode: int = 0
    leading: float = 0


@dataclass(frozen=True, eq=False)
class Line:
    """The pen runs on from one paint of a line to the next."""

    matrix: Matrix
    """From its own coordinates to those of its paints' `State.matrix`."""
    is_relative: bool
    """Whether the source placed it from the line before. Doing the same keeps its rounding."""
    block: object
    """Stands for its text object. MuPDF guesses the direction of writing anew in each."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TextPaint(Paint):
    font: Font
    style: Style
    line: Line
    glyphs: Sequence[Glyph]
    starts: Sequence[float]
    """Where the pen is before each glyph, along the line's x axis, or y in vertical writing."""
    ends: Sequence[float]
    first: int = 0
    """The place of its first glyph among the page's."""

    @property
    def em(self) -> float:
        """How far the pen goes for -1000 in a TJ."""
        return self.style.size * (1 if self.font.is_vertical else self.style.scale)

    @property
    def is_reworded(self) -> bool:
        return any(isinstance(x, Tag) and x.actual_text is not None for x in self.within)

    def matrix_at(self, place: float) -> Matrix:
        return moved(self.line.matrix, *((0, place) if self.font.is_vertical else (place, 0)))


class Pen:
    def __init__(self) -> None:
        self.begin()

    def begin(self) -> None:
        self._block = object()
        self.start(UNMOVED)

    def start(self, matrix: Matrix, *, is_relative: bool = False) -> None:
        self.line, self._origin = Line(matrix, is_relative, self._block), matrix
        self._place, self._is_vertical = 0.0, False
        self._has_anchor = is_relative

    def next_line(self, x: float, y: float) -> None:
        self.start(moved(self._origin, x, y), is_relative=self._has_anchor)

    def write(
        self, items: Iterable[bytes | float], font: Font, style: Style
    ) -> tuple[list[Glyph], list[float], list[float]]:
        """Follow a TJ, and return its glyphs with their starts and ends."""
        if font.is_vertical != self._is_vertical and self._place:
            turn = (0, self._place) if self._is_vertical else (self._place, 0)
            self.line = Line(moved(self.line.matrix, *turn), False, self._block)
            self._place = 0
        self._is_vertical, self._has_anchor = font.is_vertical, True
        scale, place = 1 if font.is_vertical else style.scale, self._place
        em, spacing = style.size * scale, style.letter_spacing * scale
        glyphs, starts, ends = [], [], []
        for item in items:
            if not isinstance(item, bytes):
                place -= item * em / 1000
                continue
            for glyph in font.glyphs_in(item):
                start = place
                if glyph.code == b" ":
                    place += style.word_spacing * scale
                if glyph.number >= 0:
                    place += glyph.width * em + spacing
                    glyphs.append(glyph)
                    starts.append(start)
                    ends.append(place)
        self._place = place
        return glyphs, starts, ends
