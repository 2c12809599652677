"""Searching every later page for the parts of earlier pages that a leak shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import chain

import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.installation.ledger import Copy, PageRecord
from screennet.installation.ledger.lineage import GRID, Placement
from screennet.installation.opening import Installation
from screennet.installation.references import load_grey, load_typesetting
from screennet.marks.typesetting import Typesetting
from screennet.runtime.threads import in_parallel
from screennet.tracing.lineage.cells import grown
from screennet.tracing.lineage.figure import Figure, least_scale_on
from screennet.tracing.lineage.landmarks import (
    MIRRORED,
    TOLERATED_STRETCH,
    UPRIGHT,
    Landmarks,
    landmarks_of_page,
    landmarks_of_part,
)
from screennet.tracing.lineage.leaked_page import LeakedPage
from screennet.tracing.lineage.negatives import has_light_on_dark
from screennet.tracing.lineage.placing import placements
from screennet.tracing.lineage.proposals import LaterLandmarks, Proposal
from screennet.tracing.lineage.slivers import Sliver
from screennet.tracing.lineage.typeset_areas import (
    Box,
    areas_of_other_ink,
    ems_on_canvas,
    least_scale_as_text,
)
from screennet.tracing.lineage.unsought import unsought_in
from screennet.tracing.lineage.writing import has_other_writing

MOST_STRETCH = 4
# A later page is drawn this much larger than landmarks need it for the smallest possible figure.
SIZE_MARGIN = 1.5
# A part under this share of its page is also sought by the whole page, which is easier to find.
SMALL_PART = 0.25


class LaterSearch:
    """Remembers what it found, since several copies can be in one image of a page."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._found: dict[LeakedPage, tuple[int, list[Figure]]] = {}

    def figures(self, sightings: Sequence[LeakedPage], copy: Copy) -> list[list[Figure]]:
        """Return, for each sighting, every place where a page later than `copy` has some of it."""
        new = [x for x in sightings if x not in self._found or self._found[x][0] > copy.id]
        ledger = self._installation.ledger
        purged = list(ledger.catalogue.pages_since(copy.id, purged=True))
        part_of = cache(_ShownPart)
        # There can be a million, so they are drawn one at a time, and only the finds are kept.
        later_pages = ledger.catalogue.pages_since(copy.id) if new else iter(())
        on_each = []
        if first := next(later_pages, None):
            sought = list(map(part_of, new))
            on_each = in_parallel(partial(self._on, sought), chain([first], later_pages))
        for n, one in enumerate(new):
            self._found[one] = copy.id, [figure for page in on_each if page for figure in page[n]]

        def figures_of(one: LeakedPage) -> list[Figure]:
            first_copy_of = ledger.lineage.first_copy_of
            found = [x for x in self._found[one][1] if first_copy_of(x.later.document) > copy.id]
            if purged and (
                later := unsought_in(purged, one, part_of(one).sliver, self._installation)
            ):
                found.append(Figure(one.page, later, None, is_purged=True))
            return found

        return list(map(figures_of, sightings))

    def _on(self, parts: Sequence["_ShownPart"], later: PageRecord) -> list[list[Figure]] | None:
        store = self._installation.store
        grey, typesetting = load_grey(store, later.references[-1]), load_typesetting(store, later)
        proposals: list[list[Proposal]] = [[] for _ in parts]
        for area in _areas_of(later, grey, typesetting, parts):
            for is_negative in area.ways_to_search(grey, parts):
                found = area.proposals(grey, later.aspect, parts, is_negative=is_negative)
                for own, new in zip(proposals, found, strict=True):
                    own += new
        figures = [
            [
                Figure(part.page, later, replace(placement, is_negative=is_negative))
                for is_negative in (False, True)
                if (alike := [one for one in own if one.is_negative == is_negative])
                for placement in part.placements(~grey if is_negative else grey, alike)
            ]
            for part, own in zip(parts, proposals, strict=True)
        ]
        return figures if any(figures) else None


@dataclass(frozen=True)
class _Area:
    """A part of a later page, and the least scale of a figure there, for each part of the leak."""

    box: Box
    least_scales: Sequence[float]
    may_be_sharper: bool = False
    """Whether a figure may have more detail than the page. Landmarks then try every size."""
    is_text: bool = False
    """Whether only a typeset page's letters are meant. Its pictures have areas of their own."""

    def ways_to_search(self, grey: Pixels, parts: Sequence["_ShownPart"]) -> list[bool]:
        """Return False for the area as it is, and True for its negative."""
        pairs = zip(parts, self.least_scales, strict=True)
        least_side = 0 if self.may_be_sharper else min(x.sliver.shorter * s for x, s in pairs)
        is_likely = any(part.is_negative for part in parts)
        return (
            [False, True]
            if is_likely or has_light_on_dark(self._cut(grey), least_side)
            else [False]
        )

    def proposals(
        self, grey: Pixels, aspect: float, parts: Sequence["_ShownPart"], *, is_negative: bool
    ) -> list[list[Proposal]]:
        image = ~self._cut(grey) if is_negative else self._cut(grey)
        left, top, right, bottom = np.divide(self.box, grey.shape[::-1] * 2)
        aspect *= (right - left) / (bottom - top)
        to_page = np.array([[right - left, 0, left], [0, bottom - top, top], [0, 0, 1]])
        pairs = list(zip(parts, self.least_scales, strict=True))
        # A sharp leak can only be of a large figure, which a smaller drawing of the page shows.
        shrink = SIZE_MARGIN * max(part.sliver.landmarks_from / least for part, least in pairs)
        shrink = 1 if self.may_be_sharper else min(1, shrink)
        landmarks = LaterLandmarks([landmarks_of_page(image, aspect, shrink)])

        def own(part: _ShownPart, least_scale: float) -> list[Proposal]:
            found = landmarks.proposals(part.landmarks)
            is_small = least_scale < part.sliver.landmarks_from
            if is_small or self.may_be_sharper:
                found += landmarks.proposals(part.landmarks_of_whole)
            found = [replace(one, is_negative=is_negative) for one in found]
            if is_small and not is_negative:  # it finds negatives too
                found = part.sliver.proposals(image, aspect, least_scale) + found
            return [
                replace(one, homography=to_page @ one.homography, is_flat=self.is_text)
                for one in found
            ]

        return [own(part, least) if least < math.inf else [] for part, least in pairs]

    def _cut(self, grey: Pixels) -> Pixels:
        left, top, right, bottom = self.box
        return grey[top:bottom, left:right]


def _areas_of(
    later: PageRecord, grey: Pixels, typesetting: Typesetting | None, parts: Sequence["_ShownPart"]
) -> list[_Area]:
    height, width = grey.shape
    by_detail = [least_scale_on(later, part.detail) for part in parts]
    if typesetting is None:
        return [_Area((0, 0, width, height), by_detail)]
    boxes = areas_of_other_ink(grey, typesetting)
    areas = [_Area(box, by_detail, may_be_sharper=True) for box in boxes]
    ems, least = ems_on_canvas(typesetting, (width, height)), least_scale_on(later, 0)
    as_text = [max(least_scale_as_text(part.ems, ems), least) for part in parts]
    text = _Area((0, 0, width, height), as_text, is_text=True)
    return [*areas, text] if min(as_text) < math.inf else areas


class _ShownPart:
    """What one image of a leak shows of one page."""

    def __init__(self, leaked: LeakedPage) -> None:
        self.page, self._cells, self._image = leaked.page, leaked.seen.shown, leaked.reference()
        self._in_leak = leaked.straightened()[0]
        self.detail, self._shapes = leaked.least_figure_scale, _shapes(leaked)
        self.is_negative = leaked.seen.warp.inverted is not None
        in_leak = MIRRORED @ leaked.shape if leaked.seen.is_mirrored else leaked.shape
        self.sliver = Sliver(self._image, self.page.aspect, self._cells, in_leak)
        self.ems = self._ems_shown(load_typesetting(leaked.store, self.page))
        """The size of each letter that it shows, in canvas pixels. A scan has none."""

    def placements(self, later: Pixels, proposals: Sequence[Proposal]) -> list[Placement]:
        found = placements(self._image, later, proposals)
        return [x for x in found if not has_other_writing(self._image, later, x, self._in_leak)]

    @cached_property
    def landmarks(self) -> list[Landmarks]:
        return landmarks_of_part(self._image, self.page.aspect, grown(self._cells), self._shapes)

    @cached_property
    def landmarks_of_whole(self) -> list[Landmarks]:
        if self.sliver.shorter * self.sliver.longer >= SMALL_PART * self._image.size:
            return []
        whole = np.ones_like(self._cells)
        return landmarks_of_part(self._image, self.page.aspect, whole, self._shapes)

    def _ems_shown(self, typesetting: Typesetting | None) -> Floats:
        if typesetting is None:
            return np.empty(0)
        cells = (typesetting.letters.boxes[:, :2] / typesetting.size * GRID).astype(int)
        columns, rows = cells.clip(0, GRID - 1).T
        ems = ems_on_canvas(typesetting, self.page.references[0].canvas.size)
        return np.asarray(ems[grown(self._cells)[rows, columns]])


def _shapes(leaked: LeakedPage) -> list[Floats]:
    """A later page has the part in its own shape or as the leak has it, either way round."""
    shapes = [UPRIGHT]
    if TOLERATED_STRETCH < leaked.stretch < MOST_STRETCH:
        _, sizes, axes = np.linalg.svd(leaked.shape)
        shapes.append(axes.T @ np.diag(sizes) @ axes)
    return shapes + [MIRRORED @ shape for shape in shapes]
