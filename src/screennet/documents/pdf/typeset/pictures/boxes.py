"""Sums on upright boxes: left, top, right and bottom. Most take one box, or an array of them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from screennet.documents.pdf.painting import Box, Matrix
from screennet.documents.pdf.typeset.paints import Paint
from screennet.imaging.arrays import Floats, Pixels


def boxes_of(paints: Iterable[Paint]) -> Floats:
    return np.array([paint.box for paint in paints], float).reshape(-1, 4)


def sides(boxes: ArrayLike) -> Floats:
    edges = np.asarray(boxes, float)
    lengths: Floats = np.maximum(edges[..., 2:] - edges[..., :2], 0)
    return lengths


def area(boxes: ArrayLike) -> Floats:
    return np.asarray(sides(boxes).prod(axis=-1))


def shared(boxes: ArrayLike, box: ArrayLike) -> Floats:
    """Return the part of each that is within `box`."""
    edges = np.asarray(box, float)
    return np.asarray(np.clip(boxes, edges[..., [0, 1, 0, 1]], edges[..., [2, 3, 2, 3]]))


def overlap(boxes: ArrayLike, box: ArrayLike) -> Pixels:
    (left, top, right, bottom), other = np.asarray(boxes).T, np.asarray(box).tolist()
    is_across = np.minimum(right, other[2]) > np.maximum(left, other[0])
    return np.asarray(is_across & (np.minimum(bottom, other[3]) > np.maximum(top, other[1])))


def share_within(boxes: ArrayLike, box: ArrayLike) -> Floats:
    """Return how much of each is within `box`. A box with no area counts as a thin one."""
    wider = padded(boxes, 0.01)
    return np.asarray(area(shared(wider, box)) / area(wider))


def padded(boxes: ArrayLike, margins: ArrayLike) -> Floats:
    return np.asarray(np.add(boxes, np.multiply.outer(margins, [-1.0, -1, 1, 1])))


def around(points: ArrayLike) -> Box:
    """Return the box around some points, or around some boxes."""
    corners = np.reshape(points, (-1, 2))
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    return left, top, right, bottom


def corners_of(box: ArrayLike) -> Floats:
    return np.asarray(box, float)[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)


def as_array(matrix: Matrix) -> Floats:
    """Return a PDF's matrix as a 3x3 one that multiplies columns."""
    a, b, c, d, e, f = matrix
    return np.array([[a, c, e], [b, d, f], [0, 0, 1]], float)


def as_matrix(array: Floats) -> Matrix:
    (a, c, e), (b, d, f) = array[:2].tolist()
    return a, b, c, d, e, f


def moved(points: ArrayLike, array: Floats) -> Floats:
    return np.asarray(np.asarray(points) @ array[:2, :2].T + array[:2, 2])
