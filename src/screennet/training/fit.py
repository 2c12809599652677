"""Train the encoder and both decoders together, through the noise layer."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import keras
from keras import ops

from screennet.errors import UsageError
from screennet.mark.canvas import TILE
from screennet.nets.filters import Tensor, smooth
from screennet.nets.networks import Networks
from screennet.training.data import Tiles, load_canvases
from screennet.training.noise import Dice, distort
from screennet.training.preset import Preset

WEIGHTS_FILE = "weights.npz"
PRESET_FILE = "preset.json"

# In cells. What survives this blur is what a reader sees as mottling at fit-to-screen.
MOTTLE_SIGMA = 1.2
SEAM_CELLS = 4


class Channel(keras.Model):
    """Encoder, noise layer and decoders, end to end."""

    def __init__(self, networks: Networks, preset: Preset) -> None:
        super().__init__(dtype="float32")
        self.networks = networks
        self.preset = preset
        self.seeds = keras.random.SeedGenerator(preset.seed)
        self.built = True

    def call(self, inputs: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        tiles, words = ops.cast(inputs[0], "float32"), inputs[1]
        dice = Dice(tiles, self.seeds)
        change = self.networks.encoder(tiles, words)
        self.add_loss(self.preset.blotch_weight * ops.mean(smooth(change, MOTTLE_SIGMA) ** 2))
        self.add_loss(self.preset.seam_weight * _seams(change))

        change = ops.image.resize(change, (TILE, TILE), interpolation="bicubic")
        change /= ops.sqrt(ops.mean(change**2, axis=(1, 2, 3), keepdims=True))
        decibels = dice.between(self.preset.strongest_db, self.preset.weakest_db)
        marked = ops.clip(tiles + change * 255 / 10 ** (decibels / 20), 0, 255)
        leak = distort(marked, tiles, dice)
        return {
            "informed": self.networks.decoder(leak, tiles),
            "blind": self.networks.blind_decoder(leak),
        }


def _seams(change: Tensor) -> Tensor:
    """Measure how far the energy along the tiles' edges is from the 1 that it is inside them.

    Edges are harder to read, so the encoder would leave them quiet, and the quiet lines would show.
    """
    rows, columns = (ops.mean(change**2, axis=(0, axis, 3)) for axis in (2, 1))
    rings = (rows + ops.flip(rows) + columns + ops.flip(columns))[:SEAM_CELLS] / 4
    return ops.sum((rings - 1) ** 2)


def train(
    paths: Sequence[Path],
    run: Path,
    preset: Preset,
    *,
    start_from: Path | None = None,
    mixed_precision: bool = False,
) -> dict[str, float]:
    """Train into the folder `run`, resuming from its checkpoint, and return the last metrics."""
    canvases = load_canvases(paths, preset)
    _claim(run, preset)
    keras.utils.set_random_seed(preset.seed)
    keras.config.set_dtype_policy("mixed_bfloat16" if mixed_precision else "float32")
    networks = Networks(preset.bits, preset.encoder_widths, preset.decoder_widths)
    if start_from:
        networks.load(start_from / WEIGHTS_FILE)

    tiles = Tiles(canvases, preset)
    history = _compiled(networks, preset).fit(
        tiles,
        epochs=preset.epochs,
        shuffle=False,
        verbose=2,
        callbacks=[
            keras.callbacks.LambdaCallback(
                on_epoch_begin=lambda epoch, _: setattr(tiles, "epoch", epoch),
                on_epoch_end=lambda *_: networks.save(run / WEIGHTS_FILE),
            ),
            keras.callbacks.BackupAndRestore(str(run / "checkpoint"), delete_checkpoint=False),
            keras.callbacks.CSVLogger(run / "history.csv", append=True),
        ],
    )
    return {name: values[-1] for name, values in history.history.items()}


def _claim(run: Path, preset: Preset) -> None:
    """Record the run's settings, and refuse to resume a run that had other ones."""
    record = run / PRESET_FILE
    if record.exists() and json.loads(record.read_bytes()) != asdict(preset):
        raise UsageError(f"{run} holds a run with other settings; choose another folder")
    run.mkdir(parents=True, exist_ok=True)
    record.write_text(json.dumps(asdict(preset), indent=2) + "\n")


def _compiled(networks: Networks, preset: Preset) -> Channel:
    warm_up = preset.steps // 40
    rate = keras.optimizers.schedules.CosineDecay(
        preset.learning_rate / 20,
        preset.steps - warm_up,
        alpha=0.01,
        warmup_target=preset.learning_rate,
        warmup_steps=max(warm_up, 1),
    )
    weights = {"informed": 1.0, "blind": preset.blind_weight}
    channel = Channel(networks, preset)
    channel.compile(
        keras.optimizers.Adam(rate, beta_2=0.99, global_clipnorm=1.0),
        loss={name: keras.losses.BinaryCrossentropy(from_logits=True) for name in weights},
        loss_weights=weights,
        metrics={name: [keras.metrics.BinaryAccuracy("accuracy", threshold=0)] for name in weights},
    )
    return channel
