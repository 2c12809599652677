"""The pictures of a report: each page beside its reference, its mark and its differences."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from screennet.documents.stamp import strips_of
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import resize
from screennet.imaging.tiles import TILE
from screennet.installation.ledger import Copy, PageRecord
from screennet.installation.opening import Installation
from screennet.installation.references import load_image
from screennet.marks.canvas import Canvas
from screennet.marks.schemes import marks_of
from screennet.marks.words import PageWords
from screennet.tracing.locate.agreement import Agreement
from screennet.tracing.picture import Picture, as_jpeg, decoded, fitted
from screennet.tracing.read.readings import Reading
from screennet.tracing.report.differences import REACH, Box, differences
from screennet.tracing.score import STANDS_OUT, Score
from screennet.tracing.seen import Seen

SIDE = 1400
MOST_CLOSE_UPS = 8
CLOSE_UP_MARGIN = 90, 22
# One tile in a thousand reaches this score by chance.
TILE_FOUND = 3.1
UNSEEN_GREY = 200
_WHOLE_PAGE = Canvas(1, 1)

_Placing = tuple[float, Seen, PageRecord]
"""A page where it was seen, after the score of a named copy there."""


@dataclass(frozen=True)
class Area:
    """A rectangle, in percent of its picture."""

    left: float
    top: float
    width: float
    height: float
    label: str
    is_lit: bool = True


@dataclass(frozen=True)
class Exhibit:
    origin: str
    document: str
    page: int
    is_marked: bool
    """Whether a named copy's mark is on it."""
    is_sure: bool
    """If not, the leak may show a look-alike, and its differences may be the look-alike's."""
    is_compared: bool
    """It is not if the leak shows too little of it to claim any difference."""
    picture: Picture
    seen: bytes
    reference: bytes
    maps: dict[str, list[Area]]
    """For each recipient named, the tiles in view."""
    differences: list[Area]
    doubts: list[Area]
    """Where bent paper could not be compared."""
    close_ups: list[tuple[bytes, bytes]]


def exhibits(
    everything: Sequence[Seen], named: Sequence[Score], installation: Installation
) -> Iterator[Exhibit]:
    """Yield each page once for each place in an image that shows it, where it reads best.

    An image in which no named mark stands out gives its likeliest page instead.
    """
    placings = defaultdict[tuple[str, str, int], list[_Placing]](list)
    for seen in everything:
        for page, z in _marked_pages(seen, named, installation):
            placings[seen.origin, page.document, page.number].append((z, seen, page))
    best = [one for own in placings.values() for one in _best_at_each_place(own)]
    least = min(STANDS_OUT, max((z for z, _, _ in best), default=0))
    shown = set()
    for z, seen, page in best:
        if z >= least:
            shown.add(seen.origin)
            yield _exhibit(seen, page, named, installation)
    for seen in everything:
        if seen.origin not in shown and seen.likeliest and seen.pictures:
            shown.add(seen.origin)
            yield _exhibit(seen, seen.likeliest[0], (), installation)


def _best_at_each_place(placings: Sequence[_Placing]) -> list[_Placing]:
    """A poor placing can still read part of the mark, and would show differences that are none."""
    kept: list[_Placing] = []
    for z, seen, page in sorted(placings, key=lambda placing: -placing[0]):
        if not any(seen.shares_a_place_with(other) for _, other, _ in kept):
            kept.append((z, seen, page))
    return kept


def _marked_pages(
    seen: Seen, named: Sequence[Score], installation: Installation
) -> Iterator[tuple[PageRecord, float]]:
    for score in named:
        for page in seen.pages:
            if page.document == score.copy.document and _pictures_for(seen, page):
                for reading in _readings_of(seen, page, score.copy):
                    yield page, _scores_in(_WHOLE_PAGE, reading, score.copy, installation).item()


def _pictures_for(seen: Seen, page: PageRecord) -> list[Picture]:
    """Return those on the page's own canvases. A twin may lack the finer one."""
    canvases = list(enumerate(reference.canvas for reference in page.references))
    return [picture for picture in seen.pictures if (picture.layer, picture.canvas) in canvases]


def _readings_of(seen: Seen, page: PageRecord, copy: Copy) -> Iterator[Reading]:
    for reading in seen.readings:
        place = reading.place
        is_own = (place.document, place.release) == (copy.document, copy.recipe.release)
        if is_own and (place.document, place.page) == (page.document, page.number):
            yield reading


def _scores_in(grid: Canvas, reading: Reading, copy: Copy, installation: Installation) -> Floats:
    """Score a copy as tracing does, on the words that lie in each tile of `grid`."""
    place, key = reading.place, installation.keys[copy.recipe.key_id]
    words, z = PageWords(key, copy.document, copy.recipient, place.page), []
    for mark in marks_of(copy.recipe.scheme):
        bits = reading.bits_of(mark)
        levels, tiles = bits.levels.astype(float), grid.tiles_at(bits.centres)
        signs = 2.0 * words.of(mark, place.layer, len(levels)) - 1
        agreement = np.bincount(tiles, np.sum(signs * levels, axis=1), grid.tiles)
        energy = np.bincount(tiles, np.sum(levels**2, axis=1), grid.tiles)
        z.append(agreement / np.sqrt(energy + 1e-9))
    return np.asarray(np.max([*z, np.sum(z, axis=0) / math.sqrt(len(z))], axis=0))


def _exhibit(
    seen: Seen, page: PageRecord, named: Sequence[Score], installation: Installation
) -> Exhibit:
    picture = _pictures_for(seen, page)[-1]
    canvas, in_view = picture.canvas, decoded(picture.in_view)[..., 0].copy()
    reference = load_image(installation.store, page.references[picture.layer])
    straightened, cleaned = decoded(picture.straightened), decoded(picture.cleaned)
    # Without a mark, what differs in a line or two more likely shows that this is another page.
    is_bent = picture.is_bent
    is_this_page = (
        bool(named) or Agreement.of(straightened, in_view, reference, is_bent=is_bent).is_ample
    )
    found = None
    if is_this_page:
        found = differences(straightened, cleaned, reference, in_view, is_bent=is_bent)
    boxes, doubts = (found.firm, found.doubtful) if found else ([], [])
    if any(score.copy.recipe.notice for score in named):
        boxes, doubts = (_beside_the_notice(some, page, canvas) for some in (boxes, doubts))
    leak = np.where(in_view[..., None], straightened, np.uint8(UNSEEN_GREY))
    x, y, width, height = cv2.boundingRect(in_view)
    # A canvas stretches its page, which the pictures undo.
    stretch = page.aspect * canvas.rows / canvas.columns

    def cut(image: Pixels, box: Box) -> bytes:
        part = image[max(box[1], 0) : box[3], max(box[0], 0) : box[2]]
        size = max(1, round(part.shape[1] * stretch)), part.shape[0]
        return as_jpeg(fitted(resize(part, size), SIDE))

    def area(box: Box, label: str, is_lit: bool = True) -> Area:
        left, top = max(box[0], x), max(box[1], y)
        right, bottom = min(box[2], x + width), min(box[3], y + height)
        across, down = 100 / width, 100 / height
        size = (right - left) * across, (bottom - top) * down
        return Area((left - x) * across, (top - y) * down, *size, label, is_lit)

    def tiles(z: Floats) -> Iterator[Area]:
        for (row, column), score in np.ndenumerate(z.reshape(canvas.rows, canvas.columns)):
            box = column * TILE, row * TILE, (column + 1) * TILE, (row + 1) * TILE
            if in_view[box[1] : box[3], box[0] : box[2]].any():
                yield area(box, f"{max(score, 0):.0f}", bool(score >= TILE_FOUND))

    across, down = CLOSE_UP_MARGIN
    wider = [(a - across, b - down, c + across, d + down) for a, b, c, d in boxes[:MOST_CLOSE_UPS]]
    return Exhibit(
        seen.origin,
        installation.ledger.name_of(page.document),
        page.number,
        bool(named),
        bool(named) or len(seen.pages) == len(seen.likeliest),
        found is not None,
        picture,
        cut(leak, (x, y, x + width, y + height)),
        cut(reference, (x, y, x + width, y + height)),
        {
            score.copy.name: list(tiles(_scores_in(canvas, reading, score.copy, installation)))
            for score in named
            for reading in _readings_of(seen, page, score.copy)
            if reading.place.layer == picture.layer
        },
        [area(box, str(n) if n <= MOST_CLOSE_UPS else "") for n, box in enumerate(boxes, 1)],
        [area(box, "") for box in doubts],
        [(cut(leak, box), cut(reference, box)) for box in wider],
    )


def _beside_the_notice(boxes: Sequence[Box], page: PageRecord, canvas: Canvas) -> list[Box]:
    """Leave out the differences that lie where a notice can, since the reference has none."""
    scale, slack = canvas.rows * TILE / page.height, REACH[1]
    strips = [(box[1] * scale, box[3] * scale) for box in strips_of(page.width, page.height)]
    return [
        box
        for box in boxes
        if not any(top - slack <= box[1] and box[3] <= bottom + slack for top, bottom in strips)
    ]
