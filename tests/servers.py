"""Real servers for the tests, and buckets on them."""

import os
import secrets
import signal
import sys
import tempfile
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import sqlalchemy as sa

from stack import processes
from stack.processes import HOST, ROOT, Process, find, free_port, need
from stack.services import USER, S3Server


def has(program):
    """Under SCREENNET_TEST_SERVICES, as in CI, a missing program is an error and not a skip."""
    return bool(need(program) if os.environ.get("SCREENNET_TEST_SERVICES") else find(program))


def installed(program):
    """Return a program's path, which may not be on the PATH, or skip the test that needs it."""
    if not has(program):
        pytest.skip(f"{program} is not installed")
    return need(program)


class Moto(S3Server):
    """Stands in for MinIO, and has the cold storage that MinIO lacks."""

    def __init__(self, folder):
        port, self.password = free_port(), secrets.token_hex(8)
        command = [sys.executable, ROOT / "tests/run_moto.py", "-H", HOST, "-p", str(port)]
        super().__init__(command, folder / "moto.log", port=port)


class PgBouncer(Process):
    """With its default pool, of 20 connections to each database."""

    def __init__(self, folder, postgres, mode):
        port, self._postgres = free_port(), postgres
        (folder / "users").write_text(f'"{USER}" "{postgres.password}"\n')
        settings = [
            f"[databases]\n* = host={HOST} port={postgres.port}",
            f"[pgbouncer]\nlisten_addr = {HOST}\nlisten_port = {port}\nunix_socket_dir =",
            f"auth_type = scram-sha-256\nauth_file = {folder}/users\npool_mode = {mode}",
            "query_wait_timeout = 30",  # so that a deadlock fails a test sooner
            "user = nobody" if os.geteuid() == 0 else "",  # it refuses to run as root
        ]
        (folder / "pgbouncer.ini").write_text("\n".join(settings))
        command = [need("pgbouncer"), folder / "pgbouncer.ini"]
        # It has nothing to save, and its versions disagree on which signal stops it at once.
        super().__init__(command, folder / "pgbouncer.log", port=port, stop_signal=signal.SIGKILL)

    def before(self, url):
        """Return the URL that reaches the same database through the pooler."""
        return url.replace(f":{self._postgres.port}/", f":{self.port}/")


class Inbox(ThreadingHTTPServer):
    """Keeps what is posted to it, by path, as a webhook or a collector of metrics would."""

    def __init__(self):
        self.posts = posts = defaultdict(list)

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                posts[self.path].append(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response(200)
                self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__((HOST, 0), Handler)
        self.url = f"http://{HOST}:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@contextmanager
def open_folder():
    """Unlike pytest's own folders, PostgreSQL's user can enter this one."""
    with tempfile.TemporaryDirectory(prefix="screennet-test-") as folder:
        os.chmod(folder, 0o711)
        yield Path(folder)


@contextmanager
def started(kind, *arguments):
    with open_folder() as folder, processes.started(kind(folder, *arguments)) as server:
        yield server


def query(url, sql):
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    try:
        with engine.begin() as connection:
            result = connection.execute(sa.text(sql))
            return [tuple(row) for row in result] if result.returns_rows else None
    finally:
        engine.dispose()


class Bucket:
    """Versioned, so that a test sees every write."""

    def __init__(self, server, role):
        self.client, self.name = server.client, f"{role}-{secrets.token_hex(4)}"
        self.url = f"s3://{self.name}"
        self.client.create_bucket(Bucket=self.name)
        versioned = {"Status": "Enabled"}
        self.client.put_bucket_versioning(Bucket=self.name, VersioningConfiguration=versioned)

    def put(self, key, content, **options):
        self.client.put_object(Bucket=self.name, Key=key, Body=content, **options)
        return f"{self.url}/{key}"

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def delete(self, key):
        self.client.delete_object(Bucket=self.name, Key=key)

    def names(self):
        return self._keys("list_objects_v2", "Contents")

    def writes(self):
        return self._keys("list_object_versions", "Versions")

    def _keys(self, call, field):
        pages = self.client.get_paginator(call).paginate(Bucket=self.name)
        return sorted(found["Key"] for page in pages for found in page.get(field, ()))


class Buckets:
    def __init__(self, server):
        self.server = server
        self.docs, self.out, self.store = (
            Bucket(server, role) for role in ("docs", "out", "store")
        )
