"""An earlier page as it lies on a later one, and whose marks it has brought along."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.tiles import TILE
from screennet.imaging.warps import Leak, Warp
from screennet.installation.ledger import Copy, PageRecord
from screennet.installation.ledger.lineage import GRID, Placement, Reuse
from screennet.installation.opening import Installation
from screennet.installation.references import load_image
from screennet.tracing.lineage.cells import centres, grown
from screennet.tracing.lineage.placing import moved, warp_between, warp_of
from screennet.tracing.lineage.reading import readings_at, scores_of
from screennet.tracing.score import Scores

# The score at which a later reference counts as having a copy's mark. It can be low: few copies are
# tried, and a mistake can only keep a copy from being named.
IN_THE_REFERENCE = 4.5
# From this size up, a later reference keeps as much of a figure's mark as any photo of it has.
FULLY_READ_SCALE = 0.45
# The same for a figure that may be text, whose leak can be sharper than any photo of a picture.
FULLY_READ_TEXT_SCALE = 0.7
# A figure with fewer pixels than this, for each of a canvas's, has too little mark to name a copy.
# Read at their known places, whole training scans scored up to 4.9 at 0.07, and 10.7 at 0.1.
LEAST_MARKED_SCALE = 0.06
# A figure is upright, or on its side, if its lines rise by less than this.
UPRIGHT_SLOPE = 0.05
# A figure is flat if a stretch and a turn put most of its cells this near their places.
FLAT_WITHIN_CELLS = 0.1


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

    @property
    def beyond(self) -> Pixels:
        """The cells of the earlier page that lie well outside what the later one holds.

        Around an excerpt, many lone cells are doubtful, and so count as held. They may be where a
        photo of bent paper fits badly. If the excerpt was pasted flat, they are not a part of it.
        """
        solid = grown(~grown(~self.held))
        return ~self.held & ~grown(grown(solid if self._is_flat_in(solid) else self.held))

    def _is_flat_in(self, cells: Pixels) -> bool:
        if not (self.placement and self.placement.is_exact and cells.any()):
            return False
        on_later = np.column_stack([self.on_later(cells), np.ones(cells.sum())])
        misses = on_later @ np.linalg.lstsq(on_later, centres(cells))[0] - centres(cells)
        return bool(np.median(np.linalg.norm(misses, axis=1)) < FLAT_WITHIN_CELLS / GRID)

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

    @property
    def upright_scales(self) -> Floats | None:
        """The most that `own_scale` is anywhere, across and down. None if the figure is askew."""
        if not (self.placement and self.placement.is_exact and self.held.any()):
            return None
        pixels = np.dstack(warp_of(self.placement).grid((GRID, GRID)))
        pixels = pixels * (self.later.width, self.later.height)
        steps = np.abs([np.gradient(pixels, axis=axis)[self.held] for axis in (1, 0)])
        if np.any(steps.min(axis=2) > UPRIGHT_SLOPE * steps.max(axis=2)):
            return None
        return np.asarray(steps.max(axis=(1, 2)) * GRID / self.earlier.references[0].canvas.size)

    def on_later(self, cells: Pixels) -> Floats:
        """Return (n, 2): where some cells of the earlier page lie on the later one."""
        warp = warp_of(self.placement) if self.placement else Warp(np.eye(3))
        return self._flipped(moved(warp, cells))

    def facing_later(self, image: Leak) -> Leak:
        """Mirror an image, or make it negative, as the later page did to the earlier one."""
        if self.placement and self.placement.is_negative:
            image = Leak(cv2.bitwise_not(image.pixels), is_mirrored=image.is_mirrored)
        return image.mirrored if self.is_mirrored else image

    def warp_from_later(self, onward: Warp, cells: Pixels) -> Warp | None:
        """Turn a warp from the earlier page, right in some cells, into one from the later.

        No warp can mirror, so the new one leads to the image as `facing_later` gives it.
        """
        if not self.placement:
            return None
        cells = cells & self.held
        source = self.on_later(cells)
        flat = warp_between(source, self._flipped(moved(onward, cells)))
        if not flat or not (onward.is_bent or onward.inverted is not None):
            return flat
        back = warp_between(self.on_later(self.held), centres(self.held))
        return onward.after(back, flat) if back and not self.is_mirrored else None

    def drawn_on_later(self, image: Leak, size: tuple[int, int]) -> Pixels:
        """Draw an image of the earlier page, as `facing_later` gives it, in the figure's place."""
        back = self.warp_from_later(Warp(np.eye(3)), self.held) or Warp(np.eye(3))
        return image.rectify(back, size, colour=True)[0]

    @property
    def is_mirrored(self) -> bool:
        return bool(self.placement and self.placement.is_mirrored)

    def _flipped(self, points: Floats) -> Floats:
        return points * (-1, 1) + (1, 0) if self.is_mirrored else points

    def marks_in_reference(self, copies: Sequence[Copy], installation: Installation) -> Scores:
        """Score the earlier document's copies on the later reference, as if that had leaked."""
        if not self.placement:
            return scores_of(copies, [], installation)
        image = self.facing_later(Leak(load_image(installation.store, self.later.references[-1])))
        warp = warp_of(self.placement)
        readings = readings_at(installation, self.earlier, copies, image, warp, self.held)
        return scores_of(copies, readings, installation)

    @property
    def would_show_a_mark(self) -> bool:
        """Whether the later reference, if it has no copy's mark, proves that the page has none."""
        is_exact = bool(self.placement and self.placement.is_exact)
        if self.later.typesetting:  # its copies can be sharper than the page was drawn
            least = FULLY_READ_TEXT_SCALE if self.earlier.typesetting else FULLY_READ_SCALE
            return is_exact and self.scale >= least
        return is_exact and self.scale >= min(FULLY_READ_SCALE, 0.9 * self.own_scale)

    def as_reuse(self, copy: Copy | None) -> Reuse:
        earlier, later = self.earlier, self.later
        where = later.document, later.number, later.width, later.height
        return Reuse(
            earlier.document, earlier.number, copy.id if copy else None, *where, self.placement
        )


def least_scale_on(later: PageRecord, detail: float) -> float:
    """Return the scale of the smallest figure that could give a leak with this much detail.

    The later page may have more pixels than its reference, and its copies then have too.
    """
    width, height = later.references[-1].canvas.size
    finer = math.sqrt(later.width * later.height / (width * height))
    return max(detail, LEAST_MARKED_SCALE) / finer
