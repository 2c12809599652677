"""Deciding which pages in one view of a leak are worth fitting as bent paper, and fitting them."""

from dataclasses import replace

from screennet.imaging.arrays import Pixels
from screennet.imaging.warps import Leak
from screennet.index.features import Features
from screennet.tracing.locate.align import Alignment
from screennet.tracing.locate.flatten import flatten
from screennet.tracing.locate.match import Match
from screennet.tracing.locate.sighting import FOUND
from screennet.tracing.locate.spread import Spread, spread, spread_further

# A flat fit with less unevenness than this is of a flat page. Screens stay under it.
LEAST_UNEVENNESS = 0.02
# A flat fit this good is out by less than a stroke, as a copier's uneven feed leaves it.
CLOSE = 0.88
# From this correlation up, a second look for features has nothing to add.
FLATTENED = 0.92
# Bending lifts the correlation of any page a little, so a bent fit must beat a flat one by
# LEAST_GAIN. Other words in the same typeface, on the same form, reach about LEAST_CORRELATION.
LEAST_GAIN = 0.02
LEAST_CORRELATION = 0.65
UNPROVEN = FOUND - 0.01

# These bound the work on a view that shows no marked page.
LEAST_INLIERS = 10
LEAST_PAIRS = 30
MOST_FAILURES = 2
MOST_SPREADS = 10
# A page with under this share of the best one's pairs shares only its form.
RIVAL_PAIRS = 0.6


class BentFits:
    """It is given the matches of one view, the best first."""

    def __init__(self, leak: Leak, view: Features) -> None:
        self._leak, self._view = leak, view
        self._least_pairs: float = LEAST_PAIRS
        self._least_inliers: float = LEAST_INLIERS
        self._spreads = self._failures = 0

    def better_than(
        self,
        flat: Alignment | None,
        page: Features,
        image: Pixels,
        seed: Match,
        inverted: Pixels | None = None,
    ) -> Alignment | None:
        """Return the page as bent paper, if that fits better. `image` is its canvas image."""
        if flat and flat.correlation >= FOUND:
            self._least_pairs = max(self._least_pairs, RIVAL_PAIRS * seed.inliers)
            if flat.unevenness < LEAST_UNEVENNESS:
                self._least_inliers = self._least_pairs  # the leak is flat, so rivals are too
                return None
        if flat and flat.correlation >= CLOSE:
            fit = flatten(self._leak, image, flat.warp, is_close=True)
        else:
            fit = self._from_features(page, image, seed, inverted)
        if fit is None or (flat and fit.correlation < flat.correlation + LEAST_GAIN):
            return None
        if fit.correlation < LEAST_CORRELATION:
            # So poor a fit is no claim to the page. But a scanner app that drops faint ink leaves
            # the right page no better, so it is still read.
            return replace(fit, correlation=min(fit.correlation, UNPROVEN))
        return fit

    def _from_features(
        self, page: Features, image: Pixels, seed: Match, inverted: Pixels | None
    ) -> Alignment | None:
        is_spent = self._spreads >= MOST_SPREADS or self._failures >= MOST_FAILURES
        if is_spent or seed.is_a_guess or seed.inliers < self._least_inliers:
            return None
        self._spreads += 1
        found = spread(page, self._view, seed)
        if found is None or found.pairs < self._least_pairs:
            return None
        fit = self._flattened(
            page, image, replace(found, warp=replace(found.warp, inverted=inverted))
        )
        if fit and fit.correlation >= LEAST_CORRELATION:
            self._least_pairs = max(self._least_pairs, RIVAL_PAIRS * found.pairs)
        else:
            self._failures += 1
        return fit

    def _flattened(self, page: Features, image: Pixels, found: Spread) -> Alignment | None:
        fit = flatten(self._leak, image, found.warp)
        if fit is None or not FOUND <= fit.correlation < FLATTENED:
            return fit
        further = spread_further(page, self._leak, found).warp
        second = flatten(self._leak, image, replace(further, inverted=found.warp.inverted))
        return second if second and second.correlation > fit.correlation else fit
