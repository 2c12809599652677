"""References: the private image of each styled page, kept for tracing."""

from typing import Any

import cv2
import imagecodecs
import numpy as np

from screennet.errors import InstallationError
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import is_neutral, resize
from screennet.imaging.tiles import CELLS, TILE
from screennet.installation.ledger import PageRecord, Reference
from screennet.installation.private_store import PrivateStore
from screennet.marks.compose import Layer
from screennet.marks.typesetting import Typesetting
from screennet.runtime.digests import digest

# At this quality the error in the mark's band is a tenth of the mark, in a quarter of PNG's space.
JPEG_QUALITY = 93
# A JPEG's start marker and its JFIF segment, which must come first.
_HEAD_BYTES = 20

# Two engines round a few pixels of a styled page differently, and JPEG spreads each over its block.
# These limits, in levels, lie between what that does and what the faintest change of grain does.
ROUNDING_IN_A_PIXEL = 16
ROUNDING_IN_A_CELL = 2.5
ROUNDING_RMS_IN_A_TILE = 0.15
ROUNDING_IN_A_TILES_COLOUR = 0.25


def save_image(store: PrivateStore, layer: Layer) -> str:
    return store.put(_with_checksum(_encoded(layer), layer))


def image_standing_for(layer: Layer, reference: Reference, store: PrivateStore) -> bytes | None:
    """Return a page's earlier image if it will do for this layer, which is seldom drawn for it."""
    try:
        stored = store.get(reference.image)
    except InstallationError:  # a lost file is made again, with or without a checksum as it was
        forms = (plain := _encoded(layer)), _with_checksum(plain, layer)
        return next((form for form in forms if digest(form) == reference.image), None)
    is_same = stored.startswith(_checksum_of(layer), _HEAD_BYTES)
    return stored if is_same or differ_only_by_rounding(stored, _encoded(layer)) else None


def load_image(store: PrivateStore, reference: Reference) -> Pixels:
    return _decoded(store.get(reference.image))


def load_grey(store: PrivateStore, reference: Reference) -> Pixels:
    content = np.frombuffer(store.get(reference.image), np.uint8)
    return np.asarray(cv2.imdecode(content, cv2.IMREAD_GRAYSCALE))


def load_typesetting(store: PrivateStore, page: PageRecord) -> Typesetting | None:
    return Typesetting.from_bytes(store.get(page.typesetting)) if page.typesetting else None


def differ_only_by_rounding(first: bytes, second: bytes) -> bool:
    """Say whether either of two stored images of one canvas can stand for the other."""
    if first == second:
        return True
    difference = np.subtract(_decoded(first), _decoded(second), dtype=np.float32)
    tiles = difference.shape[1] // TILE, difference.shape[0] // TILE
    cells = resize(
        cv2.cvtColor(difference, cv2.COLOR_RGB2GRAY), (tiles[0] * CELLS, tiles[1] * CELLS)
    )
    return bool(
        np.abs(difference).max() <= ROUNDING_IN_A_PIXEL
        and np.abs(cells).max() <= ROUNDING_IN_A_CELL
        and np.sqrt(resize(cells**2, tiles).max()) <= ROUNDING_RMS_IN_A_TILE
        and np.abs(resize(difference, tiles)).max() <= ROUNDING_IN_A_TILES_COLOUR
    )


def _encoded(layer: Layer) -> bytes:
    image = layer.image
    if image.ndim == 3 and is_neutral(image):
        image = cv2.extractChannel(image, 0)
    return bytes(imagecodecs.jpeg8_encode(image, level=JPEG_QUALITY))


def _with_checksum(content: bytes, layer: Layer) -> bytes:
    return content[:_HEAD_BYTES] + _checksum_of(layer) + content[_HEAD_BYTES:]


def _checksum_of(layer: Layer) -> bytes:
    """Return a JPEG comment that tells the styled page from other drawings of the same page."""
    levels: Any = np.ascontiguousarray(layer.pixels).ravel()  # its stubs know only of bytes
    checksum = imagecodecs.zlibng_crc32(levels)
    return b"\xff\xfe\x00\x10crc32 %08x" % checksum


def _decoded(content: bytes) -> Pixels:
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB))
