"""`POST /v1/views`."""

from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from screennet.documents.base import Note
from screennet.errors import TooLargeError, UsageError
from screennet.frontends.http.exchange import while_client_waits
from screennet.frontends.http.iiif.addresses import view_url
from screennet.frontends.http.iiif.descriptions import manifest_url, page_url
from screennet.frontends.http.problems import NEEDS_TOKEN, answering, described_problems
from screennet.frontends.http.uploads import parts_of
from screennet.marking.recipients.ids import Recipient
from screennet.service.callers import MARK
from screennet.service.intake import check_text_fields, typed_page_numbers
from screennet.service.jobs import File, MarkJob
from screennet.service.service import Service
from screennet.service.views.views import DEFAULT_SECONDS, MOST_SECONDS, Views

MOST_BODY_BYTES = 64_000
# For the fields that the ticket holds, and so every URL.
MOST_TICKET_LETTERS = 200


class ViewRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    location: str = Field(min_length=1, description="A file within a place that `--allow` names.")
    recipient: str = Field(description="An id that is never given to another person.")
    pages: str = Field(
        "", max_length=MOST_TICKET_LETTERS, description="Those to show.", examples=["1,3-5"]
    )
    seconds: int = Field(DEFAULT_SECONDS, ge=1, le=MOST_SECONDS, description="Until it expires.")
    reference: str = Field("", description="Your own id for this view. It is recorded.")
    password: str = Field("", max_length=MOST_TICKET_LETTERS, description="A protected PDF's.")
    pass_on: bool = Field(False, description="Marks a copy that came back.")
    notice: str = Field("", description="Printed on each page, with the recipient and the date.")


class ViewUrls(BaseModel):
    """They need no token. Give them only to the recipient."""

    manifest: str = Field(description="A IIIF Presentation 3 manifest.")
    pages: list[str] = Field(description="A IIIF image's base URL for each page.")
    expires_at: datetime
    warnings: list[Note] = Field(description="What the copy does not keep, as far as is known yet.")


def router(service: Service, views: Views, public_url: str | None) -> APIRouter:
    routes = APIRouter(dependencies=[NEEDS_TOKEN], responses=described_problems())
    # FastAPI would read a body of any size, and before its sender is known.
    content = {"application/json": {"schema": ViewRequest.model_json_schema()}}

    @routes.post("/v1/views", openapi_extra={"requestBody": {"required": True, "content": content}})
    async def open_view(request: Request, response: Response) -> ViewUrls:
        """Record a recipient's view of a document, and give its URLs for a IIIF viewer."""
        async with answering(service.calls, MARK, request) as call:
            asked = await _read_body(request)
            check_text_fields({name: text for name, text in asked if isinstance(text, str)})
            call.note_request_id(asked.reference)
            job = MarkJob(
                file=File(call.folder, asked.location, "", asked.password or None),
                recipient=Recipient.parse(asked.recipient),
                pages=typed_page_numbers(asked.pages),
                keep_text=True,
                caller=call.caller,
                request_id=asked.reference,
                pass_on=asked.pass_on,
                notice=asked.notice,
            )
            async with while_client_waits(request):
                ticket, view, notes = await views.open(job, asked.seconds)
            call.summary = f"{call.summary} view={view.ticket.publication_id}".strip()
        response.headers["Cache-Control"] = "no-store"
        url = view_url(public_url, request, ticket)
        return ViewUrls(
            manifest=manifest_url(url),
            pages=[page_url(url, number) for number in view.numbers],
            expires_at=datetime.fromtimestamp(view.ticket.expires_at, UTC),
            warnings=list(notes),
        )

    return routes


async def _read_body(request: Request) -> ViewRequest:
    body = b""
    async for part in parts_of(request):
        if len(body := body + part) > MOST_BODY_BYTES:
            raise TooLargeError("the body is too large; give a `location`, not the file")
    try:
        return ViewRequest.model_validate_json(body)
    except ValidationError as error:  # its text would quote the password
        causes = (f"{(*cause['loc'], 'the body')[0]!r}: {cause['msg']}" for cause in error.errors())
        raise UsageError("; ".join(causes)) from None
