"""The kinds of letter on a page, and what each looks like there."""

from dataclasses import dataclass

import numpy as np

from screennet.documents.pdf.recognised.features import COMMON, plain_features, unit
from screennet.documents.pdf.recognised.fitting import width_of
from screennet.documents.pdf.recognised.strip import firsts_of
from screennet.imaging.arrays import Floats, Pixels

# Ink is also compared with so many of the page's commonest letters, and with those of labels.
RIVALS = 24
# The page's own shape for a letter is fully trusted once it has so many examples.
ENOUGH_EXAMPLES = 3


@dataclass(frozen=True)
class Learnt:
    shapes: Floats
    """For each kind, its shape in each plain typeface, and last on this page."""
    from_others: Floats
    """For each letter, its shape in the page's other words."""
    trust: Floats
    """In that, from 0 to 1."""


class Alphabet:
    def __init__(self, letters: list[str], spellings: Pixels, *, is_typewritten: bool) -> None:
        """Letters have the same number in `spellings` if their words are spelt alike."""
        kinds, which = np.unique([*letters, *COMMON], return_inverse=True)
        self.letters, self.kinds, self._spellings = letters, which[: len(letters)], spellings
        self.plain = np.array(
            [plain_features(kind, width_of(kind, is_typewritten)) for kind in kinds.tolist()]
        )
        is_letter = np.char.isalnum(kinds)
        self.is_letter = is_letter[self.kinds]
        commonest = np.argsort(-np.bincount(which) * is_letter, kind="stable")[:RIVALS]
        self._rivals = np.union1d(commonest, which[len(letters) :])
        self.is_digit = np.char.isdigit(kinds)[self.kinds]
        self.is_rival_a_digit = np.char.isdigit(kinds)[self._rivals]

    def to_rivals(self, ink: Floats, kinds: Pixels, shapes: Floats) -> Floats:
        """Return how each letter's ink correlates with each kind of letter but its own."""
        rivals = np.ascontiguousarray(shapes[self._rivals].transpose(1, 2, 0))
        others: Floats = (ink @ rivals).max(axis=0)
        others[kinds[:, None] == self._rivals] = -1
        return others

    def learnt(self, ink: Floats, is_example: Pixels) -> Learnt:
        """A letter's shape is learnt only from words that are spelt otherwise.

        So a label that covers the same name again and again cannot vouch for it.
        """
        keys = self.kinds * len(self.kinds) + self._spellings
        order = np.argsort(keys, kind="stable")
        firsts = firsts_of(keys[order])
        by_spelling = np.add.reduceat((ink * is_example[:, None])[order], firsts)
        kinds = self.kinds[order][firsts]
        totals = unit(self.plain.mean(axis=1))
        totals[np.unique(kinds)] += np.add.reduceat(by_spelling, firsts_of(kinds))
        own = np.searchsorted(keys[order][firsts], keys)
        others = totals[kinds] - by_spelling
        trust = np.clip((np.linalg.norm(others, axis=1) - 1) / ENOUGH_EXAMPLES, 0, 1)
        shapes = np.concatenate([self.plain, unit(totals)[:, None]], axis=1)
        return Learnt(shapes, unit(others)[own, None], trust[own, None])
