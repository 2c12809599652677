"""Reading soft bits from a located page. Nothing here may look at any copy's words."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from screennet.engines import Engine
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, as_rgb
from screennet.imaging.tiles import BITS, TILE
from screennet.imaging.warps import Leak, Warp
from screennet.installation.ledger import Copy, PageRecord
from screennet.installation.opening import Installation
from screennet.installation.private_store import PrivateStore
from screennet.installation.references import load_image
from screennet.marks.canvas import Canvas
from screennet.marks.ink.read import read_strokes
from screennet.marks.soft_bits import SoftBits
from screennet.marks.words import Mark
from screennet.tracing.locate.sighting import Sighting
from screennet.tracing.read.moire import remove_moire

# Leak pixels for each canvas pixel. Below this, a cell is under half a pixel and the mark is gone.
LEAST_SCALE = 0.12
# A sliver of a tile gives more noise than mark.
LEAST_IN_VIEW = 0.03
# A larger page has detail that its reference does not hold.
MOST_OWN_PIXELS = 6_000_000


@dataclass(frozen=True)
class Place:
    """One canvas of one page, as one release reads it. Different places have independent words."""

    document: str
    release: str
    page: int
    layer: int
    tiles: int


@dataclass(frozen=True)
class Reading:
    place: Place
    bits: Mapping[Mark, SoftBits]


@dataclass(frozen=True)
class Rectified:
    """A leak as it lies on one canvas."""

    canvas: Canvas
    layer: int
    straightened: Pixels
    seen: Pixels
    """Without its moire. What the leak does not show is filled in from `unmarked`."""
    unmarked: Pixels
    in_view: Pixels
    scale: float
    """Leak pixels for each canvas pixel."""
    own_pixels: Pixels | None = None
    """The leak itself, if it is a file with the page's own grid of pixels."""

    @property
    def tiles_in_view(self) -> Pixels:
        grid = self.in_view.reshape(self.canvas.rows, TILE, self.canvas.columns, TILE)
        return np.asarray(grid.mean(axis=(1, 3)).ravel() >= LEAST_IN_VIEW)


def rectified(sighting: Sighting, store: PrivateStore) -> Iterator[Rectified]:
    """Yield each of the page's canvases on which the leak is large enough to be read."""
    for layer, reference in enumerate(sighting.entry.pages[0].references):
        leak, warp = sighting.leak, sighting.alignment.warp
        image = partial(load_image, store, reference)
        if view := laid_on(reference.canvas, layer, image, leak, warp):
            yield replace(view, own_pixels=_own_pixels(sighting))


def read(
    pages: Sequence[PageRecord],
    view: Rectified,
    issued: Mapping[str, Sequence[Copy]],
    installation: Installation,
) -> Iterator[Reading]:
    """Read both marks, the paper's with every release that marked a copy of the page.

    The same soft bits stand for its twins, so that the mark decides between any number of them.
    """
    ink = SoftBits(_read_ink(view))
    decoded: dict[str, SoftBits] = {}
    for page in pages:
        if view.canvas not in (own.canvas for own in page.references[view.layer :][:1]):
            continue
        for release in sorted({copy.recipe.release for copy in issued[page.document]}):
            if release not in decoded:
                decoded[release] = SoftBits(_decode(view, installation.engines[release]))
            place = Place(page.document, release, page.number, view.layer, view.canvas.tiles)
            yield Reading(place, {Mark.PAPER: decoded[release], Mark.INK: ink})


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


def _read_ink(view: Rectified) -> Floats:
    if view.own_pixels is None:
        return read_strokes(view.seen, view.unmarked, view.in_view, view.canvas)
    # On that grid the reference foretells which pixels a threshold keeps, which halves the noise.
    size = view.own_pixels.shape[::-1]
    page = cv2.resize(as_grey(view.unmarked), size, interpolation=cv2.INTER_LANCZOS4)
    return read_strokes(view.own_pixels, page, np.ones_like(page), view.canvas)


def _decode(view: Rectified, engine: Engine) -> Floats:
    wanted, soft_bits = view.tiles_in_view, np.zeros((view.canvas.tiles, BITS))
    logits = engine.decode(
        *(view.canvas.cut(image)[wanted] for image in (view.seen, view.unmarked))
    )
    soft_bits[wanted] = np.tanh(logits / 2)
    return soft_bits
