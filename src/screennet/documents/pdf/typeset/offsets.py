"""A content stream that lacks only the offsets between its letters, which are filled in quickly."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from screennet.imaging.arrays import Floats, Pixels


class Slot(NamedTuple):
    """The place in a stream before a glyph."""

    glyph: int
    """Its place in the page's setting."""
    offset: float
    """The number that a TJ has there in the source."""
    carry: float
    """Thousandths of its em in one of the glyph before, or 0 if the pen is put down anew."""
    advance: float
    """In thousandths of its em."""
    scale: float
    opens: bool
    """Whether it is the first of its paint."""


@dataclass(frozen=True)
class Offsets:
    pieces: Any
    """(n + 1, 3) bytes: what comes before a glyph, its slot, and its code. The last is the end."""
    slots: Floats
    """(n, 6), as in `Slot`."""

    @classmethod
    def of(cls, pieces: Sequence[tuple[bytes, bytes, bytes]], slots: Sequence[Slot]) -> "Offsets":
        return cls(np.array(pieces, object), np.array(slots, float).reshape(-1, 6))

    @property
    def glyphs(self) -> Pixels:
        return self.slots[:, 0].astype(int)

    def filled(self, steps: Floats | None = None, stretches: Floats | None = None) -> bytes:
        """Give, for each glyph of the page, how far it goes in thousandths and its stretch."""
        _, offsets, carries, advances, scales, opens = self.slots.T
        starts = np.zeros(len(offsets)) if steps is None else steps[self.glyphs]
        wider = np.zeros(len(offsets)) if stretches is None else stretches[self.glyphs]
        offsets = (offsets - starts + carries * np.roll(starts + wider * advances, 1)) / (1 + wider)
        # A stretch leaves a fraction. A tenth of a thousandth adds up to nothing in a line.
        is_stretched = (wider != 0) | ((np.roll(wider, 1) != 0) & (carries != 0))
        hundredths = np.rint(np.where(is_stretched, offsets.round(1), offsets) * 100)
        kinds, places = np.unique(2 * hundredths + opens, return_inverse=True)
        pieces = self.pieces.copy()
        pieces[:-1, 1] = np.array([_slot(*divmod(x, 2)) for x in kinds.tolist()], object)[places]
        if wider.any():
            _stretch(pieces, wider, scales, opens > 0, hundredths)
        return b"".join(pieces.ravel().tolist())


@lru_cache(maxsize=2**16)
def number(value: float, places: int = 5) -> bytes:
    text = (b"%.*f" % (places, value)).rstrip(b"0").rstrip(b".")
    if text in (b"0", b"-0"):
        return b"0"
    return text.replace(b"0.", b".", 1) if abs(value) < 1 else text


@lru_cache(maxsize=2**16)
def _slot(hundredths: float, opens: float) -> bytes:
    offset = number(hundredths / 100) if hundredths else b""
    return b"[%b(" % offset if opens else offset and b")%b(" % offset


def _stretch(pieces: Any, wider: Floats, scales: Floats, opens: Pixels, hundredths: Floats) -> None:
    """Only Tz stretches a letter, so a TJ ends wherever the stretch changes."""
    percents = 100 * scales * (1 + wider)
    for place in np.flatnonzero(wider != np.where(opens, 0, np.roll(wider, 1))).tolist():
        end, start = b"" if opens[place] else b")]TJ ", _slot(hundredths[place], True)
        pieces[place, 1] = b"%b%b Tz%b" % (end, number(percents[place]), start)
    for place in np.flatnonzero((wider != 0) & np.roll(opens, -1)).tolist():
        usual = b")]TJ %b Tz" % number(100 * scales[place])
        pieces[place + 1, 0] = pieces[place + 1, 0].replace(b")]TJ", usual, 1)
