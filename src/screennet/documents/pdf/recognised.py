"""Which of a scan's recognised letters stand for ink that shows.

They are invisible, or lie under the scan, and a redaction often leaves them behind. A letter needs
strokes in its place, and those must be the scan's own. Where that leaves doubt, as on a black box
with a label, its word must also look like the ink.
"""

from functools import cache, partial

import numpy as np

from screennet.documents.pdf.glyphs import Glyphs
from screennet.documents.pdf.ink import BUSY_SHARE, CLEAR_PAGE, SHORT_WORD, SURELY_LIKE, Ink
from screennet.documents.pdf.scan_views import Views, is_under_a_scan
from screennet.documents.pdf.strip import EM, ROWS, Places, Strip, sums_in
from screennet.imaging.arrays import Floats, Pixels

# Where letters are placed loosely, a gap in a word's ink of up to this many pixels is forgiven.
LOOSE_GAP = 1.2 * EM
# Fewer inked letters than this, beside a gap in their word, may be only a cover's edge.
LEAST_STRETCH = 3
# A letter is uncovered while the page's strokes there correlate so well with the scan's.
SAME_STROKES = 0.7
# What a word needs if the one beside it is hidden.
WELL_LIKE = 0.6
# Above this, a page's usual likeness is not chance: the text is this scan's.
RELATED_PAGE = 0.2


def recognised_glyphs(glyphs: Glyphs, unseen: Pixels, shown: Pixels, pixels: Pixels) -> Pixels:
    """Say which of the `unseen` letters stand for ink on the page, which is drawn as `pixels`."""
    kept, is_drawn = np.zeros(len(glyphs), bool), glyphs.is_drawn
    invisible, beneath = unseen & ~is_drawn, unseen & is_drawn & is_under_a_scan(glyphs)
    views = Views(glyphs, shown, pixels)
    for chosen in (invisible, beneath):
        if chosen.any():
            # Text that a picture covers, or a little beside much type, is seldom a transcript.
            needs_proof = chosen is beneath or chosen.sum() < shown.sum()
            kept[_judge(Places.of(glyphs, chosen), views, needs_proof=bool(needs_proof))] = True
    return kept


def _judge(places: Places, views: Views, *, needs_proof: bool) -> Pixels:
    """Return the numbers of the glyphs to keep."""
    as_typed = cache(partial(views.as_typed, places))
    ink = Ink(places, places.cut_from(views.whole, views.points), as_typed)
    usual, is_sampled = ink.usual_likeness()
    is_related, is_clear = is_sampled and usual >= RELATED_PAGE, usual >= CLEAR_PAGE
    is_inked, is_added = _inked_letters(ink, views, 0 if is_clear else LOOSE_GAP)
    if not is_inked.any() or (needs_proof and is_sampled and not is_related):
        return np.empty(0, int)

    # From here on it is words that are judged, or what is left of them.
    was_beside_a_gap = places.beside(~is_inked)[is_inked]
    places, is_negative = places.only(is_inked), ink.is_negative
    ink = Ink(places, ink.strip, as_typed)
    in_doubt = (ink.is_light != is_negative) | (places.count_in_words(is_added[is_inked]) > 0)
    if is_related:
        in_doubt |= ink.is_on_whiter_paper
    else:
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


def _inked_letters(ink: Ink, views: Views, forgiven: float) -> tuple[Pixels, Pixels]:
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
