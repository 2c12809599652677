"""PostgreSQL, MinIO, Redis, the model server and ScreenNet's API, on loopback."""

import os
import shutil
import signal
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import boto3
import psycopg
from botocore.config import Config
from psycopg import sql

from stack.processes import HOST, Process, free_port, need, run

USER = "screennet"


class Postgres(Process):
    def __init__(self, folder: Path, password: str, port: int | None = None) -> None:
        port = port or free_port()
        self.password, self._data = password, folder / "postgres" / "data"
        self._owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        self._bin = Path(need("initdb")).resolve().parent
        command = [f"{self._bin}/postgres", f"-D{self._data}", "-h", HOST, f"-p{port}", "-k", ""]
        log = folder / "logs" / "postgres.log"
        super().__init__(command, log, port=port, user=self._owner, stop_signal=signal.SIGINT)

    def start(self) -> None:
        if not self._data.exists():
            self._initialise()
        super().start()
        self.wait(self._answers)

    def url(self, database: str) -> str:
        return f"postgresql://{USER}:{self.password}@{HOST}:{self.port}/{database}"

    def database(self, name: str) -> str:
        """Return a database's URL, and make the database if it is new."""
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            if not connection.execute(
                "SELECT FROM pg_database WHERE datname = %s", [name]
            ).rowcount:
                connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        return self.url(name)

    def _initialise(self) -> None:
        home = self._data.parent
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / "password").write_text(self.password)
        if self._owner:
            shutil.chown(home, self._owner)
            shutil.chown(home / "password", self._owner)
        options = ["--auth=scram-sha-256", f"--pwfile={home}/password", "-E", "UTF8", "--no-locale"]
        run([self._bin / "initdb", "-D", self._data, "-U", USER, *options], {}, self._owner)

    def _answers(self) -> bool:
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True


class S3Server(Process):
    password: str

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def env(self) -> dict[str, str]:
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": USER,
            "AWS_SECRET_ACCESS_KEY": self.password,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    @cached_property
    def client(self) -> Any:
        session = boto3.session.Session(USER, self.password, region_name="us-east-1")
        config = Config(retries={"mode": "standard", "max_attempts": 8})
        return session.client("s3", endpoint_url=self.url, config=config)

    def make_buckets(self, *names: str) -> None:
        client = self.client
        for name in set(names) - {bucket["Name"] for bucket in client.list_buckets()["Buckets"]}:
            client.create_bucket(Bucket=name)

    def start(self) -> None:
        super().start()
        self.wait(lambda: self.client.list_buckets())


class Minio(S3Server):
    def __init__(self, folder: Path, password: str, port: int | None = None) -> None:
        port, self.password = port or free_port(), password
        (folder / "minio").mkdir(mode=0o700, parents=True, exist_ok=True)
        env = {
            "MINIO_ROOT_USER": USER,
            "MINIO_ROOT_PASSWORD": password,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
        }
        command = [need("minio"), "server", str(folder / "minio"), "--address", f"{HOST}:{port}"]
        super().__init__(command, folder / "logs" / "minio.log", port=port, env=env)


class Redis(Process):
    def __init__(self, folder: Path, password: str) -> None:
        port = free_port()
        self.url = f"redis://:{password}@{HOST}:{port}/0"
        settings = folder / "redis.conf"
        settings.touch(mode=0o600)
        settings.write_text(f'bind {HOST}\nport {port}\nrequirepass {password}\nsave ""\n')
        super().__init__([need("redis-server"), settings], folder / "logs" / "redis.log", port=port)


class ModelServer(Process):
    def __init__(
        self, folder: Path, env: Mapping[str, str], *options: str | Path, port: int | None = None
    ) -> None:
        port = port or free_port()
        self.address = f"{HOST}:{port}"
        command = [sys.executable, "-m", "screennet", "serve", "--port", str(port), *options]
        super().__init__(command, folder / "logs" / "serve.log", port=port, env=env)


class ApiServer(Process):
    def __init__(
        self, folder: Path, env: Mapping[str, str], *options: str | Path, port: int | None = None
    ) -> None:
        port = port or free_port()
        self.address = f"{HOST}:{port}"
        command = [sys.executable, "-m", "screennet", "api", "--port", str(port), *options]
        super().__init__(command, folder / "logs" / "api.log", port=port, env=env)
