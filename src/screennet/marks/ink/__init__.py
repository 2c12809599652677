"""The ink mark: strokes are a little bolder or lighter in each cell, by that cell's bit.

It survives where the paper's tone does not, as in a scanner app's black and white. The cells of
one tile make one word.
"""

from screennet.marks.ink.embed import INK_BITS, reweight_strokes
from screennet.marks.ink.read import read_strokes
from screennet.marks.mark import Mark


class _InkMark:
    label = "ink"
    word_bits = INK_BITS
    reads_with_networks = False
    moves_letters = False
    embed = staticmethod(reweight_strokes)
    read = staticmethod(read_strokes)

    def least_share_in_figure(self, scale: float) -> float:
        """This is at most three quarters of the lowest in crops and photos of training scans.

        In a small figure, the later mark is lost among strokes that are finer than its cells.
        """
        return 0.5 * min(scale, 1 / scale) ** 3


INK: Mark = _InkMark()
