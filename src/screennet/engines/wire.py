"""The messages of screennet_predict.proto, and tensors to and from arrays.

TensorFlow Serving's published stubs import TensorFlow, which would cost each task seconds and each
worker a gigabyte. A test checks that our messages agree with the published ones.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from screennet.runtime.protos import Message, load_messages

PREDICT = "/tensorflow.serving.PredictionService/Predict"
MODEL_STATUS = "/tensorflow.serving.ModelService/GetModelStatus"
COMPILED = Path(__file__).with_name("screennet_predict.binpb")

_MESSAGES = load_messages(COMPILED)
PredictRequest, PredictResponse = _MESSAGES["PredictRequest"], _MESSAGES["PredictResponse"]
StatusRequest, StatusResponse = _MESSAGES["StatusRequest"], _MESSAGES["StatusResponse"]
PredictionLog, Tensor = _MESSAGES["PredictionLog"], _MESSAGES["Tensor"]

# For each type of element: NumPy's name for it, and the repeated field that holds it.
_TYPES = {
    Tensor.DT_FLOAT: ("<f4", "float_val"),
    Tensor.DT_UINT8: ("u1", "int_val"),
    Tensor.DT_INT64: ("<i8", "int64_val"),
}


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
