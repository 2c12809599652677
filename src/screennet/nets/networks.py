"""The networks of one release, and their weights file."""

from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np

from screennet.errors import UsageError
from screennet.nets.decoder import Decoder
from screennet.nets.encoder import Encoder
from screennet.nets.message import MessagePlane


class Networks(keras.Layer):
    def __init__(
        self, bits: int, encoder_widths: Sequence[int], decoder_widths: Sequence[int]
    ) -> None:
        super().__init__(name="networks", dtype="float32")
        message = MessagePlane(bits)
        self.encoder = Encoder(message, encoder_widths)
        self.decoder = Decoder(message, decoder_widths, informed=True)
        self.blind_decoder = Decoder(message, decoder_widths, informed=False)
        self.built = True

    def save(self, path: Path) -> None:
        """Write the weights at half precision, which halves a release."""
        arrays = {name: value.numpy().astype(np.float16) for name, value in self._named().items()}
        np.savez_compressed(path, allow_pickle=False, **arrays)

    def load(self, path: Path) -> None:
        named = self._named()
        with np.load(path) as stored:
            shapes = {name: tuple(value.shape) for name, value in named.items()}
            if shapes != {name: array.shape for name, array in stored.items()}:
                raise UsageError(f"{path}: these weights are for networks of another size")
            for name, value in named.items():
                value.assign(stored[name].astype(np.float32))

    def _named(self) -> dict[str, keras.Variable]:
        return {".".join(value.path.split("/")[-2:]): value for value in self.weights}
