"""The record of traces: who ran each, on which files, and what it found."""

import getpass
import socket
import uuid
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from screennet.installation.ledger.database import Database, in_parts
from screennet.installation.ledger.schema import leak_scores, traces
from screennet.storage import printable


def local_user() -> str:
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # a container can run under a number that has no name
        name = "unnamed"
    return f"{name}@{socket.gethostname()}"


@dataclass(frozen=True, kw_only=True)
class Case:
    """What a trace is for, and who asked for it."""

    name: str = ""
    examiner: str = ""
    """As typed. Nothing checks it."""
    note: str = ""
    run_by: str = field(default_factory=local_user)
    """The account, the token's name or the DAG's run."""
    front_end: str = "local"
    """Or else `airflow`, `grpc`, `http` or `console`."""


@dataclass(frozen=True, kw_only=True)
class TraceRecord:
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    traced_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    case: Case
    files: Mapping[str, str]
    """The SHA-256 of each file of the leak that could be fetched, by its name."""
    hints: Mapping[str, Any]
    verdict: Mapping[str, Any]
    """As `screennet trace --json` prints it."""


class Traces:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, record: TraceRecord, attempt: str, scores: int) -> None:
        """`attempt` is the same for traces that compute the same `scores`."""
        case = record.case
        row = {
            "id": record.id,
            "created_at": record.traced_at,
            "run_by": printable(case.run_by),
            "front_end": case.front_end,
            "case_name": printable(case.name),
            "examiner": printable(case.examiner),
            "note": printable(case.note),
            "files": record.files,
            "hints": record.hints,
            "verdict": record.verdict,
        }
        counted = {"trace_id": record.id, "attempt": attempt, "scores": scores}
        with self._database.writing() as connection:
            connection.execute(traces.insert(), row)
            if hashes := set(record.files.values()):
                connection.execute(leak_scores.insert(), [counted | {"sha256": h} for h in hashes])

    def scores_by_attempt(self, hashes: Collection[str]) -> dict[str, int]:
        """Return how many scores were computed in each earlier attempt on any of these files."""
        most = sa.select(leak_scores.c.attempt, sa.func.max(leak_scores.c.scores))
        most = most.group_by(leak_scores.c.attempt)
        return {
            attempt: scores
            for part in in_parts(hashes)
            for attempt, scores in self._database.rows(most.where(leak_scores.c.sha256.in_(part)))
        }

    def latest(
        self, *, case: str | None = None, skip: int = 0, limit: int | None = None
    ) -> Iterator[TraceRecord]:
        """Yield the traces, the newest first."""
        query = sa.select(traces).order_by(traces.c.created_at.desc(), traces.c.id)
        query = query if case is None else query.filter_by(case_name=printable(case))
        for row in self._database.rows(query.offset(skip).limit(limit)):
            yield TraceRecord(
                id=row.id,
                traced_at=row.created_at,
                case=Case(
                    name=row.case_name,
                    examiner=row.examiner,
                    note=row.note,
                    run_by=row.run_by,
                    front_end=row.front_end,
                ),
                files=row.files,
                hints=row.hints,
                verdict=row.verdict,
            )
