"""The values that go into the ledger and come out of it."""

from dataclasses import dataclass
from datetime import datetime

from screennet.mark.canvas import Canvas


@dataclass(frozen=True)
class Recipe:
    """How a copy is made. It is fixed before encoding, so a retry gives the same copy."""

    release: str
    key_id: str
    style: str
    strength: float
    renderer: str
    scheme: int


@dataclass(frozen=True)
class Copy:
    """One document for one recipient."""

    id: int
    document: str
    recipient: str
    """The normalised id, from which the words derive."""
    name: str
    """The id as it was first typed."""
    recipe: Recipe


@dataclass(frozen=True)
class Reference:
    """A styled page on one canvas. The image and its features are addresses in the store."""

    canvas: Canvas
    image: str
    features: str


@dataclass(frozen=True)
class PageRecord:
    document: str
    number: int
    width: int
    height: int
    references: tuple[Reference, ...]


@dataclass(frozen=True)
class Publication:
    """A file that holds a copy. It was put at a `path`, or else handed to a `caller`."""

    copy: Copy
    source: str
    path: str
    sha256: str
    keeps_text: bool
    caller: str = ""
    reference: str = ""
    """The caller's own name for its request."""
    pages: str = ""
    """Like `1-3, 7`, if only some were asked for."""


@dataclass(frozen=True)
class Promotion:
    """A release became the one that marks new copies."""

    version: int
    release: str
    is_shipped: bool
    created_at: datetime
