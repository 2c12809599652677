"""Recording each trace, and counting a leak's earlier traces in its error bound."""

import json
import logging
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version

from screennet.errors import ReadOnlyLedgerError
from screennet.installation.ledger.traces import Case, TraceRecord, Traces
from screennet.runtime.digests import digest
from screennet.tracing.hints import Hints
from screennet.tracing.verdict import Verdict

log = logging.getLogger(__name__)


class Logbook:
    def __init__(self, traces: Traces, case: Case, hints: Hints) -> None:
        self._traces, self._case, self._hints = traces, case, hints.given()
        self._version = version("screennet")

    def earlier_scores(self, files: Mapping[str, str]) -> int:
        """Count the scores from other tries at these files. Each was a chance of a coincidence.

        The same files with the same hints give the same scores again, so those do not count.
        """
        earlier = self._traces.scores_by_attempt(set(files.values()))
        earlier.pop(self._attempt(files), None)
        return sum(earlier.values())

    def add(self, verdict: Verdict, files: Mapping[str, str], scores: int) -> TraceRecord | None:
        """Return None if the ledger may only be read, as a backup on a locked disk can."""
        record = TraceRecord(
            case=self._case, files=files, hints=self._hints, verdict=asdict(verdict)
        )
        try:
            self._traces.add(record, self._attempt(files), scores)
        except ReadOnlyLedgerError:
            log.warning("warning: the ledger is read-only, so %r is not recorded", verdict.leak)
            return None
        return record

    def _attempt(self, files: Mapping[str, str]) -> str:
        return digest(
            json.dumps([sorted(set(files.values())), self._hints, self._version]).encode()
        )
