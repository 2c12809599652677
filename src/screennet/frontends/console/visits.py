"""One request by someone who is signed in. It is a call to the service, like any other."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse

from screennet.errors import UsageError
from screennet.frontends.console.rendering import render
from screennet.frontends.console.sessions import OneTimeLinks, Session, Sessions
from screennet.frontends.http.problems import HTTP
from screennet.installation.cases.records import CaseRecord
from screennet.installation.ledger.lookup import Lookup
from screennet.service.callers import TRACE
from screennet.service.calls import Call
from screennet.service.intake import check_text_fields
from screennet.service.investigating.investigations import Investigations
from screennet.service.refusals import Reason, RefusalError
from screennet.service.service import Service

CONSOLE = "Console"
"""What the log and the metrics call a request for a page."""


class SignedOutError(Exception):
    """The request has no live session."""


@dataclass(frozen=True)
class Site:
    """What all the console's routes share."""

    service: Service
    investigations: Investigations
    prefix: str
    """The path below which it is served."""
    links: OneTimeLinks | None
    """Without these, people sign in with a token."""
    sessions: Sessions = field(default_factory=Sessions)

    def url(self, *steps: object, **query: object) -> str:
        given = urlencode({name: value for name, value in query.items() if value})
        return f"{self.prefix}/{'/'.join(map(str, steps))}{'?' * bool(given)}{given}"

    def admit(self, method: str, authorization: str) -> AbstractAsyncContextManager[Call]:
        return self.service.calls.answering(method, authorization, HTTP, None, right=TRACE)

    def page(
        self, template: str, session: Session | None, status: int = 200, **values: Any
    ) -> HTMLResponse:
        most_bytes = self.service.limits.most_bytes
        shared = {"url": self.url, "session": session, "most_bytes": most_bytes}
        return HTMLResponse(render(template, shared | values), status)


@dataclass(frozen=True)
class Visit:
    site: Site
    request: Request
    session: Session
    call: Call

    @property
    def investigations(self) -> Investigations:
        return self.site.investigations

    @property
    def lookup(self) -> Lookup:
        return self.investigations.records.ledger.lookup

    def page(self, template: str, **values: Any) -> HTMLResponse:
        return self.site.page(template, self.session, **values)

    def go_to(self, *steps: object) -> RedirectResponse:
        return RedirectResponse(self.site.url(*steps), 303)


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of one machine."""
    return f"screennet-console-{request.url.port or ''}"


def session_of(request: Request) -> Session | None:
    return site_of(request).sessions.find(request.cookies.get(cookie_name(request), ""))


async def signed_in(request: Request) -> Session:
    if not (session := session_of(request)):
        raise SignedOutError
    return session


def path_of(request: Request) -> str:
    """Return the request's path below the console's, as it was sent, with its query."""
    path = request.scope["raw_path"].decode("latin-1").removeprefix(site_of(request).prefix)
    query = request.scope["query_string"].decode("latin-1")
    return f"{path}?{query}" if query else str(path)


async def _visit(
    request: Request, session: Annotated[Session, Depends(signed_in)]
) -> AsyncIterator[Visit]:
    site = site_of(request)
    async with site.admit(CONSOLE, session.authorization) as call:
        call.summary = f"{request.method} {path_of(request)}"
        check_text_fields({"search": " ".join(request.query_params.values())})
        try:
            yield Visit(site, request, session, call)
        except RequestValidationError:
            raise UsageError("that address is not complete; go back, and try again") from None


ThisVisit = Annotated[Visit, Depends(_visit)]


def not_found(what: str) -> RefusalError:
    return RefusalError(Reason.NOT_FOUND, f"there is no such {what}; check the address")


def _case(visit: ThisVisit, case_id: str) -> CaseRecord:
    if not (case := visit.investigations.cases.get(case_id)):
        raise not_found("case")
    return case


ThisCase = Annotated[CaseRecord, Depends(_case)]
