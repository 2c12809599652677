"""The latency of `/v1/copies` and `/v1/traces`, for docs/results/service.md.

    python -m benchmarks.http_calls CORPUS TOOLS WORK [--whole-book CALLS]

This needs an idle machine.
"""

import argparse
import importlib
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
import numpy as np

from benchmarks.api import CLIENTS, SECRET, TOKENS
from benchmarks.inputs import a4_scans, colour_scans
from benchmarks.speed import head, row
from benchmarks.tracing import read_page
from stack.processes import HOST, free_port, started
from stack.services import ApiServer

FIRST_PAGE = 301


class Client:
    """Each call comes on a new connection."""

    def __init__(self, port: int) -> None:
        self._client = httpx.Client(
            base_url=f"http://{HOST}:{port}",
            headers={"Authorization": f"Bearer {SECRET}", "Connection": "close"},
            timeout=None,
            trust_env=False,
        )

    def copy(self, content: bytes, recipient: str, pages: str = "") -> bytes:
        query = {"recipient": recipient, "pages": pages}
        return (
            self._client.post("/v1/copies", content=content, params=query)
            .raise_for_status()
            .content
        )

    def trace(self, content: bytes, recipient: str) -> None:
        verdict = self._client.post("/v1/traces", content=content).raise_for_status().json()
        assert [copy["id"] for copy in verdict["recipients"]] == [recipient], verdict


def measure(name: str, calls: Sequence[Callable[[], object]], clients: int) -> None:
    def seconds(call: Callable[[], object]) -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    with ThreadPoolExecutor(clients) as pool:
        times = list(pool.map(seconds, calls))
    figures = (f"{figure:.2f}" for figure in np.percentile(times, (50, 95)))
    row(name, str(clients), str(len(calls)), *figures)


def photo_of(copy: bytes, work: Path) -> bytes:
    (file := work / "copy").write_bytes(copy)
    camera = importlib.import_module("photograph")
    return bytes(camera.photograph(read_page(file, 1), camera.SCENES["40cm"], 0))


def run(client: Client, scans: Sequence[bytes], book: bytes, work: Path, clients: int) -> None:
    pages = [str(FIRST_PAGE + n) for n in range(len(scans))]
    for who, reader in (("first", "ann"), ("later", "bob")):
        calls = [partial(client.copy, scan, reader) for scan in scans]
        measure(f"Copy of a scan, {who} reader", calls, clients)
    leak = photo_of(client.copy(scans[-1], "bob"), work)
    measure("Trace of a scan", [partial(client.trace, leak, "bob")] * len(scans), clients)
    for who, reader in (("first", "ann"), ("later", "bob")):
        calls = [partial(client.copy, book, reader, page) for page in pages]
        measure(f"Copy of a page of the book, {who} reader", calls, clients)
    leak = photo_of(client.copy(book, "bob", pages[0]), work)
    measure(
        "Trace of a page of the book", [partial(client.trace, leak, "bob")] * len(pages), clients
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "tools", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument(
        "--whole-book", type=int, default=0, metavar="CALLS", help="also so many of all its pages"
    )
    given = parser.parse_args()
    sys.path.append(str(given.tools))
    originals = colour_scans(given.corpus / "pages/train")[:CLIENTS]
    scans = [path.read_bytes() for path in a4_scans(originals, CLIENTS, given.work / "scans")]
    book = (given.corpus / "typeset/book-619-pages.pdf").read_bytes()
    head("Call", "Clients", "Calls", "Median", "95%")
    for clients in (1, CLIENTS):
        with tempfile.TemporaryDirectory(dir=given.work) as scratch:
            folder, port = Path(scratch), free_port()
            env = TOKENS | {"SCREENNET_HOME": f"{folder}/home"}
            with started(ApiServer(folder, env, f"--http-port={port}")):
                client = Client(port)
                run(client, scans, book, folder, clients)
                if given.whole_book and clients > 1:
                    measure("The whole book, first reader", [partial(client.copy, book, "ann")], 1)
                    later = [partial(client.copy, book, f"r{n}") for n in range(given.whole_book)]
                    measure("The whole book, later reader", later, min(clients, len(later)))


if __name__ == "__main__":
    main()
