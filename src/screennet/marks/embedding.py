"""Putting all of a scheme's marks into one page of one copy."""

from functools import partial

from screennet.engines import Engine
from screennet.marks.balance import paper_depth_beside
from screennet.marks.compose import Draft, StyledPage
from screennet.marks.ink.deep import DeepEdges
from screennet.marks.schemes import favours_ink, marks_of
from screennet.marks.words import PageWords


def embed_marks(
    page: StyledPage, scheme: int, words: PageWords, engine: Engine, strength: float
) -> Draft:
    draft = Draft(page, engine, strength)
    if favours_ink(scheme, is_typeset=page.typesetting is not None):
        paper_depth = paper_depth_beside(page.computed_once(DeepEdges.of).spent)
        draft = Draft(page, engine, strength, is_ink_deep=True, paper_depth=paper_depth)
    has_pixels = not page.typesetting or page.marked_tiles(page.layers[0]).any()
    for mark in marks_of(scheme):
        if mark.moves_letters or has_pixels:
            mark.embed(draft, partial(words.of, mark))
    return draft
