"""What passes between the server and its workers."""

from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from screennet.documents.base import Note
from screennet.documents.office.kinds import name_of_copy
from screennet.errors import TooLargeError
from screennet.installation.ledger.traces import Case
from screennet.marking.notice import tidied_notice
from screennet.marking.options import MarkOptions
from screennet.marking.recipients.ids import Recipient
from screennet.service.work import Work
from screennet.tracing.hints import Hints
from screennet.tracing.verdict import Verdict


@dataclass(frozen=True, kw_only=True)
class FileLimits:
    """Which files callers may send or name."""

    allowed: tuple[str, ...]
    """The folders and prefixes whose files may be named."""
    most_bytes: int

    def check_bytes(self, size: int) -> None:
        if size > self.most_bytes:
            raise TooLargeError(
                f"the file is over this service's limit of {self.most_bytes // 10**6} MB; split "
                "it, or ask the service's operator to raise --max-megabytes"
            )


@dataclass(frozen=True, kw_only=True)
class ServiceConfig:
    """The operator's choices, which hold for every call."""

    options: MarkOptions
    """Validated, and with their style stored."""
    limits: FileLimits


@dataclass(frozen=True)
class File:
    """A document or a leak. It is at `location`, or else it was sent to `upload`."""

    folder: Path
    """The call's own, which is deleted when the call ends."""
    location: str
    name: str
    password: str | None

    @property
    def upload(self) -> Path:
        return self.folder / ("upload.pdf" if self.name.lower().endswith(".pdf") else "upload")

    @property
    def name_of_copy(self) -> str:
        return name_of_copy(self.name or PurePosixPath(self.location).name)


@dataclass(frozen=True, kw_only=True)
class MarkJob:
    file: File
    recipient: Recipient
    pages: tuple[int, ...]
    keep_text: bool
    caller: str
    request_id: str
    """The caller's own id for its request. The wire and the ledger call it `reference`."""
    pass_on: bool
    notice: str = ""

    is_long = False  # until the worker has seen its pages

    @property
    def folder(self) -> Path:
        return self.file.folder

    def run(self, work: Work) -> "Recorded":
        return work.handlers.mark(self, work)

    def options_under(self, configured: MarkOptions) -> MarkOptions:
        """A caller cannot keep text that the operator drops, nor replace the operator's notice."""
        notice = configured.notice or tidied_notice(self.notice)
        keep_text = self.keep_text and configured.keep_text
        return replace(configured, keep_text=keep_text, pass_on=self.pass_on, notice=notice)


@dataclass(frozen=True)
class TraceJob:
    file: File
    hints: Hints
    case: Case

    is_long = True

    @property
    def folder(self) -> Path:
        return self.file.folder

    def run(self, work: Work) -> Verdict:
        return work.handlers.trace(self)


@dataclass(frozen=True)
class Recorded:
    """A copy that is in the ledger, and waits to be sent."""

    path: Path
    sha256: str
    media_type: str
    document: str
    pages: int
    publication_id: int
    notes: tuple[Note, ...] = ()
