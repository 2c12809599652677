"""The versions that the stand-in has loaded, each in a v1 Session as TensorFlow Serving runs it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
from numpy.typing import NDArray
from tensorflow_serving.apis import prediction_log_pb2

from screennet.errors import cause_of
from screennet.serving.versions import WARM_UP_FILE, numbered


class Version:
    def __init__(self, folder: Path) -> None:
        self.session = tf.compat.v1.Session(graph=tf.Graph())
        graph = tf.compat.v1.saved_model.loader.load(self.session, ["serve"], str(folder))
        self.signatures = graph.signature_def
        self._warm_up(folder / WARM_UP_FILE)

    def run(self, signature: str, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        known = self.signatures[signature]
        fetches = {name: tensor.name for name, tensor in known.outputs.items()}
        feeds = {known.inputs[name].name: values for name, values in inputs.items()}
        outputs: dict[str, NDArray[Any]] = self.session.run(fetches, feeds)
        return outputs

    def _warm_up(self, path: Path) -> None:
        """Replay each signature's first record. On a CPU, the larger batches prepare nothing."""
        records = tf.data.TFRecordDataset(str(path)).as_numpy_iterator()
        requests = [
            prediction_log_pb2.PredictionLog.FromString(r).predict_log.request for r in records
        ]
        for name, request in {r.model_spec.signature_name: r for r in requests[::-1]}.items():
            self.run(name, {key: tf.make_ndarray(value) for key, value in request.inputs.items()})


class Versions:
    """Follows a folder. Both mappings are replaced whole, so that requests need no lock."""

    def __init__(self, folder: Path, report: Callable[[str], None]) -> None:
        self._folder = folder
        self._report = report
        self.available: Mapping[int, Version] = {}
        self.failed: Mapping[int, str] = {}

    def poll(self) -> None:
        found = numbered(self._folder)
        for number in sorted(found.keys() - self.available.keys() - self.failed.keys()):
            try:
                self.available = {**self.available, number: Version(found[number])}
                self._report(f"loaded version {number}")
            except Exception as error:
                self.failed = {**self.failed, number: cause_of(error)}
                self._report(f"error: version {number} cannot be loaded: {cause_of(error)}")
        # A request in flight keeps its version alive.
        self.available = {n: version for n, version in self.available.items() if n in found}
        self.failed = {n: cause for n, cause in self.failed.items() if n in found}
