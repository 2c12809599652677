"""What is kept of a case. It is stored as JSON, so a new field needs a default."""

import unicodedata
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Result = Literal[
    "identified", "find", "align", "read", "score", "unissued", "lineage", "error", "stopped"
]
"""`identified`, or else where the trace stopped. `unissued` is a page of which no copy exists."""


@dataclass(frozen=True, kw_only=True)
class KeptLeak:
    """One file of a case's leak."""

    name: str
    sha256: str
    size: int

    @property
    def is_pdf(self) -> bool:
        return self.name.lower().endswith(".pdf")


@dataclass(frozen=True, kw_only=True)
class Preview:
    """One image of a leak's file, of which a small JPEG is kept for browsers."""

    leak: str
    """The file's SHA-256."""
    number: int
    """The image's page or frame in that file."""
    is_one_of_several: bool
    width: int
    height: int
    """Of the image itself, as tracing sees it."""

    @property
    def id(self) -> str:
        return f"{self.leak}-{self.number}"


@dataclass(frozen=True, kw_only=True)
class GivenHints:
    document: str | None = None
    """Its hash."""
    document_name: str = ""
    page: int | None = None
    preview: Preview | None = None
    """The image that `corners` are in. Only that one is traced."""
    corners: tuple[tuple[float, float], ...] | None = None


@dataclass(frozen=True, kw_only=True)
class PagesShown:
    document: str
    name: str
    pages: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class CopyFound:
    recipient: str
    shown: PagesShown
    score: float
    error_bound: float
    was_delivered: bool


@dataclass(frozen=True, kw_only=True)
class Outcome:
    result: Result
    detail: str = ""
    """Tracing's own words on why it stopped, or on marks that were passed on."""
    copies: tuple[CopyFound, ...] = ()
    shown: tuple[PagesShown, ...] = ()
    needed: float = 0
    """The score that names a copy."""
    differing: tuple[tuple[str, int], ...] = ()
    """Each image and page in which the leak may differ from the original."""
    unmarked: tuple[str, ...] = ()
    """The images in which no named copy's mark stands out."""
    unreadable: tuple[tuple[str, str], ...] = ()
    """Each file that could not be traced, and why."""
    has_report: bool = False

    @property
    def verdict(self) -> str:
        """As `screennet trace` words it."""
        if self.result in ("identified", "error", "stopped"):
            return self.result
        return "no-match" if self.result in ("find", "align") else "inconclusive"


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """One trace of a case's leak."""

    started_at: datetime
    run_by: str
    hints: GivenHints
    outcome: Outcome | None = None
    """None while it runs, and for good if its service was killed."""


@dataclass(frozen=True, kw_only=True)
class Erasure:
    at: datetime
    by: str | None
    """None if a purge did it."""


@dataclass(frozen=True, kw_only=True)
class CaseRecord:
    id: str
    name: str
    examiner: str
    note: str
    opened_at: datetime
    opened_by: str
    leaks: tuple[KeptLeak, ...] = ()
    previews: tuple[Preview, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    """They are numbered from 1, the oldest first."""
    documents: frozenset[str] = frozenset()
    """Those whose pages its leaks and reports show. A purge of any erases the case's files."""
    erasure: Erasure | None = None
    """Set once the leaks, previews and reports are gone."""

    @property
    def recipients(self) -> list[str]:
        """Those whose copies any of its traces named."""
        return list(dict.fromkeys(c.recipient for one in self._outcomes for c in one.copies))

    @property
    def has_pdf(self) -> bool:
        return any(leak.is_pdf for leak in self.leaks)

    def preview(self, preview_id: str) -> Preview | None:
        return next((preview for preview in self.previews if preview.id == preview_id), None)

    def name_of(self, preview: Preview) -> str:
        """Name an image as a report does."""
        name = next(leak.name for leak in self.leaks if leak.sha256 == preview.leak)
        return f"{name}, image {preview.number}" if preview.is_one_of_several else name

    def matches(self, search: str) -> bool:
        """Say whether each word is in the case's text, or in a name that it has found."""
        names = [shown.name for outcome in self._outcomes for shown in outcome.shown]
        names += [*self.recipients, *(leak.name for leak in self.leaks)]
        text = _folded(" ".join([self.name, self.examiner, self.note, *names]))
        return all(word in text for word in _folded(search).split())

    @property
    def _outcomes(self) -> list[Outcome]:
        return [attempt.outcome for attempt in self.attempts if attempt.outcome]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())
