"""The schemes. Each fixes the canvas geometry, the marks that a copy has, and their words.

The ledger records each copy's scheme, so a scheme never changes: a new mark needs a new scheme.
"""

from collections.abc import Mapping, Sequence

from screennet.marks.ink import INK
from screennet.marks.mark import Mark
from screennet.marks.paper import PAPER

PAPER_ONLY, PAPER_AND_INK = 1, 2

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


_SCHEMES = with_unique_labels({PAPER_ONLY: (PAPER,), PAPER_AND_INK: (PAPER, INK)})


def marks_of(scheme: int) -> Sequence[Mark]:
    return _SCHEMES[scheme]
