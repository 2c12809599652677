"""A training run: the style network, the moire network, and then joint training."""

import json
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import keras
import numpy as np

from screennet.engines.embedded import EmbeddedEngine
from screennet.engines.release import ENCODER_MODEL, SHIPPED, Release, list_leaks_learned
from screennet.errors import UsageError
from screennet.imaging.arrays import Pixels
from screennet.imaging.tiles import TILE
from screennet.learning.nets.style import Style
from screennet.learning.nets.weights import load_weights, save_weights
from screennet.learning.training.data import Data
from screennet.learning.training.examples import Examples
from screennet.learning.training.fit_captures import CaptureObjective
from screennet.learning.training.fit_joint import JointObjective
from screennet.learning.training.fit_moire import MoireObjective, fill_bank
from screennet.learning.training.fit_style import StyleObjective
from screennet.learning.training.joint_batches import JointBatches
from screennet.learning.training.loop import Batches, Objective, Schedule, fit
from screennet.learning.training.parts import (
    MOIRE_FILE,
    STYLE_FILE,
    UNFINISHED_FILE,
    WEIGHTS_FILE,
    Parts,
)
from screennet.learning.training.preset import PRESET_FILE, Preset, preset_in
from screennet.learning.training.pretrained import fetch, load_pretrained
from screennet.learning.training.style_data import StyleCrops
from screennet.marking.style.paper_samples import SAMPLE, named_sample
from screennet.marking.style.stylist import EvenTint, NetworkStylist, Styler, Stylist
from screennet.runtime.digests import digest, digest_file

INPUTS_FILE = "inputs.sha256"
# The style and moire networks are small and start from nothing, so they take larger steps.
EARLY_STAGE_RATE = 3


def train(
    examples: Examples,
    folder: Path,
    preset: Preset,
    *,
    start_from: Path | None = None,
    mixed_precision: bool = False,
) -> None:
    """Train into `folder`, resuming from its checkpoints."""
    fetch()
    starts = _starting_files(preset, start_from)
    _claim(folder, preset, examples.id, starts)
    _inherit(folder, preset, examples, starts.get(WEIGHTS_FILE))
    keras.utils.set_random_seed(preset.seed)
    keras.config.set_dtype_policy("mixed_bfloat16" if mixed_precision else "float32")
    parts = Parts.build(preset)
    for name, network in parts.by_file().items():
        if (folder / name).exists() or name in starts:
            load_weights(network, folder / name if (folder / name).exists() else starts[name])
    run = _Run(folder, preset, Data(examples, preset), parts)
    run.save(*parts.by_file())
    run.train_style()
    run.train_moire()
    run.train_jointly(starts.get(WEIGHTS_FILE))
    (folder / UNFINISHED_FILE).unlink()


def _starting_files(preset: Preset, start_from: Path | None) -> dict[str, Path]:
    """With nothing to start from, a network that has no stage of its own is the shipped one."""
    origin = start_from or SHIPPED
    theirs = preset_in(origin)
    moires = {(p.architecture, p.moire_widths) for p in (preset, theirs)}
    starts_anew = preset.steps and not start_from and not preset.keep_encoder
    parts = {  # whether the origin's fits, and whether this run trains it or does without it
        STYLE_FILE: (True, preset.style_steps),
        MOIRE_FILE: (len(moires) == 1, preset.moire_steps or not preset.moire),
        WEIGHTS_FILE: (theirs.shape == preset.shape, starts_anew),
    }
    for name, (fits, is_trained) in parts.items():
        if not (fits or is_trained):
            raise UsageError(
                f"{origin / name} is of another size, so this run cannot start from it; "
                "use the preset that it was trained with"
            )
    return {
        name: origin / name
        for name, (fits, is_trained) in parts.items()
        if fits and (start_from or not is_trained)
    }


def _claim(folder: Path, preset: Preset, examples: str, starts: dict[str, Path]) -> None:
    """Record the run's settings and inputs, and refuse to resume a run that had other ones."""
    inputs = digest(json.dumps([examples, [*map(digest_file, starts.values())]]).encode())
    if (folder / PRESET_FILE).exists():
        if not (folder / INPUTS_FILE).exists():
            raise UsageError(f"{folder} is a release; give it as --start-from")
        if preset_in(folder) != preset or (folder / INPUTS_FILE).read_text() != inputs:
            raise UsageError(
                f"{folder} holds a run with other settings or data; choose another folder"
            )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / UNFINISHED_FILE).touch()
    (folder / INPUTS_FILE).write_text(inputs)
    (folder / PRESET_FILE).write_text(preset.model_dump_json(indent=2) + "\n")


def _inherit(folder: Path, preset: Preset, examples: Examples, weights: Path | None) -> None:
    """A kept encoder keeps its very file, by which tracing knows that the releases share it."""
    origin = weights.parent if weights else None
    list_leaks_learned(folder, origin, examples.leaked_documents)
    if preset.keep_encoder and origin and (origin / ENCODER_MODEL).exists():
        shutil.copyfile(origin / ENCODER_MODEL, folder / ENCODER_MODEL)


@dataclass(frozen=True)
class _Run:
    folder: Path
    preset: Preset
    data: Data
    parts: Parts

    def train_style(self) -> None:
        preset, style = self.preset, self.parts.style
        if self._is_due("style", preset.style_steps):
            style.vgg.load(load_pretrained())
            crops = StyleCrops(self.data.scans, self.data.white_pages)
            objective = StyleObjective(style, preset.seed)
            batches = partial(crops.batch, preset.batch)
            self._fit("style", objective, batches, preset.style_steps, STYLE_FILE)

    def train_moire(self) -> None:
        preset, moire = self.preset, self.parts.moire
        if preset.moire and self._is_due("moire", preset.moire_steps):
            fill_bank(moire, self.data.pairs, preset.seed)
            objective = MoireObjective(moire, preset.seed)
            batches = partial(self.data.pairs.batch, preset.batch)
            self._fit("moire", objective, batches, preset.moire_steps, MOIRE_FILE)

    def train_jointly(self, start: Path | None) -> None:
        preset, parts = self.preset, self.parts
        if not self._is_due("joint", preset.steps):
            return
        learns_moire = preset.moire and not preset.keep_encoder
        batches = JointBatches(
            preset,
            self._styled(self.data.varied()),
            self.data.replays() if preset.replayed_tiles else None,
            self.data.pairs if learns_moire else None,
            self.data.captured,
            EmbeddedEngine(Release.open(SHIPPED)),
        )
        moire = parts.moire if preset.moire else None
        objective = (
            CaptureObjective(parts.networks, moire, preset, start)
            if self.data.captured and start
            else JointObjective(parts.networks, moire, preset)
        )
        self._fit("joint", objective, batches, preset.steps, MOIRE_FILE, WEIGHTS_FILE)

    def _styled(self, canvases: list[Pixels]) -> list[Pixels]:
        """Half get the style network's paper, and half the even tint that copies have."""
        sample = named_sample("paper" if self.preset.style else "none")
        stylists: list[Stylist] = [NetworkStylist(sample, _styler(self.parts.style))]
        stylists += [EvenTint()] if self.preset.style else []
        for index, canvas in enumerate(canvases):  # in place, since they take most of the memory
            canvases[index] = stylists[index % len(stylists)].style(canvas)
        return canvases

    def save(self, *names: str) -> None:
        for name in names:
            save_weights(self.parts.by_file()[name], self.folder / name)

    def _is_due(self, stage: str, steps: int) -> bool:
        return steps > 0 and not (self.folder / stage / "done").exists()

    def _fit(
        self, stage: str, objective: Objective, batches: Batches, steps: int, *files: str
    ) -> None:
        preset = self.preset
        rate = preset.learning_rate * (1 if stage == "joint" else EARLY_STAGE_RATE)
        schedule = Schedule(steps, preset.checkpoint_steps, rate, preset.seed)
        fit(objective, batches, schedule, self.folder / stage, lambda: self.save(*files))
        (self.folder / stage / "done").touch()


def _styler(style: Style) -> Styler:
    """Run the style network as a compiled model, which is many times faster than calling it."""
    shapes = (TILE, TILE, 3), (SAMPLE, SAMPLE, 3), (TILE, TILE)
    inputs = [keras.Input(shape) for shape in shapes]
    model = keras.Model(inputs, style(*inputs))
    return lambda *arrays: model.predict_on_batch([array.astype(np.float32) for array in arrays])
