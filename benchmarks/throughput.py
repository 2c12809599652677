"""Pages a second through each engine and through the DAG, and the server under many clients."""

import argparse
import os
import secrets
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.cpu_time import adopt_orphans, cpu_seconds
from screennet.documents import open_document
from screennet.engines.client import Client, RefusedBatchError
from screennet.engines.embedded import EmbeddedEngine
from screennet.engines.endpoint import Endpoint
from screennet.engines.release import SHIPPED, Release
from screennet.engines.remote import RemoteEngine
from screennet.marks.canvas import Canvas
from screennet.storage import LocalLocation
from stack.pipeline import Pipeline, running
from stack.processes import run

RECIPIENTS = [f"reader {number}" for number in range(20)]
CLIENTS = 16
REQUESTS_EACH = 25
DAG = "DAG, S3, gRPC"
LIKE_THE_DAG = "Command line, S3, gRPC"
MARKING = "Marking"

Mark = Callable[[str], None]
"""Marks the folder `many` or `one`, each time into the same new ledger."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: Counter[str]
    """The processor's seconds, in each part of the stack."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder whose pages/ has one-page scans")
    parser.add_argument("--pages", type=int, default=50)
    parser.add_argument("--dag-only", action="store_true", help=f"compare just with {LIKE_THE_DAG}")
    options = parser.parse_args()
    scans = sorted(options.corpus.resolve().glob("pages/*/*"))[: options.pages + 1]
    adopt_orphans()
    with tempfile.TemporaryDirectory() as scratch, running(Path(scratch)) as pipeline:
        for number, scan in enumerate(scans):
            key = f"{'many' if number < len(scans) - 1 else 'one'}/{scan.name}"
            pipeline.s3.client.upload_file(str(scan), "documents", key)
            LocalLocation(Path(scratch, "documents", key)).write(scan.read_bytes())
        pages = {"many": len(scans) - 1, "one": 1}
        costs = {DAG: measure(pipeline, through_the_dag(pipeline, pages))}
        pipeline.airflow.stop()  # even idle, it would slow the command line
        served = {"SCREENNET_SERVING": pipeline.server.address}
        costs[LIKE_THE_DAG] = measure(pipeline, on_s3(pipeline, served, pages))
        if not options.dag_only:
            costs["Command line, S3, embedded"] = measure(pipeline, on_s3(pipeline, {}, pages))
            for engine, env in (("gRPC", served), ("embedded", {})):
                mark = on_disk(Path(scratch), engine, env, pages)
                costs[f"Command line, disk, {engine}"] = measure(pipeline, mark)
        report(costs, pages["many"])
        if not options.dag_only:
            under_load(pipeline.server.address, scans[:CLIENTS])


def measure(pipeline: Pipeline, mark: Mark) -> list[Cost]:
    """Return the cost of a run of many pages, and of a run of one."""
    airflow = pipeline.airflow
    servers = {
        "Model server": pipeline.server,
        "S3": pipeline.s3,
        "PostgreSQL": pipeline.postgres,
        "API server": airflow.api_server,
        "DAG processor": airflow.dag_processor,
    }
    trees = {name: server.pid for name, server in servers.items() if server.pid}
    alone = {"Scheduler": airflow.scheduler.pid} if airflow.scheduler.pid else {}
    costs = []
    for folder in ("many", "one"):
        start, before = time.monotonic(), cpu_seconds(trees, alone, MARKING)
        mark(folder)
        costs.append(Cost(time.monotonic() - start, cpu_seconds(trees, alone, MARKING) - before))
    return costs


def report(costs: Mapping[str, Sequence[Cost]], pages: int) -> None:
    """A run's fixed cost and a page's cost are the line through the two runs."""
    for unit, read in (("Wall", lambda x: x.seconds), ("CPU", lambda x: x.cpu.total())):
        print(
            f"\n| {unit} time | {pages} pages, s | Page copies a second | A run, s | A page, s "
            f"| Speed against {LIKE_THE_DAG} | The same, for a page |\n|{'---|' * 7}"
        )
        base, base_one = map(read, costs[LIKE_THE_DAG])
        for name, runs in costs.items():
            many, one = map(read, runs)
            each = (many - one) / (pages - 1)
            print(
                f"| {name} | {many:.1f} | {pages * len(RECIPIENTS) / many:.1f} | {one - each:.1f} "
                f"| {each:.2f} | {base / many:.2f} | {(base - base_one) / (many - one):.2f} |"
            )
    parts = list(costs[DAG][0].cpu)
    print(f"\n| CPU seconds, {pages} pages / 1 page | {' | '.join(parts)} |")
    print(f"|---|{'---|' * len(parts)}")
    for name, (large, small) in costs.items():
        cells = (f"{large.cpu[part]:.1f} / {small.cpu[part]:.1f}" for part in parts)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def through_the_dag(pipeline: Pipeline, pages: Mapping[str, int]) -> Mark:
    """It lasts from the trigger to the end of the run, with the default batches."""

    def mark(folder: str) -> None:
        airflow = pipeline.airflow
        places = {"source": f"s3://documents/{folder}", "out": f"s3://copies/{folder}"}
        dag_run = airflow.trigger("screennet_watermark", **places, recipients=RECIPIENTS)
        found = airflow.finish(dag_run, 3600), airflow.returned(dag_run, "manifest")["copies"]
        assert found == ("success", pages[folder] * len(RECIPIENTS))

    return mark


def on_s3(pipeline: Pipeline, engine: Mapping[str, str], pages: Mapping[str, int]) -> Mark:
    name = f"run{secrets.token_hex(4)}"
    pipeline.s3.make_buckets(name)
    fresh = {
        "SCREENNET_LEDGER": pipeline.postgres.database(name),
        "SCREENNET_STORE": f"s3://{name}/store",
        "SCREENNET_KEY": secrets.token_hex(32),
    }
    env = {**pipeline.s3.env, **fresh, **engine}
    return command_line("s3://documents", f"s3://{name}/copies", env, pages)


def on_disk(scratch: Path, name: str, engine: Mapping[str, str], pages: Mapping[str, int]) -> Mark:
    env = {"SCREENNET_HOME": f"{scratch}/{name}/home", **engine}
    return command_line(f"{scratch}/documents", f"{scratch}/{name}/copies", env, pages)


def command_line(source: str, out: str, env: Mapping[str, str], pages: Mapping[str, int]) -> Mark:
    def mark(folder: str) -> None:
        to = [f"--to={name}" for name in RECIPIENTS]
        command = [sys.executable, "-m", "screennet", "mark", f"{source}/{folder}", *to]
        summary = run([*command, f"--out={out}/{folder}"], env)
        assert summary.startswith(f"{pages[folder] * len(RECIPIENTS)} copies"), summary

    return mark


def under_load(address: str, scans: Sequence[Path]) -> None:
    """Each client encodes its own page with new words, and sends a malformed tensor after each."""
    release, canvas = Release.open(SHIPPED), Canvas(3, 4)
    words = np.random.default_rng(0).integers(0, 2, (CLIENTS, REQUESTS_EACH, 12, 100), np.uint8)
    tiles = []
    for scan in scans:
        with open_document(scan) as document:
            tiles.append(canvas.cut(canvas.draw(next(document.pages()).pixels)))

    def ask(number: int) -> tuple[list[np.ndarray], int]:
        answers, refused = [], 0
        with closing(Client(Endpoint(address))) as client:
            engine = RemoteEngine(client, 1, release)
            for cut, bits in enumerate(words[number], 1):
                answers.append(engine.encode(tiles[number], bits))
                try:
                    engine.encode(tiles[number][:1, cut:], bits[:1])
                except RefusedBatchError:
                    refused += 1
        return answers, refused

    start = time.monotonic()
    with ThreadPoolExecutor(CLIENTS) as pool:
        results = list(pool.map(ask, range(CLIENTS)))
    taken, embedded, total = (
        time.monotonic() - start,
        EmbeddedEngine(release),
        CLIENTS * REQUESTS_EACH,
    )
    errors = [
        np.abs(answer - embedded.encode(tiles[number], bits)).max()
        for number, (answers, _) in enumerate(results)
        for answer, bits in zip(answers, words[number], strict=True)
    ]
    print(
        f"\n{CLIENTS} clients: {len(errors)} of {total} answered, {total * 12 / taken:.0f} tiles a "
        f"second, largest difference from the embedded engine {max(errors):.1e}; "
        f"{sum(refused for _, refused in results)} of {total} malformed requests refused"
    )


if __name__ == "__main__":
    for inherited in [name for name in os.environ if name.startswith(("SCREENNET_", "AWS_"))]:
        del os.environ[inherited]
    main()
