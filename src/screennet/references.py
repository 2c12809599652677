"""References: the private image of each styled page, kept for tracing."""

import cv2
import numpy as np

from screennet.arrays import Pixels
from screennet.ledger import Reference
from screennet.mark.canvas import is_neutral
from screennet.mark.compose import Layer
from screennet.store import Store
from screennet.trace.features import Features

# At this quality the error in the mark's band is a tenth of the mark, in a quarter of PNG's space.
JPEG_QUALITY = 93


def save_image(store: Store, layer: Layer) -> str:
    image = cv2.cvtColor(
        layer.image, cv2.COLOR_RGB2GRAY if is_neutral(layer.image) else cv2.COLOR_RGB2BGR
    )
    _, content = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return store.put(content.tobytes())


def load_image(store: Store, reference: Reference) -> Pixels:
    content = np.frombuffer(store.get(reference.image), np.uint8)
    return np.asarray(cv2.imdecode(content, cv2.IMREAD_COLOR_RGB))


def load_features(store: Store, reference: Reference) -> Features:
    return Features.from_bytes(store.get(reference.features))
