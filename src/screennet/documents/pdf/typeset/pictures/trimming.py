"""Cutting a shape's outline where it stops showing, so that the hidden rest is not in a copy."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from screennet.documents.pdf.typeset import geometry
from screennet.documents.pdf.typeset.paints import Paint, Segment
from screennet.documents.pdf.typeset.pictures.boxes import as_array, moved
from screennet.documents.pdf.typeset.pictures.inks import SAME_EDGE
from screennet.documents.pdf.typeset.pictures.outlines import Curve, reach_of, straightened
from screennet.imaging.arrays import Floats, Pixels

Shows = Callable[[Floats, Floats], Pixels]
"""Takes points of the page on an outline, and its direction at each. Says which of them show."""

# In points. An outline is tried at steps of this length, unless it would take more than so many.
# It is not round, or else steps would end just on a cover's edge.
STEP, MOST_STEPS = 0.09973, 20_000
# It runs on this far under its cover, so that viewers open no seam between them.
OVERLAP = 0.75


def shown_outline(
    curves: Sequence[Curve], paint: Paint, shows: Shows, is_open: Shows
) -> list[Segment]:
    """Return the stretches that show, joined by straight lines if the paint is filled."""
    to_page, segments = as_array(paint.state.matrix), list[Segment]()
    on_page = moved(np.reshape(curves, (-1, 4, 2)), to_page)
    pieces = [x for curve in on_page for x in _shown_pieces(curve, paint, shows, is_open)]
    if not pieces:
        return []
    breaks = [math.dist(pieces[n - 1][-1], x[0]) > 1e-6 for n, x in enumerate(pieces)]
    first = breaks.index(True) if any(breaks) else 0  # so that a frame keeps its corners
    for number in np.roll(range(len(pieces)), -first).tolist():
        own = moved(pieces[number], np.linalg.inv(to_page))
        if breaks[number] or not segments:
            segments.append(("l" if segments and paint.fills else "m", own[0].tolist()))
        segments.append(("l" if len(own) == 2 else "c", own[1:].ravel().tolist()))
    is_closed = math.dist(curves[0][:2], curves[-1][6:]) < 1e-6
    return [*segments, ("h", ())] if is_closed and (paint.fills or not any(breaks)) else segments


def fitted(segments: Sequence[Segment], paint: Paint, box: ArrayLike) -> Sequence[Segment]:
    """Make an upright box or line fill a box of the page. If it already does, it is returned."""
    own = geometry.box_around(segments, paint.state.matrix)
    if np.allclose(own, box, rtol=0, atol=1e-4):
        return segments
    to_page, (low, high) = as_array(paint.state.matrix), np.reshape(box, (2, 2))
    middle = np.reshape(own, (2, 2)).mean(axis=0)
    back = np.linalg.inv(to_page)
    return [
        (x, moved(np.where(moved(ends, to_page) < middle, low, high), back).ravel().tolist())
        for x, ends in straightened(segments)
    ]


def _shown_pieces(curve: Floats, paint: Paint, shows: Shows, is_open: Shows) -> Iterator[Floats]:
    """Yield a line's two points or a curve's four, and any lines that carry it on."""
    is_straight = np.array_equal(curve[::2], curve[1::2])
    places = _places_on_line(curve) if is_straight else _places_on_curve(curve)
    if is_straight:
        curve = np.linspace(curve[0], curve[3], 4)
    points = _points_of(curve, places)
    directions = _unit(_points_of(np.diff(curve, axis=0), places.clip(1e-6, 1 - 1e-6)))
    tried = points.copy()
    tried[[0, -1]] += directions[[0, -1]] * [[SAME_EDGE], [-SAME_EDGE]]
    shown = np.flatnonzero(shows(tried, directions))
    if len(shown) < 2 or (not is_straight and 2 * len(shown) < shown[-1] - shown[0]):
        return
    ends, overlap = shown[[0, -1]], OVERLAP + paint.fills * reach_of(paint)
    runs_on = ends != [0, len(places) - 1]
    start, end = (
        _under_cover(points[at], directions[at], way * overlap, is_open) if goes else points[at]
        for at, way, goes in zip(ends, (-1, 1), runs_on, strict=True)
    )
    if is_straight:
        yield np.array([_in_phase(start, curve[0], paint), end])
        return
    piece = _between(curve, *places[ends])
    yield from [np.array([start, piece[0]])] if runs_on[0] else ()
    yield piece
    yield from [np.array([piece[3], end])] if runs_on[1] else ()


def _under_cover(point: Floats, direction: Floats, overlap: float, is_open: Shows) -> Floats:
    """Run on from the last point that shows, but only to the middle of a thin cover."""
    lengths = np.sign(overlap) * np.arange(STEP, 2 * abs(overlap), STEP)[:MOST_STEPS]
    are_open = is_open(point + lengths[:, None] * direction, np.tile(direction, (len(lengths), 1)))
    is_thin = are_open.any() and not are_open[0]
    return np.asarray(point + direction * (lengths[are_open][0] / 2 if is_thin else overlap))


def _places_on_line(line: Floats) -> Floats:
    """Return places from 0 to 1. They are fixed on the page, and so tell nothing of either end."""
    start, end = line[[0, 3]] @ _unit(line[3] - line[0])
    step = STEP * math.ceil(max(end - start, STEP) / STEP / MOST_STEPS)
    inner = np.arange(math.floor(start / step) + 1, math.ceil(end / step)) * step
    return np.concatenate([[0], (inner - start) / max(end - start, 1e-9), [1]])


def _places_on_curve(curve: Floats) -> Floats:
    length = np.hypot(*np.diff(curve, axis=0).T).sum()
    return np.linspace(0, 1, 2 + int(min(length / STEP, MOST_STEPS)))


def _in_phase(start: Floats, origin: Floats, paint: Paint) -> Floats:
    """Move a line's new start back to where its dashes begin again."""
    if not paint.strokes or not (dashes := paint.state.dash[0]):
        return start
    direction = _unit(start - origin)
    own = np.linalg.inv(as_array(paint.state.matrix))[:2, :2] @ direction
    period = sum(dashes) * (1 + len(dashes) % 2) / max(math.hypot(*own), 1e-9)
    return np.asarray(start - direction * (math.dist(start, origin) % max(period, 1e-9)))


def _between(curve: Floats, start: float, end: float) -> Floats:
    ends, slopes = (_points_of(x, np.array([start, end])) for x in (curve, np.diff(curve, axis=0)))
    handles = ends + slopes * [[end - start], [start - end]]
    return np.array([ends[0], *handles, ends[1]])


def _points_of(controls: Floats, places: Floats) -> Floats:
    """Evaluate a Bezier curve of any degree."""
    degree, after = len(controls) - 1, places[:, None]
    terms = (
        math.comb(degree, n) * after**n * (1 - after) ** (degree - n) * point
        for n, point in enumerate(controls)
    )
    return np.asarray(sum(terms))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12))
