"""The places in a leak where a page may lie, going by its straight edges alone."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import cv2
import numpy as np

from screennet.imaging.arrays import Floats
from screennet.tracing.locate.straight_edges import Edge

# As shares of the image's longer side: a phone's main lens, and the range of other lenses.
USUAL_FOCAL = 0.78
FOCAL_RANGE = (0.6, USUAL_FOCAL, 2.5)
LEAST_SIDE = 0.06
# The cosines of the widest angle between opposite sides, and of the narrowest at a corner.
OPPOSITE_COSINE = 0.6
CORNER_COSINE = 0.8
PARALLEL_COSINE = math.cos(math.radians(0.2))
# A page's side may have the colour of its surround for part of its length, or even all of one.
LEAST_SHOWN = 0.6
# Of a page with one end out of view, at least this much of the length must show.
LEAST_IN_VIEW = 0.3
# Sides that still show at this share of a page's length belong to a longer page.
PAST_THE_END = 1.05
# As a share of the way from the image's middle.
AT_THE_BORDER = 0.97
# As a share of the page. A page's ink can correct half of this.
SCROLL_STEP = 0.035

_ALONG = (np.arange(40)[:, None] + 0.5) / 40


@dataclass(frozen=True, eq=False)
class Frame:
    """Four corners, clockwise, in pixels from the image's middle. The first two are the top."""

    corners: Floats
    shown: float
    """The share of its sides that shows as edges."""
    aspects: tuple[float, float]
    """The least and most width over height that it can have in the world, whatever the lens."""
    in_view: float = 1.0
    """The share of its height that is in view."""
    sides: "ThreeSides | None" = None
    """What it was made from, if its bottom is hidden."""

    @classmethod
    def at(cls, corners: Floats, shown: float, image_size: Floats) -> "Frame":
        shapes = [_aspect(corners, focal * image_size.max()) for focal in FOCAL_RANGE]
        return cls(corners, shown, (min(shapes), max(shapes)))

    @property
    def area(self) -> float:
        """Of the part in view."""
        return cv2.contourArea(self.corners.astype(np.float32)) * self.in_view

    @property
    def hidden_above(self) -> float:
        return self.sides.hidden_above if self.sides else 0.0

    def scrolled(self) -> Iterator["Frame"]:
        """Yield the frames that it may be instead, if its top is only where the view ends."""
        if self.sides:
            for step in range(1, round((1 - self.in_view) / SCROLL_STEP) + 1):
                sides = replace(self.sides, hidden_above=step * SCROLL_STEP)
                yield replace(self, corners=sides.corners(self.aspects[0]), sides=sides)

    def fitted_to(self, aspect: float) -> Floats:
        """Return the corners of a page of exactly this shape."""
        return self.sides.corners(aspect) if self.sides else self.corners


@dataclass(frozen=True)
class ThreeSides:
    """A page's top and two sides. With its shape and the usual lens, they fix its bottom."""

    top: Floats
    """Its two corners in space, with the camera at the origin."""
    down: Floats
    focal: float
    hidden_above: float = 0.0
    """The share of the page that lies above `top`."""

    def corners(self, aspect: float) -> Floats:
        height = np.linalg.norm(self.top[1] - self.top[0]) / aspect
        top = self.top - self.hidden_above * height * self.down
        points = np.vstack([top, top[::-1] + height * self.down])
        return np.asarray(self.focal * points[:, :2] / np.maximum(points[:, 2:], 1e-3))


def frames(edges: Sequence[Edge], size: Floats, aspects: Sequence[float]) -> Iterator[Frame]:
    """Yield those with four sides, and those with three that have one of `aspects`."""
    pairs = [(a, b) for a, b in combinations(edges, 2) if _may_be_opposite(a, b)]
    for (left, right), (top, bottom) in combinations(pairs, 2):
        sides = left, top, right, bottom
        is_cornered = all(_cosine(sides[n - 1], sides[n]) < CORNER_COSINE for n in range(4))
        if is_cornered and (frame := _closed(sides, size)):
            yield frame
    for left, right in pairs:
        for top in edges:
            is_cornered = max(_cosine(left, top), _cosine(right, top)) < CORNER_COSINE
            if is_cornered and not any(edge.is_border for edge in (left, top, right)):
                yield from _open(left, top, right, size, aspects)
                yield from _open(right, top, left, size, aspects)
        if not left.is_border and not right.is_border and (cut := _cut(left, right, size)):
            yield from _open(left, cut, right, size, aspects)
            yield from _open(right, cut, left, size, aspects)


def _cut(left: Edge, right: Edge, size: Floats) -> Edge | None:
    """If two sides run right across the image, return a line square to them where they enter it."""
    normal = left.line[:2] + right.line[:2] * np.sign(left.line[:2] @ right.line[:2])
    along = np.array([-normal[1], normal[0]]) / np.linalg.norm(normal)
    points = np.concatenate([left.pieces, right.pieces]).reshape(-1, 2)
    ends = points[[np.argmin(points @ along), np.argmax(points @ along)]]
    if np.abs(ends / (size / 2)).max(axis=1).min() < AT_THE_BORDER:
        return None
    return Edge(np.append(along, -along @ ends[0]), ends[None], is_border=True)


def _may_be_opposite(first: Edge, second: Edge) -> bool:
    """A page's side lies along the image's border in a file or a screenshot, but not in a photo."""
    is_square_on = first.is_border or second.is_border
    return _cosine(first, second) > (PARALLEL_COSINE if is_square_on else OPPOSITE_COSINE)


def _closed(sides: Sequence[Edge], size: Floats) -> Frame | None:
    corners = np.array([_crossing(sides[n], sides[(n + 1) % 4]) for n in range(4)])
    steps = np.roll(corners, -1, axis=0) - corners
    turns = (np.roll(steps, -1, axis=0) * steps[:, ::-1]) @ (-1, 1)
    is_convex = bool(np.all(turns > 0) or np.all(turns < 0))
    is_large = np.linalg.norm(steps, axis=1).min() > LEAST_SIDE * size.max()
    if not is_convex or not is_large or np.any(np.abs(corners) > 0.8 * size):
        return None
    shown = np.mean([_shown(sides[n], corners[n - 1], corners[n], size) for n in range(4)])
    if shown < LEAST_SHOWN:
        return None
    return Frame.at(corners if turns[0] > 0 else corners[[1, 0, 3, 2]], float(shown), size)


def _open(
    left: Edge, top: Edge, right: Edge, size: Floats, aspects: Sequence[float]
) -> Iterator[Frame]:
    ends, focal = np.array([_crossing(left, top), _crossing(top, right)]), USUAL_FOCAL * size.max()
    is_wide = np.linalg.norm(ends[1] - ends[0]) > LEAST_SIDE * size.max()
    if not is_wide or np.any(np.abs(ends) > 0.8 * size):
        return
    # Each line in the image is a plane through the lens, and the page's sides lie in those planes.
    planes = [edge.line * (focal, focal, 1) for edge in (left, top, right)]
    down = np.cross(planes[0], planes[2])
    down /= np.linalg.norm(down)
    normal = np.cross(np.cross(planes[1], down), down)
    rays = np.column_stack([ends, (focal, focal)])
    depths = rays @ normal
    if depths[0] * depths[1] <= 0:
        return
    points = rays * (depths[0] / depths)[:, None]
    down *= np.sign(np.cross(points[1] - points[0], down) @ points[0])
    sides, top_shown = ThreeSides(points, down, focal), _shown(top, ends[0], ends[1], size)
    for aspect in aspects:
        corners = sides.corners(aspect)
        # Equal steps down the page are not equal in the image, so each is projected.
        steps = np.vstack([_ALONG, [[PAST_THE_END]]]) * np.linalg.norm(points[1] - points[0])
        rows = points[:, None] + steps * down / aspect
        rows = focal * rows[..., :2] / np.maximum(rows[..., 2:], 1e-3)
        shows = np.array([left.shows_at(rows[0]), right.shows_at(rows[1])])
        if shows[:, -1].any():
            continue
        count = max(np.flatnonzero(shows.any(axis=0)).tolist(), default=0) + 1
        shown = (top_shown + 2 * shows[:, :count].mean()) / 3
        if count >= LEAST_IN_VIEW * len(_ALONG) and shown >= LEAST_SHOWN:
            yield Frame(corners, float(shown), (aspect, aspect), count / len(_ALONG), sides)


def _aspect(corners: Floats, focal: float) -> float:
    """Return the width over height of the parallelogram in space that has these corners."""
    rays = np.column_stack([corners, np.full(4, focal)])
    depths = np.linalg.solve((rays[1:] * [[1], [-1], [1]]).T, rays[0])
    across, down = (depths[n] * rays[n + 1] - rays[0] for n in (0, 2))
    return float(np.linalg.norm(across) / np.linalg.norm(down))


def _shown(edge: Edge, start: Floats, end: Floats, size: Floats) -> float:
    """Return the share of a side that shows. What is outside the image does not count."""
    if edge.is_border:
        return 1.0
    points = start + _ALONG * (end - start)
    inside = np.all(np.abs(points) < size / 2, axis=1)
    return float(edge.shows_at(points[inside]).mean()) if inside.any() else 0.5


def _cosine(first: Edge, second: Edge) -> float:
    return abs(float(first.line[:2] @ second.line[:2]))


def _crossing(first: Edge, second: Edge) -> Floats:
    (a, b, c), (d, e, f) = first.line, second.line
    return np.asarray(np.divide([b * f - c * e, c * d - a * f], a * e - b * d))
