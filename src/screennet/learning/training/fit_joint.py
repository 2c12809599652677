"""Joint training of encoder, moire network and decoders, under the paper's equation 5."""

from collections.abc import Mapping

import keras
from keras import ops

from screennet.errors import TrainingError
from screennet.imaging.tiles import TILE
from screennet.learning.nets.filters import Tensor, smooth, to_tile
from screennet.learning.nets.moire import MoireBase
from screennet.learning.nets.networks import Networks
from screennet.learning.training.fit_moire import imitation_loss
from screennet.learning.training.loop import Batch, Objective
from screennet.learning.training.lpips import Lpips
from screennet.learning.training.noise import distort, replay
from screennet.learning.training.preset import Preset
from screennet.learning.training.pretrained import load_pretrained
from screennet.learning.training.random_draws import RandomDraws

# In cells. What survives this blur is what a reader sees as mottling at fit-to-screen.
MOTTLE_SIGMA = 1.2
SEAM_CELLS = 4
STUCK_ACCURACY = 0.6


class JointObjective(Objective):
    """`JointBatches` says what a batch holds."""

    READING: Mapping[str, float] = {"cross_entropy": 1.0, "accuracy": 0.0}
    """The weights of the figures that `reading` returns."""

    def __init__(self, networks: Networks, moire: MoireBase | None, preset: Preset) -> None:
        weights = dict(self.READING)
        if preset.blind_weight:
            weights |= {"blind_cross_entropy": preset.blind_weight, "blind_accuracy": 0.0}
        if not preset.keep_encoder:
            weights |= {
                "mse": preset.mse_weight,
                "lpips": preset.lpips_weight,
                **({} if moire is None else {"moire": preset.moire_weight}),
                "blotch": preset.blotch_weight,
                "seam": preset.seam_weight,
                "depth": 0.0,
            }
        super().__init__(weights, preset.seed)
        self.networks = networks
        self.moire = moire
        self.lpips = None if preset.keep_encoder else Lpips(load_pretrained())
        self.preset = preset
        if not preset.blind_weight:
            networks.blind_decoder.trainable = False
            networks.decoder.trainable = True  # the message plane is both decoders'
        if preset.keep_encoder:
            networks.encoder.trainable = networks.log_depth.trainable = False
            if moire is not None:
                moire.trainable = False

    def figures(self, batch: Batch) -> dict[str, Tensor]:
        tiles, words = ops.cast(batch["tiles"], "float32"), batch["words"]
        change, marked, leak = self._send(tiles, batch)
        figures = self.reading(leak, tiles, batch)
        if self.preset.blind_weight:
            logits = self.networks.blind_decoder(leak)
            figures["blind_cross_entropy"] = cross_entropy(words, logits)
            figures["blind_accuracy"] = accuracy(words, logits)
        if self.lpips is not None:
            figures |= {
                "mse": ops.mean((marked - tiles) ** 2),
                "lpips": ops.mean(self.lpips.distance(*self._patches(marked, tiles))),
                "blotch": ops.mean(smooth(change, MOTTLE_SIGMA) ** 2),
                "seam": _seams(change),
                "depth": ops.exp(self.networks.log_depth),
            }
        if self.moire is not None and "pairs" in batch:
            figures["moire"] = imitation_loss(self.moire, batch["pairs"], self.seeds)
        return figures

    def reading(self, leak: Tensor, tiles: Tensor, batch: Batch) -> dict[str, Tensor]:
        """Return the figures of the decoder that has the unmarked tiles."""
        words, logits = batch["words"], self.networks.decoder(leak, tiles)
        return {"cross_entropy": cross_entropy(words, logits), "accuracy": accuracy(words, logits)}

    def pictures(self, batch: Batch) -> list[Tensor]:
        tiles = ops.cast(batch["tiles"], "float32")
        _, marked, leak = self._send(tiles, batch)
        return [tiles, marked, 128 + 16 * (marked - tiles), leak]

    def check(self, step: int, figures: Mapping[str, float]) -> None:
        super().check(step, figures)
        if step >= self.preset.stuck_steps and figures["accuracy"] < STUCK_ACCURACY:
            raise TrainingError(
                f"training is stuck: after {step} steps only {figures['accuracy']:.1%} of bits are "
                "read right, and 50% is chance. Try another seed or a lower learning_rate"
            )

    def _send(self, tiles: Tensor, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Return the encoder's change, the marked tiles, and their leaks."""
        preset, change = self.preset, self.networks.encoder(tiles, batch["words"])
        lowest = -preset.spread_db - preset.fainter_db
        decibels = RandomDraws(tiles, self.seeds).between(lowest, preset.spread_db)
        depth = ops.exp(self.networks.log_depth) * 10 ** (decibels / 20)
        marked = ops.clip(tiles + depth * to_tile(change), 0, 255)
        leak = self._leaks(ops.clip(marked + batch["inks"], 0, 255), tiles, batch)
        return change, marked, ops.stop_gradient(leak) if preset.keep_encoder else leak

    def _leaks(self, copies: Tensor, tiles: Tensor, batch: Batch) -> Tensor:
        """Simulate the leaks of the first tiles, and replay those of the rest."""
        count = self.preset.batch - self.preset.replayed_tiles
        draws = RandomDraws(tiles[:count], self.seeds)
        leaks = distort(copies[:count], tiles[:count], draws, self.moire, self.preset.printed_share)
        if "replays" not in batch:
            return leaks
        photos, gains = batch["replays"]
        replayed = replay(
            copies[count:], tiles[count:], photos, gains, RandomDraws(photos, self.seeds)
        )
        return ops.concatenate([leaks, replayed])

    def _patches(self, *batches: Tensor) -> list[Tensor]:
        """Cut the same random patch from each. VGG on whole tiles is too slow for a CPU."""
        side = self.preset.lpips_side
        top, left = ops.unstack(keras.random.randint((2,), 0, TILE - side + 1, seed=self.seeds))
        rows, columns = top + ops.arange(side), left + ops.arange(side)
        return [ops.take(ops.take(tiles, rows, axis=1), columns, axis=2) for tiles in batches]


def cross_entropy(words: Tensor, logits: Tensor) -> Tensor:
    return ops.mean(ops.binary_crossentropy(words, logits, from_logits=True))


def accuracy(words: Tensor, logits: Tensor) -> Tensor:
    return ops.mean(ops.cast(ops.equal(logits > 0, words > 0.5), "float32"))


def _seams(change: Tensor) -> Tensor:
    """Measure how far the energy along the tiles' edges is from the 1 that it is inside them.

    Edges are harder to read, so the encoder would leave them quiet, and the quiet lines would show.
    """
    rows, columns = (ops.mean(change**2, axis=(0, axis, 3)) for axis in (2, 1))
    rings = (rows + ops.flip(rows) + columns + ops.flip(columns))[:SEAM_CELLS] / 4
    return ops.sum((rings - 1) ** 2)
