"""Whether the edge of a shape shows at a point, by geometry. Pixels are too coarse to tell that
near the edge of a cover.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from screennet.documents.pdf.typeset.paints import MustFlattenError, Paint, PathPaint
from screennet.documents.pdf.typeset.pictures.boxes import around, boxes_of, overlap, padded
from screennet.documents.pdf.typeset.pictures.kinds import OPAQUE, effect_on, look_of
from screennet.documents.pdf.typeset.pictures.outlines import Outlines
from screennet.imaging.arrays import Floats, Pixels

# In points: a hundredth of a millimetre. Producers round by as much, so nearer edges are one.
SAME_EDGE = 0.03
# Each pair of a side and a point that is level with it takes about 50 bytes.
MOST_PAIRS = 10_000_000


class Inks:
    """The opaque fills and strokes of a page. Paint n's are the inks 2n and 2n + 1."""

    def __init__(self, paints: Sequence[Paint], outlines: Outlines, is_plain: Pixels) -> None:
        self._paints, self._outlines, self._boxes = paints, outlines, boxes_of(paints)
        self._is_opaque = np.array(list(map(_are_opaque, paints))) & is_plain[:, None]
        colours = (colour for x in paints for colour in (x.state.fill, x.state.stroke))
        self._colours = np.r_[_numbered(map(look_of, colours)), -1]
        self._effects = _numbered([None, *map(effect_on, paints)])[1:]
        self._strokes = np.array([paint.strokes for paint in paints])
        self._sides, owners = outlines.sides()
        self._firsts = np.searchsorted(outlines.paints[owners], np.arange(len(paints) + 1))
        self._reaches = outlines.reaches[owners]
        starts, ends = self._sides.T
        has_caps = np.array([paint.state.line_cap for paint in paints])[outlines.paints] > 0
        is_joined = np.diff(owners, prepend=-1, append=-1) == 0
        self._juts = (
            np.array([is_joined[:-1], is_joined[1:]]) | (has_caps | outlines.is_closed)[owners]
        )
        """Whether a stroke goes on past each side's start, and past its end."""
        areas = np.bincount(owners, (starts.conj() * ends).imag, len(outlines.subpaths))
        self._outward = np.where(areas < 0, 1j, -1j)

    def leave_open(self, points: Floats, directions: Floats, owners: Pixels) -> Pixels:
        """Say where a subpath has nothing over it, and another colour beside it."""
        numbers, is_open = self._outlines.paints[owners], np.zeros(len(points), bool)
        strokes = self._strokes[numbers]
        places, outward = points @ [1, 1j], directions @ [1, 1j] * self._outward[owners]
        for side, due in ((1, np.arange(len(points))), (-1, np.flatnonzero(strokes))):
            due = due[~is_open[due]]
            steps = self._outlines.reaches[owners[due]] + np.array([[-SAME_EDGE], [SAME_EDGE]])
            probes = places[due] + side * outward[due] * steps
            inside, outside = self._tops(probes.ravel(), np.tile(numbers[due], 2)).reshape(2, -1)
            own = self._colours[2 * numbers[due] + strokes[due]]
            is_open[due] = (inside < 2 * numbers[due]) & (self._colours[outside] != own)
        return is_open

    def are_on_a_middle(self, points: Floats, owners: Pixels) -> Pixels:
        """Say which points are in the very middle of another paint's stroke."""
        places, found = points @ [1, 1j], np.zeros(len(points), bool)
        for number, near in self._near(places, self._outlines.paints[owners], self._strokes):
            sides = self._sides[self._firsts[number] : self._firsts[number + 1]]
            found[near] |= _windings(_widened(sides, SAME_EDGE, (1, 1)), places[near]) != 0
        return found

    def _tops(self, places: Floats, but: Pixels) -> Pixels:
        """Return the last ink at each place, other than its own paint's, or -1."""
        tops = np.full(len(places), -1)
        for number, near in self._near(places, but, self._is_opaque.any(axis=1)):
            if effect := self._effects[number]:  # it hides only the rest of its group
                near = near[self._effects[but[near]] == effect]
            own = slice(*self._firsts[number : number + 2])
            fills, strokes = self._is_opaque[number]
            if fills:
                turns = _windings(self._sides[own], places[near])
                if isinstance(paint := self._paints[number], PathPaint) and paint.even_odd:
                    turns %= 2
                tops[near[turns != 0]] = 2 * number
            if strokes:
                boxes = _widened(self._sides[own], self._reaches[own], self._juts[:, own])
                turns = _windings(boxes, places[near])
                tops[near[turns != 0]] = 2 * number + 1
        return tops

    def _near(self, places: Floats, but: Pixels, chosen: Pixels) -> Iterator[tuple[int, Pixels]]:
        """Yield paints in order, each with the places in its box, from the top down."""
        if not len(places):
            return
        order = np.argsort(places.imag)
        xs, ys, but = places.real[order], places.imag[order], but[order]
        reach = padded(around([(xs.min(), ys[0]), (xs.max(), ys[-1])]), SAME_EDGE)
        for number in np.flatnonzero(chosen & overlap(self._boxes, reach)).tolist():
            left, top, right, bottom = self._boxes[number].tolist()
            rows = slice(*ys.searchsorted((top, bottom)))
            is_near = (xs[rows] >= left) & (xs[rows] <= right) & (but[rows] != number)
            if is_near.any():
                yield number, order[rows][is_near]


def _are_opaque(paint: Paint) -> tuple[bool, bool]:
    state = paint.state
    strokes = paint.strokes and state.stroke_alpha > OPAQUE and not state.dash[0]
    return paint.fills and state.fill_alpha > OPAQUE, strokes


def _numbered(values: Iterable[object]) -> Pixels:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])


def _widened(sides: Floats, reaches: Floats | float, juts: Pixels | tuple[int, int]) -> Floats:
    """Return the sides of a box around each side."""
    along = np.exp(1j * np.angle(sides[:, 1] - sides[:, 0])) * reaches
    starts, ends = sides[:, 0] - along * juts[0], sides[:, 1] + along * juts[1]
    corners = starts - 1j * along, ends - 1j * along, ends + 1j * along, starts + 1j * along
    return np.column_stack([np.ravel(corners), np.ravel([*corners[1:], corners[0]])])


def _windings(sides: Floats, places: Floats) -> Floats:
    """Return how often the sides go round each place. Those are in order from the top down."""
    starts, steps = sides[:, 0], sides[:, 1] - sides[:, 0]
    firsts, lasts = places.imag.searchsorted(np.sort(sides.imag)).T
    if (total := (counts := lasts - firsts).sum()) > MOST_PAIRS:
        raise MustFlattenError("its drawings would take too long")
    side = np.repeat(np.arange(len(sides)), counts)
    place = np.arange(total) + np.repeat(lasts - counts.cumsum(), counts)
    downward = np.sign(steps.imag)[side]
    is_left = (steps[side].conj() * (places[place] - starts[side])).imag * downward > 0
    return np.bincount(place, downward * is_left, len(places)).astype(float)
