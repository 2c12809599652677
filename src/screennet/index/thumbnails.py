"""Thumbnails, by which plain pages are shortlisted: those with too few features to vote for."""

from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, resize

# A page with fewer features than this is plain. A line of type has about 50.
PLAIN_FEATURES = 200
# These two are a stored format. The rim is left out, since in a leak the surround bleeds into it.
SIDE = 24
RIM = 0.03

# In cells. What changes more slowly than this may be the lighting.
SHADING_SIGMA = 1.5
# In levels. Detail with a lower RMS is as likely to be a camera's fringes as the page's ink.
FAINT_DETAIL = 1.5
# Two images with the same detail count as this much nearer than two blank ones.
SHARED_DETAIL = 0.25
# A photo's tones are its page's times a gain within GAINS, give or take TONE_ERROR levels.
GAINS = (0.5, 1.3)
TONE_ERROR = 40


def thumbnail_of(reference: Pixels) -> Pixels:
    top, left = (round(RIM * length) for length in reference.shape[:2])
    return resize(as_grey(reference[top:-top, left:-left]), (SIDE, SIDE))


@dataclass(frozen=True)
class Thumbnails:
    """Each array has a row for each thumbnail, and a column for each cell."""

    tones: Floats
    details: Floats

    @classmethod
    def of(cls, images: Pixels) -> "Thumbnails":
        tones = images.astype(np.float32)
        blur = cv2.GaussianBlur(np.eye(SIDE, dtype=np.float32), (1, 0), 0, sigmaY=SHADING_SIGMA)
        details = tones - blur @ tones @ blur.T
        return cls(tones.reshape(-1, SIDE**2), details.reshape(-1, SIDE**2))

    def distances(self, pages: "Thumbnails", in_view: Floats) -> Floats:
        """Return the distance from each of these to each page, over the cells `in_view`.

        A blank page and a page of ink are about 1 apart.
        """
        weights = in_view.reshape(-1, SIDE**2).astype(np.float32)
        weights /= weights.sum(axis=1, keepdims=True)

        def moments(own: Floats, theirs: Floats) -> tuple[Floats, Floats, Floats]:
            squares = np.sum(weights * own**2, axis=1, keepdims=True)
            return squares, (weights * own) @ theirs.T, weights @ (theirs**2).T

        own, shared, theirs = moments(self.details, pages.details)
        own_scale, their_scale = own + FAINT_DETAIL**2, theirs + FAINT_DETAIL**2
        of_detail = own / own_scale + theirs / their_scale
        of_detail -= (2 + SHARED_DETAIL) * shared / np.sqrt(own_scale * their_scale)
        own, shared, theirs = moments(self.tones, pages.tones)
        gain = np.clip(shared / (theirs + 1), *GAINS)
        return np.asarray(of_detail + (own - 2 * gain * shared + gain**2 * theirs) / TONE_ERROR**2)
