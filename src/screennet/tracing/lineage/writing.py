"""Telling a figure from a look-alike form, which fits an earlier page by its rules and bars alone.

The earlier page's writing is cut into patches, and each is sought near its place. A figure has
most of them, even if it is a photo of bent paper. Another form has other words there.
"""

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import resize
from screennet.imaging.warps import Leak
from screennet.installation.ledger.lineage import Placement
from screennet.tracing.lineage.placing import scale_on, warp_of

# In the later page's pixels, up to this many for each of the earlier canvas's.
MOST_SCALE = 0.5
PATCH_PX, REACH_PX = 28, 12
# The RMS of a patch's corners, in levels. Fainter ones are grain, or a rule's unevenness.
LEAST_LEVELS = 1.5
# They are spread over about this many pixels or more. The corner of one box fits any other.
LEAST_PIXELS = 70
# A leak must have a patch more clearly than the later page, so that one taken from that page has
# none that the page seems to lack.
IN_LEAK, ON_LATER = 0.7, 0.55
LEAST_PATCHES, MOST_PATCHES = 12, 100
# Other forms had up to 0.11 of the patches. Real photos of crumpled pages had 0.58 or more, where
# they fitted best.
LEAST_SHARE = 0.15


def has_other_writing(
    earlier: Pixels, later: Pixels, placement: Placement, leak: Pixels | None = None
) -> bool:
    """Say whether a later canvas image lacks the earlier page's writing, where it is placed.

    `leak` is a leak as it lies on the earlier page. Only writing that it has then counts.
    """
    on, warp = Leak(later), warp_of(placement)
    on = on.mirrored if placement.is_mirrored else on
    scale = min(scale_on(on, warp, earlier), MOST_SCALE)
    size = round(earlier.shape[1] * scale), round(earlier.shape[0] * scale)
    if min(size) < 2 * PATCH_PX:
        return False
    drawn, in_view = on.rectify(warp, size, colour=False)
    held = cv2.resize(np.uint8(1) - placement.absent, size, interpolation=cv2.INTER_NEAREST)
    own = _corners(resize(earlier, size))
    patches = _written_patches(own, held & in_view)
    if len(patches) < LEAST_PATCHES:
        return False
    if leak is not None:
        in_leak = _corners(resize(leak, size))
        patches = [one for one in patches if _best_fit(own, in_leak, one, 1) >= IN_LEAK]
    theirs = _corners(drawn)
    found = sum(_best_fit(own, theirs, one, REACH_PX) >= ON_LATER for one in patches)
    return len(patches) >= LEAST_PATCHES and found < LEAST_SHARE * len(patches)


def _corners(grey: Pixels) -> Floats:
    """Keep what varies both across and down, as a rule or a bar does not."""
    image = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.7)
    image = cv2.subtract(image, cv2.blur(image, (7, 1)))
    return cv2.subtract(image, cv2.blur(image, (1, 7)))


def _written_patches(corners: Floats, usable: Pixels) -> list[tuple[int, int]]:
    """Return the top and left of patches that have writing, spread evenly over those that do."""
    rows, columns = (side // PATCH_PX for side in corners.shape)

    def by_patch(image: Floats) -> Floats:
        whole = image[: rows * PATCH_PX, : columns * PATCH_PX]
        return np.asarray(whole.reshape(rows, PATCH_PX, columns, PATCH_PX).mean(axis=(1, 3)))

    energy = by_patch(corners**2)
    is_spread = (energy * PATCH_PX) ** 2 >= LEAST_PIXELS * by_patch(corners**4)
    is_written = (energy >= LEAST_LEVELS**2) & is_spread & (by_patch(usable) == 1)
    places = np.argwhere(is_written) * PATCH_PX
    return list(map(tuple, places[:: len(places) // MOST_PATCHES + 1].tolist()))


def _best_fit(own: Floats, other: Floats, place: tuple[int, int], reach: int) -> float:
    patch = own[tuple(slice(start, start + PATCH_PX) for start in place)]
    near = other[tuple(slice(max(start - reach, 0), start + PATCH_PX + reach) for start in place)]
    return float(cv2.matchTemplate(near, patch, cv2.TM_CCORR_NORMED).max())
