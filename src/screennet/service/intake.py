"""The checks on what a caller sends, and saving its file."""

import re
import unicodedata
from collections.abc import AsyncIterable, Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager

from screennet.documents.base import MAX_PAGES
from screennet.errors import UsageError
from screennet.service.calls import within
from screennet.service.jobs import File

MOST_TEXT_BYTES = 2000
# A client that has stopped sending or reading must not keep its place for long.
IDLE_SECONDS = 60
# A password is never shown, a recipient's id is tidied before it is, and a note has lines.
_MAY_HAVE_CONTROLS = ("password", "recipient", "note")


def check_text_fields(fields: Mapping[str, str]) -> None:
    """`fields` has a request's text, by the names that the caller knows."""
    for name, text in fields.items():
        if len(text.encode()) > MOST_TEXT_BYTES:
            raise UsageError(f"`{name}` is over {MOST_TEXT_BYTES} bytes long; shorten it")
        has_control = any(unicodedata.category(letter) == "Cc" for letter in text)
        if has_control and name not in _MAY_HAVE_CONTROLS:
            raise UsageError(f"`{name}` has a control character; remove it")
    if fields.get("location") and fields.get("name"):
        raise UsageError("a file at a `location` is known by that, and takes no `name`; omit it")


def page_numbers(asked: Iterable[int]) -> tuple[int, ...]:
    pages = tuple(sorted(set(asked)))
    if pages and pages[0] < 1:
        raise UsageError("pages count from 1; give no pages to get them all")
    return pages


def typed_page_numbers(typed: str) -> tuple[int, ...]:
    """Read text like `1, 3-5`."""
    pages: set[int] = set()
    for span in typed.split(",") if typed.strip() else ():
        found = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:-\s*([0-9]{1,9})\s*)?", span)
        if not found or int(found[2] or found[1]) < int(found[1]):
            raise UsageError(f"`pages` has {span!r}; give numbers and rising ranges, as in 1,3-5")
        first, last = int(found[1]), int(found[2] or found[1])
        if last > MAX_PAGES:
            raise UsageError(f"`pages` has {last}, and no document may have over {MAX_PAGES}")
        pages.update(range(first, last + 1))
    return page_numbers(pages)


async def save_upload(
    file: File, parts: AsyncIterable[bytes], stated_size: int, check_bytes: Callable[[int], None]
) -> None:
    """Write a file's parts to its `upload`. `stated_size` is 0 if the caller gave none."""
    check_bytes(stated_size)
    size = 0
    with file.upload.open("wb") as upload:
        async for part in parts:
            if part and file.location:
                raise UsageError("give `content` or a `location`, not both")
            check_bytes(size := size + len(part))
            upload.write(part)
    if file.location:
        return
    if not size:
        raise UsageError("the file is empty: give its `content`, or a `location`")
    if stated_size not in (0, size):
        raise UsageError(f"`size` is {stated_size} bytes, and {size} arrived; send the file again")


def waiting_for_client(what_stopped: str) -> AbstractAsyncContextManager[None]:
    """Limit one wait for the client to send or to read."""
    return within(IDLE_SECONDS, f"{what_stopped} for {IDLE_SECONDS:g} s; call again")
