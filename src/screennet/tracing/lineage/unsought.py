"""Whether a purged page could have had what a leak shows, in a form that its purge did not seek."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from screennet.installation.ledger import PageRecord
from screennet.installation.opening import Installation
from screennet.installation.references import load_image
from screennet.tracing.lineage.any_part import LEAST_EXCERPT, MOST_STRETCH_SOUGHT
from screennet.tracing.lineage.border import Border
from screennet.tracing.lineage.figure import least_scale_on
from screennet.tracing.lineage.landmarks import TOLERATED_STRETCH
from screennet.tracing.lineage.later_copy import CHANCE
from screennet.tracing.lineage.leaked_page import LeakedPage
from screennet.tracing.lineage.slivers import Sliver
from screennet.tracing.read.readings import read
from screennet.tracing.read.rectify import laid_on
from screennet.tracing.score import score_copies


def unsought_in(
    purged: Sequence[PageRecord], leaked: LeakedPage, sliver: Sliver, installation: Installation
) -> PageRecord | None:
    """Return the first such page."""
    width, height = leaked.page.references[0].canvas.size
    area, detail = sliver.shorter * sliver.longer, leaked.least_figure_scale
    large_enough = [x for x in purged if math.sqrt(x.width * x.height / area) >= detail]
    for later in large_enough:
        is_small = area < LEAST_EXCERPT * width * height
        if is_small or least_scale_on(later, detail) < sliver.landmarks_from:
            return later

    # Those were too small to find. The rest were not looked for, or not in this shape.
    is_plain = not (leaked.seen.is_mirrored or leaked.is_askew)
    most_stretch = MOST_STRETCH_SOUGHT if is_plain else TOLERATED_STRETCH
    searched = installation.ledger.lineage.searched_before_purge()
    unsought = [
        later
        for later in large_enough
        if later.document not in searched or leaked.stretch > most_stretch
    ]
    if not unsought:
        return None
    if not Border.of(leaked.leak, leaked.seen.warp, leaked.reference()).is_darker_than(1):
        return unsought[0]
    return _filled_by(leaked, unsought, installation)


def _filled_by(
    leaked: LeakedPage, purged: Sequence[PageRecord], installation: Installation
) -> PageRecord | None:
    """Return a page whose copies' mark is in the leak, if that page was the earlier one, signed."""
    reference, store = leaked.page.references[0], installation.store
    image = partial(load_image, store, reference)
    view = laid_on(reference.canvas, 0, image, leaked.leak, leaked.seen.warp)
    issued = installation.ledger.issued({page.document for page in purged}, purged_too=True)
    pages = [replace(page, typesetting=None) for page in purged]
    readings = read(pages, view, issued, installation.engines, store) if view else ()
    scores = score_copies(readings, issued, installation.keys)
    found = {(one.copy.document, number) for one in scores.within(CHANCE) for number in one.pages}
    return next((page for page in purged if (page.document, page.number) in found), None)
