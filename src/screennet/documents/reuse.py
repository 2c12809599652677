"""What reading a document works out, beside its pages, that a later run can use again."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable


class Template(Protocol):
    def fill(self, packed: Sequence[Path], path: Path) -> None:
        """Do as `Document.assemble` does. It parses nothing, and threads may share it."""


@dataclass(frozen=True)
class Converted:
    """An Office file, as a PDF."""

    pdf: bytes
    warnings: Sequence[str]


@dataclass(frozen=True)
class Reusable:
    template: Template | None = None
    """A protected document has none, since only its password may give a copy."""
    converted: Converted | None = None


@runtime_checkable
class Reusing(Protocol):
    def reusable(self) -> Reusable:
        """Call this once all the pages have been read."""


def reusable_of(document: object) -> Reusable:
    return document.reusable() if isinstance(document, Reusing) else Reusable()
