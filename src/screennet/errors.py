"""Errors that a user can act on. Each message is one line that names the cause."""


class ScreenNetError(Exception):
    """Base of the errors that the command line prints without a traceback."""


class UsageError(ScreenNetError):
    """The request cannot start: its paths, recipients or options are wrong."""


class InstallationError(ScreenNetError):
    """The key, the ledger, a reference or a release is missing or damaged."""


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


class TrainingError(ScreenNetError):
    """A training run was stopped, because it was learning nothing."""


def cause_of(error: Exception) -> str:
    """Word any error as one line, for a job that reports it and goes on to the next file."""
    text = " ".join(str(error).replace("\0", " ").split())
    return (
        text if isinstance(error, ScreenNetError | OSError) else f"{type(error).__name__}: {text}"
    )
