"""Mark a tile through TensorFlow Serving, then read its bits back.

    python serving/examples/predict.py localhost:8500

It needs tensorflow-serving-api and grpcio, and nothing of ScreenNet. The bits are the caller's own
and no ledger knows of them, so `screennet trace` cannot trace this tile.
"""

import sys
from typing import Any

import grpc
import numpy as np  # tensorflow-serving-api installs it, and TensorFlow
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


def main(address: str) -> None:
    # By default gRPC takes replies of up to 4 MiB, which a few tiles exceed.
    channel = grpc.insecure_channel(address, [("grpc.max_receive_message_length", 64 * 2**20)])
    stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)

    def predict(signature: str, output: str, **inputs: Any) -> Any:
        request = predict_pb2.PredictRequest()
        request.model_spec.name = "screennet"
        request.model_spec.signature_name = signature
        for name, values in inputs.items():
            request.inputs[name].CopyFrom(tf.make_tensor_proto(values))
        return tf.make_ndarray(stub.Predict(request, timeout=30).outputs[output])

    tiles = np.full((1, 400, 400, 3), 245, np.uint8)  # pure white would leave the mark no room
    tiles[:, 40:360:20, 40:360] = 30  # ruled paper
    words = np.random.default_rng().integers(0, 2, (1, 100), np.uint8)
    strengths = np.ones(1, np.float32)

    marked = predict("watermark", "marked", tiles=tiles, words=words, strengths=strengths)
    logits = predict("decode_blind", "logits", tiles=marked)
    print(f"{np.sum((logits > 0) == words)} of 100 bits were read back")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "localhost:8500")
