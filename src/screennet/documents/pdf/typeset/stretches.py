"""Which letters may be stretched.

A stretched letter is a paint of its own. PDFium sorts paints, and guesses where lines end between
them, so it finds the same words only in plain lines of plain letters.
"""

import numpy as np

from screennet.documents.pdf.typeset.gaps import POPPLER_RISE, is_right_to_left
from screennet.documents.pdf.typeset.setting import Setting
from screennet.documents.pdf.typeset.touching import is_joined
from screennet.imaging.arrays import Floats, Pixels

# PDFium takes a page's lines to run across it if the paints fill this much of the text's width,
# or else more of its width than of its height. The second is a margin for its rounding.
FULL_WIDTH, FILL_MARGIN = 0.8, 0.03
# A line longer than this many points is not on any page.
LONGEST = 15_000


def may_be_stretched(setting: Setting) -> Pixels:
    texts = setting.texts
    is_plain = np.array([x.isalnum() and not (is_joined(x) or is_right_to_left(x)) for x in texts])
    is_calm = np.r_[True, is_plain | [x.isspace() or x in ".,:;" for x in texts], True]
    may = is_plain & is_calm[:-2] & is_calm[2:] & ~setting.is_vertical
    result: Pixels = may & _runs_with_the_page(setting) & ~_near_a_step(setting) & ~_mixed(setting)
    return result


def _near_a_step(setting: Setting) -> Pixels:
    """After a paint of one letter, PDFium takes a superscript for a new line."""
    steps = np.diff(setting.pens) * setting.directions[1:].conj() / setting.sizes[1:]
    rises = np.abs(steps.imag)
    is_step = (rises * setting.sizes[1:] > POPPLER_RISE) & (rises < 0.8) & (np.abs(steps.real) < 2)
    is_near: Pixels = np.convolve(np.r_[is_step, False], np.ones(4))[1 : len(setting) + 1] > 0
    return is_near


def _mixed(setting: Setting) -> Pixels:
    """Say which glyphs are in a paint that has another's glyphs among its own."""
    in_order = setting.paints[setting.order_on_the_page]
    starts = in_order[np.r_[True, np.diff(in_order) != 0]]
    is_mixed: Pixels = np.bincount(starts)[setting.paints] > 1
    return is_mixed


def _runs_with_the_page(setting: Setting) -> Pixels:
    """PDFium takes a single letter to run the way that it finds most of the page to."""
    boxes, directions = setting.boxes[setting.has_ink], setting.directions
    firsts = np.unique(setting.paints[setting.has_ink], return_index=True)[1]
    whole = np.c_[
        np.minimum.reduceat(boxes[:, :2], firsts), np.maximum.reduceat(boxes[:, 2:], firsts)
    ]
    # The fill lies between that of single letters and that of whole paints.
    (least_across, least_down), (most_across, most_down) = (
        (_fill(x[:, 0], x[:, 2]), _fill(x[:, 1], x[:, 3])) for x in (boxes, whole)
    )
    if least_across > min(FULL_WIDTH, most_down) + FILL_MARGIN:
        return np.asarray(np.abs(directions.imag) < 0.01)
    is_down = most_across + FILL_MARGIN < min(FULL_WIDTH, least_down)
    return np.asarray(is_down & (np.abs(directions.real) < 0.01))


def _fill(starts: Floats, ends: Floats) -> float:
    """Return the covered share of the whole points from the first start to the last end."""
    first, last = (x.clip(0, LONGEST).astype(int) for x in (starts, ends))
    depths = np.cumsum(np.bincount(first, minlength=last.max() + 1) - np.bincount(last))
    return float(np.count_nonzero(depths) / max(last.max() - first.min(), 1))
