"""A connection to TensorFlow Serving, with deadlines and retries."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import grpc
import numpy as np
import tenacity
from numpy.typing import NDArray

from screennet.engines import wire
from screennet.engines.endpoint import Endpoint
from screennet.errors import ServiceError, UsageError
from screennet.imaging.tiles import BITS, TILE
from screennet.runtime.protos import Message
from screennet.runtime.threads import raise_if_halted

Tensors = Mapping[str, NDArray[Any]]

MOST_MESSAGE_BYTES = 64 * 2**20
# gRPC's own retries stop at five, which is too few for a restart. These go on until the timeout.
# The pauses are random, so that clients that were refused together do not come back together.
PAUSES = tenacity.wait_random_exponential(multiplier=0.1, max=2)
# The last try gets this long, so that it fails with the real cause and not for lack of time.
SHORTEST_TRY_SECONDS = 1
WARN_AFTER_SECONDS = 5

_TEMPORARY = {
    grpc.StatusCode.UNAVAILABLE,  # it is restarting, or its queue is full
    grpc.StatusCode.RESOURCE_EXHAUSTED,  # all its threads are busy
    # It merged the request with another client's, which had the wrong type or the wrong shape.
    grpc.StatusCode.INTERNAL,
    grpc.StatusCode.FAILED_PRECONDITION,
}
# With these words, RESOURCE_EXHAUSTED is about size: gRPC's for a message, TensorFlow's for memory.
_TOO_LARGE = ("larger than max", "OOM when allocating")
_OPTIONS = {
    "grpc.max_receive_message_length": MOST_MESSAGE_BYTES,
    "grpc.initial_reconnect_backoff_ms": 250,
    "grpc.max_reconnect_backoff_ms": 1000,
}

log = logging.getLogger(__name__)


class NotNowError(ServiceError):
    """The server failed a request that it may answer a moment later."""


class RefusedBatchError(ServiceError):
    """The server refused a request in a way that a smaller one may avoid."""


class NotLoadedError(ServiceError):
    """The server does not have that model or version, or no longer has."""


class Client:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._has_warned = False  # All threads meet the same outage, and one warning is enough.
        options = list(_OPTIONS.items())
        if endpoint.uses_tls:
            files = map(_read, (endpoint.ca, endpoint.key, endpoint.cert))
            credentials = grpc.ssl_channel_credentials(*files)
            self._channel = grpc.secure_channel(endpoint.address, credentials, options)
        else:
            self._channel = grpc.insecure_channel(endpoint.address, options)

    def close(self) -> None:
        self._channel.close()

    def versions(self) -> list[int]:
        """Return the versions that are ready to answer, the latest first."""
        request = wire.StatusRequest(model_spec={"name": self.endpoint.model})
        known = wire.StatusResponse.FromString(self._call(wire.MODEL_STATUS, request))
        ready = (s.version for s in known.model_version_status if s.state == s.AVAILABLE)
        return sorted(ready, reverse=True)

    def fingerprint(self, version: int) -> int:
        """Ask a version which release it is."""
        blank: Tensors = {
            "tiles": np.zeros((1, TILE, TILE, 3), np.uint8),
            "words": np.zeros((1, BITS), np.uint8),
        }
        return int(self.predict(version, "encode", blank)["fingerprint"][0])

    def predict(self, version: int, signature: str, inputs: Tensors) -> Tensors:
        spec = {"name": self.endpoint.model, "version": {"value": version}}
        request = wire.PredictRequest(model_spec=spec | {"signature_name": signature})
        for name, values in inputs.items():
            wire.fill(request.inputs[name], values)
        response = wire.PredictResponse.FromString(self._call(wire.PREDICT, request))
        return {name: wire.as_array(tensor) for name, tensor in response.outputs.items()}

    def _call(self, method: str, request: Message) -> bytes:
        """Keep trying, for as long as the timeout allows."""
        content, timeout = request.SerializeToString(), self.endpoint.timeout
        start = time.monotonic()

        def warn_once(state: tenacity.RetryCallState) -> None:
            is_long = time.monotonic() - start > WARN_AFTER_SECONDS
            if is_long and state.outcome and not self._has_warned:
                self._has_warned = True
                log.warning("Trying for up to %g s, since %s", timeout, state.outcome.exception())

        def try_once() -> bytes:
            raise_if_halted()
            left = max(start + timeout - time.monotonic(), min(timeout, SHORTEST_TRY_SECONDS))
            try:
                reply: bytes = self._channel.unary_unary(method)(content, timeout=left)
            except grpc.RpcError as failure:
                raise self._error_for(failure) from None
            self._has_warned = False
            return reply

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(NotNowError),
            wait=PAUSES,
            stop=tenacity.stop_before_delay(timeout),
            before_sleep=warn_once,
            reraise=True,
        )
        return retrying(try_once)

    def _error_for(self, failure: grpc.RpcError) -> ServiceError:
        code, details = failure.code(), failure.details() or ""
        how = "over TLS" if self.endpoint.uses_tls else "without TLS"
        text = f"the model server {self.endpoint.address}, called {how}, failed: {code.name}"
        text = f"{text}: {details}" if details else text
        text += "; check that it is running, and the SCREENNET_SERVING settings"
        is_too_large = code == grpc.StatusCode.RESOURCE_EXHAUSTED and any(
            words in details for words in _TOO_LARGE
        )
        if is_too_large or code == grpc.StatusCode.INVALID_ARGUMENT:
            return RefusedBatchError(text)
        if code == grpc.StatusCode.NOT_FOUND:
            return NotLoadedError(text)
        return NotNowError(text) if code in _TEMPORARY else ServiceError(text)


def _read(path: Path | None) -> bytes | None:
    try:
        return path.read_bytes() if path else None
    except OSError as error:
        raise UsageError(
            f"the TLS file {path} cannot be read: {error.strerror}; check its path"
        ) from error
