"""The paper mark: a faint texture over the whole page, which networks write and read.

Each tile carries one word.
"""

from screennet.imaging.tiles import BITS
from screennet.marks.mark import Mark
from screennet.marks.paper.embed import add_texture
from screennet.marks.paper.read import read_texture


class _PaperMark:
    label = "paper"
    word_bits = BITS
    reads_with_networks = True
    moves_letters = False
    embed = staticmethod(add_texture)
    read = staticmethod(read_texture)

    def least_share_in_figure(self, scale: float) -> float:
        """This is at most three quarters of the lowest in crops and photos of training scans."""
        return min(1.5 * scale, 0.5, 0.5 / scale)


PAPER: Mark = _PaperMark()
