"""Reading a call's stream of requests into a job."""

import unicodedata
from pathlib import Path

import grpc

from screennet.errors import UsageError
from screennet.frontends.grpc.calls import within
from screennet.frontends.grpc.messages import Message
from screennet.marking.recipients.ids import Recipient
from screennet.service.jobs import File, MarkJob, Policy, TraceJob
from screennet.tracing.hints import Hints

MOST_TEXT_BYTES = 2000
# A client that has stopped sending or reading must not keep its place for long.
IDLE_SECONDS = 60


async def first_request(context: grpc.aio.ServicerContext) -> Message:
    request = await _next(context)
    if request is None:
        raise UsageError("no request arrived")
    for field, value in request.ListFields():
        if isinstance(value, str):
            if len(value.encode()) > MOST_TEXT_BYTES:
                raise UsageError(f"`{field.name}` is over {MOST_TEXT_BYTES} bytes long")
            is_shown = field.name not in ("password", "recipient")  # an id is tidied instead
            if is_shown and any(unicodedata.category(letter) == "Cc" for letter in value):
                raise UsageError(f"`{field.name}` has a control character")
    if request.location and request.name:
        raise UsageError("a file at a `location` is known by that, and takes no `name`")
    return request


def mark_job(request: Message, folder: Path, caller: str) -> MarkJob:
    recipient, pages = Recipient.parse(request.recipient), tuple(sorted(set(request.pages)))
    if 0 in pages:
        raise UsageError("pages count from 1")
    file = _file(request, folder)
    keep_text = not request.drop_text
    return MarkJob(file, recipient, pages, keep_text, caller, request.reference, request.pass_on)


def trace_job(request: Message, folder: Path) -> TraceJob:
    corners = [(point.x, point.y) for point in request.corners]
    hints = Hints(request.document or None, request.page or None, corners or None)
    return TraceJob(_file(request, folder), hints)


async def receive(
    context: grpc.aio.ServicerContext, first: Message, file: File, policy: Policy
) -> None:
    """Read the rest of the stream, and write its content to the file's `upload`."""
    policy.check_bytes(first.size)
    request, size = first, 0
    with file.upload.open("wb") as upload:
        while request is not None:
            for field, value in request.ListFields():
                if field.name != "content" and value != getattr(first, field.name):
                    raise UsageError(f"`{field.name}` belongs in the first request")
            content = request.content
            if content and file.location:
                raise UsageError("give `content` or a `location`, not both")
            policy.check_bytes(size := size + len(content))
            upload.write(content)
            request = await _next(context)
    if not (size or file.location):
        raise UsageError("the file is empty: give its `content`, or a `location`")
    if first.size not in (0, size) and not file.location:
        raise UsageError(f"`size` is {first.size} bytes, and {size} arrived")


def _file(request: Message, folder: Path) -> File:
    return File(folder, request.location, request.name, request.password or None)


async def _next(context: grpc.aio.ServicerContext) -> Message | None:
    async with within(IDLE_SECONDS, "the stream was not closed, and nothing arrived for"):
        request = await context.read()
    return None if request is grpc.aio.EOF else request
