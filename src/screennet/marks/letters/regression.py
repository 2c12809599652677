"""Least squares over a page's letters, which may be as few as those of one line."""

from collections.abc import Sequence

import numpy as np

from screennet.imaging.arrays import Floats

# A cause is used if it explains this many times what it would by chance. Each one that is used
# also takes up about one letter's worth of the mark.
LEAST_EVIDENCE = 4.0
_TINY = 1e-12


def explained(
    values: Floats, weights: Floats, certain: Sequence[Floats], likely: Sequence[Floats]
) -> Floats:
    """Return the part of `values` that the `certain` causes explain, and any `likely` ones.

    Those are used only if they clearly do, and with their own sign. A mean of the other letters
    would otherwise predict each letter's own bit, since aligning a leak makes all shifts sum to 0.
    """
    roots, count = np.sqrt(weights), np.count_nonzero(weights)
    unused, fitted = np.array([*certain, *likely], float), np.zeros(len(values))
    for turn in range(len(unused)):
        weighted, left = unused * roots, (values - fitted) * roots
        pulls, powers = weighted @ left, np.sum(weighted**2, axis=1) + _TINY
        gains = np.maximum(pulls, 0) ** 2 / powers
        best = turn if turn < len(certain) else int(gains.argmax())
        if turn >= len(certain) and count * gains[best] <= LEAST_EVIDENCE * (left @ left):
            break
        fitted += unused[best] * pulls[best] / powers[best]
        unused -= np.outer(weighted @ weighted[best] / powers[best], unused[best])
    return fitted
