"""The servers of the pipeline, wired together as docs/deployment.md describes."""

import json
import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from stack.airflow import Airflow
from stack.processes import HOST, run
from stack.services import USER, Minio, ModelServer, Postgres

BUCKETS = ("documents", "copies", "leaks", "screennet-store", "backups")
STORE = "s3://screennet-store"


@dataclass(frozen=True)
class Pipeline:
    postgres: Postgres
    s3: Minio
    server: ModelServer
    airflow: Airflow
    secrets: Mapping[str, str]
    env: Mapping[str, str]
    """What the command line needs, to work on the same installation."""


@contextmanager
def running(
    folder: Path,
    ports: Mapping[str, int] | None = None,
    airflow_env: Mapping[str, str] | None = None,
    python: str = sys.executable,
) -> Iterator[Pipeline]:
    """Start everything, on what `folder` holds from before. `python` runs Airflow."""
    ports, known = ports or {}, _secrets(folder)
    with ExitStack() as started:
        postgres = Postgres(folder, known["postgres"], ports.get("postgres"))
        s3 = Minio(folder, known["minio"], ports.get("minio"))
        for process in (postgres, s3):
            started.callback(process.stop)
            process.start()
        s3.make_buckets(*BUCKETS)
        records = {
            "SCREENNET_HOME": str(folder / "home"),
            "SCREENNET_LEDGER": postgres.database("screennet"),
            "SCREENNET_STORE": STORE,
            **s3.env,
        }
        run([sys.executable, "-m", "screennet", "init"], records)
        server = ModelServer(folder, records, port=ports.get("serve"))
        started.callback(server.stop)
        server.start()

        aws = {"conn_type": "aws", "login": USER, "password": s3.password}
        aws_extra = {"endpoint_url": s3.url, "region_name": "us-east-1"}
        serving = {"conn_type": "tensorflow_serving", "host": HOST, "port": server.port}
        wiring = {
            "AIRFLOW_CONN_SCREENNET_LEDGER": records["SCREENNET_LEDGER"],
            "AIRFLOW_CONN_SCREENNET_S3": json.dumps({**aws, "extra": aws_extra}),
            "AIRFLOW_CONN_SCREENNET_SERVING": json.dumps(serving),
            "AIRFLOW_VAR_SCREENNET_STORE": STORE,
            "AIRFLOW_VAR_SCREENNET_SECRET_KEY": (folder / "home" / "key").read_text().strip(),
            "AWS_EC2_METADATA_DISABLED": "true",
            **(airflow_env or {}),
        }
        database = postgres.database("airflow").replace("postgresql:", "postgresql+psycopg2:")
        airflow = Airflow(folder, database, known, wiring, ports.get("airflow"), python)
        started.callback(airflow.stop)
        airflow.start()
        server.wait()
        env = records | {"SCREENNET_SERVING": server.address}
        yield Pipeline(postgres, s3, server, airflow, known, env)


def _secrets(folder: Path) -> dict[str, str]:
    file = folder / "secrets.json"
    if not file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o711)  # PostgreSQL may run as another user
        file.touch(mode=0o600)
        fresh = {name: secrets.token_hex(12) for name in ("postgres", "minio", "admin")}
        file.write_text(json.dumps(fresh | {n: secrets.token_hex(32) for n in ("session", "jwt")}))
    return dict(json.loads(file.read_text()))
