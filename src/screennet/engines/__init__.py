"""What runs a release's networks."""

from typing import Protocol

from screennet.imaging.arrays import Bits, Floats, Pixels


class Engine(Protocol):
    """Tiles and references are (n, 400, 400, 3) RGB, and words are (n, 100)."""

    def stylize(self, tiles: Pixels, samples: Floats, noise: Pixels) -> tuple[Floats, Floats]:
        """Return paper like (n, 96, 96, 3) samples, and (n, 200, 200) masks of where it belongs.

        Each tile is a whole page. The (n, 400, 400) noise decides the grain.
        """

    def encode(self, tiles: Pixels, words: Bits) -> Floats:
        """Return each tile's change of brightness: (n, 100, 100), with an RMS of 1."""

    def decode(self, tiles: Pixels, references: Pixels | None = None) -> Floats:
        """Return (n, 100) logits, positive for a 1. Without references, decode blind."""
