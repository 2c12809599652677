"""What a bulk marking run is asked to do. DAG files import this, so it imports next to nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from screennet.errors import UsageError
from screennet.marking.options import MarkOptions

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
    withdraw: bool = False
    options: MarkOptions = field(default_factory=MarkOptions)
    max_copies: int = 20_000
    batch_copies: int | None = None

    @classmethod
    def from_params(cls, **params: Any) -> "Request":
        """Take the DAG's params, among which each of the `options` stands by itself."""
        params["notice"] = params.get("notice") or ""  # Airflow's form gives None for an empty box
        options = MarkOptions.take_from(params)
        return cls(options=options, **params)

    def __post_init__(self) -> None:
        if not (self.source and self.out):
            raise UsageError("give both `source` and `out`")
        if isinstance(self.recipients, str):
            raise UsageError("`recipients` must be a list")
        if self.ids and self.recipients_file:
            raise UsageError("give either `recipients` or `recipients_file`, and clear the other")
        if self.redo not in REDO:
            raise UsageError(f"`redo` must be one of {', '.join(REDO)}")
        if self.max_copies < 1 or (self.batch_copies is not None and self.batch_copies < 1):
            raise UsageError("`max_copies` and `batch_copies` must be at least 1")

    @property
    def ids(self) -> list[str]:
        """Return the recipients, without the blank lines that Airflow's form sends along."""
        return [typed for typed in self.recipients or () if typed.strip()]
