"""Putting all of a scheme's marks into one page of one copy."""

from functools import partial

from screennet.engines import Engine
from screennet.imaging.arrays import Pixels
from screennet.marks.compose import Draft, StyledPage
from screennet.marks.schemes import marks_of
from screennet.marks.words import PageWords


def embed_marks(
    page: StyledPage, scheme: int, words: PageWords, engine: Engine, strength: float
) -> Pixels:
    draft = Draft(page, engine, strength)
    for mark in marks_of(scheme):
        mark.embed(draft, partial(words.of, mark))
    return draft.pixels()
