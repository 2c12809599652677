"""A running `screennet api`, and ways to call it."""

import os
import queue
import subprocess
import sys
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from screennet.frontends.grpc.messages import SERVICE, MarkRequest, TraceRequest
from stack.api_calls import OWN_CONNECTION, bearer, in_parts, mark_on, received, trace_on
from stack.processes import HOST, ROOT, free_port, wait_for
from stack.services import ApiServer

TOKENS = {
    "SCREENNET_API_TOKENS": "dms:mark-secret, desk:both:secret",
    "SCREENNET_API_TRACE_TOKENS": "inquiry:trace-secret,desk:both:secret",
}


@contextmanager
def refused(code, cause=""):
    with pytest.raises(grpc.RpcError) as raised:
        yield raised
    assert (raised.value.code().name, cause in raised.value.details()) == (code, True), raised.value


@contextmanager
def open_call(api, *requests, **options):
    """Start a call whose stream stays open."""
    waiting, channel = queue.Queue(), api.connect()
    for request in requests:
        waiting.put(request)
    try:
        responses = api.call(iter(waiting.get, None), channel=channel, **options)
        yield SimpleNamespace(responses=responses, channel=channel, close=lambda: waiting.put(None))
    finally:
        waiting.put(None)
        channel.close()


class Api(ApiServer):
    def __init__(self, folder, env, *options):
        self.folder, self.scratch, self.metrics_port = folder, folder / "tmp", free_port()
        self.scratch.mkdir(parents=True)
        env = TOKENS | {"TMPDIR": str(self.scratch), **env}
        super().__init__(folder, env, f"--metrics-port={self.metrics_port}", *options)
        self.credentials = self.tls = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def connect(self):
        self.wait()
        if self.credentials:
            return grpc.secure_channel(self.address, self.credentials, OWN_CONNECTION)
        return grpc.insecure_channel(self.address, OWN_CONNECTION)

    def call(self, requests, secret="mark-secret", channel=None, timeout=120):
        mark = mark_on(channel or self.connect())
        return mark(iter(requests), metadata=bearer(secret), timeout=timeout)

    def mark(self, content=b"", recipient="alice", secret="mark-secret", **fields):
        requests = in_parts(MarkRequest, content, recipient=recipient, **fields)
        return received(self.call(requests, secret))[1]

    def trace(self, content=b"", secret="trace-secret", **fields):
        trace = trace_on(self.connect())
        return trace(in_parts(TraceRequest, content, **fields), metadata=bearer(secret))

    def example(self, *arguments, secret="mark-secret", python=()):
        script = ROOT / "serving/examples/mark_document.py"
        command = [sys.executable, *python, script, self.address, *map(str, arguments)]
        self.wait()
        env = os.environ | {"SCREENNET_API_TOKEN": secret}
        return subprocess.run(command, env=env, capture_output=True, text=True)

    def health(self, service=SERVICE):
        reply = health_pb2_grpc.HealthStub(self.connect()).Check(
            health_pb2.HealthCheckRequest(service=service)
        )
        return reply.ServingStatus.Name(reply.status)

    def metrics(self):
        url = f"http{'s' * bool(self.tls)}://{HOST}:{self.metrics_port}/metrics"
        return urllib.request.urlopen(url, context=self.tls).read().decode()

    def metric(self, name, **labels):
        samples = (s for f in text_string_to_metric_families(self.metrics()) for s in f.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def until(self, **gauges):
        def look():
            return all(self.metric(f"screennet_{name}") == n for name, n in gauges.items())

        wait_for(str(gauges), look, 60, every=0.02)

    def leftovers(self):
        return [Path(top, name) for top, _, names in os.walk(self.scratch) for name in names]
