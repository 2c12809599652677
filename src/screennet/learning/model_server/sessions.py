"""The versions that the stand-in has loaded, each in a v1 Session as TensorFlow Serving runs it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
from numpy.typing import NDArray
from tensorflow_serving.apis import prediction_log_pb2

from screennet.errors import cause_of
from screennet.learning.model_server.tasks import Task
from screennet.learning.model_server.versions import numbered
from screennet.learning.model_server.warm_up import WARM_UP_FILE

MAX_BATCH_SIZE = 32  # as in serving/batching.config


class Version:
    def __init__(self, folder: Path, max_batch_size: int = MAX_BATCH_SIZE) -> None:
        self.session = tf.compat.v1.Session(graph=tf.Graph())
        graph = tf.compat.v1.saved_model.loader.load(self.session, ["serve"], str(folder))
        self.signatures = graph.signature_def
        if (folder / WARM_UP_FILE).exists():
            self._warm_up(folder / WARM_UP_FILE, max_batch_size)

    def run(self, signature: str, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        known = self.signatures[signature]
        fetches = {name: tensor.name for name, tensor in known.outputs.items()}
        feeds = {known.inputs[name].name: values for name, values in inputs.items()}
        outputs: dict[str, NDArray[Any]] = self.session.run(fetches, feeds)
        return outputs

    def _warm_up(self, path: Path, max_batch_size: int) -> None:
        """Replay every record. As in TensorFlow Serving, one that is refused fails the load."""
        for record in tf.data.TFRecordDataset(str(path)).as_numpy_iterator():
            request = prediction_log_pb2.PredictionLog.FromString(record).predict_log.request
            name = request.model_spec.signature_name
            self.run(name, Task.of(request, self.signatures[name], max_batch_size).arrays)


class Versions:
    """Follows a folder. Both mappings are replaced whole, so that requests need no lock."""

    def __init__(
        self, folder: Path, report: Callable[[str], None], max_batch_size: int = MAX_BATCH_SIZE
    ) -> None:
        self._folder = folder
        self._report = report
        self._max_batch_size = max_batch_size
        self.available: Mapping[int, Version] = {}
        self.failed: Mapping[int, str] = {}

    def poll(self) -> None:
        found = numbered(self._folder)
        for number in sorted(found.keys() - self.available.keys() - self.failed.keys()):
            try:
                version = Version(found[number], self._max_batch_size)
                self.available = {**self.available, number: version}
                self._report(f"loaded version {number}")
            except Exception as error:
                self.failed = {**self.failed, number: cause_of(error)}
                self._report(f"error: version {number} cannot be loaded: {cause_of(error)}")
        # A request in flight keeps its version alive.
        self.available = {n: version for n, version in self.available.items() if n in found}
        self.failed = {n: cause for n, cause in self.failed.items() if n in found}
