"""`POST /v1/copies`."""

import json
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import PurePosixPath
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from screennet.documents.base import Note
from screennet.frontends.http.exchange import Download, while_client_waits
from screennet.frontends.http.problems import NEEDS_TOKEN, answering, described_problems
from screennet.frontends.http.uploads import FILE_BODY, FileQuery, Password, file_of, receive_body
from screennet.marking.recipients.ids import Recipient
from screennet.service.callers import MARK
from screennet.service.intake import typed_page_numbers
from screennet.service.jobs import MarkJob, Recorded
from screennet.service.service import Service

# By default nginx allows 4 kB for all of a reply's headers.
MOST_WARNING_BYTES = 2000

_HEADERS = {
    "Content-Disposition": "What to call the copy. An Office file's name gains `.pdf`.",
    "Repr-Digest": "The copy's SHA-256, as RFC 9530 writes it.",
    "ScreenNet-Document": "The original's SHA-256, by which the ledger knows the document.",
    "ScreenNet-Warnings": "A JSON list of `page` and `message`: what the copy does not keep.",
}
_COPY: dict[str, Any] = {
    "description": "The copy, in the document's own format. An Office file's copy is a PDF.",
    "content": {"application/pdf": {}, "image/*": {}},
    "headers": {n: {"description": d, "schema": {"type": "string"}} for n, d in _HEADERS.items()},
}


class CopyQuery(FileQuery):
    recipient: str = Field(description="An id that is never given to another person.")
    pages: str = Field("", description="The pages to keep, from 1.", examples=["1,3-5"])
    reference: str = Field("", description="Your own id for this delivery. It is recorded.")
    drop_text: bool = Field(False, description="Leaves out a PDF's searchable text.")
    pass_on: bool = Field(False, description="Marks a copy that came back.")
    notice: str = Field("", description="Printed on each page, with the recipient and the date.")


def router(service: Service) -> APIRouter:
    routes = APIRouter(dependencies=[NEEDS_TOKEN], responses=described_problems())

    @routes.post(
        "/v1/copies", response_class=Response, responses={200: _COPY}, openapi_extra=FILE_BODY
    )
    async def make_copy(
        request: Request, query: Annotated[CopyQuery, Query()], password: Password = ""
    ) -> Response:
        """Make a recipient's copy of a document, record the delivery, and then send the copy."""

        async def answer(download: Download) -> None:
            async with answering(service.calls, MARK, request) as call:
                file = file_of(request, query, password, call)
                call.note_request_id(query.reference)
                job = MarkJob(
                    file=file,
                    recipient=Recipient.parse(query.recipient),
                    pages=typed_page_numbers(query.pages),
                    keep_text=not query.drop_text,
                    caller=call.caller,
                    request_id=query.reference,
                    pass_on=query.pass_on,
                    notice=query.notice,
                )
                await receive_body(service, request, file)
                async with while_client_waits(request) as stop_watching:

                    async def send(copy: Recorded) -> None:
                        # A client may hang up as soon as it has every byte.
                        headers = _headers(file.name_of_copy, copy)
                        await download.send_file(copy.path, headers, stop_watching)

                    await service.mark(job, send)

        return Download(answer)

    return routes


def _headers(name: str, copy: Recorded) -> dict[str, str]:
    file_name = quote(PurePosixPath(name.replace("\\", "/")).name, safe="")
    return {
        "Content-Type": copy.media_type,
        "Content-Disposition": f"attachment; filename*=UTF-8''{file_name}"
        if name
        else "attachment",
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
        "Repr-Digest": f"sha-256=:{b64encode(bytes.fromhex(copy.sha256)).decode()}:",
        "ScreenNet-Document": copy.document,
        "ScreenNet-Warnings": _warnings(copy.notes),
    }


def _warnings(notes: Sequence[Note]) -> str:
    """List as many as fit in a header, and then count the rest."""
    listed: list[dict[str, Any]] = []
    for count, note in enumerate(notes):
        if len(json.dumps([*listed, asdict(note)])) > MOST_WARNING_BYTES:
            listed.append({"page": None, "message": f"and {len(notes) - count} more"})
            break
        listed.append(asdict(note))
    return json.dumps(listed)
