"""Reading a form, within the service's limits."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import FormParser, MultiPartException, MultiPartParser

from screennet.errors import TooLargeError, UsageError
from screennet.frontends.console.sessions import Session, is_same
from screennet.frontends.console.visits import ThisVisit
from screennet.frontends.http.uploads import parts_of
from screennet.service.intake import check_text_fields
from screennet.service.investigating.uploads import MOST_FILES, Upload
from screennet.service.refusals import Reason, RefusalError

# For all of a form but its files.
MOST_FORM_BYTES = 64_000
MOST_FIELDS = 30


@dataclass(frozen=True)
class Form:
    fields: dict[str, str]
    uploads: list[Upload]

    def text(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    @property
    def password(self) -> str | None:
        return self.fields.get("password") or None

    def check_token(self, session: Session) -> None:
        if not is_same(self.text("form_token"), session.form_token):
            message = "that form is out of date; go back, reload the page, and try again"
            raise RefusalError(Reason.FORBIDDEN, message)


async def read_small_form(request: Request) -> Form:
    """Read a form that has no files."""

    def check_size(size: int) -> None:
        if size > MOST_FORM_BYTES:
            raise TooLargeError("the form is too long; shorten what you typed")

    return _form_of(await FormParser(request.headers, _limited(request, check_size)).parse())


async def _small_form(visit: ThisVisit) -> Form:
    form = await read_small_form(visit.request)
    form.check_token(visit.session)
    return form


async def _form_with_files(visit: ThisVisit) -> AsyncIterator[Form]:
    """Its files count together against the service's limit for one file."""
    most_bytes = visit.site.service.limits.most_bytes

    def check_size(size: int) -> None:
        if size > most_bytes + MOST_FORM_BYTES:
            raise TooLargeError(
                f"the files are over the limit of {most_bytes // 10**6} MB together; "
                "add them a few at a time, or cut a video to the part that shows the page"
            )

    async with _multipart(visit.request, check_size) as form:
        form.check_token(visit.session)
        yield form


SmallForm = Annotated[Form, Depends(_small_form)]
FormWithFiles = Annotated[Form, Depends(_form_with_files)]


@asynccontextmanager
async def _multipart(request: Request, check_size: Callable[[int], None]) -> AsyncIterator[Form]:
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        raise UsageError("no file was sent; use the console's own form")
    parser = MultiPartParser(
        request.headers,
        _limited(request, check_size),
        max_files=MOST_FILES,
        max_fields=MOST_FIELDS,
        max_part_size=MOST_FORM_BYTES,
    )
    try:
        data = await parser.parse()
    except (MultiPartException, ValueError) as error:
        cause = str(error).partition(".")[0].lower()
        advice = f"send it again, with at most {MOST_FILES} files"
        raise UsageError(f"the form could not be read ({cause}); {advice}") from None
    try:
        yield _form_of(data)
    finally:
        await data.close()


async def _limited(
    request: Request, check_size: Callable[[int], None]
) -> AsyncGenerator[bytes, None]:
    check_size(int(request.headers.get("content-length", 0)))
    size = 0
    async for part in parts_of(request):
        check_size(size := size + len(part))
        yield part


def _form_of(data: FormData) -> Form:
    items = data.multi_items()
    fields = {name: text.replace("\r\n", "\n") for name, text in items if isinstance(text, str)}
    # Only the note has lines.
    check_text_fields(fields | {"note": " ".join(fields.get("note", "").split())})
    files = [file for _, file in items if isinstance(file, UploadFile)]
    # A browser sends a file with no name when none was chosen.
    return Form(fields, [Upload(file.filename, file.file) for file in files if file.filename])
