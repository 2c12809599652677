"""The outlines of a page's paths, as points along each subpath."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from screennet.documents.pdf.typeset import geometry
from screennet.documents.pdf.typeset.paints import Clip, Paint, PathPaint, Segment
from screennet.documents.pdf.typeset.pictures.boxes import padded
from screennet.imaging.arrays import Floats, Pixels

# In points. Outlines are sampled more thinly where they would pass either limit.
SPACING = 1
MOST_POINTS, MOST_POINTS_A_CURVE = 1_000_000, 3000
# A convex shape of so many straight sides is a box, a rounded box, a disc or the like. Any shape of
# the second number of curves is as simple. The part that shows tells its kind.
MOST_CONVEX_SIDES, MOST_ODD_CURVES = 8, 3
# A convex outline turns once round, and a little more where its numbers were rounded.
MOST_TURNING = 2.3 * math.pi
# A clip of so many such shapes is a frame or a table's cell.
MOST_CLIP_SHAPES = 3
# In halves of a stroke's width. It is a PDF's usual limit.
LONGEST_MITRE = 10
# A straight side can be inferred from this share of it, or so many points. A curve needs half.
LEAST_SHARE_OF_A_LINE, ENOUGH_POINTS, LEAST_SHARE_OF_A_CURVE = 0.25, 10, 0.5

Curve = tuple[float, ...]
"""The x and y of a cubic's four points. A straight one has each of its ends twice."""


@dataclass(frozen=True)
class Subpath:
    paint: int
    """Its paint's place in the list."""
    segments: Sequence[Segment]
    curves: Sequence[Curve]
    """In its paint's coordinates. There is at least one, though it may have no length."""


@dataclass(frozen=True)
class Outlines:
    """In the page's points. Each array has a row for each subpath, or else for each point."""

    subpaths: Sequence[Subpath]
    paints: Pixels
    boxes: Floats
    """They include the stroke."""
    reaches: Floats
    """Half of the stroke's width, if there is one."""
    is_upright: Pixels
    """Whether it is a box or a line, along the page's edges."""
    starts: Pixels
    """Where its points begin."""
    owners: Pixels
    """Each point's subpath."""
    points: Floats
    directions: Floats
    """Of the outline at each point, with a length of 1 or 0."""
    curve_starts: Pixels
    """For each curve, where its points begin."""
    is_straight: Pixels
    """For each curve."""

    @classmethod
    def of(cls, paints: Sequence[Paint]) -> "Outlines | None":
        """Return None if the paints have no path."""
        subpaths = [
            Subpath(number, segments, _curves(segments, is_closed=paint.fills))
            for number, paint in enumerate(paints)
            if isinstance(paint, PathPaint)
            for segments in split_path(paint.segments)
        ]
        if not subpaths:
            return None
        numbers = np.array([subpath.paint for subpath in subpaths])
        counts = np.array([len(subpath.curves) for subpath in subpaths])
        matrices = np.array([paint.state.matrix for paint in paints], float).reshape(-1, 3, 2)
        own = matrices[np.repeat(numbers, counts)]
        curves = np.array([x for subpath in subpaths for x in subpath.curves], float)
        curves = curves.reshape(-1, 4, 2) @ own[:, :2] + own[:, 2:]
        firsts = np.cumsum(counts) - counts
        points, samples = _sample(curves)
        sizes = np.add.reduceat(samples, firsts)
        starts = np.cumsum(sizes) - sizes
        curve_starts = np.cumsum(samples) - samples
        steps = np.roll(points, -1, axis=0) - points
        steps[curve_starts - 1] = steps[curve_starts - 2]
        directions = steps / np.hypot(*steps.T).clip(1e-12)[:, None]
        reaches = np.array([reach_of(paint) for paint in paints])[numbers]
        ends = [extreme.reduceat(points, starts) for extreme in (np.minimum, np.maximum)]
        is_level = np.ptp(curves, axis=1).min(axis=1) < 0.01
        is_upright = np.logical_and.reduceat(is_level, firsts) & np.isin(counts, (1, 4))
        owners = np.repeat(np.arange(len(subpaths)), sizes)
        boxes = padded(np.hstack(ends), reaches)
        along = owners, points, directions, curve_starts, _are_straight(curves)
        return cls(subpaths, numbers, boxes, reaches, is_upright, starts, *along)

    @cached_property
    def is_closed(self) -> Pixels:
        gaps = self.points[self.starts] - self.points[np.roll(self.starts, -1) - 1]
        return np.asarray(np.abs(gaps).max(axis=1) < 0.01)

    def are_within(self, box: Floats) -> Pixels:
        return np.asarray(((self.points >= box[:2]) & (self.points <= box[2:])).all(axis=1))

    def are_told_by(self, shows: Pixels) -> Pixels:
        """Say which subpaths can be inferred from the points that show.

        A hidden corner can, if the sides that meet in it show. A hidden end cannot.
        """
        firsts, lasts = self.curve_starts, np.r_[self.curve_starts[1:], len(shows)] - 1
        counts, sizes = np.add.reduceat(shows, firsts, dtype=int), lasts - firsts + 1
        is_line_told = counts >= np.clip(LEAST_SHARE_OF_A_LINE * sizes, 2, ENOUGH_POINTS)
        is_line_told |= shows[firsts] & shows[lasts]
        is_told = np.where(self.is_straight, is_line_told, counts > LEAST_SHARE_OF_A_CURVE * sizes)
        has_ends = self.is_closed | (shows[self.starts] & shows[np.roll(self.starts, -1) - 1])
        return np.asarray(has_ends & (np.bincount(self.owners[firsts], ~is_told) == 0))

    def sides(self) -> tuple[Floats, Pixels]:
        """Return straight sides along the outlines, as pairs of x + yj, and their subpaths."""
        sizes = np.diff(np.r_[self.curve_starts, len(self.points)])
        is_corner = ~np.repeat(self.is_straight, sizes)
        is_corner[self.curve_starts] = is_corner[self.curve_starts - 1] = True
        corners, owners = self.points[is_corner] @ [1, 1j], self.owners[is_corner]
        is_side = (np.diff(owners) == 0) & (np.diff(corners) != 0)
        return np.column_stack([corners[:-1], corners[1:]])[is_side], owners[1:][is_side]

    def points_by_subpath(self, values: Floats) -> list[Floats]:
        return np.split(values, self.starts[1:])


def is_simple(curves: Sequence[Curve]) -> bool:
    if len(curves) <= MOST_ODD_CURVES:
        return True
    sides = sum(curve[:2] == curve[2:4] and curve[4:6] == curve[6:] for curve in curves)
    if sides > MOST_CONVEX_SIDES or math.dist(curves[0][:2], curves[-1][6:]) > 0.01:
        return False
    corners = np.reshape(curves, (-1, 2)) @ [1, 1j]
    edges = np.diff(corners)
    edges = edges[np.abs(edges) > 0.002 * np.abs(edges).max()]
    return bool(np.abs(np.angle(np.roll(edges, 1) / edges)).sum() < MOST_TURNING)


def is_simple_shape(segments: Sequence[Segment]) -> bool:
    shapes = list(split_path(segments))
    return len(shapes) <= MOST_CLIP_SHAPES and all(
        is_simple(_curves(shape, is_closed=True)) for shape in shapes
    )


def is_simple_clip(clip: Clip) -> bool:
    return not clip.is_partly_hidden and (clip.is_box or is_simple_shape(clip.segments))


def clip_to_outline(path: PathPaint) -> Clip:
    outline = geometry.transformed(path.segments, path.state.matrix)
    return Clip(outline, path.even_odd, path.box, False)


def straightened(segments: Sequence[Segment]) -> Iterator[tuple[str, Floats]]:
    """Yield segments with their points as rows, and with each box as four lines."""
    for operator, numbers in segments:
        if operator == "re":
            x, y, width, height = numbers
            corners = (x, y), (x + width, y), (x + width, y + height), (x, y + height)
            yield from zip("mlll", np.array(corners, float)[:, None], strict=True)
            yield "h", np.empty((0, 2))
        else:
            yield operator, np.reshape(np.array(numbers, float), (-1, 2))


def split_path(segments: Sequence[Segment]) -> Iterator[Sequence[Segment]]:
    starts = [n for n, (operator, _) in enumerate(segments) if not n or operator in ("m", "re")]
    for start, end in pairwise([*starts, len(segments)]):
        if end > start + 1 or segments[start][0] == "re":
            yield segments[start:end]


def _curves(segments: Sequence[Segment], *, is_closed: bool) -> list[Curve]:
    curves: list[Curve] = []
    start = here = tuple(segments[0][1][:2]) or (0, 0)
    for operator, numbers in [*segments, ("h", ())] if is_closed else segments:
        if operator == "re":
            x, y, width, height = numbers
            corners = start, (x + width, y), (x + width, y + height), (x, y + height), start
            curves += [(*one, *one, *other, *other) for one, other in pairwise(corners)]
        elif operator in ("l", "h"):
            if (end := tuple(numbers) or start) != here:
                curves.append((*here, *here, *end, *end))
            here = end
        elif operator != "m":
            first, last = here if operator == "v" else (), numbers[2:] if operator == "y" else ()
            curves.append((*here, *first, *numbers, *last))
            here = tuple(numbers[-2:])
    return curves or [start * 4]


def _are_straight(curves: Floats) -> Pixels:
    return np.asarray((curves[:, ::2] == curves[:, 1::2]).all(axis=(1, 2)))


def _sample(curves: Floats) -> tuple[Floats, Pixels]:
    """Return points along (n, 4, 2) curves, with both ends of each, and how many each has."""
    lengths = np.linalg.norm(np.diff(curves, axis=1), axis=2).sum(axis=1)
    lengths = np.minimum(lengths, SPACING * MOST_POINTS_A_CURVE)
    counts = np.ceil(lengths / max(SPACING, lengths.sum() / MOST_POINTS)).astype(int).clip(1) + 1
    thirds = np.linspace(curves[:, 0], curves[:, 3], 4, axis=1)  # so that the points are even
    curves = np.where(_are_straight(curves)[:, None, None], thirds, curves)
    places = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    after = (places / np.repeat(counts - 1, counts))[:, None]
    before, (a, b, c, d) = 1 - after, np.repeat(curves.swapaxes(0, 1), counts, axis=1)
    return before**2 * (before * a + 3 * after * b) + after**2 * (
        3 * before * c + after * d
    ), counts


def reach_of(paint: Paint) -> float:
    """Return half the width of its stroke, in points."""
    a, b, c, d, _, _ = paint.state.matrix
    return abs(paint.state.line_width) * math.sqrt(abs(a * d - b * c)) / 2 if paint.strokes else 0
