"""What is left on show of a deleted letter, as where a table's cell cuts its text short.

A copy has those few pixels as the source draws them, and so nothing of the part that is hidden.
"""

from dataclasses import replace

import cv2
import numpy as np

from screennet.documents.pdf.layout import Layout
from screennet.documents.pdf.typeset.check import differences
from screennet.documents.pdf.typeset.paints import (
    Artwork,
    FixedPicture,
    MustFlattenError,
    PicturePaint,
    State,
)
from screennet.documents.pdf.typeset.pictures.encoding import encode_exactly
from screennet.documents.pdf.typeset.tags import artifact
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_rgb

# Letters that cover more of the page than this are content, which must not go unmarked.
MOST_SHARE = 0.01
# Slivers that are within so many pixels share a picture, which costs some hundred bytes.
NEAR_PX = 41


def with_slivers(
    artwork: Artwork, layout: Layout, source: Pixels, copy: Pixels, boxes: Floats
) -> Artwork:
    """`copy` is drawn without the deleted letters, which were in `boxes`."""
    source = as_rgb(source)
    if not (changed := differences(source, copy, ())).any():
        return artwork
    is_cut = np.zeros_like(changed)
    for area in map(layout.area_of, np.add(boxes, [-0.5, -0.5, 0.5, 0.5]).tolist()):
        is_cut[area] |= changed[area].any()
    if (changed & ~is_cut).any() or is_cut.mean() > MOST_SHARE:
        raise MustFlattenError("letters that cannot stay text would be missed")
    paints, pictures = list(artwork.paints), list(artwork.pictures)
    across, down = np.divide(layout.painting.bounds.br, layout.size).tolist()
    near = cv2.dilate(is_cut.view(np.uint8), np.ones((NEAR_PX, NEAR_PX), np.uint8))
    for outline in cv2.findContours(near, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        area = np.s_[top : top + height, left : left + width]
        shows = is_cut[area] & (source[area] != copy[area]).any(axis=2)
        colours = np.where(shows[..., None], source[area], np.uint8(255))
        x, y, wide, high = left * across, top * down, width * across, height * down
        paints.append(
            PicturePaint(
                kind="picture",
                state=State((wide, 0, 0, -high, x, y + high)),
                within=(artifact(),),
                box=(x, y, x + wide, y + high),
                number=len(pictures),
            )
        )
        pictures.append(FixedPicture(*map(encode_exactly, (colours, shows * np.uint8(255)))))
    return replace(artwork, paints=paints, pictures=pictures)
