"""Mark and Trace."""

from dataclasses import asdict
from functools import partial

import grpc

from screennet.frontends.grpc.messages import (
    SERVICE,
    MarkRequest,
    MarkResponse,
    TraceRequest,
    TraceResponse,
)
from screennet.frontends.grpc.requests import contents, first_request, mark_job, trace_job
from screennet.frontends.grpc.statuses import answering
from screennet.runtime.protos import Message
from screennet.service.callers import MARK, TRACE
from screennet.service.intake import waiting_for_client
from screennet.service.jobs import Recorded
from screennet.service.service import Service

# Well within the 4 MiB that clients take, and a multiple of 3, so that the parts' base64 joins up.
CHUNK_BYTES = 3 * 2**18


class Methods:
    def __init__(self, service: Service) -> None:
        self._service = service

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
        async with answering(self._service.calls, MARK, context) as call:
            request = await first_request(context)
            call.note_request_id(request.reference)
            job = mark_job(request, call)
            await self._service.receive(job.file, contents(context, request), request.size)
            await self._service.mark(job, partial(_send_copy, context, job.file.name_of_copy))

    async def _trace(self, _: object, context: grpc.aio.ServicerContext) -> Message:
        async with answering(self._service.calls, TRACE, context) as call:
            request = await first_request(context)
            job = trace_job(request, call)
            await self._service.receive(job.file, contents(context, request), request.size)
            verdict = await self._service.trace(job, call)
            return TraceResponse(
                verdict=f"VERDICT_{verdict.verdict.upper().replace('-', '_')}",
                pages=map(asdict, verdict.pages),
                recipients=map(asdict, verdict.recipients),
                step=verdict.step,
                reason=verdict.reason,
            )


async def _send_copy(context: grpc.aio.ServicerContext, name: str, recorded: Recorded) -> None:
    description = {
        "name": name,
        "sha256": recorded.sha256,
        "size": recorded.path.stat().st_size,
        "document_sha256": recorded.document,
        "warnings": [asdict(note) for note in recorded.notes],
    }
    await _send(context, MarkResponse(copy=description))
    with recorded.path.open("rb") as copy:
        for content in iter(partial(copy.read, CHUNK_BYTES), b""):
            await _send(context, MarkResponse(content=content))


async def _send(context: grpc.aio.ServicerContext, response: Message) -> None:
    async with waiting_for_client("the client read nothing"):
        await context.write(response)
