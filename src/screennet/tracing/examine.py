"""The steps of a trace that look at the leak: find its pages, align them, and read their bits.

They are given no key, so nothing that shapes the soft bits can look at a copy's words.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from screennet.imaging.arrays import Pixels
from screennet.imaging.warps import Leak
from screennet.index.page_index import PageIndex
from screennet.installation.engine_choice import Engines
from screennet.installation.ledger import Copy, Ledger, PageRecord
from screennet.installation.private_store import PrivateStore
from screennet.tracing.hints import Hints
from screennet.tracing.locate.by_outline import taken_on_trust
from screennet.tracing.locate.outline import outlines
from screennet.tracing.locate.search import Located, locate
from screennet.tracing.locate.sighting import Sighting
from screennet.tracing.picture import pictures_of
from screennet.tracing.read.readings import Reading, read
from screennet.tracing.read.rectify import rectified
from screennet.tracing.seen import Seen


@dataclass(frozen=True)
class LeakImage:
    origin: str
    """Which file, and which of its images."""
    pixels: Pixels
    reopen: Callable[[], Pixels]
    """Reads it again. A leak can have too many images to keep."""


@dataclass
class Examination:
    """All that is read of one leak, which may be many images."""

    index: PageIndex
    ledger: Ledger
    store: PrivateStore
    engines: Engines
    hints: Hints = field(default_factory=Hints)
    keeps_pictures: bool = False

    seen: list[Seen] = field(init=False, default_factory=list)
    origins: list[str] = field(init=False, default_factory=list)
    reopeners: dict[str, Callable[[], Pixels]] = field(init=False, default_factory=dict)
    """Each image's `reopen`, by its origin."""
    resembled: PageRecord | None = field(init=False, default=None)
    """A page that an image resembles, but does not line up with."""
    issued: dict[str, list[Copy]] = field(init=False, default_factory=dict)
    """The copies of each document that was seen."""
    _newest: dict[str, Pixels] = field(init=False, default_factory=dict)
    """The last image, by its origin, so that a leak of one image is decoded only once."""

    @property
    def readings(self) -> list[Reading]:
        return [reading for seen in self.seen for reading in seen.readings]

    def examine(self, image: LeakImage) -> None:
        located = self._find_and_align(Leak(image.pixels))
        self.read(located.sightings, image.origin)
        self.resembled = self.resembled or located.resembled
        self.origins.append(image.origin)
        self._newest.clear()
        self._newest[image.origin] = image.pixels
        self.reopeners[image.origin] = partial(_kept_or, self._newest, image.origin, image.reopen)

    def _find_and_align(self, leak: Leak) -> Located:
        """These take turns, since only aligning a likely page shows whether to search on."""
        corners = self.hints.corners_in(leak.width, leak.height)
        located = locate(leak, self.index, corners)
        if self.hints.page and not any(sighting.is_likeliest for sighting in located.sightings):
            corners = next(outlines(leak.grey)) if corners is None else corners
            hinted = taken_on_trust(leak, corners, self.index.everything())
            return replace(located, sightings=[*located.sightings, *hinted])
        return located

    def read(
        self, sightings: Sequence[Sighting], origin: str, within: Pixels | None = None
    ) -> None:
        """Straighten each page that was sighted, remove its moire, and read its soft bits.

        `within` is a mask of the page, outside which the image shows something else.
        """
        documents = {page.document for sighting in sightings for page in sighting.pages}
        self.issued |= self.ledger.issued(documents - self.issued.keys())
        for sighting in sightings:
            views = list(rectified(sighting, self.store, within))
            readings = [
                reading
                for view in views
                for reading in read(sighting.pages, view, self.issued, self.engines, self.store)
            ]
            pictures = pictures_of(sighting, views) if self.keeps_pictures else []
            self.seen.append(Seen.of(origin, sighting, views, readings, pictures))

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        """If the block fails, forget the images that it examined."""
        seen, origins = len(self.seen), len(self.origins)
        try:
            yield
        except Exception:
            del self.seen[seen:], self.origins[origins:]
            raise


def _kept_or(kept: dict[str, Pixels], origin: str, reopen: Callable[[], Pixels]) -> Pixels:
    return kept[origin] if origin in kept else reopen()
