"""The output folder: where copies may go, and what they may replace."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from screennet.documents.office.kinds import name_of_copy
from screennet.documents.renderers import RENDERERS
from screennet.errors import DocumentError, UsageError
from screennet.installation.ledger import Ledger
from screennet.marking.recipients.ids import Recipient
from screennet.storage import LocalLocation, Location, Occupant, Source


@dataclass(frozen=True, kw_only=True)
class Held:
    """What is at a copy's path: nothing, the copy itself, or a file that the copy may replace."""

    sha256: str | None = None
    """Set only if the copy itself is there. It then stays."""
    lacks_text: bool = False
    """The file is a PDF without its text. Any file that replaces it must lack the text too."""


def path_of_copy(out: Location, source: Source, recipient: Recipient) -> Location:
    return out / recipient.folder / name_of_copy(source.relative)


def check_destination(
    out: Location,
    sources: Sequence[Location],
    recipients: Sequence[Recipient],
    private: Sequence[Location],
) -> None:
    """Refuse folders from which copies would be marked again, or that hold what is private."""
    sources = [x for x in sources if not (isinstance(x, LocalLocation) and os.path.isfile(x.path))]
    for folder in (out, *(out / recipient.folder for recipient in recipients)):
        for source in sources:
            if folder.is_within(source):
                raise UsageError(
                    f"the output folder {folder.name} is inside the source {source.name}, so a "
                    "later run would take its copies for sources; choose a folder outside it"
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
            f"the output folder {out.name} cannot be made: {error.strerror}; choose another, or "
            "check its permissions"
        ) from error


def held_at(
    target: Location,
    occupant: Occupant | None,
    ledger: Ledger,
    *,
    source: str,
    document: str,
    recipient: str,
    keep_text: bool,
) -> Held:
    """Say what `target` holds. Raise if it must not be replaced.

    Only the recipient's own copy of the same source may be replaced. That happens when it is of an
    earlier version, has only some of the pages, or has text that is no longer wanted.
    """
    if occupant is None:
        return Held()
    known = ledger.publications_of(occupant.sha256) if occupant.sha256 else []
    own = [found for found in known if found.copy.recipient == recipient]
    same = [found for found in own if found.copy.document == document]
    pdfs = [found for found in own if found.copy.recipe.renderer in RENDERERS]
    lacks_text = any(not found.keeps_text for found in pdfs)
    has_unwanted_text = bool(pdfs) and not lacks_text and not keep_text
    if any(not found.pages for found in same) and not has_unwanted_text:
        return Held(sha256=occupant.sha256, lacks_text=lacks_text)
    if same or any(found.source == source for found in own):
        return Held(lacks_text=lacks_text)
    holder = "a file that is not one of this installation's copies"
    if known:
        holder = f"{known[0].copy.name}'s copy of {known[0].source}"
    raise DocumentError(
        f"{target.name} already holds {holder}; move it, or use another output folder"
    )


def _is_hidden(inner: Location, outer: Location) -> bool:
    """Say whether `inner` is in a hidden folder below `outer`, which a listing skips."""
    return inner.address.startswith(outer.address) and "/." in inner.address[len(outer.address) :]
