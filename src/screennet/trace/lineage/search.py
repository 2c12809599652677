"""Searching every later page for the parts of earlier pages that a leak shows."""

from collections.abc import Sequence

import numpy as np

from screennet.arrays import Floats
from screennet.installation import Installation
from screennet.ledger import Copy, PageRecord
from screennet.references import load_image
from screennet.store import Store
from screennet.threads import in_parallel
from screennet.trace.examine import Seen
from screennet.trace.lineage.cells import centres, grown
from screennet.trace.lineage.figure import Figure
from screennet.trace.lineage.landmarks import (
    MIRRORED,
    UPRIGHT,
    landmarks_of_page,
    landmarks_of_part,
)
from screennet.trace.lineage.placing import moved, placements
from screennet.trace.lineage.proposals import LaterLandmarks

# Landmarks still match when one picture is stretched this much against the other.
TOLERATED_STRETCH = 1.12
MOST_STRETCH = 4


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
        later_pages = list(self._ledger.catalogue.pages_since(copy.id)) if new else []
        parts = [_ShownPart(*one, self._store) for one in new.values()] if later_pages else []
        on_each = in_parallel(lambda later: self._on(later, parts), later_pages)
        for n, key in enumerate(new):
            self._found[key] = copy.id, [figure for page in on_each for figure in page[n]]
        first_copy_of = self._ledger.lineage.first_copy_of
        return [
            [x for x in self._found[key][1] if first_copy_of(x.later.document) > copy.id]
            for key in keys
        ]

    def _on(self, later: PageRecord, parts: Sequence["_ShownPart"]) -> list[list[Figure]]:
        image = load_image(self._store, later.references[-1])
        landmarks = LaterLandmarks([landmarks_of_page(image, later.width / later.height)])
        return [
            [
                Figure(part.page, later, placement)
                for placement in placements(part.image, image, landmarks.proposals(part.landmarks))
            ]
            for part in parts
        ]


class _ShownPart:
    """What one image of a leak shows of one page."""

    def __init__(self, seen: Seen, page: PageRecord, store: Store) -> None:
        self.page, self.image = page, load_image(store, page.references[0])
        aspect, shapes = page.width / page.height, _shapes(seen, page)
        self.landmarks = landmarks_of_part(self.image, aspect, grown(seen.shown), shapes)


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
