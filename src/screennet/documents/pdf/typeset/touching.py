"""Which letters must move as one for the page to look right.

They are those whose ink touches, as in a joined script, and those that lie on one another: an
accent and its base, a letter and its shadow.
"""

import unicodedata
from functools import cache

import numpy as np

from screennet.documents.pdf.typeset.fonts import Font
from screennet.documents.pdf.typeset.setting import Setting
from screennet.documents.pdf.visibility import TWIN_REACH
from screennet.imaging.arrays import Floats, Pixels

# In ems: how far to look around a letter, and around an accent, which floats above its base.
REACH, ACCENT_REACH = 0.1, 0.35
# In ems. Boxes that are further apart do not touch. A joined script may leave a crack.
TOUCHING, JOINING = 0.004, 0.03
# Letters lie on one another if they share this much of the narrower, along the line.
STACKED_SHARE = 0.5
# In ems, across the line. Further off is another line.
SAME_LINE = 0.4
# A letter that is so many times larger is a watermark or an initial, and not a part of the word.
MOST_SIZE_RATIO = 2.5
# At this size, a gap that counts as none is under 0.02 em.
EM_PX = 64
BATCH = 128

_JOINED = ("\u0600", "\u08ff"), ("\u0900", "\u0a7f"), ("\u1800", "\u18af"), ("\ufb50", "\ufefc")


def touching_pairs(setting: Setting) -> Pixels:
    """Return (2, n) places in the setting."""
    sizes, directions, boxes = setting.sizes, setting.directions, setting.boxes
    is_accent = np.array(list(map(_is_accent, setting.texts)), bool) | (setting.widths == 0)
    reaches = np.where(is_accent, ACCENT_REACH, REACH / 2) * sizes
    shown = np.flatnonzero(setting.shows)
    near = shown[_overlapping((boxes + np.outer(reaches, [-1, -1, 1, 1]))[shown])]
    first, second = pairs = np.hstack([near, [shown[:-1], shown[1:]]])
    size = np.maximum(sizes[first], sizes[second])
    is_alike = np.abs(directions[first] - directions[second]) < 0.05
    is_alike &= size < MOST_SIZE_RATIO * np.minimum(sizes[first], sizes[second])
    (first, second), size, pairs = pairs[:, is_alike], size[is_alike], pairs[:, is_alike]

    turn = directions[first].conj()
    one, other = (setting.corners[x] * turn[:, None] for x in pairs)
    along, across = _gaps(one.real, other.real), _gaps(one.imag, other.imag)
    narrower = np.minimum(np.ptp(one.real, axis=1), np.ptp(other.real, axis=1))
    step = (setting.origins[second] - setting.origins[first]) * turn
    is_on_it = (np.abs(step.imag) < SAME_LINE * size) | is_accent[first] | is_accent[second]
    is_on_it &= (-along > STACKED_SHARE * narrower) & (across < ACCENT_REACH * size)
    numbers = np.array([glyph.number for glyph in setting.glyphs])
    is_twin = (numbers[first] == numbers[second]) & (np.abs(step) < TWIN_REACH * size)
    joins, apart = np.array(list(map(is_joined, setting.texts))), np.maximum(along, across) / size
    is_one = is_on_it | is_twin | (joins[first] & joins[second] & (apart < JOINING))
    unsure = np.flatnonzero(~is_one & (apart < TOUCHING))
    is_one[unsure] = _inks_touch(setting, pairs[:, unsure], EM_PX / size[unsure])
    touching: Pixels = pairs[:, is_one]
    return touching


@cache
def is_joined(text: str) -> bool:
    return any(first <= text[:1] <= last for first, last in _JOINED)


@cache
def _is_accent(text: str) -> bool:
    return len(text) == 1 and unicodedata.category(text) in ("Mn", "Me", "Sk", "Lm")


def _gaps(one: Floats, other: Floats) -> Floats:
    """Between the spans of two rows of numbers. It is negative where they overlap."""
    starts = np.maximum(one.min(axis=1), other.min(axis=1))
    gaps: Floats = starts - np.minimum(one.max(axis=1), other.max(axis=1))
    return gaps


def _overlapping(boxes: Floats) -> Pixels:
    """Return each pair of boxes that overlap, the earlier first."""
    left, top, right, bottom = np.ascontiguousarray(boxes.T)
    pairs = [np.empty((2, 0), int)]
    for start in range(0, len(boxes), BATCH):
        own, before = slice(start, start + BATCH), slice(start + BATCH)
        is_near = (top[before] < bottom[own].max()) & (bottom[before] > top[own].min())
        is_near &= (left[before] < right[own].max()) & (right[before] > left[own].min())
        near = np.flatnonzero(is_near)
        is_pair = (left[near] < right[own, None]) & (right[near] > left[own, None])
        is_pair &= (top[near] < bottom[own, None]) & (bottom[near] > top[own, None])
        rows, columns = np.nonzero(is_pair)
        found = np.array([near[columns], rows + start])
        pairs.append(found[:, found[0] < found[1]])
    return np.hstack(pairs)


def _inks_touch(setting: Setting, pairs: Pixels, scales: Floats) -> list[bool]:
    ink_of = cache(Font.ink_of)

    @cache
    def touch(one: tuple[object, ...], other: tuple[object, ...], step: complex) -> bool:
        return ink_of(*one).touches(ink_of(*other), step)

    def looks(places: Pixels) -> list[tuple[object, ...]]:
        axes = (np.round(x[places] * scales, 1).tolist() for x in (setting.acrosses, setting.ups))
        kinds = zip(places.tolist(), *axes, strict=True)
        return [(setting.fonts[n], setting.glyphs[n].number, *rest) for n, *rest in kinds]

    steps = np.round((setting.origins[pairs[1]] - setting.origins[pairs[0]]) * scales).tolist()
    return list(map(touch, looks(pairs[0]), looks(pairs[1]), steps))
