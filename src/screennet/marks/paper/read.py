"""Reading the paper mark, with the decoder of the release that embedded it."""

import numpy as np

from screennet.engines import Engine
from screennet.imaging.tiles import BITS
from screennet.marks.rectified import Rectified
from screennet.marks.soft_bits import SoftBits


def read_texture(view: Rectified, engine: Engine) -> SoftBits:
    canvas, wanted = view.canvas, view.tiles_in_view
    logits = engine.decode(canvas.cut(view.seen)[wanted], canvas.cut(view.unmarked)[wanted])
    values = np.zeros((canvas.tiles, BITS))
    values[wanted] = np.tanh(logits / 2)
    return SoftBits(values, canvas.tile_centres)
