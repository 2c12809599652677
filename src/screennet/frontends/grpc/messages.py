"""The messages of serving/screennet.proto."""

from pathlib import Path

from screennet.runtime.protos import load_messages

SERVICE = "screennet.v1.ScreenNet"
COMPILED = Path(__file__).with_name("screennet.binpb")

_MESSAGES = load_messages(COMPILED)
MarkRequest, MarkResponse = _MESSAGES["MarkRequest"], _MESSAGES["MarkResponse"]
TraceRequest, TraceResponse = _MESSAGES["TraceRequest"], _MESSAGES["TraceResponse"]
