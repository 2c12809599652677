"""A release's SavedModel, for TensorFlow Serving."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from screennet.learning.model_server.warm_up import WARM_UP_FILE
from screennet.learning.nets.filters import Tensor
from screennet.learning.training.signatures import Function, Signature
from screennet.runtime.leftovers import scratch_folder


def write_saved_model(
    networks: Sequence[keras.Layer], signatures: Sequence[Signature], fingerprint: int, path: Path
) -> None:
    """Write a zip file of the SavedModel."""
    archive = keras.export.ExportArchive()
    for network in networks:
        archive.track(network)
    for each in signatures:
        archive.add_endpoint(
            each.name, _served(each.function, each.inputs, fingerprint), each.inputs
        )
    with scratch_folder() as scratch:
        folder = scratch / "model"
        archive.write_out(str(folder), verbose=False)
        _write_warm_up(signatures, folder)
        shutil.make_archive(str(path.with_suffix("")), "zip", folder)


def _served(function: Function, specs: list[tf.TensorSpec], fingerprint: int) -> Function:
    """Add the fingerprint, and check shapes: the server does not, and wrong ones can broadcast."""

    def served(*inputs: Tensor) -> dict[str, Tensor]:
        # `tf.shape` would be folded into the declared shape, and check nothing.
        shapes = [tf.raw_ops.Shape(input=tensor) for tensor in inputs]
        batch = shapes[0][:1]
        checks = [
            tf.debugging.assert_equal(
                shape,
                tf.concat([batch, tf.constant(spec.shape.as_list()[1:], tf.int32)], 0),
                f"{spec.name} has the wrong shape",
            )
            for shape, spec in zip(shapes, specs, strict=True)
        ]
        with tf.control_dependencies(checks):
            outputs = function(*map(tf.identity, inputs))
        return outputs | {"fingerprint": tf.fill(batch, np.int64(fingerprint))}

    return served


def _write_warm_up(signatures: Sequence[Signature], folder: Path) -> None:
    """Each request has one tile, since one over the server's `max_batch_size` fails the load."""
    (folder / WARM_UP_FILE).parent.mkdir()
    with tf.io.TFRecordWriter(str(folder / WARM_UP_FILE)) as records:
        for signature in signatures:
            log = prediction_log_pb2.PredictionLog()
            request = log.predict_log.request
            request.model_spec.signature_name = signature.name
            for spec in signature.inputs:  # one value stands for a tensor full of it
                ones = tf.make_tensor_proto(1, spec.dtype, (1, *spec.shape[1:]))
                request.inputs[spec.name].CopyFrom(ones)
            records.write(log.SerializeToString())
