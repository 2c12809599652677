"""The messages of serving/screennet.proto, which `make proto` compiles into screennet.binpb.

Unlike generated code, that file loads in every version of protobuf.
"""

from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Message = Any

SERVICE = "screennet.v1.ScreenNet"
COMPILED = Path(__file__).with_name("screennet.binpb")

# Reflection answers from the default pool.
[_PROTO] = descriptor_pb2.FileDescriptorSet.FromString(COMPILED.read_bytes()).file
_TYPES = descriptor_pool.Default().AddSerializedFile(_PROTO.SerializeToString())

MarkRequest, MarkResponse, TraceRequest, TraceResponse = (
    message_factory.GetMessageClass(_TYPES.message_types_by_name[name])
    for name in ("MarkRequest", "MarkResponse", "TraceRequest", "TraceResponse")
)
