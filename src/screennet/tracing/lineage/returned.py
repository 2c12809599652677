"""The copies that an image shows outright, as found by tracing it."""

from screennet.imaging.arrays import Pixels
from screennet.index.page_index import PageIndex
from screennet.installation.ledger import Copy
from screennet.installation.ledger.lineage import Placement, Reuse
from screennet.installation.opening import Installation
from screennet.tracing.examine import Examination, Seen
from screennet.tracing.lineage.known import placement_near
from screennet.tracing.lineage.reading import scores_of

# Looser than the bound for naming: a mark just too faint to name could still be named later,
# beside the new recipient's.
RETURNED_BOUND = 1e-6


class ReturnedCopies:
    def __init__(self, pixels: Pixels, index: PageIndex, installation: Installation) -> None:
        self._pixels, self._installation = pixels, installation
        self._examination = Examination(installation, index)
        self._examination.add(pixels, "")
        self.scores = self._examination.scores().within(RETURNED_BOUND)
        """The highest first."""

    def reuses(
        self, document: str, number: int, size: tuple[int, int], *, is_whole_page: bool = True
    ) -> list[Reuse]:
        """Describe the finding, given which page the image is, or is a picture on."""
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

        seen = max(self._examination.seen, key=score)
        if seen.is_mirrored:
            return None
        page = next(p for p in seen.pages if (p.document, p.number) == (copy.document, number))
        return placement_near(seen.warp, page, self._pixels, seen.shown, self._installation.store)
