"""Mark and Trace."""

import asyncio
from collections.abc import Callable
from dataclasses import asdict
from functools import partial

import grpc

from screennet.frontends.grpc.calls import Calls, within
from screennet.frontends.grpc.intake import (
    IDLE_SECONDS,
    first_request,
    mark_job,
    receive,
    trace_job,
)
from screennet.frontends.grpc.messages import (
    SERVICE,
    MarkRequest,
    MarkResponse,
    Message,
    TraceRequest,
    TraceResponse,
)
from screennet.service import metrics
from screennet.service.callers import MARK, TRACE
from screennet.service.jobs import Policy, Recorded
from screennet.service.pool import Pool
from screennet.tracing.verdict import Verdict

# Well within the 4 MiB that clients take, and a multiple of 3, so that the parts' base64 joins up.
CHUNK_BYTES = 3 * 2**18


class Methods:
    def __init__(
        self, calls: Calls, pool: Pool, policy: Policy, confirm: Callable[[int], None]
    ) -> None:
        self._calls, self._pool, self._policy, self._confirm = calls, pool, policy, confirm

    def handler(self) -> grpc.GenericRpcHandler:
        methods = {
            MARK: grpc.stream_stream_rpc_method_handler(
                self._mark, MarkRequest.FromString, MarkResponse.SerializeToString
            ),
            TRACE: grpc.stream_unary_rpc_method_handler(
                self._trace, TraceRequest.FromString, TraceResponse.SerializeToString
            ),
        }
        return grpc.method_handlers_generic_handler(SERVICE, methods)

    async def _mark(self, _: object, context: grpc.aio.ServicerContext) -> None:
        async with self._calls.answering(MARK, context) as call:
            request = await first_request(context)
            call.summary = f"reference={request.reference!r}" if request.reference else ""
            job = mark_job(request, call.folder, call.caller)
            await receive(context, request, job.file, self._policy)
            recorded: Recorded = await self._pool.run(job)
            metrics.PAGES.inc(recorded.pages)
            await _send(context, MarkResponse(copy=_described(recorded)))
            with recorded.path.open("rb") as copy:
                for content in iter(partial(copy.read, CHUNK_BYTES), b""):
                    await _send(context, MarkResponse(content=content))
            await asyncio.to_thread(self._confirm, recorded.publication_id)

    async def _trace(self, _: object, context: grpc.aio.ServicerContext) -> Message:
        async with self._calls.answering(TRACE, context) as call:
            request = await first_request(context)
            job = trace_job(request, call.folder)
            await receive(context, request, job.file, self._policy)
            verdict: Verdict = await self._pool.run(job)
            call.summary = verdict.verdict
            metrics.VERDICTS.labels(verdict.verdict).inc()
            return TraceResponse(
                verdict=f"VERDICT_{verdict.verdict.upper().replace('-', '_')}",
                pages=map(asdict, verdict.pages),
                recipients=map(asdict, verdict.recipients),
                step=verdict.step,
                reason=verdict.reason,
            )


def _described(recorded: Recorded) -> dict[str, object]:
    return {
        "sha256": recorded.sha256,
        "size": recorded.path.stat().st_size,
        "document_sha256": recorded.document,
        "warnings": [asdict(note) for note in recorded.notes],
    }


async def _send(context: grpc.aio.ServicerContext, response: Message) -> None:
    async with within(IDLE_SECONDS, "the client read nothing for"):
        await context.write(response)
