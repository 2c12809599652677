"""What every call goes through: its token, the limits, its status, and a line in the log."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import grpc
from grpc import StatusCode

from screennet.frontends.grpc.messages import SERVICE
from screennet.runtime.leftovers import scratch_folder
from screennet.service import metrics
from screennet.service.callers import Callers
from screennet.service.refusals import RefusalError, refusal_of

BUSY_RETRY_SECONDS = 1
# Longer details would pass clients' limit on metadata, once they are percent-encoded.
MOST_DETAILS = 600


@dataclass
class Call:
    caller: str = "-"
    folder: Path = field(init=False)
    summary: str = ""
    """For the log."""


class Calls:
    def __init__(
        self, callers: Callers, most: int, seconds: float, log: Callable[[str], None]
    ) -> None:
        self._callers, self._most, self._seconds = callers, most, seconds
        self._log = log
        self.in_hand = 0

    @asynccontextmanager
    async def answering(
        self, method: str, context: grpc.aio.ServicerContext
    ) -> AsyncIterator[Call]:
        start, call, code = time.monotonic(), Call(), StatusCode.OK
        left, refusal = context.time_remaining(), None
        try:
            caller = self._callers.identify(context.invocation_metadata())
            call.caller = caller.name
            caller.check(method)
            async with self._admitted() as call.folder:
                yield call
        except asyncio.CancelledError:
            # A client ends its own call at its deadline, a moment before the server would.
            is_late = left is not None and time.monotonic() - start > left - 0.1
            code = StatusCode.DEADLINE_EXCEEDED if is_late else StatusCode.CANCELLED
            raise
        except Exception as error:
            refusal = refusal_of(error)
            code, call.summary = refusal.code, f"{call.summary} {refusal.cause or refusal.message}"
        finally:
            seconds, now = time.monotonic() - start, f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
            metrics.count_call(SERVICE, method, code, seconds)
            line = f"{now} {method} {call.caller} {code.name} {seconds:.2f}s {call.summary.strip()}"
            self._log(line.strip())
        if refusal:
            await context.abort(code, refusal.message[:MOST_DETAILS], _advice_on(refusal))

    @asynccontextmanager
    async def _admitted(self) -> AsyncIterator[Path]:
        if self.in_hand >= self._most:
            message = f"the service is at its limit of {self._most} calls at once; try again"
            raise RefusalError(StatusCode.RESOURCE_EXHAUSTED, message, "", BUSY_RETRY_SECONDS)
        self.in_hand += 1
        try:
            with scratch_folder() as folder:
                async with within(self._seconds, "the call took over the service's limit of"):
                    yield folder
        finally:
            self.in_hand -= 1


@asynccontextmanager
async def within(seconds: float, what: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise RefusalError(StatusCode.DEADLINE_EXCEEDED, f"{what} {seconds:g} s") from None


def _advice_on(refusal: RefusalError) -> tuple[tuple[str, str], ...]:
    """Tell a client's retry policy which of the two kinds of limit it met. -1 means never."""
    if refusal.code is not StatusCode.RESOURCE_EXHAUSTED:
        return ()
    wait = -1 if refusal.retry_in is None else round(1000 * refusal.retry_in)
    return (("grpc-retry-pushback-ms", str(wait)),)
