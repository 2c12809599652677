"""How much of a leak's ink is a page's own, which decides whether the page can be claimed.

A good fit is not enough. Lines in one typeface, a letterhead or a template fit other pages too, and
a fit looks only at the page's ink, not at what else the leak has.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, resize

# The images are compared at half the canvas's size, and sizes here are in those pixels.
SHRINK = 2
LETTER = 9
WIDEST_STROKE = 5
# The page's surround bleeds into this much of it.
RIM = 10

# In levels. A blank page has only its grain and its mark, which are fainter than this.
FAINTEST_INK = 0.7
# Small type has up to this many times less power than a heavy heading.
POWER_RANGE = 30
# What has less than this share of the power of the page's usual ink is not counted.
INK_POWER = 0.4
# The leak and the page differ at a letter if their correlation there is below SAME_LETTER, or is
# ODD_LETTER below their median. In a clean leak, the second test tells one digit from another.
SAME_LETTER = 0.5
ODD_LETTER = 0.2
# A difference that fills a square of side NOISE_REACH may be fringes. A faint difference counts
# only if it has NOISE_TIMES their power.
NOISE_REACH = 21
NOISE_TIMES = 8

# Amounts of ink are in lines of ordinary type across a page, each of about this area.
LINE_AREA = 4500
# A leak in which nothing differs needs a word or two. Noise makes this share of it seem to differ.
LEAST_LINES = 0.1
NOISE_SHARE = 0.002
# Unrelated pages may share COMMON_LINES, as in a letterhead. With each further line that is the
# same, a little more of the ink may differ.
COMMON_LINES = 3
DIFFERING_SHARE_A_LINE = 0.02
MOST_DIFFERING_SHARE = 0.2


@dataclass(frozen=True)
class Agreement:
    """Amounts of ink, in lines."""

    shared: float
    differing: float
    """What either has and the other lacks."""

    @classmethod
    def of(
        cls, seen: Pixels, in_view: Pixels, reference: Pixels, *, is_bent: bool = False
    ) -> "Agreement":
        """Compare a canvas image with a leak that is drawn on it, at any size."""
        size = reference.shape[1] // SHRINK, reference.shape[0] // SHRINK
        usable = np.pad(cv2.erode(resize(in_view, size), _square(7))[RIM:-RIM, RIM:-RIM], RIM)
        leak, page = (_strokes(image, usable) for image in (seen, reference))
        leak_power, page_power = _over_a_letter(leak * leak), _over_a_letter(page * page)
        likeness = _over_a_letter(leak * page) / np.sqrt(np.abs(leak_power * page_power) + 1e-9)
        # From here on, the page's ink has the contrast that it has in the leak.
        page_power *= float(np.vdot(leak, page) / (np.vdot(page, page) + 1e-9)) ** 2
        inked = page_power[page_power > max(FAINTEST_INK**2, page_power.max() / POWER_RANGE)]
        if not len(inked):
            return cls(0, 0)
        power, usual_ink = np.maximum(leak_power, page_power), np.median(inked)
        if is_bent:
            power = np.maximum(np.minimum(leak_power, _power_of_lines(seen, usable)), page_power)
        is_ink = power > INK_POWER * usual_ink
        is_same = likeness > max(SAME_LETTER, float(np.median(likeness[is_ink])) - ODD_LETTER)
        noise = _opened(leak_power * (1 - likeness**2), NOISE_REACH)
        is_clear = power > np.minimum(NOISE_TIMES * noise, usual_ink)
        differs = _opened((is_ink & is_clear & ~is_same).astype(np.uint8), 3)
        return cls(*(int(np.count_nonzero(x)) / LINE_AREA for x in (is_ink & is_same, differs)))

    @property
    def is_exact(self) -> bool:
        """Whether the leak shows nothing but this page's ink."""
        return self.shared >= LEAST_LINES and self.differing <= NOISE_SHARE * self.shared

    @property
    def is_ample(self) -> bool:
        """Whether so much is the same that what differs is likely a change to this page."""
        share = min(DIFFERING_SHARE_A_LINE * (self.shared - COMMON_LINES), MOST_DIFFERING_SHARE)
        return share > 0 and self.differing <= share * (self.shared + self.differing)


def _strokes(image: Pixels, usable: Pixels) -> Floats:
    grey = resize(as_grey(image), usable.shape[::-1]).astype(np.float32)
    band = cv2.GaussianBlur(grey, (0, 0), 0.9) - cv2.GaussianBlur(grey, (0, 0), 2.2)
    return np.asarray(band * usable)


def _power_of_lines(image: Pixels, usable: Pixels) -> Floats:
    """A stroke is darker than the paper on both sides. A crease or a shadow's edge is a step."""
    grey = resize(as_grey(image), usable.shape[::-1])
    lines = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, _square(WIDEST_STROKE))
    return _over_a_letter(_strokes(lines, usable) ** 2)


def _over_a_letter(values: Floats) -> Floats:
    return cv2.blur(values, (LETTER, LETTER))


def _opened(values: Floats, side: int) -> Floats:
    return cv2.morphologyEx(values, cv2.MORPH_OPEN, _square(side))


def _square(side: int) -> Pixels:
    return np.ones((side, side), np.uint8)
