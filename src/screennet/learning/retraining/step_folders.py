"""Folders that one step hands to the next.

Each kind has one place in the store, which the next run writes over, so that none pile up.
"""

import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from screennet.errors import UsageError
from screennet.installation.private_store import PrivateStore
from screennet.installation.run_files import Run
from screennet.runtime.digests import digest
from screennet.runtime.leftovers import scratch_folder

WEIGHTS = "weights"
CANDIDATE = "candidate"


def send(kind: str, files: Iterable[Path], run: Run, store: PrivateStore) -> None:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in files:
            archive.write(file, file.name)
    (store.root / f"training/{kind}.zip").write(buffer.getvalue())
    run.write(f"{kind}.json", digest(buffer.getvalue()))


@contextmanager
def received(kind: str, run: Run, store: PrivateStore) -> Iterator[Path]:
    content = (store.root / f"training/{kind}.zip").read()
    if digest(content) != run.read(f"{kind}.json"):
        raise UsageError(f"a later run has replaced this run's {kind}; start a new run")
    with scratch_folder() as scratch:
        zipfile.ZipFile(io.BytesIO(content)).extractall(scratch)
        yield scratch
