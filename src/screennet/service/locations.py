"""The files that callers may name."""

import os
from collections.abc import Sequence
from pathlib import Path

from screennet.errors import DocumentError, UsageError
from screennet.service.refusals import Reason, RefusalError
from screennet.storage import LocalLocation, Location, Source, Storage


def allowed_folder(typed: str, storage: Storage) -> str:
    folder = storage.at(typed)
    if isinstance(folder, LocalLocation) and not folder.path.is_dir():
        raise UsageError(f"--allow {folder.name}: there is no such folder; create it first")
    return folder.address


def source_at(typed: str, allowed: Sequence[str], store: Location, storage: Storage) -> Source:
    """A caller who may not read a location does not learn whether it exists."""
    if not (os.path.isabs(typed) or typed.lower().startswith("s3://")):
        raise UsageError("a location must start with s3://, or be an absolute path")
    if {".", ".."} & set(typed.split("/")):
        raise UsageError('a location cannot have "." or ".." in it; give its full path')
    location = storage.at(typed)
    if isinstance(location, LocalLocation):  # so that the file checked is the file read
        location = LocalLocation(Path(os.path.realpath(location.path)))
    is_allowed = any(location.is_within(storage.at(folder)) for folder in allowed)
    if not is_allowed or location.is_within(store):
        message = (
            f"{typed} is not within a location that the service's --allow names; "
            "send the file's content instead"
        )
        raise RefusalError(Reason.FORBIDDEN, message)
    source = location.file()
    if source is None:
        raise RefusalError(Reason.NOT_FOUND, f"there is no file at {typed}; check its path")
    if not source.version:
        raise DocumentError(source.problem)
    return source
