"""What an investigator already knows about a leak."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from screennet.errors import UsageError
from screennet.imaging.arrays import Floats
from screennet.index.page_index import PageIndex
from screennet.installation.document_names import find_document
from screennet.installation.opening import Installation
from screennet.runtime.spans import spans

Corners = Sequence[tuple[float, float]]

# The page may reach past the frame, but not by more than a zoomed view of it would.
MOST_PIXELS_AWAY = 1e6
LEAST_AREA = 32**2
_NUMBER = r"[-+]?\d+(?:\.\d+)?"


@dataclass(frozen=True)
class Hints:
    document: str | None = None
    """The original file, or the path or hash that the ledger has for it."""
    page: int | None = None
    corners: Corners | None = None
    """In the leak's pixels, in any order."""
    image: int | None = None
    """The one page or frame of the leak's file that is to be traced."""

    def __post_init__(self) -> None:
        if self.page is not None and self.document is None:
            raise UsageError("a page number needs its document; give the document too")
        if self.corners is not None:
            _clockwise(self.corners)

    def given(self) -> dict[str, Any]:
        """Return the hints that are set, as JSON's types."""
        corners = None if self.corners is None else _clockwise(self.corners).tolist()
        hints = {
            "document": self.document,
            "page": self.page,
            "corners": corners,
            "image": self.image,
        }
        return {name: hint for name, hint in hints.items() if hint is not None}

    def corners_in(self, width: int, height: int) -> Floats | None:
        return None if self.corners is None else (_clockwise(self.corners) + 0.5) / (width, height)

    def index(self, installation: Installation) -> PageIndex:
        """Open the index of the pages that are left to search."""
        if self.document is None:
            return PageIndex.open(installation)
        document = find_document(self.document, installation)
        numbers = {page.number for page in installation.ledger.catalogue.pages_of(document)}
        if not numbers:
            raise UsageError(
                f"{self.document}: it has no references, as after a purge; "
                "trace with a backup that still has them"
            )
        if self.page is not None and self.page not in numbers:
            raise UsageError(
                f"{self.document} has marked pages {spans(numbers)}, not {self.page}; "
                "give one of those, or no page"
            )
        return PageIndex.within(installation, document, self.page)


def parse_corners(text: str) -> Corners:
    numbers = [float(number) for number in re.findall(_NUMBER, text)]
    if len(numbers) != 8 or re.sub(rf"{_NUMBER}|[\s,;()\[\]]", "", text):
        raise UsageError(f"the corners must be four points, as 'x,y x,y x,y x,y', not {text!r}")
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def _clockwise(corners: Corners) -> Floats:
    points = np.array(corners, np.float32)
    if points.shape != (4, 2) or not np.all(np.abs(points) < MOST_PIXELS_AWAY):
        raise UsageError("the corners must be four points of x and y, in the leak's pixels")
    hull = cv2.convexHull(points)[:, 0]  # with y pointing down, OpenCV's order is clockwise
    if len(hull) != 4 or cv2.contourArea(hull) < LEAST_AREA:
        raise UsageError("the corners do not outline a page; give them in the leak's pixels")
    return np.roll(hull, -hull.sum(axis=1).argmin(), axis=0)
