"""Finding, starting and stopping servers."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).parents[1]
HOST = "127.0.0.1"
START_SECONDS = 180
STOP_SECONDS = 15

Found = TypeVar("Found")


class StackError(Exception):
    """A server is missing or did not start."""


def find(program: str) -> str | None:
    """Look on the PATH, then where Debian keeps servers, then where `make services` installs."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    ours = [ROOT / ".tools" / name for name in ("services/bin", "redis/bin", "pgbouncer")]
    folders = [os.environ["PATH"], *debian, "/usr/sbin", *ours]
    return shutil.which(program, path=os.pathsep.join(map(str, folders)))


def need(program: str) -> str:
    if path := find(program):
        return path
    raise StackError(f"{program} is not installed; `make services` installs it")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def wait_for(
    what: str, look: Callable[[], Found | None], seconds: float = START_SECONDS, every: float = 0.2
) -> Found:
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise StackError(f"gave up waiting for {what}")
        time.sleep(every)
    return found


def run(command: Sequence[str | Path], env: Mapping[str, str], user: str | None = None) -> str:
    done = subprocess.run(
        command, env=os.environ | env, user=user, cwd="/", capture_output=True, text=True
    )
    if done.returncode:
        raise StackError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


class Process:
    """A server and its children. It can be stopped and started again."""

    def __init__(
        self,
        command: Sequence[str | Path],
        log: Path,
        *,
        port: int | None = None,
        env: Mapping[str, str] | None = None,
        user: str | None = None,
        stop_signal: signal.Signals = signal.SIGTERM,
    ) -> None:
        self.log, self.port = log, port
        self._command, self._env, self._user = command, env or {}, user
        self._stop_signal = stop_signal
        self._running: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int | None:
        return self._running.pid if self._running else None

    def start(self) -> None:
        if self.port and is_listening(self.port):
            raise StackError(f"port {self.port}, for {self.log.stem}, is taken")
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._running = subprocess.Popen(
                self._command,
                env=os.environ | self._env,
                user=self._user,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def check(self) -> None:
        if self._running is None or self._running.poll() is not None:
            raise StackError(f"{self.log.stem} has stopped:\n{self.log.read_text()[-2000:]}")

    def wait(self, is_ready: Callable[[], object] = lambda: True) -> None:
        def look() -> object:
            self.check()
            return (self.port is None or is_listening(self.port)) and is_ready()

        wait_for(self.log.stem, look)

    def stop(self) -> None:
        if self._running:
            self._running.send_signal(self._stop_signal)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._running.wait(STOP_SECONDS)
            self.kill()

    def kill(self) -> None:
        if self._running:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._running.pid, signal.SIGKILL)
            self._running.wait()
            self._running = None


Server = TypeVar("Server", bound=Process)


@contextlib.contextmanager
def started(process: Server) -> Iterator[Server]:
    try:
        process.start()
        process.wait()
        yield process
    finally:
        process.stop()
