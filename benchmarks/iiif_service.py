"""A service with views, under default settings, and a plain client of it."""

import json
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from stack.processes import HOST, free_port, started
from stack.services import ApiServer

SECRET = secrets.token_hex(16)


class Client:
    """It keeps one connection, as a browser does."""

    def __init__(self, port: int) -> None:
        self._connection = HTTPConnection(HOST, port, timeout=600)

    def get(self, url: str) -> bytes:
        self._connection.request("GET", url, headers={"Accept-Encoding": "gzip"})
        return self._reply()

    def view(self, source: Path, recipient: str) -> Any:
        body = json.dumps({"location": str(source), "recipient": recipient}).encode()
        self._connection.request("POST", "/v1/views", body, {"Authorization": f"Bearer {SECRET}"})
        return json.loads(self._reply())

    def _reply(self) -> bytes:
        reply = self._connection.getresponse()
        content = reply.read()
        if reply.status != 200:
            raise RuntimeError(f"{reply.status}: {content[:300]!r}")
        return content


@dataclass(frozen=True)
class Served:
    process: ApiServer
    port: int
    home: Path


@contextmanager
def serving(corpus: Path, work: Path) -> Iterator[Served]:
    work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        port, home = free_port(), Path(scratch, "home")
        env = {"SCREENNET_API_TOKENS": f"bench:{SECRET}", "SCREENNET_HOME": str(home)}
        options = f"--http-port={port}", f"--allow={corpus}", f"--allow={work}"
        with started(ApiServer(Path(scratch), env, *options)) as process:
            yield Served(process, port, home)
