"""The pages of a case: opening it, its progress, its verdicts and its files."""

from functools import partial
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from screennet.errors import InstallationError, UsageError
from screennet.frontends.console.forms import FormWithFiles, SmallForm
from screennet.frontends.console.guards import REPORT_POLICY
from screennet.frontends.console.sessions import Session
from screennet.frontends.console.visits import (
    ThisCase,
    ThisVisit,
    Visit,
    not_found,
    signed_in,
    site_of,
)
from screennet.installation.cases.records import CaseRecord, GivenHints
from screennet.service.callers import TRACE
from screennet.storage import Location

CASES_AT_ONCE = 25

router = APIRouter()


@router.get("/")
async def show_new_case(visit: ThisVisit) -> Response:
    return visit.page("new_case")


@router.post("/cases")
async def open_case(visit: ThisVisit, form: FormWithFiles) -> Response:
    name, examiner = form.text("name"), form.text("examiner") or visit.session.name
    if not name:
        raise UsageError("the case has no name; give it one")
    note = form.text("note")
    case = await visit.investigations.open_case(name, examiner, note, form.uploads, visit.call)
    return await start_trace(visit, case, GivenHints(), form.password)


@router.get("/cases")
def list_cases(visit: ThisVisit, search: str = "", before: str = "") -> Response:
    investigations = visit.investigations
    found = (case for case in investigations.cases.newest_first(before) if case.matches(search))
    cases = list(islice(found, CASES_AT_ONCE + 1))
    return visit.page(
        "cases",
        cases=cases[:CASES_AT_ONCE],
        has_more=len(cases) > CASES_AT_ONCE,
        running=investigations.running,
        search=search,
        before=before,
    )


@router.get("/cases/{case_id}")
def show_case(visit: ThisVisit, case_id: str, trace: int | None = None) -> Response:
    # In this order, a trace that ends meanwhile is never taken for one that was cut off.
    running = visit.investigations.running(case_id)
    if not (case := visit.investigations.cases.get(case_id)):
        raise not_found("case")
    if trace is not None and not 1 <= trace <= len(case.attempts):
        raise not_found("trace")
    number = trace or len(case.attempts)
    return visit.page("case", case=case, number=number, running=running)


@router.get("/cases/{case_id}/progress")
async def show_progress(
    request: Request, case_id: str, session: Annotated[Session, Depends(signed_in)]
) -> Response:
    """Pages ask for this every second. It reads only memory, and is no call to the service."""
    site = site_of(request)
    for running in site.investigations.running(case_id).values():
        return site.page("progress", session, headway=running.headway)
    return Response(status_code=204)


@router.post("/cases/{case_id}/leaks")
async def add_leaks(visit: ThisVisit, case: ThisCase, form: FormWithFiles) -> Response:
    case = await visit.investigations.add_leaks(case, form.uploads, visit.call)
    return await start_trace(visit, case, GivenHints(), form.password)


@router.post("/cases/{case_id}/stop")
async def stop_trace(visit: ThisVisit, case: ThisCase, _: SmallForm) -> Response:
    await visit.investigations.stop_traces(case.id)
    return visit.go_to("cases", case.id)


@router.get("/cases/{case_id}/erase")
async def ask_to_erase(visit: ThisVisit, case: ThisCase) -> Response:
    return visit.page("erase", case=case)


@router.post("/cases/{case_id}/erase")
async def erase(visit: ThisVisit, case: ThisCase, _: SmallForm) -> Response:
    await visit.investigations.erase(case, visit.call)
    return visit.go_to("cases", case.id)


@router.get("/cases/{case_id}/previews/{preview_id}")
def send_preview(visit: ThisVisit, case: ThisCase, preview_id: str) -> Response:
    if not (preview := case.preview(preview_id)):
        raise not_found("picture")
    content = _read(case, visit.investigations.cases.preview(case.id, preview))
    return Response(content, media_type="image/jpeg")


@router.get("/cases/{case_id}/reports/{number}")
def send_report(visit: ThisVisit, case: ThisCase, number: int, save: bool = False) -> Response:
    outcome = case.attempts[number - 1].outcome if 1 <= number <= len(case.attempts) else None
    if not (outcome and outcome.has_report):
        raise not_found("report")
    name = f"report-{case.id}-{number}.html"
    headers = {
        "Content-Security-Policy": REPORT_POLICY,
        "Content-Disposition": f'{"attachment" if save else "inline"}; filename="{name}"',
    }
    content = _read(case, visit.investigations.cases.report(case.id, number))
    return Response(content, headers=headers, media_type="text/html")


async def start_trace(
    visit: Visit, case: CaseRecord, hints: GivenHints, password: str | None
) -> Response:
    admit = partial(visit.site.admit, TRACE, visit.session.authorization)
    await visit.investigations.start_trace(case, hints, password, visit.call, admit)
    return visit.go_to("cases", case.id)


def _read(case: CaseRecord, location: Location) -> bytes:
    if case.erasure:
        raise not_found("file any more")
    try:
        return location.read()
    except FileNotFoundError:
        raise InstallationError(f"{location.name} is missing; restore it from a backup") from None
