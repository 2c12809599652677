"""`screennet ledger`."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option, Typer

from screennet.errors import UsageError
from screennet.frontends.cli.output import complain, counted, progress_bar, say

if TYPE_CHECKING:
    from screennet.installation.ledger.history import Receipt
    from screennet.installation.opening import Installation

ledger = Typer(help="See who received what, and look after the records.", no_args_is_help=True)

DOCUMENT = "The original, or the path or hash that the ledger has for it."
Document = Annotated[str | None, Option(metavar="SOURCE", help=DOCUMENT)]
Recipient = Annotated[str | None, Option(metavar="ID", help="Only this recipient's copies.")]
AsLines = Annotated[bool, Option("--json", help="Print a line of JSON for each.")]

# For each `DeliveryState` that is in doubt.
DELIVERY_REMARKS = {"failed": "not delivered", "unconfirmed": "delivery not confirmed"}


@ledger.command("list")
def list_copies(
    document: Document = None,
    recipient: Recipient = None,
    as_lines: AsLines = False,
) -> None:
    """List each file on record: its time in UTC, recipient, document and any caller.

    One that was not delivered, or whose delivery broke off, says so.
    """
    from screennet.upkeep.export import as_json

    unknown = 0
    with _opened() as installation:
        for one in _receipts(installation, document, recipient):
            if as_lines:
                typer.echo(json.dumps(as_json(one)))
                continue
            what = f"{one.document_sha256[:12]}  {one.source}"
            what += f", pages {one.pages}" if one.pages else ""
            what += "  viewed" if one.is_view else ""
            what += f"  through {one.caller}" if one.caller else ""
            what += f", reference {one.request_id}" if one.request_id else ""
            if remark := DELIVERY_REMARKS.get(one.delivery):
                what += f"  ({remark})"
            what += "" if one.is_traceable else "  (purged)"
            say(f"{one.issued_at:%Y-%m-%d %H:%M}  {one.recipient}  {what}")
            unknown += one.delivery == "unknown"
    if unknown:
        complain(f"note: delivery is unknown for {unknown} of these, from an earlier version")


@ledger.command()
def export(
    file: Annotated[Path, Argument(help="The .csv file to write.")],
    document: Document = None,
    recipient: Recipient = None,
) -> None:
    """Write who received what as a table."""
    from screennet.upkeep.export import write_csv

    with _opened() as installation:
        rows = write_csv(_receipts(installation, document, recipient), _local(file))
    say(f"{counted(rows, 'row')} in {file}")


@ledger.command()
def lineage(document: Document = None, as_lines: AsLines = False) -> None:
    """List the later pages that were found to hold a part of an earlier copy."""
    from screennet.installation.document_names import find_document

    with _opened() as installation:
        only = None if document is None else find_document(document, installation)
        name_of = cache(installation.ledger.name_of)
        for one in installation.ledger.history.handovers(only):
            earlier, later = name_of(one.document), name_of(one.later_document)
            if as_lines:
                row = {
                    "found_at": one.found_at.isoformat(timespec="seconds"),
                    "recipient": one.recipient,
                    "source": earlier,
                    "document_sha256": one.document,
                    "page": one.page,
                    "later_source": later,
                    "later_document_sha256": one.later_document,
                    "later_page": one.later_page,
                }
                typer.echo(json.dumps(row))
                continue
            whose = f"{one.recipient}'s copy" if one.recipient else "too small to tell whose copy"
            say(
                f"{one.found_at:%Y-%m-%d %H:%M}  page {one.page} of {earlier} ({whose}) "
                f"is on page {one.later_page} of {later}"
            )


@ledger.command()
def traces(
    case: Annotated[str | None, Option(metavar="NAME", help="Only this case's traces.")] = None,
    as_lines: AsLines = False,
) -> None:
    """List each trace, the newest first: its time in UTC, who ran it, the leak and the verdict."""
    with _opened() as installation:
        for one in installation.ledger.traces.latest(case=case):
            if as_lines:
                row = asdict(one) | {"traced_at": one.traced_at.isoformat(timespec="seconds")}
                typer.echo(json.dumps(row))
                continue
            hashes = " + ".join(sha256[:12] for sha256 in one.files.values())
            what = f"{hashes}  {one.verdict['leak']}: {one.verdict['verdict']}"
            what += "".join(f", {copy['id']}" for copy in one.verdict["recipients"])
            what += f"  (case {one.case.name})" if one.case.name else ""
            say(f"{one.traced_at:%Y-%m-%d %H:%M}  {one.case.run_by}  {what}")


@ledger.command()
def check() -> None:
    """Read every file that the ledger's copies need, and mend the page index.

    Exits 1 if any is missing or damaged.
    """
    from screennet.index.segment_store import update_index
    from screennet.upkeep import check as checking

    with _opened() as installation:
        with progress_bar("Checking") as progress:
            health = checking.check(installation, progress)
        for state, remark in DELIVERY_REMARKS.items():
            if count := installation.ledger.history.count_deliveries(state):
                complain(f"warning: {counted(count, 'file')} in `screennet ledger list`: {remark}")
        if health.bad_segments:  # tracing does without them
            installation.ledger.catalogue.drop_segments(health.bad_segments)
        _stop_on(health.problems, "`screennet ledger restore` puts files back from a backup.")
        if trouble := update_index(installation):
            complain(f"warning: {trouble}")
        elif health.bad_segments:
            say(f"Made {counted(len(health.bad_segments), 'file')} of the page index again.")
    say(f"The key fits the ledger, and the store's {counted(health.files, 'file')} are whole.")


@ledger.command()
def backup(folder: Annotated[Path, Argument(help="A new folder on this machine.")]) -> None:
    """Copy the key, the ledger and the store. Exits 1 if the store has lost files."""
    from screennet.upkeep.backup import back_up

    with _opened() as installation, progress_bar("Copying") as progress:
        problems = back_up(installation, _local(folder), progress)
    _stop_on(problems, f"The backup in {folder} lacks those too, so keep your earlier ones.")
    say(f"Backed up to {folder}. It holds the key and unmarked pages, so guard it.")


@ledger.command()
def restore(
    folder: Annotated[str, Argument(help="A backup's folder, or its s3:// prefix.")],
) -> None:
    """Fill a new installation from a backup, or put back what this one has lost."""
    from screennet.settings import Settings
    from screennet.upkeep import backup as backups

    with progress_bar("Copying") as progress:
        restored = backups.restore(folder, Settings.read(), progress)
    rest = " and the ledger" if restored.with_ledger else "; the ledger stays as it is"
    say(f"Restored {counted(restored.files, 'file')}{rest}.")
    for key_id in restored.unused_keys:
        complain(f"warning: the key {key_id} is not in use; `screennet ledger rotate-key` uses it")
    check()


@ledger.command("rotate-key")
def rotate_key() -> None:
    """Mark new copies with a new key. Old copies still trace."""
    from screennet.upkeep import rotate

    with _opened() as installation:
        key = rotate.rotate_key(installation)
    say(f"New copies use the key {key.id}. Keep the old one, and take a new backup.")


@ledger.command()
def purge(
    document: Annotated[str, Argument(help=DOCUMENT)],
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Delete a document's references. None of its copies can be traced afterwards."""
    from screennet.installation.cases.store import CaseStore
    from screennet.installation.document_names import find_document
    from screennet.upkeep import purge as purging

    with _opened() as installation:
        found = find_document(document, installation)
        count = len(installation.ledger.issued([found])[found])
        say(f"{installation.ledger.name_of(found)} ({found[:12]})")
        say(f"Its copies, issued to {counted(count, 'recipient')}, will become untraceable.")
        cases = [case for case in CaseStore(installation).showing(found) if not case.erasure]
        if cases:
            some = counted(len(cases), "case")
            say(f"The leaks and reports of {some} in the console will be erased.")
        say("That is for good, and one that comes back re-saved will not be refused as a source.")
        if not yes:
            typer.confirm("Purge its references?", abort=True)
        with progress_bar("Searching it for earlier copies") as progress:
            purging.purge(installation, found, progress)
    say("Purged. Backups, and any snapshot that retraining took, still hold its pages.")


def _opened() -> AbstractContextManager["Installation"]:
    from screennet.installation.opening import Access, open_installation
    from screennet.settings import Settings

    return open_installation(Settings.read(), Access.EXISTING)


def _receipts(
    installation: "Installation", document: str | None, recipient: str | None
) -> Iterator["Receipt"]:
    from screennet.installation.document_names import find_document
    from screennet.marking.recipients import ids as recipients

    return installation.ledger.history.receipts(
        document=None if document is None else find_document(document, installation),
        recipient=None if recipient is None else recipients.Recipient.parse(recipient).id,
    )


def _local(path: Path) -> Path:
    if path.parts[:1] and path.parts[0].lower() == "s3:":
        raise UsageError("give a path on this machine, not in S3")
    return path.expanduser()


def _stop_on(problems: list[str], advice: str) -> None:
    for problem in problems:
        complain(f"error: {problem}")
    if problems:
        complain(advice)
        raise typer.Exit(1)
