"""Pages a second through each engine and through the DAG, and the server under many clients."""

import argparse
import os
import secrets
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np

from screennet.documents import open_document
from screennet.engines.client import Client, RefusedBatchError
from screennet.engines.embedded import EmbeddedEngine
from screennet.engines.endpoint import Endpoint
from screennet.engines.release import SHIPPED, Release
from screennet.engines.remote import RemoteEngine
from screennet.marks.canvas import Canvas
from stack.pipeline import Pipeline, running
from stack.processes import run

PAGES = 50
RECIPIENTS = [f"reader {number}" for number in range(20)]
COPIES = PAGES * len(RECIPIENTS)
CLIENTS = 16
REQUESTS_EACH = 25


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder whose pages/ has one-page scans")
    corpus = parser.parse_args().corpus.resolve()
    scans = sorted(corpus.glob("pages/*/*"))[:PAGES]
    with tempfile.TemporaryDirectory() as scratch, running(Path(scratch)) as pipeline:
        client = pipeline.s3.client
        for scan in scans:
            client.upload_file(str(scan), "documents", scan.name)
        seconds = {"DAG, S3, gRPC": through_the_dag(pipeline)}
        pipeline.airflow.stop()  # even idle, it would slow the command line
        served = {"SCREENNET_SERVING": pipeline.server.address}
        for engine, env in (("gRPC", served), ("embedded", {})):
            seconds[f"Command line, S3, {engine}"] = on_s3(pipeline, env)
            seconds[f"Command line, disk, {engine}"] = on_disk(scans, env)
        print("| Marking | Seconds | Page copies a second |\n|---|---|---|")
        for name, taken in seconds.items():
            print(f"| {name} | {taken:.0f} | {COPIES / taken:.2f} |", flush=True)
        under_load(pipeline.server.address, scans[:CLIENTS])


def through_the_dag(pipeline: Pipeline) -> float:
    """Time it from the trigger to the end of the run, with the default batches."""
    airflow, start = pipeline.airflow, time.monotonic()
    places = {"source": "s3://documents", "out": "s3://copies"}
    dag_run = airflow.trigger("screennet_watermark", **places, recipients=RECIPIENTS)
    state, taken = airflow.finish(dag_run, 3600), time.monotonic() - start
    assert (state, airflow.returned(dag_run, "manifest")["copies"]) == ("success", COPIES)
    return taken


def on_s3(pipeline: Pipeline, engine: Mapping[str, str]) -> float:
    name = f"run{secrets.token_hex(4)}"
    pipeline.s3.make_buckets(name)
    fresh = {
        "SCREENNET_LEDGER": pipeline.postgres.database(name),
        "SCREENNET_STORE": f"s3://{name}/store",
        "SCREENNET_KEY": secrets.token_hex(32),
    }
    return mark(["s3://documents"], f"s3://{name}/copies", {**pipeline.s3.env, **fresh, **engine})


def on_disk(scans: Sequence[Path], engine: Mapping[str, str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return mark(scans, f"{folder}/copies", {"SCREENNET_HOME": f"{folder}/home", **engine})


def mark(sources: Sequence[str | Path], out: str, env: Mapping[str, str]) -> float:
    to, start = [f"--to={name}" for name in RECIPIENTS], time.monotonic()
    summary = run([sys.executable, "-m", "screennet", "mark", *sources, *to, f"--out={out}"], env)
    assert summary.startswith(f"{COPIES} copies"), summary
    return time.monotonic() - start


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
