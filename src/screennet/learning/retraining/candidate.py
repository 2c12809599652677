"""Making a candidate. These two steps need the `train` extra."""

import shutil
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

from screennet.engines.release import Release
from screennet.errors import ServiceError
from screennet.installation.private_store import PrivateStore
from screennet.installation.run_files import Run
from screennet.learning.retraining import step_folders
from screennet.learning.retraining.snapshot import Snapshot
from screennet.learning.training.preset import Preset, preset_in
from screennet.runtime.digests import digest
from screennet.settings import Settings

KEPT_FOR = timedelta(days=14)


def train_candidate(run: Run, store: PrivateStore) -> None:
    """Train from the base release. A retry on the same machine resumes from its checkpoint."""
    from screennet.learning.training.fit import train
    from screennet.learning.training.parts import files_for_release

    snapshot = Snapshot.of(run)
    preset = Preset(**snapshot.preset)
    work = _workplace(digest(repr((store.root.address, snapshot)).encode()))
    Release.load(store, snapshot.base).write_to(work / "base")
    fits = preset_in(work / "base").shape == preset.shape
    train(
        snapshot.examples(store), work / "run", preset, start_from=work / "base" if fits else None
    )
    for curves in (work / "run").glob("*/events.*"):
        (run.folder / f"tensorboard/{curves.parent.name}/{curves.name}").write(curves.read_bytes())
    step_folders.send(step_folders.WEIGHTS, files_for_release(work / "run"), run, store)
    shutil.rmtree(work)


def export_candidate(run: Run, store: PrivateStore) -> str:
    """Export in a process of its own, since this one's Keras may have trained on JAX."""
    with step_folders.received(step_folders.WEIGHTS, run, store) as weights:
        folder = weights / "release"
        command = [sys.executable, "-m", "screennet", "export", str(weights), "--out", str(folder)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2].removeprefix("error: ")
            raise ServiceError(
                f"the export ended with status {done.returncode}: {cause}; "
                "mend that cause, and run this step again"
            )
        step_folders.send(step_folders.CANDIDATE, folder.iterdir(), run, store)
        return Release.open(folder).id


def _workplace(name: str) -> Path:
    """Return a private folder that outlasts a crash, and remove those that failed runs left."""
    parent = Settings.read().cache / "retraining"
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for old in parent.iterdir():
        if time.time() - old.stat().st_mtime > KEPT_FOR.total_seconds():
            shutil.rmtree(old)
    return parent / name[:16]
