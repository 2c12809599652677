"""Training a baseline, in ScreenNet's own loop and on its tiles.

In place of a loss on the image, the change is held to a fixed PSNR. As in StegaStamp's own
training, the task starts easy: with a deep mark, and no noise.
"""

from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
from keras import ops

from benchmarks.baselines.networks import Baseline
from screennet.imaging.arrays import Pixels
from screennet.learning.nets.filters import Tensor
from screennet.learning.training.fit_joint import accuracy, cross_entropy
from screennet.learning.training.joint_batches import random_tile
from screennet.learning.training.loop import Batch, Objective, Schedule, fit
from screennet.learning.training.preset import Preset
from screennet.learning.training.random_draws import RandomDraws

FIRST_PSNR, PSNR = 12, 30  # the second is the ScreenNet paper's
# As shares of the run: when the task starts to get harder, and when it is as hard as it gets.
EASY_UNTIL, HARD_FROM = 0.4, 0.75


def marked_by(
    baseline: Baseline, tiles: Tensor, words: Tensor, psnr: Tensor = PSNR, *, training: bool = False
) -> Tensor:
    change = baseline.change(tiles, words, training=training)
    return ops.clip(tiles + 255 * 10 ** (-psnr / 20) * change, 0, 255)


class BaselineObjective(Objective):
    def __init__(self, baseline: Baseline, preset: Preset) -> None:
        super().__init__({"cross_entropy": 1, "accuracy": 0}, preset.seed)
        self.baseline, self.steps = baseline, preset.steps
        self.step = keras.Variable(0.0, trainable=False)

    def figures(self, batch: Batch) -> dict[str, Tensor]:
        tiles, words = ops.cast(batch[0], "float32"), batch[1]
        self.step.assign_add(1.0)
        hardness = ops.clip((self.step / self.steps - EASY_UNTIL) / (HARD_FROM - EASY_UNTIL), 0, 1)
        psnr = FIRST_PSNR + (PSNR - FIRST_PSNR) * hardness
        marked = marked_by(self.baseline, tiles, words, psnr, training=True)
        draws = RandomDraws(tiles, self.seeds)
        leak = draws.sometimes(hardness, self.baseline.noise(marked, tiles, draws), marked)
        logits = self.baseline.read(leak, training=True)
        return {"cross_entropy": cross_entropy(words, logits), "accuracy": accuracy(words, logits)}

    def pictures(self, batch: Batch) -> list[Tensor]:
        tiles = ops.cast(batch[0], "float32")
        return [tiles, marked_by(self.baseline, tiles, batch[1])]


def train_baseline(
    baseline: Baseline, canvases: Sequence[Pixels], preset: Preset, folder: Path
) -> None:
    """Train, or load the checkpoint of a run that has finished."""

    def batches(rng: np.random.Generator) -> Batch:
        tiles = np.stack([random_tile(canvases, rng) for _ in range(preset.batch)])
        return tiles, rng.integers(0, 2, (preset.batch, preset.bits)).astype(np.float32)

    schedule = Schedule(preset.steps, preset.checkpoint_steps, preset.learning_rate, preset.seed)
    fit(BaselineObjective(baseline, preset), batches, schedule, folder, lambda: None)
