"""Sending a reply from within a call, and noticing that its client has left."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import Request, Response
from starlette.types import Message, Receive, Scope, Send

from screennet.frontends.http.problems import problem_of
from screennet.service.intake import waiting_for_client
from screennet.service.refusals import Reason, RefusalError

CHUNK_BYTES = 2**18


def client_left() -> RefusalError:
    return RefusalError(Reason.CANCELLED, "the client hung up")


@asynccontextmanager
async def while_client_waits(request: Request) -> AsyncIterator[Callable[[], object]]:
    """Cancel the block if the client hangs up. Use it once the request's body has been read.

    It yields a call that ends the watch early.
    """

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        deadline.reschedule(0)

    try:
        async with asyncio.timeout(None) as deadline:
            watching = asyncio.create_task(watch())
            try:
                yield watching.cancel
            finally:
                watching.cancel()
    except TimeoutError:
        if not deadline.expired():
            raise
        raise client_left() from None


class Download(Response):
    """A reply that is made while it is sent, so that the call lasts until its last byte."""

    def __init__(self, answer: Callable[["Download"], Awaitable[None]]) -> None:
        super().__init__()
        self._answer, self._has_begun = answer, False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._send = send
        try:
            await self._answer(self)
        except RefusalError as refusal:
            # Once it has begun, the server closes the connection short of the stated length.
            if not self._has_begun:
                await problem_of(refusal)(scope, receive, send)

    async def send_file(
        self, path: Path, headers: Mapping[str, str], before_last_byte: Callable[[], object]
    ) -> None:
        self.init_headers({"Content-Length": str(path.stat().st_size), **headers})
        self._has_begun = True
        await self._write(
            {"type": "http.response.start", "status": 200, "headers": self.raw_headers}
        )
        body: Message = {"type": "http.response.body", "more_body": True}
        with path.open("rb") as file:
            part = file.read(CHUNK_BYTES)
            while following := file.read(CHUNK_BYTES):
                await self._write({**body, "body": part})
                part = following
        await self._write({**body, "body": part[:-1]})
        await self._write({**body, "body": b""})  # waits until the client has taken the rest
        before_last_byte()
        await self._write({**body, "body": part[-1:], "more_body": False})

    async def _write(self, message: Message) -> None:
        async with waiting_for_client("the client read nothing"):
            await self._send(message)
        await asyncio.sleep(0)  # the server drops what it cannot send, so let the watch have a turn
