"""Reading a request whose body is a file, and whose fields are in its query."""

from collections import Counter
from collections.abc import AsyncIterator
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import Header, Request
from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import ClientDisconnect

from screennet.errors import UsageError
from screennet.frontends.http.exchange import client_left
from screennet.service.calls import Call
from screennet.service.intake import check_text_fields, waiting_for_client
from screennet.service.jobs import File
from screennet.service.service import Service

# For a route's `openapi_extra`. FastAPI would read a declared body into memory.
FILE_BODY: dict[str, Any] = {
    "requestBody": {
        "description": "The file itself, and not a form. Leave it out if you give a `location`.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
# It is not in the query, since proxies log URLs.
Password = Annotated[
    str, Header(alias="ScreenNet-Password", description="Opens a protected PDF. In UTF-8.")
]


class FileQuery(BaseModel):
    # A misspelt `drop_text` or `pages` must not give away more than was meant.
    model_config = ConfigDict(extra="forbid")

    name: str = Field("", description="What the ledger is to call the file.")
    location: str = Field(
        "", description="In place of a body: an s3:// URL or a path that the operator allows."
    )


def file_of(request: Request, query: FileQuery, password: str, call: Call) -> File:
    """Check the request's text, and say where its file will be."""
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise UsageError("send the file itself as the body, not a form; with curl, --data-binary")
    try:
        fields = parse_qsl(request.scope["query_string"].decode(), True, errors="strict")
        password = password.encode("latin-1").decode()
    except UnicodeDecodeError:
        raise UsageError("the query or the password is not UTF-8; encode it as that") from None
    for name, count in Counter(name for name, _ in fields).items():
        if count > 1:
            raise UsageError(f"`{name}` is given {count} times; give it once")
    check_text_fields(dict(fields) | {"password": password})
    return File(call.folder, query.location, query.name, password or None)


async def receive_body(service: Service, request: Request, file: File) -> None:
    await service.receive(file, parts_of(request), int(request.headers.get("content-length", 0)))


async def parts_of(request: Request) -> AsyncIterator[bytes]:
    stream = request.stream()
    while True:
        try:
            async with waiting_for_client("the body was not finished, and nothing arrived"):
                part = await anext(stream, None)
        except ClientDisconnect:
            raise client_left() from None
        if part is None:
            return
        yield part
