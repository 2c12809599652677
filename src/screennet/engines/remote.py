"""The engine that calls TensorFlow Serving."""

import time
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from screennet.engines.client import Client, NotLoadedError, RefusedBatchError, Tensors
from screennet.engines.release import Release
from screennet.errors import ServiceError
from screennet.imaging.arrays import Bits, Floats, Pixels

# An ordinary page is one request. A server with a lower limit gets smaller ones.
BATCH = 12
# How long a lower limit is believed. Memory is freed and servers are restarted, so it is not final.
LIMIT_KEPT_SECONDS = 60


class RemoteEngine:
    """Runs one release, on a version that holds it, whatever else the server loads later."""

    def __init__(self, client: Client, version: int, release: Release) -> None:
        self._client = client
        self._version = version
        self._release = release
        self._limit, self._limit_ends = BATCH, 0.0

    @classmethod
    def find(cls, client: Client, release: Release) -> "RemoteEngine | None":
        """Return an engine if the server holds the release."""
        version = _version_of(client, release)
        return None if version is None else cls(client, version, release)

    def stylize(self, tiles: Pixels, samples: Floats, noise: Pixels) -> tuple[Floats, Floats]:
        reply = self._run("stylize", tiles=tiles, samples=samples, noise=noise)
        return reply["paper"], reply["masks"]

    def encode(self, tiles: Pixels, words: Bits) -> Floats:
        return self._run("encode", tiles=tiles, words=words)["changes"]

    def decode(self, tiles: Pixels, references: Pixels | None = None) -> Floats:
        if references is None:
            return self._run("decode_blind", tiles=tiles)["logits"]
        return self._run("decode", tiles=tiles, references=references)["logits"]

    def _run(self, signature: str, **inputs: NDArray[Any]) -> Tensors:
        size = self._limit if time.monotonic() < self._limit_ends else BATCH
        replies, done, was_refused = [], 0, False
        while done < len(inputs["tiles"]):
            batch = {name: values[done : done + size] for name, values in inputs.items()}
            count, asked = len(batch["tiles"]), self._version
            try:
                reply = self._client.predict(asked, signature, batch)
            except RefusedBatchError:
                if count == 1:
                    raise
                size, was_refused = count // 2, True
                continue
            except NotLoadedError:  # a rollback gives a release a new version, and ends its old one
                version = _version_of(self._client, self._release)
                if version is None or version == asked:
                    raise
                self._version = version
                continue
            self._check(reply, count)
            replies.append(reply)
            done += count
        if was_refused:  # and smaller requests were answered, so their size was the cause
            self._limit, self._limit_ends = size, time.monotonic() + LIMIT_KEPT_SECONDS
        return {name: np.concatenate([reply[name] for reply in replies]) for name in replies[0]}

    def _check(self, reply: Tensors, count: int) -> None:
        """A copy made from a wrong answer could not be traced."""
        server = f"version {self._version} on the model server {self._client.endpoint.address}"
        if np.any(reply["fingerprint"] != self._release.fingerprint):
            raise ServiceError(f"{server} is no longer release {self._release.id[:12]}; run again")
        if any(len(output) != count or not np.isfinite(output).all() for output in reply.values()):
            raise ServiceError(f"{server} answered with missing or invalid numbers; restart it")


def _version_of(client: Client, release: Release) -> int | None:
    for version in client.versions():
        with suppress(NotLoadedError):  # it was unloaded just now
            if client.fingerprint(version) == release.fingerprint:
                return version
    return None
