"""Placing one page that is known to be in a photo, with no index."""

from screennet.imaging.arrays import Pixels
from screennet.imaging.warps import Leak
from screennet.index.features import describe_reference
from screennet.marks.canvas import Canvas
from screennet.tracing.locate.align import Alignment, align
from screennet.tracing.locate.bent_pages import BentFits
from screennet.tracing.locate.match import match
from screennet.tracing.locate.outline import outlines, turns_of
from screennet.tracing.locate.sighting import CERTAIN, FOUND, WORTH_READING
from screennet.tracing.locate.views import views_of


def place_of(leak: Leak, image: Pixels, canvas: Canvas, aspect: float) -> Alignment | None:
    """Return where a leak shows one known page, given its canvas image and its own shape."""
    features = describe_reference(image, canvas, aspect)
    fits: list[Alignment | None] = []
    for view in views_of(leak):
        bent = BentFits(leak, view)
        for seed in match(features, view, repeats=False):
            flat = align(leak, image, seed.homography)
            fits += [flat, bent.better_than(flat, features, image, seed)]
        if any(fit and fit.correlation >= CERTAIN for fit in fits):
            break
    if features.are_sparse or not any(fit and fit.correlation >= FOUND for fit in fits):
        turns = (turn for corners in outlines(leak.grey) for turn in turns_of(corners))
        fits += [align(leak, image, turn, trusted=True) for turn in turns]
    best = max(filter(None, fits), key=lambda fit: fit.correlation, default=None)
    return best if best and best.correlation >= WORTH_READING else None
