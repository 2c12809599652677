"""Taking errors out of letters' measures, without taking out their bits."""

import numpy as np
import pytest

from screennet.documents.typeset import Letters
from screennet.marks.letters.embed import Amounts
from screennet.marks.letters.rounding import Rounding
from screennet.marks.letters.shared_errors import from_nearby, from_same_shape

COUNT = 1000
EVEN = np.ones(COUNT)


def bits(count=COUNT):
    return np.random.default_rng(1).choice([-1.0, 1.0], count)


@pytest.mark.parametrize("em", [(28, 0), (0, -28)])
def test_an_unknown_viewers_rounding_is_found(em):
    origins, step, shift = np.random.default_rng(0).uniform(100, 1500, COUNT), 0.77, 0.012 * 28
    glyphs = np.column_stack([np.arange(COUNT), origins, np.zeros(COUNT)])
    letters = Letters(np.zeros((COUNT, 4)), np.tile(em, (COUNT, 1)), EVEN, 0 * EVEN, glyphs)
    shifts = 0.05 * bits()
    errors = np.sign(sum(em)) * (np.rint(origins / step) * step - origins)
    rounding = Rounding.of(letters, Amounts(EVEN * shift / 280, None))
    found = rounding.in_shifts(shifts + errors, EVEN)
    assert np.std(errors - found) < 0.5 * np.std(errors)
    assert np.std(rounding.in_shifts(shifts, EVEN)) < 0.2 * np.std(shifts)


def test_what_letters_of_one_shape_share_is_found():
    shapes, rng = np.arange(COUNT) % 20, np.random.default_rng(0)
    errors = rng.normal(0, 2, 20)[shapes]
    assert np.std(errors - from_same_shape(shapes, bits() + errors, EVEN)) < 0.25


def test_the_bits_of_one_aligned_line_are_not_taken_for_a_ripple():
    shifts = bits(60) - bits(60).mean()
    cells, along = np.column_stack([np.arange(60), np.zeros(60, int)]), np.tile([1.0, 0], (60, 1))
    assert np.std(from_nearby(cells, along, shifts, EVEN[:60])) < 0.3
