"""The keyed word that each tile carries. Like the canvas geometry, this is a stored format."""

import hashlib
import hmac

import numpy as np

from screennet.arrays import Bits
from screennet.key import Key

SCHEME = 1
"""The version of the word derivation and the canvas geometry together."""

BITS = 100
_WORD_BYTES = 13


def words_for(key: Key, document: str, recipient: str, page: int, layer: int, tiles: int) -> Bits:
    """Return the (tiles, 100) bits of one canvas of a copy.

    `document` is the content hash, `recipient` the normalised id, and `layer` the canvas's place
    in `canvases_for`. One HMAC seeds a SHAKE stream, of which tile n takes the n-th 13 bytes.
    """
    fields = ["screennet", str(SCHEME), "paper", document, recipient, str(page), str(layer)]
    encoded = (field.encode() for field in fields)
    message = b"".join(len(field).to_bytes(4, "big") + field for field in encoded)
    stream = hashlib.shake_256(hmac.digest(key.secret, message, "sha256"))
    octets = np.frombuffer(stream.digest(tiles * _WORD_BYTES), np.uint8)
    return np.unpackbits(octets.reshape(tiles, _WORD_BYTES), axis=1)[:, :BITS]
