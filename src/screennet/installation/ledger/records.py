"""The values that go into the ledger and come out of it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from screennet.marks.canvas import Canvas
from screennet.runtime.digests import digest


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a copy is made. It is fixed before encoding, so a retry gives the same copy."""

    release: str
    key_id: str
    style: str
    strength: float
    renderer: str
    scheme: int
    keeps_text: bool = True
    """Whether this copy's files may have a PDF's text. A later run can still leave it out."""
    flatten: bool = True
    """Whether every page is a picture, even one that could stay text."""
    notice: str = ""
    """If not empty, each page shows it, with the recipient and `notice_date`."""
    notice_date: str = ""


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
    typesetting: str | None = None
    """If the page's copies stay text, the address of its `Typesetting` in the store."""

    @property
    def rendition(self) -> str:
        """Tells this record from the page's others."""
        image = self.references[0].image
        return digest(f"{image}{self.typesetting}".encode()) if self.typesetting else image

    @property
    def files(self) -> set[str]:
        """The addresses of all that the page has in the store."""
        files = {file for one in self.references for file in (one.image, one.features)}
        return files | {self.typesetting} if self.typesetting else files

    @property
    def aspect(self) -> float:
        """The page's own shape, which its canvases stretch."""
        return self.width / self.height


class DeliveryState(StrEnum):
    """What is known of a recorded file. Its copy traces in every state."""

    DELIVERED = "delivered"
    """It was put at its path or found there, or its last byte was sent to its caller."""
    FAILED = "failed"
    """Writing it failed, and its path does not hold it."""
    UNCONFIRMED = "unconfirmed"
    """It is on its way, or the run or call broke off. Some or all of it may have arrived."""
    UNKNOWN = "unknown"
    """It was recorded by a version that did not confirm deliveries."""


VIEW_PATH = "view"
"""The `path` of a publication that is a view: pages shown in a browser, and not a file.

Its `pages` are those shown so far, and its `sha256` is of a copy of its first page alone.
"""


@dataclass(frozen=True, kw_only=True)
class Publication:
    """A file that holds a copy. It is for a `path`, or else for a `caller`."""

    copy: Copy
    source: str
    path: str
    sha256: str
    keeps_text: bool
    caller: str = ""
    request_id: str = ""
    """The caller's own name for its request. Users and the ledger's column call it `reference`."""
    pages: str = ""
    """Like `1-3, 7`, if only some were asked for."""


@dataclass(frozen=True)
class PublicationRow:
    """A publication's place in the ledger, by which its delivery is confirmed."""

    id: int
    may_have_arrived: bool
    """An earlier try may have delivered the file, so a failure now proves nothing."""


@dataclass(frozen=True)
class Promotion:
    """A release became the one that marks new copies."""

    version: int
    release: str
    is_shipped: bool
    created_at: datetime
