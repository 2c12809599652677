"""Deciding which of the copies whose marks are in a leak may be named for it."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from screennet.errors import InstallationError, ServiceError
from screennet.imaging.arrays import Pixels
from screennet.imaging.warps import Leak
from screennet.installation.ledger import Copy, PageRecord
from screennet.installation.opening import Installation
from screennet.tracing.examine import Examination
from screennet.tracing.lineage.cells import grown
from screennet.tracing.lineage.faint_marks import FaintMarks
from screennet.tracing.lineage.figure import IN_THE_REFERENCE, LEAST_MARKED_SCALE, Figure
from screennet.tracing.lineage.known import figures_in_view, recorded_figures
from screennet.tracing.lineage.later_page import read_later_page
from screennet.tracing.lineage.leaked_page import LeakedPage
from screennet.tracing.lineage.reading import readings_at, scores_of
from screennet.tracing.lineage.ruling_out import rule_on
from screennet.tracing.lineage.search import LaterSearch
from screennet.tracing.read.readings import Reading
from screennet.tracing.score import NAMING_BOUND, STANDS_OUT, Scores, score_copies
from screennet.tracing.seen import Seen

# A mark is read outside the figures only if they leave this much of what the leak shows. A figure's
# edge is not known well enough for less.
LEAST_SHARE_LEFT = 0.5
# A copy's pages are tried in batches of these sizes, the best first, and then all that are left.
BATCHES = (1, 3, 12, 48)


@dataclass(frozen=True)
class Cleared:
    scores: Scores
    """Of every copy that was scored, later ones too. Those that were passed on have none."""
    passed_on: dict[Copy, list[Figure]]
    """The copies whose marks are in the leak, but may have come through these later pages."""
    ruled_out: dict[Copy, list[Figure]]
    """The copies that are named, although these later pages have or may have their marks."""


def clear(
    examination: Examination, scores: Scores, installation: Installation, hashes: Collection[str]
) -> Cleared:
    """Check each copy that passes against all later pages, whatever the hints were.

    A later page that could have given the leak is added to the examination, so its copies are
    scored and checked in turn. `hashes` are of the leak's files. A copy's own file needs no check.
    """
    clearing, checked, passed_on = _Clearing(examination, installation), set(), {}
    leaked_whole = {x.copy for file in hashes for x in installation.ledger.publications_of(file)}
    while waiting := [s.copy for s in scores.within(NAMING_BOUND) if s.copy not in checked]:
        # The oldest goes first, because the search of its later pages serves the newer copies too.
        for copy in sorted(waiting, key=lambda copy: copy.id):
            checked.add(copy)
            if copy not in leaked_whole and (figures := clearing.obstacles(copy, scores)):
                passed_on[copy] = figures
        if clearing.has_read_later_pages:
            again = score_copies(examination.readings, examination.issued, installation.keys)
            scores = replace(again, earlier_tests=scores.earlier_tests)
    scores = scores.without(passed_on)
    ruled_out = {one.copy: clearing.carriers_of(one.copy) for one in scores.within(NAMING_BOUND)}
    return Cleared(scores, passed_on, {copy: found for copy, found in ruled_out.items() if found})


class _Clearing:
    def __init__(self, examination: Examination, installation: Installation) -> None:
        self._examination, self._installation = examination, installation
        self.has_read_later_pages = False
        self._search = LaterSearch(self._installation)
        self._image = lru_cache(1)(lambda origin: Leak(examination.reopeners[origin]()))
        self._leaked: dict[tuple[int, PageRecord], LeakedPage] = {}
        self._carriers: dict[Copy, list[Figure]] = defaultdict(list)

    def obstacles(self, copy: Copy, scores: Scores) -> list[Figure]:
        """Return the figures through which a later copy could have given this copy's mark.

        Return none if the parts of the leak that no later copy could give are enough to name it.
        """
        waiting, usable, obstacles = self._sightings_of(copy), [], []
        waiting.sort(key=lambda leaked: -self._score(copy, leaked.readings))
        for size in (*BATCHES, len(waiting)):
            batch, waiting = waiting[:size], waiting[size:]
            for leaked, found in zip(batch, self._search.figures(batch, copy), strict=True):
                found = found + self._figures_in_leak(leaked, copy, scores, found)
                readings, figures = self._usable(copy, leaked, found)
                usable += readings
                obstacles += figures
                if self._score(copy, usable) >= scores.needed():
                    return []
            at_best = usable + [reading for leaked in waiting for reading in leaked.readings]
            if not waiting or (obstacles and self._score(copy, at_best) < scores.needed()):
                break
        return obstacles

    def carriers_of(self, copy: Copy) -> list[Figure]:
        """Return the figures of the leaked pages that are known to have, or may have, its mark."""
        reused = {reuse.page for reuse in self._installation.ledger.lineage.of(copy.document)}
        pages = {one.page for one in self._sightings_of(copy) if one.page.number in reused}
        recorded = [
            figure
            for page in sorted(pages, key=lambda page: page.number)
            for figure in recorded_figures(copy, page, self._installation)
        ]
        return recorded + self._carriers[copy]

    def _sightings_of(self, copy: Copy) -> list[LeakedPage]:
        return [
            self._leaked_page(seen, page)
            for seen in self._examination.seen
            for page in {p.number: p for p in seen.pages if p.document == copy.document}.values()
            if seen.shown.any()
        ]

    def _leaked_page(self, seen: Seen, page: PageRecord) -> LeakedPage:
        new = LeakedPage(seen, page, self._installation.store, self._image)
        return self._leaked.setdefault((id(seen), page), new)

    def _figures_in_leak(
        self, leaked: LeakedPage, copy: Copy, scores: Scores, found: Sequence[Figure]
    ) -> list[Figure]:
        """Return the later pages that the leak itself shows here, beyond those already `found`."""
        lineage = self._installation.ledger.lineage
        documents = {other.document for other in scores.reaching(STANDS_OUT)}
        documents = {one for one in documents if lineage.first_copy_of(one) > copy.id}
        searched = {_later_page(figure) for figure in found}
        others = [
            (other, later)
            for other in self._examination.seen
            for later in other.pages
            if later.document in documents and (later.document, later.number) not in searched
        ]
        return list(figures_in_view(leaked.seen, leaked.page, others, self._installation.store))

    def _usable(
        self, copy: Copy, leaked: LeakedPage, found: Sequence[Figure]
    ) -> tuple[list[Reading], list[Figure]]:
        """Return the readings that no later copy could give, and the figures in the way."""
        seen, readings = leaked.seen, leaked.readings
        own = scores_of([copy], readings, self._installation)
        recorded = recorded_figures(copy, leaked.page, self._installation)
        searched = {_later_page(figure) for figure in found}
        figures = [*found, *(one for one in recorded if _later_page(one) not in searched)]
        figures = [figure for figure in figures if np.any(figure.held & seen.shown)]
        if not figures:
            return readings, []
        # Pages that share only a letterhead can be thousands, and need not each be read.
        outside = self._outside(copy, leaked, figures)
        if self._score(copy, outside) >= max(own.needed(), own.best / 2):
            return outside, figures
        known = {_later_page(figure) for figure in recorded}
        all_purged = all(figure.is_purged for figure in figures)
        faint, possible = FaintMarks(leaked, copy, self._installation), []
        # A later decoder's higher score would expect too much of a copy that it cannot read.
        as_made = [reading for reading in readings if not reading.place.later_decoder]
        own = scores_of([copy], as_made, self._installation)
        for figure in sorted(figures, key=lambda one: self._unlikelihood(one, leaked)):
            if _later_page(figure) not in known and not self._may_carry(figure, copy):
                continue
            ruling = rule_on(figure, faint, own)
            if ruling.is_ruled_out:
                self._carriers[copy].append(figure)
                continue
            evidence = ruling.evidence
            # A mark that is too faint to point anywhere can still add to one in another image.
            may_name = evidence and (evidence.points_to_later or len(self._examination.origins) > 1)
            if evidence and may_name and not figure.is_purged:
                read_later_page(evidence, seen, self._examination)
                self.has_read_later_pages = True
            # After a purge there is no copy left to name, so any figure that is in the way will do.
            is_enough = all_purged or bool(evidence and evidence.points_to_later)
            if is_enough and _left_by([figure], seen) is None:
                return [], [figure]  # it explains the whole sighting
            possible.append(figure)
        return (self._outside(copy, leaked, possible) if possible else readings), possible

    def _unlikelihood(self, figure: Figure, leaked: LeakedPage) -> tuple[bool, float]:
        """Orders figures, so that the one that gave the leak is mostly the first to be read."""
        is_in_view = any(figure.later in seen.pages for seen in self._examination.seen)
        if is_in_view or not figure.placement:
            return not is_in_view, 0
        too_large = figure.own_scale / max(leaked.least_figure_scale, LEAST_MARKED_SCALE)
        return True, too_large if too_large >= 1 else math.inf

    def _may_carry(self, figure: Figure, copy: Copy) -> bool:
        """Read the later reference for the copy's mark, and record it if it is there."""
        if figure.marks_in_reference([copy], self._installation).best < IN_THE_REFERENCE:
            return not figure.would_show_a_mark
        with suppress(InstallationError, ServiceError):  # a backup can be read-only
            self._installation.ledger.lineage.add([figure.as_reuse(copy)])
        return True

    def _outside(self, copy: Copy, leaked: LeakedPage, figures: Sequence[Figure]) -> list[Reading]:
        left = _left_by(figures, leaked.seen)
        if left is None:
            return []
        page, warp = leaked.page, leaked.seen.warp
        return readings_at(self._installation, page, [copy], leaked.leak, warp, left)

    def _score(self, copy: Copy, readings: Sequence[Reading]) -> float:
        return scores_of([copy], readings, self._installation).best


def _left_by(figures: Sequence[Figure], seen: Seen) -> Pixels | None:
    """Return the cells that no figure holds, or None if those are too little of a sighting."""
    left = ~grown(np.any([figure.held for figure in figures], axis=0))
    return left if np.sum(left & seen.shown) >= LEAST_SHARE_LEFT * seen.shown.sum() else None


def _later_page(figure: Figure) -> tuple[str, int]:
    return figure.later.document, figure.later.number
