"""Reader processes, as their parent sees them: starting, asking, killing and reusing them."""

import atexit
import math
import mmap
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from screennet.documents.blame import damaged
from screennet.documents.isolation.reader_wire import receive, send
from screennet.errors import (
    DocumentError,
    ReaderKilledError,
    ServiceError,
    StalledError,
    TooLargeError,
)
from screennet.runtime.leftovers import IS_POSIX, scratch_folder
from screennet.runtime.threads import raise_if_halted

# A step's limit is on processor time, which a busy machine does not use up. It holds for the
# reader, and again for the programs that it runs. A step that only waits is stopped after this many
# times as long.
WAITING_FACTOR = 10
START_SECONDS = 60
# How often a wait looks for an interrupt. We count these ticks and do not read the clock, so that
# the time for which a run is suspended does not count as waiting.
TICK_SECONDS = 0.2
# Finding a reader's programs means listing every process, so it is done only once in so many ticks.
TICKS_PER_LISTING = 5
SOCKET_BYTES = 2**22
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


class _OverMemoryError(Exception):
    pass


class Reader:
    """A reader process. It is a new interpreter, started as a plain subprocess.

    A fork is unsafe beside threads, and `multiprocessing` would run the user's script again.
    """

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        lifeline, held = os.pipe()
        self._lifeline, self._asking = os.fdopen(held, "wb"), threading.Lock()
        self._socket.settimeout(TICK_SECONDS)
        paths = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        with theirs, os.fdopen(lifeline, "rb"):
            with suppress(OSError):
                theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SOCKET_BYTES)
            passed = theirs.fileno(), lifeline
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.reader_process", *map(str, passed)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=passed,
                env=os.environ | dict.fromkeys(_ONE_THREAD, "1") | paths,
                start_new_session=True,  # so that Poppler and LibreOffice can be killed with it
            )
        self._end: Exception | None = None
        _ALL.add(self)

    def ask(
        self, step: str, *arguments: object, seconds: float, doing: str, memory: float = math.inf
    ) -> Any:
        """Return a step's result, or raise its error.

        The step may take `seconds`, and add `memory` bytes. `doing` names it in an error.
        """
        with self._asking:
            if self._end:
                raise self._end
            try:
                reply = self._exchange((step, arguments, seconds), seconds, memory)
            except (EOFError, ConnectionError, TimeoutError, _OverMemoryError) as error:
                self.kill()
                self._end = self._cause_of_end(error, seconds, doing, memory)
                raise self._end from None
            except BaseException as error:  # an interrupt or a bug, so not the file's fault
                self.kill()
                self._end = error if isinstance(error, Exception) else CancelledError()
                raise
        if isinstance(reply, Exception):
            raise reply
        return reply

    def kill(self) -> None:
        # Even if the reader has ended, a program that it started may be running. Until it is waited
        # for, no other process can take its id.
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):  # all have ended
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self.disconnect()

    def disconnect(self) -> None:
        self._socket.close()
        self._lifeline.close()
        self._process.poll()
        _ALL.discard(self)

    def _exchange(self, request: object, seconds: float, memory: float) -> Any:
        ticks, most_resident = count(1), self._resident_bytes() + memory

        def keep_waiting() -> None:
            raise_if_halted()
            tick = next(ticks)
            used_seconds, resident = (0, 0) if tick % TICKS_PER_LISTING else self._use_by_programs()
            if used_seconds > seconds or tick * TICK_SECONDS > WAITING_FACTOR * seconds:
                raise TimeoutError
            # Watched from here, and not limited by the kernel: a parser that is refused memory may
            # go on, and draw the page with parts missing.
            if self._resident_bytes() + resident > most_resident:
                raise _OverMemoryError

        self._socket.settimeout(WAITING_FACTOR * seconds)
        send(self._socket, request)
        self._socket.settimeout(TICK_SECONDS)
        return receive(self._socket, keep_waiting)

    def _resident_bytes(self) -> int:
        """Return 0 on a system with no /proc, where memory is therefore not limited."""
        try:
            sizes = Path(f"/proc/{self._process.pid}/statm").read_text().split()
        except OSError:
            return 0
        return int(sizes[1]) * mmap.PAGESIZE

    def _use_by_programs(self) -> tuple[float, int]:
        """Return the processor time and the memory of the programs that the reader is running."""
        import psutil  # few steps last long enough to need it

        seconds, resident = 0.0, 0
        with suppress(psutil.Error):  # one has just ended
            for program in psutil.Process(self._process.pid).children(recursive=True):
                times = program.cpu_times()
                seconds += times.user + times.system
                resident += program.memory_info().rss
        return seconds, resident

    def _cause_of_end(
        self, error: Exception, seconds: float, doing: str, memory: float
    ) -> DocumentError:
        if isinstance(error, _OverMemoryError):
            return TooLargeError(
                f"{doing} took over the limit of {memory / 10**9:.1f} GB of memory; "
                "save the file anew in another program"
            )
        status = self._process.returncode
        if status == -signal.SIGPROF or isinstance(error, TimeoutError):
            return StalledError(
                f"stalled: {doing} took over the limit of {seconds:.0f} s; "
                "save the file anew in another program"
            )
        if status == -signal.SIGKILL:
            return ReaderKilledError(
                f"its reader was killed while {doing}, perhaps for memory; "
                "try again with more memory, or a lower SCREENNET_CORES"
            )
        return damaged(f"its reader crashed while {doing}, with the status {status}")


_ALL: set[Reader] = set()
_IDLE: list[Reader] = []


def start_reader_early() -> None:
    """Let one start while this process gets ready, so that the first file need not wait."""
    if IS_POSIX and not _ALL:
        _IDLE.append(Reader())


@contextmanager
def own_reader(seconds: float) -> Iterator[Reader]:
    """Lend a reader for one file. `seconds` is its limit for closing it."""
    with scratch_folder() as scratch:
        reader = _ready_reader(scratch)
        try:
            yield reader
        finally:
            try:
                reader.ask("close", seconds=seconds, doing="closing it")
                _IDLE.append(reader)
            except Exception:
                reader.kill()


def _ready_reader(scratch: os.PathLike[str]) -> Reader:
    programs = os.environ.get("PATH", os.defpath)
    while True:
        try:
            reader, is_new = _IDLE.pop(), False
        except IndexError:
            reader, is_new = Reader(), True
        try:
            reader.ask("begin", scratch, programs, seconds=START_SECONDS, doing="starting")
            return reader
        except DocumentError as error:  # an idle one leaves after a while
            if is_new:
                raise ServiceError(
                    "no file can be read, as the reader process did not start; "
                    "see its error above, and check that memory is free"
                ) from error


@atexit.register
def _kill_all() -> None:
    for reader in list(_ALL):
        reader.kill()


def _leave_to_parent() -> None:
    _IDLE.clear()
    for reader in list(_ALL):
        reader.disconnect()


if IS_POSIX:
    os.register_at_fork(after_in_child=_leave_to_parent)
