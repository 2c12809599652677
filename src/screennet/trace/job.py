"""Tracing leaks: locate, read, score."""

from collections.abc import Sequence

from screennet.digests import digest_file
from screennet.documents import open_document
from screennet.errors import DocumentError, UsageError, cause_of
from screennet.installation import Installation
from screennet.ledger import PageRecord
from screennet.progress import Progress
from screennet.storage import Location, Source, find_sources
from screennet.trace.index import PageIndex
from screennet.trace.locate import FOUND, Sighting, locate
from screennet.trace.read import Reading, read
from screennet.trace.rectify import Leak
from screennet.trace.score import NAMING_BOUND, score_copies
from screennet.trace.verdict import FoundPage, NamedCopy, Verdict

# Fits this close differ by no more than the camera's noise.
TIED_CORRELATION = 0.03


def trace_leaks(
    locations: Sequence[Location],
    installation: Installation,
    document: Location | None,
    password: str | None,
    progress: Progress,
) -> list[Verdict]:
    """Trace each leak. One that fails gets the verdict `error`, and does not stop the others."""
    leaks = find_sources(locations)
    tracer = Tracer(installation, _pages_to_search(installation, document))
    verdicts = []
    for done, leak in enumerate(leaks):
        progress(leak.name, done, len(leaks))
        try:
            verdicts.append(tracer.trace(leak, password))
        except Exception as error:
            verdicts.append(Verdict(leak.name, "error", error=cause_of(error)))
    progress("", len(leaks), len(leaks))
    return verdicts


class Tracer:
    def __init__(self, installation: Installation, pages: Sequence[PageRecord]) -> None:
        self._installation = installation
        self._index = PageIndex(pages, installation.store)

    def trace(self, source: Source, password: str | None = None) -> Verdict:
        readings: list[Reading] = []
        found: list[tuple[str, int]] = []
        with (
            source.fetch() as path,
            open_document(path, password=password, keep_text=False) as document,
        ):
            for image in document.pages():
                leak = Leak(image.pixels)
                sightings = locate(leak, self._index, self._installation.store)
                for sighting in sightings:
                    readings += read(leak, sighting, self._installation)
                found += [(page.document, page.number) for page in _likeliest(sightings)]
        return self._verdict(source.name, readings, found)

    def _verdict(self, leak: str, readings: list[Reading], found: list[tuple[str, int]]) -> Verdict:
        ledger = self._installation.ledger
        scores = score_copies(readings, ledger.issued, self._installation.keys)
        named = [score for score in scores if score.error_bound <= NAMING_BOUND]
        if named:  # among look-alike pages, the mark decides
            found = [(score.copy.document, page) for score in named for page in score.pages]
        return Verdict(
            leak,
            "identified" if named else "inconclusive" if found else "no-match",
            tuple(FoundPage(ledger.name_of(doc), page) for doc, page in dict.fromkeys(found)),
            tuple(
                NamedCopy(s.copy.name, ledger.name_of(s.copy.document), s.z, s.error_bound)
                for s in named
            ),
        )


def _likeliest(sightings: Sequence[Sighting]) -> list[PageRecord]:
    """Return the pages to report if no mark decides between them."""
    least = max([FOUND] + [found.alignment.correlation - TIED_CORRELATION for found in sightings])
    return [page for s in sightings if s.alignment.correlation >= least for page in s.pages]


def _pages_to_search(installation: Installation, document: Location | None) -> list[PageRecord]:
    pages = installation.ledger.pages()
    if document is None:
        return pages
    original = find_sources([document])[0]
    if original.location != document:
        raise UsageError(f"{document.name} is a folder; give one document")
    try:
        with original.fetch() as path:
            content = digest_file(path)
    except DocumentError as error:
        raise UsageError(f"{document.name}: {error}") from error
    pages = [page for page in pages if page.document == content]
    if not pages:
        raise UsageError(f"{document.name}: no document with this content was ever marked")
    return pages
