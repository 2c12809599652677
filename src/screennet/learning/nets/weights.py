"""Weights files. They hold half precision, which halves a release."""

from pathlib import Path

import keras
import numpy as np

from screennet.errors import UsageError
from screennet.runtime.durable import draft_of

# The message matrix is most of a release, five times over. Its values have an RMS of 1, and in
# steps of this size they fit a byte each.
MATRIX = "message.matrix"
MATRIX_STEP = 1 / 16


def save_weights(network: keras.Layer, path: Path) -> None:
    arrays = {name: value.numpy().astype(np.float16) for name, value in _named(network).items()}
    if MATRIX in arrays:
        arrays[MATRIX] = np.clip(np.rint(arrays[MATRIX] / MATRIX_STEP), -128, 127) * MATRIX_STEP
    with draft_of(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def load_weights(network: keras.Layer, path: Path) -> None:
    named = _named(network)
    with np.load(path) as stored:
        shapes = {name: tuple(value.shape) for name, value in named.items()}
        if shapes != {name: array.shape for name, array in stored.items()}:
            raise UsageError(
                f"{path}: these weights are for networks of another size; "
                "use the preset that they were trained with"
            )
        for name, value in named.items():
            value.assign(stored[name].astype(np.float32))


def _named(network: keras.Layer) -> dict[str, keras.Variable]:
    return {".".join(value.path.split("/")[-2:]): value for value in network.weights}
