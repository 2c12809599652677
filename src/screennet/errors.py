"""Errors that a user can act on, and whose fault any error is.

Each message is one line that names the cause and the next step.
"""

import errno
from concurrent.futures import CancelledError
from enum import Enum, auto

# These come from the path that one document's name gives its copy. The disk is not at fault.
_PATH_ERRORS = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EEXIST, errno.EISDIR)


class ScreenNetError(Exception):
    """Base of the errors that the command line prints without a traceback."""


class UsageError(ScreenNetError):
    """The request cannot start: its paths, recipients or options are wrong."""


class InstallationError(ScreenNetError):
    """The key, the ledger, a reference or a release is missing or damaged."""


class ReadOnlyLedgerError(InstallationError):
    """The ledger can be read, but its file or this login does not allow a change."""


class ServiceError(ScreenNetError):
    """S3, the ledger's database or the model server failed. No document is to blame."""


class DocumentError(ScreenNetError):
    """One document or leak cannot be used. The others carry on."""


class SourceChangedError(DocumentError):
    """A file was replaced or deleted after it was listed."""


class TooLargeError(DocumentError):
    """A document is past a limit on bytes, pages or pixels."""


class StalledError(DocumentError):
    """One step in reading a document took so long that it may never have ended."""


class ReaderKilledError(DocumentError):
    """The process that read a document was killed from outside, as when memory runs out."""


class ReturnedCopyError(DocumentError):
    """A source is one of the installation's copies, or shows one. The message says whose."""


class CopyBlockedError(DocumentError):
    """One recipient's copy cannot be made: it was purged, or something that it needs is missing."""


class TrainingError(ScreenNetError):
    """A training run was stopped, because it was learning nothing."""


class Fault(Enum):
    """Whose fault an error is. It decides what is recorded, what is retried and who is told."""

    DOCUMENT = auto()
    """One document's or leak's. Only this may be recorded against a file."""
    REQUEST = auto()
    """Whoever asked gave wrong paths, recipients or options, or stopped the work."""
    OUTAGE = auto()
    """An outside service or a disk failed, or memory ran out. A later try may work."""
    INSTALLATION = auto()
    """The key, the ledger, the store or an installed package is missing or damaged."""
    BUG = auto()
    """ScreenNet's own code raised an error that nobody planned for."""


def fault_of(error: BaseException) -> Fault:
    if isinstance(error, DocumentError):
        return Fault.DOCUMENT
    if isinstance(error, OSError) and error.errno in _PATH_ERRORS:
        return Fault.DOCUMENT
    if isinstance(error, UsageError | TrainingError | CancelledError):
        return Fault.REQUEST
    if isinstance(error, ServiceError | OSError | MemoryError):
        return Fault.OUTAGE
    if isinstance(error, ScreenNetError | ImportError):
        return Fault.INSTALLATION
    return Fault.BUG


def cause_of(error: Exception) -> str:
    """Word any error as one line."""
    text = " ".join(str(error).replace("\0", " ").split())
    return (
        text if isinstance(error, ScreenNetError | OSError) else f"{type(error).__name__}: {text}"
    )


def failure_of(error: Exception) -> str:
    """Word an error for a job that reports it beside a file's name, and goes on to the next file.

    A bug is called one, so that nobody looks for damage in a sound file.
    """
    if fault_of(error) is Fault.BUG:
        return f"a bug in ScreenNet stopped the work ({cause_of(error)}); please report it"
    return cause_of(error)
