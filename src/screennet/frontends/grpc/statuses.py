"""How a call's end is told in gRPC's terms: its status code, advice on retrying, and metrics."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc
from grpc import StatusCode
from prometheus_client import Counter, Histogram

from screennet.frontends.grpc.messages import SERVICE
from screennet.service.calls import BUSY_RETRY_SECONDS, Call, Calls
from screennet.service.metrics import CALL_SECONDS
from screennet.service.refusals import Reason, RefusalError

CODES = {
    Reason.UNKNOWN_CALLER: StatusCode.UNAUTHENTICATED,
    Reason.FORBIDDEN: StatusCode.PERMISSION_DENIED,
    Reason.INVALID: StatusCode.INVALID_ARGUMENT,
    Reason.NOT_FOUND: StatusCode.NOT_FOUND,
    Reason.SOURCE_CHANGED: StatusCode.ABORTED,
    Reason.BLOCKED: StatusCode.FAILED_PRECONDITION,
    Reason.TOO_LARGE: StatusCode.RESOURCE_EXHAUSTED,
    Reason.BUSY: StatusCode.RESOURCE_EXHAUSTED,
    Reason.TIMED_OUT: StatusCode.DEADLINE_EXCEEDED,
    Reason.CANCELLED: StatusCode.CANCELLED,
    Reason.OUTAGE: StatusCode.UNAVAILABLE,
    Reason.INTERNAL: StatusCode.INTERNAL,
}
# Two reasons share RESOURCE_EXHAUSTED. This tells a client's retry policy how many milliseconds to
# wait, where -1 means that it should not try again.
_RETRY_ADVICE = {
    Reason.BUSY: (("grpc-retry-pushback-ms", str(1000 * BUSY_RETRY_SECONDS)),),
    Reason.TOO_LARGE: (("grpc-retry-pushback-ms", "-1"),),
}
# Longer details would pass clients' limit on metadata, once they are percent-encoded.
MOST_DETAILS = 600

# The names that gRPC dashboards expect.
_LABELS = "grpc_service", "grpc_method"
_HANDLED = Counter("grpc_server_handled", "Calls that have ended.", [*_LABELS, "grpc_code"])
_HANDLING = Histogram("grpc_server_handling_seconds", "Their times.", _LABELS, buckets=CALL_SECONDS)


class _Grpc:
    def status_name(self, reason: Reason | None) -> str:
        return str((CODES[reason] if reason else StatusCode.OK).name)

    def count_call(self, method: str, status: str, seconds: float) -> None:
        _HANDLED.labels(SERVICE, method, status).inc()
        _HANDLING.labels(SERVICE, method).observe(seconds)


@asynccontextmanager
async def answering(
    calls: Calls, method: str, context: grpc.aio.ServicerContext
) -> AsyncIterator[Call]:
    """Admit a call to the service, and end it with a status if it is refused."""
    token = dict(context.invocation_metadata()).get("authorization", "")
    try:
        async with calls.answering(method, token, _Grpc(), context.time_remaining()) as call:
            yield call
    except RefusalError as refusal:
        advice = _RETRY_ADVICE.get(refusal.reason, ())
        await context.abort(CODES[refusal.reason], refusal.message[:MOST_DETAILS], advice)
