"""Straightening a located page onto its canvases, ready for the marks to be read."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_rgb
from screennet.imaging.warps import Leak, Warp
from screennet.installation.private_store import PrivateStore
from screennet.installation.references import load_image
from screennet.marks.canvas import Canvas
from screennet.marks.rectified import Rectified
from screennet.tracing.locate.sighting import Sighting
from screennet.tracing.read.moire import remove_moire

# Leak pixels for each canvas pixel. Below this, a cell is under half a pixel and the mark is gone.
LEAST_SCALE = 0.12
# A larger page has detail that its reference does not hold.
MOST_OWN_PIXELS = 6_000_000


def rectified(
    sighting: Sighting, store: PrivateStore, within: Pixels | None = None
) -> Iterator[Rectified]:
    """Yield each of the page's canvases on which the leak is large enough to be read."""
    for layer, reference in enumerate(sighting.entry.pages[0].references):
        leak, warp = sighting.leak, sighting.alignment.warp
        image = partial(load_image, store, reference)
        if view := laid_on(reference.canvas, layer, image, leak, warp, within):
            yield replace(view, own_pixels=_own_pixels(sighting))


def laid_on(
    canvas: Canvas,
    layer: int,
    reference: Callable[[], Pixels],
    leak: Leak,
    warp: Warp,
    within: Pixels | None = None,
) -> Rectified | None:
    """Return the leak on one canvas, or None if too little of it can be read there.

    `within` is a mask of the page, at any size, outside which the leak is left unread.
    """
    scales = leak.scales(warp, canvas.size)
    if scales is None or scales[1] < LEAST_SCALE:
        return None
    unmarked = reference()
    straight, in_view = leak.rectify(warp, canvas.size, colour=True)
    if within is not None:
        in_view &= cv2.resize(within.astype(np.uint8), canvas.size, interpolation=cv2.INTER_NEAREST)
    seen = np.where(in_view[..., None], as_rgb(remove_moire(straight, unmarked, in_view)), unmarked)
    view = Rectified(canvas, layer, straight, seen, unmarked, in_view, scales[1])
    return view if view.tiles_in_view.any() else None


def _own_pixels(sighting: Sighting) -> Pixels | None:
    leak, page = sighting.leak, sighting.entry.pages[0]
    if (leak.width, leak.height) != (page.width, page.height) or leak.grey.size > MOST_OWN_PIXELS:
        return None
    found, unmoved = (warp.grid((8, 8)) for warp in (sighting.alignment.warp, Warp(np.eye(3))))
    off = np.median(np.abs(np.subtract(found, unmoved)), axis=(1, 2)) * (leak.width, leak.height)
    return leak.grey if off.max() < 0.4 else None
