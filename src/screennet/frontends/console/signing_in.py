"""Signing in, by a token or a one-time link, and signing out."""

import re
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from screennet.frontends.console.forms import read_small_form
from screennet.frontends.console.guards import host_name
from screennet.frontends.console.sessions import Session
from screennet.frontends.console.visits import CONSOLE, cookie_name, session_of, signed_in, site_of
from screennet.runtime.listener import Listener
from screennet.service.refusals import Reason, RefusalError

_PROBLEMS = {
    Reason.UNKNOWN_CALLER: "That token is not known. Check it, or ask whoever runs ScreenNet.",
    Reason.FORBIDDEN: "That token may mark documents, but may not trace leaks.",
}

router = APIRouter()


def sign_in_page(request: Request, then: str = "/", problem: str = "") -> Response:
    site = site_of(request)
    if site.links:
        site.links.offer()
    by_link = site.links is not None
    return site.page("sign_in", None, 403, by_link=by_link, then=then, problem=problem)


@router.post("/sign-in")
async def sign_in_with_token(request: Request) -> Response:
    form = await read_small_form(request)
    then = form.text("then")
    if site_of(request).links:
        return sign_in_page(request)
    try:
        return await _start_session(request, f"Bearer {form.text('token')}", then)
    except RefusalError as refusal:
        if refusal.reason not in _PROBLEMS:
            raise
        return sign_in_page(request, then, _PROBLEMS[refusal.reason])


@router.get("/enter/{secret}")
async def sign_in_with_link(request: Request, secret: str) -> Response:
    site = site_of(request)
    if site.links and (authorization := site.links.redeem(secret)):
        return await _start_session(request, authorization, "/")
    if session_of(request):
        return RedirectResponse(site.url(), 303)
    return sign_in_page(request, problem="That link has been used already, or is too old.")


@router.post("/sign-out")
async def sign_out(request: Request, session: Annotated[Session, Depends(signed_in)]) -> Response:
    """It is no call to the service, so it works while that is busy."""
    (await read_small_form(request)).check_token(session)
    site = site_of(request)
    site.sessions.end(request.cookies[cookie_name(request)])
    response = RedirectResponse(site.url(), 303)
    response.delete_cookie(cookie_name(request), path=site.prefix)
    return response


async def _start_session(request: Request, authorization: str, then: str) -> Response:
    site = site_of(request)
    async with site.admit(CONSOLE, authorization) as call:
        call.summary = "signed in"
        site.sessions.end(request.cookies.get(cookie_name(request), ""))
        cookie = site.sessions.start(call.caller, authorization)
    is_own_page = re.fullmatch(r"/[\w/-]*(\?[!-~]*)?", then, re.ASCII)
    response = RedirectResponse(site.prefix + (then if is_own_page else "/"), 303)
    is_local = Listener(host_name(request.headers["host"])).is_loopback
    response.set_cookie(
        cookie_name(request),
        cookie,
        path=site.prefix,
        secure=request.url.scheme == "https" or not is_local,
        httponly=True,
        samesite="lax",  # so that a link to a case works from a mail. No GET changes anything.
    )
    return response
