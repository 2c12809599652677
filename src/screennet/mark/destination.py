"""The output folder: where copies may go, and what they may replace."""

from collections.abc import Sequence

from screennet.errors import DocumentError, UsageError
from screennet.ledger import Ledger
from screennet.mark.recipients import Recipient
from screennet.storage import Location, Occupant, Source


def path_of_copy(out: Location, source: Source, recipient: Recipient) -> Location:
    return out / recipient.folder / source.relative


def check_destination(
    out: Location,
    sources: Sequence[Location],
    recipients: Sequence[Recipient],
    private: Sequence[Location],
) -> None:
    """Refuse folders from which copies would be marked again, or that hold what is private."""
    for folder in (out, *(out / recipient.folder for recipient in recipients)):
        for source in sources:
            if folder.is_within(source):
                raise UsageError(
                    f"the output folder {folder.name} is inside the source {source.name}, so a "
                    "later run would take its copies for sources"
                )
    for role, folder in (("output folder", out), *(("source", source) for source in sources)):
        for secret in private:
            if secret.is_within(folder) and not (role == "source" and _is_hidden(secret, folder)):
                raise UsageError(
                    f"the {role} {folder.name} contains {secret.name}, where the key or the "
                    "references are kept; choose another"
                )


def make_destination(out: Location) -> None:
    try:
        out.make_folder()
    except OSError as error:
        raise UsageError(
            f"the output folder {out.name} cannot be made: {error.strerror}"
        ) from error


def holds_copy(
    target: Location,
    occupant: Occupant,
    source: str,
    document: str,
    recipient: str,
    keeps_text: bool,
    ledger: Ledger,
) -> bool:
    """Say whether `target` already holds this copy. Raise if it holds what must not be replaced.

    Only the recipient's own copy of an earlier version of the same source may be.
    """
    known = ledger.publications_of(occupant.sha256) if occupant.sha256 else []
    own = [found for found in known if found.copy.recipient == recipient]
    same = [found for found in own if found.copy.document == document]
    if any(found.keeps_text == keeps_text and not found.pages for found in same):
        return True
    if same or any(found.source == source for found in own):
        return False
    holder = "a file that is not one of this installation's copies"
    if known:
        holder = f"{known[0].copy.name}'s copy of {known[0].source}"
    raise DocumentError(
        f"{target.name} already holds {holder}; move it, or use another output folder"
    )


def _is_hidden(inner: Location, outer: Location) -> bool:
    """Say whether listing `outer` skips `inner`, as a user's folder skips the usual home."""
    return inner.address.startswith(outer.address) and "/." in inner.address[len(outer.address) :]
