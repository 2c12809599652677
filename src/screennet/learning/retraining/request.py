"""What a retraining run is asked to do. DAG files import this, so it imports next to nothing."""

from dataclasses import dataclass

from screennet.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class Request:
    """docs/retraining.md describes these, as the DAG's params."""

    pages: str
    pairs: str | None = None
    preset: str = "compact"
    steps: int | None = None
    batch: int | None = None
    keep_encoder: bool | None = None

    def __post_init__(self) -> None:
        if not self.pages:
            raise UsageError("give `pages`: the folder or prefix to learn from")
