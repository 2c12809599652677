"""Whether a leak of an earlier page could have come from a later page that has a figure of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from screennet.imaging.arrays import Pixels
from screennet.imaging.warps import Leak, Warp
from screennet.installation.ledger import Copy, Reference
from screennet.installation.opening import Installation
from screennet.installation.references import load_image
from screennet.marks.mark import Mark
from screennet.marks.schemes import marks_of
from screennet.tracing.lineage.cells import grown, hull_of
from screennet.tracing.lineage.figure import Figure
from screennet.tracing.lineage.placing import compared, moved, warp_of
from screennet.tracing.lineage.reading import readings_at, scores_of
from screennet.tracing.read.readings import Reading
from screennet.tracing.score import Scores
from screennet.tracing.seen import Seen

# A later copy counts as possibly there once chance would give its score this rarely.
CHANCE = 1e-3
# A later mark counts as missing if it scores this far below the least that it should. The noise on
# a score is 1.
MISSING_BY = 4.5
# The later page's own ink is looked for within SURROUND_CELLS of the figure. It counts as shown if
# the leak has it in LEAST_CELLS_AROUND cells.
SURROUND_CELLS, LEAST_CELLS_AROUND = 6, 12


@dataclass(frozen=True)
class LaterEvidence:
    """What one image of a leak has of a later page, where the figure says that page would lie."""

    figure: Figure
    warp: Warp
    """From the later page to the leak."""
    area: Pixels
    """The later page's cells that the figure covers, and those next to them."""
    readings: Sequence[Reading]
    scores: Scores
    """Of the later page's copies, purged ones too. These only rule out, and never name."""
    shows_surroundings: bool

    @property
    def points_to_later(self) -> bool:
        return self.shows_surroundings or self.scores.best >= self.scores.needed(CHANCE)

    def rules_out_later(self, copy: Copy, own: Scores, is_too_coarse: bool) -> bool:
        """Say whether no later copy could give a leak in which `copy` has the scores `own`.

        `is_too_coarse` says that the figure lacks detail which the leak has.
        """
        if self.points_to_later:
            return False
        recipes = {later.recipe for later in self.scores.copies}
        return is_too_coarse or all(
            any(
                self._is_missing(mark, own, min(1, recipe.strength / copy.recipe.strength))
                for mark in marks_of(recipe.scheme)
            )
            for recipe in recipes
        )

    def _is_missing(self, mark: Mark, own: Scores, depth: float) -> bool:
        """A leak that kept the earlier copy's mark would also keep a later one of that kind."""
        least = depth * mark.least_share_in_figure(self.figure.scale) * own.by_mark.get(mark, 0)
        return least - self.scores.by_mark.get(mark, np.inf) >= MISSING_BY


def later_evidence(
    figure: Figure, seen: Seen, leak: Leak, installation: Installation
) -> LaterEvidence | None:
    """Return None if the figure's place is not known well enough to read a mark there."""
    placement, later, store = figure.placement, figure.later, installation.store
    warp = figure.warp_from_later(seen.warp, seen.shown)
    back = figure.warp_from_later(Warp(np.eye(3)), figure.held)
    if not (placement and placement.is_exact and warp and back):
        return None
    copies = installation.ledger.issued([later.document], purged_too=True)[later.document]
    earlier = load_image(store, figure.earlier.references[0])
    area = hull_of(moved(warp_of(placement), figure.held))
    read = partial(readings_at, installation, later, copies, leak, warp, area)

    def redrawn(reference: Reference) -> Pixels:
        """The earlier page outlives a purge, and is a cleaner reference for a small figure."""
        return Leak(earlier).rectify(back, reference.canvas.size, colour=True)[0]

    is_around = not figure.is_purged and _shows_surroundings(
        load_image(store, later.references[0]), area, leak, warp
    )
    readings = [] if is_around else read(redrawn)
    scores = scores_of(copies, readings, installation)
    evidence = LaterEvidence(figure, warp, area, readings, scores, is_around)
    if evidence.points_to_later:
        return evidence
    if not figure.is_purged:  # a heavy style may have changed the figure
        readings = readings + read()
    if copies and not readings:
        return None
    return LaterEvidence(
        figure, warp, area, readings, scores_of(copies, readings, installation), False
    )


def _shows_surroundings(later: Pixels, figure_area: Pixels, leak: Leak, warp: Warp) -> bool:
    """Say whether the leak shows the later page around the figure.

    That catches a leak of the later document's unmarked source, which has no later mark to find.
    """
    near = cv2.dilate(figure_area.astype(np.uint8), np.ones((2 * SURROUND_CELLS + 1,) * 2)) > 0
    comparison, around = compared(later, leak, warp), near & ~grown(figure_area)
    same, other = (int(np.sum(cells & around)) for cells in (comparison.same, comparison.other))
    return same >= max(LEAST_CELLS_AROUND, other)
