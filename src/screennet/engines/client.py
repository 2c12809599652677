"""A connection to TensorFlow Serving, with deadlines and retries."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import grpc
import numpy as np
from numpy.typing import NDArray

from screennet.engines import wire
from screennet.engines.endpoint import Endpoint
from screennet.errors import ServiceError, UsageError
from screennet.mark.canvas import TILE
from screennet.mark.words import BITS

Tensors = Mapping[str, NDArray[Any]]

MOST_MESSAGE_BYTES = 64 * 2**20
# Five tries over about 7 seconds ride out a full batch queue or a replica that restarts.
RETRY_POLICY = {
    "maxAttempts": 5,
    "initialBackoff": "0.5s",
    "maxBackoff": "4s",
    "backoffMultiplier": 2,
    # The second is what all of a batch gets when another client's request in it is malformed.
    "retryableStatusCodes": ["UNAVAILABLE", "FAILED_PRECONDITION"],
}
_OPTIONS = {
    "grpc.service_config": json.dumps(
        {"methodConfig": [{"name": [{}], "retryPolicy": RETRY_POLICY}]}
    ),
    # gRPC does not retry a request larger than this buffer, which by default holds half a tile.
    "grpc.per_rpc_retry_buffer_size": MOST_MESSAGE_BYTES,
    "grpc.max_receive_message_length": MOST_MESSAGE_BYTES,
    "grpc.initial_reconnect_backoff_ms": 250,
    "grpc.max_reconnect_backoff_ms": 1000,
}


class RefusedBatchError(ServiceError):
    """The server refused a request in a way that a smaller one may avoid."""


class NotLoadedError(ServiceError):
    """The server does not have that model or version, or no longer has."""


class Client:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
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
        ready = (s.version for s in known.model_version_status if s.state == wire.AVAILABLE)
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
            wire.fill(request.inputs.add(key=name).value, values)
        response = wire.PredictResponse.FromString(self._call(wire.PREDICT, request))
        return {output.key: wire.as_array(output.value) for output in response.outputs}

    def _call(self, method: str, request: wire.Message) -> bytes:
        call = self._channel.unary_unary(method)
        try:
            reply: bytes = call(request.SerializeToString(), timeout=self.endpoint.timeout)
        except grpc.RpcError as error:
            code = error.code()
            how = "over TLS" if self.endpoint.uses_tls else "without TLS"
            text = f"the model server {self.endpoint.address}, called {how}, failed: {code.name}"
            kind = {
                grpc.StatusCode.INVALID_ARGUMENT: RefusedBatchError,
                grpc.StatusCode.RESOURCE_EXHAUSTED: RefusedBatchError,
                grpc.StatusCode.NOT_FOUND: NotLoadedError,
            }.get(code, ServiceError)
            raise kind(f"{text}: {error.details()}") from None
        return reply


def _read(path: Path | None) -> bytes | None:
    try:
        return path.read_bytes() if path else None
    except OSError as error:
        raise UsageError(f"the TLS file {path} cannot be read: {error.strerror}") from error
