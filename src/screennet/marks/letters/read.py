"""Reading the letter mark: how far each letter lies from its place, for no other reason."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import numpy as np

from screennet.engines import Engine
from screennet.imaging.arrays import Floats
from screennet.marks.letters.embed import WORD_BITS, Amounts
from screennet.marks.letters.measure import Measures, measure
from screennet.marks.letters.residue import CELL, Residue
from screennet.marks.letters.rounding import Rounding
from screennet.marks.letters.shared_errors import from_nearby, from_same_shape, shapes_of
from screennet.marks.rectified import Rectified
from screennet.marks.soft_bits import SoftBits, no_bits

Error = Callable[[Floats, Floats], Floats]
"""Given the letters' values and weights, returns one kind of error in each value."""

# In canvas pixels. Larger type needs wider local fits, or they would take up its letters' shifts.
ORDINARY_EM, MOST_REACH = 20, 4
# Each kind of error is fitted to what the others leave, so many times in turn.
ROUNDS = 2
# A value that is further out than this many deviations, as under a pen stroke, counts as that far.
OUTLIER = 3.0
# One clear copy's values lie in two heaps, with a low kurtosis, and only their signs matter. An
# average of copies, or a noisy leak, gives one heap, and is best read in proportion. With long
# tails, large values are mostly errors. So each kurtosis has its gain, before values are capped.
KURTOSES, GAINS = (1.6, 2.6, 3.0, 4.0), (2.0, 0.5, 0.5, 1.2)
_TINY = 1e-12


def read_letters(view: Rectified, engine: Engine) -> SoftBits:
    typesetting = view.typesetting
    if not typesetting or not len(typesetting.letters):
        return no_bits(WORD_BITS)
    letters, amounts = typesetting.letters, Amounts.of(typesetting)
    scale = np.divide(view.canvas.size, typesetting.size)
    boxes, ems = letters.boxes * np.tile(scale, 2), letters.ems * scale
    middles, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, np.linalg.norm(ems, axis=1)
    reach = int(np.clip(np.rint(np.median(sizes) / ORDINARY_EM), 1, MOST_REACH))
    directions = ems / sizes[:, None]
    shifts, stretches = measure(view.computed_once(Residue.of, reach), boxes, directions)

    cells = (middles.clip(0, view.canvas.size) // (CELL * reach)).astype(int)
    ripples = partial(from_nearby, cells, directions)
    shapes = partial(from_same_shape, shapes_of(letters))
    rounding = Rounding.of(letters, amounts).in_shifts
    found = [_bits_in(shifts, amounts.shifts * sizes, [ripples, shapes, rounding])]
    if amounts.stretches is not None:
        found.append(_bits_in(stretches, amounts.stretches, [shapes]))

    largest = max(np.abs(bits).max() for bits in found) + _TINY
    values = np.vstack([_in_words(bits / largest, "constant") for bits in found])
    places = _in_words(middles / view.canvas.size, "edge").mean(axis=1)
    return SoftBits(values, np.tile(places, (len(found), 1)))


def _bits_in(measures: Measures, amounts: Floats, errors: Sequence[Error]) -> Floats:
    """Return each letter's estimated bit over its variance, which gives the highest scores.

    `amounts` is how much a bit changes each letter's measure.
    """
    is_read = (measures.powers > 0) & (amounts > 0)
    if not is_read.any():
        return np.zeros(len(amounts))
    # A value varies with its bit, with noise, and by an amount that is the same for every letter.
    sources = np.array([amounts[is_read] ** 2, 1 / measures.powers[is_read], is_read[is_read]])
    left, fitted = measures.values * is_read, np.zeros((len(errors), len(amounts)))
    weights = np.zeros(len(amounts))
    for _ in range(ROUNDS):
        weights[is_read] = 1 / _variances(left[is_read], sources)
        limits = OUTLIER / np.sqrt(weights + _TINY)
        for error, part in zip(errors, fitted, strict=True):
            values = left + part
            part[:] = error(left.clip(-limits, limits) + part, weights)
            left = values - part
    weights[is_read] = 1 / _variances(left[is_read], sources)
    deviations = left * np.sqrt(weights)
    squares = np.minimum(deviations[is_read] ** 2, (OUTLIER + 1) ** 2) + _TINY
    gain = np.interp(np.mean(squares**2) / np.mean(squares) ** 2, KURTOSES, GAINS)
    capped = np.tanh(gain * deviations)
    capped /= np.sqrt(np.mean(capped[is_read] ** 2)) + _TINY
    return np.asarray(capped * amounts * np.sqrt(weights))


def _variances(values: Floats, sources: Floats) -> Floats:
    """Fit the values' variances as a sum of (kinds, values) `sources`, by maximum likelihood."""
    squares = values**2 + _TINY
    sources = sources / np.median(sources, axis=1, keepdims=True)
    amounts = np.full(len(sources), np.median(squares))
    for _ in range(20):
        variances = amounts @ sources
        ratios = np.minimum(squares / variances, OUTLIER**2)
        amounts *= sources @ (ratios / variances) / (sources @ (1 / variances))
    return np.asarray(amounts @ sources)


def _in_words(values: Floats, filling: Literal["edge", "constant"]) -> Floats:
    """Group the letters' values by word. `filling` is NumPy's way to pad the last one."""
    padding = [(0, -len(values) % WORD_BITS)] + [(0, 0)] * (values.ndim - 1)
    return np.asarray(np.pad(values, padding, filling).reshape(-1, WORD_BITS, *values.shape[1:]))
