"""The copies that an image shows outright, as found by tracing it."""

from screennet.imaging.arrays import Pixels
from screennet.index.page_index import PageIndex
from screennet.installation.ledger import Copy
from screennet.installation.ledger.lineage import Placement, Reuse
from screennet.installation.opening import Installation
from screennet.installation.references import load_grey
from screennet.tracing.examine import Examination, LeakImage
from screennet.tracing.lineage.any_part import placements_on
from screennet.tracing.lineage.known import placement_near
from screennet.tracing.lineage.reading import scores_of
from screennet.tracing.score import score_copies
from screennet.tracing.seen import Seen

# Looser than the bound for naming: a mark just too faint to name could still be named later,
# beside the new recipient's.
RETURNED_BOUND = 1e-6


class ReturnedCopies:
    def __init__(self, pixels: Pixels, index: PageIndex, installation: Installation) -> None:
        self._pixels, self._installation = pixels, installation
        examination = Examination(
            index, installation.ledger, installation.store, installation.engines
        )
        examination.examine(LeakImage("", pixels, lambda: pixels))
        scores = score_copies(examination.readings, examination.issued, installation.keys)
        self._seen = examination.seen
        self.scores = scores.within(RETURNED_BOUND)
        """The highest first."""

    def reuses(
        self, document: str, number: int, size: tuple[int, int], on_page: Pixels | None = None
    ) -> list[Reuse]:
        """Return the lineage to record. The image is page `number` of `document`, or `on_page`."""
        return [
            Reuse(score.copy.document, page, score.copy.id, document, number, *size, placement)
            for score in self.scores
            if score.copy.document != document
            for page in score.pages
            for placement in self._placements_of(score.copy, page, on_page) or (None,)
        ]

    def _placements_of(self, copy: Copy, number: int, on_page: Pixels | None) -> list[Placement]:
        def score(seen: Seen) -> float:
            readings = [reading for reading in seen.readings if reading.place.page == number]
            return scores_of([copy], readings, self._installation).best

        seen, store = max(self._seen, key=score), self._installation.store
        page = next(p for p in seen.pages if (p.document, p.number) == (copy.document, number))
        if on_page is None and not seen.is_mirrored:
            return [placement_near(seen.warp, page, self._pixels, seen.shown, store)]
        later = self._pixels if on_page is None else on_page
        return placements_on(later, load_grey(store, page.references[0]), page.aspect)
