"""The engine that calls TensorFlow Serving."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from screennet.arrays import Bits, Floats, Pixels
from screennet.engines.client import Client, RefusedBatchError, Tensors
from screennet.errors import ServiceError
from screennet.releases import Release

# An ordinary page is one request. A server with a lower limit gets smaller ones.
BATCH = 12


class ServingEngine:
    """Runs one release, on the one version that holds it, whatever else the server loads later."""

    def __init__(self, client: Client, version: int, release: Release) -> None:
        self._client = client
        self._version = version
        self._release = release
        self._batch = BATCH

    @classmethod
    def find(cls, client: Client, release: Release) -> "ServingEngine | None":
        """Return an engine if the server holds the release."""
        for version in client.versions():
            if client.fingerprint(version) == release.fingerprint:
                return cls(client, version, release)
        return None

    def stylize(self, tiles: Pixels, histograms: Floats) -> Pixels:
        return self._run("stylize", "tiles", tiles=tiles, histograms=histograms)

    def encode(self, tiles: Pixels, words: Bits) -> Floats:
        return self._run("encode", "changes", tiles=tiles, words=words)

    def decode(self, tiles: Pixels, references: Pixels | None = None) -> Floats:
        if references is None:
            return self._run("decode_blind", "logits", tiles=tiles)
        return self._run("decode", "logits", tiles=tiles, references=references)

    def _run(self, signature: str, output: str, **inputs: NDArray[Any]) -> NDArray[Any]:
        results, done = [], 0
        while done < len(inputs["tiles"]):
            batch = {name: values[done : done + self._batch] for name, values in inputs.items()}
            count = len(batch["tiles"])
            try:
                reply = self._client.predict(self._version, signature, batch)
            except RefusedBatchError:
                if count == 1:
                    raise
                self._batch = count // 2
                continue
            self._check(reply, output, count)
            results.append(reply[output])
            done += count
        return np.concatenate(results)

    def _check(self, reply: Tensors, output: str, count: int) -> None:
        """A copy made from a wrong answer could not be traced."""
        server = f"version {self._version} on the model server {self._client.endpoint.address}"
        if np.any(reply["fingerprint"] != self._release.fingerprint):
            raise ServiceError(f"{server} is no longer release {self._release.id[:12]}")
        if len(reply[output]) != count or not np.isfinite(reply[output]).all():
            raise ServiceError(f"{server} answered with missing or invalid numbers")
