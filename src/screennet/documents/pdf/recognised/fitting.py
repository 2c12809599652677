"""Stretching the ink of recognised words to one size, so that their letters can be compared."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from screennet.documents.pdf.recognised.strip import EM, MIDDLE, ROWS, firsts_of
from screennet.documents.pdf.recognised.typefaces import TYPEFACES, drawn_letter
from screennet.imaging.arrays import Floats, Pixels

# Fitted ink has so many rows, which show these rows of a strip, and so many columns an em.
HEIGHT, SHOWN_ROWS, COLUMNS_AN_EM = 16, (2, 27), 14
# A letter is seen through a window of so many columns, and a wider one is squeezed to the second.
WINDOW, WIDEST = 12, 12
# In ems: a typewriter's letter, a space, and how far in from its place a word's ink may start.
TYPEWRITER_WIDTH, SPACE, MOST_MARGIN = 0.55, 0.3, 0.6
# So many columns are kept beyond a word's ends, which may cut through a letter.
OVERHANG = 1
# The strip's row from which a word's ends are sought. It takes in the bar of a T.
CAPITAL_TOP = 3
# A word's height may be corrected by these factors of what is usual on its page.
SCALES = 0.75, 1.4
# In a strip's pixels. It hides the shapes that differ between typefaces, and the grain.
BLUR = 0.8
# cv2.remap takes no longer side.
_LONGEST = 32_000
_FITTED_ROWS = np.linspace(*SHOWN_ROWS, HEIGHT)


@dataclass(frozen=True)
class Fitted:
    ink: Floats
    """A row for each column, so that a window is one stretch of memory."""
    uncut: Floats
    """The same, with what really lies beyond each run's ends."""
    centres: Pixels
    """The column where each letter is expected."""
    widths: Floats
    sources: Floats
    """For each column, the strip's column that it shows."""
    margins: Floats
    """For each run, how many of the strip's columns are bare at the two ends of its place."""
    due_ink: Floats
    """How much ink a column of each letter has in a plain typeface."""


def fit(
    strokes: Pixels,
    letters: list[str],
    cells: Pixels,
    runs: Pixels,
    spaces: Pixels,
    *,
    is_typewritten: bool,
    margin: int,
) -> Fitted:
    """Give each run of letters the width and the height that it has in a plain typeface.

    Letters are listed from the left. `spaces` is true for those that follow a space in their run.
    """
    kinds, which = np.unique(letters, return_inverse=True)
    firsts = firsts_of(runs)
    widths = np.array([width_of(x, is_typewritten) for x in kinds.tolist()])[which]
    steps = widths + spaces * COLUMNS_AN_EM * (TYPEWRITER_WIDTH if is_typewritten else SPACE)
    lengths = np.add.reduceat(steps, firsts)
    spans = np.ceil(lengths).astype(int) + margin
    starts = np.cumsum(spans) - spans + margin
    ends = np.cumsum(steps)
    centres = ends - widths / 2 + (starts - (ends - steps)[firsts])[runs]

    lefts = np.minimum.reduceat(cells[:, 0], firsts)
    rights = np.maximum.reduceat(cells[:, 1], firsts)
    seen = _own_rows(strokes, lefts, rights)
    profiles = np.array([_profile(x) for x in kinds.tolist()])
    expected, place = np.add.reduceat(profiles[which], firsts), np.c_[lefts, rights]
    lefts, rights = _ink_ends(strokes, lefts, rights)
    margins = (np.c_[lefts, rights] - place) * [1, -1]
    due_ink = (profiles.sum(axis=1) / [width_of(x, False) for x in kinds.tolist()])[which]

    columns = np.arange(spans.sum() + margin)
    owners = np.minimum(np.searchsorted(np.cumsum(spans), columns, "right"), len(firsts) - 1)
    along = (columns + 0.5 - starts[owners]) / lengths[owners]
    xs = (lefts[owners] + along * (rights - lefts)[owners] - 0.5).astype(np.float32)
    ys = _rows_between(seen, expected)[owners]
    uncut = _sampled(cv2.GaussianBlur(strokes, (5, 5), BLUR), xs, ys)
    # Beyond its ends, a run is given its own mean column, which favours no letter.
    is_beyond = np.abs(along - 0.5) > 0.5 + OVERHANG / lengths[owners]
    ink = uncut * ~is_beyond[:, None]
    means = np.add.reduceat(ink, starts) / lengths[:, None]
    ink[is_beyond] = means[owners[is_beyond]]
    return Fitted(ink, uncut, np.rint(centres).astype(int), widths, xs, margins, due_ink)


@lru_cache(1 << 13)
def width_of(letter: str, is_typewritten: bool) -> float:
    """Return it in fitted columns."""
    if is_typewritten:
        return TYPEWRITER_WIDTH * COLUMNS_AN_EM
    widths = [drawn_letter(letter, face).shape[1] for face in TYPEFACES[:2]]
    return min(WIDEST, sum(widths) / 2 / EM * COLUMNS_AN_EM)


@lru_cache(256)
def plain_windows(letter: str, width: float) -> Floats:
    """Return what a window on this letter would show in each typeface, at this fitted width."""
    along = (np.arange(WINDOW) + 0.5 - WINDOW / 2) / width + 0.5
    inks = [drawn_letter(letter, face) for face in TYPEFACES]
    rows = _rows_between(np.array([ink.sum(axis=1) for ink in inks]), _profile(letter)[None])
    windows = np.empty((len(inks), WINDOW, HEIGHT), np.float32)
    for window, ink, own_rows in zip(windows, inks, rows, strict=True):
        xs = np.repeat(along[:, None] * ink.shape[1] - 0.5, HEIGHT, axis=1).astype(np.float32)
        blurred = cv2.GaussianBlur(ink, (5, 5), BLUR, borderType=cv2.BORDER_CONSTANT)
        window[:] = cv2.remap(blurred, xs, own_rows[None].repeat(WINDOW, 0), cv2.INTER_LINEAR)
    windows[:, (along < 0) | (along > 1)] = _usual_column()
    return windows.reshape(len(inks), -1)


@lru_cache(1)
def _usual_column() -> Floats:
    ink = np.hstack([drawn_letter(x, face) for x in "eaonrstl" for face in TYPEFACES[:2]])
    profile = cv2.GaussianBlur(ink, (5, 5), BLUR).mean(axis=1)
    column: Floats = np.interp(_FITTED_ROWS, np.arange(ROWS), profile)
    return column


@lru_cache(1 << 13)
def _profile(letter: str) -> Floats:
    """Return how much ink a letter has in each row."""
    ink: Floats = np.hstack([drawn_letter(letter, face) for face in TYPEFACES[:2]]).sum(1, float)
    return ink


def _own_rows(strokes: Pixels, lefts: Pixels, rights: Pixels) -> Floats:
    """Return each run's ink in each row, without what reaches in from the lines above and below."""
    sums = cv2.integral(cv2.multiply(strokes, strokes, scale=1 / 255))
    ink = np.diff(sums[:, rights] - sums[:, lefts], axis=0).T.astype(float)
    rows, middle = np.arange(ROWS), (MIDDLE.start + MIDDLE.stop) // 2
    tops = ink[:, : MIDDLE.start].argmin(axis=1)
    bottoms = ROWS - ink[:, : middle + 1 : -1].argmin(axis=1)
    ink = np.maximum(ink - ink.min(axis=1, keepdims=True), 0)
    own: Floats = ink * ((rows >= tops[:, None]) & (rows < bottoms[:, None]))
    return own


def _ink_ends(strokes: Pixels, lefts: Pixels, rights: Pixels) -> tuple[Floats, Floats]:
    """Move each run's ends in to its ink, and out again by the room that a letter has beside it."""
    depths = strokes[CAPITAL_TOP : MIDDLE.stop + 1].max(axis=0)
    deepest = np.maximum.reduceat(depths, np.c_[lefts, rights].ravel())[::2, None]
    inward = np.arange(round(MOST_MARGIN * EM))
    before = (depths.take(lefts[:, None] + inward, mode="clip") > deepest // 3).argmax(axis=1)
    after = (depths.take(rights[:, None] - 1 - inward, mode="clip") > deepest // 3).argmax(axis=1)
    return lefts + before - 0.5, rights - after + 0.5


def _rows_between(seen: Floats, expected: Floats) -> Floats:
    """Return the rows to read, so that the ink gets the expected middle and spread."""
    (middle, spread), (due_middle, due_spread) = _moments(seen), _moments(expected)
    scales = spread / due_spread
    if len(expected) > 1:
        scales = np.clip(scales, *np.median(scales) * np.array(SCALES))
    rows: Floats = middle + (_FITTED_ROWS - due_middle) * scales
    return rows.astype(np.float32)


def _moments(profiles: Floats) -> tuple[Floats, Floats]:
    shares = profiles / np.maximum(profiles.sum(axis=1, keepdims=True), 1)
    rows = np.arange(ROWS)
    middle = (shares * rows).sum(axis=1, keepdims=True)
    return middle, np.sqrt((shares * (rows - middle) ** 2).sum(axis=1, keepdims=True) + 1)


def _sampled(image: Pixels, xs: Floats, ys: Floats) -> Floats:
    """Read the rows `ys[n]` of each column `xs[n]`."""
    sampled = np.empty(ys.shape, np.float32)
    blocks = np.maximum(xs, 0) // (_LONGEST - 1)
    for block in np.unique(blocks).astype(int).tolist():
        chosen, left = np.flatnonzero(blocks == block), block * (_LONGEST - 1)
        for some in np.array_split(chosen, 1 + len(chosen) // _LONGEST):
            columns = np.repeat(xs[some, None] - left, HEIGHT, axis=1)
            part = image[:, left : left + _LONGEST]
            sampled[some] = cv2.remap(part, columns, ys[some], cv2.INTER_LINEAR)
    return sampled
