"""How far a letter is moved just by being drawn.

Viewers round each glyph's origin to a half, a third or a quarter of a pixel, and so did the one
that drew the reference. That can be as much as a bit's shift. It is the same in every copy, so
averaging copies does not lessen it. But it repeats along the line, and so can be told from bits.
"""

from dataclasses import dataclass

import numpy as np

from screennet.documents.typeset import Letters
from screennet.imaging.arrays import Floats, Pixels
from screennet.marks.letters.embed import Amounts
from screennet.marks.letters.regression import explained

# MuPDF rounds to quarters of a pixel, to halves from the first of these sizes, and then to wholes.
MUPDF_EMS_PX = 24, 48
# In cycles a pixel of the page. Slower waves are ripples, and faster ones are too small to matter.
SLOWEST, FASTEST = 0.1, 6
MOST_WAVES = 4
# A wave must have this many times the power that chance gives. There are about 10,000 to try.
LEAST_POWER = 13
# The search has this many samples in its fastest wave, and frequencies for each that differs.
SAMPLES, FINER = 4, 3
_TINY = 1e-12


@dataclass(frozen=True)
class Rounding:
    """Each array has a row for each glyph. Places are along its line, in the page's pixels."""

    letters: Pixels
    shares: Floats
    """Its share of its letter, which is negative if the line runs toward 0."""
    places: Floats
    """(glyphs, 4): where the bits can put its origin."""
    by_mupdf: tuple[Floats, Floats]
    """What MuPDF adds to each letter's shift by drawing the reference, and a copy of that size."""

    @classmethod
    def of(cls, letters: Letters, amounts: Amounts) -> "Rounding":
        owners, origins = letters.glyphs[:, 0].astype(int), letters.glyphs[:, 1].astype(float)
        axes = np.abs(letters.ems).argmax(axis=1)[owners]
        ems, middles = letters.ems[owners, axes], letters.boxes[:, :2] + letters.boxes[:, 2:]
        shifts, pulled_back = amounts.shifts[owners] * ems, np.zeros(len(owners))
        if amounts.stretches is not None:
            pulled_back = amounts.stretches[owners] * (middles[owners, axes] / 2 - origins)
        moves = np.outer(shifts, [1, 1, -1, -1]) + np.outer(pulled_back, [1, -1, 1, -1])
        shares, places = np.sign(ems) / np.bincount(owners)[owners], origins[:, None] + moves

        steps = 0.25 * 2.0 ** np.digitize(np.abs(ems), MUPDF_EMS_PX)[:, None]

        def rounded_by(at: Floats) -> Floats:
            errors = np.mean(np.rint(at / steps) * steps - at, axis=1)
            return np.bincount(owners, shares * errors, len(letters))

        return cls(owners, shares, places, (-rounded_by(origins[:, None]), rounded_by(places)))

    def in_shifts(self, shifts: Floats, weights: Floats) -> Floats:
        """Return the part of the letters' shifts that rounding explains."""
        waves: list[Floats] = []
        fitted = explained(shifts, weights, waves, self.by_mupdf)
        for _ in range(MOST_WAVES):
            if not (frequency := self._strongest_wave((shifts - fitted) * weights)):
                break
            wave = self.shares * np.exp(2j * np.pi * frequency * self.places).mean(axis=1)
            waves += [np.bincount(self.letters, x, len(shifts)) for x in (wave.real, wave.imag)]
            fitted = explained(shifts, weights, waves, self.by_mupdf)
        return fitted

    def _strongest_wave(self, pulls: Floats) -> float | None:
        """The leak's viewer is not known, so its grid is looked for, at every scale."""
        pulls = pulls[self.letters] * self.shares
        if not (is_seen := pulls != 0).any():
            return None
        places, rate = self.places[is_seen], SAMPLES * FASTEST
        samples = np.rint((places - places.min()) * rate).astype(int)
        length = 2 ** int(FINER * samples.max() + rate / SLOWEST).bit_length()
        line = np.bincount(samples.ravel(), np.repeat(pulls[is_seen], 4), length)
        first, last = (round(length * frequency / rate) for frequency in (SLOWEST, FASTEST))
        powers = np.abs(np.fft.rfft(line.astype(np.float32))[first:last]) ** 2
        frequencies = np.arange(first, last) * rate / length
        # Spreading a glyph over its places weakens some frequencies, for chance as for a wave.
        some = np.linspace(SLOWEST, FASTEST, 100)
        picked = slice(None, None, len(places) // 200 + 1)
        spread = (places - places.mean(axis=1, keepdims=True))[picked]
        kept = np.mean(np.cos(2 * np.pi * some[:, None, None] * spread).sum(axis=2) ** 2, axis=1)
        powers /= (pulls @ pulls) * np.interp(frequencies, some, kept + 1) + _TINY
        return float(frequencies[powers.argmax()]) if powers.max() > LEAST_POWER else None
