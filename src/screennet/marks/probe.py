"""The mark by which lineage measures what a leak has kept of a page's faintest changes."""

from collections.abc import Callable

from screennet.engines import Engine
from screennet.imaging.arrays import Bits, Floats, Pixels
from screennet.marks.canvas import Canvas
from screennet.marks.compose import Draft, Layer, StyledPage
from screennet.marks.mark import Mark
from screennet.marks.paper import PAPER

PROBE: Mark = PAPER
"""Every scheme has it, and it lies on bare paper, where no stroke can be mistaken for it."""


def probe_on(image: Pixels, canvas: Canvas, words: Callable[[int], Bits], engine: Engine) -> Floats:
    """Return its change to a canvas image at full depth. `words` is given the count of tiles."""
    draft = Draft(StyledPage(image, (Layer(canvas, image),)), engine, strength=1)
    PROBE.embed(draft, lambda _, count: words(count))
    return draft.change_in(slice(0, len(image)))
