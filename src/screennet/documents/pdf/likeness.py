"""Whether some ink looks like a given word. This tells a label from the words that it replaced."""

import math
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from pymupdf import mupdf

from screennet.documents.pdf.strip import BASELINE, EM, MIDDLE, ROWS
from screennet.imaging.arrays import Floats, Pixels

# Words are compared at this many pixels a letter, and blurred past a typeface's own shapes.
LETTER_WIDTH, HEIGHT, BLUR = 7, 12, 0.9
TYPEFACES = ("Helvetica", "Times-Roman", "Courier", "Times-Italic", "Helvetica-BoldOblique")


def likeness(strokes: Pixels, word: str, enough: float) -> float:
    """Return the correlation of a strip's strokes with the word, in the nearest plain typeface.

    For a clear scan of that word it is about 0.85. For another word it is about 0.1, and over 0.45
    once in a hundred times. The search ends at a typeface that is near `enough`.
    """
    size, best = (LETTER_WIDTH * max(1, len(word)), HEIGHT), -1.0
    seen = _compared(_own_rows(strokes), size)
    for face in TYPEFACES:
        typed = np.hstack([_letter(letter, face) for letter in word or " "])
        best = max(best, float(np.vdot(seen, _compared(typed, size))))
        if best >= enough:
            break
    return best


def _own_rows(strokes: Pixels) -> Pixels:
    """Leave out what reaches in from the lines above and below."""
    ink, middle = strokes.sum(axis=1), (MIDDLE.start + MIDDLE.stop) // 2
    return strokes[ink[: MIDDLE.start].argmin() : ROWS - ink[: middle + 1 : -1].argmin()]


def _compared(ink: Pixels, size: tuple[int, int]) -> Floats:
    """Stretch the ink's own box to a size, and leave what varies along the line, at length 1."""
    left, top, width, height = cv2.boundingRect((ink > ink.max() // 3).view(np.uint8))
    if not width:
        return np.zeros(size[::-1], np.float32)
    boxed: Floats = ink[top : top + height, left : left + width].astype(np.float32)
    boxed = cv2.GaussianBlur(cv2.resize(boxed, size, interpolation=cv2.INTER_AREA), (0, 0), BLUR)
    boxed -= boxed.mean(axis=1, keepdims=True)  # every word is dark in the same rows
    return boxed / (cv2.norm(boxed) or math.inf)


@lru_cache(4096)
def _letter(letter: str, face: str) -> Pixels:
    """Draw one letter's ink. MuPDF finds a font for any script."""
    text, unmoved, grey = mupdf.fz_new_text(), mupdf.FzMatrix(), mupdf.fz_device_gray()
    start = mupdf.FzMatrix(EM, 0, 0, -EM, 0, BASELINE)
    letter = letter if letter.isprintable() else " "
    end = mupdf.fz_show_string(text, _font(face), start, letter, 0, 0, 0, mupdf.FZ_LANG_UNSET)
    box = mupdf.FzIrect(0, 0, max(1, round(end.e)), ROWS)
    pixmap = mupdf.fz_new_pixmap_with_bbox(grey, box, mupdf.FzSeparations(), 0)
    mupdf.fz_clear_pixmap_with_value(pixmap, 0)
    device = mupdf.fz_new_draw_device(unmoved, pixmap)
    mupdf.fz_fill_text(device, text, unmoved, grey, [1], 1, mupdf.FzColorParams())
    mupdf.fz_close_device(device)
    return np.array(mupdf.fz_pixmap_samples_memoryview(pixmap), np.uint8).reshape(ROWS, -1)


@lru_cache
def _font(face: str) -> Any:
    return mupdf.fz_new_base14_font(face)
