"""Learning that a document will take long to mark, as early as that shows."""

import time

from screennet.marking.kept_document import open_source
from screennet.marking.making import Original
from screennet.service.work import Work
from screennet.storage import Source

# Each is about five seconds' work for one core: to fetch and hash, or to mark.
LONG_BYTES, LONG_PAGES, LONG_PIXELS = 200_000_000, 12, 100_000_000
# For pages that are slower than their size suggests.
LONG_SECONDS_LEFT = 20


def weigh_source(work: Work, source: Source) -> None:
    if source.location.size_of(source.version) > LONG_BYTES:
        work.turn_long()


def weigh_pages(work: Work, original: Original, password: str | None) -> None:
    if work.is_long:
        return
    with open_source(
        work.installation,
        original.path,
        original.sha256,
        password=password,
        only=original.pages,
        for_copies=False,
    ) as document:
        pages, most_pixels = len(document.numbers), document.most_pixels
    if pages > LONG_PAGES or pages * most_pixels > LONG_PIXELS:
        work.turn_long()


class Pace:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._first: tuple[float, float] | None = None

    def advance(self, share: float) -> None:
        """The first page is not timed, since it may have waited for the networks to load."""
        self._work.check_wanted()
        now = time.monotonic()
        start, share_at_start = self._first = self._first or (now, share)
        if (now - start) * (1 - share) > LONG_SECONDS_LEFT * abs(share - share_at_start):
            self._work.turn_long()
