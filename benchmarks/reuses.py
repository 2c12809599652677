"""Later documents that hold somebody's copy, as people make them."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import pymupdf
from numpy.random import Generator

from benchmarks.made_up_archive import prose
from screennet.camera import Shot, photograph
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_rgb, resize

A4 = 2480, 3508
SLIDE = 960, 540

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the later page."""


@dataclass(frozen=True)
class LaterDocument:
    content: bytes
    suffix: str
    figure: Box


def scanned_report(
    picture: Pixels, share: float, rng: Generator, degrees: float = 0
) -> LaterDocument:
    """Return a 300 dpi scan of a typed page, with the picture `share` of its width wide."""
    sheet = as_rgb(resize(prose(int(rng.integers(10**6))), A4))
    scale = min(share * A4[0] / picture.shape[1], 0.7 * A4[1] / len(picture))
    width, height = round(picture.shape[1] * scale), round(len(picture) * scale)
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    extent = np.abs(turn[:, :2]) @ (width, height)
    corner = rng.uniform(0.1, 0.9, 2) * np.maximum(A4 - extent, 0)
    (left, top), (right, bottom) = corner.astype(int), (corner + extent).astype(int)
    sheet[max(top - 30, 0) : bottom + 30, max(left - 30, 0) : right + 30] = 255
    turn[:, 2] += corner + (extent - (width, height)) / 2
    small = resize(picture, (width, height))
    cv2.warpAffine(small, turn, A4, sheet, cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT)
    noise = rng.standard_normal((A4[1], A4[0], 1), np.float32) * 1.5
    scan = cv2.convertScaleAbs(sheet * np.float32(0.96) + noise)
    box = left / A4[0], top / A4[1], right / A4[0], bottom / A4[1]
    return LaterDocument(_jpeg(scan), ".jpg", box)


def figure(share: float) -> Callable[[Pixels, Generator], LaterDocument]:
    return lambda copy, rng: scanned_report(copy, share, rng)


def turned(copy: Pixels, rng: Generator) -> LaterDocument:
    degrees = float(rng.choice([90, 180, 270, -4, 11, 30]))
    return scanned_report(copy, rng.uniform(0.12, 0.4), rng, degrees)


def excerpt(copy: Pixels, rng: Generator) -> LaterDocument:
    return scanned_report(_part_of(copy, rng), rng.uniform(0.25, 0.8), rng)


def mirrored(copy: Pixels, rng: Generator) -> LaterDocument:
    """Half of these are excerpts."""
    picture = _part_of(copy, rng) if rng.random() < 0.5 else copy
    return scanned_report(np.ascontiguousarray(picture[:, ::-1]), rng.uniform(0.2, 0.5), rng)


def stretched_excerpt(copy: Pixels, rng: Generator) -> LaterDocument:
    part, stretch = _part_of(copy, rng), rng.choice([0.65, 0.8, 1.3, 1.6])
    picture = resize(part, (round(part.shape[1] * stretch), len(part)))
    return scanned_report(picture, rng.uniform(0.3, 0.7), rng)


def strip_askew(copy: Pixels, rng: Generator) -> LaterDocument:
    top, height = (np.array([rng.uniform(0.3, 0.6), 0.06]) * len(copy)).astype(int)
    degrees = float(rng.choice([-25, -8, 12, 40]))
    return scanned_report(copy[top : top + height], rng.uniform(0.25, 0.45), rng, degrees)


def picture_in_text(share: float) -> Callable[[Pixels, Generator], LaterDocument]:
    """A page that stays text in its copies, with a picture `share` of its width wide."""

    def later(copy: Pixels, rng: Generator) -> LaterDocument:
        with pymupdf.open() as document:
            page = document.new_page()
            width = min(share * page.rect.width, 480 * copy.shape[1] / len(copy))
            area = pymupdf.Rect(90, 290, 90 + width, 290 + width * len(copy) / copy.shape[1])
            page.insert_image(area, stream=_jpeg(copy))
            for top in range(60, 280, 14):
                line = "".join(rng.choice(list("aabcdeeefghiiklmnnooprrssttu     "), 90))
                page.insert_text((60, top), line, fontsize=11)
            return _pdf(document, area)

    return later


def photo_of_it(copy: Pixels, rng: Generator) -> LaterDocument:
    jpeg = photograph(copy, Shot(seed=int(rng.integers(100))))
    photo = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))
    return scanned_report(photo, rng.uniform(0.5, 0.8), rng)


def slide(copy: Pixels, rng: Generator) -> LaterDocument:
    """Half of these have an excerpt, and half are stretched."""
    picture = _part_of(copy, rng) if rng.random() < 0.5 else copy
    stretch = rng.choice([1, 1, 0.8, 1.33])
    width = min(400 * stretch * picture.shape[1] / len(picture), 600)
    height = width * len(picture) / picture.shape[1] / stretch
    with pymupdf.open() as document:
        page = document.new_page(width=SLIDE[0], height=SLIDE[1])
        page.draw_rect((0, 0, SLIDE[0], 80), fill=(0.1, 0.2, 0.4))
        page.insert_text((40, 55), f"Findings, part {rng.integers(99)}", fontsize=32, color=(1,))
        page.insert_text((40, 150), "What the record says\nWhat it leaves out", fontsize=22)
        area = pymupdf.Rect(330, 110, 330 + width, 110 + height)
        page.insert_image(area, stream=_jpeg(picture), keep_proportion=False)
        return _pdf(document, area)


def several_pictures(copy: Pixels, rng: Generator) -> LaterDocument:
    """Hers is the fifth and the smallest of six."""
    with pymupdf.open() as document:
        page = document.new_page()
        page.insert_text((50, 60), f"Plate {rng.integers(99)}: six leaves compared", fontsize=14)
        places = []
        for n in range(6):
            picture = copy if n == 4 else as_rgb(prose(int(rng.integers(10**6))))
            left, top = 50 + n % 3 * 170, 100 + n // 3 * 340
            width = rng.uniform(70, 140) if n == 4 else 155
            place = pymupdf.Rect(
                left, top, left + width, top + width * len(picture) / picture.shape[1]
            )
            page.insert_image(place, stream=_jpeg(picture))
            places.append(place)
        return _pdf(document, places[4])


def signed(copy: Pixels, rng: Generator) -> LaterDocument:
    stroke = np.cumsum(rng.normal((6, 0), 14, (40, 2)), axis=0) + np.multiply(
        copy.shape[1::-1], 0.6
    )
    page = cv2.polylines(
        copy.copy(), [stroke.astype(np.int32)], False, (20, 30, 150), 3, cv2.LINE_AA
    )
    return LaterDocument(_jpeg(page), ".jpg", (0, 0, 1, 1))


KINDS: dict[str, Callable[[Pixels, Generator], LaterDocument]] = {
    "Large picture on a typeset page": picture_in_text(0.55),
    "Mirrored figure": mirrored,
    "Figure, a twentieth of the width": figure(0.05),
    "Stretched excerpt": stretched_excerpt,
    "Strip, askew": strip_askew,
    "Figure, a tenth": figure(0.1),
    "Excerpt": excerpt,
    "Figure, a quarter": figure(0.25),
    "Slide": slide,
    "Turned figure": turned,
    "Figure, a sixth": figure(1 / 6),
    "Fifth of six pictures in a PDF": several_pictures,
    "Figure, a third": figure(1 / 3),
    "Signed": signed,
    "Pasted photo of a screen": photo_of_it,
    "Small picture on a typeset page": picture_in_text(0.12),
}


def _part_of(copy: Pixels, rng: Generator) -> Pixels:
    size = (rng.uniform((0.15, 0.5), (0.45, 0.9)) * copy.shape[:2]).astype(int)
    top, left = (rng.uniform(0.2, 0.8, 2) * (copy.shape[:2] - size)).astype(int)
    return copy[top : top + size[0], left : left + size[1]]


def _pdf(document: pymupdf.Document, area: pymupdf.Rect) -> LaterDocument:
    width, height = document[0].rect.br
    box = area.x0 / width, area.y0 / height, area.x1 / width, area.y1 / height
    return LaterDocument(document.tobytes(), ".pdf", box)


def _jpeg(image: Pixels) -> bytes:
    return cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
