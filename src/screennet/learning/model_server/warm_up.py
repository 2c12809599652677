"""The requests that TensorFlow Serving replays before it serves a version."""

import struct
from collections.abc import Iterator
from pathlib import Path

from screennet.engines import wire

WARM_UP_FILE = "assets.extra/tf_serving_warmup_requests"

# A TFRecord has its length and a checksum before its content, and another checksum after it.
_HEAD, _TAIL_BYTES = struct.Struct("<QI"), 4


def keep_single_tiles(version: Path) -> bool:
    """Drop each request of several tiles from a SavedModel, and return whether it had any.

    Earlier releases have them. One that is over the server's `max_batch_size` fails the load, and
    the large ones make a restart slow.
    """
    path = version / WARM_UP_FILE
    records = list(_records(path.read_bytes())) if path.exists() else []
    kept = [record for record in records if _tiles_in(record) == 1]
    if kept == records:
        return False
    draft = path.with_suffix(".draft")
    draft.write_bytes(b"".join(kept))
    draft.replace(path)
    return True


def _records(content: bytes) -> Iterator[bytes]:
    """Yield each record whole, so that its checksums stay right."""
    while content:
        end = _HEAD.size + _HEAD.unpack_from(content)[0] + _TAIL_BYTES
        yield content[:end]
        content = content[end:]


def _tiles_in(record: bytes) -> int:
    request = wire.PredictionLog.FromString(record[_HEAD.size : -_TAIL_BYTES]).predict_log.request
    any_input = next(iter(request.inputs.values()))  # each has one row for each tile
    return int(any_input.tensor_shape.dim[0].size)
