"""Pairs: NAME.clean.EXT as it was shown, and a photo that is aligned with it.

The photo is NAME.photo.EXT if it is of a screen, and NAME.print.EXT if it is of a printout.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import cv2
import numpy as np

from screennet.errors import DocumentError, UsageError
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, as_rgb
from screennet.imaging.warps import Leak
from screennet.marking.source_pages import page_of
from screennet.marks.canvas import canvases_for
from screennet.runtime.digests import digest
from screennet.storage import Location, Source
from screennet.tracing.locate.known_page import place_of
from screennet.tracing.locate.sighting import FOUND

LEAST_SIDE = 200
# In pixels. Anything coarser is the room's light, and no moire.
SHADING_SIGMA = 30

_NAME = re.compile(r"(.+)\.(clean|photo|print)\.\w+", re.IGNORECASE)


@dataclass(frozen=True)
class Pair:
    clean: Pixels
    photo: Pixels
    is_printed: bool = False

    def toned(self) -> "Pair":
        """Give the clean image the photo's tone and light, so that only moire and noise differ."""
        softened: Pixels = cv2.GaussianBlur(self.clean, (0, 0), 0.5)
        photo, powers = self.photo.astype(np.float32), np.vander(np.arange(256) / 255, 4)
        toned = np.empty_like(photo)
        for channel in range(3):
            clean, seen = softened[::3, ::3, channel].ravel(), photo[::3, ::3, channel].ravel()
            curve = powers @ np.linalg.lstsq(powers[clean], seen, 1e-4)[0]
            toned[..., channel] = curve[softened[..., channel]]
        toned += cv2.GaussianBlur(photo - toned, (0, 0), SHADING_SIGMA)
        return replace(self, clean=np.clip(np.rint(toned), 0, 255).astype(np.uint8))


def flatness(clean: Pixels) -> Floats:
    """Return (height, width, 1) weights that fall to 0 at edges, where a pair never quite fits."""
    contrast = cv2.morphologyEx(as_grey(clean), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    weights = 1 / (1 + (contrast.astype(np.float32) / 20) ** 4)
    return cv2.GaussianBlur(cv2.erode(weights, np.ones((2, 2), np.uint8)), (0, 0), 0.7)[..., None]


def match_pairs(
    sources: Iterable[Source], skip: Callable[[str], None]
) -> list[tuple[Source, Source]]:
    """Return each clean image with its photo. `skip` is told of each file that is in no pair."""
    halves: dict[str, list[tuple[str, Source]]] = defaultdict(list)
    for source in sources:
        found = _NAME.fullmatch(source.name)
        halves[found[1] if found else source.name].append(
            (found[2].lower() if found else "", source)
        )
    pairs = []
    for name, files in sorted(halves.items()):
        kinds = sorted(half for half, _ in files)
        if kinds in (["clean", "photo"], ["clean", "print"]):
            pairs.append((dict(files)["clean"], dict(files)[kinds[1]]))
        else:
            skip(
                f"{name}: a pair is one NAME.clean.png and one NAME.photo.jpg or NAME.print.jpg, "
                "in any image format"
            )
    return pairs


def read_pair(clean: Source, photo: Source) -> Pair:
    is_printed = PurePosixPath(photo.name).stem.lower().endswith(".print")
    pair = Pair(as_rgb(page_of(clean)), as_rgb(page_of(photo)), is_printed)
    if pair.clean.shape != pair.photo.shape:
        raise UsageError(f"{photo.name} is not the size of its clean image; use `screennet pair`")
    if min(pair.clean.shape[:2]) < LEAST_SIDE:
        raise UsageError(f"{photo.name}: a pair must be at least {LEAST_SIDE} pixels a side")
    return pair


def write_pair(pair: Pair, photo: Source, folder: Location) -> Location:
    """Write both halves without loss. The hash keeps two cameras' IMG_0001 apart."""
    name = f"{PurePosixPath(photo.relative).stem}-{digest(pair.photo.tobytes())[:8]}"
    kind = "print" if pair.is_printed else "photo"
    for half, image in (("clean", pair.clean), (kind, pair.photo)):
        (folder / f"{name}.{half}.png").write(cv2.imencode(".png", image[..., ::-1])[1].tobytes())
    return folder / f"{name}.{kind}.png"


def align_pair(shown: Pixels, photo: Pixels, *, is_printed: bool = False) -> Pair:
    """Lay a photo on the page that it shows, at the scale of the page's canvas."""
    canvas, leak = canvases_for(*shown.shape[1::-1])[0], Leak(as_rgb(photo))
    clean = canvas.draw(shown)
    fit = place_of(leak, clean, canvas, shown.shape[1] / shown.shape[0])
    if fit is None or fit.correlation < FOUND:
        raise DocumentError("the page was not found in it")
    seen, in_view = leak.rectify(fit.warp, canvas.size, colour=True)
    top, left, bottom, right = 0, 0, *in_view.shape
    while min(bottom - top, right - left) >= LEAST_SIDE:
        inside = in_view[top:bottom, left:right]
        if inside.all():
            return Pair(clean[top:bottom, left:right], seen[top:bottom, left:right], is_printed)
        worst = np.argmin([x.mean() for x in (inside[0], inside[:, 0], inside[-1], inside[:, -1])])
        top, left, bottom, right = (top, left, bottom, right) + np.diag([4, 4, -4, -4])[worst]
    raise DocumentError("too little of the page is in it")
