"""How long jobs report their progress."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol


class Progress(Protocol):
    def __call__(self, working_on: str, done: float, total: int, /) -> None:
        """`done` counts files, with a fraction for those in hand."""


def silent(working_on: str, done: float, total: int, /) -> None:
    """Report nothing."""


class Tally:
    """Adds up the progress of files that are in hand together, and reports one step at a time."""

    def __init__(self, progress: Progress, total: int) -> None:
        self._progress, self._total = progress, total
        self._finished, self._shares = 0, dict[object, float]()
        self._lock = threading.Lock()

    @contextmanager
    def file(self, name: str) -> Iterator[Callable[[float], None]]:
        def advance(share: float) -> None:
            with self._lock:
                self._shares[advance] = max(share, self._shares.get(advance, 0))
                self._progress(name, self._finished + sum(self._shares.values()), self._total)

        advance(0)
        yield advance
        with self._lock:
            del self._shares[advance]
            self._finished += 1
