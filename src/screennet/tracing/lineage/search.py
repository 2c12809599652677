"""Searching every later page for the parts of earlier pages that a leak shows."""

import math
from collections.abc import Sequence

import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.installation.ledger import Copy, PageRecord
from screennet.installation.opening import Installation
from screennet.installation.private_store import PrivateStore
from screennet.installation.references import load_grey
from screennet.runtime.threads import in_parallel
from screennet.tracing.lineage.any_part import LEAST_EXCERPT
from screennet.tracing.lineage.cells import centres, grown
from screennet.tracing.lineage.figure import Figure
from screennet.tracing.lineage.landmarks import (
    MIRRORED,
    UPRIGHT,
    landmarks_of_page,
    landmarks_of_part,
)
from screennet.tracing.lineage.placing import moved, placements
from screennet.tracing.lineage.proposals import LaterLandmarks
from screennet.tracing.lineage.slivers import Sliver
from screennet.tracing.seen import Seen

# Landmarks still match when one picture is stretched this much against the other.
TOLERATED_STRETCH = 1.12
MOST_STRETCH = 4
# A figure with fewer pixels than this, for each of a canvas's, has too little mark to name a copy.
LEAST_MARKED_SCALE = 0.1
# A later page is drawn this much larger than landmarks need it for the smallest possible figure.
SIZE_MARGIN = 1.25
# Purged pages are not taken to have held figures narrower than this share of their width.
LEAST_FIGURE_WIDTH = 0.1


class LaterSearch:
    """Remembers what it found, since several copies can be in one image of a page."""

    def __init__(self, installation: Installation) -> None:
        self._ledger, self._store = installation.ledger, installation.store
        self._found: dict[tuple[int, PageRecord], tuple[int, list[Figure]]] = {}

    def figures(
        self, sightings: Sequence[tuple[Seen, PageRecord]], copy: Copy
    ) -> list[list[Figure]]:
        """Return, for each sighting, every place where a page later than `copy` has some of it."""
        keys = [(id(seen), page) for seen, page in sightings]
        new = {
            key: sighting
            for key, sighting in zip(keys, sightings, strict=True)
            if key not in self._found or self._found[key][0] > copy.id
        }
        catalogue = self._ledger.catalogue
        later_pages = list(catalogue.pages_since(copy.id)) if new else []
        purged = list(catalogue.pages_since(copy.id, purged=True)) if new else []
        parts = [_ShownPart(*one, self._store) for one in new.values() if later_pages or purged]
        on_each = in_parallel(lambda later: self._on(later, parts), later_pages)
        for n, key in enumerate(new):
            found = [figure for page in on_each for figure in page[n]]
            unsought = parts[n].not_sought_in(purged) if purged else []
            self._found[key] = copy.id, found + unsought
        first_copy_of = self._ledger.lineage.first_copy_of
        return [
            [x for x in self._found[key][1] if first_copy_of(x.later.document) > copy.id]
            for key in keys
        ]

    def _on(self, later: PageRecord, parts: Sequence["_ShownPart"]) -> list[list[Figure]]:
        image = load_grey(self._store, later.references[-1])
        shrink = max(part.shrink_for(later) for part in parts)
        landmarks = LaterLandmarks([landmarks_of_page(image, later.aspect, shrink)])
        return [part.figures_on(later, image, landmarks) for part in parts]


class _ShownPart:
    """What one image of a leak shows of one page."""

    def __init__(self, seen: Seen, page: PageRecord, store: PrivateStore) -> None:
        self._seen, self._page = seen, page
        self._image = load_grey(store, page.references[0])
        aspect, shapes = page.aspect, _shapes(seen, page)
        self._landmarks = landmarks_of_part(self._image, aspect, grown(seen.shown), shapes)
        self._sliver = Sliver(self._image, aspect, seen.shown)

    def figures_on(
        self, later: PageRecord, image: Pixels, landmarks: LaterLandmarks
    ) -> list[Figure]:
        aspect = later.aspect
        proposals = self._sliver.proposals(image, aspect, self._least_scale_on(later))
        proposals += landmarks.proposals(self._landmarks)
        return [Figure(self._page, later, x) for x in placements(self._image, image, proposals)]

    def shrink_for(self, later: PageRecord) -> float:
        """A sharp leak can only be of a large figure, which a smaller drawing of the page shows."""
        return min(1, SIZE_MARGIN * self._sliver.landmarks_from / self._least_scale_on(later))

    def not_sought_in(self, purged: Sequence[PageRecord]) -> list[Figure]:
        """Return a purged page, if any could have had this part in a form that a purge misses."""
        sliver = self._sliver
        is_small = sliver.shorter * sliver.longer < LEAST_EXCERPT * self._image.size
        for later in purged:
            width = later.references[-1].canvas.size[0]
            least = max(self._least_scale_on(later), LEAST_FIGURE_WIDTH * width / sliver.longer)
            if is_small or least < sliver.landmarks_from:
                return [Figure(self._page, later, None, is_purged=True)]
        return []

    def _least_scale_on(self, later: PageRecord) -> float:
        """The later page may have more pixels than its reference, and its copies then have too."""
        width, height = later.references[-1].canvas.size
        finer = math.sqrt(later.width * later.height / (width * height))
        return max(self._seen.least_figure_scale, LEAST_MARKED_SCALE) / finer


def _shapes(seen: Seen, page: PageRecord) -> list[Floats]:
    """A later page has the part in its own shape, or else as the leak has it."""
    cells = grown(seen.shown)
    source = centres(cells) * (page.width, page.height)
    target = moved(seen.warp, cells) * seen.image_size
    linear = np.linalg.lstsq(source - source.mean(axis=0), target - target.mean(axis=0))[0].T
    _, (most, least), axes = np.linalg.svd(linear)
    shapes = [UPRIGHT]
    if TOLERATED_STRETCH * least < most < MOST_STRETCH * least:
        shapes.append(axes.T @ np.diag([most, least]) @ axes)
    return shapes + [MIRRORED @ shape for shape in shapes if seen.is_mirrored]
