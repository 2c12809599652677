"""Searching every later page for the parts of earlier pages that a leak shows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.installation.ledger import Copy, PageRecord
from screennet.installation.ledger.lineage import Placement
from screennet.installation.opening import Installation
from screennet.installation.references import load_grey
from screennet.runtime.threads import in_parallel
from screennet.tracing.lineage.cells import grown
from screennet.tracing.lineage.figure import Figure, least_scale_on
from screennet.tracing.lineage.landmarks import (
    MIRRORED,
    TOLERATED_STRETCH,
    UPRIGHT,
    Landmarks,
    landmarks_of_page,
    landmarks_of_part,
)
from screennet.tracing.lineage.leaked_page import LeakedPage
from screennet.tracing.lineage.negatives import has_light_on_dark
from screennet.tracing.lineage.placing import placements
from screennet.tracing.lineage.proposals import LaterLandmarks
from screennet.tracing.lineage.slivers import Sliver
from screennet.tracing.lineage.unsought import unsought_in

MOST_STRETCH = 4
# A later page is drawn this much larger than landmarks need it for the smallest possible figure.
SIZE_MARGIN = 1.5
# A part under this share of its page is also sought by the whole page, which is easier to find.
SMALL_PART = 0.25


class LaterSearch:
    """Remembers what it found, since several copies can be in one image of a page."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._found: dict[LeakedPage, tuple[int, list[Figure]]] = {}

    def figures(self, sightings: Sequence[LeakedPage], copy: Copy) -> list[list[Figure]]:
        """Return, for each sighting, every place where a page later than `copy` has some of it."""
        new = [x for x in sightings if x not in self._found or self._found[x][0] > copy.id]
        ledger = self._installation.ledger
        later_pages = list(ledger.catalogue.pages_since(copy.id)) if new else []
        purged = list(ledger.catalogue.pages_since(copy.id, purged=True))
        parts = {
            one: _ShownPart(one) for one in sightings if purged or (later_pages and one in new)
        }
        sought = [parts[one] for one in new if later_pages]
        on_each = in_parallel(lambda later: self._on(later, sought), later_pages)
        for n, one in enumerate(new):
            self._found[one] = copy.id, [figure for page in on_each for figure in page[n]]

        def figures_of(one: LeakedPage) -> list[Figure]:
            first_copy_of = ledger.lineage.first_copy_of
            found = [x for x in self._found[one][1] if first_copy_of(x.later.document) > copy.id]
            if purged and (
                later := unsought_in(purged, one, parts[one].sliver, self._installation)
            ):
                found.append(Figure(one.page, later, None, is_purged=True))
            return found

        return list(map(figures_of, sightings))

    def _on(self, later: PageRecord, parts: Sequence["_ShownPart"]) -> list[list[Figure]]:
        grey = load_grey(self._installation.store, later.references[-1])
        shrink = max(part.shrink_for(later) for part in parts)
        found: list[list[Figure]] = [[] for _ in parts]
        least_side = min(part.least_side_on(later) for part in parts)
        may_be_negative = any(x.is_negative for x in parts) or has_light_on_dark(grey, least_side)
        for is_negative in (False, True) if may_be_negative else (False,):
            image = cv2.bitwise_not(grey) if is_negative else grey
            landmarks = LaterLandmarks([landmarks_of_page(image, later.aspect, shrink)])
            for part, own in zip(parts, found, strict=True):
                placed = part.placements_on(later, image, landmarks, is_negative=is_negative)
                own += [Figure(part.page, later, placement) for placement in placed]
        return found


class _ShownPart:
    """What one image of a leak shows of one page."""

    def __init__(self, leaked: LeakedPage) -> None:
        self.page, self._cells, self._image = leaked.page, leaked.seen.shown, leaked.reference()
        self._detail, self._shapes = leaked.least_figure_scale, _shapes(leaked)
        self.is_negative = leaked.seen.warp.inverted is not None
        in_leak = MIRRORED @ leaked.shape if leaked.seen.is_mirrored else leaked.shape
        self.sliver = Sliver(self._image, self.page.aspect, self._cells, in_leak)

    def placements_on(
        self, later: PageRecord, image: Pixels, landmarks: LaterLandmarks, *, is_negative: bool
    ) -> list[Placement]:
        least_scale = self._least_scale_on(later)
        proposals = landmarks.proposals(self._landmarks)
        if least_scale < self.sliver.landmarks_from:
            proposals += landmarks.proposals(self._landmarks_of_whole)
            if self.is_negative or not is_negative:
                proposals = self.sliver.proposals(image, later.aspect, least_scale) + proposals
        found = placements(self._image, image, proposals)
        return [replace(placement, is_negative=is_negative) for placement in found]

    def least_side_on(self, later: PageRecord) -> float:
        return float(self.sliver.shorter * self._least_scale_on(later))

    def shrink_for(self, later: PageRecord) -> float:
        """A sharp leak can only be of a large figure, which a smaller drawing of the page shows."""
        return min(1, SIZE_MARGIN * self.sliver.landmarks_from / self._least_scale_on(later))

    @cached_property
    def _landmarks(self) -> list[Landmarks]:
        return landmarks_of_part(self._image, self.page.aspect, grown(self._cells), self._shapes)

    @cached_property
    def _landmarks_of_whole(self) -> list[Landmarks]:
        if self.sliver.shorter * self.sliver.longer >= SMALL_PART * self._image.size:
            return []
        whole = np.ones_like(self._cells)
        return landmarks_of_part(self._image, self.page.aspect, whole, self._shapes)

    def _least_scale_on(self, later: PageRecord) -> float:
        """A typeset page's text, and its source's pictures, can be sharp at any size."""
        return least_scale_on(later, 0 if later.typesetting else self._detail)


def _shapes(leaked: LeakedPage) -> list[Floats]:
    """A later page has the part in its own shape or as the leak has it, either way round."""
    shapes = [UPRIGHT]
    if TOLERATED_STRETCH < leaked.stretch < MOST_STRETCH:
        _, sizes, axes = np.linalg.svd(leaked.shape)
        shapes.append(axes.T @ np.diag(sizes) @ axes)
    return shapes + [MIRRORED @ shape for shape in shapes]
