"""What a marking run's last tasks are told of its manifest. It passes through Airflow's XCom."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

# XCom is for small values, and the manifest has the rest.
MOST_NAMED = 20


@dataclass(frozen=True, kw_only=True)
class Summary:
    """A manifest's location, and the length of each of its lists."""

    manifest: str
    out: str
    backlog: int
    known_failures: int
    copies: int
    planned: int
    failures: int
    unfinished: int
    warnings: int
    removed: int = 0
    removed_backlog: int = 0
    withdrawn: int = 0
    not_withdrawn: int = 0
    """Those under `removed` that the run was to delete."""
    failed_files: Sequence[str] = ()
    """The first few sources under `failures`."""
    unfinished_files: Sequence[str] = ()
    """The first few sources under `unfinished`."""

    def why_failed(self) -> str | None:
        """Say why the run counts as failed and what to do, if it does."""
        problems = []
        if self.failures:
            problems.append(
                f"failed documents: {self.failures}, among them {quoted(self.failed_files)}; "
                "replace each, or remove the cause and run with `redo` set to `failed`"
            )
        if self.unfinished:
            problems.append(
                f"unfinished copies: {self.unfinished}, of files such as "
                f"{quoted(self.unfinished_files)}; the log of `mark` has the cause, and the next "
                "run tries them again"
            )
        if self.not_withdrawn:
            problems.append(
                f"copies not withdrawn: {self.not_withdrawn}; the manifest's warnings or the log "
                "of `mark` have the cause"
            )
        return "; ".join([*problems, f"see {self.manifest}"]) if problems else None


def first_few(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))[:MOST_NAMED]


def quoted(names: Iterable[str]) -> str:
    """A file's name can hold a line break, which must not start a line in a log."""
    return ", ".join(map(repr, names))
