"""The parts of TensorFlow Serving's messages that the engine uses, with the same field numbers.

The published stubs import TensorFlow, which would cost each task seconds and each worker a
gigabyte. A test holds these to the published ones.
"""

from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from numpy.typing import NDArray

Message = Any

PREDICT = "/tensorflow.serving.PredictionService/Predict"
MODEL_STATUS = "/tensorflow.serving.ModelService/GetModelStatus"
AVAILABLE = 30

# Each field's number and type. A star marks a repeated one; a map is a repeated key and value.
_MESSAGES = {
    "Int64Value": {"value": (1, "int64")},
    "Dim": {"size": (1, "int64")},
    "Shape": {"dim": (2, "*Dim")},
    "Tensor": {
        "dtype": (1, "int32"),
        "tensor_shape": (2, "Shape"),
        "tensor_content": (4, "bytes"),
        "float_val": (5, "*float"),
        "int_val": (7, "*int32"),
        "int64_val": (10, "*int64"),
    },
    "NamedTensor": {"key": (1, "string"), "value": (2, "Tensor")},
    "ModelSpec": {
        "name": (1, "string"),
        "version": (2, "Int64Value"),
        "signature_name": (3, "string"),
    },
    "PredictRequest": {"model_spec": (1, "ModelSpec"), "inputs": (2, "*NamedTensor")},
    "PredictResponse": {"outputs": (1, "*NamedTensor")},
    "PredictLog": {"request": (1, "PredictRequest")},
    "PredictionLog": {"predict_log": (6, "PredictLog")},
    "StatusRequest": {"model_spec": (1, "ModelSpec")},
    "VersionStatus": {"version": (1, "int64"), "state": (2, "int32")},
    "StatusResponse": {"model_version_status": (1, "*VersionStatus")},
}
# TensorFlow's number for each element type, and the repeated field that holds it.
_TYPES = {1: ("<f4", "float_val"), 4: ("u1", "int_val"), 9: ("<i8", "int64_val")}


def _build() -> dict[str, Any]:
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="wire.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, (number, written) in fields.items():
            kind = written.lstrip("*")
            message.field.add(
                name=field_name,
                number=number,
                label=field.LABEL_OPTIONAL if kind == written else field.LABEL_REPEATED,
                type="TYPE_MESSAGE" if kind in _MESSAGES else f"TYPE_{kind.upper()}",
                type_name=f".{kind}" if kind in _MESSAGES else None,
            )
    classes: dict[str, Any] = message_factory.GetMessages([file], descriptor_pool.DescriptorPool())
    return classes


_CLASSES = _build()
PredictRequest, PredictResponse = _CLASSES["PredictRequest"], _CLASSES["PredictResponse"]
StatusRequest, StatusResponse = _CLASSES["StatusRequest"], _CLASSES["StatusResponse"]
PredictionLog = _CLASSES["PredictionLog"]


def fill(tensor: Message, values: NDArray[Any]) -> None:
    [tensor.dtype] = (number for number, (kind, _) in _TYPES.items() if values.dtype == kind)
    for size in values.shape:
        tensor.tensor_shape.dim.add(size=size)
    tensor.tensor_content = values.tobytes()


def as_array(tensor: Message) -> NDArray[Any]:
    """Read a tensor in either encoding: as bytes, or as a repeated field."""
    kind, repeated = _TYPES[tensor.dtype]
    content = tensor.tensor_content
    flat = np.frombuffer(content, kind) if content else np.array(getattr(tensor, repeated), kind)
    return flat.reshape([dim.size for dim in tensor.tensor_shape.dim])
