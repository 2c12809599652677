"""How a call's end is told in HTTP's terms: its status, a problem in JSON, and metrics."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from prometheus_client import Counter, Histogram
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from screennet.service.calls import BUSY_RETRY_SECONDS, Call, Calls
from screennet.service.metrics import CALL_SECONDS
from screennet.service.refusals import Reason, RefusalError

MEDIA_TYPE = "application/problem+json"
STATUSES = {
    Reason.UNKNOWN_CALLER: 401,
    Reason.FORBIDDEN: 403,
    Reason.INVALID: 422,
    Reason.NOT_FOUND: 404,
    Reason.SOURCE_CHANGED: 409,
    Reason.BLOCKED: 409,
    Reason.TOO_LARGE: 413,
    Reason.BUSY: 429,
    Reason.TIMED_OUT: 504,
    Reason.CANCELLED: 499,  # nginx's code for a client that left. Only the log and metrics see it.
    Reason.OUTAGE: 503,
    Reason.INTERNAL: 500,
}
_RETRY = {"Retry-After": str(BUSY_RETRY_SECONDS)}
# A reply has Retry-After if, and only if, the same request may work later.
_HEADERS = {
    Reason.UNKNOWN_CALLER: {"WWW-Authenticate": "Bearer"},
    Reason.SOURCE_CHANGED: _RETRY,
    Reason.BUSY: _RETRY,
    Reason.OUTAGE: _RETRY,
}

# This only puts the token in a route's description. `answering` checks it.
NEEDS_TOKEN = Security(HTTPBearer(scheme_name="token", auto_error=False))

_HANDLED = Counter("screennet_http_calls", "HTTP calls that have ended.", ["call", "status"])
_HANDLING = Histogram("screennet_http_call_seconds", "Their times.", ["call"], buckets=CALL_SECONDS)


class Problem(BaseModel):
    """Why a request failed, in the form of RFC 9457."""

    title: str = Field(description="The status, in words.")
    status: int
    detail: str = Field(description="The cause and the next step, for a person to read.")


class _Http:
    def status_name(self, reason: Reason | None) -> str:
        return str(STATUSES[reason] if reason else 200)

    def count_call(self, method: str, status: str, seconds: float) -> None:
        _HANDLED.labels(method, status).inc()
        _HANDLING.labels(method).observe(seconds)


HTTP = _Http()


def answering(calls: Calls, method: str, request: Request) -> AbstractAsyncContextManager[Call]:
    """Admit a call to the service. Every error in the block comes out as a `RefusalError`."""
    return calls.answering(method, request.headers.get("authorization", ""), HTTP, None)


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    title = "Client Closed Request" if status == 499 else HTTPStatus(status).phrase
    content = Problem(title=title, status=status, detail=detail).model_dump()
    return JSONResponse(
        content, status, {"Cache-Control": "no-store", **(headers or {})}, MEDIA_TYPE
    )


def problem_of(refusal: RefusalError) -> JSONResponse:
    return problem(STATUSES[refusal.reason], refusal.message, _HEADERS.get(refusal.reason))


def described_problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`. With no statuses given, it has all that a call can end with."""
    content = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    every = sorted(set(STATUSES.values()) - {STATUSES[Reason.CANCELLED]})
    return {s: {"description": HTTPStatus(s).phrase, "content": content} for s in statuses or every}


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(RefusalError)
    async def refused(_: Request, refusal: RefusalError) -> JSONResponse:
        return problem_of(refusal)

    @app.exception_handler(HTTPException)
    async def not_routed(_: Request, error: HTTPException) -> JSONResponse:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        causes = (f"{cause['loc'][-1]!r}: {cause['msg']}" for cause in error.errors())
        return problem(STATUSES[Reason.INVALID], "; ".join(causes))

    @app.exception_handler(Exception)
    async def failed(_: Request, __: Exception) -> JSONResponse:
        return problem(500, "the request failed on a bug in ScreenNet; its log has the cause")
