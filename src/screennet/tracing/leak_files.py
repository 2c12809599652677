"""Opening the files of a leak, in a reader process."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from screennet.documents import Document
from screennet.documents.isolation.document import open_isolated
from screennet.errors import SourceChangedError
from screennet.imaging.arrays import Pixels
from screennet.runtime.digests import digest_file
from screennet.storage import Source
from screennet.tracing.examine import LeakImage


@dataclass(frozen=True)
class LeakFile:
    count: int
    """How many images it holds."""
    images: Iterator[LeakImage]


@dataclass(frozen=True)
class LeakOpener:
    stall_seconds: float
    password: str | None = field(repr=False)
    image: int | None = None
    """The only page or frame to read."""

    @contextmanager
    def open(self, leak: Source, hashes: dict[str, str]) -> Iterator[LeakFile]:
        """The file's SHA-256 is put in `hashes`, even if the file then cannot be read."""
        with leak.fetch() as path:
            hashes[leak.name] = sha256 = digest_file(path)
            with self._document(path, [self.image] if self.image else ()) as document:
                yield LeakFile(len(document.numbers), self._images(leak, sha256, document))

    def _images(self, leak: Source, sha256: str, document: Document) -> Iterator[LeakImage]:
        has_several = len(document.numbers) > 1 or (self.image or 1) > 1
        for page in document.pages():
            origin = f"{leak.name}, image {page.number}" if has_several else leak.name
            yield LeakImage(origin, page.pixels, partial(self._reopen, leak, sha256, page.number))

    def _reopen(self, leak: Source, sha256: str, number: int) -> Pixels:
        with leak.fetch() as path, self._document(path, [number]) as document:
            if digest_file(path) != sha256:
                raise SourceChangedError("changed while it was being traced; trace it again")
            return next(document.pages()).pixels

    def _document(self, path: Path, only: Sequence[int] = ()) -> AbstractContextManager[Document]:
        return open_isolated(
            path, self.stall_seconds, password=self.password, for_copies=False, only=only
        )
