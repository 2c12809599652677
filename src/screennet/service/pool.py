"""The worker processes, as the server sees them.

Jobs get workers in turn, but long jobs get only a share of them. So a download never waits behind
a trace or a long document, unless there is only one worker.
"""

import asyncio
import multiprocessing
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, TypeVar, cast

from screennet.errors import ServiceError
from screennet.service import metrics
from screennet.service.jobs import ServiceConfig
from screennet.service.refusals import Reason, RefusalError
from screennet.service.work import Job, Progress, Signal
from screennet.service.worker import take_jobs

# A worker stops at its next page. One that takes longer than this to get there is replaced.
STOP_SECONDS = 2
RESTART_SECONDS = 1
# One worker in so many is kept from long jobs, and always at least one.
WORKERS_PER_KEPT = 4

_GONE = EOFError, OSError
_Answer = TypeVar("_Answer")


class Worker:
    def __init__(self, config: ServiceConfig) -> None:
        context = multiprocessing.get_context("spawn")  # gRPC's threads do not survive a fork
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=take_jobs, args=(theirs, config))
        self._process.start()
        theirs.close()

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    async def ready(self) -> bool:
        with suppress(*_GONE):
            return await self._receive() is Signal.READY
        return False

    async def answer(
        self,
        job: Job[object],
        cores: int,
        on_progress: Callable[[Any], None] | None,
        may_turn_long: Callable[[], Awaitable[bool]] | None,
    ) -> object:
        """If this is cancelled, it first waits until the worker has left the job's folder.

        There is no `may_turn_long` if the job is long already.
        """
        try:
            self._pipe.send((job, cores, not may_turn_long))
            while not _is_answer(message := await self._receive()):
                if isinstance(message, Progress):
                    if on_progress:
                        asyncio.get_running_loop().call_soon(on_progress, message.news)
                elif may_turn_long:
                    self._pipe.send(Signal.GO_ON if await may_turn_long() else Signal.UNWANTED)
            return message
        except _GONE:
            self.kill()
            message = "a worker died on this file, perhaps for want of memory; ask for fewer pages"
            cause = f"its exit code is {self._process.exitcode}"
            raise RefusalError(Reason.INTERNAL, message, cause) from None
        except asyncio.CancelledError:
            try:
                self._pipe.send(Signal.UNWANTED)
                async with asyncio.timeout(STOP_SECONDS):
                    while not _is_answer(await self._receive()):
                        pass
            except (*_GONE, asyncio.CancelledError):  # a timeout is an OSError
                self.kill()
            raise

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    async def _receive(self) -> Any:
        loop, is_readable, number = asyncio.get_running_loop(), asyncio.Event(), self._pipe.fileno()
        loop.add_reader(number, is_readable.set)
        try:
            await is_readable.wait()
        finally:
            loop.remove_reader(number)
        return self._pipe.recv()


def _is_answer(message: object) -> bool:
    return not isinstance(message, Progress | Signal)


class Pool:
    def __init__(self, config: ServiceConfig, cores: int) -> None:
        self._config, self._cores = config, cores
        self._workers: set[Worker] = set()
        self._idle: asyncio.Queue[Worker] = asyncio.Queue()
        self._returning: set[asyncio.Task[None]] = set()
        self._long_places = asyncio.Semaphore()
        self._contenders = 0
        """The jobs that have a worker, or may take the next one."""
        self.jobs = 0
        """Running or waiting."""

    @asynccontextmanager
    async def running(self, size: int) -> AsyncIterator[None]:
        self._long_places = asyncio.Semaphore(max(1, size - max(1, size // WORKERS_PER_KEPT)))
        try:
            for worker in [self._new() for _ in range(size)]:
                if not await worker.ready():
                    raise ServiceError("a worker process did not start; its error is above")
                self._idle.put_nowait(worker)
            yield
        finally:
            for task in self._returning:
                task.cancel()
            await asyncio.gather(*self._returning, return_exceptions=True)
            for worker in self._workers:
                worker.kill()

    async def run(
        self, job: Job[_Answer], on_progress: Callable[[Any], None] | None = None
    ) -> _Answer:
        """Return a job's answer. `on_progress` gets whatever the job reports meanwhile."""
        must_wait = job.is_long

        async def may_turn_long() -> bool:
            nonlocal must_wait
            if not (must_wait := self._long_places.locked()):
                await place.enter_async_context(self._long_places)
            return not must_wait

        self.jobs += 1
        try:
            async with AsyncExitStack() as place:
                if not job.is_long:
                    answer = await self._attempt(job, on_progress, may_turn_long)
                if must_wait:
                    await place.enter_async_context(self._long_places)
                    answer = await self._attempt(job, on_progress, None)
        finally:
            self.jobs -= 1
        if isinstance(answer, RefusalError):
            raise answer
        return cast(_Answer, answer)

    async def _attempt(
        self,
        job: Job[object],
        on_progress: Callable[[Any], None] | None,
        may_turn_long: Callable[[], Awaitable[bool]] | None,
    ) -> object:
        """A job that is alone gets every core."""
        self._contenders += 1
        try:
            while not (worker := await self._idle.get()).is_alive:
                self._take_back(worker)
            try:
                cores = max(1, self._cores // self._contenders)
                return await worker.answer(job, cores, on_progress, may_turn_long)
            finally:
                self._take_back(worker)
        finally:
            self._contenders -= 1

    def _new(self) -> Worker:
        self._workers.add(worker := Worker(self._config))
        return worker

    def _take_back(self, worker: Worker) -> None:
        self._returning.add(task := asyncio.create_task(self._make_idle(worker)))
        task.add_done_callback(self._returning.discard)

    async def _make_idle(self, worker: Worker) -> None:
        pause = 0
        while not await worker.ready():
            worker.kill()
            self._workers.discard(worker)
            metrics.RESTARTS.inc()
            await asyncio.sleep(pause)
            pause = RESTART_SECONDS
            with suppress(OSError):  # as when memory is short
                worker = self._new()
        self._idle.put_nowait(worker)
