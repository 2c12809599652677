"""Which of the ledger's documents a user means."""

from screennet.errors import DocumentError, ServiceError, UsageError
from screennet.installation.ledger.history import History
from screennet.installation.opening import Installation
from screennet.runtime.digests import digest_file
from screennet.storage import Location, printable


def find_document(typed: str, installation: Installation) -> str:
    """Return a document's hash, given the original, its path when marked, or its hash's start."""
    history, location = installation.ledger.history, installation.storage.at(typed)
    found = _recorded(history, typed, location.address)
    try:
        content = _hash_of(location)
    except (UsageError, ServiceError):
        if not found:
            raise
    else:  # a file that is there is what the user means, whatever its path once held
        if not history.documents_hashed(content):
            earlier = f"; its path earlier held {', '.join(d[:12] for d in found)}" if found else ""
            raise UsageError(
                f"{location.name}: no document with this content was ever marked{earlier}; "
                "give the original as it was marked, or its hash"
            )
        return content
    return _only(found, location.name)


def find_recorded(typed: str, history: History) -> str:
    """Like `find_document`, for a user who may not read this machine's files."""
    return _only(_recorded(history, typed), typed)


def _recorded(history: History, typed: str, *aliases: str) -> list[str]:
    found = history.documents_called(*map(printable, (typed, *aliases)))
    return found or history.documents_hashed(printable(typed).strip().lower())


def _only(found: list[str], name: str) -> str:
    if not found:
        raise UsageError(
            f"{name}: the ledger has no document of that name or hash; "
            "`screennet ledger list` shows the documents"
        )
    if found[1:]:
        versions = ", ".join(document[:12] for document in found)
        raise UsageError(f"{name} names several documents; give one's hash: {versions}")
    return found[0]


def _hash_of(location: Location) -> str:
    original = next(location.files(), None)
    if original and original.location != location:
        raise UsageError(f"{location.name} is a folder; give one document")
    try:
        if original is None:
            raise DocumentError("does not exist")
        with original.fetch() as path:
            return digest_file(path)
    except DocumentError as error:
        raise UsageError(
            f"{location.name}: the ledger has no document of that path or hash, and it {error}; "
            "`screennet ledger list` shows the documents"
        ) from error
