"""Merging requests into batches. As in TensorFlow Serving, a bad request fails its whole batch."""

import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np
from grpc import ServicerContext, StatusCode

from screennet.engines.client import Tensors
from screennet.learning.model_server.sessions import Version
from screennet.learning.model_server.tasks import Task

# These two are as in serving/batching.config.
BATCHES_AT_ONCE = 2
GATHER_SECONDS = 0.002


class RefusedError(Exception):
    def __init__(self, code: StatusCode, details: str) -> None:
        super().__init__(details)
        self.code = code


@dataclass
class _Batch:
    tasks: list[Task] = field(default_factory=list)
    callers: list[ServicerContext] = field(default_factory=list)
    outputs: Future[Tensors] = field(default_factory=Future)

    @property
    def size(self) -> int:
        return sum(task.size for task in self.tasks)


class Batcher:
    """The request that starts a batch also runs it, and those that joined wait for that."""

    def __init__(self, max_batch_size: int) -> None:
        self._max_batch_size = max_batch_size
        self._open: dict[tuple[Version, str], _Batch] = {}
        self._joining = threading.Lock()
        self._running = threading.Semaphore(BATCHES_AT_ONCE)

    def run(self, version: Version, signature: str, task: Task, caller: ServicerContext) -> Tensors:
        key = version, signature
        with self._joining:
            batch = self._open.get(key)
            if batch is None or batch.size + task.size > self._max_batch_size:
                batch = self._open[key] = _Batch()
            start = batch.size
            batch.tasks.append(task)
            batch.callers.append(caller)
        if start == 0:
            time.sleep(GATHER_SECONDS)
            with self._running:
                with self._joining:
                    if self._open.get(key) is batch:
                        del self._open[key]
                try:
                    batch.outputs.set_result(version.run(signature, _merged(batch)))
                except Exception as error:
                    batch.outputs.set_exception(error)
        outputs = batch.outputs.result()
        return {name: values[start : start + task.size] for name, values in outputs.items()}


def _merged(batch: _Batch) -> Tensors:
    first, *others = batch.tasks
    if not any(caller.is_active() for caller in batch.callers):
        raise RefusedError(StatusCode.DEADLINE_EXCEEDED, "the caller has gone")
    if any(task.shapes != first.shapes for task in others):
        raise RefusedError(StatusCode.FAILED_PRECONDITION, "a batch's requests differ in shape")
    if any(task.types != first.types for task in others):
        raise RefusedError(StatusCode.INTERNAL, "a batch's requests differ in type")
    if first.fault:
        raise ValueError(first.fault)
    return {n: np.concatenate([task.arrays[n] for task in batch.tasks]) for n in first.arrays}
