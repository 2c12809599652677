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
    StoredPicture,
)
from screennet.documents.pdf.typeset.pictures.boxes import boxes_of, overlap, padded
from screennet.documents.pdf.typeset.pictures.encoding import encode_exactly
from screennet.documents.pdf.typeset.pictures.grid import Grid, area_around, square, strongest
from screennet.documents.pdf.typeset.pictures.inpainting import paint_over
from screennet.documents.pdf.typeset.pictures.showing import FAINTEST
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
    is_cut, is_inked = np.zeros_like(changed), strongest(cv2.absdiff(source, copy)) > 0
    pictured = boxes_of(paint for paint in artwork.paints if isinstance(paint, PicturePaint))
    for box in padded(boxes, 0.5):
        if changed[area := layout.area_of(box.tolist())].any():
            is_cut[area] = True
            if overlap(pictured, box).any():  # it may be of the letter's own colour under it
                is_inked[area][area_around(is_inked[area])] = True
    if (changed & ~is_cut).any() or is_cut.mean() > MOST_SHARE:
        raise MustFlattenError("letters that cannot stay text would be missed")
    is_inked &= is_cut
    _clear_under(artwork, layout, is_inked, copy)
    paints, pictures = list(artwork.paints), list(artwork.pictures)
    across, down = np.divide(layout.painting.bounds.br, layout.size).tolist()
    near = cv2.dilate(is_cut.view(np.uint8), np.ones((NEAR_PX, NEAR_PX), np.uint8))
    for outline in cv2.findContours(near, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        area = np.s_[top : top + height, left : left + width]
        shows = is_inked[area]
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


def _clear_under(artwork: Artwork, layout: Layout, is_inked: Pixels, under: Pixels) -> None:
    """Pictures and shapes were cut only to letters that stay. A thin stroke may cross a line."""
    inked, to_pixels = is_inked.view(np.uint8), np.diag([*layout.scales, 1])
    is_cover = cv2.morphologyEx(inked, cv2.MORPH_OPEN, square(5)) > 0
    for paint in (x for x in artwork.paints if isinstance(x, PicturePaint)):
        area, stored = layout.area_of(paint.box), artwork.pictures[paint.number]
        if is_inked[area].any() and isinstance(stored, StoredPicture):
            size = stored.picture.pixels.shape[1], len(stored.picture.pixels)
            to_own = np.linalg.inv(to_pixels @ Grid.of_image(paint.state.matrix, size).to_page)
            is_hidden = cv2.dilate(cv2.warpAffine(inked, to_own[:2], size), square(3)) > 0
            paint_over(stored.picture.pixels, is_hidden)
        is_cover[area] = is_inked[area] & isinstance(stored, FixedPicture)
    edges = strongest(cv2.morphologyEx(under, cv2.MORPH_GRADIENT, square(3)))
    if (edges[is_cover] >= FAINTEST).any():
        raise MustFlattenError("letters that cannot stay text cover a drawing")
