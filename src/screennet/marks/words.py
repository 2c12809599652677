"""The keyed words that a copy's marks carry. Like the canvas geometry, this is a stored format."""

import hashlib
import hmac
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from screennet.imaging.arrays import Bits, Pixels
from screennet.marks.mark import Mark

_DERIVATION = "1"


class Key(Protocol):
    @property
    def secret(self) -> bytes: ...


@dataclass(frozen=True)
class PageWords:
    """The words of one page of one copy."""

    key: Key
    document: str
    """The hash of its content."""
    recipient: str
    """The normalised id."""
    page: int

    def of(self, mark: Mark, layer: int, count: int) -> Bits:
        """Return a mark's first (count, bits) words on the canvas `canvases_for(...)[layer]`."""
        word_bytes = -(-mark.word_bits // 8)
        [stream] = streams_for(
            self.key, mark, self.document, [self.recipient], self.page, layer, count * word_bytes
        )
        return np.unpackbits(stream.reshape(count, word_bytes), axis=1)[:, : mark.word_bits]


def streams_for(
    key: Key, mark: Mark, document: str, recipients: Iterable[str], page: int, layer: int, size: int
) -> Pixels:
    """Return `size` bytes for each recipient: its words in a row, each filling whole bytes."""
    before = b"".join(map(_field, ("screennet", _DERIVATION, mark.label, document)))
    after = _field(str(page)) + _field(str(layer))
    shared, streams = hmac.new(key.secret, before, "sha256"), []
    for recipient in recipients:
        seed = shared.copy()
        seed.update(_field(recipient) + after)
        streams.append(hashlib.shake_256(seed.digest()).digest(size))
    return np.frombuffer(b"".join(streams), np.uint8).reshape(len(streams), size)


def _field(text: str) -> bytes:
    encoded = text.encode()
    return len(encoded).to_bytes(4, "big") + encoded
