"""Seeking any part of an earlier page on later ones, when no leak says which part it is."""

import numpy as np

from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey, resize
from screennet.installation.ledger.lineage import GRID, Placement
from screennet.marks.canvas import canvases_for
from screennet.tracing.lineage.cells import hull_of
from screennet.tracing.lineage.landmarks import (
    MIRRORED,
    UPRIGHT,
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


def proposals_for(earlier: Pixels, aspect: float, later: LaterLandmarks) -> list[Proposal]:
    """`earlier` is a canvas image, whose page's width over its height is `aspect`."""
    whole = np.ones((GRID, GRID), bool)
    sought = landmarks_of_part(earlier, aspect, whole, [UPRIGHT], least_share=LEAST_EXCERPT)
    sought += landmarks_of_part(earlier, aspect, whole, OTHER_SHAPES)
    return [one for one in later.proposals(sought) if hull_of(one.points).mean() >= LEAST_MATCHED]


def placements_on(page: Pixels, earlier: Pixels, aspect: float) -> list[Placement]:
    """Return where a page that is being marked has an earlier one."""
    height, width = page.shape[:2]
    image = resize(as_grey(page), canvases_for(width, height)[-1].size)
    landmarks = LaterLandmarks([landmarks_of_page(image, width / height)])
    return placements(earlier, image, proposals_for(earlier, aspect, landmarks))
