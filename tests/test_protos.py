import subprocess
import sys

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from screennet.engines import wire
from screennet.frontends.grpc import messages
from stack.processes import ROOT


@pytest.mark.parametrize(
    ("proto", "compiled"),
    [
        (ROOT / "serving/screennet.proto", messages.COMPILED),
        (ROOT / "src/screennet/engines/screennet_predict.proto", wire.COMPILED),
    ],
    ids=["service", "engine"],
)
def test_what_is_generated_is_not_stale(tmp_path, proto, compiled):
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "--proto_path", proto.parent]
    subprocess.run([*protoc, proto.name, "-o", tmp_path / "set"], check=True)
    fresh, kept = (
        FileDescriptorSet.FromString(path.read_bytes()) for path in (tmp_path / "set", compiled)
    )
    assert fresh == kept, "run `make proto`"
