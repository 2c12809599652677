"""From a part of a marked page to the image that was asked for."""

import cv2
import numpy as np
from PIL import Image

from screennet.frontends.http.iiif.parameters import ImageRequest
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey
from screennet.service.views.pyramid import Size

# The paper mark is about one level deep. At this quality, its frequencies have steps of 3 or less.
JPEG_QUALITY = 90

_OPTIONS = {"jpg": [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY], "png": []}
_TURNS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}


def image_of(part: Pixels, size: Size, request: ImageRequest) -> bytes:
    if part.shape[1::-1] != size:
        part = cv2.resize(part, size, interpolation=cv2.INTER_AREA)
    if request.is_mirrored:
        part = cv2.flip(part, 1)
    if turns := request.quarter_turns:
        part = cv2.rotate(part, _TURNS[turns])
    if request.quality == "gray":
        part = as_grey(part)
    elif request.quality == "bitonal":
        part = _dithered(as_grey(part))
    if part.ndim == 3:
        part = cv2.cvtColor(part, cv2.COLOR_RGB2BGR)
    return cv2.imencode(f".{request.format}", part, _OPTIONS[request.format])[1].tobytes()


def _dithered(grey: Pixels) -> Pixels:
    """Dots keep the marks. A threshold would give back a black-and-white scan with none."""
    return np.asarray(Image.fromarray(grey).convert("1").convert("L"))
