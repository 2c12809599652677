"""Why a call ends without its answer, and how much of the cause its caller is told."""

import traceback
from enum import Enum, auto

from screennet.documents.office.refusals import NoLibreOfficeError
from screennet.errors import (
    CopyBlockedError,
    Fault,
    ReaderKilledError,
    ReturnedCopyError,
    SourceChangedError,
    TooLargeError,
    cause_of,
    fault_of,
)


class Reason(Enum):
    """Each front end has a table from these to its own status codes."""

    UNKNOWN_CALLER = auto()
    FORBIDDEN = auto()
    INVALID = auto()
    """The request or its file cannot be used."""
    NOT_FOUND = auto()
    SOURCE_CHANGED = auto()
    BLOCKED = auto()
    """What the ledger holds forbids this copy."""
    TOO_LARGE = auto()
    BUSY = auto()
    """The service is at its limit of calls."""
    TIMED_OUT = auto()
    CANCELLED = auto()
    OUTAGE = auto()
    INTERNAL = auto()
    """A bug, a damaged installation, or a process that ran out of memory."""


class RefusalError(Exception):
    """Ends a call. `message` is for the caller, and `cause` is for the log alone."""

    def __init__(self, reason: Reason, message: str, cause: str = "") -> None:
        super().__init__(reason, message, cause)
        self.reason, self.message, self.cause = reason, message, cause


# Any other fault of a document or of a request is `INVALID`.
_SPECIFIC_REASONS: dict[type[Exception], Reason] = {
    CopyBlockedError: Reason.BLOCKED,
    TooLargeError: Reason.TOO_LARGE,
    SourceChangedError: Reason.SOURCE_CHANGED,
    ReaderKilledError: Reason.INTERNAL,
}
_ASK_OPERATOR = "tell its operator, as the service's log has the cause"


def refusal_of(error: Exception) -> RefusalError:
    """A caller hears the cause only if its own file or request is at fault."""
    if isinstance(error, RefusalError):
        return error
    if isinstance(error, ReturnedCopyError):
        # The cause says whose copy it is, which only those who may trace are allowed to learn.
        message = (
            "the file is, or shows, a copy that was already issued; mark its original, "
            "or set `pass_on`"
        )
        return RefusalError(Reason.BLOCKED, message, cause_of(error))
    if isinstance(error, NoLibreOfficeError):
        message = f"tell the service's operator: {cause_of(error)}"
        return RefusalError(Reason.INTERNAL, message, cause_of(error))
    if isinstance(error, MemoryError):  # not an outage, or clients would send the same file again
        message = "the service ran out of memory; ask for fewer pages, or tell its operator"
        return RefusalError(Reason.INTERNAL, message)
    # The service chooses every path that it writes, so no caller is to blame for a bad one.
    match Fault.OUTAGE if isinstance(error, OSError) else fault_of(error):
        case Fault.DOCUMENT | Fault.REQUEST:
            return RefusalError(_SPECIFIC_REASONS.get(type(error), Reason.INVALID), cause_of(error))
        case Fault.OUTAGE:
            message = (
                "the ledger, the store, the model server or a disk failed; try again later. "
                f"If it lasts, {_ASK_OPERATOR}"
            )
            return RefusalError(Reason.OUTAGE, message, cause_of(error))
        case Fault.INSTALLATION:
            message = f"a part of the installation is missing or damaged; {_ASK_OPERATOR}"
            return RefusalError(Reason.INTERNAL, message, cause_of(error))
        case Fault.BUG:
            message = f"the call failed on a bug in ScreenNet; {_ASK_OPERATOR}"
            cause = "".join(traceback.format_exception(error))
            return RefusalError(Reason.INTERNAL, message, cause)
