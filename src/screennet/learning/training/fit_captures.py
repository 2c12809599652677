"""Teaching the decoder a new kind of leak, without its forgetting the others.

A few captures soon pull a decoder away from everything else that it reads. Three things hold it
back: they are a small part of the loss, on simulated leaks it copies its earlier self, and at the
end its weights go part of the way back.
"""

from collections.abc import Mapping
from pathlib import Path

from keras import ops

from screennet.learning.nets.filters import Tensor
from screennet.learning.nets.moire import MoireBase
from screennet.learning.nets.networks import Networks
from screennet.learning.nets.weights import load_weights
from screennet.learning.training.fit_joint import JointObjective, accuracy, cross_entropy
from screennet.learning.training.loop import Batch
from screennet.learning.training.preset import Preset

# Of the change in the weights. What a decoder forgets grows faster with this than what it learns.
KEPT_SHARE = 0.7


class CaptureObjective(JointObjective):
    READING: Mapping[str, float] = {"cross_entropy": 0.85, "captures": 0.15, "accuracy": 0.0}

    def __init__(
        self, networks: Networks, moire: MoireBase | None, preset: Preset, start: Path
    ) -> None:
        """`start` is the weights file that `networks` started from."""
        super().__init__(networks, moire, preset)
        self.earlier = Networks(*preset.shape)
        self.earlier.trainable = False
        load_weights(self.earlier, start)

    def reading(self, leak: Tensor, tiles: Tensor, batch: Batch) -> dict[str, Tensor]:
        seen, unmarked, words = (ops.cast(part, "float32") for part in batch["captures"])
        logits = self.networks.decoder(
            ops.concatenate([leak, seen]), ops.concatenate([tiles, unmarked])
        )
        simulated, captured = logits[: self.preset.batch], logits[self.preset.batch :]
        taught = ops.stop_gradient(ops.sigmoid(self.earlier.decoder(leak, tiles)))
        return {
            "cross_entropy": cross_entropy(taught, simulated),
            "captures": cross_entropy(words, captured),
            "accuracy": accuracy(batch["words"], simulated),
        }

    def finish(self) -> None:
        for ours, earlier in zip(self.networks.weights, self.earlier.weights, strict=True):
            ours.assign(earlier + KEPT_SHARE * (ours - earlier))
