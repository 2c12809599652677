"""Gathering what one image shows: its pages, and their soft bits."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from screennet.arrays import Pixels
from screennet.installation import Installation
from screennet.ledger import Copy, PageRecord
from screennet.trace.by_outline import taken_on_trust
from screennet.trace.hints import Hints
from screennet.trace.index import PageIndex
from screennet.trace.locate import locate
from screennet.trace.outline import outlines
from screennet.trace.picture import Picture, pictures_of
from screennet.trace.read import Reading, read, rectified
from screennet.trace.rectify import Leak
from screennet.trace.score import Scores, score_copies


@dataclass(frozen=True)
class Seen:
    """One sighting, without the leak's pixels."""

    origin: str
    """Which file, and which of its images."""
    pages: Sequence[PageRecord]
    likeliest: Sequence[PageRecord]
    """The pages to report if no mark decides."""
    readings: Sequence[Reading]
    pictures: Sequence[Picture]
    """One for each canvas that is worth showing, the finest last."""


@dataclass
class Examination:
    """All that is read of one leak, which may be many images."""

    installation: Installation
    index: PageIndex
    hints: Hints = field(default_factory=Hints)
    keeps_pictures: bool = False
    seen: list[Seen] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)
    resembled: PageRecord | None = None
    issued: dict[str, list[Copy]] = field(default_factory=dict)

    def add(self, pixels: Pixels, origin: str) -> None:
        leak, installation = Leak(pixels), self.installation
        self.origins.append(origin)
        corners = self.hints.corners_in(leak.width, leak.height)
        located = locate(leak, self.index, corners)
        sightings, self.resembled = located.sightings, self.resembled or located.resembled
        if self.hints.page and not any(sighting.is_likeliest for sighting in sightings):
            corners = next(outlines(leak.grey)) if corners is None else corners
            sightings += taken_on_trust(leak, corners, self.index.everything())
        documents = {page.document for sighting in sightings for page in sighting.pages}
        self.issued |= installation.ledger.issued(documents - self.issued.keys())
        for sighting in sightings:
            views = list(rectified(sighting, installation.store))
            readings = [
                r for view in views for r in read(sighting, view, self.issued, installation)
            ]
            pictures = pictures_of(sighting, views) if self.keeps_pictures else []
            likeliest = sighting.entry.pages if sighting.is_likeliest else ()
            self.seen.append(Seen(origin, sighting.pages, likeliest, readings, pictures))

    def scores(self) -> Scores:
        readings = (reading for seen in self.seen for reading in seen.readings)
        return score_copies(readings, self.issued, self.installation.keys)
