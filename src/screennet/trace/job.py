"""Tracing leaks: locate, read, score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from screennet.digests import digest_file
from screennet.documents import open_document
from screennet.errors import DocumentError, UsageError, cause_of
from screennet.installation import Installation
from screennet.progress import Progress
from screennet.storage import Source
from screennet.trace.examine import Examination, Seen
from screennet.trace.hints import Hints
from screennet.trace.inherited import inherited
from screennet.trace.score import NAMING_BOUND, Scores
from screennet.trace.verdict import FoundPage, NamedCopy, Step, Verdict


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
            yield self._conclude(combined, files)
        progress("", len(leaks), len(leaks))

    def _new(self) -> Examination:
        return Examination(self._installation, self._index, self._hints, self._keeps_pictures)

    def _examine(self, leak: Source, examination: Examination) -> str:
        with (
            leak.fetch() as path,
            open_document(path, password=self._password, keep_text=False) as document,
        ):
            count = len(document.numbers)
            if count > 1 and self._hints.corners is not None:
                raise DocumentError(f"has {count} pages; corners are for one image")
            for image in document.pages():
                which = f", image {image.number}" if count > 1 else ""
                examination.add(image.pixels, leak.name + which)
            return digest_file(path)

    def _conclude(self, examination: Examination, files: dict[str, str]) -> Finding:
        scores, name_of = examination.scores(), self._installation.ledger.name_of
        left_out = inherited(examination, scores)
        scores = scores.without(left_out)
        named = scores.within(NAMING_BOUND)
        found = [(page.document, page.number) for s in examination.seen for page in s.likeliest]
        if named:  # among look-alike pages, the mark decides
            found = [(score.copy.document, page) for score in named for page in score.pages]
        step, reason = (None, None) if named else self._failure(examination, scores, bool(found))
        for later in dict.fromkeys(map(name_of, left_out.values())):
            note = f"another copy's mark was already in {later}, and is left out"
            reason = f"{reason}; {note}" if reason else note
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

    def _failure(self, examination: Examination, scores: Scores, found: bool) -> tuple[Step, str]:
        if not found:
            page = examination.resembled
            if page is None:
                return "find", "no marked page resembles it"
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
