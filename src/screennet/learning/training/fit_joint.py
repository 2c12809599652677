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
from screennet.learning.training.noise import distort
from screennet.learning.training.preset import Preset
from screennet.learning.training.random_draws import RandomDraws

# In cells. What survives this blur is what a reader sees as mottling at fit-to-screen.
MOTTLE_SIGMA = 1.2
SEAM_CELLS = 4
STUCK_ACCURACY = 0.6


class JointObjective(Objective):
    """A batch is tiles and words and then, if there is a moire network, a batch of its pairs."""

    def __init__(
        self, networks: Networks, moire: MoireBase | None, lpips: Lpips, preset: Preset
    ) -> None:
        weights = {
            "mse": preset.mse_weight,
            "lpips": preset.lpips_weight,
            **({} if moire is None else {"moire": preset.moire_weight}),
            "cross_entropy": 1.0,
            "blind_cross_entropy": preset.blind_weight,
            "blotch": preset.blotch_weight,
            "seam": preset.seam_weight,
            "accuracy": 0.0,
            "blind_accuracy": 0.0,
            "depth": 0.0,
        }
        super().__init__(weights, preset.seed)
        self.networks = networks
        self.moire = moire
        self.lpips = lpips
        self.preset = preset

    def figures(self, batch: Batch) -> dict[str, Tensor]:
        tiles, words = ops.cast(batch[0], "float32"), batch[1]
        change, marked, leak = self._send(tiles, words)
        figures = {
            "mse": ops.mean((marked - tiles) ** 2),
            "lpips": ops.mean(self.lpips.distance(*self._patches(marked, tiles))),
            "blotch": ops.mean(smooth(change, MOTTLE_SIGMA) ** 2),
            "seam": _seams(change),
            "depth": ops.exp(self.networks.log_depth),
        }
        readings = {
            "": self.networks.decoder(leak, tiles),
            "blind_": self.networks.blind_decoder(leak),
        }
        for name, logits in readings.items():
            losses = ops.binary_crossentropy(words, logits, from_logits=True)
            is_right = ops.equal(logits > 0, words > 0.5)
            figures[f"{name}cross_entropy"] = ops.mean(losses)
            figures[f"{name}accuracy"] = ops.mean(ops.cast(is_right, "float32"))
        if self.moire is not None:
            figures["moire"] = imitation_loss(self.moire, batch[2:], self.seeds)
        return figures

    def pictures(self, batch: Batch) -> list[Tensor]:
        tiles = ops.cast(batch[0], "float32")
        _, marked, leak = self._send(tiles, batch[1])
        return [tiles, marked, 128 + 16 * (marked - tiles), leak]

    def check(self, step: int, figures: Mapping[str, float]) -> None:
        super().check(step, figures)
        if step >= self.preset.stuck_steps and figures["accuracy"] < STUCK_ACCURACY:
            raise TrainingError(
                f"training is stuck: after {step} steps only {figures['accuracy']:.1%} of bits are "
                "read right, and 50% is chance. Try another seed or a lower learning_rate"
            )

    def _send(self, tiles: Tensor, words: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        draws, spread = RandomDraws(tiles, self.seeds), self.preset.spread_db
        change = self.networks.encoder(tiles, words)
        depth = ops.exp(self.networks.log_depth) * 10 ** (draws.between(-spread, spread) / 20)
        marked = ops.clip(tiles + depth * to_tile(change), 0, 255)
        return change, marked, distort(marked, tiles, draws, self.moire)

    def _patches(self, *batches: Tensor) -> list[Tensor]:
        """Cut the same random patch from each. VGG on whole tiles is too slow for a CPU."""
        side = self.preset.lpips_side
        top, left = ops.unstack(keras.random.randint((2,), 0, TILE - side + 1, seed=self.seeds))
        rows, columns = top + ops.arange(side), left + ops.arange(side)
        return [ops.take(ops.take(tiles, rows, axis=1), columns, axis=2) for tiles in batches]


def _seams(change: Tensor) -> Tensor:
    """Measure how far the energy along the tiles' edges is from the 1 that it is inside them.

    Edges are harder to read, so the encoder would leave them quiet, and the quiet lines would show.
    """
    rows, columns = (ops.mean(change**2, axis=(0, axis, 3)) for axis in (2, 1))
    rings = (rows + ops.flip(rows) + columns + ops.flip(columns))[:SEAM_CELLS] / 4
    return ops.sum((rings - 1) ** 2)
