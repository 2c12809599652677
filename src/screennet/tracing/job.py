"""Tracing leaks: locate, read, score."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from itertools import starmap
from pathlib import Path

from screennet.documents import Document
from screennet.documents.isolation.document import open_isolated
from screennet.errors import DocumentError, SourceChangedError, UsageError, cause_of
from screennet.imaging.arrays import Pixels
from screennet.installation.ledger import Copy
from screennet.installation.opening import Installation
from screennet.runtime.digests import digest_file
from screennet.runtime.progress import Progress
from screennet.storage import Source
from screennet.tracing.examine import Examination, Seen
from screennet.tracing.hints import Hints
from screennet.tracing.lineage.clearing import clear
from screennet.tracing.lineage.figure import Figure
from screennet.tracing.score import NAMING_BOUND, Scores
from screennet.tracing.verdict import FoundPage, NamedCopy, Step, Verdict


@dataclass(frozen=True)
class Finding:
    """A verdict, and what it rests on."""

    verdict: Verdict
    files: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file of the leak."""
    seen: Sequence[Seen] = ()
    scores: Scores | None = None
    origins: Sequence[str] = ()
    """Every image that was examined."""


class Tracer:
    def __init__(
        self,
        installation: Installation,
        hints: Hints,
        password: str | None,
        *,
        keeps_pictures: bool = False,
    ) -> None:
        self._installation, self._hints, self._password = installation, hints, password
        self._index, self._keeps_pictures = hints.index(installation), keeps_pictures

    def trace(self, leak: Source) -> Finding:
        examination = self._new()
        return self._conclude(examination, {leak.name: self._examine(leak, examination)})

    def trace_all(
        self, leaks: Sequence[Source], progress: Progress, *, together: bool
    ) -> Iterator[Finding]:
        """A file that fails gets the verdict `error`, and does not stop the others."""
        if self._hints.corners is not None and leaks[1:]:
            raise UsageError(f"corners are for one photo, and {len(leaks)} were given")
        combined, files = self._new(), {}
        for done, leak in enumerate(leaks):
            progress(leak.name, done, len(leaks))
            count, images = len(combined.seen), len(combined.origins)
            try:
                if together:
                    files[leak.name] = self._examine(leak, combined)
                else:
                    yield self.trace(leak)
            except Exception as error:
                del combined.seen[count:], combined.origins[images:]
                yield Finding(Verdict.failed(leak.name, cause_of(error)))
        if files:
            try:
                yield self._conclude(combined, files)
            except Exception as error:
                yield Finding(Verdict.failed(" + ".join(files), cause_of(error)))
        progress("", len(leaks), len(leaks))

    def _new(self) -> Examination:
        return Examination(self._installation, self._index, self._hints, self._keeps_pictures)

    def _examine(self, leak: Source, examination: Examination) -> str:
        with leak.fetch() as path, self._open(path) as document:
            count, sha256 = len(document.numbers), digest_file(path)
            if count > 1 and self._hints.corners is not None:
                raise DocumentError(f"has {count} pages; corners are for one image")
            for image in document.pages():
                which = f", image {image.number}" if count > 1 else ""
                examination.add(image.pixels, leak.name + which)
                reopen = partial(self._reopen, leak, sha256, image.number)
                examination.reopeners[leak.name + which] = reopen
            return sha256

    def _reopen(self, leak: Source, sha256: str, number: int) -> Pixels:
        with leak.fetch() as path, self._open(path, [number]) as document:
            if digest_file(path) != sha256:
                raise SourceChangedError("changed while it was being traced")
            return next(document.pages()).pixels

    def _open(self, path: Path, only: Sequence[int] = ()) -> AbstractContextManager[Document]:
        limit = self._installation.settings.stall_seconds
        return open_isolated(path, limit, password=self._password, for_copies=False, only=only)

    def _conclude(self, examination: Examination, files: dict[str, str]) -> Finding:
        cleared, name_of = clear(examination), self._installation.ledger.name_of
        scores = cleared.scores
        named = scores.within(NAMING_BOUND)
        found = [(page.document, page.number) for s in examination.seen for page in s.likeliest]
        if named:  # among look-alike pages, the mark decides
            found = [(score.copy.document, page) for score in named for page in score.pages]
        elif cleared.passed_on:
            earlier = (x.earlier for figures in cleared.passed_on.values() for x in figures)
            found += [(page.document, page.number) for page in earlier]
        step: Step | None = None
        reason = "; ".join(starmap(self._passing_on, cleared.passed_on.items())) or None
        if not named:
            step, reason = (
                ("lineage", reason) if reason else self._failure(examination, scores, bool(found))
            )
        verdict = Verdict(
            " + ".join(files),
            "identified" if named else "inconclusive" if found else "no-match",
            tuple(FoundPage(name_of(document), page) for document, page in dict.fromkeys(found)),
            tuple(
                NamedCopy(s.copy.name, name_of(s.copy.document), s.z, s.error_bound) for s in named
            ),
            step=step,
            reason=reason,
        )
        return Finding(verdict, files, examination.seen, scores, examination.origins)

    def _passing_on(self, copy: Copy, figures: Sequence[Figure]) -> str:
        name_of = self._installation.ledger.name_of
        places = dict.fromkeys(
            f"page {x.later.number} of {name_of(x.later.document)}{' (purged)' * x.is_purged}"
            for x in figures
        )
        return (
            f"it carries the mark of {copy.name}'s copy of {name_of(copy.document)}, which is not "
            f"named, because the mark may have been passed on in {' and '.join(places)}"
        )

    def _failure(self, examination: Examination, scores: Scores, found: bool) -> tuple[Step, str]:
        if not found:
            page = examination.resembled
            if page is None:
                return "find", "no marked page resembles it closely enough"
            name = self._installation.ledger.name_of(page.document)
            return (
                "align",
                f"it may show page {page.number} of {name}, but does not line up with it",
            )
        if not any(examination.issued.values()):
            return "score", "the page was found, but no copy of it was issued"
        if not scores.tests:
            return "read", "the page was found, but it is too small in the leak to be read"
        best = f"the best score is {scores.z.max():.1f}, and {scores.needed():.1f} is needed"
        alike = max(len(s.pages) - len(s.likeliest) for s in examination.seen if s.likeliest)
        others = f"; it may instead be one of {alike} that look alike" if alike else ""
        return "score", f"the page was found, but no copy's mark: {best}{others}"
