"""Matrices and boxes as plain tuples. PyMuPDF's own are slow, and have single precision."""

from collections.abc import Iterable, Sequence

from screennet.documents.pdf.painting import Box, Matrix
from screennet.documents.pdf.typeset.paints import Segment

UNMOVED: Matrix = (1, 0, 0, 1, 0, 0)


def then(first: Sequence[float], second: Sequence[float]) -> Matrix:
    a, b, c, d, e, f = first
    g, h, i, j, k, m = second
    return (
        *(a * g + b * i, a * h + b * j),
        *(c * g + d * i, c * h + d * j),
        *(e * g + f * i + k, e * h + f * j + m),
    )


def moved(matrix: Matrix, x: float, y: float) -> Matrix:
    """Return the matrix whose origin is at this place in the given one."""
    a, b, c, d, e, f = matrix
    return a, b, c, d, x * a + y * c + e, x * b + y * d + f


def determinant(matrix: Matrix) -> float:
    return matrix[0] * matrix[3] - matrix[1] * matrix[2]


def inverse(matrix: Matrix) -> Matrix:
    (a, b, c, d, e, f), area = matrix, determinant(matrix)
    return d / area, -b / area, -c / area, a / area, (c * f - d * e) / area, (b * e - a * f) / area


def shared(first: Box, second: Box) -> Box:
    return (
        *(max(first[0], second[0]), max(first[1], second[1])),
        *(min(first[2], second[2]), min(first[3], second[3])),
    )


def is_empty(box: Box) -> bool:
    return not (box[0] <= box[2] and box[1] <= box[3])


def grown(box: Box, margin: float) -> Box:
    return box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin


def transformed(segments: Iterable[Segment], matrix: Matrix) -> list[Segment]:
    a, b, c, d, e, f = matrix
    result: list[Segment] = []
    for operator, numbers in segments:
        if operator != "re":
            points = zip(numbers[::2], numbers[1::2], strict=True)
            terms = [term for x, y in points for term in (x * a + y * c + e, x * b + y * d + f)]
            result.append((operator, terms))
            continue
        x, y, width, height = numbers
        if b == c == 0:
            result.append(("re", (x * a + e, y * d + f, width * a, height * d)))
        else:
            corners = (x, y), (x + width, y), (x + width, y + height), (x, y + height), ()
            result += transformed(zip("mlllh", corners, strict=True), matrix)
    return result


def points_of(segments: Iterable[Segment]) -> tuple[list[float], list[float]]:
    """Return the x and the y of each corner and control point."""
    terms: list[float] = []
    for operator, numbers in segments:
        if operator == "re":
            x, y, width, height = numbers
            terms += x, y, x + width, y, x + width, y + height, x, y + height
        else:
            terms += numbers
    return terms[::2], terms[1::2]


def box_around(segments: Iterable[Segment], matrix: Matrix = UNMOVED) -> Box:
    a, b, c, d, e, f = matrix
    xs, ys = points_of(segments)
    if b == c == 0:
        xs, ys = [min(xs) * a, max(xs) * a], [min(ys) * d, max(ys) * d]
    else:
        points = list(zip(xs, ys, strict=True))
        xs, ys = [x * a + y * c for x, y in points], [x * b + y * d for x, y in points]
    return min(xs) + e, min(ys) + f, max(xs) + e, max(ys) + f


def is_a_box(segments: Sequence[Segment]) -> bool:
    """Say whether a path is one rectangle whose sides run along the axes."""
    operators = "".join(operator for operator, _ in segments).removesuffix("h")
    if operators not in ("re", "mlll", "mllll"):
        return False
    points = [(round(x, 4), round(y, 4)) for x, y in zip(*points_of(segments), strict=True)]
    sides = zip(points, [*points[1:], points[0]], strict=True)
    xs, ys = map(set, zip(*points, strict=True))
    is_square = all(start[0] == end[0] or start[1] == end[1] for start, end in sides)
    return is_square and len(xs) == len(ys) == 2 and len(set(points)) == 4
