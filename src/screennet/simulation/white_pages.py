"""Generated born-digital pages. Scans seldom have pure white paper, which is the hardest kind."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from screennet.imaging.arrays import Pixels

WIDTH, HEIGHT = 1240, 1754
LETTERS = list("eeeeetttaaaoooiiinnnssrrhhlldcumfpgwybvk")


def white_page(rng: np.random.Generator) -> Pixels:
    """Return an A4 page of nonsense paragraphs, tables and charts, sometimes half empty."""
    page = Image.new("RGB", (WIDTH, HEIGHT), "white")
    draw = ImageDraw.Draw(page)
    margin, size = int(rng.integers(60, 170)), int(rng.choice([14, 17, 20, 24, 30, 44, 70]))
    top, bottom = margin, HEIGHT * rng.uniform(0.5, 1.3)
    blocks = [_paragraph, _paragraph, _paragraph, _table, _chart]
    while top < min(bottom, HEIGHT - margin):
        top = blocks[rng.integers(len(blocks))](draw, rng, margin, top, size) + size
    return np.asarray(page)


def _words(rng: np.random.Generator, letters: int) -> str:
    return "".join(rng.choice(LETTERS + [" "] * 8, max(letters, 1))).strip().capitalize()


def _colour(rng: np.random.Generator, low: int, high: int) -> tuple[int, ...]:
    return tuple(rng.integers(low, high, 3).tolist())


def _paragraph(
    draw: ImageDraw.ImageDraw, rng: np.random.Generator, margin: int, top: int, size: int
) -> int:
    font, leading = ImageFont.load_default(size), int(size * rng.uniform(1.15, 1.9))
    ink = _colour(rng, 0, 160) if rng.random() < 0.15 else (0, 0, 0)
    for _ in range(rng.integers(1, 12)):
        draw.text((margin, top), _words(rng, int((WIDTH - 2 * margin) / size * 2.1)), ink, font)
        top += leading
    return top


def _table(
    draw: ImageDraw.ImageDraw, rng: np.random.Generator, margin: int, top: int, size: int
) -> int:
    font, columns = ImageFont.load_default(size), int(rng.integers(2, 7))
    width = (WIDTH - 2 * margin) // columns
    for row in range(rng.integers(2, 9)):
        fill = _colour(rng, 170, 256) if row == 0 else None
        for left in range(margin, margin + columns * width, width):
            draw.rectangle((left, top, left + width, top + 2 * size), fill, "black")
            text = _words(rng, int(rng.integers(0, width // size + 1)))
            draw.text((left + 6, top + size // 2), text, "black", font)
        top += 2 * size
    return top


def _chart(
    draw: ImageDraw.ImageDraw, rng: np.random.Generator, margin: int, top: int, size: int
) -> int:
    base, step = top + int(rng.integers(150, 400)), 2 * size + 40
    for left in range(margin, WIDTH - margin - step, step):
        peak = int(rng.integers(top, base))
        draw.rectangle((left, peak, left + step * 3 // 4, base), _colour(rng, 0, 256))
    draw.line((margin, base, WIDTH - margin, base), "black", 2)
    return base
