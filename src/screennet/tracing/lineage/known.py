"""Figures that need no search: those on record, and those whose later page is in the leak."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey
from screennet.imaging.warps import Leak, Warp
from screennet.installation.ledger import Copy, PageRecord, Reference
from screennet.installation.ledger.lineage import Placement, Reuse
from screennet.installation.opening import Installation
from screennet.installation.private_store import PrivateStore
from screennet.installation.references import load_image
from screennet.marks.canvas import canvases_for
from screennet.tracing.lineage.cells import Comparison
from screennet.tracing.lineage.figure import Figure
from screennet.tracing.lineage.placing import flattened, placed
from screennet.tracing.seen import Seen


def recorded_figures(copy: Copy, page: PageRecord, installation: Installation) -> list[Figure]:
    """Return the figures of a page that, by the ledger, have or may have a copy's mark."""
    lineage = installation.ledger.lineage
    reuses = [
        reuse
        for reuse in lineage.of(copy.document)
        if reuse.page == page.number
        and reuse.copy_id in (copy.id, None)
        and lineage.first_copy_of(reuse.later_document) > copy.id
    ]
    # Marking may record only that a figure is somewhere on a page. A later search says where, and
    # a purge records each such place again, with its setting.
    fullest: dict[tuple[str, int], int] = defaultdict(int)
    for one in reuses:
        page_key = one.later_document, one.later_page
        fullest[page_key] = max(fullest[page_key], _fullness(one))
    return [
        figure
        for reuse in reuses
        if _fullness(reuse) == fullest[reuse.later_document, reuse.later_page]
        for figure in figures_of(reuse, page, installation)
    ]


def _fullness(reuse: Reuse) -> int:
    return 0 if not reuse.placement else 2 if reuse.placement.setting else 1


def figures_in_view(
    seen: Seen, page: PageRecord, others: Sequence[tuple[Seen, PageRecord]], store: PrivateStore
) -> Iterator[Figure]:
    """Yield a figure for each later page that was found at the same place in the leak.

    That needs no landmarks, so it also holds for pages with next to no ink.
    """
    for other, later in others:
        if seen.shares_a_place_with(other):
            placement = None
            is_alike = (seen.warp.inverted is None) == (other.warp.inverted is None)
            if is_alike and seen.is_mirrored == other.is_mirrored:
                homography = np.linalg.pinv(flattened(other.warp, other.shown))
                homography = homography @ flattened(seen.warp, seen.shown)
                image = load_image(store, later.references[-1])
                placement = placement_near(Warp(homography), page, image, seen.shown, store)
            yield Figure(page, later, placement)


def placement_near(
    guess: Warp, earlier: PageRecord, later: Pixels, cells: Pixels, store: PrivateStore
) -> Placement:
    """Refine a guess that is right in some cells. With no ink to go by, it stays inexact."""
    image, on = as_grey(load_image(store, earlier.references[0])), Leak(as_grey(later))
    if found := placed(image, on, flattened(guess, cells), cells):
        return found
    seen, in_view = on.rectify(guess, (200, 200), colour=False)
    absent = Comparison.of(seen, seen, in_view, (200, 200)).out_of_view
    return Placement(guess.homography, guess.bend, absent, is_exact=False)


def figures_of(reuse: Reuse, earlier: PageRecord, installation: Installation) -> list[Figure]:
    """A later page has two records if some of its copies are flattened and some are not."""
    size = reuse.later_width, reuse.later_height
    kept = [
        Figure(earlier, later, reuse.placement)
        for later in installation.ledger.catalogue.pages_of(reuse.later_document)
        if (later.number, (later.width, later.height)) == (reuse.later_page, size)
    ]
    references = tuple(Reference(canvas, "", "") for canvas in canvases_for(*size))
    purged = PageRecord(reuse.later_document, reuse.later_page, *size, references)
    return kept or [Figure(earlier, purged, reuse.placement, is_purged=True)]
