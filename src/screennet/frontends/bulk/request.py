"""What a bulk marking run is asked to do. DAG files import this, so it imports next to nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from screennet.errors import UsageError

REDO = ("nothing", "failed", "everything")


@dataclass(frozen=True, kw_only=True)
class Request:
    """docs/airflow.md describes these, as the DAG's params."""

    source: str
    out: str
    recipients: Sequence[str] | None = None
    recipients_file: str | None = None
    dry_run: bool = False
    redo: str = "nothing"
    keep_text: bool = True
    ink: bool = True
    style: str = "paper"
    strength: float = 1.0
    renderer: str = "pymupdf"
    pass_on: bool = False
    max_copies: int = 20_000
    batch_copies: int = 200

    def __post_init__(self) -> None:
        if not (self.source and self.out):
            raise UsageError("give both `source` and `out`")
        if isinstance(self.recipients, str):
            raise UsageError("`recipients` must be a list")
        if self.ids and self.recipients_file:
            raise UsageError("give either `recipients` or `recipients_file`, and clear the other")
        if self.redo not in REDO:
            raise UsageError(f"`redo` must be one of {', '.join(REDO)}")
        if min(self.max_copies, self.batch_copies) < 1:
            raise UsageError("`max_copies` and `batch_copies` must be at least 1")

    @property
    def ids(self) -> list[str]:
        """Return the recipients, without the blank lines that Airflow's form sends along."""
        return [typed for typed in self.recipients or () if typed.strip()]
