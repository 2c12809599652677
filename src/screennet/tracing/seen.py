"""What is kept of one page in one image of a leak, once it has been read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from screennet.imaging.arrays import Pixels
from screennet.imaging.warps import Warp
from screennet.installation.ledger import PageRecord
from screennet.installation.ledger.lineage import GRID
from screennet.marks.rectified import Rectified
from screennet.tracing.lineage.cells import Comparison
from screennet.tracing.locate.sighting import Sighting
from screennet.tracing.picture import Picture
from screennet.tracing.read.readings import Reading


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
    """A coarse mask of where the page lies in the image."""
    shown: Pixels
    """The cells of the page whose ink is in the image."""

    @classmethod
    def of(
        cls,
        origin: str,
        sighting: Sighting,
        views: Sequence[Rectified],
        readings: list[Reading],
        pictures: Sequence[Picture],
    ) -> "Seen":
        leak = sighting.leak
        return cls(
            origin=origin,
            pages=sighting.pages,
            likeliest=sighting.entry.pages if sighting.is_likeliest else (),
            readings=readings,
            pictures=pictures,
            warp=sighting.alignment.warp,
            is_mirrored=leak.is_mirrored,
            image_size=(leak.width, leak.height),
            footprint=sighting.footprint,
            shown=_shown_in(views),
        )

    def shares_a_place_with(self, other: "Seen") -> bool:
        """Say whether, in one image, most of either page lies on the other."""
        smaller = min(self.footprint.sum(), other.footprint.sum())
        shared = np.sum(self.footprint & other.footprint)
        return self.origin == other.origin and bool(shared >= smaller / 2)


def _shown_in(views: Sequence[Rectified]) -> Pixels:
    if not views:
        return np.zeros((GRID, GRID), bool)
    view = views[0]
    size = view.canvas.size[0] // 4, view.canvas.size[1] // 4  # coarse enough for a distant photo
    return Comparison.of(view.straightened, view.unmarked, view.in_view, size).shown
