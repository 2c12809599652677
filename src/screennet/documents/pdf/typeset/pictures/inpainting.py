"""Replacing a picture's hidden pixels."""

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels


def paint_over(pixels: Pixels, is_hidden: Pixels) -> None:
    """Replace hidden pixels with a blur of those around them, which a viewer may let peep out."""
    left, top, width, height = cv2.boundingRect(is_hidden.view(np.uint8))
    if width:
        part = slice(max(top - 2, 0), top + height + 2), slice(max(left - 2, 0), left + width + 2)
        own, is_hole = np.atleast_3d(pixels[part]), is_hidden[part][..., None]
        weighted = np.concatenate([own, np.ones_like(is_hole)], axis=2) * ~is_hole
        np.copyto(own, np.rint(_spread(weighted)).astype(np.uint8), where=is_hole)


def _spread(weighted: Floats) -> Floats:
    """Take colours times their weights, which come last. Fill gaps from an image half the size."""
    height, width = weighted.shape[:2]
    half = cv2.resize(
        weighted.astype(np.float32, copy=False),
        ((width + 1) // 2, (height + 1) // 2),
        interpolation=cv2.INTER_AREA,
    )
    is_known = half[..., -1:] > 0
    colours = half[..., :-1] / np.where(is_known, half[..., -1:], 1)
    if not is_known.all() and is_known.size > 1:
        colours = np.where(is_known, colours, _spread(half))
    return np.atleast_3d(cv2.resize(colours, (width, height), interpolation=cv2.INTER_LINEAR))
