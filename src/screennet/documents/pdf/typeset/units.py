"""Parting a page's glyphs into the units that move, and finding how far each may."""

from dataclasses import dataclass

import numpy as np

from screennet.documents.pdf.painting import Matrix
from screennet.documents.pdf.typeset.gaps import Gaps
from screennet.documents.pdf.typeset.setting import Points, Setting
from screennet.documents.pdf.typeset.stretches import may_be_stretched
from screennet.documents.pdf.typeset.touching import touching_pairs
from screennet.documents.typeset import MOST_SHIFT, MOST_STRETCH, Letters, Moves
from screennet.imaging.arrays import Floats, Pixels

# In ems. Letters that have less room than this move with their neighbours, which keeps the gap.
LEAST_SHIFT = 0.012
# In ems. Extractors round widths to thousandths, each in its own way.
MARGIN = 0.002
# In ems. With more letter spacing, one letter's shift changes what PDFium makes of all the others.
SPACED = 0.02
# At slopes between these, Poppler ends a word wherever the line has risen by half a point, so any
# move changes its words. Such lines stay, unless they are most of the page.
ASLANT = 0.002, 0.5
# These meet lines that are drawn: the root sign, and the pieces of boxes.
_STAY = ("\u221a", "\u221c"), ("\u2500", "\u259f")


@dataclass(frozen=True)
class Followers:
    """How each glyph of a setting follows the moves of the units."""

    units: Pixels
    """Its unit, or -1 if it stays."""
    ratios: Floats
    """The thousandths of its font's size that it goes for a shift of one em."""
    middles: Floats
    """From its origin to the middle of its ink, in the same thousandths."""
    most_shifts: Floats
    most_stretches: Floats
    """Of each unit."""

    def following(self, moves: Moves) -> tuple[Floats, Floats | None]:
        """Return how far each glyph's origin goes, in its thousandths, and how it is stretched."""
        shifts = np.r_[np.clip(moves.shifts, -self.most_shifts, self.most_shifts), 0]
        steps = shifts[self.units] * self.ratios
        if moves.stretches is None or not np.any(moves.stretches):
            return np.rint(steps), None
        stretches = np.r_[np.clip(moves.stretches, -self.most_stretches, self.most_stretches), 0]
        stretches = stretches[self.units].round(3)
        return np.rint(steps - stretches * self.middles), stretches


class Units:
    def __init__(self, setting: Setting) -> None:
        self._setting, self._gaps = setting, Gaps.of(setting, 2 * MOST_SHIFT)
        count, (first, second) = len(setting), touching_pairs(setting)
        # A blank goes with the glyph before it.
        self._heads = np.arange(count)
        is_after = np.r_[False, np.diff(setting.lines) == 0] & ~setting.has_ink
        blanks = np.flatnonzero(is_after)
        stays = np.array([any(a <= x <= b for a, b in _STAY) for x in setting.texts], bool)
        slopes = np.minimum(np.abs(setting.directions.real), np.abs(setting.directions.imag))
        if (is_aslant := (slopes > ASLANT[0]) & (slopes < ASLANT[1])).mean() < 0.5:
            stays |= is_aslant
        self._stays = stays | (~setting.shows & ~is_after)
        self._join(np.r_[first, blanks], np.r_[second, blanks - 1])
        self._join_where_tight()

    def __len__(self) -> int:
        return len(self._leaders)

    def thin(self, share: float) -> None:
        """Join neighbours in a line until about this share of the units is left."""
        leaders, setting = self._leaders, self._setting
        is_spare = np.diff(np.floor(np.arange(len(leaders)) * share)) == 0
        first, second = leaders[:-1], leaders[1:]
        is_spare &= np.abs(setting.ems[first] - setting.ems[second]) < 0.01
        is_spare &= np.abs(setting.pens[first] - setting.pens[second]) < 4 * setting.sizes[first]
        self._join(first[is_spare], second[is_spare])
        self._join_where_tight()

    @property
    def boxes(self) -> Floats:
        """In the page's points."""
        inked = np.flatnonzero((self._units >= 0) & self._setting.has_ink)
        boxes = np.full((len(self), 4), np.inf)
        np.minimum.at(boxes, self._units[inked], self._setting.boxes[inked] * [1, 1, -1, -1])
        boxes[:, 2:] *= -1
        return boxes

    @property
    def sizes(self) -> Floats:
        """Each one's em, in points."""
        sizes: Floats = self._setting.sizes[self._leaders]
        return sizes

    def described(self, to_pixels: Matrix) -> tuple[Letters, Followers]:
        setting, units, (a, b, c, d, e, f) = self._setting, self._units, to_pixels
        ems: Points = (setting.ems * setting.scales)[self._leaders]
        # PDFium's rule for letter spacing reaches across a paint.
        limits = np.where(setting.spacings > SPACED, LEAST_SHIFT, MOST_SHIFT)
        shifts = np.minimum(self._allowed(self._gaps.rooms), self._least_of_units(limits))
        shifts = np.floor(shifts * 1000 + 1e-6) / 1000
        middles = ((setting.corners.mean(axis=1) - setting.origins) / setting.ems).real
        turn = np.array([[a, b], [c, d]])
        lines = np.c_[ems.real, ems.imag] @ turn
        # PDFium sorts paints from left to right as the page is shown.
        is_upright = lines[:, 0] > np.abs(lines[:, 1])
        stretches = self._most_stretches(shifts, middles) * is_upright
        corners = self.boxes.reshape(-1, 2, 2) @ turn + [e, f]
        boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)])
        ratios = 1000 * (np.r_[ems, 0][units] / setting.ems).real
        return (
            Letters(boxes, lines, shifts, stretches, self._glyphs(turn, (e, f), lines)),
            Followers(units, ratios, 1000 * middles, shifts, stretches),
        )

    def _glyphs(self, turn: Floats, offset: tuple[float, float], lines: Floats) -> Floats:
        setting, shapes = self._setting, dict[object, int]()
        inked = np.flatnonzero((self._units >= 0) & setting.has_ink)
        units, origins = self._units[inked], setting.origins[inked]
        x, y = (np.c_[origins.real, origins.imag] @ turn + offset).T
        looks = ((setting.fonts[n], setting.glyphs[n].number) for n in inked.tolist())
        numbers = [shapes.setdefault(look, len(shapes)) for look in looks]
        return np.column_stack(
            [units, np.where(np.abs(lines).argmax(axis=1)[units], y, x), numbers]
        )

    def _join(self, first: Pixels, second: Pixels) -> None:
        """Make each pair one unit. A unit's head is its earliest glyph."""
        heads = self._heads
        while (is_apart := heads[first] != heads[second]).any():
            first, second = first[is_apart], second[is_apart]
            low, high = np.sort([heads[first], heads[second]], axis=0)
            np.minimum.at(heads, high, low)
            while (heads[heads] != heads).any():
                heads = heads[heads]
        self._heads, setting = heads, self._setting
        moves = ~np.isin(heads, heads[self._stays])
        self._units = np.full(len(setting), -1)
        self._units[moves] = np.unique(heads[moves], return_inverse=True)[1]
        # A unit is measured in the em of its largest letter.
        order = np.lexsort((-setting.sizes * setting.shows, self._units))
        order = order[moves[order]]
        self._leaders = order[np.unique(self._units[order], return_index=True)[1]]

    def _join_where_tight(self) -> None:
        first, second = self._gaps.pairs
        while True:
            sizes = np.r_[self.sizes, 0][self._units]
            needed = 2 * (LEAST_SHIFT + MARGIN) * np.maximum(sizes[first], sizes[second])
            is_tight = (self._gaps.rooms < needed) & (self._units[first] != self._units[second])
            if not is_tight.any():
                return
            self._join(first[is_tight], second[is_tight])

    def _least_of_units(self, values: Floats, places: Pixels | None = None) -> Floats:
        least = np.full(len(self) + 1, np.inf)
        np.minimum.at(least, self._units if places is None else self._units[places], values)
        return least[:-1]

    def _allowed(self, rooms: Floats) -> Floats:
        """Return how many ems each unit's edges may go. A gap's room is shared by its two sides."""
        pairs = self._gaps.pairs
        is_open = self._units[pairs[0]] != self._units[pairs[1]]
        least = self._least_of_units(np.tile(rooms[is_open] / 2, 2), pairs[:, is_open].ravel())
        allowed: Floats = least / self.sizes - MARGIN
        return allowed

    def _most_stretches(self, shifts: Floats, middles: Floats) -> Floats:
        setting, leaders, texts = self._setting, self._leaders, self._setting.texts
        can = may_be_stretched(setting) & (np.abs(setting.spacings) <= SPACED)
        is_letter = (self._units >= 0) & [not text.isspace() for text in texts]
        is_single = np.bincount(self._units[is_letter], minlength=len(self)) == 1
        reaches = np.maximum(np.abs(middles), np.abs(setting.widths - middles)) / setting.scales
        spare = (self._allowed(self._gaps.rooms_if_split) - shifts) / reaches[leaders].clip(0.01)
        most = np.floor(spare.clip(0, MOST_STRETCH) * 100 + 1e-6) / 100
        return np.where(can[leaders] & is_single, most, 0)
