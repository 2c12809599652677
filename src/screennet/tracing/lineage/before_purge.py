"""Recording the earlier copies that a document holds, before a purge deletes the evidence."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from screennet.errors import InstallationError
from screennet.imaging.arrays import Pixels
from screennet.index.features import load_features
from screennet.index.page_index import PageIndex
from screennet.index.thumbnails import PLAIN_FEATURES
from screennet.installation.ledger import PageRecord
from screennet.installation.ledger.lineage import Placement, Reuse
from screennet.installation.opening import Installation
from screennet.installation.references import load_grey, load_image
from screennet.runtime.progress import Progress, Tally
from screennet.runtime.threads import in_parallel
from screennet.tracing.lineage.any_part import AnyPartSearch
from screennet.tracing.lineage.figure import IN_THE_REFERENCE, Figure
from screennet.tracing.lineage.known import figures_of
from screennet.tracing.lineage.negatives import versions_of
from screennet.tracing.lineage.placing import placements
from screennet.tracing.lineage.returned import RETURNED_BOUND, ReturnedCopies
from screennet.tracing.lineage.setting import setting_of
from screennet.tracing.lineage.writing import has_other_writing

PAGES_AT_ONCE = 20


def record_reuses(installation: Installation, document: str, progress: Progress) -> None:
    """Search a document's pages for every earlier page. A reference that is lost is passed over."""
    ledger = installation.ledger
    first_copy = ledger.lineage.first_copy_of(document)
    pages = ledger.catalogue.pages_of(document)
    earlier_pages = list(ledger.catalogue.pages_before(first_copy))
    batches = [pages[n : n + PAGES_AT_ONCE] for n in range(0, len(pages), PAGES_AT_ONCE)]
    tally = Tally(progress, len(batches) * len(earlier_pages))
    for batch in batches if earlier_pages else ():
        search = _Search(installation, batch, first_copy)

        def on_record(earlier: PageRecord, search: _Search = search) -> None:
            with tally.file("earlier pages"):
                ledger.lineage.add(search.reuses_of(earlier))

        in_parallel(on_record, earlier_pages)
        ledger.lineage.add(search.reuses_on_plain_pages())
    for reuse in ledger.lineage.within(document):  # found when marking, or by a trace
        ledger.lineage.add(_with_settings(reuse, installation))
    if pages:  # an earlier version may have purged it already, with no search
        ledger.lineage.note_search(document)


def _with_settings(reuse: Reuse, installation: Installation) -> list[Reuse]:
    """Return a reuse that has no setting again, with one for each record of its later page."""
    pages = installation.ledger.catalogue.pages_of(reuse.document)
    earlier = next((page for page in pages if page.number == reuse.page), None)
    placement, store = reuse.placement, installation.store
    if earlier and placement and not placement.setting:
        with suppress(InstallationError):
            return [
                replace(
                    reuse, placement=replace(placement, setting=setting_of(x, placement, store))
                )
                for x in figures_of(reuse, earlier, installation)
                if not x.is_purged
            ]
    return []


class _Search:
    def __init__(
        self, installation: Installation, pages: Sequence[PageRecord], first_copy: int
    ) -> None:
        self._installation, self._first_copy = installation, first_copy
        loaded = zip(pages, in_parallel(partial(self._image_of, layer=-1), pages), strict=True)
        found = [(page, image) for page, image in loaded if image is not None]
        self._pages = [page for page, _ in found]
        self._versions = [(page, *one) for page, image in found for one in versions_of(image)]
        self._search = AnyPartSearch([(image, page.aspect) for page, image, _ in self._versions])

    def reuses_of(self, earlier: PageRecord) -> list[Reuse]:
        image = self._image_of(earlier, layer=0)
        if image is None:
            return []
        proposals = self._search.proposals(image, earlier.aspect)
        return [
            reuse
            for n, (later, later_image, is_negative) in enumerate(self._versions)
            if (own := [proposal for proposal in proposals if proposal.page == n])
            for placement in placements(image, later_image, own)
            for reuse in self._carried_by(
                earlier,
                later,
                replace(placement, is_negative=is_negative),
                is_look_alike=has_other_writing(image, later_image, placement),
            )
        ]

    def reuses_on_plain_pages(self) -> list[Reuse]:
        """A plain page has too few landmarks, so it is traced as a leak would be."""
        installation, found = self._installation, []
        for later in self._pages:
            with suppress(InstallationError):
                if len(load_features(installation.store, later.references[0])) < PLAIN_FEATURES:
                    image = load_image(installation.store, later.references[0])
                    returned = ReturnedCopies(image, PageIndex.open(installation), installation)
                    size = later.width, later.height
                    found += returned.reuses(later.document, later.number, size)
        return found

    def _carried_by(
        self, earlier: PageRecord, later: PageRecord, placement: Placement, *, is_look_alike: bool
    ) -> Iterator[Reuse]:
        setting = setting_of(Figure(earlier, later, placement), placement, self._installation.store)
        figure = Figure(earlier, later, replace(placement, setting=setting))
        document = earlier.document
        issued = self._installation.ledger.issued([document])[document]
        copies = [copy for copy in issued if copy.id < self._first_copy]
        scores = figure.marks_in_reference(copies, self._installation)
        yield from map(figure.as_reuse, scores.reaching(IN_THE_REFERENCE))
        may_hide_a_mark = not (figure.would_show_a_mark or is_look_alike)
        if copies and may_hide_a_mark and not scores.within(RETURNED_BOUND):
            yield figure.as_reuse(None)

    def _image_of(self, page: PageRecord, layer: int) -> Pixels | None:
        with suppress(InstallationError):  # purging is the remedy for a lost reference
            return load_grey(self._installation.store, page.references[layer])
        return None
