"""An installation's captures. They hold references and words, so they stay in its store."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from screennet.errors import InstallationError, UsageError
from screennet.imaging import array_files
from screennet.imaging.arrays import Bits, Pixels
from screennet.imaging.tiles import TILE
from screennet.installation.opening import Records
from screennet.installation.private_store import PrivateStore

# One page in this many is held out, up to a number that is judged in a minute.
HELD_OUT_ONE_IN = 3
MOST_HELD_OUT = 30
ID_LENGTH = 12


class CapturedTile(NamedTuple):
    seen: Pixels
    """Straightened and without its moire, as tracing gives it to a decoder."""
    unmarked: Pixels
    word: Bits


@dataclass(frozen=True, kw_only=True)
class Capture:
    """One page in one photo."""

    id: str
    photo: str
    """The file's name."""
    is_leak: bool
    """If not, it is from a field test, whose words are under another key."""
    document: str
    words: str
    """Stands for the words of its page of its copy, which other photos of that page share."""
    encoder: str
    """That of the release which made the copy."""
    is_held_out: bool = False
    is_removed: bool = False


class CaptureStore:
    """A capture that is removed keeps its record, so that its page never changes sides."""

    def __init__(self, records: Records) -> None:
        self._ledger, self._root = records.ledger, records.store.root / "captures"

    def all(self) -> list[Capture]:
        return [capture for capture in self._records() if not capture.is_removed]

    def add(self, capture: Capture, tiles: Sequence[CapturedTile]) -> Capture:
        """Photos of one page stay together, since a decoder could learn their words by heart."""
        seen, unmarked, words = zip(*tiles, strict=True)
        arrays = [cv2.imencode(".png", np.vstack(images))[1] for images in (seen, unmarked)]
        with self._ledger.lock("captures"):
            others = [one for one in self._records() if one.encoder == capture.encoder]
            sides = {one.words: one.is_held_out for one in others}
            in_use = {one.words: one.is_held_out for one in others if not one.is_removed}
            wanted = min((len(in_use) + 1) // HELD_OUT_ONE_IN, MOST_HELD_OUT)
            is_held_out = sides.get(capture.words, sum(in_use.values()) < wanted)
            capture = replace(capture, is_held_out=is_held_out)
            # First as removed, so that a purge finds the tiles even after a crash.
            self._write(replace(capture, is_removed=True))
            content = array_files.to_bytes([*arrays, np.stack(words)])
            (self._root / f"tiles/{capture.id}").write(content)
            self._write(capture)
        return capture

    def remove(self, typed: Sequence[str]) -> list[Capture]:
        """Remove captures by their ids, or none if any id is unknown."""
        with self._ledger.lock("captures"):
            known = {capture.id: capture for capture in self.all()}
            ids = dict.fromkeys(text.strip().lower() for text in typed)
            for unknown in ids.keys() - known.keys():
                raise UsageError(
                    f"there is no capture {unknown!r}; `screennet captures list` shows the ids"
                )
            return [self._erase(known[one]) for one in ids]

    def erase_document(self, document: str) -> None:
        with self._ledger.lock("captures"):
            for capture in list(self._records()):
                if capture.document == document:
                    self._erase(capture)

    def _erase(self, capture: Capture) -> Capture:
        """The tiles are emptied. A restore would put back a file that was deleted."""
        self._write(replace(capture, is_removed=True))
        (self._root / f"tiles/{capture.id}").write(b"")
        return capture

    def _records(self) -> Iterator[Capture]:
        for file in (self._root / "records").files():
            if not file.problem:
                yield Capture(**json.loads(file.location.read()))

    def _write(self, capture: Capture) -> None:
        (self._root / f"records/{capture.id}.json").write(json.dumps(asdict(capture)).encode())


def load_tiles(store: PrivateStore, capture_id: str) -> list[CapturedTile]:
    file = store.root / f"captures/tiles/{capture_id}"
    if not (content := file.read()):
        raise UsageError(f"the capture {capture_id} was removed during this run; start a new run")
    try:
        *pictures, words = array_files.views(content, 3)
        seen, unmarked = (
            np.asarray(cv2.imdecode(one, cv2.IMREAD_COLOR)).reshape(-1, TILE, TILE, 3)
            for one in pictures
        )
    except ValueError:
        raise InstallationError(
            f"{file.name} is damaged; remove that capture, or add its photo again"
        ) from None
    return list(map(CapturedTile, seen, unmarked, words))
