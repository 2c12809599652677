"""Refining a first homography to a fraction of a pixel, and checking it against the reference."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, resize
from screennet.imaging.warps import POWERS, Leak, Warp

# Each pass: how many times smaller than the canvas it works, and its Gauss-Newton steps.
PASSES = ((4, 10), (2, 6))
ROUGH_PASSES = ((20, 15), (10, 15))
# A fit this poor after the first pass is another page.
HOPELESS_CORRELATION = 0.2
# Contrast below this many levels is noise, and is not boosted like ink.
FAINT_LEVELS = 3
EDGE_POINTS = 12_000
# A coarse pass is left out if the view is thinner than this there, as a strip of two lines is.
THINNEST_VIEW = np.ones((15, 15), np.uint8)
# The side of the parts of a page that are checked for shifts of their own, in the pass's pixels.
PART = 48
# The page is slid by about a word's length, in the pass's pixels, to see how distinct its fit is.
SLIDES = ((11, 0), (0, 11))
# The cost of each squared pixel of a bend's term, by the term's degree. On a sparse page, it
# leaves the homography in charge wherever there is no ink to say otherwise.
STIFFNESS = np.array([(0.01, 0.05, 1.0, 4.0)[i + j] for i, j in POWERS])

# No screen is photographed at so steep an angle, or can be read at so small a size.
MOST_STRETCH = 4.0
LEAST_SCALE = 0.1


@dataclass(frozen=True)
class Alignment:
    warp: Warp
    correlation: float
    """How alike the leak and the reference are around the reference's ink, from -1 to 1."""
    unevenness: float = 0
    """About how much the correlation would gain if each part of the page could shift by itself."""
    distinctness: float = 1
    """How much the correlation would lose if the page slid along its lines."""


def align(
    leak: Leak,
    reference: Pixels,
    homography: Floats,
    *,
    trusted: bool = False,
    rough: bool = False,
    inverted: Pixels | None = None,
) -> Alignment | None:
    """Fit the leak to a canvas image, or return None if the homography is not a view of it.

    A `trusted` homography is already right at the corners, and a little ink must not tilt it.
    A `rough` one may be out by a fiftieth of the page. `inverted` is as in `Warp`.
    """
    height, width = reference.shape[:2]
    warp = Warp(homography, inverted=inverted)
    scales = leak.scales(warp, (width, height))
    if scales is None or scales[0] < LEAST_SCALE or scales[1] > MOST_STRETCH * scales[0]:
        return None
    grey = as_grey(reference)
    stiffness = np.maximum(STIFFNESS, 20) if trusted else STIFFNESS
    for factor, steps in ROUGH_PASSES + PASSES if rough else PASSES:
        size = width // factor, height // factor
        seen, in_view = leak.rectify(warp, size, colour=False)
        if factor > PASSES[-1][0] and not cv2.erode(in_view, THINNEST_VIEW, borderValue=0).any():
            continue
        wanted = edges(resize(grey, size))
        fit = _fit(wanted, edges(seen), in_view, steps, np.tile(stiffness, 2))
        terms, correlation, *qualities = fit
        if correlation < HOPELESS_CORRELATION:
            return None
        warp = replace(warp, bend=warp.bend + terms / size)
    return Alignment(warp, correlation, *qualities)


def edges(grey: Pixels) -> Floats:
    """Band-pass and even out contrast, which removes the camera's lighting and tone."""
    image = grey.astype(np.float32)
    band = cv2.GaussianBlur(image, (0, 0), 0.9) - cv2.GaussianBlur(image, (0, 0), 3.5)
    power = cv2.blur(cv2.blur(band * band, (15, 15)), (15, 15))
    return cv2.divide(band, cv2.sqrt(power + FAINT_LEVELS**2))


def _fit(
    wanted: Floats, seen: Floats, in_view: Pixels, steps: int, stiffness: Floats
) -> tuple[Floats, float, float, float]:
    """Return the bend, in pixels, that lays `seen` on `wanted`, and `Alignment`'s figures."""
    terms = np.zeros((len(POWERS), 2))
    slope_y, slope_x = np.gradient(wanted)
    # The filters see the viewer's background near the page's rim, and nothing past the frame.
    usable = cv2.erode(in_view, np.ones((11, 11), np.uint8), borderValue=0)
    rows, columns = np.nonzero(_is_ink(slope_x, slope_y, usable))
    if len(rows) < 30:
        return terms, 0.0, 0.0, 0.0
    picked = np.random.default_rng(0).permutation(len(rows))[:EDGE_POINTS]
    rows, columns = rows[picked], columns[picked]
    points = np.column_stack([columns, rows]).astype(np.float32)
    x, y = ((2 * points + 1) / np.array(wanted.shape[::-1], np.float32) - 1).T
    across, down = ([np.ones_like(one), one, one * one, one * one * one] for one in (x, y))
    basis = np.stack([across[i] * down[j] for i, j in POWERS], axis=1)
    slopes = np.hstack([basis * slope[rows, columns, None] for slope in (slope_x, slope_y)])
    target = wanted[rows, columns]

    def sample(slide: tuple[int, int] = (0, 0)) -> Floats:
        places = points + basis @ terms.astype(np.float32) + np.array(slide, np.float32)
        return cv2.remap(seen, places[:, :1].copy(), places[:, 1:].copy(), cv2.INTER_LINEAR).ravel()

    for _ in range(steps):
        error = target - sample()
        weighted = slopes.T / (1 + error**2)  # Cauchy weights discount glare and altered text
        pull = weighted @ error - stiffness * terms.T.ravel()
        terms += np.linalg.solve(weighted @ slopes + np.diag(stiffness), pull).reshape(2, -1).T
    found = sample()
    parts = rows // PART * wanted.shape[1] + columns // PART
    own_slopes = np.column_stack([slope_x[rows, columns], slope_y[rows, columns]])
    correlation, slid = (
        _correlation(target, found),
        (_correlation(target, sample(x)) for x in SLIDES),
    )
    return (
        terms,
        correlation,
        _unevenness(target, found, own_slopes, parts),
        correlation - max(slid),
    )


def correlation_of(wanted: Floats, seen: Floats, usable: Pixels) -> float:
    """Return how alike two images of edges are around the ink of the first."""
    slope_y, slope_x = np.gradient(wanted)
    is_ink = _is_ink(slope_x, slope_y, usable)
    return _correlation(wanted[is_ink], seen[is_ink])


def _is_ink(slope_x: Floats, slope_y: Floats, usable: Pixels) -> Pixels:
    strength = cv2.blur(slope_x**2 + slope_y**2, (3, 3)) * usable
    return np.asarray(strength > 0.15 * strength.max(initial=0.1))


def _correlation(target: Floats, found: Floats) -> float:
    return float(target @ found / (np.linalg.norm(target) * np.linalg.norm(found) + 1e-9))


def _unevenness(target: Floats, found: Floats, slopes: Floats, parts: Pixels) -> float:
    """Return what shifting each part would add to the correlation, beyond what noise would."""
    error = found - target * (target @ found) / (target @ target + 1e-9)
    explained = 0.0
    for slope in slopes.T:
        pull, by_chance = (np.bincount(parts, (slope * error) ** power) for power in (1, 2))
        explained += np.sum((pull**2 - by_chance) / (np.bincount(parts, slope**2) + 0.1))
    return float(explained / (2 * found @ found + 1e-9))
