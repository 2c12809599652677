"""Writing files so that they appear whole or not at all, and survive a power cut."""

import os
import platform
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from screennet.runtime.digests import digest
from screennet.runtime.leftovers import IS_POSIX, removed_afterwards, try_lock

# A folder's lock does not reach other machines, so their drafts are known to be abandoned by age.
ABANDONED_SECONDS = 3600

_ANY_DRAFT = ".screennet-*.part"
_THIS_MACHINE = f".screennet-{digest(platform.node().encode())[:8]}-"


@contextmanager
def draft_of(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a hidden path beside `path`, and move it into place if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{_THIS_MACHINE}{secrets.token_hex(8)}.part")
    with _opened(path.parent) as folder, removed_afterwards(draft):
        if folder is not None:
            try_lock(folder, shared=True)
        if private:
            draft.touch(mode=0o600)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
        if folder is not None:
            os.fsync(folder)


def remove_abandoned_drafts(path: Path) -> None:
    """Remove those that this user's killed runs left in a folder, unless one is writing there."""
    with suppress(OSError), _opened(path) as folder:
        drafts = list(path.glob(_ANY_DRAFT))
        if drafts and folder is not None and try_lock(folder):
            for draft in drafts:
                about = draft.lstat()
                is_old = time.time() - about.st_mtime > ABANDONED_SECONDS
                is_from_here = draft.name.startswith(_THIS_MACHINE)
                if about.st_uid == os.geteuid() and (is_old or is_from_here):
                    draft.unlink()


@contextmanager
def _opened(folder: Path) -> Iterator[int | None]:
    if not IS_POSIX:  # elsewhere a folder cannot be opened, nor does it need to be synced
        yield None
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
