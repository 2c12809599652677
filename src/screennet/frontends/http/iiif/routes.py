"""What a browser asks of a view. Its URL's ticket stands in for a token."""

import asyncio
import gzip
import json
import re
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from screennet.frontends.http.exchange import Download
from screennet.frontends.http.iiif import descriptions, opening
from screennet.frontends.http.iiif.addresses import PREFIX, view_url
from screennet.frontends.http.iiif.images import image_of
from screennet.frontends.http.iiif.parameters import MEDIA_TYPES, ImageRequest, ParameterError
from screennet.frontends.http.problems import HTTP, described_problems, problem, problem_of
from screennet.runtime.leftovers import scratch_folder
from screennet.service.refusals import RefusalError
from screennet.service.service import Service
from screennet.service.views.pyramid import TILE_PX
from screennet.service.views.sharing import Turns
from screennet.service.views.views import View, Views, no_such_page

# An image that is cut from more pixels is made apart, so as not to hold up small ones, and then
# waits for its client in a file, not in memory.
LARGE_PIXELS = 4_000_000
LARGE_AT_ONCE, LARGE_PER_VIEW = 16, 2
# Longer JSON is compressed. A long manifest shrinks fifty times.
MOST_PLAIN_BYTES = 10_000

# A viewer on any site may read a view, since no cookie or token goes with its requests.
_ALWAYS = {
    "Access-Control-Allow-Origin": "*",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_PREFLIGHT = {"Access-Control-Allow-Methods": "GET, HEAD", "Access-Control-Allow-Headers": "*"}
_JSON: dict[str, Any] = {"application/json": {}, "application/ld+json": {}}
_IMAGES: dict[str, Any] = {media_type: {} for media_type in MEDIA_TYPES.values()}
_PAGE = re.compile("[1-9][0-9]{0,8}")

_Answer = Callable[[Request, View], Awaitable[Response]]


def router(service: Service, views: Views, public_url: str | None) -> APIRouter:
    routes, viewer = APIRouter(), _Viewer(views, public_url, service.capacity.cores)
    routes.include_router(opening.router(service, views, public_url))

    def add(path: str, name: str, answer: _Answer, replies: dict[int | str, Any]) -> None:
        async def endpoint(request: Request) -> Response:
            return await _respond(views, name, answer, request)

        path = f"{PREFIX}/{{ticket}}/{path}"
        # Described here and not in the signature, as checking them twice would slow each tile.
        parameters = [
            {"name": part, "in": "path", "required": True, "schema": {"type": "string"}}
            for part in re.findall(r"{(\w+)}", path)
        ]
        routes.get(
            path,
            name=answer.__name__,
            description=answer.__doc__,
            status_code=int(min(replies)),
            response_class=Response,
            responses=replies | described_problems(400, 403, 404, 409, 500, 501, 503, 504),
            openapi_extra={"parameters": parameters},
        )(endpoint)
        routes.head(path, include_in_schema=False)(endpoint)
        routes.options(path, include_in_schema=False)(_allow_any_site)

    add(
        "{page}/{region}/{size}/{rotation}/{file}",
        "Image",
        viewer.image,
        {200: {"content": _IMAGES}},
    )
    add("{page}/info.json", "ImageInfo", viewer.image_information, {200: {"content": _JSON}})
    add("manifest.json", "Manifest", viewer.manifest, {200: {"content": _JSON}})
    add("{page}", "ImageInfo", viewer.image_base, {303: {"description": "To `info.json`."}})
    return routes


async def _allow_any_site() -> Response:
    return Response(status_code=HTTPStatus.NO_CONTENT, headers=_ALWAYS | _PREFLIGHT)


async def _respond(views: Views, name: str, answer: _Answer, request: Request) -> Response:
    """These requests are counted and not logged: they are many, and their URLs are secrets."""
    start = time.monotonic()
    try:
        response = await answer(request, await views.find(request.path_params["ticket"]))
    except RefusalError as refusal:
        response = problem_of(refusal)
        response.headers.update(_ALWAYS)
    except ParameterError as error:
        response = problem(int(error.status), str(error), _ALWAYS)
    HTTP.count_call(name, str(response.status_code), time.monotonic() - start)
    return response


class _Viewer:
    def __init__(self, views: Views, public_url: str | None, cores: int) -> None:
        self._views, self._public_url = views, public_url
        self._for_small, self._for_large = ThreadPoolExecutor(cores), ThreadPoolExecutor(1)
        self._large_turns = Turns(LARGE_AT_ONCE, LARGE_PER_VIEW)

    async def manifest(self, request: Request, view: View) -> Response:
        """The view's pages, as a IIIF Presentation 3 manifest."""
        shapes = await self._views.shapes(view, request.is_disconnected)

        def describe() -> Response:
            return _as_json(descriptions.manifest(self._url(request), view, shapes), request, view)

        return await asyncio.to_thread(describe)

    async def image_base(self, request: Request, view: View) -> Response:
        """A page's base URL, which leads to its description."""
        url = descriptions.page_url(self._url(request), _page_number(request, view))
        return RedirectResponse(f"{url}/info.json", HTTPStatus.SEE_OTHER, _headers(view))

    async def image_information(self, request: Request, view: View) -> Response:
        """A page's size and tiles, as the IIIF Image API 3 describes them."""
        number = _page_number(request, view)
        page = await self._views.page(view, number, request.is_disconnected)
        url = descriptions.page_url(self._url(request), number)
        return _as_json(descriptions.image_information(url, page), request, view)

    async def image(self, request: Request, view: View) -> Response:
        """A part of the reader's marked page, by IIIF's rules. `file` is like `default.jpg`."""
        number, parts = _page_number(request, view), request.path_params
        quality, _, suffix = parts["file"].partition(".")
        asked = ImageRequest(parts["region"], parts["size"], parts["rotation"], quality, suffix)
        page = await self._views.page(view, number, request.is_disconnected)
        box = asked.box_within(page.size)
        size = asked.size_of(box)
        await self._views.record_shown(view, number)
        part = page.part(box, size)
        make = partial(image_of, part, size, asked)
        headers = _headers(view) | {"Content-Type": MEDIA_TYPES[asked.format]}
        pixels = part.shape[0] * part.shape[1]
        if pixels <= TILE_PX**2 and asked.format == "jpg" and asked.quality != "bitonal":
            return Response(make(), headers=headers)  # under a millisecond: a thread adds a third
        if pixels > LARGE_PIXELS:
            return Download(partial(self._send_large, request, view, make, headers))
        image = await asyncio.get_running_loop().run_in_executor(self._for_small, make)
        return Response(image, headers=headers)

    async def _send_large(
        self,
        request: Request,
        view: View,
        make: Callable[[], bytes],
        headers: dict[str, str],
        download: Download,
    ) -> None:
        async with self._large_turns.taken(view.ticket.publication_id):
            if await request.is_disconnected():
                return
            with scratch_folder() as folder:
                path, loop = folder / "image", asyncio.get_running_loop()
                await loop.run_in_executor(self._for_large, lambda: path.write_bytes(make()))
                await download.send_file(path, headers, lambda: None)

    def _url(self, request: Request) -> str:
        return view_url(self._public_url, request, request.path_params["ticket"])


def _page_number(request: Request, view: View) -> int:
    typed = request.path_params["page"]
    if not _PAGE.fullmatch(typed) or int(typed) not in view.numbers:
        raise no_such_page()
    return int(typed)


def _headers(view: View) -> dict[str, str]:
    """The reader's own browser may keep a reply while the view lasts, and no shared cache may."""
    seconds = max(0, int(view.ticket.expires_at - time.time()))
    return _ALWAYS | {"Cache-Control": f"private, max-age={seconds}, no-transform"}


def _as_json(description: dict[str, Any], request: Request, view: View) -> Response:
    accepted = request.headers.get("accept", "")
    is_plain = "application/json" in accepted and "application/ld+json" not in accepted
    linked = f'application/ld+json;profile="{description["@context"]}"'
    content = json.dumps(description, separators=(",", ":")).encode()
    headers = _headers(view) | {"Vary": "Accept, Accept-Encoding"}
    if len(content) > MOST_PLAIN_BYTES and "gzip" in request.headers.get("accept-encoding", ""):
        content, headers["Content-Encoding"] = gzip.compress(content, 1), "gzip"
    return Response(content, headers=headers, media_type="application/json" if is_plain else linked)
