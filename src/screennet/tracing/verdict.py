"""What tracing says about one leak."""

from dataclasses import dataclass
from typing import Literal

Outcome = Literal["identified", "inconclusive", "no-match", "error"]
Step = Literal["find", "align", "read", "score", "lineage"]


@dataclass(frozen=True)
class FoundPage:
    document: str
    """The source's path when it was first marked."""
    page: int
    """Counted from 1."""


@dataclass(frozen=True)
class NamedCopy:
    """A copy whose mark is in the leak. That names the copy, not who leaked it."""

    id: str
    document: str
    score: float
    error_bound: float
    """The chance that any copy which did not leak scores this high in this trace is no greater."""


@dataclass(frozen=True)
class Verdict:
    leak: str
    verdict: Outcome
    pages: tuple[FoundPage, ...] = ()
    recipients: tuple[NamedCopy, ...] = ()
    error: str | None = None
    step: Step | None = None
    """Where a trace that names nobody stopped."""
    reason: str | None = None
    """Why it stopped and what to try next, and whose marks were found but may not be named."""

    @classmethod
    def failed(cls, leak: str, error: str) -> "Verdict":
        return cls(leak, "error", error=error)
