"""The scales and stretches at which a leak is searched."""

from collections.abc import Iterator

from screennet.trace.features import Features, describe
from screennet.trace.rectify import Leak

# The leak's area in pixels, and how much it is widened. Smaller views hide the panel's grid and
# suit a crop, a larger one finds a distant page, and stretched ones undo a steep angle.
VIEWS = ((1.3e6, 1.0), (0.3e6, 1.0), (0.09e6, 1.0), (0.6e6, 1.5), (0.6e6, 1 / 1.5), (3e6, 1.0))
VIEW_FEATURES = 4000


def views_of(leak: Leak) -> Iterator[Features]:
    most = 3 * leak.width * leak.height  # enlarging any further shows nothing new
    for area, widening in dict.fromkeys((min(area, most), widening) for area, widening in VIEWS):
        yield describe(leak.grey, area, widening * leak.width / leak.height, VIEW_FEATURES)
