"""From a copy's recipe to one of its pages."""

from screennet.installation.ledger import Copy, Recipe
from screennet.installation.opening import Installation
from screennet.marking.style.choice import sample_for
from screennet.marking.style.stylist import EvenTint, NetworkStylist, Stylist
from screennet.marks.compose import Draft, StyledPage
from screennet.marks.embedding import embed_marks
from screennet.marks.schemes import has_even_tint
from screennet.marks.words import PageWords


def stylist_for(recipe: Recipe, installation: Installation) -> Stylist:
    if recipe.style == "paper" and has_even_tint(recipe.scheme):
        return EvenTint()
    sample = sample_for(recipe.style, installation.store)
    return NetworkStylist(sample, installation.engines[recipe.release].stylize)


def draft_of_copy(styled: StyledPage, number: int, copy: Copy, installation: Installation) -> Draft:
    """Derive a copy's words for one page, and return the page with them encoded in it."""
    recipe = copy.recipe
    key, engine = installation.keys[recipe.key_id], installation.engines[recipe.release]
    words = PageWords(key, copy.document, copy.recipient, number)
    return embed_marks(styled, recipe.scheme, words, engine, recipe.strength)
