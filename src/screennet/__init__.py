"""Give every recipient an invisibly different copy, and name the copy from a photo of it."""

import os

# ONNX Runtime reports usage to its makers unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from screennet.api import mark, trace
from screennet.errors import InstallationError, ScreenNetError, ServiceError, UsageError
from screennet.marking.result import MarkResult
from screennet.tracing.verdict import Verdict

__all__ = [
    "InstallationError",
    "MarkResult",
    "ScreenNetError",
    "ServiceError",
    "UsageError",
    "Verdict",
    "mark",
    "trace",
]
