"""The copies that an image shows outright, as found by tracing it."""

from screennet.imaging.arrays import Pixels
from screennet.index.page_index import PageIndex
from screennet.installation.ledger import Copy
from screennet.installation.ledger.lineage import Placement, Reuse
from screennet.installation.opening import Installation
from screennet.tracing.examine import Examination, LeakImage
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
        self, document: str, number: int, size: tuple[int, int], *, is_whole_page: bool = True
    ) -> list[Reuse]:
        """Return the lineage to record. The image is page `number` of `document`, or is on it."""
        return [
            Reuse(
                *(score.copy.document, page, score.copy.id, document, number, *size),
                self._placement_of(score.copy, page) if is_whole_page else None,
            )
            for score in self.scores
            for page in score.pages
            if score.copy.document != document
        ]

    def _placement_of(self, copy: Copy, number: int) -> Placement | None:
        def score(seen: Seen) -> float:
            readings = [reading for reading in seen.readings if reading.place.page == number]
            return scores_of([copy], readings, self._installation).best

        seen = max(self._seen, key=score)
        if seen.is_mirrored:
            return None
        page = next(p for p in seen.pages if (p.document, p.number) == (copy.document, number))
        return placement_near(seen.warp, page, self._pixels, seen.shown, self._installation.store)
