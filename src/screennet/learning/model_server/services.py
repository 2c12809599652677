"""Predict, GetModelMetadata and GetModelStatus, with TensorFlow Serving's status codes."""

import threading
from typing import Any

import tensorflow as tf
from grpc import ServicerContext, StatusCode
from numpy.typing import NDArray
from tensorflow_serving.apis import (
    get_model_metadata_pb2,
    get_model_status_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_service_pb2_grpc,
)

from screennet.learning.model_server.batching import Batcher, RefusedError
from screennet.learning.model_server.sessions import Version, Versions
from screennet.learning.model_server.tasks import Task
from screennet.runtime.protos import Message
from screennet.settings import MODEL


class Prediction(prediction_service_pb2_grpc.PredictionServiceServicer):
    def __init__(self, versions: Versions, max_batch: int, queue: int, as_bytes: bool) -> None:
        self._versions = versions
        self._max_batch = max_batch
        self._as_bytes = as_bytes
        self._admitted = threading.Semaphore(queue)
        self._batcher = Batcher(max_batch)

    def Predict(self, request: Message, context: ServicerContext) -> Message:
        number, version = self._find(request, context)
        name = request.model_spec.signature_name or "serving_default"
        if name not in version.signatures:
            context.abort(StatusCode.FAILED_PRECONDITION, f"there is no signature {name[:99]!r}")
        signature = version.signatures[name]
        wanted = list(request.output_filter or signature.outputs)
        if len(set(wanted) & set(signature.outputs)) != len(wanted):
            context.abort(StatusCode.INVALID_ARGUMENT, f"outputs: {sorted(signature.outputs)}")
        if not self._admitted.acquire(blocking=False):
            context.abort(StatusCode.UNAVAILABLE, "the queue is full")
        try:
            task = Task.of(request, signature, self._max_batch)
            outputs = self._batcher.run(version, name, task, context)
        except RefusedError as error:
            context.abort(error.code, str(error))
        except (ValueError, tf.errors.InvalidArgumentError) as error:
            context.abort(StatusCode.INVALID_ARGUMENT, str(error)[:500])
        finally:
            self._admitted.release()
        spec = {"name": MODEL, "version": {"value": number}, "signature_name": name}
        response = predict_pb2.PredictResponse(model_spec=spec)
        for output in wanted:
            self._fill(response.outputs[output], outputs[output])
        return response

    def GetModelMetadata(self, request: Message, context: ServicerContext) -> Message:
        if set(request.metadata_field) != {"signature_def"}:
            context.abort(StatusCode.INVALID_ARGUMENT, "metadata_field must be signature_def")
        number, version = self._find(request, context)
        spec = {"name": MODEL, "version": {"value": number}}
        response = get_model_metadata_pb2.GetModelMetadataResponse(model_spec=spec)
        signatures = get_model_metadata_pb2.SignatureDefMap(signature_def=version.signatures)
        response.metadata["signature_def"].Pack(signatures)
        return response

    def _find(self, request: Message, context: ServicerContext) -> tuple[int, Version]:
        spec, available = request.model_spec, self._versions.available
        if not spec.name:
            context.abort(StatusCode.INVALID_ARGUMENT, "the model's name is missing")
        if spec.HasField("version_label"):
            context.abort(StatusCode.INVALID_ARGUMENT, "no version has a label")
        number = spec.version.value if spec.HasField("version") else max(available, default=0)
        if spec.name != MODEL or number not in available:
            context.abort(StatusCode.NOT_FOUND, f"{spec.name[:99]!r} has no version {number}")
        return number, available[number]

    def _fill(self, tensor: Message, values: NDArray[Any]) -> None:
        tensor.dtype = tf.as_dtype(values.dtype).as_datatype_enum
        tensor.tensor_shape.CopyFrom(tf.TensorShape(values.shape).as_proto())
        if self._as_bytes:
            tensor.tensor_content = values.tobytes()
        else:
            field = {"float32": "float_val", "uint8": "int_val", "int64": "int64_val"}
            getattr(tensor, field[values.dtype.name]).extend(values.ravel().tolist())


class Models(model_service_pb2_grpc.ModelServiceServicer):
    def __init__(self, versions: Versions) -> None:
        self._versions = versions

    def GetModelStatus(self, request: Message, context: ServicerContext) -> Message:
        if not request.HasField("model_spec"):
            context.abort(StatusCode.INVALID_ARGUMENT, "the model's name is missing")
        spec = request.model_spec
        states: list[dict[str, Any]] = [
            {"version": number, "state": "AVAILABLE", "status": {}}
            for number in self._versions.available
        ] + [
            {
                "version": n,
                "state": "END",
                "status": {"error_code": "UNKNOWN", "error_message": why},
            }
            for n, why in self._versions.failed.items()
        ]
        if spec.HasField("version"):
            states = [state for state in states if state["version"] == spec.version.value]
        if spec.name != MODEL or not states:
            context.abort(StatusCode.NOT_FOUND, f"{spec.name[:99]!r} has no such version")
        states.sort(key=lambda state: -state["version"])
        return get_model_status_pb2.GetModelStatusResponse(model_version_status=states)
