"""Copies whose recipient, pairing or document was removed: finding them, and deleting them."""

import logging
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Literal

from screennet.errors import DocumentError, SourceChangedError, UsageError
from screennet.installation.ledger.bulk_progress import BulkProgress, DeliveredFile, short_hash
from screennet.installation.opening import Installation
from screennet.installation.private_store import FETCHED_AT_ONCE
from screennet.installation.run_files import Run
from screennet.marking.destination import path_of_copy
from screennet.marking.publishing import lock_name
from screennet.marking.recipients.ids import Recipient
from screennet.runtime.digests import digest_file
from screennet.storage import Location, Source

Cause = Literal["document", "recipient", "pairing"]
Fate = Literal["withdrawn", "replaced", "kept"]

# The name of the batch that withdraws, within its plan's folder. Every plan writes its list.
REMOVED = "removed"

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Removed:
    source: str
    recipient: str
    path: str
    sha256: str
    cause: Cause
    key: Sequence[str]
    """Its delivery in the ledger: the job's id, the recipient's, and the file's hash."""


def find_removed(
    files: Iterator[DeliveredFile],
    folder: Location,
    out: Location,
    listed: Mapping[str, Source],
    recipients: Collection[str],
) -> list[Removed]:
    """Pick the files that are the unwanted deliveries' own. `listed` is by the jobs' ids.

    A document that is stored twice gives the same copy twice, so a hash is not enough.
    """
    found, namesakes = {}, cache(lambda: {_loosely(lock_name(x)): x for x in listed.values()})
    for file in files:
        if not file.path.startswith(f"{out.address}/"):
            continue
        below = _below(file.path, out)
        if file.job not in listed and (renamed := namesakes().get(_loosely(below))):
            # Some disks give `A.pdf` and `a.pdf` one file, which is then the new name's copy.
            theirs = out / file.path.removeprefix(f"{out.address}/")
            if path_of_copy(out, renamed, Recipient(file.name)).is_within(theirs):
                continue
        # A run that finds a copy in place adds no record, and its source may have moved since.
        moved = [(folder / name).address for name in (below, below.removesuffix(".pdf"))]
        for source in (x for x in (file.source, *moved) if short_hash(x) == file.job):
            cause: Cause = "pairing" if file.recipient in recipients else "recipient"
            found[file.path] = Removed(
                source=source,
                recipient=file.name,
                path=file.path,
                sha256=file.sha256,
                cause=cause if file.job in listed else "document",
                key=(file.job, file.recipient, file.sha256),
            )
    return [found[path] for path in sorted(found)]


def doubt_about_listing(folder: Location, sources: Sequence[Source]) -> str | None:
    """Say why documents that are not in a listing may be there all the same."""
    if unread := next((source for source in sources if not source.version), None):
        return f"{unread.name}: {unread.problem}"
    return None if sources else f"{folder.name} has no documents, as when a disk is not mounted"


def check_withdrawal(
    doubt: str | None, unmatched: Sequence[str], removed: Sequence[Removed]
) -> None:
    if doubt:
        raise UsageError(f"nothing is withdrawn unless the whole source is listed: {doubt}")
    if unmatched and (lost := [copy for copy in removed if copy.cause == "pairing"]):
        raise UsageError(
            f"nothing is withdrawn, since {unmatched[0]}, and a slip there could be why "
            f"{lost[0].source} has lost a recipient; mend or remove that row of the list"
        )


def withdraw(
    installation: Installation, run: Run, batch: str, progress: BulkProgress, out: Location
) -> None:
    """Delete a batch's copies. Their records and references stay, so they can still be traced."""
    removed = [Removed(**fields) for fields in run.batch(batch)]
    fates: dict[str, tuple[Fate, str]] = {}

    def delete(copy: Removed) -> None:
        target = installation.storage.at(copy.path)
        with installation.ledger.lock(lock_name(Source(target, _below(copy.path, out)))):
            fates[copy.path] = _delete(copy, target)
        log.info("%r: a copy is %s", copy.source, fates[copy.path][0])

    # First, so that no crash leaves a deleted copy counted as delivered.
    progress.look_again([copy.key for copy in removed])
    try:
        with ThreadPoolExecutor(FETCHED_AT_ONCE) as pool:
            list(pool.map(delete, removed))
    finally:
        run.finish(batch, fates)
        gone = (copy for copy in removed if copy.path in fates and fates[copy.path][0] != "kept")
        progress.drop([copy.key for copy in gone])


def _delete(copy: Removed, target: Location) -> tuple[Fate, str]:
    """Read the whole file first: S3's record of its hash is only what its writer claimed."""
    if not (file := target.file()):
        return "withdrawn", "was gone already"
    try:
        with file.fetch() as path:
            if digest_file(path) != copy.sha256:
                return "replaced", "was not deleted: it is some other file now"
        target.delete(file.version)
    except SourceChangedError:
        return "kept", "was not deleted: it changed while it was checked"
    except DocumentError as error:
        return "kept", f"was not deleted: it {error}"
    return "withdrawn", ""


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFC", name.casefold())


def _below(path: str, out: Location) -> str:
    """Return a copy's path below its recipient's folder."""
    return path.removeprefix(f"{out.address}/").partition("/")[2]
