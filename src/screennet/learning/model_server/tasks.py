"""One request's inputs, checked as far as TensorFlow Serving does before it batches them."""

from collections.abc import Mapping
from dataclasses import dataclass

import tensorflow as tf

from screennet.engines.client import Tensors
from screennet.errors import cause_of
from screennet.runtime.protos import Message


@dataclass(frozen=True)
class Task:
    size: int
    types: Mapping[str, int]
    shapes: Mapping[str, list[int]]
    """Without the first dimension."""
    arrays: Tensors
    fault: str | None = None
    """A wrong type or shape, which is met only when its batch runs. Then there are no arrays."""

    @classmethod
    def of(cls, request: Message, signature: Message, max_batch_size: int) -> "Task":
        """Check sizes before unpacking: one value can stand for a tensor of any size."""
        inputs = request.inputs
        if set(inputs) != set(signature.inputs):
            raise ValueError(f"the inputs must be {sorted(signature.inputs)}")
        sizes = {_shape(tensor)[0] if _shape(tensor) else 0 for tensor in inputs.values()}
        if len(sizes) > 1:
            raise ValueError("the inputs must be equally long")
        [size] = sizes
        if not 0 < size <= max_batch_size:
            raise ValueError(f"a batch must be 1 to {max_batch_size} long, not {size}")
        types = {name: tensor.dtype for name, tensor in inputs.items()}
        shapes = {name: _shape(tensor)[1:] for name, tensor in inputs.items()}
        for name, known in signature.inputs.items():
            if types[name] != known.dtype or shapes[name] != _shape(known)[1:]:
                kind = tf.as_dtype(known.dtype).name
                fault = f"{name} must be {kind}, of the shape {_shape(known)}"
                return cls(size, types, shapes, {}, fault)
        try:
            arrays = {name: tf.make_ndarray(tensor) for name, tensor in inputs.items()}
        except (ValueError, OverflowError) as error:
            raise ValueError(f"an input does not match its shape: {cause_of(error)}") from error
        return cls(size, types, shapes, arrays)


def _shape(tensor: Message) -> list[int]:
    return [dim.size for dim in tensor.tensor_shape.dim]
