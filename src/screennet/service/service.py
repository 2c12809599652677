"""The service as a front end sees it.

A front end admits each call through `calls.answering`, reads it into a job with the help of
`intake`, passes its file to `receive`, and gives the job to `mark` or `trace`. It turns a
`RefusalError` into its own status.
"""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from screennet.errors import ScreenNetError, cause_of
from screennet.service import metrics
from screennet.service.callers import Callers
from screennet.service.calls import Call, Calls
from screennet.service.intake import save_upload
from screennet.service.jobs import File, MarkJob, Recorded, ServiceConfig, TraceJob
from screennet.service.pool import Pool
from screennet.service.work import Job
from screennet.tracing.verdict import Verdict

HEALTH_CHECK_SECONDS = 5
_POLL_SECONDS = 0.05

_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class Capacity:
    cores: int
    workers: int
    calls: int
    seconds: float
    """For one call."""
    grace: float
    """Seconds for the calls in progress to finish, when the service is stopped."""


class Service:
    def __init__(
        self,
        callers: Callers,
        config: ServiceConfig,
        capacity: Capacity,
        *,
        check: Callable[[], object],
        confirm: Callable[[int], None],
        log: Callable[[str], None],
    ) -> None:
        """`check` raises if anything that calls depend on is down.

        `confirm` tells the ledger that the publication with that id has been sent.
        """
        self._config, self.capacity, self.log = config, capacity, log
        self.calls = Calls(callers, capacity.calls, capacity.seconds, log)
        self._check, self._confirm = check, confirm
        self.limits = config.limits
        self._pool = Pool(config, capacity.cores)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Start the workers, and end them after the block."""
        metrics.CALLS.set_function(lambda: self.calls.in_progress)
        metrics.JOBS.set_function(lambda: self._pool.jobs)
        async with self._pool.running(self.capacity.workers):
            yield

    async def receive(self, file: File, parts: AsyncIterable[bytes], stated_size: int) -> None:
        await save_upload(file, parts, stated_size, self._config.limits.check_bytes)

    async def mark(self, job: MarkJob, send: Callable[[Recorded], Awaitable[None]]) -> None:
        """Make and record a copy. It counts as delivered only once `send` has returned."""
        recorded: Recorded = await self._pool.run(job)
        metrics.PAGES.inc(recorded.pages)
        await send(recorded)
        await asyncio.to_thread(self._confirm, recorded.publication_id)

    async def trace(self, job: TraceJob, call: Call) -> Verdict:
        verdict: Verdict = await self._pool.run(job)
        call.summary = verdict.verdict
        metrics.VERDICTS.labels(verdict.verdict).inc()
        return verdict

    async def run(
        self, job: Job[_Answer], on_progress: Callable[[Any], None] | None = None
    ) -> _Answer:
        """Have a worker do any other kind of job."""
        return await self._pool.run(job, on_progress)

    async def health_changes(self) -> AsyncIterator[bool]:
        """Yield whether calls can be answered, each time that this or its cause changes."""
        before = None
        while True:
            await asyncio.sleep(HEALTH_CHECK_SECONDS)
            try:
                await asyncio.to_thread(self._check)
                trouble = None
            except (ScreenNetError, OSError) as error:
                trouble = cause_of(error)
            if trouble != before:
                self.log(f"warning: not serving: {trouble}" if trouble else "serving again")
                yield not trouble
            before = trouble

    async def until_idle(self) -> None:
        while self.calls.in_progress:
            await asyncio.sleep(_POLL_SECONDS)
