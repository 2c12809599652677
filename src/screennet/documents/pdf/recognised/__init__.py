"""Which of a scan's recognised letters stand for ink that shows.

They are invisible, or lie under the scan, and a redaction often leaves them behind. A letter needs
strokes in its place, those must be the scan's own, and they must look like its word, with no
letter of it masked.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from screennet.documents.pdf.glyphs import Glyphs
from screennet.documents.pdf.recognised.ink import ENOUGH_WORDS, Ink
from screennet.documents.pdf.recognised.proof import (
    DOUBT,
    Proof,
    best_placing,
    maybe_masked,
    proof_in,
    proved,
)
from screennet.documents.pdf.recognised.scan_views import Views, is_under_a_scan
from screennet.documents.pdf.recognised.strip import ROWS, Places, Strip, sums_in
from screennet.imaging.arrays import Floats, Pixels

# Fewer inked letters than this, beside a gap in their word, may be only a cover's edge.
LEAST_STRETCH = 3
# A letter is uncovered while the page's strokes there correlate so well with the scan's.
SAME_STROKES = 0.7
# Where less than the first share of the inked letters is proved, those may be there by chance, and
# all go. Under the second share, the user is told.
LEAST_PROVED, USUALLY_PROVED = 0.2, 0.75
# A plain scan is compared with its text's own font only if this share of the words is in doubt.
MOSTLY = 0.6


@dataclass(frozen=True)
class Recognised:
    kept: Pixels
    """Which glyphs stand for ink that shows."""
    warning: str | None
    """If much of the text has ink in its place, and is left out all the same."""


def judge_recognised(glyphs: Glyphs, unseen: Pixels, shown: Pixels, pixels: Pixels) -> Recognised:
    """Say which of the `unseen` letters stand for ink on the page, which is drawn as `pixels`."""
    kept, is_drawn = np.zeros(len(glyphs), bool), glyphs.is_drawn
    invisible, beneath = unseen & ~is_drawn, unseen & is_drawn & is_under_a_scan(glyphs)
    views, warning = Views(glyphs, shown, pixels), None
    for chosen in (invisible, beneath):
        if not chosen.any():
            continue
        places, is_proved, is_masked = _judge(Places.of(glyphs, chosen), views)
        is_sparse = len(places.firsts) < ENOUGH_WORDS
        stays = is_proved & ~is_masked & (is_sparse or is_proved.mean() >= LEAST_PROVED)
        kept[places.glyphs], share = stays, 1 if is_sparse else stays.mean()
        if share < USUALLY_PROVED:
            lost = f"{1 - share:.0%}" if share else "all"
            warning = (
                f"{lost} of its recognised text is left out of its copies, because the scan does "
                "not clearly show those words; its picture is whole"
            )
    return Recognised(kept, warning)


def _judge(places: Places, views: Views) -> tuple[Places, Pixels, Pixels]:
    """Return the letters that have ink in their places, the proved ones, and the masked ones."""
    strip = places.cut_from(views.whole, views.points)
    places, is_typewritten = best_placing(places, strip)
    ink, proof_of = Ink(places, strip), partial(proof_in, is_typewritten=is_typewritten)
    is_inked, is_added = _inked_letters(ink, views, proof_of)
    # From here on it is words that are judged, or what is left of them.
    places = ink.places.only(is_inked)
    if not is_inked.any():
        return places, np.empty(0, bool), np.empty(0, bool)
    is_suspect = (ink.places.beside(~is_inked) | is_added)[is_inked]
    is_at_a_cut = ink.places.beside(~is_inked, in_word=True)[is_inked]
    ink = Ink(places, strip)
    reasons = (
        places.count_in_words(is_suspect) > 0,
        (ink.is_light != ink.is_negative) | ink.is_on_other_paper,
    )
    proof = proof_of(ink)
    margin, is_masked = proof.margins, maybe_masked(ink, proof.clarities, is_at_a_cut)
    is_in_doubt = (margin < DOUBT) | (places.count_in_words(is_masked) > 0)
    if is_in_doubt.mean() > (MOSTLY if views.is_only_a_scan else 0):
        in_own_font = _are_in_own_font(ink, views)
        margin[in_own_font] = 1
        # One digit can be too like another for that to tell.
        is_masked &= ~(in_own_font & ~places.have_digits)[places.words]
    return places, proved(margin, np.sum(reasons, axis=0))[places.words], is_masked


def _are_in_own_font(ink: Ink, views: Views) -> Pixels:
    """Say which words are pictured just as their font draws them, however ornate that is."""
    typed, places = views.as_typed(ink.places), ink.places
    is_same = _correlations(typed, ink.strip, ink.cells) >= SAME_STROKES
    is_same &= sums_in(typed.strokes, ink.cells) > 0
    are_same: Pixels = places.count_in_words(~is_same) == 0
    return are_same & (places.count_in_words(ink.is_letter) >= LEAST_STRETCH)


def _inked_letters(
    ink: Ink, views: Views, proof_of: Callable[[Ink], Proof]
) -> tuple[Pixels, Pixels]:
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
        is_other &= places.count_in_words(is_covered) >= LEAST_STRETCH
        if len(views.glyphs.painting.pictures) > 1 and is_other.any():
            is_covered &= ~(is_other & (proof_of(ink).margins >= DOUBT))[places.words]
    is_inked = _without_gaps(places, ink.is_letter, has_ink & ~is_covered)
    return is_inked, is_added & ink.is_letter


def _correlations(first: Strip, second: Strip, cells: Pixels) -> Floats:
    a, b = (strip.strokes.astype(np.float32) for strip in (first, second))
    areas = ROWS * (cells[:, 1] - cells[:, 0])
    mean_a, mean_b, aa, bb, ab = (sums_in(x, cells) / areas for x in (a, b, a * a, b * b, a * b))
    spreads = np.sqrt(np.maximum((aa - mean_a**2) * (bb - mean_b**2), 1e-6))
    is_same = sums_in(np.abs(a - b), cells) < areas  # as for a dash, which has no strokes
    return np.where(is_same, 1, (ab - mean_a * mean_b) / spreads)


def _without_gaps(places: Places, is_letter: Pixels, has_ink: Pixels) -> Pixels:
    """Keep each word's inked letters, but for scraps beside a gap. Punctuation goes with them."""
    words, letters = places.words[is_letter], np.flatnonzero(is_letter)
    if not len(letters):
        return has_ink
    inked, count = has_ink[letters], len(places.firsts)
    is_new = np.r_[True, (np.diff(words) > 0) | (inked[1:] != inked[:-1])]
    stretches = np.cumsum(is_new) - 1
    has_gap = (np.bincount(words, ~inked, count) > 0)[words]
    inked &= ~has_gap | (np.bincount(stretches) >= LEAST_STRETCH)[stretches]

    everything = np.arange(len(is_letter))
    before = np.maximum(np.searchsorted(letters, everything, "right") - 1, 0)
    after = np.minimum(np.searchsorted(letters, everything), len(letters) - 1)
    nearest = np.where(words[before] == places.words, before, after)
    return np.where(words[nearest] == places.words, inked[nearest], has_ink)
