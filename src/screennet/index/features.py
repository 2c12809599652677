"""Local features, by which a page is recognised in a photo."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging import array_files as npy
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, halved, resize
from screennet.index.surroundings import SAMPLES, in_a_mirror, in_the_negative, surroundings_of
from screennet.installation.ledger import Reference
from screennet.installation.private_store import PrivateStore
from screennet.marks.canvas import Canvas

SIGNATURE_BITS = 256

# A reference is described at half its canvas's size. There SIFT sees words rather than single
# letters, which every page in the same typeface shares.
PIXELS_PER_TILE = 200**2
FEATURES_PER_TILE = 130
# Low enough for pencil and faded ink. Where there is a choice, the strongest features win.
CONTRAST_THRESHOLD = 0.012
# Features are chosen evenly from squares of this side, so that a crop still has some.
BUCKET_PX = 100
# SIFT's usual blur, in pixels of its doubled image. In an image that is QUICK_SCALE as wide, with
# less blur, it finds nearly the same features in under half the time. Aliasing would cost that
# image its finest features, so it is first softened by QUICK_SOFTENING of its own pixels.
SIGMA, QUICK_SIGMA = 1.6, 1.1
QUICK_SCALE = 0.75
QUICK_SOFTENING = 0.35

SPARSE_COUNT = 400
# The standard deviation of the features' places, as a share of the page. A full page has 0.25.
SPARSE_SPREAD = 0.15


@dataclass(frozen=True)
class Features:
    size: Floats
    """The width and height of the image described."""
    points: Floats
    """(n, 2): x and y as shares of the image's width and height."""
    shapes: Floats
    """(n, 2): the log2 of each feature's size, and its direction in turns."""
    signatures: Pixels
    """(n, 32): SIFT descriptors reduced to bits, compared by Hamming distance."""
    surroundings: Floats
    """(n, rings, samples), which the index looks up. They are not stored: those read have none."""

    def __len__(self) -> int:
        return len(self.points)

    @property
    def are_sparse(self) -> bool:
        """Whether they are too few, or too much in one place, to fix a whole page."""
        return len(self) < SPARSE_COUNT or bool(self.points.std(axis=0).min() < SPARSE_SPREAD)

    def only(self, chosen: Pixels | slice) -> "Features":
        each = self.points, self.shapes, self.signatures, self.surroundings
        return Features(self.size, *(values[chosen] for values in each))

    def largest(self, count: int) -> Pixels:
        """Return the signatures of the largest. Small ones are letters, which all pages share."""
        return self.signatures[np.argsort(-self.shapes[:, 0], kind="stable")[:count]]

    def by_size(self) -> "Features":
        return self.only(np.argsort(-self.shapes[:, 0], kind="stable"))

    def mirrored(self) -> "Features":
        """Return those of the image's mirror image, left to right, without searching it."""
        # A descriptor is a 4x4 grid of 8 directions. Its rows, and its directions, run backwards.
        bits = np.unpackbits(self.signatures, axis=1).reshape(-1, 2, 4, 4, 8)
        bits = bits[:, :, ::-1, :, -np.arange(8)].reshape(-1, SIGNATURE_BITS)
        points = (self.points * (-1, 1) + (1, 0)).astype(np.float32)
        shapes = (self.shapes * (1, -1) + (0, 0.5)).astype(np.float32)
        signatures = np.ascontiguousarray(np.packbits(bits, axis=1))
        return Features(self.size, points, shapes, signatures, in_a_mirror(self.surroundings))

    def negative(self) -> "Features":
        """Return those of the image's negative, without searching it."""
        # Each points the other way, so its 4x4 grid runs backwards.
        bits = np.unpackbits(self.signatures, axis=1).reshape(-1, 2, 16, 8)[:, :, ::-1]
        signatures = np.ascontiguousarray(np.packbits(bits.reshape(-1, SIGNATURE_BITS), axis=1))
        shapes, rings = self.shapes + np.array([0, 0.5], np.float32), self.surroundings
        return Features(self.size, self.points, shapes, signatures, in_the_negative(rings))

    def to_bytes(self) -> bytes:
        return npy.to_bytes((self.size, self.points, self.shapes, self.signatures))

    @classmethod
    def from_bytes(cls, content: bytes) -> "Features":
        size, points, shapes, signatures = npy.views(content, 4)
        return cls(
            size, points, shapes, signatures, np.empty((len(points), 0, SAMPLES), np.float32)
        )


def describe_reference(image: Pixels, canvas: Canvas, aspect: float) -> Features:
    """Describe a canvas image in the shape of its page, whose width over height is `aspect`."""
    features = describe(image, canvas.tiles * PIXELS_PER_TILE, aspect, None, quick=True)
    return for_reference(features, canvas)


def describe_page(page: Pixels, canvas: Canvas) -> Features:
    """Return all of a page's features at its reference's scale. `for_reference` keeps the best."""
    area, aspect = canvas.tiles * PIXELS_PER_TILE, page.shape[1] / page.shape[0]
    return describe(page, area, aspect, None, quick=True)


def for_reference(features: Features, canvas: Canvas) -> Features:
    return features.only(slice(canvas.tiles * FEATURES_PER_TILE))


def describe(
    image: Pixels, area: float, aspect: float, limit: int | None, *, quick: bool = False
) -> Features:
    """Find up to `limit` features, the best first, in the image at `area` pixels and `aspect`."""
    size, scale = size_for(area, aspect), QUICK_SCALE if quick else 1
    grey = (_softened if quick else resize)(as_grey(image), size_for(area * scale**2, aspect))
    sift = cv2.SIFT.create(
        contrastThreshold=CONTRAST_THRESHOLD,
        sigma=QUICK_SIGMA if quick else SIGMA,
        enable_precise_upscale=True,
    )
    # SIFT tests every pixel of a flat area unless it is zero, so white paper is made that. In the
    # negative, each feature points the other way, and its 4x4 grid runs backwards.
    found, descriptors = sift.detectAndCompute(grey.max() - grey, None)
    table = np.array([(*k.pt, k.size, k.angle, k.response) for k in found], np.float32)
    table = table.reshape(-1, 5)
    chosen = _spread_evenly(table[:, :2] / scale, table[:, 4])[:limit]
    x, y, sizes, angles, _ = table[chosen].T
    points = np.column_stack([(x + 0.5) / grey.shape[1], (y + 0.5) / grey.shape[0]])
    turns = (angles / 360 + 0.5) % 1
    return Features(
        np.array(size, np.float32),
        points,
        np.column_stack([np.log2(sizes / scale), turns]),
        _signatures(descriptors[chosen]) if found else np.empty((0, SIGNATURE_BITS // 8), np.uint8),
        surroundings_of(grey, points, sizes, turns),
    )


def size_for(area: float, aspect: float) -> tuple[int, int]:
    return max(16, round(math.sqrt(area * aspect))), max(16, round(math.sqrt(area / aspect)))


def _softened(grey: Pixels, size: tuple[int, int]) -> Pixels:
    grey = halved(grey, (size[0] * 3 // 2, size[1] * 3 // 2))
    across, down = QUICK_SOFTENING * np.divide(grey.shape[::-1], size)
    return resize(cv2.GaussianBlur(grey, (0, 0), across, sigmaY=down), size)


def _spread_evenly(points: Floats, responses: Floats) -> Pixels:
    """Order features by strength, marked down by how many stronger ones lie nearby."""
    buckets = (points // BUCKET_PX).astype(np.int64) @ np.array([1, 1 << 20])
    order = np.lexsort((-responses, buckets))
    rank = np.arange(len(order)) - np.searchsorted(buckets[order], buckets[order])
    return order[np.argsort((rank + 5) / responses[order] ** 1.5, kind="stable")]


def _signatures(of_negative: Floats) -> Pixels:
    """Give each of the 128 values two bits: whether it is in the top half, and the top fifth."""
    descriptors = of_negative.reshape(-1, 16, 8)[:, ::-1].reshape(-1, 128)
    ordered = np.sort(descriptors, axis=1)
    bits = np.hstack([descriptors > ordered[:, [rank]] for rank in (64, 102)])
    return np.packbits(bits, axis=1)


def load_features(store: PrivateStore, reference: Reference) -> Features:
    return Features.from_bytes(store.get(reference.features))
