"""Opening cases, and tracing them in the background, so that a browser need not stay connected."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from screennet.errors import UsageError, failure_of
from screennet.installation.cases.records import Attempt, CaseRecord, GivenHints, Outcome
from screennet.installation.cases.store import CaseStore, new_case_id
from screennet.installation.opening import Records
from screennet.service import metrics
from screennet.service.calls import Call
from screennet.service.investigating.case_trace import CaseTraceJob, Headway
from screennet.service.investigating.uploads import Upload, keep_leaks, new_leaks
from screennet.service.refusals import RefusalError
from screennet.service.service import Service

Admit = Callable[[], AbstractAsyncContextManager[Call]]
"""Admits a trace to the service, as a call of its own by whoever asked for it."""


@dataclass
class Running:
    headway: Headway = field(default_factory=Headway)
    task: asyncio.Task[None] = field(init=False)

    def advance(self, headway: Headway) -> None:
        self.headway = headway

    def stop(self) -> None:
        if not self.task.cancelling():  # a second time would keep it from saying that it stopped
            self.task.cancel()


class Investigations:
    def __init__(self, service: Service, records: Records) -> None:
        self._service, self.records, self.cases = service, records, CaseStore(records)
        self._running: dict[tuple[str, int], Running] = {}

    async def open_case(
        self, name: str, examiner: str, note: str, uploads: Sequence[Upload], call: Call
    ) -> CaseRecord:
        now = datetime.now(UTC)
        case = CaseRecord(
            id=new_case_id(now),
            name=name,
            examiner=examiner,
            note=note,
            opened_at=now,
            opened_by=call.caller,
        )
        new = await asyncio.to_thread(new_leaks, case, uploads)
        await asyncio.to_thread(self.cases.put, case)  # first, so that no file is without a case
        return await asyncio.to_thread(keep_leaks, self.cases, case.id, new, call.folder)

    async def add_leaks(
        self, case: CaseRecord, uploads: Sequence[Upload], call: Call
    ) -> CaseRecord:
        self._check_can_change(case)
        new = await asyncio.to_thread(new_leaks, case, uploads)
        return await asyncio.to_thread(keep_leaks, self.cases, case.id, new, call.folder)

    async def start_trace(
        self, case: CaseRecord, hints: GivenHints, password: str | None, call: Call, admit: Admit
    ) -> None:
        def with_attempt(case: CaseRecord) -> CaseRecord:
            return replace(case, attempts=(*case.attempts, attempt))

        self._check_can_change(case)
        if not case.leaks:
            raise UsageError("this case's files never arrived; add them again")
        attempt = Attempt(started_at=datetime.now(UTC), run_by=call.caller, hints=hints)
        case = await asyncio.to_thread(self.cases.change, case.id, with_attempt)
        key = case.id, len(case.attempts)
        self._running[key] = running = Running()
        running.task = asyncio.create_task(self._trace(*key, password, running, admit))
        running.task.add_done_callback(lambda _: self._running.pop(key))

    def running(self, case_id: str) -> dict[int, Running]:
        """Return the case's traces that this process is running, by their numbers."""
        everything = self._running.copy().items()  # pages are made in other threads
        return {number: running for (case, number), running in everything if case == case_id}

    async def stop_traces(self, case_id: str) -> None:
        await _stop(list(self.running(case_id).values()))

    async def erase(self, case: CaseRecord, call: Call) -> None:
        await self.stop_traces(case.id)
        await asyncio.to_thread(self.cases.erase, case.id, call.caller)

    async def close(self) -> None:
        """Give the traces in progress the service's time of grace, and then stop them."""
        if tasks := [running.task for running in self._running.values()]:
            await asyncio.wait(tasks, timeout=self._service.capacity.grace)
        await _stop(list(self._running.values()))

    def _check_can_change(self, case: CaseRecord) -> None:
        if case.erasure:
            raise UsageError("this case's files were erased; open a new case")
        if self.running(case.id):
            raise UsageError("this case is being traced; wait for its verdict, or stop the trace")

    async def _trace(
        self, case_id: str, number: int, password: str | None, running: Running, admit: Admit
    ) -> None:
        outcome = Outcome(result="stopped")
        try:
            async with admit() as call:
                call.summary = f"case={case_id}"
                job = CaseTraceJob(call.folder, case_id, number, password)
                outcome = await self._service.run(job, running.advance)
                call.summary += f" {outcome.verdict}"
                metrics.VERDICTS.labels(outcome.verdict).inc()
        except RefusalError as refusal:
            outcome = Outcome(result="error", detail=refusal.message)
        finally:
            try:
                await asyncio.to_thread(self._finish, case_id, number, outcome)
            except Exception as error:
                self._service.log(f"warning: case {case_id} was not saved: {failure_of(error)}")

    def _finish(self, case_id: str, number: int, outcome: Outcome) -> None:
        def with_outcome(case: CaseRecord) -> CaseRecord:
            attempts = list(case.attempts)
            attempts[number - 1] = replace(attempts[number - 1], outcome=outcome)
            return replace(case, attempts=tuple(attempts))

        case = self.cases.change(case_id, with_outcome)
        # A purge or an erasure during the trace missed the files that the trace wrote afterwards.
        lookup = self.records.ledger.lookup
        if case.erasure or not all(map(lookup.page_numbers, case.documents)):
            self.cases.erase(case_id, by=None)


async def _stop(traces: Sequence[Running]) -> None:
    for running in traces:
        running.stop()
    if traces:
        await asyncio.wait([running.task for running in traces])
