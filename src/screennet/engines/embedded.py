"""The engine that runs in this process, on ONNX Runtime."""

import threading

import numpy as np
import onnxruntime

from screennet.engines.release import ENCODER_MODEL, STYLE_MODEL, Release
from screennet.imaging.arrays import Bits, Floats, Pixels
from screennet.runtime.threads import in_parallel

# Larger batches run no faster on a CPU, and each tile in flight takes about 15 MB.
BATCH = 2


class EmbeddedEngine:
    def __init__(self, release: Release) -> None:
        self._release = release
        self._sessions: dict[str, onnxruntime.InferenceSession] = {}
        self._loading = threading.Lock()

    def stylize(self, tiles: Pixels, samples: Floats, noise: Pixels) -> tuple[Floats, Floats]:
        masks, paper = self._run(STYLE_MODEL, tiles=tiles, samples=samples, noise=noise)
        return paper, masks

    def encode(self, tiles: Pixels, words: Bits) -> Floats:
        return self._run(ENCODER_MODEL, tiles=tiles, words=words)[0]

    def watermark(self, tiles: Pixels, words: Bits, strength: float) -> Pixels:
        """Return tiles marked for the blind decoder. Copies are not made this way."""
        strengths = np.full(len(tiles), strength, np.float32)
        return self._run("watermark.onnx", tiles=tiles, words=words, strengths=strengths)[0]

    def decode(self, tiles: Pixels, references: Pixels | None = None) -> Floats:
        if references is None:
            return self._run("blind_decoder.onnx", tiles=tiles)[0]
        return self._run("decoder.onnx", tiles=tiles, references=references)[0]

    def _run(self, network: str, **inputs: Pixels) -> list[Floats]:
        """Return the network's outputs, in the order of their names."""
        batches = (
            {name: values[start : start + BATCH] for name, values in inputs.items()}
            for start in range(0, len(inputs["tiles"]), BATCH)
        )
        session = self._session(network)
        names = sorted(output.name for output in session.get_outputs())
        replies = in_parallel(lambda batch: session.run(names, batch), batches)
        return [np.concatenate(parts) for parts in zip(*replies, strict=True)]

    def _session(self, network: str) -> onnxruntime.InferenceSession:
        with self._loading:
            if network not in self._sessions:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = 1  # the batches and the callers share out the cores
                self._sessions[network] = onnxruntime.InferenceSession(
                    self._release.file(network), options, providers=["CPUExecutionProvider"]
                )
            return self._sessions[network]
