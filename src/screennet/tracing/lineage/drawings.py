"""A later page, drawn again so that a figure which is mirrored or askew on it lies upright."""

from dataclasses import dataclass

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import as_grey, resize
from screennet.index.features import size_for
from screennet.tracing.lineage.slants import slants_of


@dataclass(frozen=True, eq=False)
class Drawing:
    """The page in its own shape, or a part of it that was turned or mirrored."""

    grey: Pixels
    to_page: Floats
    """From its unit square to the page's."""

    @classmethod
    def of(cls, image: Pixels, aspect: float) -> "Drawing":
        """Draw a canvas image in its page's shape."""
        grey = as_grey(image)
        return cls(resize(grey, size_for(grey.size, aspect)), np.eye(3))

    @property
    def aspect(self) -> float:
        return float(self.grey.shape[1] / self.grey.shape[0])

    def mirrored(self) -> "Drawing":
        flip = affine(np.diag([-1, 1]), np.array([1, 0]))
        return Drawing(cv2.flip(self.grey, 1), self.to_page @ flip)

    def set_straight(self, margin: float) -> list["Drawing"]:
        """Return what lies within `margin` of each slant's edges, turned upright."""
        return [
            self.undone(cv2.getRotationMatrix2D((0, 0), -one.degrees, 1)[:, :2], one.ends, margin)
            for one in slants_of(self.grey)
        ]

    def undone(self, shape: Floats, around: Floats | None = None, margin: float = 0) -> "Drawing":
        """Undo a (2, 2) shape, and keep only what lies within `margin` of some points."""
        size, back = np.array(self.grey.shape[::-1]), np.linalg.inv(shape)
        corners = (np.indices((2, 2)).reshape(2, -1).T * size) @ back.T
        wanted = corners if around is None else around @ back.T
        low = np.maximum(wanted.min(axis=0) - margin, corners.min(axis=0))
        high = np.minimum(wanted.max(axis=0) + margin, corners.max(axis=0))
        new_size, forward = np.ceil(high - low).astype(int), affine(back, -low)
        by_centres = affine(back, back.sum(axis=1) / 2 - 0.5 - low)[:2]
        grey = cv2.warpAffine(
            self.grey, by_centres, new_size.tolist(), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
        )
        to_self = np.diag([*1 / size, 1]) @ np.linalg.inv(forward) @ np.diag([*new_size, 1])
        return Drawing(grey, self.to_page @ to_self)


def affine(linear: Floats, shift: Floats) -> Floats:
    return np.vstack([np.column_stack([linear, shift]), [0, 0, 1]])
