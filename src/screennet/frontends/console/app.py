"""The console's routes, behind its guards, and the pages that say why a request failed."""

from collections.abc import Collection
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from screennet.errors import ScreenNetError
from screennet.frontends.console import cases, hints, records, signing_in
from screennet.frontends.console.guards import Guarded
from screennet.frontends.console.sessions import OneTimeLinks
from screennet.frontends.console.visits import SignedOutError, Site, path_of, session_of
from screennet.frontends.http.problems import STATUSES
from screennet.installation.opening import Records
from screennet.runtime.listener import Listener
from screennet.service.investigating.investigations import Investigations
from screennet.service.refusals import RefusalError, refusal_of
from screennet.service.service import Service


class Console:
    """A `FrontEnd` that adds its pages to an HTTP server's."""

    def __init__(
        self,
        server: FastAPI,
        service: Service,
        installation: Records,
        listener: Listener,
        *,
        prefix: str = "/console",
        other_hosts: Collection[str] = (),
        links: OneTimeLinks | None = None,
    ) -> None:
        """`other_hosts` are the names under which a proxy serves it."""
        self._site = Site(service, Investigations(service, installation), prefix, links)
        server.mount(prefix, Guarded(_build_app(self._site), listener, other_hosts))

    async def start(self) -> None:
        pass

    async def report_health(self, is_well: bool) -> None:
        pass

    async def stop(self) -> None:
        await self._site.investigations.close()


def _build_app(site: Site) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.site = site
    for part in (signing_in, cases, hints, records):
        app.include_router(part.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))

    @app.exception_handler(SignedOutError)
    async def signed_out(request: Request, _: SignedOutError) -> Response:
        if request.method == "GET":
            return signing_in.sign_in_page(request, then=path_of(request))
        return signing_in.sign_in_page(request, problem="Your session has ended. Sign in again.")

    @app.exception_handler(RefusalError)
    @app.exception_handler(ScreenNetError)
    async def refused(request: Request, error: Exception) -> Response:
        refusal = refusal_of(error)
        status = STATUSES[refusal.reason]
        return site.page("problem", session_of(request), status, message=refusal.message)

    @app.exception_handler(HTTPException)
    async def not_routed(request: Request, error: HTTPException) -> Response:
        message = "there is no such page; check the address"
        return site.page("problem", session_of(request), error.status_code, message=message)

    return app
