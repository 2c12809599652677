"""Telling whether a font may number its glyphs in the order of their first use.

LibreOffice, Quartz, cairo and Ghostscript do. Such a font spells the first words that were set in
it, less repeated letters, even if they have since been hidden or deleted.
"""

import unicodedata
from collections.abc import Collection, Mapping

# The start of a numbering is enough to tell its kind.
NUMBERS_LOOKED_AT = 256
# A typeface's own order jumps only between its alphabets. Words jump at nearly every letter.
LEAST_SHARE_OF_JUMPS, LEAST_JUMPS_IN_A_ROW = 1 / 3, 3
# Producers count from one of these. Quartz starts at "!".
FIRST_NUMBERS = (0, 1, 2, 3, 33)
# Fewer glyphs tell no word.
LEAST_TELLING = 3

_USUAL_ENCODINGS = ("cp1252", "mac_roman")


def steps_between(texts: Mapping[int, str]) -> dict[int, bool]:
    """For each number whose letter is followed by another, say whether that is a jump."""
    places = {
        number: ord(unicodedata.normalize("NFKD", text).lower()[0])
        for number, text in texts.items()
        if text.isalnum() and len(text) == 1 and not _is_usual(number, text)
    }
    return {n: places[n + 1] - x not in (0, 1) for n, x in places.items() if n + 1 in places}


def are_like_words(steps: Mapping[int, bool]) -> bool:
    jumps = {number for number, is_jump in steps.items() if is_jump}
    has_row = any(jumps.issuperset(range(n, n + LEAST_JUMPS_IN_A_ROW)) for n in jumps)
    return has_row or len(jumps) >= max(1, LEAST_SHARE_OF_JUMPS * len(steps))


def are_counted_off(inked: Collection[int]) -> bool:
    """Judge glyphs of unknown meaning. A count has no gap, but for a space or two."""
    if len(inked) < LEAST_TELLING or min(inked) not in FIRST_NUMBERS:
        return False
    return max(inked) - min(inked) < len(inked) + 2


def _is_usual(number: int, text: str) -> bool:
    return any(bytes([number]).decode(x, "ignore") == text for x in _USUAL_ENCODINGS)
