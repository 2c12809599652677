"""What runs a release's networks."""

from typing import Protocol

from screennet.arrays import Bits, Floats, Pixels


class Engine(Protocol):
    """Tiles and references are (n, 400, 400, 3) RGB, and words are (n, 100)."""

    def stylize(self, tiles: Pixels, histograms: Floats) -> Pixels:
        """Return the tiles styled, given the (n, 256) count of each level on each one's page."""

    def encode(self, tiles: Pixels, words: Bits) -> Floats:
        """Return each tile's change of brightness: (n, 100, 100), with an RMS of 1."""

    def decode(self, tiles: Pixels, references: Pixels | None = None) -> Floats:
        """Return (n, 100) logits, positive for a 1. Without references, decode blind."""
