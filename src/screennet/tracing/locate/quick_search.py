"""A quick look for marked pages in an image, from features that were found in any case."""

from collections.abc import Iterator

from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey, halved
from screennet.imaging.warps import Leak
from screennet.index.features import FEATURES_PER_TILE, PIXELS_PER_TILE, Features, describe
from screennet.index.page_index import PageIndex
from screennet.index.postings import worth_indexing
from screennet.marks.canvas import TILES_PER_PAGE
from screennet.tracing.locate.align import align
from screennet.tracing.locate.match import match

# How many features each look-up has, and under how many keys it seeks each. Only the smallest of a
# page's features can find a figure that was pasted into it.
AS_IT_IS, MIRRORED, SQUASHED, PROBES = 4000, 420, 1500, 3
# A large index is given fewer keys, and then fewer features. A look-up has at most MOST_KEYS over
# all segments, and KEYS_AMONG_A_MILLION in inverse proportion to the size of the index.
MOST_KEYS, KEYS_AMONG_A_MILLION, LEAST_KEYS = 30_000, 150, 60
# A reference keeps about this many.
STRONGEST = TILES_PER_PAGE * FEATURES_PER_TILE
SHORTLIST = 3
# A page with less support than this is not worth matching.
LEAST_SUPPORT = 30
# An image that is this far from the shape of an upright sheet may be one that was squashed.
UPRIGHT, MOST_STRETCH = 0.74, 1.3
# Below these, a fit is two pages in one typeface.
LEAST_INLIERS = 12
LEAST_CORRELATION = 0.5
# `align` draws the image at half a canvas.
LEAST_SIDE = 1000


def may_show_a_page(
    pixels: Pixels, features: Features, index: PageIndex, part_of: str = ""
) -> bool:
    """Say whether some reference lines up with an image, or with its mirror image.

    If the image is `part_of` a document, that one's pages are passed over. No file can hold a copy
    of itself, and a book's pages often line up with each other.
    """
    leak = None
    most = min(MOST_KEYS // len(index.segments), KEYS_AMONG_A_MILLION * 10**6 // len(index))
    for view, count, is_mirrored in _views(pixels, features):
        keys = max(LEAST_KEYS, most // 3 if is_mirrored else most)
        queries = _likeliest(view, min(count, keys))
        votes = index.votes(queries, min(PROBES, keys // max(len(queries), 1)))
        for entry in index.entries(votes.entries[votes.supports >= LEAST_SUPPORT][:SHORTLIST]):
            if all(page.document == part_of for page in entry.pages):
                continue
            for found in match(entry.features, view, repeats=False):
                if found.inliers < LEAST_INLIERS:
                    continue
                leak = leak or Leak(halved(as_grey(pixels), (LEAST_SIDE, LEAST_SIDE)))
                fit = align(leak.mirrored if is_mirrored else leak, entry.image(), found.homography)
                if fit and fit.correlation >= LEAST_CORRELATION:
                    return True
    return False


def _likeliest(view: Features, count: int) -> Features:
    """Return the features that are likeliest to have a posting, if the page was marked."""
    return worth_indexing(view.only(slice(max(STRONGEST, 2 * count))), count)


def _views(pixels: Pixels, features: Features) -> Iterator[tuple[Features, int, bool]]:
    yield features, AS_IT_IS, False
    yield features.only(slice(STRONGEST)).mirrored(), MIRRORED, True
    aspect, area = pixels.shape[1] / pixels.shape[0], TILES_PER_PAGE * PIXELS_PER_TILE
    if not UPRIGHT / MOST_STRETCH < aspect < UPRIGHT * MOST_STRETCH:
        yield describe(pixels, area, UPRIGHT, None, quick=True), SQUASHED, False
    if aspect >= MOST_STRETCH / UPRIGHT:  # it may be a sheet on its side
        yield describe(pixels, area, 1 / UPRIGHT, None, quick=True), SQUASHED, False
