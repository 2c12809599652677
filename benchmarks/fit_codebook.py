"""Fit the page index's codebook to distorted pages.

    python -m benchmarks.fit_codebook CORPUS FILE

It uses the training scans, some of the first 300 pages of the book, and generated prose.
"""

import argparse
from collections.abc import Iterator
from dataclasses import astuple, replace
from pathlib import Path

import cv2
import numpy as np
import pymupdf

from benchmarks.made_up_archive import prose
from benchmarks.real_entries import BOOK, drawn
from screennet.imaging import array_files as npy
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import resize
from screennet.index.codebook import CENTRES, CHECK_BITS, HALF_DIMENSIONS, Codebook, normalised
from screennet.index.features import describe

AREA, FEATURES, LEAST_OCTAVE = 480_000, 1560, 1.8
# At 0 the steadiest directions would decide a key alone, and at 0.5 all would count the same.
EVENING_OUT = 0.4
RIDGE, ROUNDS = 0.01, 10


def pages(corpus: Path) -> Iterator[Pixels]:
    for path in sorted((corpus / "pages/train").iterdir()):
        yield np.asarray(cv2.imread(path, cv2.IMREAD_GRAYSCALE))
    with pymupdf.open(corpus / "typeset" / BOOK) as book:
        yield from (drawn(book[number]) for number in range(20, 300, 8))
    yield from map(prose, range(800_000, 800_035))


def distorted(page: Pixels, size: Pixels, rng: np.random.Generator) -> tuple[Pixels, Floats]:
    """Return a crude photo of a page, and the homography between their unit squares."""
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    moved = square + rng.normal(0, rng.choice([0.02, 0.05]), (4, 2)).astype(np.float32)
    homography, stretch = cv2.getPerspectiveTransform(square, moved), np.diag([*size, 1])
    matrix, image = stretch @ homography @ np.linalg.inv(stretch), resize(page, tuple(size))
    image = cv2.warpPerspective(image, matrix, tuple(size), borderValue=[float(np.median(image))])
    light = (cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 1.1)) / np.float32(255)) ** 2.2
    light = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.3, 1))
    (y, x), waves = np.indices(light.shape, np.float32), rng.normal(0, 0.35, 2).tolist()
    fringes = 1 + rng.uniform(0, 0.06) * np.sin(waves[0] * x + waves[1] * y + 2e-4 * x * y)
    noise = rng.standard_normal(light.shape, np.float32) * rng.uniform(1, 5)
    photo = 200 * light ** rng.uniform(0.3, 0.8) * fringes + noise
    return photo.clip(0, 255).astype(np.uint8), homography


def pairs(page: Pixels, rng: np.random.Generator) -> Floats:
    """Return the surroundings of each feature that is found again, on the page and in a photo."""
    aspect, zoom = page.shape[1] / page.shape[0], rng.uniform(0.8, 1.25)
    own = describe(page, AREA, aspect, FEATURES, quick=True)
    own = own.only(own.shapes[:, 0] > LEAST_OCTAVE)
    photo, homography = distorted(page, (own.size * zoom * 1.3).astype(int), rng)
    seen = describe(photo, AREA * zoom**2, aspect, None, quick=True)

    def in_photo(points: Floats) -> Floats:
        moved = cv2.perspectiveTransform(points[None], homography)[0]
        return np.asarray(moved * seen.size @ (1, 1j), np.complex64)

    angles = 2 * np.pi * own.shapes[:, 1]
    ahead = own.points + np.column_stack([np.cos(angles), np.sin(angles)]) / own.size
    places = in_photo(own.points)
    spokes = (in_photo(ahead) - places) * 2 ** own.shapes[:, 0]
    misses = np.abs(places[:, None] - (seen.points * seen.size @ (1, 1j)).astype(np.complex64))
    first, second = np.nonzero(misses < 0.7 + 0.2 * np.abs(spokes)[:, None])
    octaves, turns = seen.shapes[second].T
    is_same = np.abs(2**octaves * np.exp(2j * np.pi * turns) / spokes[first] - 1) < 0.3
    return np.stack([own.surroundings[first[is_same]], seen.surroundings[second[is_same]]])


def fitted(on_pages: Floats, in_photos: Floats) -> Codebook:
    """Find the directions by discriminant analysis, and the centres by spherical k-means."""
    clean, noisy = normalised(on_pages), normalised(in_photos)
    noise = np.cov((clean - noisy).T) / 2 + RIDGE * np.eye(clean.shape[1])
    whitening = np.linalg.inv(np.linalg.cholesky(noise))
    spreads, directions = np.linalg.eigh(whitening @ np.cov(clean.T) @ whitening.T)
    # The very best only tells a dark spot from a light one, and would take over half of the key.
    best = np.argsort(-spreads)[1 : 1 + 2 * HALF_DIMENSIONS + CHECK_BITS]
    projection = whitening.T @ directions[:, best] * spreads[best] ** -EVENING_OUT
    codebook = Codebook(clean.mean(axis=0), projection.astype(np.float32), np.empty(0))
    return replace(codebook, centres=np.array([*map(centres_of, codebook.projected(on_pages)[0])]))


def centres_of(directions: Floats) -> Floats:
    centres = np.random.default_rng(0).choice(directions, CENTRES, replace=False)
    for _ in range(ROUNDS):
        nearest = [(some @ centres.T).argmax(axis=1) for some in np.array_split(directions, 100)]
        np.add.at(centres, np.concatenate(nearest), directions)
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    return np.asarray(centres.T)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "file"):
        parser.add_argument(name, type=Path)
    given, rng = parser.parse_args(), np.random.default_rng(0)
    found = np.concatenate([pairs(page, rng) for page in pages(given.corpus)], axis=1)
    arrays = (np.ascontiguousarray(array, np.float16) for array in astuple(fitted(*found)))
    given.file.write_bytes(npy.to_bytes(arrays))
    print(f"Fitted to {found.shape[1]:,} pairs.")


if __name__ == "__main__":
    main()
