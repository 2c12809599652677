"""Turn a training run into a release, for both engines. Needs Keras on TensorFlow."""

import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from keras import ops

from screennet.errors import UsageError
from screennet.mark.canvas import TILE
from screennet.nets.filters import Tensor
from screennet.nets.networks import Networks
from screennet.releases import SAVED_MODEL, Release, fingerprint_of, hashes_in, seal
from screennet.training.fit import PRESET_FILE, WEIGHTS_FILE
from screennet.training.preset import Preset
from screennet.training.saved_model import Function, write_saved_model

OPSET = 17


def export(run: Path, out: Path) -> Release:
    """Write the weights of `run` as a release in the new folder `out`."""
    if not (run / WEIGHTS_FILE).is_file():
        raise UsageError(f"{run} holds no {WEIGHTS_FILE}: give the folder that training wrote")
    if out.exists():
        raise UsageError(f"{out} exists already, and a release is never overwritten")
    preset = Preset(**json.loads((run / PRESET_FILE).read_bytes()))
    networks = Networks(preset.bits, preset.encoder_widths, preset.decoder_widths)
    networks.load(run / WEIGHTS_FILE)

    def encode(tiles: Tensor, words: Tensor) -> dict[str, Tensor]:
        return {"changes": networks.encoder(_real(tiles), _real(words))[..., 0]}

    def decode(tiles: Tensor, references: Tensor) -> dict[str, Tensor]:
        return {"logits": networks.decoder(_real(tiles), _real(references))}

    def decode_blind(tiles: Tensor) -> dict[str, Tensor]:
        return {"logits": networks.blind_decoder(_real(tiles))}

    tiles, references = (
        tf.TensorSpec((None, TILE, TILE, 3), tf.uint8, name) for name in ("tiles", "references")
    )
    words = tf.TensorSpec((None, preset.bits), tf.uint8, "words")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        draft = Path(scratch) / "release"
        draft.mkdir()
        _write_onnx(encode, [tiles, words], draft / "encoder.onnx")
        _write_onnx(decode, [tiles, references], draft / "decoder.onnx")
        _write_onnx(decode_blind, [tiles], draft / "blind_decoder.onnx")
        for name in (WEIGHTS_FILE, PRESET_FILE):
            shutil.copyfile(run / name, draft / name)
        functions: dict[str, Function] = {
            "encode": encode,
            "decode": decode,
            "decode_blind": decode_blind,
        }
        fingerprint = fingerprint_of(hashes_in(draft))
        write_saved_model(networks, functions, preset.bits, fingerprint, draft / SAVED_MODEL)
        seal(draft, preset.bits)
        draft.rename(out)
    return Release.open(out)


def _real(values: Tensor) -> Tensor:
    return ops.cast(values, "float32")


def _write_onnx(function: Callable[..., object], inputs: list[tf.TensorSpec], path: Path) -> None:
    traced = tf.function(function, input_signature=inputs, autograph=False)
    model, _ = tf2onnx.convert.from_function(traced, inputs, opset=OPSET)
    _halve_weights(model.graph)
    onnx.save(model, path)


def _halve_weights(graph: onnx.GraphProto) -> None:
    """Store at half precision the large tensors that lose nothing by it, to be widened on load."""
    for tensor in graph.initializer:
        values = onnx.numpy_helper.to_array(tensor)
        if values.dtype != np.float32 or values.size < 1000:
            continue
        half = values.astype(np.float16)
        if np.array_equal(values, half):
            name = tensor.name
            tensor.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}_half"))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)
