"""What a report needs of a sighting, compressed, since a leak can have thousands."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_rgb, resize
from screennet.marks.canvas import Canvas
from screennet.marks.rectified import Rectified
from screennet.tracing.locate.sighting import Sighting

OVERVIEW_SIDE = 1000
# Leak pixels for each pixel of a large page's finer canvas, from which that one is shown.
DETAIL_SCALE = 0.5


@dataclass(frozen=True)
class Picture:
    canvas: Canvas
    layer: int
    overview: bytes
    """The whole leak, as it was given."""
    outline: Floats
    """Points along the page's edge in the leak, from 0 to 1."""
    is_mirrored: bool
    is_bent: bool
    is_inverted: bool
    straightened: bytes
    cleaned: bytes
    """Without its moire, which can also take a little of any added ink."""
    in_view: bytes

    @classmethod
    def of(cls, sighting: Sighting, view: Rectified) -> "Picture":
        leak = sighting.leak
        given = leak.mirrored if leak.is_mirrored else leak
        warp = sighting.alignment.warp
        u, v = warp.grid((200, 200))
        grid = np.dstack([1 - u if leak.is_mirrored else u, v])
        outline = np.vstack([grid[0], grid[:, -1], grid[-1, ::-1], grid[::-1, 0]])[::4]
        return cls(
            view.canvas,
            view.layer,
            as_jpeg(fitted(given.pixels, OVERVIEW_SIDE)),
            outline,
            leak.is_mirrored,
            warp.is_bent,
            warp.inverted is not None,
            as_jpeg(view.straightened, 92),
            as_jpeg(view.seen, 92),
            cv2.imencode(".png", view.in_view)[1].tobytes(),
        )


def pictures_of(sighting: Sighting, views: Sequence[Rectified]) -> list[Picture]:
    shown = [*views[:1], *(view for view in views[1:] if view.scale >= DETAIL_SCALE)]
    return [Picture.of(sighting, view) for view in shown]


def decoded(content: bytes) -> Pixels:
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB))


def fitted(image: Pixels, side: int) -> Pixels:
    scale = min(1, side / max(image.shape[:2]))
    width, height = (max(1, round(length * scale)) for length in image.shape[1::-1])
    return resize(image, (width, height))


def as_jpeg(image: Pixels, quality: int = 85) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality]
    return cv2.imencode(".jpg", as_rgb(image)[..., ::-1], options)[1].tobytes()
