"""What a marking run did."""

from dataclasses import dataclass


@dataclass(frozen=True)
class IssuedCopy:
    source: str
    recipient: str
    path: str
    sha256: str


@dataclass(frozen=True)
class Failure:
    source: str
    error: str


@dataclass(frozen=True)
class MarkWarning:
    source: str
    page: int | None
    """Counted from 1, or None when the warning is about the whole document."""
    message: str


@dataclass(frozen=True)
class MarkResult:
    copies: tuple[IssuedCopy, ...] = ()
    failures: tuple[Failure, ...] = ()
    warnings: tuple[MarkWarning, ...] = ()
    skipped: tuple[str, ...] = ()
    """The stray files in source folders, such as notes."""
