"""The folder of numbered SavedModels that TensorFlow Serving watches."""

import io
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

from screennet.engines.release import SAVED_MODEL, Release
from screennet.errors import UsageError
from screennet.learning.model_server.warm_up import keep_single_tiles

RELEASE_FILE = "assets.extra/release"


def numbered(folder: Path) -> dict[int, Path]:
    return {int(path.name): path for path in folder.iterdir() if path.name.isdecimal()}


def sync(folder: Path, releases: Mapping[int, Release]) -> list[str]:
    """Make `folder` hold just these versions, and describe what changed.

    The server takes any numbered folder as complete, so each one comes and goes by a rename.
    """
    folder.mkdir(parents=True, exist_ok=True)
    present = numbered(folder)
    for version, path in present.items():
        held = (path / RELEASE_FILE).read_text() if (path / RELEASE_FILE).exists() else None
        if held is None or (version in releases and held != releases[version].id):
            raise UsageError(f"{path} is not from this installation; use an empty folder")
    changes = [
        f"shortened the warm-up of version {version}"
        for version in sorted(present.keys() & releases.keys())
        if keep_single_tiles(present[version])
    ]
    for version in sorted(releases.keys() - present.keys()):
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
            draft = Path(scratch) / "draft"
            zipfile.ZipFile(io.BytesIO(releases[version].file(SAVED_MODEL))).extractall(draft)
            (draft / RELEASE_FILE).write_text(releases[version].id)
            keep_single_tiles(draft)
            draft.rename(folder / str(version))
        changes.append(f"added version {version}, release {releases[version].id[:12]}")
    for version in sorted(present.keys() - releases.keys()):
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
            shutil.move(present[version], scratch)
        changes.append(f"removed version {version}")
    return changes
