"""The engine that runs in this process, on ONNX Runtime."""

import numpy as np
import onnxruntime

from screennet.arrays import Bits, Floats, Pixels
from screennet.mark.style import tone_curve
from screennet.releases import Release

# Larger batches run no faster on a CPU, and each tile in flight takes about 15 MB.
BATCH = 4


class EmbeddedEngine:
    def __init__(self, release: Release) -> None:
        self._release = release
        self._sessions: dict[str, onnxruntime.InferenceSession] = {}

    def stylize(self, tiles: Pixels, histograms: Floats) -> Pixels:
        pairs = zip(tiles, histograms, strict=True)
        return np.stack([tone_curve(histogram)[tile] for tile, histogram in pairs])

    def encode(self, tiles: Pixels, words: Bits) -> Floats:
        return self._run("encoder.onnx", tiles=tiles, words=words)

    def decode(self, tiles: Pixels, references: Pixels | None = None) -> Floats:
        if references is None:
            return self._run("blind_decoder.onnx", tiles=tiles)
        return self._run("decoder.onnx", tiles=tiles, references=references)

    def _run(self, network: str, **inputs: Pixels) -> Floats:
        if network not in self._sessions:
            options = onnxruntime.SessionOptions()
            # Idle threads that spin take the cores from the image work between calls.
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            self._sessions[network] = onnxruntime.InferenceSession(
                self._release.file(network), options, providers=["CPUExecutionProvider"]
            )
        batches = (
            {name: values[start : start + BATCH] for name, values in inputs.items()}
            for start in range(0, len(inputs["tiles"]), BATCH)
        )
        return np.concatenate([self._sessions[network].run(None, batch)[0] for batch in batches])
