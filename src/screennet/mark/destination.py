"""The output folder: where copies may go, and what they may replace."""

import os
from collections.abc import Sequence
from pathlib import Path

from screennet.documents.sources import printable
from screennet.errors import DocumentError, UsageError
from screennet.ledger import Ledger, Publication
from screennet.mark.recipients import Recipient
from screennet.store import digest_file


def check_destination(
    out: Path, sources: Sequence[Path], recipients: Sequence[Recipient], home: Path
) -> None:
    """Refuse a folder from which copies would be marked again, or that would expose the key."""
    for folder in (out, *(out / recipient.folder for recipient in recipients)):
        for source in sources:
            if _is_within(folder, source):
                raise UsageError(
                    f"the output folder {printable(folder)} is inside the source "
                    f"{printable(source)}, so a later run would take its copies for sources"
                )
    if _is_within(home, out):
        raise UsageError(
            f"the output folder {printable(out)} contains {printable(home)}, where the key and "
            "the references are kept; choose another"
        )
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"the output folder {printable(out)} cannot be made: {error.strerror}"
        ) from error


def is_published(
    target: Path, source: str, document: str, recipient: str, keeps_text: bool, ledger: Ledger
) -> bool:
    """Say whether `target` already holds this copy. Raise if it holds what must not be replaced.

    Only the recipient's own copy of an earlier version of the same source may be.
    """
    if not os.path.lexists(target):
        return False
    known: list[Publication] = []
    if target.is_file():
        known = ledger.publications_of(digest_file(target))
    own = [found for found in known if found.copy.recipient == recipient]
    same = [found for found in own if found.copy.document == document]
    if any(found.keeps_text == keeps_text for found in same):
        return True
    if same or any(found.source == source for found in own):
        return False
    holder = "a file that is not one of this installation's copies"
    if known:
        holder = f"{known[0].copy.name}'s copy of {known[0].source}"
    raise DocumentError(
        f"{printable(target)} already holds {holder}; move it, or use another output folder"
    )


def _is_within(inner: Path, outer: Path) -> bool:
    """Compare by identity, so that links and case-blind file systems change nothing."""
    inner, outer = Path(os.path.realpath(inner)), Path(os.path.realpath(outer))
    if not os.path.exists(outer):
        return inner.is_relative_to(outer)
    return any(os.path.exists(step) and step.samefile(outer) for step in (inner, *inner.parents))
