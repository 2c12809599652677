"""Recognising this installation's own copies among the sources."""

import threading
from datetime import datetime, timedelta
from typing import NoReturn

from screennet.arrays import Pixels
from screennet.documents import Page
from screennet.errors import ReturnedCopyError
from screennet.installation import Installation
from screennet.ledger import Copy
from screennet.mark.canvas import canvases_for
from screennet.trace.examine import Examination
from screennet.trace.features import Features, describe_page
from screennet.trace.glance import may_show_a_page
from screennet.trace.index import PageIndex

# Looser than the bound for naming: a mark just too faint to name could still be named later,
# beside the new recipient's.
REFUSAL_BOUND = 1e-6
# S3 itself refuses a client whose clock is 15 minutes out.
CLOCK_SLACK = timedelta(hours=1)


class OwnCopies:
    """Recognises this installation's copies. A copy marked again would name both recipients."""

    def __init__(self, installation: Installation, last_entry: int) -> None:
        """`last_entry` dates from after the sources were listed: no later page is among them."""
        self._installation = installation
        self._last_entry = last_entry
        self._index: PageIndex | None = None
        self._opening = threading.Lock()

    @property
    def index(self) -> PageIndex:
        with self._opening:
            if self._index is None:
                self._index = PageIndex.open(self._installation, self._last_entry)
            return self._index

    def screen_file(self, content: str) -> None:
        for publication in self._installation.ledger.publications_of(content):
            self._refuse("is", publication.copy)

    def are_all_newer_than(self, written_at: datetime | None) -> bool:
        first = written_at and self._installation.ledger.first_copy_at()
        return bool(written_at and first and written_at + CLOCK_SLACK < first)

    def screen_page(self, content: str, page: Page, features: Features) -> None:
        """Trace the page, and each figure on it, if at a glance it may show a marked one."""
        if not page.has_images or not len(self.index):  # a copy's pages are images
            return
        self._refuse_if_marked(page.pixels, features, page.number)
        for figure in page.figures:
            found = describe_page(figure, canvases_for(*figure.shape[1::-1])[0])
            self._refuse_if_marked(figure, found, page.number)

    def _refuse_if_marked(self, pixels: Pixels, features: Features, number: int) -> None:
        is_thorough = self._installation.settings.screening == "thorough"
        if is_thorough or may_show_a_page(pixels, features, self.index):
            examination = Examination(self._installation, self.index)
            examination.add(pixels, "")
            for score in examination.scores().within(REFUSAL_BOUND):
                self._refuse(f"page {number} carries the mark of", score.copy)

    def _refuse(self, relation: str, copy: Copy) -> NoReturn:
        original = self._installation.ledger.name_of(copy.document)
        raise ReturnedCopyError(
            f"{relation} a copy already issued to {copy.name}; mark its original, {original}"
        )
