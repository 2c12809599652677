"""The keyed word that each tile carries. Like the canvas geometry, this is a stored format."""

import hashlib
import hmac
from collections.abc import Iterable
from enum import Enum
from typing import Protocol

import numpy as np

from screennet.imaging.arrays import Bits, Pixels
from screennet.imaging.tiles import BITS
from screennet.marks.ink.embed import INK_BITS

PAPER_ONLY, PAPER_AND_INK = 1, 2
"""The schemes. Each fixes the canvas geometry, the marks that a copy has, and their words."""

_DERIVATION = "1"


class Key(Protocol):
    @property
    def secret(self) -> bytes: ...


class Mark(Enum):
    """The kinds of mark. A value is the number of bits in a tile's word."""

    PAPER = BITS
    INK = INK_BITS

    @property
    def word_bytes(self) -> int:
        return -(-self.value // 8)


MARKS = {PAPER_ONLY: (Mark.PAPER,), PAPER_AND_INK: (Mark.PAPER, Mark.INK)}


def words_for(
    key: Key, mark: Mark, document: str, recipient: str, page: int, layer: int, tiles: int
) -> Bits:
    """Return the (tiles, bits) words of one canvas of a copy.

    `document` is the content hash, `recipient` the normalised id, and `layer` the canvas's place
    in `canvases_for`.
    """
    [octets] = streams_for(key, mark, document, [recipient], page, layer, tiles * mark.word_bytes)
    return np.unpackbits(octets.reshape(tiles, -1), axis=1)[:, : mark.value]


def streams_for(
    key: Key, mark: Mark, document: str, recipients: Iterable[str], page: int, layer: int, size: int
) -> Pixels:
    """Return `size` bytes for each recipient: one HMAC seeds a SHAKE stream, shared out by tile."""
    before = b"".join(map(_field, ("screennet", _DERIVATION, mark.name.lower(), document)))
    after = _field(str(page)) + _field(str(layer))
    shared, streams = hmac.new(key.secret, before, "sha256"), []
    for recipient in recipients:
        seed = shared.copy()
        seed.update(_field(recipient) + after)
        streams.append(hashlib.shake_256(seed.digest()).digest(size))
    return np.frombuffer(b"".join(streams), np.uint8).reshape(-1, size)


def _field(text: str) -> bytes:
    encoded = text.encode()
    return len(encoded).to_bytes(4, "big") + encoded
