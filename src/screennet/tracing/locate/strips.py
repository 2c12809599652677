"""Placing a strip of a line or two, cut from a screenshot.

Its features lie in a row, which cannot fix a homography. But it is upright and evenly scaled, so
two pairs place it, and a few more confirm that.
"""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import faiss
import numpy as np

from screennet.imaging.arrays import Floats
from screennet.imaging.warps import Leak
from screennet.index.features import Features, describe
from screennet.tracing.locate.match import Match

# A leak that is this many times as wide as it is high is a strip.
LEAST_ELONGATION = 5
# Its features are found at these widths. A page's own are found at about 600.
WIDTHS = (700, 1200)
MOST_FEATURES = 600
# SIFT finds nothing near an image's edge, so the strip gets this much more of its ground.
MARGIN = 16

CANDIDATES = 4
MOST_PAIRS = 300
# In turns, octaves and pixels of the page's features.
TURN_SLACK = 0.05
OCTAVE_SLACK = 0.4
INLIER_PX = 1.5
LEAST_APART = 15
LEAST_INLIERS = 4


def is_strip(leak: Leak) -> bool:
    return bool(leak.width >= LEAST_ELONGATION * leak.height)


def strip_views(leak: Leak) -> Iterator[Features]:
    """Yield views whose points are shares of the leak, as any other view's are."""
    for width in WIDTHS:
        scale = width / leak.width
        margin = round(MARGIN / scale)
        ground = [float(np.median(leak.grey))]
        padded = cv2.copyMakeBorder(
            leak.grey, margin, margin, 0, 0, cv2.BORDER_CONSTANT, None, ground
        )
        aspect, taller = leak.width / len(padded), len(padded) / leak.height
        view = describe(padded, width**2 / aspect, aspect, MOST_FEATURES)
        points = (view.points - (0, 0.5)) * (1, taller) + (0, 0.5)
        yield replace(view, size=view.size / (1, taller), points=points)


def match_upright(page: Features, strip: Features) -> list[Match]:
    """Return the best place for a strip on a page, if there is one."""
    if min(len(page), len(strip)) < CANDIDATES:
        return []
    bits, nearest = faiss.knn_hamming(strip.signatures, page.signatures, CANDIDATES)
    octaves, turns = np.moveaxis(strip.shapes[:, None] - page.shapes[nearest], -1, 0)
    rows, ranks = np.nonzero(np.abs((turns + 0.5) % 1 - 0.5) < TURN_SLACK)
    best = np.argsort(bits[rows, ranks], kind="stable")
    source = (page.points * page.size @ [1, 1j])[nearest[rows, ranks]]
    # SIFT repeats a point for each of its directions, and these must not count twice.
    best = best[np.sort(np.unique(source[best], return_index=True)[1])][:MOST_PAIRS]
    source, octaves = source[best], octaves[rows, ranks][best]
    target = (strip.points * strip.size @ [1, 1j])[rows[best]]

    on_page, in_strip = source - source[:, None], target - target[:, None]
    scales = in_strip.real / np.maximum(on_page.real, LEAST_APART)
    expected = np.log2(np.maximum(scales, 1e-3))
    agree = (on_page.real > LEAST_APART) & (np.abs(expected - octaves) < OCTAVE_SLACK)
    agree &= np.abs(expected - octaves[:, None]) < OCTAVE_SLACK
    agree &= np.abs(in_strip.imag - scales * on_page.imag) < INLIER_PX * scales
    first, second = np.nonzero(agree)
    if not len(first):
        return []
    scale = scales[first, second][:, None]
    inliers = np.abs(in_strip[first] / scale - on_page[first]) < INLIER_PX
    inliers &= np.abs(np.log2(scale) - octaves) < OCTAVE_SLACK
    chosen = inliers[inliers.sum(axis=1).argmax()]
    if chosen.sum() < LEAST_INLIERS:
        return []
    source, target = source[chosen], target[chosen]
    ends = (
        np.column_stack([z.real, z.imag]) / x.size for z, x in ((source, page), (target, strip))
    )
    # None counts as unique: a line may well occur again, here or on another page.
    return [Match(_homography(source, target, page, strip), len(source), 0, *ends)]


def _homography(source: Floats, target: Floats, page: Features, strip: Features) -> Floats:
    """Fit a scale and a shift to points given as complex numbers."""
    centred = source - source.mean()
    scale = np.vdot(centred, target).real / np.vdot(centred, centred).real
    shift = target.mean() - scale * source.mean()
    in_pixels = np.array([[scale, 0, shift.real], [0, scale, shift.imag], [0, 0, 1]])
    return np.asarray(np.diag([*(1 / strip.size), 1]) @ in_pixels @ np.diag([*page.size, 1]))
