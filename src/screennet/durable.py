"""Writing files so that they appear whole or not at all, and survive a power cut."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def draft_of(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a hidden path beside `path`, and move it into place if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".screennet-{secrets.token_hex(8)}.part")
    try:
        if private:
            draft.touch(mode=0o600)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
        if os.name == "posix":  # elsewhere a folder cannot be opened, nor does it need to be
            folder = os.open(path.parent, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)
    finally:
        draft.unlink(missing_ok=True)
