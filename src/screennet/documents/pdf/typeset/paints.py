"""A page's content as a list of paints. Each holds all its state, so any may be written alone.

Places are in the points of the unturned page, from its top left corner, as in a `Painting`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from screennet.documents.pdf.painting import Box, Matrix, Painting
from screennet.documents.pdf.structure.parts import Encoded
from screennet.documents.typeset import Picture
from screennet.imaging.arrays import Floats, Pixels

Segment = tuple[str, Sequence[float]]
"""One of the operators m, l, c, v, y, h and re, with its numbers."""


class MustFlattenError(Exception):
    """The page cannot safely stay text. The message says why."""


class Resource(NamedTuple):
    kind: str
    """Font, ColorSpace, ExtGState, Shading, Pattern or XObject."""
    source: bytes
    """The source's object in PDF syntax, such as b"12 0 R"."""


class Colour(NamedTuple):
    space: str | Resource = "DeviceGray"
    values: tuple[float, ...] = (0,)
    pattern: Resource | None = None
    is_tiled: bool = False
    """Whether the pattern repeats a tile. Otherwise it is a shading."""


@dataclass(frozen=True, eq=False)
class Clip:
    segments: Sequence[Segment]
    """In the page's points."""
    even_odd: bool
    box: Box
    is_box: bool
    is_partly_hidden: bool = False


class State(NamedTuple):
    """The graphics state, without what only text uses."""

    matrix: Matrix
    """From a paint's own coordinates to the page's."""
    clips: tuple[Clip, ...] = ()
    fill: Colour = Colour()
    stroke: Colour = Colour()
    fill_alpha: float = 1
    stroke_alpha: float = 1
    blend: str = "Normal"
    soft_mask: tuple[bytes, Matrix] | None = None
    """The source's object, and the matrix under which it was set."""
    line_width: float = 1
    line_cap: float = 0
    line_join: float = 0
    mitre_limit: float = 10
    dash: tuple[tuple[float, ...], float] = ((), 0)
    settings: Mapping[str, bytes] = {}
    """Other entries of an ExtGState, such as those for overprinting."""


@dataclass(eq=False)
class Tag:
    """One stretch of marked content."""

    name: bytes
    """Without its slash."""
    entries: bytes = b""
    """Those of its properties that tell nothing, such as its language."""
    mcid: tuple[int, int] | None = None
    """As in `Part.tagged`."""
    actual_text: str | None = None


@dataclass(eq=False)
class Group:
    """One use of a transparency group that would look different if its paints were not grouped."""

    state: State
    """Its alpha, blend mode and soft mask apply to the paints as a whole."""
    entries: bytes
    """Its Group dictionary."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Paint:
    kind: Literal["path", "shading", "image", "stencil", "text", "picture"]
    state: State
    within: tuple[Tag | Group, ...] = ()
    """From the outermost on."""
    box: Box
    """Around what it paints, within its clips' boxes and the page."""
    form: int = 0
    """The number of the outermost form that it is in, which other pages may use too."""
    fills: bool = False
    """Whether it uses the filling colour, as a stencil does."""
    strokes: bool = False

    @property
    def groups(self) -> list[Group]:
        return [outer for outer in self.within if isinstance(outer, Group)]


@dataclass(frozen=True, eq=False, kw_only=True)
class PathPaint(Paint):
    segments: Sequence[Segment]
    """In its own coordinates."""
    even_odd: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class ObjectPaint(Paint):
    """An image, a stencil or a shading. An inline image is given an object."""

    resource: Resource
    source: Any
    """MuPDF's object."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PicturePaint(Paint):
    """Paints one of `Artwork.pictures` in its matrix's unit square, with its top at y = 1."""

    number: int


@dataclass(frozen=True)
class Content:
    """An unturned page with its annotations, less its hidden layers and hidden letters."""

    paints: Sequence[Paint]
    """In the order of painting."""
    letter_boxes: Floats
    """(n, 4): around the ink of each letter whose move a photo can show."""
    to_pixels: Matrix
    """From the page's points to the pixels of the upright `Page.pixels`."""
    painting_of: Callable[[Sequence[Paint]], Painting]
    """Has MuPDF parse a page of only these paints, none of which is a `PicturePaint`."""
    as_pixels: Collection[Paint] = ()
    """The paints that no copy may hold as they are, once that is known."""


@dataclass(frozen=True)
class StoredPicture:
    picture: Picture
    encode: Callable[[Pixels], Encoded]
    """Gives a marked version's data and whole dictionary. It is pickled, and threads share it."""
    mask: Encoded | None = None
    """Its soft mask, with the whole dictionary."""


@dataclass(frozen=True)
class FixedPicture:
    """One that is too small to hold a mark, and so is the same in every copy."""

    image: Encoded
    mask: Encoded | None = None


@dataclass(frozen=True)
class Artwork:
    """What copies paint: the text as it came, the drawings that stay, and pictures."""

    paints: Sequence[Paint]
    pictures: Sequence[StoredPicture | FixedPicture] = ()
    picture_share: float = 0
    """Of the page that is marked pictures, other than of paper or plain shapes."""
