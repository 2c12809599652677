"""An Image API request's region, size, rotation, quality and format."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from http import HTTPStatus

from screennet.service.views.pyramid import Box, Size

# The largest image that is made. This is A4 at 500 dpi, and a JPEG's sides can be no longer.
MOST_AREA, MOST_SIDE = 25_000_000, 65_000
QUALITIES = "default", "color", "gray", "bitonal"
MEDIA_TYPES = {"jpg": "image/jpeg", "png": "image/png"}

_WHOLE = "[0-9]{1,10}"
_DECIMAL = rf"(?:{_WHOLE}(?:\.[0-9]{{1,20}})?|\.[0-9]{{1,20}})"
_FORMS = {
    "region": (
        rf"full|square|{_WHOLE}(,{_WHOLE}){{3}}|pct:{_DECIMAL}(,{_DECIMAL}){{3}}",
        "full, square, x,y,w,h or pct:x,y,w,h",
    ),
    "size": (
        rf"\^?(max|{_WHOLE},|,{_WHOLE}|!?{_WHOLE},{_WHOLE}|pct:{_DECIMAL})",
        "max, w, or ,h or w,h or !w,h or pct:n",
    ),
    "rotation": (r"!?(0|90|180|270|360)(\.0{1,20})?", "0, 90, 180 or 270, after ! to mirror"),
    "quality": ("|".join(QUALITIES), ", ".join(QUALITIES)),
    "format": ("|".join(MEDIA_TYPES), " or ".join(MEDIA_TYPES)),
}
_PATTERNS = {name: re.compile(pattern) for name, (pattern, _) in _FORMS.items()}


class ParameterError(Exception):
    def __init__(self, message: str, status: int = HTTPStatus.BAD_REQUEST) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class ImageRequest:
    """Each field is as the URL has it."""

    region: str
    size: str
    rotation: str
    quality: str
    format: str

    def __post_init__(self) -> None:
        for name, text in vars(self).items():
            if not _PATTERNS[name].fullmatch(text):
                raise ParameterError(f"the {name} must be {_FORMS[name][1]}")

    @property
    def is_mirrored(self) -> bool:
        return self.rotation.startswith("!")

    @property
    def quarter_turns(self) -> int:
        """Clockwise."""
        return int(float(self.rotation.removeprefix("!"))) // 90 % 4

    def box_within(self, page: Size) -> Box:
        width, height = page
        if self.region == "full":
            return 0, 0, width, height
        if self.region == "square":
            side = min(page)
            left, top = (width - side) // 2, (height - side) // 2
            return left, top, left + side, top + side
        x, y, across, down = map(float, self.region.removeprefix("pct:").split(","))
        units = (width / 100, height / 100) * 2 if self.region.startswith("pct:") else (1,) * 4
        edges = zip((x, y, x + across, y + down), units, strict=True)
        left, top, right, bottom = (round(edge * unit) for edge, unit in edges)
        right, bottom = min(right, width), min(bottom, height)
        if right <= left or bottom <= top:
            raise ParameterError(f"the region is empty, or outside the page's {width}x{height}")
        return left, top, right, bottom

    def size_of(self, box: Box) -> Size:
        """Return the size that the box is scaled to, before it is turned."""
        region, asked = (box[2] - box[0], box[3] - box[1]), self.size.removeprefix("^")
        width, height = _size_asked(asked, region)
        if width > region[0] or height > region[1]:
            if asked.startswith("!") and self.size.startswith("^"):  # as large as it can be
                width, height = region
            else:
                is_valid = self.size.startswith("^")
                raise ParameterError(
                    f"the size is larger than the region's {region[0]}x{region[1]}, and pages are "
                    "not enlarged",
                    HTTPStatus.NOT_IMPLEMENTED if is_valid else HTTPStatus.BAD_REQUEST,
                )
        if not (width and height):
            raise ParameterError("the size is under one pixel")
        if is_within_limits((width, height)):
            return width, height
        if asked == "max" or asked.startswith("!"):
            scale = min(math.sqrt(MOST_AREA / (width * height)), MOST_SIDE / max(width, height))
            return max(1, int(width * scale)), max(1, int(height * scale))
        raise ParameterError(
            f"the size is over the limit of {MOST_AREA // 10**6} megapixels, or of {MOST_SIDE} "
            "pixels a side; ask for tiles"
        )


def is_within_limits(size: Size) -> bool:
    return math.prod(size) <= MOST_AREA and max(size) <= MOST_SIDE


def _size_asked(asked: str, region: Size) -> Size:
    if asked == "max":
        return region
    if asked.startswith("pct:"):
        scale = Fraction(asked.removeprefix("pct:")) / 100
    else:
        lengths = asked.removeprefix("!").split(",")
        if all(lengths) and not asked.startswith("!"):
            return int(lengths[0]), int(lengths[1])
        scale = min(Fraction(int(n), whole) for n, whole in zip(lengths, region, strict=True) if n)
    # A thin strip keeps one pixel across, as long as it has any along.
    least = int(max(region) * scale >= 1)
    return max(least, round(region[0] * scale)), max(least, round(region[1] * scale))
