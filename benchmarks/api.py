"""The latency and the memory of `screennet api`, for docs/results.md.

    python -m benchmarks.api CORPUS WORK [PART]...

WORK keeps the inputs for another run. This needs `make services` and an idle machine.
"""

import argparse
import os
import secrets
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import grpc
import numpy as np
import psutil

from benchmarks.inputs import a4_scans, colour_scans, scanned_pdf, typed_pdf
from benchmarks.speed import LOSSLESS, head, row
from screennet.frontends.grpc.messages import MarkRequest, TraceRequest
from stack.api_calls import OWN_CONNECTION, bearer, in_parts, mark_on, received, trace_on
from stack.processes import started
from stack.services import ApiServer, Minio, ModelServer, Postgres

SECRET = secrets.token_hex(16)
TOKENS = dict.fromkeys(("SCREENNET_API_TOKENS", "SCREENNET_API_TRACE_TOKENS"), f"bench:{SECRET}")
CHUNK_BYTES = 2**20
CLIENTS = 16
SCANS, LATER_RECIPIENTS, LOOK_ALIKES, OTHER_SCANS = 32, 4, 8, 8
# With the scans, that stays under one segment of the index, where a search costs the most to open.
EARLIER_PAGES = 90
ROUNDS, ROUND = 10, 1000


class Client:
    def __init__(self, address: str) -> None:
        channel = grpc.insecure_channel(address, OWN_CONNECTION)
        self._mark, self._trace, self.close = mark_on(channel), trace_on(channel), channel.close

    def mark(
        self, content: bytes, recipient: str, secret: str = SECRET, timeout: float = 600
    ) -> bytes:
        requests = in_parts(
            MarkRequest, content, CHUNK_BYTES, recipient=recipient, reference="benchmark"
        )
        return received(self._mark(requests, timeout, bearer(secret)))[1]

    def trace(self, content: bytes) -> list[str]:
        verdict = self._trace(in_parts(TraceRequest, content, CHUNK_BYTES), 600, bearer(SECRET))
        return [recipient.id for recipient in verdict.recipients]


def timed(address: str, calls: Sequence[tuple[bytes, str]], clients: int) -> list[str]:
    """Time each from a new connection to the copy's last byte. A client has one call at a time."""

    def seconds(call: tuple[bytes, str]) -> float:
        start, client = time.perf_counter(), Client(address)
        client.mark(*call)
        client.close()
        return time.perf_counter() - start

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        times = list(pool.map(seconds, calls))
    figures = (*np.percentile(times, (50, 95, 100)), len(calls) / (time.perf_counter() - start))
    return [str(len(calls)), *(f"{figure:.2f}" for figure in figures)]


def _calls(scans: Sequence[bytes]) -> dict[str, list[tuple[bytes, str]]]:
    later = [(scan, f"reader{number}") for number in range(LATER_RECIPIENTS) for scan in scans]
    return {"First": [(scan, "ann") for scan in scans], "Later": later}


class Bench:
    def __init__(self, corpus: Path, work: Path, archive: Path | None) -> None:
        self._work, self._archive = work, archive
        self._originals = colour_scans(corpus / "pages/train")[:SCANS]
        scans = a4_scans(self._originals, len(self._originals) + LOOK_ALIKES, work / "scans")
        self._scans = [path.read_bytes() for path in scans[:-LOOK_ALIKES]]
        self._look_alikes = [path.read_bytes() for path in scans[-LOOK_ALIKES:]]
        earlier = sorted((corpus / "pages/test").iterdir())
        self._earlier = [*earlier, typed_pdf(EARLIER_PAGES - len(earlier), work / "old.pdf", 1)]

    def latency(self) -> None:
        head("Set-up", "Clients", "Recipient", "Calls", "Median", "95%", "Most", "A second")
        for clients in (1, CLIENTS):
            with self._serving({}) as api:
                self._time("Disk", api, clients)
        if self._archive:
            with self._serving({}, self._archive) as api:
                self._time("Disk, large archive", api, 1)

    def formats(self) -> None:
        head("Scans", "Clients", "Recipient", "Calls", "Median", "95%", "Most", "A second")
        some, work = self._originals[:OTHER_SCANS], self._work
        jpegs = a4_scans(some, len(some), work / "scans")
        kinds = {
            "At their own size": self._originals,
            "A4, PDF": [scanned_pdf([one], 1, work / f"{one.stem}.pdf") for one in jpegs],
            **{f"A4, {name}": a4_scans(some, len(some), work / to, to) for name, to, _ in LOSSLESS},
        }
        for name, paths in kinds.items():
            with self._serving({}) as api:
                for kind, calls in _calls([path.read_bytes() for path in paths]).items():
                    row(name, "1", kind, *timed(api.address, calls, 1))

    def shared(self) -> None:
        head("Set-up", "Clients", "Recipient", "Calls", "Median", "95%", "Most", "A second")
        with ExitStack() as running:
            folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
            folder.chmod(0o711)
            postgres = running.enter_context(started(Postgres(folder, SECRET)))
            s3 = running.enter_context(started(Minio(folder, SECRET)))
            models = running.enter_context(
                started(ModelServer(folder, {"SCREENNET_HOME": str(folder / "models")}))
            )
            for number, (name, engine, clients) in enumerate(
                (name, engine, clients)
                for name, engine in (("S3", ""), ("S3, gRPC", models.address))
                for clients in (1, CLIENTS)
            ):
                s3.make_buckets(f"store{number}")
                env = {
                    "SCREENNET_LEDGER": postgres.database(f"ledger{number}"),
                    "SCREENNET_STORE": f"s3://store{number}",
                    "SCREENNET_KEY": secrets.token_hex(32),
                    "SCREENNET_SERVING": engine,
                }
                with self._serving(s3.env | env) as api:
                    self._time(name, api, clients)

    def memory(self) -> None:
        """A worker that was replaced would hide a leak, so the processes must stay the same."""
        head("Calls", "Server, MB", "Workers, MB", "Open files", "Threads", "Seconds", "Statuses")
        files = [path.read_bytes() for path in self._originals[:8]]
        files += [typed_pdf(1, self._work / f"typed-{n}.pdf", 100 + n).read_bytes() for n in (0, 1)]
        with self._serving({}) as api, ThreadPoolExecutor(CLIENTS) as pool:
            server = psutil.Process(api.pid)
            workers = server.children()
            for first in range(0, ROUNDS * ROUND, ROUND):
                start, numbers = time.perf_counter(), range(first, first + ROUND)
                codes = Counter(pool.map(lambda n: self._mixed(api.address, files, n), numbers))
                time.sleep(2)
                assert server.children() == workers
                sizes = (sum(p.memory_info().rss for p in some) for some in ([server], workers))
                row(
                    f"{first + ROUND:,}",
                    *(f"{size / 1e6:.0f}" for size in sizes),
                    str(sum(process.num_fds() for process in (server, *workers))),
                    str(sum(process.num_threads() for process in (server, *workers))),
                    f"{time.perf_counter() - start:.0f}",
                    ", ".join(f"{count} {code}" for code, count in codes.most_common()),
                )

    def _mixed(self, address: str, files: Sequence[bytes], number: int) -> str:
        """Most calls are a new recipient's. Each comes on a connection of its own."""
        client, content, who = Client(address), files[number * 7 % len(files)], f"reader{number}"
        try:
            match number % 200:
                case 0:
                    assert client.trace(client.mark(content, who)) == [who]
                case 1 | 101:
                    with tempfile.TemporaryDirectory() as folder:
                        client.mark(
                            typed_pdf(1, Path(folder, "a"), 1000 + number).read_bytes(), who
                        )
                case 2 | 102:
                    client.mark(content, who, secret="wrong")
                case 3 | 103:
                    client.mark(content[: len(content) // 2], who)
                case 4 | 104:
                    client.mark(content, who, timeout=0.01 + number % 23 / 15)
                case _:
                    client.mark(content, who)
        except grpc.RpcError as error:
            return str(error.code().name)
        finally:
            client.close()
        return "OK"

    def _time(self, name: str, api: ApiServer, clients: int) -> None:
        calls = _calls(self._scans)
        if clients == 1:
            calls["First, look-alike"] = [(scan, "ann") for scan in self._look_alikes]
        for kind, some in calls.items():
            row(name, str(clients), kind, *timed(api.address, some, clients))

    @contextmanager
    def _serving(self, env: Mapping[str, str], home: Path | None = None) -> Iterator[ApiServer]:
        """Start it under default settings, on an installation that already has other pages."""
        with tempfile.TemporaryDirectory(dir=self._work) as scratch:
            folder = Path(scratch)
            if home:
                shutil.copytree(home, folder / "home")
            places = {"SCREENNET_HOME": f"{folder}/home", "SCREENNET_CACHE": f"{folder}/cache"}
            with started(ApiServer(folder, {**TOKENS, **places, **env})) as api:
                for path in self._earlier:
                    Client(api.address).mark(path.read_bytes(), "earlier")
                os.sync()
                yield api


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part for part in (Bench.latency, Bench.formats, Bench.shared, Bench.memory)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}")
    parser.add_argument("--archive", type=Path, help="a home that benchmarks.scale filled")
    given = parser.parse_args()
    for inherited in [name for name in os.environ if name.startswith(("SCREENNET_", "AWS_"))]:
        del os.environ[inherited]
    bench = Bench(given.corpus, given.work, given.archive)
    for name in given.parts or PARTS:
        PARTS[name](bench)


if __name__ == "__main__":
    main()
