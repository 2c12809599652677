"""What passes between the server and its workers."""

from dataclasses import dataclass
from pathlib import Path

from screennet.documents.base import Note
from screennet.errors import TooLargeError
from screennet.marking.recipients.ids import Recipient
from screennet.tracing.hints import Hints


@dataclass(frozen=True)
class Policy:
    """The operator's choices, which hold for every call."""

    allowed: tuple[str, ...]
    most_bytes: int
    style: str
    strength: float
    keep_text: bool
    ink: bool
    renderer: str

    def check_bytes(self, size: int) -> None:
        if size > self.most_bytes:
            limit = self.most_bytes // 10**6
            raise TooLargeError(f"the file is over this service's limit of {limit} MB")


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


@dataclass(frozen=True)
class MarkJob:
    file: File
    recipient: Recipient
    pages: tuple[int, ...]
    keep_text: bool
    caller: str
    request_id: str
    """The caller's own id for its request. The wire and the ledger call it `reference`."""
    pass_on: bool


@dataclass(frozen=True)
class TraceJob:
    file: File
    hints: Hints


@dataclass(frozen=True)
class Recorded:
    """A copy that is in the ledger, and waits to be sent."""

    path: Path
    sha256: str
    document: str
    pages: int
    publication_id: int
    notes: tuple[Note, ...] = ()


Job = MarkJob | TraceJob
