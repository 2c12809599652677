"""A page's content as one list of operations, with each use of a form written out in its place.

Places are in the points of the unturned page, from its top left corner, as in a `Painting`.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from screennet.documents.pdf.painting import Box, Matrix, Painting
from screennet.documents.pdf.structure.parts import Encoded
from screennet.imaging.arrays import Pixels


class MustFlattenError(Exception):
    """The page cannot safely stay text. The message says why."""


@dataclass(frozen=True, eq=False)
class Resource:
    """An object of the source, under a name that tells nothing."""

    kind: str
    """Font, ColorSpace, ExtGState, Shading, Pattern or XObject."""
    name: str
    source: Any
    """MuPDF's object."""


class State(NamedTuple):
    """The part of the graphics state that decides what a painting operation shows."""

    matrix: Matrix
    """From the operation's own coordinates to the page's."""
    clip: Box
    """Nothing outside it is painted."""
    is_clip_a_box: bool = True
    """Whether all of `clip` can be painted."""
    fill_pattern: Resource | None = None
    stroke_pattern: Resource | None = None
    fill_alpha: float = 1
    stroke_alpha: float = 1
    blend: str = "Normal"
    soft_mask: Any = None
    """MuPDF's object."""
    line_width: float = 1
    is_in_clear_group: bool = False
    """Whether a form around it is laid on with an alpha, a blend mode or a soft mask."""


@dataclass(eq=False, slots=True)
class Operation:
    """By itself, one that only changes the state."""

    code: bytes
    resource: Resource | None = None
    sets: str = ""
    """If it sets only one thing, such as the font, which. It is left out unless that is used."""


@dataclass(eq=False, slots=True, kw_only=True)
class Paint(Operation):
    """Anything but text that leaves paint. An image or a shading is its `resource`."""

    kind: Literal["path", "shade", "image", "stencil"]
    state: State
    box: Box
    """Around its paint, within the clip and the page. It may be empty."""
    fills: bool = False
    """Whether it uses the filling colour, as a stencil does too."""
    strokes: bool = False
    inline_size: tuple[int, int] | None = None
    """The width and height of an image that is in `code`, and so is no resource."""


@dataclass(frozen=True, kw_only=True)
class PlacedPicture:
    """A picture that a copy paints instead of some of the source's operations."""

    pixels: Pixels
    matrix: Matrix
    """From the unit square to the page. As in any PDF, the top left pixel is at (0, 1)."""
    at: int | None
    """The `Paint` in whose place and tags it is painted. None is beneath everything."""
    is_in_state: bool = False
    """Whether that one's clips, alpha, blend mode and soft mask apply to it too."""
    encode: Callable[[Pixels], Encoded]
    """Gives a marked version's data and whole dictionary. It is pickled, and threads share it."""
    mask: Encoded | None = None
    """Its soft mask, with the whole dictionary."""


@dataclass(frozen=True)
class Artwork:
    """What copies do with all that a page paints beside its letters."""

    dropped: Collection[int] = ()
    """The places among the operations of each `Paint` that is hidden, or is now in a picture."""
    pictures: Sequence[PlacedPicture] = ()


@dataclass(frozen=True)
class Content:
    """An unturned page with its annotations, less its hidden layers and hidden letters."""

    operations: Sequence[Operation]
    """In the order of painting."""
    paints: Sequence[tuple[int, Paint]]
    """Each with its place among the operations."""
    texts: Sequence[tuple[int, Box]]
    """The place of each operation that paints letters, and the box around their ink."""
    painting_without: Callable[[Collection[int]], Painting]
    """Has MuPDF parse the page anew, less the paints and texts at these places."""
