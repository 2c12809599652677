"""Soft bits in a form that many copies' words are compared with quickly."""

import numpy as np

from screennet.imaging.arrays import Floats, Pixels

# Soft bits are rounded to whole numbers from -31 to 31. The error bound holds for any soft bits,
# so it holds for these, and a word is compared with them one binary digit at a time.
DIGITS = 6
_ZERO = 2 ** (DIGITS - 1)


class SoftBits:
    """How each bit of a mark's words looks in a leak. There can be any number of words."""

    def __init__(self, values: Floats, centres: Floats) -> None:
        """`values` is (words, bits): from -1 for a sure 0 to +1 for a sure 1, and 0 if unseen.

        `centres` is (words, 2): where each word lies on the page, with x and y from 0 to 1.
        """
        self.centres = centres
        self.levels = np.rint(np.clip(np.nan_to_num(values), -1, 1) * (_ZERO - 1)).astype(np.int8)
        self.norm = float(np.linalg.norm(self.levels.astype(np.float64)))
        self._total = int(self.levels.sum(dtype=np.int64))
        # As in a stream of words, each word fills whole bytes.
        raised = np.pad(self.levels, ((0, 0), (0, -values.shape[1] % 8))).ravel() + _ZERO
        raised = np.pad(raised, (0, -len(raised) % 64), constant_values=_ZERO)
        self._planes = [np.packbits(raised >> n & 1).view(np.uint64) for n in range(DIGITS)]
        self.stream_bytes = len(raised) // 8

    def agreement(self, streams: Pixels) -> Floats:
        """Return `sum(c * s)` for each row of packed words, with their bits `c` as +-1.

        A row may go on past the words that were read.
        """
        words = streams[:, : self.stream_bytes].view(np.uint64)
        of_ones = -_ZERO * _ones(words)
        for digit, plane in enumerate(self._planes):
            of_ones += _ones(words & plane) << digit
        return np.asarray(2 * of_ones - self._total)


def no_bits(word_bits: int) -> SoftBits:
    return SoftBits(np.empty((0, word_bits)), np.empty((0, 2)))


def _ones(words: Pixels) -> Pixels:
    return np.asarray(np.bitwise_count(words).sum(axis=1, dtype=np.uint32), np.int64)
