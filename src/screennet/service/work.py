"""What a job is, and what it has while a worker runs it."""

import threading
from dataclasses import dataclass
from enum import Enum, auto
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from screennet.installation.opening import Installation
from screennet.service.refusals import Reason, RefusalError

if TYPE_CHECKING:
    from screennet.service.handlers import Handlers

_Answer = TypeVar("_Answer", covariant=True)


class Job(Protocol[_Answer]):
    """A job and its answer are pickled, so both are small. Anything large goes in a file."""

    @property
    def folder(self) -> Path:
        """The job's own. Its scratch files go there, so that even a kill leaves none behind."""

    @property
    def is_long(self) -> bool:
        """Whether it is known to take more than a few seconds. Those never get the last worker."""

    def run(self, work: "Work") -> _Answer:
        """Do the job, in a worker. An error reaches the server as a `RefusalError`."""


class Signal(Enum):
    READY = auto()
    """From a worker: it has no job."""
    TURNS_LONG = auto()
    """From a worker: its job is longer than was known. It waits for one of the next two."""
    GO_ON = auto()
    UNWANTED = auto()
    """From the server, at any time during a job."""


@dataclass(frozen=True)
class Progress:
    news: object


class Work:
    """One job in a worker. Any of the job's threads may call these methods."""

    def __init__(
        self, installation: Installation, handlers: "Handlers", server: Connection, *, is_long: bool
    ) -> None:
        self.installation, self.handlers = installation, handlers
        """The installation is as the worker opened it: `refreshed` gives today's keys."""
        self.is_long = is_long
        self.has_added_pages = False
        """If the job sets this, the worker updates the page index after it has answered."""
        self._server, self._talking, self._is_wanted = server, threading.Lock(), True

    def check_wanted(self) -> None:
        """Raise if the call has ended. A worker that does not notice in time is replaced."""
        with self._talking:
            if not self._is_wanted or self._server.poll():
                raise RefusalError(Reason.CANCELLED, "the call has ended")

    def report(self, news: object) -> None:
        """Pass anything small to the `on_progress` that the job was given to the pool with."""
        with self._talking:
            self._server.send(Progress(news))

    def turn_long(self) -> None:
        """Say that the job will take long after all.

        If long jobs already have their share of the workers, this raises, and the job later starts
        again from its beginning. So call it before the job records anything.
        """
        with self._talking:
            if self._is_wanted and not self.is_long:
                self._server.send(Signal.TURNS_LONG)
                self.is_long = self._is_wanted = self._server.recv() is Signal.GO_ON
        self.check_wanted()
