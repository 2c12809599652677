"""Finding which pages a leak shows, and where. No copy's words play any part."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.warps import Leak
from screennet.index.features import Features
from screennet.index.page_index import Entry, PageIndex
from screennet.index.thumbnails import PLAIN_FEATURES
from screennet.installation.ledger import PageRecord
from screennet.marks.canvas import Canvas
from screennet.tracing.locate.align import Alignment, align
from screennet.tracing.locate.bent_pages import BentFits
from screennet.tracing.locate.by_outline import by_own_outline, sightings_at
from screennet.tracing.locate.dark_mode import inverted_parts
from screennet.tracing.locate.effort import (
    BRIEF,
    FOR_CROPS,
    FOR_STRIPS,
    RIVAL_INLIERS,
    THOROUGH,
    Effort,
    likely_pages,
)
from screennet.tracing.locate.flatten import flatten
from screennet.tracing.locate.fragments import Fragments
from screennet.tracing.locate.full_width import full_width_sightings
from screennet.tracing.locate.match import CHANCE_INLIERS, Match
from screennet.tracing.locate.outline import UNIT_SQUARE, bright_outline
from screennet.tracing.locate.plain_pages import plain_sightings
from screennet.tracing.locate.repeats import Repeats
from screennet.tracing.locate.sighting import (
    CERTAIN,
    FOUND,
    LEAST_DISTINCTNESS,
    Sighting,
    contenders,
    with_likeliest,
)
from screennet.tracing.locate.strips import is_strip, strip_views
from screennet.tracing.locate.views import (
    VIEW_FEATURES,
    Views,
    crop_view,
    first_view,
    flat_view,
    in_the_leak,
)
from screennet.tracing.locate.writing import Writing

# Specks, or a word or two, vote for their page only a little better than chance does.
MOST_TRIED = 128
MOST_REPEATS = 48
MOST_PAGES_IN_VIEW = 12
# Once one page is certain, only so many more of its look-alikes are aligned.
RIVALS_OF_THE_CERTAIN = 6
# With fewer unique inliers than this, a table or a ruled page can fit well one row out of place.
FIRM_INLIERS = 60
# Two fits are one if they are this close, as a share of the page or of the leak.
SAME_PLACE = 0.005


@dataclass(frozen=True)
class Located:
    sightings: list[Sighting]
    """The best first. A page can come more than once: placed by its ink and by its outline, or at
    each of the places where it repeats what the leak shows."""
    resembled: PageRecord | None
    """The page with which the leak has most features in common, if no page lines up."""


def locate(leak: Leak, index: PageIndex, corners: Floats | None = None) -> Located:
    """Search a leak for pages. `corners` are a user's hint, clockwise and from 0 to 1."""
    search = _Search(leak, index)
    if not len(index):
        return Located([], None)
    if corners is not None:
        view = flat_view(leak, corners)
        search.sightings += sightings_at(leak, corners, view, index, is_rough=True)
    if not any(sighting.correlation >= CERTAIN for sighting in search.sightings):
        search.first_page()
    if corners is None:
        search.further_pages()
    sightings = contenders(search.sightings, index)
    if not any(map(_rules_out_plain_pages, sightings)):
        writing = Writing(leak, search.views) if corners is None else None
        sightings += plain_sightings(leak, index, corners, writing)
    # Of a page that lines up, the ink says more than the features do.
    lines_up = any(sighting.correlation >= FOUND for sighting in sightings)
    sightings = with_likeliest(sightings)
    # Other lines in the same typeface can line up, too.
    if is_strip(leak) and not any(sighting.is_likeliest for sighting in sightings):
        sightings += full_width_sightings(leak, _worth_trying(index, next(strip_views(leak))))
    return Located(sightings, None if lines_up else search.resembled)


def _worth_trying(index: PageIndex, view: Features) -> list[Entry]:
    """Return the pages on which to lay a leak whose features have found none."""
    return index.everything() if len(index) <= MOST_TRIED else index.shortlist(view, MOST_TRIED)


def _rules_out_plain_pages(sighting: Sighting) -> bool:
    is_sure = sighting.is_firm or sighting.correlation >= CERTAIN
    return is_sure and len(sighting.entry.features) >= PLAIN_FEATURES


def _is_more_than_chance(sighting: Sighting) -> bool:
    return sighting.correlation >= FOUND or sighting.alignment.distinctness >= LEAST_DISTINCTNESS


def _fits(
    entry: Entry, leak: Leak, found: Match, bent_fits: BentFits, is_negative: bool
) -> list[Alignment]:
    """Fit a page as flat and, if that leaves parts out of place, as bent."""
    image = entry.image()

    def fitted(inverted: Pixels | None) -> list[Alignment]:
        flat = align(leak, image, found.homography, inverted=inverted)
        bent = bent_fits.better_than(flat, entry.features, image, found, inverted)
        # Far from any ink, a flat fit may be the better guess.
        keeps_flat = bent is None or bent.correlation < FOUND or entry.features.are_sparse
        return [fit for fit in (flat if keeps_flat else None, bent) if fit]

    fits = [] if is_negative else fitted(None)
    # A dark mode that leaves pictures as they are can be found by those.
    is_unexplained = all(fit.correlation < CERTAIN for fit in fits)
    if is_negative or (is_unexplained and found.unique_inliers >= CHANCE_INLIERS):
        inverted = inverted_parts(leak, found.homography, image)
        fits += [] if inverted is None else fitted(inverted)
    return fits


class _Search:
    def __init__(self, leak: Leak, index: PageIndex) -> None:
        self._leak, self._index = leak, index
        self.views = Views(leak)
        self._tried: list[Features] = []
        self._negatives: list[Features] = []
        self._most_inliers = CHANCE_INLIERS
        self.sightings: list[Sighting] = []
        self.resembled: PageRecord | None = None

    def first_page(self) -> None:
        leak, views = self._leak, self.views
        if is_strip(leak) and self._as_a_strip():
            return
        likely = self._in_views([views.first])
        if not self._is_found() and not views.is_outlined:
            likely += self._by_ink(leak, crop_view(leak), FOR_CROPS)[: THOROUGH.shortlist]
        if not self._is_certain():
            likely = self._in_views(views.next_best()) or likely
        # A flat view has undone any angle and distance, so more are only for a page that half fits.
        if not self._is_certain() and (self._is_promising() or not views.is_outlined):
            likely = self._in_views(views.others()) or likely
        if not self._is_found() and not self.views.look_dark:
            # A dark page in dark mode looks light, and gets one brief try.
            self._negatives.append(views.fullest_unlevelled.negative())
            likely += self._by_ink(leak, self._negatives[0], BRIEF, is_negative=True)
        self._by_sliding(self.sightings, likely)
        firm = [one for one in self.sightings if one.is_firm]
        if firm and all(one.entry.features.are_sparse for one in firm):
            self.sightings += [new for one in firm for new in by_own_outline(one)]
        elif not firm:
            self._by_outlines()
        if not self._is_found() and (fragments := Fragments.of(leak)):
            self.sightings += fragments.sightings(_worth_trying(self._index, views.first))

    def _in_views(self, views: Iterable[Features]) -> list[Entry]:
        """Search each view every way, until a page is certain. Return the last one's shortlists."""
        leak, likely = self._leak, []
        for view in views:
            self._tried.append(view)
            likely = self._by_ink(leak, view, THOROUGH)
            if not any(one.is_firm and one.correlation >= CERTAIN for one in self.sightings):
                likely += self._by_ink(leak.mirrored, view.mirrored(), BRIEF)
            if not self._is_certain():
                likely += self._in_dark_mode(view)
            if self._is_certain():
                break
        return likely

    def _by_outlines(self) -> None:
        """Lay the likely pages on the bright outline, and on the whole image."""
        leak, index, views = self._leak, self._index, self.views
        sides = {one.leak.is_mirrored for one in self.sightings if one.correlation >= FOUND}
        places = [] if views.outline is None else [(views.outline, views.flat)]
        is_long_shot = not self._is_promising()
        # A page that fills the image would have been found by so many features.
        if not is_long_shot or not (views.is_outlined or len(views.first) >= VIEW_FEATURES):
            places.append((UNIT_SQUARE, flat_view(leak, UNIT_SQUARE)))
        for corners, view in places:
            self.sightings += sightings_at(
                leak, corners, view, index, mirror=sides != {False}, is_long_shot=is_long_shot
            )

    def _as_a_strip(self) -> bool:
        """Search the leak as a strip of a screenshot, and say whether that found it."""
        for view in strip_views(self._leak):
            likely = self._by_ink(self._leak, view, FOR_STRIPS)
            if not self._is_certain() and self.views.look_dark:
                likely += self._by_ink(self._leak, view.negative(), FOR_STRIPS, is_negative=True)
            if self._is_certain():
                self._by_sliding(self.sightings, likely[: THOROUGH.shortlist])
                return True
        return False

    def _is_found(self) -> bool:
        return any(one.correlation >= FOUND for one in self.sightings)

    def _is_promising(self) -> bool:
        """Say whether anything so far suggests that the leak shows a marked page."""
        return self.resembled is not None or any(map(_is_more_than_chance, self.sightings))

    def _is_certain(self) -> bool:
        return any(one.correlation >= CERTAIN for one in self.sightings)

    def _in_dark_mode(self, view: Features) -> list[Entry]:
        """Search the negative of the latest view, unless a page was found as it is."""
        found = [one for one in self.sightings if one.correlation >= FOUND]
        if any(one.alignment.warp.inverted is None for one in found) or not self.views.look_dark:
            return []
        is_first = len(self._tried) == 1  # that view is without whatever is lighter than the paper
        negative = first_view(self._leak, negative=True) if is_first else view.negative()
        self._negatives.append(negative)
        return self._by_ink(self._leak, negative, THOROUGH if is_first else BRIEF, is_negative=True)

    def further_pages(self) -> None:
        """Search what the pages found so far leave of the leak, while that gives new ones."""
        for _ in range(MOST_PAGES_IN_VIEW - 1):
            found = [one for one in self.sightings if one.correlation >= FOUND]
            if not found:
                return
            count, best = len(self.sightings), max(found, key=lambda one: one.correlation)
            is_negative = best.alignment.warp.inverted is not None and bool(self._negatives)

            def is_free(points: Floats, found: Sequence[Sighting] = found) -> Floats:
                return np.asarray(~np.any([one.covers(points) for one in found], axis=0))

            for view in (self._negatives if is_negative else self._tried)[:2]:
                rest = view.only(is_free(view.points))
                rest = rest.mirrored() if best.leak.is_mirrored else rest
                likely = self._by_ink(best.leak, rest, BRIEF, is_negative=is_negative)
                self._by_sliding(self.sightings[count:], likely)
            if not any(one.is_firm for one in self.sightings[count:]):
                corners = bright_outline(self._leak.grey, is_free)
                if corners is not None and is_free(corners.mean(axis=0)[None]).all():
                    flat = flat_view(self._leak, corners)
                    self.sightings += sightings_at(self._leak, corners, flat, self._index)
                    if flat and not any(one.correlation >= FOUND for one in self.sightings[count:]):
                        # Heavy type on the first page can take all of a view's features.
                        own = in_the_leak(flat, corners)
                        own = own.mirrored() if best.leak.is_mirrored else own
                        likely = self._by_ink(best.leak, own, BRIEF)
                        self._by_sliding(self.sightings[count:], likely)
            new = (one for one in self.sightings[count:] if one.correlation >= FOUND)
            if all(any(map(one.overlaps, found)) for one in new):
                return

    def _by_ink(
        self, leak: Leak, view: Features, effort: Effort, *, is_negative: bool = False
    ) -> list[Entry]:
        """Add the pages whose features fit a view, and return its shortlist."""
        is_first = len(self._tried) <= 1 and not leak.is_mirrored
        is_long_shot = not is_first and not self._is_promising()
        shortlist = likely_pages(self._index, view, effort.shortlist, is_long_shot=is_long_shot)
        # A finer canvas has more features, so inliers compare only between canvases of one size.
        most_inliers, settled, rivals = Counter[Canvas](), set(), 0
        bent_fits, guesses = BentFits(leak, view), 0
        for entry, found in effort.matches(view, shortlist):
            canvas = entry.reference.canvas
            if found.unique_inliers > self._most_inliers:
                self._most_inliers, self.resembled = found.unique_inliers, entry.pages[0]
            is_outdone = found.inliers < RIVAL_INLIERS * most_inliers[canvas]
            is_chance = found.inliers < min(CHANCE_INLIERS, RIVAL_INLIERS * most_inliers.total())
            if entry in settled or is_outdone or is_chance:
                continue
            guesses += found.is_a_guess
            if found.is_a_guess and guesses > effort.guesses:
                continue
            if rivals > RIVALS_OF_THE_CERTAIN:
                break
            rivals += rivals > 0
            if self._is_known(entry, leak, found.homography) or self._is_part_of_bent(
                entry, leak, found
            ):
                most_inliers[canvas] = max(most_inliers[canvas], found.inliers)
                continue
            for fit in _fits(entry, leak, found, bent_fits, is_negative):
                is_firm = fit.correlation >= FOUND and found.unique_inliers >= FIRM_INLIERS
                self.sightings.append(Sighting(entry, leak, fit, is_firm))
                if fit.correlation >= FOUND:
                    most_inliers[canvas] = max(most_inliers[canvas], found.inliers)
                if fit.correlation >= CERTAIN:
                    settled.update(self._settled_by(entry, shortlist))
                    rivals = max(rivals, int(is_firm))
        return shortlist

    def _settled_by(self, entry: Entry, shortlist: Sequence[Entry]) -> set[Entry]:
        """Return the twins for which an entry's reading stands. An older one is read as well.

        A newer twin can be a copy that came back signed. Its reference then holds the first
        holder's mark, which would cancel that mark in a leak of her own copy.
        """
        twins = set(self._index.twins(entry))
        oldest = min([entry, *twins.intersection(shortlist)], key=lambda one: one.number)
        return twins - {oldest}

    def _by_sliding(self, known: Sequence[Sighting], likely: Sequence[Entry]) -> None:
        """Add the other places, on any likely page, that show the same as the best fit."""
        found = [one for one in known if one.correlation >= FOUND]
        if not found:
            return
        best = max(found, key=lambda one: one.correlation)
        repeats = Repeats(best.leak, best.alignment.warp, best.entry.image())
        # Even a whole page can fit some lines out of place, if few of its many features are unique.
        may_be_out_of_place = not (best.is_firm or best.entry.features.are_sparse)
        if not (repeats.are_possible or may_be_out_of_place):
            return
        twins = self._index.twins(best.entry)  # twins share its places, and are not searched
        images = {
            entry: entry.image()
            for entry in dict.fromkeys([*(one.entry for one in found), *likely])
            if entry.reference.canvas == best.entry.reference.canvas and entry not in twins
        }
        places = [(entry, *place) for entry, image in images.items() for place in repeats.on(image)]
        for entry, _, warp in sorted(places, key=lambda place: -place[1])[:MOST_REPEATS]:
            if self._is_known(entry, best.leak, warp.homography):
                continue
            if warp.is_bent:
                fit = flatten(best.leak, images[entry], warp)
            else:
                fit = align(best.leak, images[entry], warp.homography, inverted=warp.inverted)
            if fit:
                self.sightings.append(Sighting(entry, best.leak, fit))

    def _is_part_of_bent(self, entry: Entry, leak: Leak, found: Match) -> bool:
        """Say whether a match is one face of a folded page that is already known."""
        warps = (one.alignment.warp for one in self._found(entry, leak))
        misses = (warp.at(found.on_page) - found.in_leak for warp in warps if warp.is_bent)
        return any(np.median(np.hypot(*miss.T)) < SAME_PLACE for miss in misses)

    def _found(self, entry: Entry, leak: Leak) -> list[Sighting]:
        found = (one for one in self.sightings if one.correlation >= FOUND)
        return [one for one in found if one.entry == entry and one.leak is leak]

    def _is_known(self, entry: Entry, leak: Leak, homography: Floats) -> bool:
        """Say whether a good fit already puts the middle of the leak at that point of the page."""

        def middle(matrix: Floats) -> Floats:
            return cv2.perspectiveTransform(np.array([[[0.5, 0.5]]]), np.linalg.pinv(matrix))

        return any(
            np.allclose(middle(homography), middle(one.alignment.warp.homography), atol=SAME_PLACE)
            for one in self._found(entry, leak)
        )
