"""Reading a call's stream of requests into a job."""

from collections.abc import AsyncIterator
from pathlib import Path

import grpc

from screennet.errors import UsageError
from screennet.installation.ledger.traces import Case
from screennet.marking.recipients.ids import Recipient
from screennet.runtime.protos import Message
from screennet.service.calls import Call
from screennet.service.intake import check_text_fields, page_numbers, waiting_for_client
from screennet.service.jobs import File, MarkJob, TraceJob
from screennet.tracing.hints import Hints


async def first_request(context: grpc.aio.ServicerContext) -> Message:
    request = await _next(context)
    if request is None:
        raise UsageError("no request arrived; send one before closing the stream")
    check_text_fields({field.name: x for field, x in request.ListFields() if isinstance(x, str)})
    return request


def mark_job(request: Message, call: Call) -> MarkJob:
    return MarkJob(
        file=_file(request, call.folder),
        recipient=Recipient.parse(request.recipient),
        pages=page_numbers(request.pages),
        keep_text=not request.drop_text,
        caller=call.caller,
        request_id=request.reference,
        pass_on=request.pass_on,
        notice=request.notice,
    )


def trace_job(request: Message, call: Call) -> TraceJob:
    corners = [(point.x, point.y) for point in request.corners]
    hints = Hints(request.document or None, request.page or None, corners or None)
    case = Case(
        name=request.case_name,
        examiner=request.examiner,
        note=request.note,
        run_by=call.caller,
        front_end="grpc",
    )
    return TraceJob(_file(request, call.folder), hints, case)


async def contents(context: grpc.aio.ServicerContext, first: Message) -> AsyncIterator[bytes]:
    """Yield the `content` of the first request, and of each one after it."""
    request = first
    while request is not None:
        for field, value in request.ListFields():
            if field.name != "content" and value != getattr(first, field.name):
                raise UsageError(f"`{field.name}` belongs in the first request; move it there")
        yield request.content
        request = await _next(context)


def _file(request: Message, folder: Path) -> File:
    return File(folder, request.location, request.name, request.password or None)


async def _next(context: grpc.aio.ServicerContext) -> Message | None:
    async with waiting_for_client("the stream was not closed, and nothing arrived"):
        request = await context.read()
    return None if request is grpc.aio.EOF else request
