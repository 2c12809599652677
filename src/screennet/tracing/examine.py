"""Gathering what one image shows: its pages, and their soft bits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from screennet.imaging.arrays import Pixels
from screennet.imaging.warps import Leak, Warp
from screennet.index.page_index import PageIndex
from screennet.installation.ledger import Copy, PageRecord
from screennet.installation.ledger.lineage import GRID
from screennet.installation.opening import Installation
from screennet.marks.rectified import Rectified
from screennet.tracing.hints import Hints
from screennet.tracing.lineage.cells import Comparison, grown
from screennet.tracing.lineage.detail import least_figure_scale
from screennet.tracing.locate.by_outline import taken_on_trust
from screennet.tracing.locate.outline import outlines
from screennet.tracing.locate.search import locate
from screennet.tracing.locate.sighting import Sighting
from screennet.tracing.picture import Picture, pictures_of
from screennet.tracing.read.readings import Reading, read
from screennet.tracing.read.rectify import rectified
from screennet.tracing.score import Scores, score_copies


@dataclass(frozen=True)
class Seen:
    """One sighting, without the leak's pixels."""

    origin: str
    """Which file, and which of its images."""
    pages: Sequence[PageRecord]
    likeliest: Sequence[PageRecord]
    """The pages to report if no mark decides."""
    readings: list[Reading]
    pictures: Sequence[Picture]
    """One for each canvas that is worth showing, the finest last."""
    warp: Warp
    is_mirrored: bool
    """Whether `warp` leads to the image's mirror image."""
    image_size: tuple[int, int]
    footprint: Pixels
    shown: Pixels
    """The cells of the page whose ink is in the image."""
    least_figure_scale: float
    """No figure with fewer pixels than this, for each of the first canvas's, has such detail."""

    def shares_a_place_with(self, other: "Seen") -> bool:
        """Say whether, in one image, most of either page lies on the other."""
        smaller = min(self.footprint.sum(), other.footprint.sum())
        shared = np.sum(self.footprint & other.footprint)
        return self.origin == other.origin and bool(shared >= smaller / 2)


@dataclass
class Examination:
    """All that is read of one leak, which may be many images."""

    installation: Installation
    index: PageIndex
    hints: Hints = field(default_factory=Hints)
    keeps_pictures: bool = False
    seen: list[Seen] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)
    reopeners: dict[str, Callable[[], Pixels]] = field(default_factory=dict)
    """How to read each image again, by its origin. A leak can have too many to keep."""
    resembled: PageRecord | None = None
    issued: dict[str, list[Copy]] = field(default_factory=dict)

    def add(self, pixels: Pixels, origin: str) -> None:
        leak = Leak(pixels)
        self.origins.append(origin)
        corners = self.hints.corners_in(leak.width, leak.height)
        located = locate(leak, self.index, corners)
        sightings, self.resembled = located.sightings, self.resembled or located.resembled
        if self.hints.page and not any(sighting.is_likeliest for sighting in sightings):
            corners = next(outlines(leak.grey)) if corners is None else corners
            sightings += taken_on_trust(leak, corners, self.index.everything())
        self.read(sightings, origin)

    def read(self, sightings: Sequence[Sighting], origin: str) -> None:
        installation = self.installation
        documents = {page.document for sighting in sightings for page in sighting.pages}
        self.issued |= installation.ledger.issued(documents - self.issued.keys())
        for sighting in sightings:
            views = list(rectified(sighting, installation.store))
            readings = [
                r
                for view in views
                for r in read(sighting.pages, view, self.issued, installation.engines)
            ]
            pictures = pictures_of(sighting, views) if self.keeps_pictures else []
            likeliest = sighting.entry.pages if sighting.is_likeliest else ()
            leak = sighting.leak
            self.seen.append(
                Seen(
                    origin,
                    sighting.pages,
                    likeliest,
                    readings,
                    pictures,
                    sighting.alignment.warp,
                    leak.is_mirrored,
                    (leak.width, leak.height),
                    sighting.footprint,
                    *_shown_in(views),
                )
            )

    def scores(self) -> Scores:
        readings = (reading for seen in self.seen for reading in seen.readings)
        return score_copies(readings, self.issued, self.installation.keys)


def _shown_in(views: Sequence[Rectified]) -> tuple[Pixels, float]:
    if not views:
        return np.zeros((GRID, GRID), bool), 0
    view = views[0]
    size = view.canvas.size[0] // 4, view.canvas.size[1] // 4  # coarse enough for a distant photo
    images = view.straightened, view.unmarked, view.in_view
    shown = Comparison.of(*images, size).shown
    return shown, least_figure_scale(*images, grown(shown))
