"""Recognising this installation's own copies among the sources."""

import threading
from datetime import datetime, timedelta
from typing import NoReturn

from screennet.documents import Page
from screennet.errors import ReturnedCopyError
from screennet.imaging.arrays import Pixels
from screennet.index.features import Features, describe_page
from screennet.index.page_index import PageIndex
from screennet.installation.ledger import Copy
from screennet.installation.opening import Installation
from screennet.marks.canvas import canvases_for
from screennet.tracing.lineage.returned import ReturnedCopies
from screennet.tracing.locate.quick_search import may_show_a_page

# Allowed between a source's clock and the ledger's. S3 refuses a client that is 15 minutes out.
CLOCK_SLACK = timedelta(hours=1)


class OwnCopies:
    """Refuses the copies that it recognises or, with `pass_on`, records whose they were.

    The search is quick, and misses small figures. Tracing does not rely on it.
    """

    def __init__(
        self, installation: Installation, last_entry: int, *, pass_on: bool = False
    ) -> None:
        """Search the page index up to `last_entry`, which was read after the sources were listed.

        A page that was entered later had no copy yet, so no source can show it.
        """
        self._installation = installation
        self._last_entry, self._pass_on = last_entry, pass_on
        self._index: PageIndex | None = None
        self._opening = threading.Lock()

    @property
    def index(self) -> PageIndex:
        with self._opening:
            if self._index is None:
                self._index = PageIndex.open(self._installation, self._last_entry)
            return self._index

    def screen_file(self, content: str) -> None:
        """Raise if a file with this hash is, byte for byte, a copy."""
        ledger = self._installation.ledger
        for publication in ledger.publications_of(content):
            # A file with lineage on record was passed on by an earlier run.
            if not (self._pass_on or ledger.lineage.within(content)):
                self._refuse("is", publication.copy)

    def are_all_newer_than(self, written_at: datetime | None) -> bool:
        """Say whether a file is older than the first copy, and so cannot show any."""
        first = written_at and self._installation.ledger.first_copy_at()
        return bool(written_at and first and written_at + CLOCK_SLACK < first)

    def screen_page(self, content: str, page: Page, features: Features) -> None:
        """Trace the page, and each picture on it, if a quick search finds a marked page there."""
        if not len(self.index):
            return
        size = page.pixels.shape[1], page.pixels.shape[0]
        reuses = []
        if returned := self._returned_in(content, page.pixels, features, page.number):
            reuses += returned.reuses(content, page.number, size)
        for figure in page.figures:
            found = describe_page(figure, canvases_for(*figure.shape[1::-1])[0])
            if returned := self._returned_in(content, figure, found, page.number):
                placed = {(reuse.copy_id, reuse.page) for reuse in reuses}
                more = returned.reuses(content, page.number, size, on_page=page.pixels)
                reuses += [reuse for reuse in more if (reuse.copy_id, reuse.page) not in placed]
        self._installation.ledger.lineage.add(reuses)

    def _returned_in(
        self, content: str, pixels: Pixels, features: Features, number: int
    ) -> ReturnedCopies | None:
        """Return the copies in an image if they are to be passed on, and otherwise refuse them."""
        if not may_show_a_page(pixels, features, self.index, content):
            return None
        returned = ReturnedCopies(pixels, self.index, self._installation)
        if returned.scores and not self._pass_on:
            self._refuse(f"page {number} carries the mark of", returned.scores[0].copy)
        return returned

    def _refuse(self, relation: str, copy: Copy) -> NoReturn:
        original = self._installation.ledger.name_of(copy.document)
        raise ReturnedCopyError(
            f"{relation} a copy already issued to {copy.name}; mark its original, {original}, "
            "or pass this one on (--pass-on in a command)"
        )
