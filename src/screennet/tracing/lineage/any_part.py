"""Seeking any part of an earlier page on later ones, when no leak says which part it is."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey, resize
from screennet.installation.ledger.lineage import GRID, Placement
from screennet.marks.canvas import canvases_for
from screennet.runtime.threads import in_parallel
from screennet.tracing.lineage.cells import hull_of
from screennet.tracing.lineage.drawings import Drawing
from screennet.tracing.lineage.landmarks import (
    MIRRORED,
    TOLERATED_STRETCH,
    UPRIGHT,
    Landmarks,
    landmarks_of_page,
    landmarks_of_part,
)
from screennet.tracing.lineage.placing import placements
from screennet.tracing.lineage.proposals import LaterLandmarks, Proposal

# No leak says which part to look for, so an excerpt of down to this share of a page is sought.
LEAST_EXCERPT = 1 / 16
# Landmarks that agree over less of a page than this are a phrase that both pages happen to have.
LEAST_MATCHED = LEAST_EXCERPT / 2
# A whole page is also sought mirrored, and stretched as far as a slide's change of format does.
OTHER_SHAPES = MIRRORED, np.diag([1.35, 1]), np.diag([1, 1.35])
# An excerpt is too slow to draw in every shape. The later pages, which are fewer, are drawn
# mirrored and set straight instead, and each such drawing is stretched by each of these.
STRETCHES = tuple(TOLERATED_STRETCH**power for power in (-4, -2, 2, 4))
MOST_STRETCH_SOUGHT = max(STRETCHES) * TOLERATED_STRETCH
# What is askew reaches about this far beyond the straight edges that show its slant.
AROUND_EDGES_PX = 60


class AnyPartSearch:
    """Pages are canvas images, each with its width over its height."""

    def __init__(self, later_pages: Sequence[tuple[Pixels, float]]) -> None:
        plain = in_parallel(lambda page: landmarks_of_page(*page), later_pages)
        self._plain = LaterLandmarks(plain, is_reused=True)
        reshaped = in_parallel(lambda page: _in_other_shapes(*page), later_pages)
        self._reshaped = LaterLandmarks(reshaped, is_reused=True)

    def proposals(self, earlier: Pixels, aspect: float) -> list[Proposal]:
        whole = np.ones((GRID, GRID), bool)
        excerpts = landmarks_of_part(earlier, aspect, whole, [UPRIGHT], least_share=LEAST_EXCERPT)
        in_shapes = landmarks_of_part(earlier, aspect, whole, OTHER_SHAPES)
        found = self._plain.proposals(excerpts + in_shapes) + self._reshaped.proposals(excerpts)
        found.sort(key=lambda proposal: -len(proposal.points))
        return [one for one in found if hull_of(one.points).mean() >= LEAST_MATCHED]


def _in_other_shapes(image: Pixels, aspect: float) -> list[Landmarks]:
    page = Drawing.of(image, aspect)
    mirrored = page.mirrored()
    drawings = page, mirrored, *page.set_straight(AROUND_EDGES_PX)
    return [
        replace(one, to_page=drawing.to_page @ one.to_page)
        for drawing, stretch in [(mirrored, 1), *product(drawings, STRETCHES)]
        for one in landmarks_of_page(drawing.grey, drawing.aspect * stretch)
    ]


def placements_on(page: Pixels, earlier: Pixels, aspect: float) -> list[Placement]:
    """Return where a page that is being marked has an earlier one."""
    height, width = page.shape[:2]
    image = resize(as_grey(page), canvases_for(width, height)[-1].size)
    proposals = AnyPartSearch([(image, width / height)]).proposals(earlier, aspect)
    return placements(earlier, image, proposals)
