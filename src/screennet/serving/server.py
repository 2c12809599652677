"""A small stand-in for `tensorflow_model_server`: the same calls on the same SavedModels."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import grpc
from tensorflow_serving.apis import model_service_pb2_grpc, prediction_service_pb2_grpc

from screennet.engines.client import MOST_MESSAGE_BYTES
from screennet.errors import UsageError
from screennet.serving.services import Models, Prediction
from screennet.serving.sessions import Versions

GRACE_SECONDS = 10
SPARE_THREADS = 8


@dataclass(frozen=True)
class Options:
    host: str = "127.0.0.1"
    port: int = 0
    max_batch_size: int = 32
    queue: int = 64
    """Requests running or waiting, past which the answer is UNAVAILABLE."""
    tensor_content: bool = False
    cert: Path | None = None
    key: Path | None = None
    client_ca: Path | None = None


@contextmanager
def serving(versions: Versions, options: Options) -> Iterator[str]:
    """Answer requests until the block ends, and yield the address."""
    limits = {
        "grpc.max_receive_message_length": MOST_MESSAGE_BYTES,
        "grpc.so_reuseport": 0,  # or a second server would silently share the port
    }
    threads = ThreadPoolExecutor(options.queue + SPARE_THREADS)
    server = grpc.server(threads, options=list(limits.items()))
    prediction = Prediction(versions, options.max_batch_size, options.queue, options.tensor_content)
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(prediction, server)
    model_service_pb2_grpc.add_ModelServiceServicer_to_server(Models(versions), server)
    host = f"[{options.host}]" if ":" in options.host else options.host
    port = _listen(server, f"{host}:{options.port}", options)
    server.start()
    try:
        yield f"{host}:{port}"
    finally:
        server.stop(GRACE_SECONDS).wait()


def _listen(server: grpc.Server, address: str, options: Options) -> int:
    try:
        if not (options.cert or options.key or options.client_ca):
            return int(server.add_insecure_port(address))
        if not (options.cert and options.key):
            raise UsageError("TLS needs both --cert and --key")
        pair = options.key.read_bytes(), options.cert.read_bytes()
        clients = options.client_ca.read_bytes() if options.client_ca else None
        credentials = grpc.ssl_server_credentials([pair], clients, clients is not None)
        return int(server.add_secure_port(address, credentials))
    except RuntimeError as error:
        raise UsageError(
            f"cannot listen on {address}: the port is taken, or the host or a TLS file is wrong"
        ) from error
