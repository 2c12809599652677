"""A small stand-in for `tensorflow_model_server`: the same calls on the same SavedModels."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import grpc
from tensorflow_serving.apis import model_service_pb2_grpc, prediction_service_pb2_grpc

from screennet.engines.client import MOST_MESSAGE_BYTES
from screennet.listener import Listener
from screennet.serving.services import Models, Prediction
from screennet.serving.sessions import Versions

GRACE_SECONDS = 10
SPARE_THREADS = 8


@dataclass(frozen=True)
class Options:
    max_batch_size: int = 32
    queue: int = 64
    """Requests running or waiting, past which the answer is UNAVAILABLE."""
    tensor_content: bool = False


@contextmanager
def serving(versions: Versions, listener: Listener, options: Options) -> Iterator[str]:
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
    address = listener.bind(server)
    server.start()
    try:
        yield address
    finally:
        server.stop(GRACE_SECONDS).wait()
