"""What a leak of an earlier page has of the copies of a later page with a figure of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from screennet.imaging.arrays import Pixels
from screennet.imaging.warps import Leak, Warp
from screennet.installation.ledger import Copy, Reference
from screennet.installation.opening import Installation
from screennet.installation.references import load_image
from screennet.marks.schemes import marks_of
from screennet.marks.typesetting import Typesetting
from screennet.tracing.lineage.cells import grown, hull_of
from screennet.tracing.lineage.figure import Figure
from screennet.tracing.lineage.leaked_page import LeakedPage
from screennet.tracing.lineage.placing import compared
from screennet.tracing.lineage.reading import readings_at, scores_of
from screennet.tracing.read.readings import Place, Reading
from screennet.tracing.read.rectify import laid_on
from screennet.tracing.score import Scores

# A later copy counts as possibly there once chance would give its score this rarely.
CHANCE = 1e-3
# The later page's own ink is looked for within SURROUND_CELLS of the figure. It counts as shown if
# the leak has it in LEAST_CELLS_AROUND cells.
SURROUND_CELLS, LEAST_CELLS_AROUND = 6, 12


@dataclass(frozen=True)
class LaterEvidence:
    """What one image of a leak has of a later page, where the figure says that page would lie."""

    figure: Figure
    leak: Leak
    """The image, mirrored if the figure is."""
    warp: Warp
    """From the later page to `leak`."""
    area: Pixels
    """The later page's cells that the figure covers, and those next to them."""
    readings: Sequence[Reading]
    scores: Scores
    """Of the later page's copies, purged ones too. These only rule out, and never name."""
    shows_surroundings: bool

    @property
    def points_to_later(self) -> bool:
        return self.shows_surroundings or self.scores.best >= self.scores.needed(CHANCE)


def later_evidence(
    figure: Figure, leaked: LeakedPage, typesetting: Typesetting | None, installation: Installation
) -> LaterEvidence | None:
    """Return None if the figure's place is not known well enough to read a mark there.

    `typesetting` is the later page's, as it lies on the earlier page.
    """
    placement, later, store = figure.placement, figure.later, installation.store
    warp = figure.warp_from_later(leaked.seen.warp, leaked.seen.shown)
    if not (placement and placement.is_exact and warp):
        return None
    copies = installation.ledger.issued([later.document], purged_too=True)[later.document]
    earlier = figure.facing_later(Leak(load_image(store, figure.earlier.references[0])))
    leak, area = figure.facing_later(leaked.leak), hull_of(figure.on_later(figure.held))
    read = partial(readings_at, installation, later, copies, leak, warp, area)

    def redrawn(reference: Reference) -> Pixels:
        """The earlier page outlives a purge, and is a cleaner reference for a small figure."""
        return figure.drawn_on_later(earlier, reference.canvas.size)

    def evidence(readings: list[Reading], *, is_around: bool = False) -> LaterEvidence:
        scores = scores_of(copies, readings, installation)
        return LaterEvidence(figure, leak, warp, area, readings, scores, is_around)

    if not figure.is_purged and _shows_surroundings(
        load_image(store, later.references[0]), area, leak, warp
    ):
        return evidence([], is_around=True)
    readings = read(redrawn) if not typesetting or len(typesetting.pictures) else []
    if typesetting and typesetting.letters.boxes.any():
        readings += _letters_in_figure(figure, leaked, typesetting, copies, installation)
    found = evidence(readings)
    if not (found.points_to_later or figure.is_purged):  # a heavy style may have changed the figure
        found = evidence(readings + read())
    return found if found.readings or not copies else None


def _letters_in_figure(
    figure: Figure,
    leaked: LeakedPage,
    typesetting: Typesetting,
    copies: Sequence[Copy],
    installation: Installation,
) -> list[Reading]:
    """Read how later copies moved the earlier page's letters.

    It is done on the earlier canvas, since text keeps all its detail however small the figure is.
    """
    reference, later = figure.earlier.references[0], figure.later
    image = partial(load_image, installation.store, reference)
    view = laid_on(reference.canvas, 0, image, leaked.leak, leaked.seen.warp)
    if view is None:
        return []
    view = replace(view, typesetting=typesetting)
    recipes = {copy.recipe for copy in copies}
    marks = {mark for one in recipes for mark in marks_of(one.scheme) if mark.moves_letters}
    return [
        Reading(
            Place(later.document, release, later.number, 0, later.references[0].canvas),
            {mark: mark.read(view, installation.engines[release]) for mark in marks},
        )
        for release in {recipe.release for recipe in recipes}
    ]


def _shows_surroundings(later: Pixels, figure_area: Pixels, leak: Leak, warp: Warp) -> bool:
    """Say whether the leak shows the later page around the figure.

    That catches a leak of the later document's unmarked source, which has no later mark to find.
    """
    near = cv2.dilate(figure_area.astype(np.uint8), np.ones((2 * SURROUND_CELLS + 1,) * 2)) > 0
    comparison, around = compared(later, leak, warp), near & ~grown(figure_area)
    same, other = (int(np.sum(cells & around)) for cells in (comparison.same, comparison.other))
    return same >= max(LEAST_CELLS_AROUND, other)
