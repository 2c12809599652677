"""Telling whether a font's numbers are a typeface's, and not in the order of first use.

LibreOffice, Quartz, cairo and Ghostscript number by first use. Such a font spells the first words
that were set in it, less repeated letters, even if they have since been hidden or deleted.
"""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import numpy as np
from fontTools import agl
from fontTools.encodings.StandardEncoding import StandardEncoding

# A typeface's own order goes back only between its alphabets. Words do at every second letter.
MOST_SHARE_OF_STEPS_BACK = 1 / 6
# It does not jump at so many neighbours in a row.
LEAST_JUMPS_IN_A_ROW = 3
# Producers count from one of these. Quartz starts at "!".
FIRST_NUMBERS = (0, 1, 2, 3, 33)
# Fewer glyphs tell no word.
LEAST_TELLING = 3

_TALL, _SHORT, _DEEP = "bdhklBDEFHL", "acemnorsuvwx", "gpqy"
_USUAL_ENCODINGS = ("cp1252", "mac_roman")


def is_usual(code: int, text: str) -> bool:
    """Say whether some standard encoding has this letter at this code."""
    usual = [bytes([code]).decode(x, "ignore") for x in _USUAL_ENCODINGS]
    return bool(text) and text in (*usual, agl.toUnicode(StandardEncoding[code]))


def are_in_a_typefaces_order(letters: Mapping[int, str]) -> bool:
    """Judge letters and digits by their numbers. Some may have been taken out from among them."""
    places = {n: ord(unicodedata.normalize("NFKD", letters[n]).lower()[0]) for n in sorted(letters)}
    steps = {one: places[other] - places[one] for one, other in pairwise(places)}
    jumps = {n for n, step in steps.items() if n + 1 in places and step not in (0, 1)}
    has_row = any(jumps.issuperset(range(n, n + LEAST_JUMPS_IN_A_ROW)) for n in jumps)
    steps_back = sum(step < 0 for step in steps.values())
    return not has_row and steps_back <= MOST_SHARE_OF_STEPS_BACK * len(steps)


def are_counted_off(numbers: Collection[int]) -> bool:
    """Judge glyphs of unknown meaning. A count has no gap, but for a space or two."""
    if len(numbers) < LEAST_TELLING or min(numbers) not in FIRST_NUMBERS:
        return False
    return max(numbers) - min(numbers) < len(numbers) + 2


def look_like_their_letters(boxes: Mapping[str, Sequence[float]]) -> bool:
    """Judge by the box of each letter's ink. Glyphs in the order of a text all but never pass."""
    tops, bottoms = np.array([[boxes[x][3], boxes[x][1]] for x in _TALL + _SHORT + _DEEP]).T
    if tops.sum() + bottoms.sum() < 0:  # a Type 3 font may be upside down
        tops, bottoms = -bottoms, -tops
    tall, deep = len(_TALL), len(_DEEP)
    return bool(
        tops[:tall].min() > tops[tall:].max() and bottoms[-deep:].max() < bottoms[:-deep].min()
    )
