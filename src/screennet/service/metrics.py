"""What Prometheus is told. Anyone may read it, so it names no caller, recipient or document."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import Counter, Gauge, start_http_server

from screennet.errors import UsageError
from screennet.runtime.listener import Listener

# The buckets for the time that a call takes. Each front end counts its own calls.
CALL_SECONDS = 0.05, 0.1, 0.25, 0.5, 1, 1.5, 2.5, 5, 10, 30, 60, 300, 1800

CALLS = Gauge("screennet_calls", "Calls that are in hand.")
JOBS = Gauge("screennet_jobs", "Calls that have a worker, or wait for one.")
RESTARTS = Counter("screennet_worker_restarts", "Workers that died, or were ended with their call.")
PAGES = Counter("screennet_pages_marked", "Pages in the copies that were recorded.")
VERDICTS = Counter("screennet_verdicts", "Traces.", ["verdict"])


@contextmanager
def exposed(listener: Listener, port: int) -> Iterator[str]:
    """Serve them on the service's own host, with its certificate, and yield their URL."""
    cert, key = (str(path) if path else None for path in (listener.cert, listener.key))
    try:
        server, _ = start_http_server(port, listener.bare_host, certfile=cert, keyfile=key)
    except OSError as error:
        raise UsageError(f"cannot serve metrics on port {port}: {error}; choose another") from error
    with server:
        try:
            yield f"{listener.url(server.server_port)}/metrics"
        finally:
            server.shutdown()
