"""How much the gap between two letters may change before an extractor finds other words.

PDFium, MuPDF and Poppler each take a gap for a space if it is over a threshold of their own.
"""

import unicodedata
from dataclasses import dataclass
from functools import cache

import numpy as np

from screennet.documents.pdf.typeset.setting import Setting
from screennet.imaging.arrays import Floats, Pixels

# All in ems. MuPDF adds a space at the first, and starts a line at the second.
MUPDF_SPACE, MUPDF_STEP_BACK = 0.15, -0.8
# Poppler ends a word at the first two. Where it ends one for another reason, such as a change of
# size, the third decides whether a space follows.
POPPLER_SPACE, POPPLER_STEP_BACK, POPPLER_AFTER_WORD = 0.1, -0.2, 0.03
# It also ends a word at a letter that starts this near to the last, or to a ligature's last part.
POPPLER_OVERPRINT = 0.1
# In a line of single letters it takes gaps of up to so many times the least for letter spacing,
# as far as the second. The third ends the line.
POPPLER_SPACED_OUT, POPPLER_MOST_SPACED_OUT, POPPLER_LINE_END = 1.3, 0.4, 1.5
# In points. It also ends a word where the baseline moves by 0.5.
POPPLER_RISE = 0.4
# It guesses a Type 3 font's size from the width of one glyph, which gives about these.
POPPLER_TYPE_3_SPACES = 0.075, 0.14
# PDFium's is a half, quarter, fifth or sixth of a glyph's width, by which of these that is under.
PDFIUM_IN_A_PAINT, PDFIUM_BETWEEN_PAINTS = (0.3, 0.5, 0.7), (0.4, 0.7, 0.8)
# Within a paint it takes half of the font's space instead, unless that is wider than this.
PDFIUM_WIDEST_SPACE = 1 / 3


@dataclass(frozen=True)
class Gaps:
    pairs: Pixels
    """(2, n): the places of letters that follow each other, in painting or on the page."""
    rooms: Floats
    """By how many points each gap may change, either way."""
    rooms_if_split: Floats
    """The same if a paint is split there, as a stretched letter needs."""

    @classmethod
    def of(cls, setting: Setting, most_change: float) -> "Gaps":
        """No gap changes by more than `most_change` ems in a paint that has letter spacing."""
        is_space = np.array([text.isspace() for text in setting.texts], bool)
        painted, paired = _in_order(setting, np.arange(len(setting)), is_space, most_change)
        placed, _ = _in_order(setting, setting.order_on_the_page, is_space, most_change, but=paired)
        return cls(
            *(np.hstack(parts) for parts in zip(painted, placed, _starts(setting), strict=True))
        )


@cache
def is_right_to_left(text: str) -> bool:
    return bool(text) and unicodedata.bidirectional(text[0]) in ("R", "AL")


def _in_order(
    setting: Setting, order: Pixels, is_space: Pixels, most_change: float, but: Pixels | None = None
) -> tuple[tuple[Pixels, Floats, Floats], Pixels]:
    """Return the fields of `Gaps` for neighbours in this order, and what follows each letter."""
    at = np.flatnonzero(~is_space[order])
    first, second, has_space = order[at[:-1]], order[at[1:]], np.diff(at) > 1
    directions, ems, widths = setting.directions, np.abs(setting.ems), np.abs(setting.widths)
    heights = np.abs(setting.ups) * setting.scales
    step = (setting.pens[second] - setting.pens[first]) * directions[first].conj()
    gap, rise, height = step.real - (widths * ems)[first], np.abs(step.imag), heights[first]
    is_in_line = np.abs(directions[first] - directions[second]) < 0.05
    is_in_line &= rise < np.maximum(height, heights[second])

    is_type_3 = np.array([font.is_type_3 for font in setting.fonts], bool)[first]
    is_backwards = np.array(list(map(is_right_to_left, setting.texts)), bool)[first]
    letters = np.array([len(text) or 1 for text in setting.texts])
    is_one_paint = setting.paints[first] == setting.paints[second]
    is_cut = (np.abs(height - heights[second]) > 1e-6) | (rise > POPPLER_RISE)
    is_cut |= (is_type_3 & ~is_one_paint) | setting.is_vertical[first]
    mupdf_em = np.sqrt(np.abs(setting.acrosses) * np.abs(setting.ups))[second]
    wider = np.where(widths[first] >= widths[second], first, second)
    between = _pdfium_share(widths[wider], PDFIUM_BETWEEN_PAINTS) * ems[wider]
    thresholds = [
        MUPDF_SPACE * mupdf_em,
        MUPDF_STEP_BACK * mupdf_em,
        np.where(is_backwards, -MUPDF_SPACE * mupdf_em, np.inf),
        POPPLER_SPACE * height,
        POPPLER_STEP_BACK * height,
        POPPLER_OVERPRINT * height - (widths * ems / letters)[first],
        *(np.where(is_cut, POPPLER_AFTER_WORD * heights[x], np.inf) for x in (first, second)),
        *(np.where(is_type_3, share * height, np.inf) for share in POPPLER_TYPE_3_SPACES),
        np.where(is_one_paint, np.inf, between),
        np.where(is_one_paint, np.inf, -between - (widths * ems)[first]),
    ]
    room = np.abs(gap - np.array(thresholds)).min(axis=0, initial=np.inf)

    # Poppler has ways of its own with an accent, an ActualText and a right-to-left ligature.
    is_unclear = setting.is_reworded[first] | (is_backwards & (letters[first] > 1))
    is_unclear |= (widths[first] == 0) | (widths[second] == 0)
    room[is_unclear & (gap < POPPLER_SPACE * height)] = 0

    # PDFium takes a paint's least gap, up to its letter spacing, for no gap at all.
    spacing = (setting.spacings.clip(0) * ems)[second]
    least = np.full(setting.paints.max(initial=0) + 1, np.inf)
    is_direct = is_one_paint & ~has_space & (second > first)
    np.minimum.at(least, setting.paints[second[is_direct]], gap[is_direct])
    is_long = np.bincount(setting.paints)[setting.paints[second]] > 2
    extra = gap - np.minimum(least[setting.paints[second]], spacing).clip(0) * is_long
    within = _pdfium_in_a_paint(setting, second) * ems[second]
    room_within = np.nanmin(np.abs(extra - within), axis=0, initial=np.inf)
    room_within -= np.minimum(spacing, most_change * ems[second])
    room = np.where(is_one_paint, np.minimum(room, room_within), room)
    is_agreed = (((extra >= within) == (gap > between)) | np.isnan(within)).all(axis=0)
    if_split = np.minimum(room, np.abs(gap - between)) * (is_agreed | ~is_one_paint)

    after_space = np.abs(gap - POPPLER_AFTER_WORD * height)
    # PDFium overlooks a space that is painted alone.
    is_lone = np.bincount(setting.paints, ~is_space)[setting.paints[order[at[:-1] + 1]]] == 0
    after_space = np.where(is_lone, np.minimum(after_space, np.abs(gap - between)), after_space)
    is_parted = has_space | setting.is_vertical[first]  # there, each letter is a word to Poppler
    spaced_out = _room_if_spaced_out(gap / height, is_parted, is_in_line) * height
    room, if_split = (
        np.minimum(np.where(has_space, after_space, x), spaced_out) for x in (room, if_split)
    )
    following = np.full(len(setting), -1)
    following[first] = second
    chosen = is_in_line if but is None else is_in_line & (but[first] != second)
    return (np.array([first, second])[:, chosen], room[chosen], if_split[chosen]), following


def _starts(setting: Setting) -> tuple[Pixels, Floats, Floats]:
    """PDFium sorts a line's paints by where they start, so those must keep their order."""
    order, is_first = setting.order_on_the_page, np.r_[True, np.diff(setting.paints) != 0]
    firsts = order[is_first[order]]
    apart = np.abs(np.diff(setting.pens[firsts]))
    return np.array([firsts[:-1], firsts[1:]]), apart, apart


def _pdfium_share(widths: Floats, steps: tuple[float, ...]) -> Floats:
    shares: Floats = widths / np.array([2, 4, 5, 6])[np.searchsorted(steps, widths, "right")]
    return shares


def _pdfium_in_a_paint(setting: Setting, places: Pixels) -> Floats:
    """Return rows of thresholds in ems, with NaN for none. It is unsure which one PDFium takes."""
    halves = {
        font: [x / 2 for x in sorted(font.space_widths) if 0 < x <= PDFIUM_WIDEST_SPACE] or [np.nan]
        for font in set(setting.fonts)
    }
    ends = (np.array([halves[font][end] for font in setting.fonts])[places] for end in (0, -1))
    return np.array([_pdfium_share(np.abs(setting.widths[places]), PDFIUM_IN_A_PAINT), *ends])


def _room_if_spaced_out(gaps: Floats, is_parted: Pixels, is_in_line: Pixels) -> Floats:
    """Return the room that Poppler leaves, in ems, in lines whose every word is one letter."""
    goes_on = is_in_line & (gaps < POPPLER_LINE_END) & (gaps > MUPDF_STEP_BACK)
    lines = np.cumsum(~goes_on)
    least = np.full(len(gaps) + 1, np.inf)
    is_in_word = ~is_parted & (gaps < POPPLER_SPACE)
    np.minimum.at(least, lines[goes_on], np.where(is_in_word, 0, gaps)[goes_on])
    threshold = np.minimum(POPPLER_SPACED_OUT * least[lines], POPPLER_MOST_SPACED_OUT)
    # The least gap changes too.
    rooms = np.abs(gaps - threshold) / (1 + POPPLER_SPACED_OUT)
    return np.where(goes_on & (threshold > 0), rooms, np.inf)
