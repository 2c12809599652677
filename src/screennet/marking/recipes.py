"""Fixing in the ledger how each copy is made, and keeping to that when it is made again."""

from collections.abc import Iterator, Mapping

from screennet.documents.renderers import RENDERERS, is_installed
from screennet.installation.ledger import Copy, Recipe
from screennet.installation.opening import Installation
from screennet.marking.notice import date_for
from screennet.marking.options import MarkOptions
from screennet.marking.pinned import Pinned
from screennet.marking.recipients.ids import Recipient
from screennet.marking.style.choice import is_known
from screennet.marks.schemes import has_ink, scheme_for_new_copy


def reserve_copies(
    installation: Installation,
    options: MarkOptions,
    keeps_text: Mapping[Recipient, bool],
    *,
    document: str,
    pinned: Pinned,
    renderer: str,
) -> dict[Recipient, Copy]:
    """Return a copy for each recipient in `keeps_text`. One reserved earlier keeps its recipe.

    `renderer` is what really draws the document. Unless that is a PDF, it is not the option's.
    """
    copies: dict[str, Copy] = {}
    is_pdf = renderer in RENDERERS
    for with_text in set(keeps_text.values()):
        names = {r.id: r.name for r, keeps in keeps_text.items() if keeps == with_text}
        recipe = Recipe(
            release=pinned.release,
            key_id=installation.keys.current.id,
            style=options.style,
            strength=options.strength,
            renderer=renderer,
            scheme=scheme_for_new_copy(ink=options.ink),
            keeps_text=with_text,
            flatten=options.flattens or not (is_pdf and with_text),
            notice=options.notice,
            notice_date=date_for(options.notice),
        )
        copies |= installation.ledger.reserve(document, names, recipe, pinned.last_entry)
    return {recipient: copies[recipient.id] for recipient in keeps_text}


def why_impossible(copy: Copy) -> str | None:
    """Say why a copy's recipe cannot be followed here, if it cannot."""
    recipe, start = copy.recipe, f"{copy.name}'s copy was first made"
    if not is_known(recipe.style):
        return (
            f"{start} in the style {recipe.style}, which this version cannot make; "
            "use the version of ScreenNet that made it, or a later one"
        )
    if not is_installed(recipe.renderer):
        return f"{start} with {recipe.renderer}, which is missing; install poppler-utils"
    return None


def unmet_options(copy: Copy, options: MarkOptions, *, has_text: bool) -> Iterator[str]:
    """Describe how a copy's file differs from the options, because its recipe was fixed earlier."""
    recipe = copy.recipe
    is_pdf = recipe.renderer in RENDERERS
    ink = "without the ink mark" if options.ink else "with the ink mark"
    pages = "with its pages as pictures" if recipe.flatten else "with its pages as text"
    notice = f"with the notice {recipe.notice!r}" if recipe.notice else "without a notice"
    for differs, how in (
        (recipe.notice != options.notice, notice),
        (recipe.strength != options.strength, f"at strength {recipe.strength:g}"),
        (recipe.style != options.style, "in another style"),
        (has_ink(recipe.scheme) != options.ink, ink),
        (is_pdf and has_text and recipe.flatten != options.flattens, pages),
        (is_pdf and recipe.renderer != options.renderer, f"with {recipe.renderer}"),
    ):
        if differs:
            yield f"{copy.name}'s copy was first made {how}, and stays so"
    if is_pdf and not has_text:
        if options.keep_text:
            yield stays_without_text(copy.name)
        elif recipe.keeps_text:
            yield f"{copy.name}'s copy was first made with the text that this lacks"


def stays_without_text(name: str) -> str:
    return f"{name}'s copy was made without its text, and stays so"
