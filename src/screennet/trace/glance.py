"""A quick look for marked pages in an image, from features that were found in any case."""

from screennet.arrays import Pixels
from screennet.mark.canvas import as_grey, halved
from screennet.trace.align import align
from screennet.trace.features import Features
from screennet.trace.index import PageIndex
from screennet.trace.match import match
from screennet.trace.rectify import Leak

# The strongest features find a whole page. In a crop, those are finer than the reference's, and
# the largest find it.
STRONGEST, LARGEST, MIRRORED = 1560, 1200, 300
SHORTLIST = 3
# Below these, a fit is two pages in one typeface.
LEAST_INLIERS = 12
LEAST_CORRELATION = 0.5
# `align` draws the image at half a canvas.
LEAST_SIDE = 1000


def may_show_a_page(pixels: Pixels, features: Features, index: PageIndex) -> bool:
    """Say whether some reference lines up with an image, or with its mirror image."""
    by_size, leak = features.by_size(), None
    views = (
        (features.only(slice(STRONGEST)), SHORTLIST, False),
        (by_size.only(slice(LARGEST)), SHORTLIST, False),
        (by_size.only(slice(MIRRORED)).mirrored(), 1, True),
    )
    for view, count, is_mirrored in views:
        for entry in index.shortlist(view, count):
            for found in match(entry.features, view, repeats=False):
                if found.inliers < LEAST_INLIERS:
                    continue
                leak = leak or Leak(halved(as_grey(pixels), (LEAST_SIDE, LEAST_SIDE)))
                fit = align(leak.mirrored if is_mirrored else leak, entry.image(), found.homography)
                if fit and fit.correlation >= LEAST_CORRELATION:
                    return True
    return False
