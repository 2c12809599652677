"""Loading what `make proto` generates.

It has protoc write descriptor sets, and not `_pb2.py` modules. Such a module refuses to load in any
protobuf older than the protoc that wrote it, and Airflow's installations often have an older one.
"""

from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Message = Any


def load_messages(compiled: Path) -> dict[str, Any]:
    """Return the classes of a .proto's top-level messages, by name."""
    [proto] = descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file
    # gRPC's reflection service answers from the default pool.
    file = descriptor_pool.Default().AddSerializedFile(proto.SerializeToString())
    types = file.message_types_by_name
    return {name: message_factory.GetMessageClass(types[name]) for name in types}
