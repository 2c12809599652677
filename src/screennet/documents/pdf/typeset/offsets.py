"""A content stream that lacks only the offsets between its letters, which are filled in quickly."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from screennet.imaging.arrays import Floats, Pixels


class Run(NamedTuple):
    """The glyphs of one paint. Lengths are in its line's own units."""

    first: int
    """The place of its first glyph in the page's setting."""
    starts: Sequence[float]
    ends: Sequence[float]
    pen: float
    """Where the pen is before it."""
    carry: float
    """Its em in that of the glyph before, or 0 if the pen is put down anew."""
    em: float
    scale: float


@dataclass(frozen=True)
class Offsets:
    template: bytes
    """It has a "%b" before each glyph, and another after each paint."""
    glyphs: Pixels
    """Their places in the page's setting."""
    slots: Floats
    """(4, n): each one's number in the source's TJ, its carry, its advance and its scale."""
    opens: Pixels
    """Whether each is the first of its paint."""

    @classmethod
    def of(cls, template: bytes, runs: Sequence[Run]) -> "Offsets":
        counts = np.array([len(run.starts) for run in runs], int)
        firsts, places = np.cumsum(counts) - counts, np.arange(counts.sum())
        starts = np.fromiter(chain.from_iterable(run.starts for run in runs), np.float64)
        ends = np.fromiter(chain.from_iterable(run.ends for run in runs), np.float64)
        table = np.reshape([(x.first, x.pen, x.carry, x.em, x.scale) for x in runs], (-1, 5))
        first, pens, carries, ems, scales = np.repeat(table, counts, axis=0).T
        opens = np.isin(places, firsts)
        offsets = 1000 * (np.where(opens, pens, np.roll(ends, 1)) - starts) / ems
        slots = [offsets, np.where(opens, carries, 1), 1000 * (ends - starts) / ems, scales]
        glyphs = (first + places - np.repeat(firsts, counts)).astype(np.int32)
        return cls(template, glyphs, np.array(slots), opens)

    def filled(self, steps: Floats | None = None, stretches: Floats | None = None) -> bytes:
        """Give, for each glyph of the page, how far it goes in thousandths and its stretch."""
        offsets, carries, advances, scales = self.slots
        starts = np.zeros(len(offsets)) if steps is None else steps[self.glyphs]
        wider = np.zeros(len(offsets)) if stretches is None else stretches[self.glyphs]
        offsets = offsets - starts + carries * _before(starts + wider * advances)
        if has_stretches := wider.any():
            # A stretch leaves a fraction. A tenth of a thousandth adds up to nothing in a line.
            is_stretched = (wider != 0) | ((_before(wider) != 0) & (carries != 0))
            offsets = np.where(is_stretched, (offsets / (1 + wider)).round(1), offsets)
        hundredths = np.rint(offsets * 100)
        kinds, which = np.unique(2 * hundredths + self.opens, return_inverse=True)
        places = np.arange(len(offsets)) + np.cumsum(self.opens) - 1
        texts = np.full(len(offsets) + np.count_nonzero(self.opens), b"", object)
        texts[places] = np.array(list(map(_slot, kinds.tolist())), object)[which]
        if has_stretches:
            _stretch(texts, places, wider, scales, self.opens, hundredths)
        return self.template % tuple(texts.tolist())


def _before(values: Floats) -> Floats:
    return np.concatenate([values[-1:], values[:-1]])


@lru_cache(maxsize=2**16)
def number(value: float, places: int = 5) -> bytes:
    text = (b"%.*f" % (places, value)).rstrip(b"0").rstrip(b".")
    if text in (b"0", b"-0"):
        return b"0"
    return text.replace(b"0.", b".", 1) if abs(value) < 1 else text


@lru_cache(maxsize=2**16)
def _slot(kind: float) -> bytes:
    """`kind` is twice an offset's hundredths, and one more if it opens a paint."""
    hundredths, opens = divmod(kind, 2)
    offset = number(hundredths / 100) if hundredths else b""
    return b"[%b(" % offset if opens else offset and b")%b(" % offset


def _stretch(
    texts: Any, places: Pixels, wider: Floats, scales: Floats, opens: Pixels, hundredths: Floats
) -> None:
    """Only Tz stretches a letter, so a TJ ends wherever the stretch changes."""
    percents = 100 * scales * (1 + wider)
    for n in np.flatnonzero(wider != np.where(opens, 0, _before(wider))).tolist():
        end, start = b"" if opens[n] else b")]TJ ", _slot(2 * hundredths[n] + 1)
        texts[places[n]] = b"%b%b Tz%b" % (end, number(percents[n]), start)
    for n in np.flatnonzero((wider != 0) & np.roll(opens, -1)).tolist():
        texts[places[n] + 1] = b" %b Tz" % number(100 * scales[n])
