"""Deleting from a page's paints the letters that do not show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from screennet.documents.pdf.glyphs import UNKNOWN, Glyphs
from screennet.documents.pdf.letters import Sight, spells
from screennet.documents.pdf.painting import LEAST_SIZE
from screennet.documents.pdf.typeset import geometry
from screennet.documents.pdf.typeset.paints import Group, Paint, Tag
from screennet.documents.pdf.typeset.setting import Setting
from screennet.documents.pdf.typeset.text import TextPaint
from screennet.documents.pdf.visibility import shown_glyphs
from screennet.imaging.arrays import Floats, Pixels

# In points. MuPDF adds up a line's widths in single precision.
SAME_PLACE = 0.05


@dataclass(frozen=True)
class Shown:
    paints: Sequence[Paint]
    setting: Setting
    """Of the glyphs that are left."""
    emptied: set[Tag | Group]
    """What held a letter that was deleted."""
    deleted_boxes: Floats
    """(n, 4): around each letter that MuPDF draws and that was judged not to show."""
    lacks_letters: bool
    """Whether MuPDF draws any letter that is not among the paints."""

    @classmethod
    def of(cls, paints: Sequence[Paint], sight: Sight, page_size: tuple[int, int]) -> "Shown":
        texts, glyphs = [paint for paint in paints if isinstance(paint, TextPaint)], sight.glyphs
        setting = Setting.of(texts)
        found = _find_among(glyphs, setting)
        shows = sight.shows
        # A font may call any glyph a space, and those have not been judged.
        is_unjudged = glyphs.is_space & glyphs.has_ink & glyphs.is_drawn
        if (is_unjudged := is_unjudged & (glyphs.sizes >= LEAST_SIZE)).any():
            shows = shows | shown_glyphs(glyphs, is_unjudged, page_size)[0]
        setting = setting.with_ink(glyphs, found, shows)
        is_letter = setting.shows | (sight.is_recognised[found] & (found >= 0))
        is_blank = ~is_letter & _are_blank(setting, found)
        kept = (is_letter | _beside(is_letter, is_blank)) & (np.abs(setting.ems) > 0)
        is_deleted = ~kept & ~is_blank
        emptied = {x for n in np.unique(setting.paints[is_deleted]) for x in texts[n].within}
        is_drawn = glyphs.is_drawn[found] & setting.has_ink
        left = setting.only(kept)
        remains = list(_with_only(paints, kept, left))
        _drop_false_wording(remains, left, emptied)
        lacks_letters = (kept & is_drawn).sum() < (glyphs.is_drawn & glyphs.has_ink).sum()
        return cls(remains, left, emptied, setting.boxes[~kept & is_drawn], lacks_letters)


def _find_among(glyphs: Glyphs, setting: Setting) -> Pixels:
    """Return the place among MuPDF's glyphs of each of ours, or -1 for one that it left out."""
    in_pattern = glyphs.of_runs([run.is_in_pattern for run in glyphs.painting.runs])
    places = np.flatnonzero(~glyphs.is_tail & ~in_pattern)
    numbers, origins = glyphs.numbers[places].tolist(), glyphs.origins[places].tolist()
    is_free, due, found = [True] * len(numbers) + [False], 0, list[int]()
    # Along a slant, since many glyphs share a line or a column.
    theirs, ours = ((x * np.exp(1j)).real for x in (glyphs.origins[places], setting.origins))
    order = np.argsort(theirs)
    near = theirs[order].searchsorted([ours - SAME_PLACE, ours + SAME_PLACE])

    def fits(other: int, number: int, origin: complex) -> bool:
        is_alike = is_free[other] and numbers[other] == number
        return is_alike and abs(origins[other] - origin) < SAME_PLACE

    for glyph, origin in zip(setting.glyphs, setting.origins.tolist(), strict=True):
        number, match = glyph.number, due
        if not fits(due, number, origin):
            others = order[slice(*near[:, len(found)])].tolist()
            match = min((x for x in others if fits(x, number, origin)), default=-1)
        if match >= 0:
            is_free[match], due = False, match + 1
        found.append(match)
    result: Pixels = np.r_[places, -1][np.array(found, int)]
    return result


def _are_blank(setting: Setting, found: Pixels) -> Pixels:
    """Say which have neither ink nor wording, as spaces and joiners."""
    is_mute = np.array([not text.isalnum() for text in setting.texts], bool)
    # MuPDF leaves out both a space that is painted alone, and letters that are clipped away.
    for place in np.flatnonzero(is_mute & (found < 0)).tolist():
        is_mute[place] = not setting.fonts[place].has_ink(setting.glyphs[place])
    are_blank: Pixels = is_mute & ~setting.has_ink
    return are_blank


def _beside(is_letter: Pixels, is_blank: Pixels) -> Pixels:
    """Choose the blanks next to a letter that stays. Others would tell the lengths of words."""
    others = np.flatnonzero(~is_blank)
    stays = np.r_[False, is_letter[others], False]
    after = np.searchsorted(others, np.arange(len(is_blank)))
    beside: Pixels = is_blank & (stays[after] | stays[after + 1])
    return beside


def _with_only(paints: Sequence[Paint], kept: Pixels, left: Setting) -> Iterator[Paint]:
    flags, start, first = kept.tolist(), 0, 0
    lefts, tops, rights, bottoms = left.boxes.T.tolist()
    for paint in paints:
        if not isinstance(paint, TextPaint):
            yield paint
            continue
        own = flags[start : start + len(paint.glyphs)]
        start += len(own)
        if count := sum(own):
            part = slice(first, first + count)
            box = min(lefts[part]), min(tops[part]), max(rights[part]), max(bottoms[part])
            yield replace(
                paint,
                glyphs=list(compress(paint.glyphs, own)),
                starts=list(compress(paint.starts, own)),
                ends=list(compress(paint.ends, own)),
                box=geometry.shared(box, paint.box),
                first=first,
            )
            first += count


def _drop_false_wording(paints: Sequence[Paint], left: Setting, emptied: set[Tag | Group]) -> None:
    """Take from the tags each ActualText that says more than their letters show."""
    drawn: dict[Tag, list[str]] = {}
    for paint in paints:
        for tag in paint.within:
            if isinstance(tag, Tag) and tag.actual_text is not None:
                texts = drawn.setdefault(tag, [])
                if isinstance(paint, TextPaint):
                    own = range(paint.first, paint.first + len(paint.glyphs))
                    texts += (left.texts[n] or UNKNOWN for n in own if left.has_ink[n])
    for tag, texts in drawn.items():
        if tag in emptied or not spells(texts, tag.actual_text or ""):
            tag.actual_text = None
