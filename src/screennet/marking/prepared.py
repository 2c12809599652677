"""A page made ready for all its copies, as one picture or as text."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from screennet.documents import Page
from screennet.documents.stamp import Stamp
from screennet.documents.typeset import Typeset
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey
from screennet.imaging.shrink import roughly_shrunk, shrunk
from screennet.marking.style.stylist import EvenTint, Stylist
from screennet.marking.text_pages import TextPage
from screennet.marks.compose import Draft, StyledPage, prepare

Write = Callable[[Draft, Stamp | None, Path], None]
"""Compresses one copy's page into a file."""


@dataclass(frozen=True, kw_only=True)
class PreparedPage:
    reference: StyledPage
    """What a copy would look like with no mark."""
    to_mark: StyledPage
    write: Write


def prepare_page(page: Page, stylist: Stylist) -> PreparedPage:
    if page.typeset:
        return _as_text(page, page.typeset)
    styled = stylist.style(page.pixels, has_images=page.has_images)
    if isinstance(stylist, EvenTint):
        # The marks look only at the brightness of cells, so a later run need draw no reference.
        reference, to_mark = (prepare(styled, None, x) for x in (shrunk, _rough_grey))
    else:  # copies of schemes 1 and 2 depend on every level of their canvas
        reference = to_mark = prepare(styled)
    compress = page.packer(to_mark.cell_px)

    def write(draft: Draft, stamp: Stamp | None, path: Path) -> None:
        pixels = draft.pixels(as_rgbx=page.packs_rgbx)
        if stamp:
            stamp.print_on(pixels)
        compress(pixels, path)

    return PreparedPage(reference=reference, to_mark=to_mark, write=write)


def _rough_grey(page: Pixels, size: tuple[int, int]) -> Pixels:
    return roughly_shrunk(as_grey(page), size)


def _as_text(page: Page, typeset: Typeset) -> PreparedPage:
    text, pixels = TextPage.of(page, typeset)
    to_mark = text.to_mark()
    reference = prepare(pixels, to_mark.typesetting, shrunk)
    return PreparedPage(reference=reference, to_mark=to_mark, write=text.write)
