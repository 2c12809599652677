"""Reading soft bits from a located page. Nothing here may look at any copy's words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from screennet.arrays import Floats, Pixels
from screennet.engines import Engine
from screennet.installation import Installation
from screennet.ledger import Reference
from screennet.mark.canvas import TILE, as_rgb
from screennet.mark.words import BITS
from screennet.references import load_image
from screennet.trace.locate import Sighting
from screennet.trace.moire import remove_moire
from screennet.trace.rectify import Leak, Warp

# Leak pixels for each canvas pixel. Below this, a cell is under half a pixel and the mark is gone.
LEAST_SCALE = 0.12
# A sliver of a tile gives more noise than mark.
LEAST_IN_VIEW = 0.03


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
    soft_bits: Floats
    """(tiles, 100), from -1 for a sure 0 to +1 for a sure 1. Unseen tiles are 0."""


@dataclass(frozen=True)
class _Tiles:
    seen: Pixels
    references: Pixels
    in_view: Pixels


def read(leak: Leak, sighting: Sighting, installation: Installation) -> Iterator[Reading]:
    """Decode each canvas of the sighted page, with every release that marked a copy of it.

    The same soft bits stand for its twins, so that the mark decides between any number of them.
    """
    pages = sighting.pages + sighting.twins
    releases = {
        document: sorted({copy.recipe.release for copy in installation.ledger.issued(document)})
        for document in {page.document for page in pages}
    }
    for layer, reference in enumerate(pages[0].references):
        tiles = _cut(leak, sighting.alignment.warp, reference, installation)
        if tiles is None:
            continue
        decoded: dict[str, Floats] = {}
        for page in pages:
            if reference.canvas not in (own.canvas for own in page.references[layer : layer + 1]):
                continue
            for release in releases[page.document]:
                if release not in decoded:
                    decoded[release] = _decode(tiles, installation.engines[release])
                place = Place(page.document, release, page.number, layer, reference.canvas.tiles)
                yield Reading(place, decoded[release])


def _cut(leak: Leak, warp: Warp, reference: Reference, installation: Installation) -> _Tiles | None:
    canvas = reference.canvas
    scales = leak.scales(warp, canvas.size)
    if scales is None or scales[1] < LEAST_SCALE:
        return None
    unmarked = load_image(installation.store, reference)
    seen, in_view = leak.rectify(warp, canvas.size, colour=True)
    shares = in_view.reshape(canvas.rows, TILE, canvas.columns, TILE).mean(axis=(1, 3))
    wanted = shares.ravel() >= LEAST_IN_VIEW
    if not wanted.any():
        return None
    # What the leak does not show is given to the decoder as unmarked page.
    seen = np.where(in_view[..., None], as_rgb(remove_moire(seen, unmarked, in_view)), unmarked)
    return _Tiles(canvas.cut(seen)[wanted], canvas.cut(unmarked)[wanted], wanted)


def _decode(tiles: _Tiles, engine: Engine) -> Floats:
    soft_bits = np.zeros((len(tiles.in_view), BITS))
    soft_bits[tiles.in_view] = np.tanh(engine.decode(tiles.seen, tiles.references) / 2)
    return soft_bits
