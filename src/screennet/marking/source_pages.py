"""The pixels of a source, for the commands that cannot go on without it."""

from collections.abc import Generator
from contextlib import closing
from itertools import islice

from screennet.documents.isolation.document import open_isolated
from screennet.errors import DocumentError, UsageError
from screennet.imaging.arrays import Pixels
from screennet.settings import Settings
from screennet.storage import Source


def pages_of(source: Source) -> Generator[Pixels, None, None]:
    seconds = Settings.read().stall_seconds
    try:
        with source.fetch() as path, open_isolated(path, seconds, for_copies=False) as document:
            for page in document.pages():
                yield page.pixels
    except DocumentError as error:
        raise UsageError(f"{source.name}: {error}") from error


def page_of(source: Source, number: int = 1) -> Pixels:
    with closing(pages_of(source)) as pages:
        for page in islice(pages, number - 1, None):
            return page
    raise UsageError(f"{source.name}: there is no page {number}; choose a page that it has")
