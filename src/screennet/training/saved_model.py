"""A release's SavedModel, for TensorFlow Serving. docs/serving.md describes its signatures."""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from screennet.mark import style
from screennet.mark.canvas import TILE
from screennet.mark.compose import TEXTURE_RMS
from screennet.nets.filters import Tensor
from screennet.nets.networks import Networks
from screennet.serving.versions import WARM_UP_FILE

Function = Callable[..., dict[str, Tensor]]

# A GPU tunes its kernels anew for each batch size. These run from one tile, through an ordinary
# page, to serving/batching.config's limit.
WARM_UP_BATCHES = (1, 4, 12, 32)


def write_saved_model(
    networks: Networks, functions: Mapping[str, Function], bits: int, fingerprint: int, path: Path
) -> None:
    """Write a zip file of the SavedModel. `functions` are encode, decode and decode_blind."""

    def encode(tiles: Tensor, words: Tensor) -> dict[str, Tensor]:
        # An assertion would fail the other clients' requests in the same batch.
        return functions["encode"](tiles, tf.not_equal(words, 0))

    def watermark(tiles: Tensor, words: Tensor) -> dict[str, Tensor]:
        change = encode(tiles, words)["changes"][..., None] * TEXTURE_RMS
        marked = tf.cast(tiles, tf.float32) + tf.image.resize(change, (TILE, TILE), "bicubic")
        return {"tiles": tf.cast(tf.clip_by_value(tf.round(marked), 0, 255), tf.uint8)}

    tiles, references = (
        tf.TensorSpec((None, TILE, TILE, 3), tf.uint8, name) for name in ("tiles", "references")
    )
    words = tf.TensorSpec((None, bits), tf.uint8, "words")
    signatures = {  # the first is also `serving_default`
        "watermark": (watermark, [tiles, words]),
        "stylize": (_stylize, [tiles, tf.TensorSpec((None, 256), tf.float32, "histograms")]),
        "encode": (encode, [tiles, words]),
        "decode": (functions["decode"], [tiles, references]),
        "decode_blind": (functions["decode_blind"], [tiles]),
    }
    archive = keras.export.ExportArchive()
    archive.track(networks)
    for name, (function, specs) in signatures.items():
        archive.add_endpoint(name, _served(function, specs, fingerprint), specs)
    with tempfile.TemporaryDirectory() as scratch:
        archive.write_out(scratch, verbose=False)
        _write_warm_up({name: specs for name, (_, specs) in signatures.items()}, Path(scratch))
        shutil.make_archive(str(path.with_suffix("")), "zip", scratch)


def _stylize(tiles: Tensor, histograms: Tensor) -> dict[str, Tensor]:
    """Do as `style.tone_curve` does. Its sums are of whole numbers, so the two agree exactly."""
    counts = tf.cast(histograms, tf.float64)
    total = tf.reduce_sum(counts, 1, keepdims=True)
    is_white = tf.reduce_sum(counts[:, style.WHITE_MEDIAN :], 1, keepdims=True) > total / 2
    too_deep = tf.matmul(counts, style.DROPS[:-1].T ** 2) > style.TONED_PAGE_BUDGET * total
    dark = tf.reduce_sum(counts[:, : style.BLACK_LIFT], 1, keepdims=True)
    lift = tf.cast(dark > style.BLACK_PAGE_SHARE * total, tf.float64) * style.LIFT
    row = tf.reduce_sum(tf.cast(too_deep & ~is_white, tf.int32), 1)
    curves = tf.cast(tf.gather(style.LEVELS - style.DROPS, row) + lift, tf.float32)
    styled = tf.gather(curves, tf.cast(tiles, tf.int32), batch_dims=1)
    return {"tiles": tf.cast(styled, tf.uint8)}


def _served(function: Function, specs: list[tf.TensorSpec], fingerprint: int) -> Function:
    """Add the fingerprint, and check shapes: the server does not, and wrong ones can broadcast."""

    def served(*inputs: Tensor) -> dict[str, Tensor]:
        # `tf.shape` would be folded into the declared shape, and check nothing.
        shapes = [tf.raw_ops.Shape(input=tensor) for tensor in inputs]
        batch = shapes[0][:1]
        checks = [
            tf.debugging.assert_equal(
                shape, tf.concat([batch, spec.shape[1:]], 0), f"{spec.name} has the wrong shape"
            )
            for shape, spec in zip(shapes, specs, strict=True)
        ]
        with tf.control_dependencies(checks):
            outputs = function(*map(tf.identity, inputs))
        return outputs | {"fingerprint": tf.fill(batch, np.int64(fingerprint))}

    return served


def _write_warm_up(signatures: Mapping[str, list[tf.TensorSpec]], folder: Path) -> None:
    (folder / WARM_UP_FILE).parent.mkdir()
    with tf.io.TFRecordWriter(str(folder / WARM_UP_FILE)) as records:
        for name, specs in signatures.items():
            for batch in WARM_UP_BATCHES:
                log = prediction_log_pb2.PredictionLog()
                request = log.predict_log.request
                request.model_spec.signature_name = name
                for spec in specs:  # one value stands for a tensor full of it
                    ones = tf.make_tensor_proto(1, spec.dtype, (batch, *spec.shape[1:]))
                    request.inputs[spec.name].CopyFrom(ones)
                records.write(log.SerializeToString())
