"""Comparing two releases page by page, so that the pages' own differences cancel out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from screennet.imaging.arrays import Floats
from screennet.learning.retraining.scores import Scores

# Of calling a measure better when it is not. Six can gain, so that is one night in a hundred.
MOST_CHANCE = 0.01 / 6
# A gain on every one of n pages has a chance of 2 ** -n. This many are enough.
LEAST_PAGES = 10
SIGN_FLIPS = 100_000
# How far the score of the worst page may fall, whatever the others gain.
WORST_PAGE_NOISE = 0.25
# Captures can be of many kinds, so no page's may fall by more than this score, and this share.
CAPTURE_FALL, CAPTURE_FALL_SHARE = 1.0, 0.1


@dataclass(frozen=True)
class Measure:
    label: str
    noise: float
    """How far two equally good releases can differ. Negative where less is better."""
    can_gain: bool = True


MEASURES = {
    "psnr": Measure("PSNR against the original, dB", 0.1),
    "ssim": Measure("SSIM against the original", 0.0005),
    "mottle": Measure("Mottling, levels", -0.01),
    "seam": Measure("Seam, as a share of the mark", -0.05, can_gain=False),
    "score": Measure("Score of a tile, of 10", 0.08),
    "blind_accuracy": Measure("Bits right, blind", 0.01),
    "captures": Measure("Score of a held-out capture", 0.3),
}


def gains(ours: Scores, theirs: Scores) -> list[str]:
    """Return the measures that are better by more than their noise, beyond doubt."""
    return [
        measure.label
        for measure, changes in _changes(ours, theirs)
        if measure.can_gain and chance_of(changes - 1) <= MOST_CHANCE
    ]


def losses(ours: Scores, theirs: Scores) -> list[str]:
    """A loss needs no proof. A figure that is not a number counts as one."""
    worse = [one.label for one, changes in _changes(ours, theirs) if not changes.mean() >= -1]
    if not ours.score.min() >= theirs.score.min() - WORST_PAGE_NOISE:
        worse.append("The score of the worst page")
    allowed = np.maximum(CAPTURE_FALL, CAPTURE_FALL_SHARE * theirs.captures)
    if np.any(ours.captures < theirs.captures - allowed):
        worse.append("The score of one captured page")
    return worse


def chance_of(differences: Floats) -> float:
    """Return how often their sum would be this high if each were as likely to be negative."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (SIGN_FLIPS, len(differences)))
    return 1 - float(np.mean(signs @ differences < differences.sum() - 1e-9))


def _changes(ours: Scores, theirs: Scores) -> Iterator[tuple[Measure, Floats]]:
    """Yield how much better each measure is on each page, in units of its noise."""
    for name, measure in MEASURES.items():
        if len(getattr(ours, name)):
            yield measure, (getattr(ours, name) - getattr(theirs, name)) / measure.noise
