"""Which status each error gets, and how much of its cause a caller is told."""

import traceback

from grpc import StatusCode

from screennet.errors import (
    DocumentError,
    ReaderKilledError,
    ReturnedCopyError,
    ScreenNetError,
    ServiceError,
    SourceChangedError,
    TooLargeError,
    UsageError,
    cause_of,
)

_CALLERS_OWN = (
    (TooLargeError, StatusCode.RESOURCE_EXHAUSTED),
    (ReaderKilledError, StatusCode.INTERNAL),
    (SourceChangedError, StatusCode.ABORTED),
    (DocumentError, StatusCode.INVALID_ARGUMENT),
    (UsageError, StatusCode.INVALID_ARGUMENT),
)
_LOGGED = "the service's log has the cause"


class RefusalError(Exception):
    """Ends a call with a status. `cause` is for the log alone."""

    def __init__(
        self, code: StatusCode, message: str, cause: str = "", retry_in: float | None = None
    ) -> None:
        super().__init__(code, message, cause, retry_in)
        self.code, self.message, self.cause, self.retry_in = code, message, cause, retry_in


def refusal_of(error: Exception) -> RefusalError:
    if isinstance(error, RefusalError):
        return error
    if isinstance(error, ReturnedCopyError):  # to say whose would let anyone who may mark trace
        message = (
            "the file is, or shows, a copy that was already issued; mark its original, "
            "or set `pass_on`"
        )
        return RefusalError(StatusCode.FAILED_PRECONDITION, message, cause_of(error))
    for kind, code in _CALLERS_OWN:
        if isinstance(error, kind):
            return RefusalError(code, cause_of(error))
    if isinstance(error, ServiceError | OSError):
        message = f"the ledger, the store, the model server or a disk failed; {_LOGGED}"
        return RefusalError(StatusCode.UNAVAILABLE, message, cause_of(error))
    if isinstance(error, ScreenNetError):
        message = f"a part of the installation is missing or damaged; {_LOGGED}"
        return RefusalError(StatusCode.INTERNAL, message, cause_of(error))
    cause = "".join(traceback.format_exception(error))
    return RefusalError(StatusCode.INTERNAL, f"the call failed; {_LOGGED}", cause)
