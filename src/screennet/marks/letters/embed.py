"""Embedding the letter mark. Its amounts and the order of its bits are a stored format."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import cast

import numpy as np

from screennet.documents.typeset import Moves
from screennet.imaging.arrays import Floats
from screennet.marks.compose import Draft, StyledPage
from screennet.marks.mark import Words
from screennet.marks.typesetting import Typesetting

WORD_BITS = 8

# On a full page, a letter moves by this share of the root of the page's area. For ten-point type on
# A4 that is 0.012 em, or a twenty-fifth of a millimetre.
SHIFT = 1.8e-4
# In ems. Tiny type moves by more of its em, and a heading by less, but only within these limits.
# At 0.022, uneven gaps begin to show when a page is enlarged.
LEAST_SHIFT, MOST_SHIFT = 0.008, 0.018
# Shifts are multiples of this many ems. With few distinct offsets, a page compresses well.
SHIFT_STEP = 0.002
# A page with fewer letters than this makes up for it with larger shifts.
FULL_PAGE = 2000
# They grow by at most this factor. A sparser page lacks bits, which larger shifts do not give it.
MOST_FOR_SPARSENESS = 2.0
# On a page with fewer letters than this, each has a second bit, which changes its width.
SPARSE_PAGE = 900
STRETCH = 0.03
# Type from this share of the root of the page's area, as on slides, reads as well with less.
LARGE_EM, STRETCH_IF_LARGE = 0.035, 0.02
# There, what cannot be stretched, such as a run of joined letters, moves this many times as far.
INSTEAD_OF_STRETCH = 1.4


@dataclass(frozen=True)
class Amounts:
    """How much a bit does to each letter."""

    shifts: Floats
    """In ems."""
    stretches: Floats | None

    @classmethod
    def of(cls, typesetting: Typesetting, strength: float = 1) -> "Amounts":
        letters = typesetting.letters
        em = np.linalg.norm(letters.ems, axis=1) / math.sqrt(math.prod(typesetting.size))
        sparseness = np.clip((FULL_PAGE / max(len(letters), 1)) ** 0.4, 1, MOST_FOR_SPARSENESS)
        wanted = SHIFT * sparseness / em
        is_sparse = len(letters) < SPARSE_PAGE
        wanted = np.clip(wanted, LEAST_SHIFT, MOST_SHIFT)
        if is_sparse:
            wanted[letters.most_stretches == 0] *= INSTEAD_OF_STRETCH
        wanted = np.rint(wanted * strength / SHIFT_STEP)
        shifts = np.minimum(wanted * SHIFT_STEP, letters.most_shifts)
        if not is_sparse:
            return cls(shifts, None)
        stretches = np.where(em < LARGE_EM, STRETCH, STRETCH_IF_LARGE)
        return cls(shifts, np.minimum(stretches * strength, letters.most_stretches))

    @property
    def kinds(self) -> int:
        """The bits that each letter has."""
        return 1 if self.stretches is None else 2


def move_letters(draft: Draft, words: Words) -> None:
    """Move each letter forward if its bit is 1, and otherwise back. A second bit of 1 widens it.

    The shifts' words come first, and the stretches' begin with a new word.
    """
    page = draft.page
    if not page.typesetting:
        return
    amounts, count = page.computed_once(_amounts_at(draft.strength)), len(page.typesetting.letters)
    total = amounts.kinds * math.ceil(count / WORD_BITS)
    # A very large page has a second canvas, with words of its own. Each gets half of the move.
    bits = np.mean([words(layer, total) for layer in range(len(page.layers))], axis=0)
    signs = 2 * bits.reshape(amounts.kinds, bits.size // amounts.kinds)[:, :count] - 1
    stretches = None if amounts.stretches is None else signs[1] * amounts.stretches
    draft.moves.append(Moves(signs[0] * amounts.shifts, stretches))


@cache
def _amounts_at(strength: float) -> Callable[[StyledPage], Amounts]:
    return lambda page: Amounts.of(cast(Typesetting, page.typesetting), strength)
