"""The angles at which something was pasted askew on a page, going by its long straight edges."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import resize

# At these sizes, a line of type is a grey bar, so a figure has edges even on paper of its own tone.
SHRINKS = (2, 4)
LEAST_LENGTH_PX = 48
# A word can have an edge that rises by less than this, or one alone that is steeper but short.
LEAST_RISE_PX, LEAST_TOTAL_PX = 7, 100
# In degrees. Edges this close have one slant, and this close to upright have none.
SLACK = 2.5


@dataclass(frozen=True)
class Slant:
    degrees: float
    """Clockwise, from 0 to 90."""
    ends: Floats
    """(n, 2): the ends of its edges, in the page's pixels."""


def slants_of(grey: Pixels) -> list[Slant]:
    """Return the most marked first."""
    edges = np.vstack([_edges(grey, shrink) for shrink in SHRINKS])
    steps = (edges[:, 1] - edges[:, 0]) @ [1, 1j]
    # Fourth powers, since edges at right angles have the same slant.
    directions, near = np.exp(4j * np.angle(steps)), math.cos(math.radians(4 * SLACK))
    lengths, rises = np.abs(steps), np.minimum(np.abs(steps.real), np.abs(steps.imag))
    is_slanted = (lengths >= LEAST_LENGTH_PX) & (rises >= LEAST_RISE_PX) & (directions.real < near)
    edges, directions, lengths = edges[is_slanted], directions[is_slanted], lengths[is_slanted]
    are_alike = (directions[:, None] * directions.conj()).real > near
    found: list[Slant] = []
    while (are_alike @ lengths).max(initial=0) >= LEAST_TOTAL_PX:
        chosen = are_alike[np.argmax(are_alike @ lengths**2)] & (lengths > 0)
        degrees = np.angle(directions[chosen] @ lengths[chosen] ** 2, deg=True) / 4 % 90
        found.append(Slant(float(degrees), edges[chosen].reshape(-1, 2)))
        lengths = lengths * ~chosen
    return found


def _edges(grey: Pixels, shrink: int) -> Floats:
    small = resize(grey, (max(grey.shape[1] // shrink, 2), max(grey.shape[0] // shrink, 2)))
    lines = cv2.createLineSegmentDetector(cv2.LSD_REFINE_STD, 0.6).detect(small)[0]
    return np.empty((0, 2, 2)) if lines is None else np.reshape(lines, (-1, 2, 2)) * shrink
