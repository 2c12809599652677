"""`POST /v1/traces`."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from screennet.frontends.http.exchange import while_client_waits
from screennet.frontends.http.problems import NEEDS_TOKEN, answering, described_problems
from screennet.frontends.http.uploads import FILE_BODY, FileQuery, Password, file_of, receive_body
from screennet.installation.ledger.traces import Case
from screennet.service.callers import TRACE
from screennet.service.jobs import TraceJob
from screennet.service.service import Service
from screennet.tracing.hints import Hints, parse_corners
from screennet.tracing.verdict import Verdict


class TraceQuery(FileQuery):
    document: str = Field("", description="A hint: its name in the ledger, or its hash.")
    page: int | None = Field(None, ge=1, lt=2**31, description="A hint: that document's page.")
    corners: str = Field(
        "", description="A hint: the page's corners, in the leak's pixels, as `x,y x,y x,y x,y`."
    )
    case: str = Field("", description="The case's name. It is recorded with the trace.")
    examiner: str = Field("", description="Likewise: who examines it.")
    note: str = Field("", description="Likewise: the examiner's note.")


def router(service: Service) -> APIRouter:
    routes = APIRouter(dependencies=[NEEDS_TOKEN], responses=described_problems())

    @routes.post("/v1/traces", openapi_extra=FILE_BODY)
    async def trace_leak(
        request: Request,
        response: Response,
        query: Annotated[TraceQuery, Query()],
        password: Password = "",
    ) -> Verdict:
        """Name the copy that a leak came from. This needs the right to trace."""
        response.headers["Cache-Control"] = "no-store"
        async with answering(service.calls, TRACE, request) as call:
            file = file_of(request, query, password, call)
            corners = parse_corners(query.corners) if query.corners else None
            case = Case(
                name=query.case,
                examiner=query.examiner,
                note=query.note,
                run_by=call.caller,
                front_end="http",
            )
            job = TraceJob(file, Hints(query.document or None, query.page, corners), case)
            await receive_body(service, request, file)
            async with while_client_waits(request):
                return await service.trace(job, call)

    return routes
