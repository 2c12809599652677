"""Airflow's API server, scheduler and DAG processor on loopback, and a client of its REST API."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from stack.processes import HOST, ROOT, Process, free_port, run, wait_for

ADMIN = "admin"
POOL, SLOTS = "screennet", 2
DAGS = ("screennet_watermark", "screennet_trace", "screennet_retrain", "screennet_upkeep")
SCHEDULER = ["scheduler", "--skip-serve-logs"]


class Airflow:
    def __init__(
        self,
        folder: Path,
        database: str,
        secrets: Mapping[str, str],
        env: Mapping[str, str],
        port: int | None = None,
        python: str = sys.executable,
    ) -> None:
        port = port or free_port()
        self.home, self.url = folder / "airflow", f"http://{HOST}:{port}"
        self._password, self._token = secrets["admin"], ""
        self._command = [python, "-m", "airflow"]
        self.env = {
            "AIRFLOW_HOME": str(self.home),
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": database,
            "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "dags"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
            "AIRFLOW__CORE__PARALLELISM": "4",
            "AIRFLOW__CORE__TEST_CONNECTION": "Enabled",
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{self.url}/execution/",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": f"{ADMIN}:admin",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self.home / "passwords.json"),
            "AIRFLOW__API__HOST": HOST,
            "AIRFLOW__API__PORT": str(port),
            "AIRFLOW__API__BASE_URL": self.url,
            "AIRFLOW__API__SECRET_KEY": secrets["session"],
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets["jwt"],
            "AIRFLOW__SCREENNET__POOL": POOL,
            "AIRFLOW__SCREENNET__SLOTS": str(SLOTS),
            # The DAG files seldom change, and parsing them takes a second or two each time.
            "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "600",
            **env,
        }
        self.api_server, self.scheduler, self.dag_processor = self.processes = [
            Process(
                [*self._command, *words], folder / "logs" / f"{words[0]}.log", port=at, env=self.env
            )
            for words, at in (
                (["api-server"], port),
                (SCHEDULER, None),
                (["dag-processor"], None),
            )
        ]

    @contextmanager
    def on_celery(self, broker: str, worker_env: Mapping[str, str]) -> Iterator[list[Process]]:
        """Run tasks on two Celery workers of two tasks each, as Compose does, and yield those."""
        database = self.env["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"]
        env = self.env | {
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__CELERY__BROKER_URL": broker,
            "AIRFLOW__CELERY__RESULT_BACKEND": f"db+{database}",
            "AIRFLOW__CELERY__SYNC_PARALLELISM": "1",
            "C_FORCE_ROOT": "true",
        }
        local, logs = self.scheduler, self.scheduler.log.parent
        worker = [*self._command, "celery", "worker", "--skip-serve-logs", "--concurrency=2"]
        workers = [
            Process(
                [*worker, f"--celery-hostname={name}", f"--pid={self.home / name}.pid"],
                logs / f"{name}.log",
                env={**env, **worker_env},
            )
            for name in ("worker-1", "worker-2")
        ]
        with ExitStack() as stack:
            local.stop()
            stack.callback(local.start)
            stack.callback(setattr, self, "scheduler", local)
            self.scheduler = Process([*self._command, *SCHEDULER], local.log, env=env)
            for process in (*workers, self.scheduler):
                stack.callback(process.stop)
                process.start()
            yield workers

    def cli(self, *arguments: str) -> str:
        return run([*self._command, *arguments], self.env)

    def start(self) -> None:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.home / "passwords.json").write_text(json.dumps({ADMIN: self._password}))
        self.cli("db", "migrate")
        for process in self.processes:
            process.start()
        self.api_server.wait()
        login = {"username": ADMIN, "password": self._password}
        self._token = self._request("POST", "/auth/token", login)["access_token"]
        if POOL not in (pool["name"] for pool in self.call("GET", "pools")["pools"]):
            self.call("POST", "pools", {"name": POOL, "slots": SLOTS})
        self.dag_processor.wait(lambda: self.call("GET", "dags")["total_entries"] >= len(DAGS))

    def stop(self) -> None:
        for process in reversed(self.processes):
            process.stop()

    def call(self, method: str, path: str, body: object = None) -> Any:
        return self._request(method, f"/api/v2/{path}", body)

    def trigger(self, dag: str, **params: object) -> str:
        """Start a run, and return its path in the API."""
        started = self.call("POST", f"dags/{dag}/dagRuns", {"logical_date": None, "conf": params})
        return f"dags/{dag}/dagRuns/{quote(started['dag_run_id'])}"

    def finish(self, dag_run: str, seconds: float = 900) -> str:
        """Wait for a run to end, and return its state."""

        def look() -> str | None:
            self.scheduler.check()
            state = self.call("GET", dag_run)["state"]
            return state if state in ("success", "failed") else None

        return wait_for(dag_run, look, seconds, every=1)

    def tasks(self, dag_run: str) -> list[dict[str, Any]]:
        return list(self.call("GET", f"{dag_run}/taskInstances")["task_instances"])

    def returned(self, dag_run: str, task: str) -> Any:
        return self.call("GET", f"{dag_run}/taskInstances/{task}/xcomEntries/return_value")["value"]

    def _request(self, method: str, path: str, body: object) -> Any:
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {self._token}"}
        data = None if body is None else json.dumps(body).encode()
        try:
            with urlopen(
                Request(self.url + path, data, headers, method=method), timeout=60
            ) as reply:
                return json.load(reply)
        except HTTPError as error:
            error.add_note(error.read().decode())
            raise
