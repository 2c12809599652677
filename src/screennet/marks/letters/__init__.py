"""The letter mark: each letter of a typeset page is moved a little along its line, by its bit.

It changes no pixels, so the page stays text. Each word is the bits of eight letters in a row.
"""

from screennet.marks.letters.embed import WORD_BITS, move_letters
from screennet.marks.letters.read import read_letters
from screennet.marks.mark import Mark


class _LetterMark:
    label = "letters"
    word_bits = WORD_BITS
    reads_with_networks = False
    moves_letters = True
    embed = staticmethod(move_letters)
    read = staticmethod(read_letters)

    def least_share_in_figure(self, scale: float) -> float:
        """Both marks are read on the earlier canvas, from the same letters, at any scale."""
        return 0.5


LETTERS: Mark = _LetterMark()
