"""Files and folders, on a disk or in S3."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from screennet.errors import ServiceError, UsageError
from screennet.storage.base import Location, Occupant, Source, printable
from screennet.storage.local import LocalLocation
from screennet.storage.strays import sidecars_among

__all__ = [
    "LocalLocation",
    "Location",
    "Occupant",
    "Source",
    "Storage",
    "find_documents",
    "find_sources",
    "printable",
]


def _default_s3() -> Any:
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError

    config = Config(connect_timeout=10, retries={"mode": "standard", "max_attempts": 4})
    try:
        return boto3.session.Session().client("s3", config=config)
    except (BotoCoreError, ValueError) as error:
        raise ServiceError(
            f"the AWS settings cannot be used: {error}; check the AWS_ variables and ~/.aws"
        ) from error


class Storage:
    """Turns what users type into locations. `connect` makes the S3 client when one is needed."""

    def __init__(self, connect: Callable[[], Any] = _default_s3) -> None:
        self._connect = connect

    @cached_property
    def _s3(self) -> Any:
        return self._connect()

    def at(self, typed: str | os.PathLike[str]) -> Location:
        text = os.fspath(typed)
        if not text:
            raise UsageError("a path is empty; give a file, a folder or s3://BUCKET/PREFIX")
        if found := re.fullmatch(r"s3://([^/]+)/?(.*?)/?", text, re.IGNORECASE | re.DOTALL):
            from screennet.storage.s3 import S3Location

            return S3Location(self._s3, found[1], found[2])
        if re.match(r"s3:/|\w\w+://", text, re.IGNORECASE):
            raise UsageError(f"{text}: give a file, a folder or s3://BUCKET/PREFIX")
        return LocalLocation(Path(os.path.expanduser(text)))


def find_sources(locations: Sequence[Location]) -> list[Source]:
    """List files, and the files below folders, in a stable order."""
    sources = [source for location in locations for source in location.files()]
    if not sources:
        names = ", ".join(location.name for location in locations)
        raise UsageError(f"no files in {names or 'an empty list'}; check the path")
    return list(dict.fromkeys(sources))


def find_documents(
    locations: Sequence[Location], recipients: Location | None
) -> tuple[list[Source], list[str]]:
    """Return the files to mark, and the names of all that is skipped beside them in folders."""
    sources: dict[Source, None] = {}
    skipped: list[str] = []
    is_the_list = _test_for(recipients)
    for location in locations:
        found = list(location.files(skipped.append))
        sidecars = sidecars_among([s.relative for s in found if s.location != location])
        for source in found:
            if source.relative in sidecars or is_the_list(source):
                skipped.append(source.name)
            else:
                sources[source] = None
    return list(sources), sorted(set(skipped) - {source.name for source in sources})


def _test_for(file: Location | None) -> Callable[[Source], bool]:
    """Make a test of whether a source is this file, which may be reached by any path or link."""
    listed = file.file() if isinstance(file, LocalLocation) else None

    def is_the_file(source: Source) -> bool:
        if listed:  # versions are compared first, as that is quick
            return source.version == listed.version and source.location.is_within(listed.location)
        return file is not None and source.location.address == file.address

    return is_the_file
