"""What a run worked out about a document, kept in the store so that a later run need not.

It is safe to lose. A file counts only if its seal shows that this very code, with these libraries
and this installation's key, wrote it for this purpose. Any other is as good as missing.
"""

import hashlib
import hmac
import zlib
from functools import cache
from importlib import metadata
from pathlib import Path

from screennet.errors import ScreenNetError
from screennet.installation.opening import Installation

FOLDER = "kept"
# Another version of any of these may draw a page, or write a font, differently.
_LIBRARIES = ("pymupdf", "pikepdf", "fonttools", "numpy", "pillow", "opencv-python-headless")
_SEAL_BYTES = 32


class KeptWork:
    def __init__(self, installation: Installation, document: str) -> None:
        self._installation, self._document = installation, document
        self._folder = installation.store.root / f"{FOLDER}/{document}"

    def read(self, name: str, purpose: str) -> bytes | None:
        try:
            sealed = (self._folder / name).read()
        except (OSError, ScreenNetError):
            return None
        seal, content = sealed[:_SEAL_BYTES], sealed[_SEAL_BYTES:]
        return content if hmac.compare_digest(seal, self._seal(purpose, content)) else None

    def write(self, name: str, purpose: str, content: bytes) -> None:
        """Call this once the ledger has the document's pages."""
        (self._folder / name).write(self._seal(purpose, content) + content)
        # A purge marks the ledger and then erases, so one of the two removes the file.
        if not self._installation.ledger.catalogue.pages_of(self._document):
            self.erase()

    def erase(self) -> None:
        for file in list(self._folder.files()):
            file.location.delete()

    def _seal(self, purpose: str, content: bytes) -> bytes:
        label = f"screennet kept work\0{_version()}\0{self._document}\0{purpose}\0".encode()
        seal = hmac.new(self._installation.keys.current.secret, label, "sha256")
        seal.update(content)
        return seal.digest()


@cache
def _version() -> str:
    """It changes with any line of the package, so no copy misses a newer check on its content."""
    code = hashlib.sha256(zlib.ZLIB_RUNTIME_VERSION.encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        code.update(path.read_bytes())
    found = (next(iter(metadata.distributions(name=name)), None) for name in _LIBRARIES)
    return " ".join([code.hexdigest(), *(library.version for library in found if library)])
