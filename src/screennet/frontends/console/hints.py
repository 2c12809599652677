"""Helping a trace along: choosing its document, then its page, then that page's corners."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from screennet.errors import UsageError
from screennet.frontends.console.cases import start_trace
from screennet.frontends.console.forms import Form, SmallForm
from screennet.frontends.console.paging import MOST_NUMBER, Screenful, Skip
from screennet.frontends.console.visits import ThisCase, ThisVisit, Visit, not_found
from screennet.installation.cases.records import CaseRecord, GivenHints
from screennet.installation.ledger.lookup import ListedDocument
from screennet.runtime.spans import spans
from screennet.service.investigating.pictures import thumbnail_of
from screennet.tracing.hints import Hints

THUMBNAILS_AT_ONCE = 24

router = APIRouter()


@router.get("/cases/{case_id}/document")
def choose_document(visit: ThisVisit, case: ThisCase, search: str = "", skip: Skip = 0) -> Response:
    found = visit.lookup.documents(search, skip, THUMBNAILS_AT_ONCE + 1)
    documents = Screenful.of(found, skip, THUMBNAILS_AT_ONCE)
    return visit.page("choose_document", case=case, documents=documents, search=search)


@router.get("/cases/{case_id}/page")
def choose_page(visit: ThisVisit, case: ThisCase, document: str, skip: Skip = 0) -> Response:
    chosen = _document(visit, document, None)
    pages = Screenful.of(visit.lookup.page_numbers(document)[skip:], skip, THUMBNAILS_AT_ONCE)
    return visit.page("choose_page", case=case, document=chosen, pages=pages)


@router.get("/cases/{case_id}/corners")
def place_corners(
    visit: ThisVisit,
    case: ThisCase,
    document: str = "",
    page: Annotated[int | None, Query(ge=1, le=MOST_NUMBER)] = None,
    image: str = "",
) -> Response:
    chosen = _document(visit, document, page) if document else None
    preview = case.preview(image) or next(iter(case.previews), None)
    if not preview or case.erasure:
        raise UsageError("this case has no image to place corners on; add a photo of the leak")
    # They start where they were last put on this image, or else a little inside its own.
    earlier = [one.hints.corners for one in case.attempts if one.hints.preview == preview]
    inside = (0.15, 0.15), (0.85, 0.15), (0.85, 0.85), (0.15, 0.85)
    corners = (
        earlier[-1] if earlier else [(x * preview.width, y * preview.height) for x, y in inside]
    )
    return visit.page(
        "corners", case=case, document=chosen, page=page, preview=preview, corners=corners
    )


@router.post("/cases/{case_id}/traces")
async def trace_again(visit: ThisVisit, case: ThisCase, form: SmallForm) -> Response:
    hints = await asyncio.to_thread(_hints_in, form, visit, case)
    return await start_trace(visit, case, hints, form.password)


@router.get("/thumbnails/{document}/{page}")
def send_thumbnail(
    visit: ThisVisit,
    document: Annotated[str, Path(pattern="^[0-9a-f]{64}$")],
    page: Annotated[int, Path(ge=1, le=MOST_NUMBER)],
) -> Response:
    if not (thumbnail := thumbnail_of(visit.investigations.records, document, page)):
        raise not_found("page")
    return Response(thumbnail, media_type="image/jpeg")


def _document(visit: Visit, document: str, page: int | None) -> ListedDocument:
    if not (listed := visit.lookup.document(document)):
        raise not_found("document")
    if page is not None and page not in (numbers := visit.lookup.page_numbers(document)):
        raise UsageError(f"that document has no page {page}; choose among pages {spans(numbers)}")
    return listed


def _hints_in(form: Form, visit: Visit, case: CaseRecord) -> GivenHints:
    preview, corners = case.preview(form.text("image")), None
    try:
        page = int(form.text("page")) if form.text("page") else None
        if preview:
            corners = tuple((float(form.text(f"x{n}")), float(form.text(f"y{n}"))) for n in "1234")
    except ValueError:
        raise UsageError("the page and each corner must be numbers; correct them") from None
    document = _document(visit, form.text("document"), page) if form.text("document") else None
    try:
        Hints(corners=corners)
    except UsageError:
        raise UsageError(
            "those four corners do not outline a page; put one on each of the page's corners"
        ) from None
    return GivenHints(
        document=document.id if document else None,
        document_name=document.name if document else "",
        page=page if document else None,
        preview=preview,
        corners=corners,
    )
