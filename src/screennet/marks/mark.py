"""What marking and tracing need of every kind of mark."""

from collections.abc import Callable
from typing import Protocol

from screennet.engines import Engine
from screennet.imaging.arrays import Bits
from screennet.marks.compose import Draft
from screennet.marks.rectified import Rectified
from screennet.marks.soft_bits import SoftBits

Words = Callable[[int, int], Bits]
"""Given a layer's index and a count, returns that many of one mark's words on a copy's page."""


class Mark(Protocol):
    """One way to hide words in a page, and to read them back.

    A mark decides how many words a page holds, and what each belongs to, such as a tile. It reads
    them in the order in which it embedded them.
    """

    @property
    def label(self) -> str:
        """Goes into the derivation of its words, so no other mark has it and it never changes."""

    @property
    def word_bits(self) -> int:
        """The length of each of its words."""

    @property
    def reads_with_networks(self) -> bool:
        """If not, one reading serves the copies of every release."""

    @property
    def moves_letters(self) -> bool:
        """If not, it changes pixels, and so on a typeset page is only in the pictures."""

    def embed(self, draft: Draft, words: Words) -> None:
        """Change a copy's page so that it carries the copy's words."""

    def read(self, view: Rectified, engine: Engine) -> SoftBits:
        """Say how each bit looks in a leak. The error bound needs this to see no copy's words."""

    def least_share_in_figure(self, scale: float) -> float:
        """Return how well a later copy's mark is sure to read in a figure from an earlier copy.

        The answer is the later mark's least score, as a share of the earlier mark's score. The
        figure is `scale` times as large on the later canvas as on the earlier one. Lineage rules
        out later copies that score well under this, so too high an answer names innocent people.
        """
