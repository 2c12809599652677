"""A small stand-in for `tensorflow_model_server`: the same calls on the same SavedModels."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import grpc
from tensorflow_serving.apis import model_service_pb2_grpc, prediction_service_pb2_grpc

from screennet.engines.client import MOST_MESSAGE_BYTES
from screennet.engines.endpoint import SOCKET
from screennet.errors import UsageError
from screennet.learning.model_server.services import Models, Prediction
from screennet.learning.model_server.sessions import MAX_BATCH_SIZE, Versions
from screennet.runtime.grpc_ports import bind
from screennet.runtime.listener import Listener

GRACE_SECONDS = 10


@dataclass(frozen=True)
class Options:
    max_batch_size: int = MAX_BATCH_SIZE
    queue: int = 64
    """Requests running or waiting, past which the answer is UNAVAILABLE."""
    tensor_content: bool = False
    max_threads: int = 64
    """Calls at once, past which the answer is RESOURCE_EXHAUSTED."""


@dataclass(frozen=True)
class Socket:
    """A Unix socket to listen on, in place of a port."""

    path: Path

    def bind(self, server: grpc.Server) -> str:
        address = f"{SOCKET}{self.path.absolute()}"
        try:
            server.add_insecure_port(address)
        except RuntimeError as error:
            cause = "its folder is missing or read-only, or its path is too long"
            raise UsageError(f"cannot listen on {address}: {cause}") from error
        return address


@contextmanager
def serving(versions: Versions, listener: Listener | Socket, options: Options) -> Iterator[str]:
    """Answer requests until the block ends, and yield the address."""
    limits = {
        "grpc.max_receive_message_length": MOST_MESSAGE_BYTES,
        "grpc.so_reuseport": 0,  # or a second server would silently share the port
    }
    threads = ThreadPoolExecutor(options.max_threads)
    server = grpc.server(
        threads, options=list(limits.items()), maximum_concurrent_rpcs=options.max_threads
    )
    prediction = Prediction(versions, options.max_batch_size, options.queue, options.tensor_content)
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(prediction, server)
    model_service_pb2_grpc.add_ModelServiceServicer_to_server(Models(versions), server)
    address = listener.bind(server) if isinstance(listener, Socket) else bind(server, listener)
    server.start()
    try:
        yield address
    finally:
        server.stop(GRACE_SECONDS).wait()
