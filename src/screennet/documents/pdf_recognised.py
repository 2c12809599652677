"""Which of a scan's recognised letters stand for ink that shows.

They are invisible, or lie under the scan, and a redaction often leaves them behind. A letter needs
strokes in its place, and those must be the scan's own. Where that leaves doubt, as on a black box
with a label, its word must also look like the ink.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pymupdf import mupdf

from screennet.arrays import Floats, Pixels
from screennet.documents.pdf_glyphs import Glyphs
from screennet.documents.pdf_likeness import likeness
from screennet.documents.pdf_painting import BLACK, Painting, Picture
from screennet.documents.pdf_strip import EM, MIDDLE, ROWS, Places, Strip, greatest_in, sums_in
from screennet.documents.pdf_visibility import VISIBLE_CONTRAST
from screennet.mark.canvas import as_grey, halved

# Pixels a point, at which ordinary type has about as many as a strip does.
SCALE = 2.5
# A picture over this share of the page may be a scan, with its transcript under it.
SCAN_SHARE = 0.25
# A stroke is at least this share as deep as the page's usual ones. What is fainter is grain.
FAINTEST_STROKE = 0.2
# In a strip's pixels: the least ink of a letter, and the least width in which to look for it.
LEAST_INK, LEAST_CELL = 5, 9
# Where letters are placed loosely, a gap in a word's ink of up to this many pixels is forgiven.
LOOSE_GAP = 1.2 * EM
# Fewer inked letters than this, beside a gap in their word, may be only a cover's edge.
LEAST_STRETCH = 3
# A letter is uncovered while the page's strokes there correlate so well with the scan's.
SAME_STROKES = 0.7
# How much of a word's place is dark. Past the first it is hardly ink on paper, and past the second
# it is a dark ground, if so much of that is in long bars.
BUSY_SHARE, DARK_SHARE, BAR_SHARE = 0.4, 0.5, 0.25

# Likenesses. A word in doubt needs the first, or the second if it is this short.
LIKE, SURELY_LIKE, SHORT_WORD = 0.45, 0.7, 2
# What a word needs if the one beside it is hidden.
WELL_LIKE = 0.6
# On a page whose words mostly look like their ink, one that does not was replaced.
CLEAR_PAGE, UNLIKE = 0.65, 0.35
# Above this, the median of enough words is not chance: the text is this scan's.
RELATED_PAGE, ENOUGH_WORDS, SAMPLED_WORDS = 0.2, 12, 48
# Words of these lengths say most, in the scripts before this letter, which do not join.
TELLING_LENGTHS, JOINED_SCRIPTS = range(4, 25), "\u0590"


def recognised_glyphs(glyphs: Glyphs, unseen: Pixels, shown: Pixels, pixels: Pixels) -> Pixels:
    """Say which of the `unseen` letters stand for ink on the page, which is drawn as `pixels`."""
    kept, is_drawn = np.zeros(len(glyphs), bool), glyphs.is_drawn
    invisible, beneath = unseen & ~is_drawn, unseen & is_drawn & _is_under_a_scan(glyphs)
    views = _Views(glyphs, shown, pixels)
    for chosen in (invisible, beneath):
        if chosen.any():
            # Text that a picture covers, or a little beside much type, is seldom a transcript.
            needs_proof = chosen is beneath or chosen.sum() < shown.sum()
            kept[_judge(Places.of(glyphs, chosen), views, needs_proof=bool(needs_proof))] = True
    return kept


@dataclass(frozen=True)
class _Views:
    """The page in grey, drawn in the ways that tell whose ink it has."""

    glyphs: Glyphs
    shown: Pixels
    pixels: Pixels

    @property
    def points(self) -> tuple[float, float]:
        return self.glyphs.painting.bounds.width, self.glyphs.painting.bounds.height

    @cached_property
    def size(self) -> tuple[int, int]:
        width, height = self.points
        scale = min(SCALE, len(self.pixels) / height)
        return max(1, round(width * scale)), max(1, round(height * scale))

    @cached_property
    def is_only_a_scan(self) -> bool:
        painting = self.glyphs.painting
        first = min((picture.step for picture in painting.pictures), default=0)
        return 0 < len(painting.steps) - first <= len(_scan_layers(painting))

    @cached_property
    def whole(self) -> Pixels:
        if self.is_only_a_scan:
            return halved(as_grey(self.pixels), self.size)
        return as_grey(self.glyphs.painting.draw(self.size))

    @cached_property
    def scan(self) -> Pixels:
        return as_grey(_draw_scan(self.glyphs.painting, self.size))

    @cached_property
    def without_type(self) -> Pixels:
        with self.glyphs.not_drawn(self.shown):
            return as_grey(self.glyphs.painting.draw(self.size))


def _judge(places: Places, views: _Views, *, needs_proof: bool) -> Pixels:
    """Return the numbers of the glyphs to keep."""
    ink = _Ink(places, places.cut_from(views.whole, views.points))
    usual, is_sampled = ink.usual_likeness()
    is_related, is_clear = is_sampled and usual >= RELATED_PAGE, usual >= CLEAR_PAGE
    is_inked, is_added = _inked_letters(ink, views, 0 if is_clear else LOOSE_GAP)
    if not is_inked.any() or (needs_proof and is_sampled and not is_related):
        return np.empty(0, int)

    # From here on it is words that are judged, or what is left of them.
    was_beside_a_gap = places.beside(~is_inked)[is_inked]
    places, is_negative = places.only(is_inked), ink.is_negative
    ink = _Ink(places, ink.strip)
    in_doubt = (ink.is_light != is_negative) | (places.count_in_words(is_added[is_inked]) > 0)
    if not is_related:
        in_doubt |= needs_proof or (ink.dark_shares > BUSY_SHARE) & ~ink.is_light
    is_gone = in_doubt & ~ink.are_like(in_doubt)
    if is_clear:
        is_gone |= ink.are_unlike(~is_gone)
    # A label covers several words, and one of them may pass by chance.
    is_checked = is_gone.copy() if is_clear else is_gone | ~in_doubt
    while True:
        is_beside = was_beside_a_gap | places.beside(is_gone[places.words])
        due = (places.count_in_words(is_beside) > 0) & ~is_checked
        if not due.any():
            kept: Pixels = places.glyphs[~is_gone[places.words]]
            return kept
        is_gone |= due & ~ink.are_like(due, WELL_LIKE)
        is_checked |= due


def _inked_letters(ink: "_Ink", views: _Views, forgiven: float) -> tuple[Pixels, Pixels]:
    """Say which letters have ink that may be their own, and for which it is not in the scan."""
    places, has_ink = ink.places, ink.letters_in(ink.strip)
    is_covered = is_added = np.zeros_like(has_ink)
    if not views.is_only_a_scan:
        scan = places.cut_from(views.scan, views.points)
        is_scanned = ink.letters_in(scan)
        is_added = has_ink & ~is_scanned
        if is_added.any() and views.shown.any():
            without_type = places.cut_from(views.without_type, views.points)
            has_ink &= is_scanned | ink.letters_in(without_type)
        is_covered = is_scanned & (_correlations(scan, ink.strip, ink.cells) < SAME_STROKES)
        # A scan may itself be laid over a picture, and then all of a word differs from that.
        is_other = places.count_in_words(is_scanned & ~is_covered) == 0
        is_other &= places.count_in_words(is_covered) > SHORT_WORD
        if len(views.glyphs.painting.pictures) > 1:
            is_covered &= ~ink.are_like(is_other, SURELY_LIKE)[places.words]
    is_inked = _without_gaps(places, ink.is_letter, has_ink & ~is_covered, is_covered, forgiven)
    return is_inked, is_added & ink.is_letter


class _Ink:
    """What the page shows in each word's place."""

    def __init__(self, places: Places, strip: Strip) -> None:
        self.places, self.strip = places, strip
        self.is_letter = np.array([text.isalnum() for text in places.texts])
        spare = np.maximum(LEAST_CELL - np.diff(places.cells), 0) // 2
        self.cells = places.cells + spare * [-1, 1]
        shares, bars = _dark_shares(strip, places.word_cells)
        self.is_light = (shares > DARK_SHARE) & (bars > BAR_SHARE)
        self.is_negative = len(shares) >= ENOUGH_WORDS and np.mean(self.is_light) > 0.5
        self.dark_shares = shares
        depths = greatest_in(strip.strokes[MIDDLE], places.word_cells)
        self._faintest = max(VISIBLE_CONTRAST, FAINTEST_STROKE * float(np.percentile(depths, 75)))
        self._is_telling = np.array(
            [
                sum(map(str.isalnum, text)) in TELLING_LENGTHS and max(text) < JOINED_SCRIPTS
                for text in places.word_texts
            ]
        )

    def letters_in(self, strip: Strip) -> Pixels:
        """Say which have ink in a strip. Punctuation may be anywhere in its place, or be a rule."""
        has_ink = sums_in(strip.strokes[MIDDLE] >= self._faintest, self.cells) >= LEAST_INK
        if self.is_light.any():
            is_light = sums_in(strip.negative.strokes[MIDDLE] >= self._faintest, self.cells)
            has_ink = np.where(self.is_light[self.places.words], is_light >= LEAST_INK, has_ink)
        lightest, darkest = (greatest_in(x.pixels, self.cells) for x in (strip, strip.negative))
        return np.where(self.is_letter, has_ink, lightest + darkest - 255 >= self._faintest)

    def usual_likeness(self) -> tuple[float, bool]:
        """Return the median of some words that have ink, and whether those were enough."""
        has_ink = self.places.count_in_words(self.is_letter & ~self.letters_in(self.strip)) == 0
        words = np.flatnonzero(self._is_telling & has_ink)
        if len(words) < ENOUGH_WORDS:
            is_long = self.places.count_in_words(self.is_letter) > SHORT_WORD
            words = np.flatnonzero(is_long & has_ink)
        found = [self._likeness(n, CLEAR_PAGE) for n in words[:: 1 + len(words) // SAMPLED_WORDS]]
        return float(np.median(found or [0])), len(words) >= ENOUGH_WORDS

    def are_like(self, words: Pixels, least: float = LIKE) -> Pixels:
        is_short = self.places.count_in_words(self.is_letter) <= SHORT_WORD
        return self._reach(words, np.where(is_short, SURELY_LIKE, least))

    def are_unlike(self, words: Pixels) -> Pixels:
        words = words & self._is_telling
        unlike: Pixels = words & ~self._reach(words, np.full(len(words), UNLIKE))
        return unlike

    def _reach(self, words: Pixels, least: Floats) -> Pixels:
        reached = np.zeros(len(words), bool)
        reached[words] = [
            self._likeness(n, least[n]) >= least[n] for n in np.flatnonzero(words).tolist()
        ]
        return reached

    def _likeness(self, word: int, enough: float) -> float:
        columns, text = slice(*self.places.word_cells[word]), self.places.word_texts[word]
        found = likeness(self.strip.strokes[:, columns], text, enough)
        if found < enough and (self.is_light[word] or self.dark_shares[word] > BUSY_SHARE):
            return max(found, likeness(self.strip.negative.strokes[:, columns], text, enough))
        return found


def _dark_shares(strip: Strip, cells: Pixels) -> tuple[Floats, Floats]:
    """Return how much of each place is dark, and how much of it is dark in long bars."""
    lightest = greatest_in(strip.pixels, cells)
    contrast = np.maximum(lightest + greatest_in(strip.negative.pixels, cells) - 255, 1)
    areas = ROWS * (cells[:, 1] - cells[:, 0])
    shares = (lightest - sums_in(strip.pixels, cells) / areas) / contrast
    return shares, shares - sums_in(strip.strokes, cells) / areas / contrast


def _correlations(first: Strip, second: Strip, cells: Pixels) -> Floats:
    a, b = (strip.strokes.astype(np.float32) for strip in (first, second))
    areas = ROWS * (cells[:, 1] - cells[:, 0])
    mean_a, mean_b, aa, bb, ab = (sums_in(x, cells) / areas for x in (a, b, a * a, b * b, a * b))
    spreads = np.sqrt(np.maximum((aa - mean_a**2) * (bb - mean_b**2), 1e-6))
    is_same = sums_in(np.abs(a - b), cells) < areas  # as for a dash, which has no strokes
    return np.where(is_same, 1, (ab - mean_a * mean_b) / spreads)


def _without_gaps(
    places: Places, is_letter: Pixels, has_ink: Pixels, is_covered: Pixels, forgiven: float
) -> Pixels:
    """Keep each word's inked letters, but for scraps beside a gap. Punctuation goes with them."""
    words, letters = places.words[is_letter], np.flatnonzero(is_letter)
    if not len(letters):
        return has_ink
    inked, widths = has_ink[letters], np.diff(places.cells[letters])[:, 0]
    is_new = np.r_[True, (np.diff(words) > 0) | (inked[1:] != inked[:-1])]
    stretches = np.cumsum(is_new) - 1
    is_slight = np.bincount(stretches, widths) <= forgiven
    is_slight &= np.bincount(stretches, is_covered[letters]) == 0
    count = len(places.firsts)
    inked |= is_slight[stretches] & (np.bincount(words, inked, count) > 0)[words]
    has_gap = (np.bincount(words, ~inked, count) > 0)[words]
    inked &= ~has_gap | (np.bincount(stretches) >= LEAST_STRETCH)[stretches]

    everything = np.arange(len(is_letter))
    before = np.maximum(np.searchsorted(letters, everything, "right") - 1, 0)
    after = np.minimum(np.searchsorted(letters, everything), len(letters) - 1)
    nearest = np.where(words[before] == places.words, before, after)
    return np.where(words[nearest] == places.words, inked[nearest], has_ink)


def _is_under_a_scan(glyphs: Glyphs) -> Pixels:
    painting, found = glyphs.painting, np.zeros(len(glyphs), bool)
    if sum(map(painting.share_of, painting.pictures)) >= SCAN_SHARE:
        steps, centres = glyphs.of_runs([run.step for run in painting.runs]), glyphs.centres
        x, y = centres.real, centres.imag
        for picture in _scan_layers(painting):
            left, top, right, bottom = picture.box
            found |= (steps < picture.step) & (left < x) & (x < right) & (top < y) & (y < bottom)
    return found


def _scan_layers(painting: Painting) -> list[Picture]:
    """Return the pictures that are not laid over another, and the ink that a scanner lays so."""
    layers: list[Picture] = []
    boxes = np.reshape([tuple(picture.box) for picture in painting.pictures], (-1, 4))
    for number, picture in enumerate(painting.pictures):
        mask = picture.image if picture.is_stencil else picture.image.mask
        is_ink = mask is not None and (mask.bpc == 1 or painting.share_of(picture) > 0.9)
        own, earlier = boxes[number], boxes[:number]
        shared = np.minimum(own[2:], earlier[:, 2:]) - np.maximum(own[:2], earlier[:, :2])
        if is_ink or not (shared > 1).all(axis=1).any():
            layers.append(picture)
    return layers


def _draw_scan(painting: Painting, size: tuple[int, int]) -> Pixels:
    layers, settings, grey = _scan_layers(painting), mupdf.FzColorParams(), mupdf.fz_device_gray()
    everywhere = mupdf.FzRect(0, 0, *size)
    with painting.drawing(size) as (device, scaling, pixels):
        for layer in layers:
            placing = mupdf.fz_concat(mupdf.FzMatrix(*layer.matrix), scaling)
            target, matrix, how = device.m_internal, placing.internal(), (1, settings.internal())
            if layer.is_stencil:
                mupdf.ll_fz_fill_image_mask(
                    target, layer.image, matrix, grey.m_internal, BLACK, *how
                )
            elif layer.image.mask is None:
                mupdf.ll_fz_fill_image(target, layer.image, matrix, *how)
            else:
                mupdf.ll_fz_clip_image_mask(target, layer.image.mask, matrix, everywhere.internal())
                mupdf.ll_fz_fill_image(target, layer.image, matrix, *how)
                mupdf.fz_pop_clip(device)
    return pixels
