"""Fixing what a run learns from and is judged on, whatever happens to the files later."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import Any

import cv2
import numpy as np

from screennet.errors import UsageError
from screennet.imaging.arrays import Pixels
from screennet.imaging.tiles import BITS
from screennet.installation.opening import Records
from screennet.installation.private_store import PrivateStore
from screennet.installation.promotions import current_release
from screennet.installation.run_files import Run
from screennet.learning.captures.store import load_tiles
from screennet.learning.pairs import Pair
from screennet.learning.retraining.chosen_captures import ChosenCaptures
from screennet.learning.retraining.history import TrainingHistory
from screennet.learning.retraining.request import Request
from screennet.learning.training.examples import Examples, read_pages, read_pairs
from screennet.learning.training.preset import load_preset
from screennet.runtime.digests import digest
from screennet.storage import Location

SNAPSHOT = "snapshot.json"
HELD_OUT = "training/held-out.json"
# One page in this many is held out, up to a number that is judged in a few minutes.
HELD_OUT_ONE_IN = 4
MOST_HELD_OUT = 24


@dataclass(frozen=True)
class Snapshot:
    """Images are addresses in the store."""

    base: str
    """The release that was current."""
    preset: dict[str, Any]
    pages: list[str]
    pairs: list[list[str]]
    held_out: list[str]
    skipped: list[str]
    printed: list[str] = field(default_factory=list)
    """Those of the pairs' photos that are of printouts."""
    captures: list[str] = field(default_factory=list)
    """The ids of those to learn from."""
    held_out_captures: list[list[str]] = field(default_factory=list)
    """The ids of each page's."""
    leaked_documents: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, run: Run) -> "Snapshot":
        return cls(**run.read(SNAPSHOT))

    @property
    def data(self) -> set[str]:
        photos = (photo for _, photo in self.pairs)
        return {*self.pages, *photos, *self.captures, *chain(*self.held_out_captures)}

    @property
    def settings_id(self) -> str:
        """Stands for the preset, apart from its seed, which each run changes."""
        return digest(json.dumps(self.preset | {"seed": 0}, sort_keys=True).encode())

    def examples(self, store: PrivateStore) -> Examples:
        pairs = []
        for halves in self.pairs:
            clean, photo = load_images(halves, store)
            pairs.append(Pair(clean, photo, is_printed=halves[1] in self.printed))
        captured = [tile for capture in self.captures for tile in load_tiles(store, capture)]
        return Examples(load_images(self.pages, store), pairs, captured, self.leaked_documents)


def take_snapshot(
    records: Records, run: Run, request: Request, locate: Callable[[str], Location]
) -> Snapshot:
    """A file that cannot be used is skipped and listed, since nobody is there to mend it."""
    preset = load_preset(request.preset, locate).changed(
        steps=request.steps, batch=request.batch, keep_encoder=request.keep_encoder
    )
    if preset.bits != BITS:
        raise UsageError(
            f"preset {request.preset} has words of {preset.bits} bits; marks need {BITS}, "
            f"so set its `bits` to {BITS}"
        )
    # With one seed, every night would make the same try.
    preset = preset.changed(seed=preset.seed ^ int(digest(run.name.encode())[:6], 16))
    store, folder = records.store, locate(request.pages)
    pair_files = list(locate(request.pairs).files()) if request.pairs else []
    taken = {source.location.address for source in pair_files}
    page_files = [source for source in folder.files() if source.location.address not in taken]

    skipped: list[str] = []
    found = {
        _pixels_id(page): _keep(page, store) for page in read_pages(page_files, skipped.append)
    }
    if not found:
        why = f"; {skipped[0]}" if skipped else ""
        raise UsageError(f"{folder.name} has no usable page{why}; give a folder of scans or PDFs")
    with records.ledger.lock("held-out"):
        held_out = _held_out(found, store)
    pages = sorted(address for pixels, address in found.items() if pixels not in held_out)
    if not pages:
        raise UsageError(f"every page in {folder.name} is held out; add some to learn from")
    pairs = {
        (_keep(pair.clean, store), _keep(pair.photo, store)): pair.is_printed
        for pair in read_pairs(pair_files, skipped.append)
    }
    if request.pairs and not pairs:
        raise UsageError(
            f"{request.pairs} has no usable pair; "
            "make some with `screennet pair`, or leave `pairs` out"
        )
    base = current_release(records)
    captures = ChosenCaptures.of(records, base, preset, skipped.append)
    if captures.to_learn:  # their marks are this encoder's, and the blind decoder never reads them
        preset = preset.changed(keep_encoder=True, blind_weight=0)
    snapshot = Snapshot(
        base=base.id,
        preset=preset.model_dump(),
        pages=pages,
        pairs=sorted(map(list, pairs)),
        held_out=list(held_out.values()),
        skipped=skipped,
        printed=sorted(photo for (_, photo), is_printed in pairs.items() if is_printed),
        captures=captures.to_learn,
        held_out_captures=captures.held_out,
        leaked_documents=captures.leaked_documents,
    )
    run.write(SNAPSHOT, asdict(snapshot))
    return snapshot


def load_images(addresses: Iterable[str], store: PrivateStore) -> list[Pixels]:
    files = (np.frombuffer(store.get(address), np.uint8) for address in addresses)
    return [np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR_RGB)) for file in files]


def _pixels_id(image: Pixels) -> str:
    """Unlike an address, this outlasts a change in how PNG files are compressed."""
    return digest(image.tobytes())


def _keep(image: Pixels, store: PrivateStore) -> str:
    return store.put(cv2.imencode(".png", image[..., ::-1])[1].tobytes())


def _held_out(found: Mapping[str, str], store: PrivateStore) -> dict[str, str]:
    """Return the pages that are set aside for good, with more of those `found` if they are due.

    Both map a page's pixels to its address, so a page is known by content and not by name.
    """
    file = store.root / HELD_OUT
    earlier = json.loads(file.read()) if file.occupant() else []
    held_out = dict(zip(map(_pixels_id, load_images(earlier, store)), earlier, strict=True))
    wanted = min(len(held_out | dict(found)) // HELD_OUT_ONE_IN, MOST_HELD_OUT)
    learned = set(TrainingHistory.of(store).learned)
    unseen = sorted(x for x in found if x not in held_out and found[x] not in learned)
    if more := unseen[: max(wanted - len(held_out), 0)]:
        held_out |= {pixels: found[pixels] for pixels in more}
        file.write(json.dumps(list(held_out.values())).encode())
    return held_out
