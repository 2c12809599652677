"""How long the DAG files take to parse, and a run with nothing new takes to plan."""

import argparse
import resource
import secrets
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import psycopg
from botocore.awsrequest import AWSResponse
from urllib3 import HTTPResponse

from screennet.frontends.bulk.plan import plan_marking
from screennet.frontends.bulk.request import Request
from screennet.installation.ledger.bulk_progress import short_hash
from screennet.installation.opening import Access, open_installation
from screennet.settings import Settings
from screennet.storage import Storage
from stack.processes import ROOT, run
from stack.services import Minio, Postgres

PARSE = """
import runpy, sys, time
from airflow.sdk import DAG
start = time.monotonic()
runpy.run_path(sys.argv[1])
print(time.monotonic() - start)
"""
SOURCE = "s3://simulated"
MODIFIED = datetime(2026, 1, 1, tzinfo=UTC)
PAGE = 1000


def key_of(number: int) -> str:
    return f"box {number // 500:04}/folio-{number:07}.tif"


class SimulatedBucket:
    """Answers a real client's requests for one bucket with S3's XML, so that parsing is timed."""

    def __init__(self, objects: int) -> None:
        self.objects = objects
        self.requests: Counter[str] = Counter()

    def __call__(self, request: Any, event_name: str, **_: object) -> AWSResponse | None:
        url = urlsplit(request.url)
        if not url.path.startswith("/simulated"):
            return None
        self.requests[event_name.rpartition(".")[2]] += 1
        start = int(parse_qs(url.query).get("continuation-token", ["0"])[0])
        end = min(start + PAGE, self.objects)
        entries = "".join(
            f'<Contents><Key>{key_of(n)}</Key><ETag>"{n:032x}"</ETag><Size>1000</Size>'
            f"<LastModified>{MODIFIED:%Y-%m-%dT%H:%M:%S}.000Z</LastModified>"
            "<StorageClass>STANDARD</StorageClass></Contents>"
            for n in range(start, end)
        )
        more = (
            f"<IsTruncated>true</IsTruncated><NextContinuationToken>{end}</NextContinuationToken>"
        )
        body = f"<ListBucketResult>{more * (end < self.objects)}{entries}</ListBucketResult>"
        raw = HTTPResponse(BytesIO(body.encode()), preload_content=False)
        return AWSResponse(request.url, 200, {}, raw)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=400_000)
    parser.add_argument("--recipients", type=int, default=10)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o711)
        for dag in sorted(ROOT.glob("dags/*.py")):
            env = {"AIRFLOW_HOME": str(folder / "airflow")}
            times = [
                float(run([sys.executable, "-c", PARSE, dag], env).split()[-1]) for _ in range(5)
            ]
            print(f"{dag.name} parses in {max(times):.2f} s at most, in 5 new processes")
        postgres, s3 = Postgres(folder, secrets.token_hex(8)), Minio(folder, secrets.token_hex(8))
        for server in (postgres, s3):
            stack.callback(server.stop)
            server.start()
        s3.make_buckets("copies", "store")
        names = [f"reader {number}" for number in range(options.recipients)]
        plan(postgres.database("ledger"), s3.client, options.objects, names)


def plan(ledger: str, client: Any, objects: int, recipients: list[str]) -> None:
    bucket = SimulatedBucket(0)
    client.meta.events.register("before-send.s3", bucket)
    settings = Settings.read(ledger=ledger, store="s3://store", key=secrets.token_hex(32))
    request = Request(source=SOURCE, out="s3://copies", recipients=recipients)
    with open_installation(settings, Access.CREATE, Storage(lambda: client)) as installation:
        deliver(
            ledger,
            plan_marking(installation, "empty", request, 1024).progress_id,
            objects,
            recipients,
        )
        for case, bucket.objects in (("nothing new", objects), ("100 new", objects + 100)):
            bucket.requests.clear()
            start = time.monotonic()
            made = plan_marking(installation, case, request, 1024)
            print(
                f"{made.documents} objects, {objects * len(recipients)} deliveries, {case}: "
                f"{len(made.batches)} batches in {time.monotonic() - start:.0f} s, with the "
                f"requests {dict(bucket.requests)}"
            )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


def deliver(ledger: str, progress_id: str, objects: int, recipients: list[str]) -> None:
    """Fill the ledger as if earlier runs had delivered everything."""
    columns = "route, source, recipient, version, run, sha256"
    with (
        psycopg.connect(ledger) as connection,
        connection.cursor().copy(f"COPY deliveries ({columns}) FROM STDIN") as copy,
    ):
        for number in range(objects):
            source = short_hash(f"{SOURCE}/{key_of(number)}")
            version = f'"{number:032x}" 1000 {MODIFIED.timestamp():.3f}'
            for recipient in recipients:
                copy.write_row(
                    (progress_id, source, recipient, version, "earlier", f"{number:064x}")
                )


if __name__ == "__main__":
    main()
