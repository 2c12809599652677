"""What the stages of a run share: weighted losses, seeded batches, checkpoints and TensorBoard."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from tensorboardX import SummaryWriter

from screennet.errors import TrainingError
from screennet.imaging.arrays import Floats, Pixels
from screennet.learning.nets.filters import Tensor

Batch = Any
"""Arrays, in any nesting of tuples and dicts."""
Batches = Callable[[np.random.Generator], Batch]

# Keras checks that a compiled model has a target, though these compute their own losses.
_NO_TARGET = np.zeros(1, np.float32)
MOST_DRAWS_AN_EPOCH = 100_003


class Objective(keras.Model):
    """A model whose loss is a weighted sum of named figures."""

    def __init__(self, weights: Mapping[str, float], seed: int) -> None:
        """A figure with a weight of 0 is only reported."""
        super().__init__(dtype="float32")
        self.shares = tuple(weights.items())
        self.means = [keras.metrics.Mean(name=name) for name in weights]
        self.seeds = keras.random.SeedGenerator(seed)
        self.built = True

    def compute_loss(
        self, x: Batch, y: Tensor, y_pred: Mapping[str, Tensor], sample_weight: None, training: bool
    ) -> Tensor:
        for mean in self.means:
            mean.update_state(y_pred[mean.name])
        return sum(share * y_pred[name] for name, share in self.shares if share)

    def call(self, batch: Batch, training: bool) -> dict[str, Tensor] | list[Tensor]:
        return self.figures(batch) if training else self.pictures(batch)

    def figures(self, batch: Batch) -> dict[str, Tensor]:
        raise NotImplementedError

    def pictures(self, batch: Batch) -> list[Tensor]:
        """Return rows of sample images, each shaped (batch, side, side, channels)."""
        raise NotImplementedError

    def check(self, step: int, figures: Mapping[str, float]) -> None:
        """Raise TrainingError if there is no point in going on."""
        if not math.isfinite(figures["loss"]):
            raise TrainingError(f"the loss is not a number by step {step}; lower learning_rate")

    def finish(self) -> None:
        """Make any last change to the weights. No checkpoint holds it, so it is made only once."""


@dataclass(frozen=True)
class Schedule:
    steps: int
    checkpoint_steps: int
    learning_rate: float
    seed: int

    @property
    def epochs(self) -> int:
        """An epoch is the stretch between two checkpoints."""
        return -(-self.steps // self.checkpoint_steps)

    @property
    def epoch_steps(self) -> int:
        return -(-self.steps // self.epochs)


class _Epochs(keras.utils.PyDataset):
    """A batch depends only on the seed and its place in the run, so a resumed run sees the same."""

    def __init__(self, batches: Batches, schedule: Schedule) -> None:
        super().__init__(workers=4, max_queue_size=8)
        self.batches = batches
        self.schedule = schedule
        self.epoch = 0

    def __len__(self) -> int:
        return self.schedule.epoch_steps

    def __getitem__(self, index: int) -> Batch:
        rng = np.random.default_rng([self.schedule.seed, self.epoch, index])
        return self.batches(rng), _NO_TARGET


def fit(
    objective: Objective,
    batches: Batches,
    schedule: Schedule,
    folder: Path,
    save: Callable[[], None],
) -> None:
    """Train, or resume from the checkpoint in `folder`. `save` is called before each, and last."""
    epochs = _Epochs(batches, schedule)
    shown = batches(np.random.default_rng(schedule.seed))
    objective.compile(_optimizer(schedule))
    with SummaryWriter(str(folder)) as board:

        def begin_epoch(epoch: int, _: object) -> None:
            epochs.epoch = epoch
            # A checkpoint does not hold the generator's state.
            objective.seeds.state.assign([schedule.seed, epoch * MOST_DRAWS_AN_EPOCH % 2**31])

        def end_epoch(epoch: int, figures: Mapping[str, float]) -> None:
            step = (epoch + 1) * schedule.epoch_steps
            for name, value in figures.items():
                board.add_scalar(f"{folder.name}/{name}", value, step)
            objective.check(step, figures)
            sheet = _sheet(objective.predict_on_batch(shown))
            board.add_image(folder.name, sheet, step, dataformats="HWC")
            board.flush()
            save()

        objective.fit(
            epochs,
            epochs=schedule.epochs,
            shuffle=False,
            verbose=2,
            callbacks=[
                keras.callbacks.LambdaCallback(
                    on_epoch_begin=begin_epoch,
                    on_epoch_end=end_epoch,
                ),
                keras.callbacks.BackupAndRestore(
                    str(folder / "checkpoint"), double_checkpoint=True, delete_checkpoint=False
                ),
                keras.callbacks.CSVLogger(folder / "history.csv", append=True),
            ],
        )
    objective.finish()
    save()


def _optimizer(schedule: Schedule) -> keras.optimizers.Optimizer:
    warm_up = schedule.steps // 40
    rate = keras.optimizers.schedules.CosineDecay(
        schedule.learning_rate / 20,
        schedule.steps - warm_up,
        alpha=0.01,
        warmup_target=schedule.learning_rate,
        warmup_steps=max(warm_up, 1),
    )
    return keras.optimizers.Adam(rate, beta_2=0.99, global_clipnorm=1.0)


def _sheet(rows: list[Floats]) -> Pixels:
    strips = [np.hstack(list(np.broadcast_to(row, (*row.shape[:3], 3))[:4])) for row in rows]
    return np.asarray(np.clip(np.vstack(strips), 0, 255), np.uint8)
