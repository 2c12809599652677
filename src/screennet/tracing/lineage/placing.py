"""Turning proposals into exact placements of an earlier page on a later one."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, resize
from screennet.imaging.warps import POWERS, Leak, Warp
from screennet.installation.ledger.lineage import GRID, Placement
from screennet.tracing.lineage.cells import Comparison, centres, grown, hull_of
from screennet.tracing.lineage.proposals import Proposal
from screennet.tracing.locate.align import align

# Lines of other words in the same places reach about 0.45.
LEAST_CORRELATION = 0.55
# `align` starts at a quarter of this, where it needs some edges to hold on to.
LEAST_ALIGNED_SCALE = 0.25
# Other words in one typeface, on lines in the same places, can give fewer.
INLIERS_WITHOUT_ALIGNMENT = 16
# Two placements are one if they put a point this close, as a share of the earlier page.
SAME_PLACE = 0.012
# A figure is of the whole page if it lacks less than this share of it.
WHOLE_BUT_FOR = 0.1
ECHO_SHARE = 0.8
# The cost of a bend's terms, against squared misses. It keeps a small figure's fit from straying.
BEND_COST = 1e-3
_MIRROR = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]])


def placements(earlier: Pixels, later: Pixels, proposals: Sequence[Proposal]) -> list[Placement]:
    """Check proposals, the best first, for one pair of canvas images."""
    earlier, on = as_grey(earlier), Leak(as_grey(later))
    plain = [one for one in proposals if np.linalg.det(one.homography) > 0]
    mirrored = [
        replace(one, homography=_MIRROR @ one.homography)
        for one in proposals
        if np.linalg.det(one.homography) < 0
    ]
    in_mirror = _placements_on(on.mirrored, earlier, mirrored) if mirrored else []
    found = _placements_on(on, earlier, plain) + [replace(x, is_mirrored=True) for x in in_mirror]
    return _without_echoes(found, earlier, on) if len(found) > 1 else found


def _without_echoes(found: Sequence[Placement], earlier: Pixels, later: Leak) -> list[Placement]:
    """A ruled table also fits its own figure shifted, turned or mirrored. Drop those fits.

    They are known by lying where a better fit of the whole page already explains the later one.
    """

    def cells_that_agree(one: Placement) -> Pixels:
        return compared(earlier, later.mirrored if one.is_mirrored else later, warp_of(one)).same

    def on_later(one: Placement, cells: Pixels) -> Pixels:
        points = moved(warp_of(one), cells)
        x, y = np.clip(points * 2 * GRID, 0, 2 * GRID - 1).astype(int).T
        area = np.zeros((2 * GRID, 2 * GRID), bool)
        area[y, x] = True
        return area[:, ::-1] if one.is_mirrored else area

    kept, explained = [], np.zeros((2 * GRID, 2 * GRID), bool)
    agreeing = [(one, cells_that_agree(one)) for one in found]
    for one, cells in sorted(agreeing, key=lambda pair: -pair[1].sum()):
        area = on_later(one, cells)
        if np.sum(area & explained) > ECHO_SHARE * area.sum():
            continue
        kept.append(one)
        if one.is_exact and one.absent.mean() < WHOLE_BUT_FOR:
            explained |= grown(area)
    return kept


def _placements_on(on: Leak, earlier: Pixels, proposals: Sequence[Proposal]) -> list[Placement]:
    found: list[Placement] = []
    tried: list[Warp] = []
    for proposal in proposals:
        guess = Warp(proposal.homography)
        if not any(_are_alike(guess, other, proposal.points) for other in tried):
            new = _placement_of(proposal, earlier, on)
            if new and not any(_are_alike(warp_of(new), x, proposal.points) for x in tried):
                found.append(new)
            tried += [guess, warp_of(new)] if new else [guess]
    firm = [warp_of(one) for one in found if one.is_exact]
    return [one for one in found if one.is_exact or not any(_lies_on(one, warp) for warp in firm)]


def placed(earlier: Pixels, later: Leak, homography: Floats, cells: Pixels) -> Placement | None:
    """Fit some cells of the earlier page, and then all of it that the later page holds."""
    warp, is_exact = Warp(homography), False
    for _ in range(2):
        if fit := _aligned(earlier, later, flattened(warp, cells), cells):
            warp, is_exact = fit, True
        comparison = compared(earlier, later, warp)
        if not comparison.same.any():
            return None
        cells = comparison.shown
    return Placement(warp.homography, warp.bend, comparison.absent, is_exact)


def compared(page: Pixels, leak: Leak, warp: Warp) -> Comparison:
    """Compare at the resolution that the leak has of the page, up to half of the canvas."""
    scale = min(max(scale_on(leak, warp, page), 0.05), 0.5)
    size = round(page.shape[1] * scale), round(page.shape[0] * scale)
    seen, in_view = leak.rectify(warp, size, colour=False)
    return Comparison.of(seen, page, in_view, size)


def warp_of(placement: Placement) -> Warp:
    return Warp(placement.homography, placement.bend)


def scale_on(leak: Leak, warp: Warp, page: Pixels) -> float:
    """Return how many of the leak's pixels a pixel of the page spans."""
    return math.sqrt(math.prod(leak.scales(warp, page.shape[1::-1]) or (0, 0)))


def moved(warp: Warp, cells: Pixels) -> Floats:
    """Return (n, 2): where a warp puts the middle of each of some cells."""
    return np.asarray(np.dstack(warp.grid((GRID, GRID)))[cells], np.float64)


def flattened(warp: Warp, cells: Pixels) -> Floats:
    """Return the homography that is nearest to a warp in some cells."""
    fit = warp_between(centres(cells), moved(warp, cells)) if warp.bend.any() else None
    return (fit or warp).homography


def warp_between(source: Floats, target: Floats) -> Warp | None:
    """Return the warp that takes points to others, or None if they are too few to say."""
    homography = cv2.findHomography(source, target)[0] if len(source) >= 4 else None
    if homography is None:
        return None
    shifts = cv2.perspectiveTransform(target[None], np.linalg.pinv(homography))[0] - source
    x, y = (2 * source - 1).T
    basis = np.stack([x**i * y**j for i, j in POWERS], axis=1)
    bend = np.linalg.solve(basis.T @ basis + BEND_COST * np.eye(len(POWERS)), basis.T @ shifts)
    return Warp(homography, bend)


def _aligned(page: Pixels, leak: Leak, homography: Floats, cells: Pixels) -> Warp | None:
    """Align only some cells of a page: the rest is blurred until it has no edges."""
    scale = min(max(2 * scale_on(leak, Warp(homography), page), LEAST_ALIGNED_SCALE), 1)
    size = round(page.shape[1] * scale), round(page.shape[0] * scale)
    weights = cv2.resize(cv2.blur(cells.astype(np.float32), (2, 2)), size)
    blurred = cv2.resize(cv2.blur(resize(page, (GRID // 2, GRID // 2)), (3, 3)), size)
    fit = align(
        leak, cv2.blendLinear(resize(page, size), blurred, weights, 1 - weights), homography
    )
    return fit.warp if fit and fit.correlation >= LEAST_CORRELATION else None


def _placement_of(proposal: Proposal, earlier: Pixels, later: Leak) -> Placement | None:
    guess, cells = Warp(proposal.homography), hull_of(proposal.points)
    if proposal.is_checked:  # too small to gain by aligning
        return Placement(guess.homography, guess.bend, ~cells, is_exact=True)
    found = placed(earlier, later, guess.homography, cells)
    if found is None or found.is_exact:
        return found
    # A true figure fails to align only if it is tiny or badly bent.
    is_tiny = scale_on(later, guess, earlier) < LEAST_ALIGNED_SCALE
    may_be_bent = not proposal.is_flat and len(proposal.points) >= INLIERS_WITHOUT_ALIGNMENT
    return found if is_tiny or may_be_bent else None


def _are_alike(one: Warp, other: Warp, points: Floats) -> bool:
    cells = hull_of(points)
    back = np.linalg.pinv(other.homography)
    a, b = (cv2.perspectiveTransform(moved(warp, cells)[None], back)[0] for warp in (one, other))
    return bool(np.median(np.linalg.norm(a - b, axis=1)) < SAME_PLACE)


def _lies_on(placement: Placement, other: Warp) -> bool:
    """Say whether what a placement holds is, on the later page, mostly where another one is."""
    points = moved(warp_of(placement), ~placement.absent)
    back = cv2.perspectiveTransform(points[None], np.linalg.pinv(other.homography))[0]
    return bool(np.mean(np.all(np.abs(back - 0.5) < 0.5, axis=1)) > 0.5)
