"""The schemes. Each fixes the canvas geometry, the marks that a copy has, and their words.

The ledger records each copy's scheme, so a scheme never changes: a new mark needs a new scheme.
"""

from collections.abc import Mapping, Sequence

from screennet.marks.ink import INK
from screennet.marks.letters import LETTERS
from screennet.marks.mark import Mark
from screennet.marks.paper import PAPER

PAPER_ONLY, PAPER_AND_INK, ALL_THREE, PAPER_AND_LETTERS = 1, 2, 3, 4

Schemes = Mapping[int, Sequence[Mark]]


def with_unique_labels(schemes: Schemes) -> Schemes:
    """Refuse two marks with one label, whose shared words would break the error bound."""
    owners: dict[str, Mark] = {}
    for scheme, marks in schemes.items():
        for mark in marks:
            if owners.setdefault(mark.label, mark) is not mark:
                raise ValueError(f"two marks have the label {mark.label!r}; give each its own")
            if marks.count(mark) > 1:
                raise ValueError(f"scheme {scheme} repeats the mark {mark.label!r}; list it once")
    return schemes


_SCHEMES = with_unique_labels(
    {
        PAPER_ONLY: (PAPER,),
        PAPER_AND_INK: (PAPER, INK),
        ALL_THREE: (PAPER, INK, LETTERS),
        PAPER_AND_LETTERS: (PAPER, LETTERS),
    }
)


def marks_of(scheme: int) -> Sequence[Mark]:
    return _SCHEMES[scheme]


def scheme_for_new_copy(*, ink: bool) -> int:
    return ALL_THREE if ink else PAPER_AND_LETTERS


def favours_ink(scheme: int, *, is_typeset: bool) -> bool:
    """Say whether a page has the deep ink mark, and the faint paper mark that goes with it."""
    return scheme == ALL_THREE and not is_typeset


def has_even_tint(scheme: int) -> bool:
    """Say whether the style `paper` is an even tint, and not the style network's tone and grain."""
    return scheme not in (PAPER_ONLY, PAPER_AND_INK)


def has_ink(scheme: int) -> bool:
    return INK in marks_of(scheme)


def has_letters(scheme: int) -> bool:
    return LETTERS in marks_of(scheme)
