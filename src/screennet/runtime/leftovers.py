"""Leaving no scratch folder or half-written file behind, however a process ends.

Scratch folders hold unmarked pages. There are three guards beyond the usual `finally`:

- On SIGTERM or SIGHUP, the process removes its own before it dies, unless the program that it is
  part of handles those signals itself.
- When it ends in any other way, its cleaner process removes them.
- If that was killed too, the next run removes the scratch folders whose lock is free.
"""

import atexit
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from screennet.runtime import cleaner

IS_POSIX = os.name == "posix"
PREFIX, LOCK_FILE = "screennet-", ".screennet-in-use"
# Other threads go on writing until the process is gone, and can refill a folder as it is emptied.
REMOVALS_ON_SIGNAL = 5

if IS_POSIX:
    import fcntl


class _InUse:
    """The paths that this process is working on. Its cleaner is told of each change."""

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.lock = threading.RLock()  # a signal's handler can interrupt the holder
        self._cleaner: subprocess.Popen[bytes] | None = None

    def set(self, path: str, *, is_in_use: bool) -> None:
        with self.lock:
            (self.paths.add if is_in_use else self.paths.discard)(path)
            news = [(path, is_in_use)]
            if not IS_POSIX:
                return
            with suppress(OSError):  # without a cleaner, the other guards still hold
                if not self._cleaner or self._cleaner.poll() is not None:
                    self._cleaner, news = _start_cleaner(), [(x, True) for x in self.paths]
                assert self._cleaner.stdin
                self._cleaner.stdin.write("".join(json.dumps(x) + "\n" for x in news).encode())

    def close(self) -> None:
        if self._cleaner:
            self._cleaner.communicate()

    def leave_to_parent(self) -> None:
        """After a fork, the paths and the cleaner are still the parent's."""
        if self._cleaner and self._cleaner.stdin:
            self._cleaner.stdin.close()
            self._cleaner.poll()
        self.paths, self.lock, self._cleaner = set(), threading.RLock(), None


_IN_USE = _InUse()
atexit.register(_IN_USE.close)
if IS_POSIX:
    os.register_at_fork(after_in_child=_IN_USE.leave_to_parent)


@contextmanager
def removed_afterwards(path: Path) -> Iterator[None]:
    """Remove whatever is at `path` when the block ends, or the process does."""
    name = os.path.abspath(path)
    try:
        _IN_USE.set(name, is_in_use=True)
        yield
    finally:
        cleaner.remove(name)
        _IN_USE.set(name, is_in_use=False)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Give a private folder in TMPDIR. Use this in place of `tempfile.TemporaryDirectory`."""
    folder = Path(tempfile.mkdtemp(prefix=PREFIX))
    with removed_afterwards(folder), (folder / f"{LOCK_FILE}.new").open("wb") as lock:
        if try_lock(lock.fileno()):  # it takes its name only now, so it is never seen free
            os.rename(lock.name, folder / LOCK_FILE)
        yield folder


@contextmanager
def clearing_up() -> Iterator[None]:
    """Go around a run: remove what killed runs left in TMPDIR, and be ready for a signal."""
    if IS_POSIX:
        _remove_abandoned_folders()
    taken = []
    if IS_POSIX and threading.current_thread() is threading.main_thread():
        stops = signal.SIGTERM, signal.SIGHUP
        taken = [number for number in stops if signal.getsignal(number) is signal.SIG_DFL]
    for number in taken:
        signal.signal(number, _remove_and_die)
    try:
        yield
    finally:
        for number in taken:
            if signal.getsignal(number) is _remove_and_die:
                signal.signal(number, signal.SIG_DFL)


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    """Lock an open file or folder until it is closed, if that can be done without waiting."""
    if IS_POSIX:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_NB | (fcntl.LOCK_SH if shared else fcntl.LOCK_EX))
            return True
    return False


def _remove_abandoned_folders() -> None:
    with suppress(OSError):  # a run that needs TMPDIR will say what is wrong with it
        for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
            with suppress(OSError):  # it has no lock file, so it is not a scratch folder
                if folder.lstat().st_uid == os.geteuid() and not folder.is_symlink():
                    with (folder / LOCK_FILE).open("r+b") as lock:
                        if try_lock(lock.fileno()):
                            cleaner.remove(str(folder))


def _remove_and_die(number: int, _frame: object) -> None:
    with _IN_USE.lock:
        for _ in range(REMOVALS_ON_SIGNAL):
            for path in _IN_USE.paths:
                cleaner.remove(path)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)  # a container's first process survives the signal


def _start_cleaner() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-I", "-S", cleaner.__file__],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,  # out of reach of what kills the parent's process group
    )
