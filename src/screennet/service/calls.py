"""What every call goes through: its token, the limits, a folder, and a line in the log."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from screennet.runtime.leftovers import scratch_folder
from screennet.service.callers import Callers
from screennet.service.refusals import Reason, RefusalError, refusal_of

# How long a caller that was refused as `BUSY` should be told to wait.
BUSY_RETRY_SECONDS = 1
# A client ends its own call at its deadline, up to this long before the server would.
DEADLINE_SLACK_SECONDS = 0.1


class Transport(Protocol):
    """What the service needs to know of the protocol that a call came by."""

    def status_name(self, reason: Reason | None) -> str:
        """Name the status that the caller sees. There is no reason if the call succeeded."""

    def count_call(self, method: str, status: str, seconds: float) -> None:
        """Add a call that has ended to the protocol's own metrics."""


@dataclass
class Call:
    caller: str = "-"
    folder: Path = field(init=False)
    """For the call's files. It is deleted when the call ends."""
    summary: str = ""
    """For the log."""

    def note_request_id(self, request_id: str) -> None:
        """Put the caller's own id for its request in the log, however the call ends."""
        self.summary = f"reference={request_id!r}" if request_id else ""


class Calls:
    """All the front ends of one service share this, and so they share its limits."""

    def __init__(
        self, callers: Callers, most: int, seconds: float, log: Callable[[str], None]
    ) -> None:
        self._callers, self._most, self._seconds = callers, most, seconds
        self._log = log
        self.in_progress = 0

    @asynccontextmanager
    async def answering(
        self,
        method: str,
        authorization: str,
        transport: Transport,
        seconds_left: float | None,
        *,
        right: str | None = None,
    ) -> AsyncIterator[Call]:
        """Admit a call, and log how it ends. Every error comes out as a `RefusalError`.

        `seconds_left` is the time to the client's own deadline, if it has set one. `right` is the
        method that the caller must be allowed, if that is not `method` itself.
        """
        start, call, reason = time.monotonic(), Call(), None
        try:
            caller = self._callers.identify(authorization)
            call.caller = caller.name
            caller.check(right or method)
            async with self._admitted() as call.folder:
                yield call
        except asyncio.CancelledError:
            taken = time.monotonic() - start
            is_late = seconds_left is not None and taken > seconds_left - DEADLINE_SLACK_SECONDS
            reason = Reason.TIMED_OUT if is_late else Reason.CANCELLED
            raise
        except Exception as error:
            refusal = refusal_of(error)
            reason = refusal.reason
            call.summary = f"{call.summary} {refusal.cause or refusal.message}".strip()
            raise refusal from None
        finally:
            seconds, status = time.monotonic() - start, transport.status_name(reason)
            transport.count_call(method, status, seconds)
            now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
            line = f"{now} {method} {call.caller} {status} {seconds:.2f}s {call.summary}"
            self._log(line.strip())

    @asynccontextmanager
    async def _admitted(self) -> AsyncIterator[Path]:
        if self.in_progress >= self._most:
            message = f"the service is at its limit of {self._most} calls at once; try again"
            raise RefusalError(Reason.BUSY, message)
        too_long = (
            f"the call took over the service's limit of {self._seconds:g} s; "
            "ask for fewer pages, or have its operator raise --max-seconds"
        )
        self.in_progress += 1
        try:
            with scratch_folder() as folder:
                async with within(self._seconds, too_long):
                    yield folder
        finally:
            self.in_progress -= 1


@asynccontextmanager
async def within(seconds: float, message: str) -> AsyncIterator[None]:
    """Refuse the call with `message` if the block takes longer."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise RefusalError(Reason.TIMED_OUT, message) from None
