"""Choosing the captures that a run learns from, and those that it is judged on."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from screennet.engines.release import Release
from screennet.installation.opening import Records
from screennet.learning.captures.store import CaptureStore
from screennet.learning.training.preset import PRESET_FILE, Preset

# A capture takes about 12 MB in training. A larger set is sampled.
MOST_TO_LEARN = 200
MOST_FOR_A_HELD_OUT_PAGE = 5


@dataclass(frozen=True)
class ChosenCaptures:
    to_learn: list[str]
    held_out: list[list[str]]
    """Those of each page."""
    leaked_documents: list[str]

    @classmethod
    def of(
        cls, records: Records, base: Release, preset: Preset, skip: Callable[[str], None]
    ) -> "ChosenCaptures":
        """Ids are hashes, so the first of them are a fair sample."""
        found = sorted(CaptureStore(records).all(), key=lambda capture: capture.id)
        fits = Preset.model_validate_json(base.file(PRESET_FILE)).shape == preset.shape
        usable = [capture for capture in found if fits and capture.encoder == base.encoder]
        if len(usable) < len(found):
            skip(f"{len(found) - len(usable)} of the captures: another encoder made their marks")
        held_out = defaultdict(list)
        for capture in usable:
            if capture.is_held_out:
                held_out[capture.words].append(capture.id)
        return cls(
            [capture.id for capture in usable if not capture.is_held_out][:MOST_TO_LEARN],
            [ids[:MOST_FOR_A_HELD_OUT_PAGE] for ids in held_out.values()],
            sorted({capture.document for capture in usable if capture.is_leak}),
        )
