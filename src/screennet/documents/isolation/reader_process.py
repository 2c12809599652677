"""The process in which files are parsed, one at a time. `readers.py` is the other side.

Each request on its socket is a step, and gets one reply: a value or an error.
"""

import fcntl
import os
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from screennet.documents import Page, open_document
from screennet.documents.base import Note
from screennet.documents.isolation.reader_wire import receive, send
from screennet.documents.pillow_settings import configure_pillow
from screennet.documents.reuse import Reusable, reusable_of
from screennet.errors import Fault, cause_of, fault_of
from screennet.runtime.allocator import reuse_freed_memory

# A program that has finished marking gets its memory back after this long.
IDLE_SECONDS = 300

_PARENT_IS_DONE = EOFError, ConnectionError, TimeoutError


class Steps:
    def __init__(self) -> None:
        self._opened = ExitStack()
        self.is_idle = True

    def begin(self, scratch: Path, programs: str) -> None:
        tempfile.tempdir, os.environ["PATH"], self.is_idle = str(scratch), programs, False

    def open(self, path: Path, options: dict[str, Any]) -> tuple[object, ...]:
        document = self._opened.enter_context(open_document(path, **options))
        self._document, self._notes_sent = document, 0
        self._pages: Iterator[Page] = document.pages()
        return document.renderer, document.numbers, document.most_pixels, self._new_notes()

    def next_page(self) -> tuple[Page | None, list[Note]]:
        return next(self._pages, None), self._new_notes()

    def shapes(self) -> list[tuple[float, float]]:
        return self._document.shapes()

    def assemble(self, packed: list[Path], copy: Path) -> None:
        self._document.assemble(packed, copy)

    def reusable(self) -> Reusable:
        return reusable_of(self._document)

    def close(self) -> None:
        self._opened.close()

    def _new_notes(self) -> list[Note]:
        new = self._document.notes[self._notes_sent :]
        self._notes_sent += len(new)
        return new


def main(connection: int, lifeline: int) -> None:
    _die_with_parent(lifeline)
    reuse_freed_memory()
    configure_pillow()
    steps = Steps()
    with socket.socket(fileno=connection) as parent, suppress(*_PARENT_IS_DONE):
        while True:
            parent.settimeout(IDLE_SECONDS if steps.is_idle else None)
            step, arguments, seconds = receive(parent)
            # The kernel ends the process, so it does not matter where a parser is stuck.
            signal.setitimer(signal.ITIMER_PROF, seconds)
            try:
                send(parent, getattr(steps, step)(*arguments))
            except Exception as error:
                send(parent, _as_sent(error))
            if step == "close":
                steps = Steps()


def _as_sent(error: Exception) -> Exception:
    """The parent may be unable to rebuild an unknown type of error, and gets no traceback."""
    if fault_of(error) is not Fault.BUG:
        return error
    bug = RuntimeError(cause_of(error))
    bug.add_note("In the reader process:\n" + "".join(traceback.format_exception(error)))
    return bug


def _die_with_parent(lifeline: int) -> None:
    """Have the kernel signal this process, and its programs, when the pipe's other end closes."""
    # A service manager signals every process, and the parent may want to finish its work first.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    for number in (signal.SIGPROF, signal.SIGIO):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
