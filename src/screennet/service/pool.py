"""The worker processes, as the server sees them."""

import asyncio
import multiprocessing
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from screennet.errors import ServiceError
from screennet.service import metrics
from screennet.service.jobs import Job, ServiceConfig
from screennet.service.refusals import Reason, RefusalError
from screennet.service.worker import READY, UNWANTED, work

# A worker stops at its next page. One that takes longer than this to get there is replaced.
STOP_SECONDS = 2
RESTART_SECONDS = 1

_GONE = EOFError, OSError


class Worker:
    def __init__(self, config: ServiceConfig) -> None:
        context = multiprocessing.get_context("spawn")  # gRPC's threads do not survive a fork
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=work, args=(theirs, config))
        self._process.start()
        theirs.close()

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    async def ready(self) -> bool:
        with suppress(*_GONE):
            return bool(await self._receive() == READY)
        return False

    async def answer(self, job: Job, cores: int) -> Any:
        """If this is cancelled, it first waits until the worker has left the job's folder."""
        try:
            self._pipe.send((job, cores))
            return await self._receive()
        except _GONE:
            self.kill()
            message = "a worker died on this file, perhaps for want of memory; ask for fewer pages"
            cause = f"its exit code is {self._process.exitcode}"
            raise RefusalError(Reason.INTERNAL, message, cause) from None
        except asyncio.CancelledError:
            try:
                self._pipe.send(UNWANTED)
                await asyncio.wait_for(self._receive(), STOP_SECONDS)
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


class Pool:
    def __init__(self, config: ServiceConfig, cores: int) -> None:
        self._config, self._cores = config, cores
        self._workers: set[Worker] = set()
        self._idle: asyncio.Queue[Worker] = asyncio.Queue()
        self._returning: set[asyncio.Task[None]] = set()
        self.jobs = 0
        """Running or waiting."""

    @asynccontextmanager
    async def running(self, size: int) -> AsyncIterator[None]:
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

    async def run(self, job: Job) -> Any:
        """Return a job's answer. A job that is alone gets every core."""
        self.jobs += 1
        try:
            while not (worker := await self._idle.get()).is_alive:
                self._take_back(worker)
            try:
                answer = await worker.answer(job, max(1, self._cores // self.jobs))
            finally:
                self._take_back(worker)
        finally:
            self.jobs -= 1
        if isinstance(answer, RefusalError):
            raise answer
        return answer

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
