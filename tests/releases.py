"""Further releases, made without training."""

import io
import itertools
import shutil
import zipfile

import numpy as np
import onnx
from google.protobuf.wrappers_pb2 import Int64Value

from screennet.engines.release import SAVED_MODEL, SHIPPED, Release, fingerprint_of, hashes_in, seal

DEAF = "decoder.onnx", ("Mul", np.resize([1, 1, 1, 1, -1], 100))
"""For `sabotaged`: a decoder that reads a fifth of the bits wrong."""


def another_release(folder):
    """Copy the shipped release, with a file more and the fingerprint to match."""
    shutil.copytree(SHIPPED, folder, ignore=lambda *_: ["release.json"])
    old = _encoded(Release.open(SHIPPED).fingerprint)
    for attempt in itertools.count():
        (folder / "note").write_text(f"{folder.name} {attempt}")
        if len(new := _encoded(fingerprint_of(hashes_in(folder)))) == len(old):
            break
    original = zipfile.ZipFile(io.BytesIO((folder / SAVED_MODEL).read_bytes()))
    with zipfile.ZipFile(folder / SAVED_MODEL, "w") as changed:
        for name in original.namelist():
            changed.writestr(name, original.read(name).replace(old, new))
    seal(folder, 100)
    return Release.open(folder)


def sabotaged(folder, file, change):
    """Copy the shipped release, and change the output of one of its networks."""
    shutil.copytree(SHIPPED, folder, ignore=lambda *_: ["release.json"])
    model = onnx.load(folder / file)
    [output] = model.graph.output
    [last] = (node for node in model.graph.node if output.name in node.output)
    last.output[0] = "sound"
    operation, constant = change
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(constant), "harm"))
    model.graph.node.append(onnx.helper.make_node(operation, ["sound", "harm"], [output.name]))
    onnx.save(model, folder / file)
    seal(folder, 100)
    return folder


def _encoded(number):
    return Int64Value(value=number).SerializeToString()[1:]
