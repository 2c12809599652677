"""Reading the letter mark: how far each letter lies from its place, beside those around it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from screennet.engines import Engine
from screennet.imaging.arrays import Floats, Pixels
from screennet.marks.letters.embed import WORD_BITS, Amounts
from screennet.marks.letters.residue import Residue
from screennet.marks.rectified import Rectified
from screennet.marks.soft_bits import SoftBits, no_bits

# A letter's evidence is gathered this many canvas pixels beyond its ink, which blur spreads.
MARGIN = 0.5
# A letter's estimate is trusted as if it had at most this many times the usual letter's edges.
# Viewers round a letter's place to a part of a pixel, however clear the letter is.
FULL_TRUST = 1.0
# Evidence this many times smaller than the usual already counts as nearly sure.
GAIN = 1.3
# In canvas pixels. Larger type needs wider local fits, or they would take up its letters' shifts.
ORDINARY_EM, MOST_REACH = 20, 4
_TINY = 1e-12


def read_letters(view: Rectified, engine: Engine) -> SoftBits:
    typesetting = view.typesetting
    if not typesetting or not len(typesetting.letters):
        return no_bits(WORD_BITS)
    scale = np.divide(view.canvas.size, typesetting.size)
    boxes, ems = typesetting.letters.boxes * np.tile(scale, 2), typesetting.letters.ems * scale
    reach = np.clip(np.rint(np.median(np.linalg.norm(ems, axis=1)) / ORDINARY_EM), 1, MOST_REACH)
    residue, amounts = view.computed_once(Residue.of, int(reach)), Amounts.of(typesetting)
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    pixels = _LetterPixels.of(boxes, view.canvas.size)

    # What a shift of one em would do to each pixel, and then what a stretch would.
    em, at = ems[pixels.owners], (pixels.rows, pixels.columns)
    effects = [-(residue.slope_x[at] * em[:, 0] + residue.slope_y[at] * em[:, 1])]
    sizes = [amounts.shifts]
    if amounts.stretches is not None:
        offsets = np.column_stack([pixels.columns, pixels.rows]) + 0.5 - middles[pixels.owners]
        effects.append(effects[0] * np.sum(offsets * em, axis=1) / np.sum(em * em, axis=1))
        sizes.append(amounts.stretches)

    bits = []
    for effect, size in zip(effects, sizes, strict=True):
        pull = size * pixels.sums(effect * residue.left[at] / residue.noise[at])
        power = size**2 * pixels.sums(effect**2 / residue.noise[at])
        bits.append(_soft_bits(pull, power))
    places = _in_words(middles / view.canvas.size, "edge").mean(axis=1)
    values = np.vstack([_in_words(one, "constant") for one in bits])
    return SoftBits(values, np.tile(places, (len(bits), 1)))


def _soft_bits(pull: Floats, power: Floats) -> Floats:
    """`pull / power` estimates a letter's bit, and is the surer the more `power` it has."""
    usual = np.sum(power**2) / (power.sum() + _TINY)
    evidence = pull / (power + FULL_TRUST * usual + _TINY)
    spread = np.sqrt(np.sum(evidence**2 * power) / (power.sum() + _TINY))
    return np.asarray(np.tanh(GAIN * evidence / (spread + _TINY)))


def _in_words(values: Floats, filling: Literal["edge", "constant"]) -> Floats:
    """Group the letters' values by word. `filling` is NumPy's way to pad the last one."""
    padding = [(0, -len(values) % WORD_BITS)] + [(0, 0)] * (values.ndim - 1)
    return np.asarray(np.pad(values, padding, filling).reshape(-1, WORD_BITS, *values.shape[1:]))


@dataclass(frozen=True)
class _LetterPixels:
    """The canvas pixels that belong to a letter, and whose each is."""

    rows: Pixels
    columns: Pixels
    owners: Pixels
    letters: int

    @classmethod
    def of(cls, boxes: Floats, size: tuple[int, int]) -> "_LetterPixels":
        owners = np.zeros(size[::-1], np.int32)
        # Where boxes overlap, as in italics, the smaller letter has the pixel.
        order = np.argsort(-np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)).tolist()
        for margin in (MARGIN, 0):
            edges = np.rint(boxes + margin * np.array([-1, -1, 1, 1])).clip(0).astype(int).tolist()
            for letter in order:
                left, top, right, bottom = edges[letter]
                owners[top:bottom, left:right] = letter + 1
        rows, columns = np.nonzero(owners)
        return cls(rows, columns, owners[rows, columns] - 1, len(boxes))

    def sums(self, values: Floats) -> Floats:
        return np.bincount(self.owners, values, self.letters)
