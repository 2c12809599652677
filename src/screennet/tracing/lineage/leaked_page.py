"""One page in one image of a leak. What is slow to learn of it is worked out only when needed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.warps import Leak
from screennet.installation.ledger import PageRecord
from screennet.installation.private_store import PrivateStore
from screennet.installation.references import load_grey
from screennet.tracing.lineage.cells import centres, grown, hull_of
from screennet.tracing.lineage.detail import Detail
from screennet.tracing.lineage.placing import moved
from screennet.tracing.read.readings import Reading
from screennet.tracing.seen import Seen

# A page that is smaller than its canvas was enlarged for its reference. A figure of its full size
# is enlarged in the same way, and the patterns that this leaves would pass for finer detail.
MOST_OF_OWN_DETAIL = 0.9
# Knowing a figure's rows and columns rules out figures up to about this much larger.
UPRIGHT_GAIN = 1.35
# A photo taken by hand is turned by less than this, about six degrees.
HAND_HELD_SLOPE = 0.1


@dataclass(frozen=True, eq=False)
class LeakedPage:
    seen: Seen
    page: PageRecord
    store: PrivateStore
    open_image: Callable[[str], Leak]
    """Given an image's origin."""

    @property
    def leak(self) -> Leak:
        """The image that `seen.warp` leads to."""
        leak = self.open_image(self.seen.origin)
        return leak.mirrored if self.seen.is_mirrored else leak

    @property
    def readings(self) -> list[Reading]:
        own = self.page.document, self.page.number
        return [x for x in self.seen.readings if (x.place.document, x.place.page) == own]

    def reference(self) -> Pixels:
        return load_grey(self.store, self.page.references[0])

    def straightened(self) -> tuple[Pixels, Pixels]:
        """Return the leak in grey on the page's canvas, and a mask of the part in view."""
        return self.leak.rectify(self.seen.warp, self.page.references[0].canvas.size, colour=False)

    @cached_property
    def least_figure_scale(self) -> float:
        """The pixels that a figure needs, for each of the page's canvas, to give this detail."""
        return min(self._detail().least_scale, self._most_scale)

    def is_finer_than(self, scale: float, upright_scales: Floats | None) -> bool:
        """Say whether it has detail that a figure cannot hold. The scales are as in `Figure`."""
        if scale < self.least_figure_scale:
            return True
        is_near = scale < min(UPRIGHT_GAIN * self.least_figure_scale, self._most_scale)
        return is_near and upright_scales is not None and self._detail().is_beyond(upright_scales)

    @property
    def canvas_pixels_shown(self) -> float:
        share = hull_of(centres(self.seen.shown)).mean()
        return float(share * math.prod(self.page.references[0].canvas.size))

    def _detail(self) -> Detail:
        """It is not kept, since it is large and a leak can have many pages."""
        straightened, in_view = self.straightened()
        return Detail(straightened, self.reference(), in_view, grown(self.seen.shown))

    @property
    def _most_scale(self) -> float:
        canvas_pixels = math.prod(self.page.references[0].canvas.size)
        return MOST_OF_OWN_DETAIL * math.sqrt(self.page.width * self.page.height / canvas_pixels)

    @cached_property
    def shape(self) -> Floats:
        """(2, 2): how the page is turned and stretched in `leak`. Its determinant is 1."""
        cells = grown(self.seen.shown)
        source = centres(cells) * (self.page.width, self.page.height)
        target = moved(self.seen.warp, cells) * self.seen.image_size
        linear = np.linalg.lstsq(source - source.mean(axis=0), target - target.mean(axis=0))[0].T
        determinant = np.linalg.det(linear)
        return np.asarray(linear / np.sqrt(determinant) if determinant > 0 else np.eye(2))

    @property
    def is_askew(self) -> bool:
        """Whether both of the page's axes are far from the image's, as a quarter turn's are not."""
        slopes = np.abs(self.shape).min(axis=0) / np.abs(self.shape).max(axis=0)
        return bool(slopes.min() > HAND_HELD_SLOPE)

    @property
    def stretch(self) -> float:
        """How many times more the page is enlarged one way than the other."""
        return float(np.linalg.cond(self.shape))
