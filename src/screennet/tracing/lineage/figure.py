"""An earlier page as it lies on a later one, and whose marks it has brought along."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from screennet.imaging.arrays import Pixels
from screennet.imaging.tiles import TILE
from screennet.imaging.warps import Leak, Warp
from screennet.installation.ledger import Copy, PageRecord
from screennet.installation.ledger.lineage import GRID, Placement, Reuse
from screennet.installation.opening import Installation
from screennet.installation.references import load_image
from screennet.tracing.lineage.cells import centres
from screennet.tracing.lineage.placing import moved, warp_between, warp_of
from screennet.tracing.lineage.reading import readings_at, scores_of
from screennet.tracing.score import Scores

# The score at which a later reference counts as having a copy's mark. It can be low: few copies are
# tried, and a mistake can only keep a copy from being named.
IN_THE_REFERENCE = 4.5
# From this size up, a later reference keeps as much of a figure's mark as any photo of it has.
FULLY_READ_SCALE = 0.45


@dataclass(frozen=True, eq=False)
class Figure:
    """It may be an excerpt, or fill the later page."""

    earlier: PageRecord
    later: PageRecord
    placement: Placement | None
    is_purged: bool = False
    """Whether the later page's references are gone, so that only their canvases are known."""

    @property
    def held(self) -> Pixels:
        """The cells of the earlier page that the later one may hold."""
        return ~self.placement.absent if self.placement else np.ones((GRID, GRID), bool)

    @cached_property
    def share(self) -> float:
        """The share of the later page that the whole earlier page would cover, at this size."""
        if not self.placement:
            return math.inf
        source, target = centres(self.held), moved(warp_of(self.placement), self.held)
        linear = np.linalg.lstsq(source - source.mean(axis=0), target - target.mean(axis=0))[0]
        return float(abs(np.linalg.det(linear)))

    @property
    def scale(self) -> float:
        """Pixels of the later page's finest canvas, for each of the earlier page's first."""
        tiles = self.later.references[-1].canvas.tiles / self.earlier.references[0].canvas.tiles
        return math.sqrt(self.share * tiles)

    @property
    def own_scale(self) -> float:
        """The later page's own pixels, for each pixel of the earlier page's first canvas."""
        pixels = self.share * self.later.width * self.later.height
        return math.sqrt(pixels / self.earlier.references[0].canvas.tiles) / TILE

    def warp_from_later(self, onward: Warp, cells: Pixels) -> Warp | None:
        """Turn a warp from the earlier page, right in some cells, into one from the later.

        No warp can mirror, so a mirrored figure has none.
        """
        if not self.placement or self.placement.is_mirrored:
            return None
        cells = cells & self.held
        return warp_between(moved(warp_of(self.placement), cells), moved(onward, cells))

    def marks_in_reference(self, copies: Sequence[Copy], installation: Installation) -> Scores:
        """Score the earlier document's copies on the later reference, as if that had leaked."""
        if not self.placement:
            return scores_of(copies, [], installation)
        image = Leak(load_image(installation.store, self.later.references[-1]))
        image = image.mirrored if self.placement.is_mirrored else image
        warp = warp_of(self.placement)
        readings = readings_at(installation, self.earlier, copies, image, warp, self.held)
        return scores_of(copies, readings, installation)

    @property
    def would_show_a_mark(self) -> bool:
        """Whether the later reference, if it has no copy's mark, proves that the page has none."""
        is_exact = bool(self.placement and self.placement.is_exact)
        return is_exact and self.scale >= min(FULLY_READ_SCALE, 0.9 * self.own_scale)

    def as_reuse(self, copy: Copy | None) -> Reuse:
        earlier, later = self.earlier, self.later
        where = later.document, later.number, later.width, later.height
        return Reuse(
            earlier.document, earlier.number, copy.id if copy else None, *where, self.placement
        )
