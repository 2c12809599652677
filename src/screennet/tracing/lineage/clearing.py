"""Deciding which of the copies whose marks are in a leak may be named for it."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from screennet.errors import InstallationError, ServiceError
from screennet.imaging.arrays import Pixels
from screennet.imaging.warps import Leak
from screennet.installation.ledger import Copy, PageRecord
from screennet.installation.opening import Installation
from screennet.tracing.examine import Examination
from screennet.tracing.lineage.cells import grown
from screennet.tracing.lineage.figure import IN_THE_REFERENCE, Figure
from screennet.tracing.lineage.known import figures_in_view, recorded_figures
from screennet.tracing.lineage.later_copy import later_evidence
from screennet.tracing.lineage.later_page import read_later_page
from screennet.tracing.lineage.reading import readings_at, scores_of
from screennet.tracing.lineage.search import LaterSearch
from screennet.tracing.read.readings import Reading
from screennet.tracing.score import NAMING_BOUND, STANDS_OUT, Scores, score_copies
from screennet.tracing.seen import Seen

# A mark is read outside the figures only if they leave this much of what the leak shows. A figure's
# edge is not known well enough for less.
LEAST_SHARE_LEFT = 0.5
# A copy's pages are tried in batches of these sizes, the best first, until they are enough.
BATCHES = (1, 3, 12)


@dataclass(frozen=True)
class Cleared:
    scores: Scores
    """Of every copy that was scored, later ones too. Those that were passed on have none."""
    passed_on: dict[Copy, list[Figure]]
    """The copies whose marks are in the leak, but may have come through these later pages."""


def clear(
    examination: Examination,
    scores: Scores,
    installation: Installation,
    hashes: Collection[str] = (),
) -> Cleared:
    """Check each copy that passes against all later pages, whatever the hints were.

    A later page that could have given the leak is added to the examination, so its copies are
    scored and checked in turn. `hashes` are of the leak's files. A copy's own file needs no check.
    """
    clearing, passed_on = _Clearing(examination, installation), {}
    checked = {one.copy for file in hashes for one in installation.ledger.publications_of(file)}
    while waiting := [s.copy for s in scores.within(NAMING_BOUND) if s.copy not in checked]:
        # The oldest goes first, because the search of its later pages serves the newer copies too.
        for copy in sorted(waiting, key=lambda copy: copy.id):
            checked.add(copy)
            if figures := clearing.obstacles(copy, scores):
                passed_on[copy] = figures
        if clearing.has_read_later_pages:
            scores = score_copies(examination.readings, examination.issued, installation.keys)
    return Cleared(scores.without(passed_on), passed_on)


class _Clearing:
    def __init__(self, examination: Examination, installation: Installation) -> None:
        self._examination, self._installation = examination, installation
        self.has_read_later_pages = False
        self._search = LaterSearch(self._installation)
        self._image = lru_cache(1)(lambda origin: Leak(examination.reopeners[origin]()))

    def obstacles(self, copy: Copy, scores: Scores) -> list[Figure]:
        """Return the figures through which a later copy could have given this copy's mark.

        Return none if the parts of the leak that no later copy could give are enough to name it.
        """
        waiting, usable, obstacles = self._sightings_of(copy), [], []
        for size in BATCHES:
            batch, waiting = waiting[:size], waiting[size:]
            for (seen, page), found in zip(batch, self._search.figures(batch, copy), strict=True):
                found = found + self._figures_in_leak(seen, page, copy, scores, found)
                readings, figures = self._usable(copy, seen, page, found)
                usable += readings
                obstacles += figures
                if self._score(copy, usable) >= scores.needed():
                    return []
            if obstacles and self._score(copy, usable + _readings(waiting)) < scores.needed():
                break
        if obstacles or not waiting:
            return obstacles
        # The mark is so faint that it needs all its pages, so the rest must be checked too.
        return self._obstacles_among(waiting, copy)

    def _obstacles_among(
        self, sightings: Sequence[tuple[Seen, PageRecord]], copy: Copy
    ) -> list[Figure]:
        found = self._search.figures(sightings, copy)
        pairs = zip(sightings, found, strict=True)
        return [x for (seen, page), own in pairs for x in self._usable(copy, seen, page, own)[1]]

    def _sightings_of(self, copy: Copy) -> list[tuple[Seen, PageRecord]]:
        """Return where the leak shows the copy's pages, those with most of its mark first."""
        found = [
            (seen, page)
            for seen in self._examination.seen
            for page in {p.number: p for p in seen.pages if p.document == copy.document}.values()
            if seen.shown.any()
        ]
        return sorted(found, key=lambda one: -self._score(copy, _readings([one])))

    def _figures_in_leak(
        self, seen: Seen, page: PageRecord, copy: Copy, scores: Scores, found: Sequence[Figure]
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
        return list(figures_in_view(seen, page, others, self._installation.store))

    def _usable(
        self, copy: Copy, seen: Seen, page: PageRecord, found: Sequence[Figure]
    ) -> tuple[list[Reading], list[Figure]]:
        """Return the readings that no later copy could give, and the figures in the way."""
        readings = _readings([(seen, page)])
        own = scores_of([copy], readings, self._installation)
        recorded = recorded_figures(copy, page, self._installation)
        searched = {_later_page(figure) for figure in found}
        figures = [*found, *(one for one in recorded if _later_page(one) not in searched)]
        figures = [figure for figure in figures if np.any(figure.held & seen.shown)]
        if not figures:
            return readings, []
        # Pages that share only a letterhead can be thousands, and need not each be read.
        outside = self._outside(copy, seen, page, figures)
        if self._score(copy, outside) >= max(own.needed(), own.best / 2):
            return outside, figures
        known = {_later_page(figure) for figure in recorded}
        possible = []
        for figure in sorted(figures, key=lambda one: not self._is_in_view(one)):
            if _later_page(figure) not in known and not self._may_carry(figure, copy):
                continue
            evidence = later_evidence(figure, seen, self._leak_of(seen), self._installation)
            is_too_coarse = figure.own_scale < seen.least_figure_scale
            if evidence.rules_out_later(copy, own, is_too_coarse) if evidence else is_too_coarse:
                continue
            if evidence and not figure.is_purged:
                read_later_page(evidence, seen, self._leak_of(seen), self._examination)
                self.has_read_later_pages = True
            if evidence and evidence.points_to_later and _left_by([figure], seen) is None:
                return [], [figure]  # it explains the whole sighting
            possible.append(figure)
        return (self._outside(copy, seen, page, possible) if possible else readings), possible

    def _is_in_view(self, figure: Figure) -> bool:
        return any(figure.later in seen.pages for seen in self._examination.seen)

    def _may_carry(self, figure: Figure, copy: Copy) -> bool:
        """Read the later reference for the copy's mark, and record it if it is there."""
        if figure.marks_in_reference([copy], self._installation).best < IN_THE_REFERENCE:
            return not figure.would_show_a_mark
        with suppress(InstallationError, ServiceError):  # a backup can be read-only
            self._installation.ledger.lineage.add([figure.as_reuse(copy)])
        return True

    def _outside(
        self, copy: Copy, seen: Seen, page: PageRecord, figures: Sequence[Figure]
    ) -> list[Reading]:
        left = _left_by(figures, seen)
        if left is None:
            return []
        return readings_at(self._installation, page, [copy], self._leak_of(seen), seen.warp, left)

    def _leak_of(self, seen: Seen) -> Leak:
        leak: Leak = self._image(seen.origin)
        return leak.mirrored if seen.is_mirrored else leak

    def _score(self, copy: Copy, readings: Sequence[Reading]) -> float:
        return scores_of([copy], readings, self._installation).best


def _left_by(figures: Sequence[Figure], seen: Seen) -> Pixels | None:
    """Return the cells that no figure holds, or None if those are too little of a sighting."""
    left = ~grown(np.any([figure.held for figure in figures], axis=0))
    return left if np.sum(left & seen.shown) >= LEAST_SHARE_LEFT * seen.shown.sum() else None


def _readings(sightings: Sequence[tuple[Seen, PageRecord]]) -> list[Reading]:
    return [
        reading
        for seen, page in sightings
        for reading in seen.readings
        if (reading.place.document, reading.place.page) == (page.document, page.number)
    ]


def _later_page(figure: Figure) -> tuple[str, int]:
    return figure.later.document, figure.later.number
