"""Turn a training run into a release, for both engines. Needs Keras on TensorFlow."""

import os
import shutil
import tempfile
from pathlib import Path

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx

from screennet.engines.release import SAVED_MODEL, Release, fingerprint_of, hashes_in, seal
from screennet.errors import UsageError
from screennet.learning.nets.weights import MATRIX_STEP
from screennet.learning.training.parts import KEPT_FILES, UNFINISHED_FILE, Parts, files_for_release
from screennet.learning.training.preset import preset_in
from screennet.learning.training.saved_model import write_saved_model
from screennet.learning.training.signatures import Signature, signatures_of

OPSET = 17


def export(run: Path, out: Path) -> Release:
    """Write the weights of `run` as a release in the new folder `out`."""
    for name in KEPT_FILES:
        if not (run / name).is_file():
            raise UsageError(f"{run} holds no {name}: give the folder that training wrote")
    if (run / UNFINISHED_FILE).exists():  # its copies might never trace
        raise UsageError(f"{run} did not finish; run `screennet train` again to resume it")
    if out.exists():
        raise UsageError(
            f"{out} exists already, and a release is never overwritten; choose another folder"
        )
    keras.config.set_dtype_policy("float32")
    # Otherwise tf2onnx copies the whole graph before each of its passes.
    os.environ["TF2ONNX_CATCH_ERRORS"] = "FALSE"
    parts, bits = Parts.load(run), preset_in(run).bits
    signatures = signatures_of(parts, bits)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        draft = Path(scratch) / "release"
        draft.mkdir()
        for file in files_for_release(run):
            shutil.copyfile(file, draft / file.name)
        for signature in signatures:
            if not (draft / signature.onnx_file).exists():
                _write_onnx(signature, draft / signature.onnx_file)
        fingerprint = fingerprint_of(hashes_in(draft))
        write_saved_model(
            [parts.style, parts.networks], signatures, fingerprint, draft / SAVED_MODEL
        )
        seal(draft, bits)
        draft.rename(out)
    return Release.open(out)


def _write_onnx(signature: Signature, path: Path) -> None:
    traced = tf.function(signature.function, input_signature=signature.inputs, autograph=False)
    model, _ = tf2onnx.convert.from_function(traced, signature.inputs, opset=OPSET)
    _narrow_weights(model.graph)
    onnx.save(model, path)


def _narrow_weights(graph: onnx.GraphProto) -> None:
    """Store in fewer bits the large tensors that lose nothing by it, to be widened on load."""
    for tensor in list(graph.initializer):
        values = onnx.numpy_helper.to_array(tensor)
        if values.dtype != np.float32 or values.size < 1000:
            continue
        name, narrow = tensor.name, f"{tensor.name}_narrow"
        steps = np.clip(values / MATRIX_STEP, -128, 127).astype(np.int8)
        if np.array_equal(values, steps * MATRIX_STEP):
            step = onnx.numpy_helper.from_array(np.array(MATRIX_STEP, np.float32), f"{name}_step")
            graph.initializer.append(step)
            tensor.CopyFrom(onnx.numpy_helper.from_array(steps, narrow))
            graph.node.insert(0, onnx.helper.make_node("Mul", [f"{name}_wide", step.name], [name]))
            name = f"{name}_wide"
        elif np.array_equal(values, values.astype(np.float16)):
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), narrow))
        else:
            continue
        widen = onnx.helper.make_node("Cast", [narrow], [name], to=onnx.TensorProto.FLOAT)
        graph.node.insert(0, widen)
