"""Scoring a few copies on one page whose place in an image is already known."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from screennet.imaging.arrays import Pixels
from screennet.imaging.warps import Leak, Warp
from screennet.installation.ledger import Copy, PageRecord, Reference
from screennet.installation.opening import Installation
from screennet.installation.references import load_image
from screennet.tracing.lineage.window import Window
from screennet.tracing.read.readings import Reading, read
from screennet.tracing.score import Scores, score_copies


def readings_at(
    installation: Installation,
    page: PageRecord,
    copies: Sequence[Copy],
    leak: Leak,
    warp: Warp,
    within: Pixels | None = None,
    image_of: Callable[[Reference], Pixels] | None = None,
) -> list[Reading]:
    """Read the page, or only the cells `within`. `image_of` stands in for purged references."""
    page = replace(page, typesetting=None) if image_of else page
    image_of = image_of or partial(load_image, installation.store)
    issued, engines, store = {page.document: copies}, installation.engines, installation.store
    found: list[Reading] = []
    for layer, reference in enumerate(page.references):
        # Letters are placed on the whole page, so a page that has any is read whole.
        window = Window.around(None if page.typesetting else within, reference.canvas)
        view = window.view_of(leak, warp, layer, partial(image_of, reference), within)
        part = replace(reference, canvas=window.part)
        own = replace(page, references=(part,) * (layer + 1))
        found += map(window.on_whole, read([own], view, issued, engines, store) if view else ())
    return found


def scores_of(
    copies: Sequence[Copy], readings: Sequence[Reading], installation: Installation
) -> Scores:
    """Score copies of one document, on those of the readings that are of it."""
    issued = {copies[0].document: copies} if copies else {}
    own = (reading for reading in readings if reading.place.document in issued)
    return score_copies(own, issued, installation.keys)
