"""The edits of the paper's table 3. Each takes a marked tile and the same tile unmarked."""

from collections.abc import Callable

import cv2
import numpy as np

from screennet.imaging.arrays import Pixels
from screennet.imaging.tiles import TILE

Attack = Callable[[Pixels, Pixels, np.random.Generator], Pixels]


def jpeg(image: Pixels, quality: int) -> Pixels:
    _, file = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR_RGB))


def _dropout(marked: Pixels, cover: Pixels, rng: np.random.Generator) -> Pixels:
    return np.where(rng.random((TILE, TILE, 1)) < 0.3, marked, cover)


def _cropout(marked: Pixels, cover: Pixels, rng: np.random.Generator) -> Pixels:
    kept, edited = _square(0.3, rng), cover.copy()
    edited[kept] = marked[kept]
    return edited


def _crop(marked: Pixels, _: Pixels, rng: np.random.Generator) -> Pixels:
    kept, edited = _square(0.05, rng), np.zeros_like(marked)
    edited[kept] = marked[kept]
    return edited


def _lost_crop(marked: Pixels, _: Pixels, rng: np.random.Generator) -> Pixels:
    crop = marked[_square(0.05, rng)]
    before = (TILE - len(crop)) // 2
    return np.pad(crop, [(before, TILE - len(crop) - before)] * 2 + [(0, 0)])


def _square(share: float, rng: np.random.Generator) -> tuple[slice, slice]:
    side = int(TILE * share**0.5)
    top, left = rng.integers(TILE - side + 1, size=2)
    return slice(top, top + side), slice(left, left + side)


ATTACKS: dict[str, Attack] = {
    "JPEG 20": lambda marked, _, __: jpeg(marked, 20),
    "Gaussian blur 2": lambda marked, _, __: cv2.GaussianBlur(marked, (0, 0), 2),
    "Dropout 0.3": _dropout,
    "Cropout 0.3": _cropout,
    "Crop 0.05": _crop,
    "Crop 0.05, place unknown": _lost_crop,
}
