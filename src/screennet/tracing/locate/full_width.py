"""Placing a strip with too little ink for features, if it spans its page from side to side.

Only its height on the page is then unknown, so it is slid down each likely page. A date or a rule
is on many pages, so these placings claim nothing: they are read, and the mark decides.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from screennet.imaging.arrays import Floats
from screennet.imaging.likeness import blur
from screennet.imaging.pixels import as_grey, resize
from screennet.imaging.warps import Leak, Warp
from screennet.index.page_index import Entry
from screennet.runtime.threads import in_parallel
from screennet.tracing.locate.align import Alignment
from screennet.tracing.locate.sighting import Sighting

# Both are compared at about this width, and blurred so that a viewer's way with type is lost.
WIDTH = 600
SOFTNESS = 1.0
LEAST_ROWS = 8
# In levels. Rows of a page that vary less than this are blank, and correlate only by chance.
FAINTEST_INK = 1.5
LEAST_CORRELATION = 0.85
MOST_PLACINGS = 6


def full_width_sightings(leak: Leak, entries: Sequence[Entry]) -> list[Sighting]:
    rows = round(WIDTH * leak.height / leak.width)
    if rows < LEAST_ROWS:
        return []
    strip = blur(resize(leak.grey, (WIDTH, rows)).astype(np.float32), SOFTNESS)
    if strip.std() < FAINTEST_INK:
        return []
    each = in_parallel(lambda entry: _places(strip, leak, entry), entries)
    places = sorted((place for own in each for place in own), key=lambda place: -place[0])
    return [sighting for _, sighting in places[:MOST_PLACINGS]]


def _places(strip: Floats, leak: Leak, entry: Entry) -> list[tuple[float, Sighting]]:
    """Return each height at which the page is like the strip, after its correlation."""
    strips = leak.width / leak.height / entry.pages[0].aspect
    height = round(len(strip) * strips)
    if height <= len(strip):
        return []
    page = blur(resize(as_grey(entry.image()), (WIDTH, height)).astype(np.float32), SOFTNESS)
    likeness = np.pad(cv2.matchTemplate(page, strip, cv2.TM_CCOEFF_NORMED)[:, 0], 1, "reflect")
    before, here, after = likeness[:-2], likeness[1:-1], likeness[2:]
    places = []
    for row in np.flatnonzero((here >= LEAST_CORRELATION) & (here > before) & (here >= after)):
        if page[row : row + len(strip)].std() >= FAINTEST_INK:
            # The top of the parabola through the peak and its neighbours.
            finer = (after[row] - before[row]) / (4 * here[row] - 2 * (before[row] + after[row]))
            middle = (row + finer + len(strip) / 2) / height
            homography = np.array([[1, 0, 0], [0, strips, 0.5 - strips * middle], [0, 0, 1]])
            places.append((here[row], Sighting(entry, leak, Alignment(Warp(homography), 0.0))))
    return places
