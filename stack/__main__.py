"""Run the pipeline on this machine until interrupted: `python -m stack FOLDER`."""

import argparse
import contextlib
import secrets
import shlex
import signal
import sys
import time
from pathlib import Path

from screennet.simulation.sample import write_sample
from stack.airflow import ADMIN
from stack.pipeline import Pipeline, running
from stack.processes import HOST, StackError, free_port, is_listening, started
from stack.services import ApiServer

USUAL_PORTS = {
    "airflow": 8080,
    "minio": 9000,
    "serve": 8500,
    "postgres": 5433,
    "api": 8600,
    "http": 8602,
}
DEFAULTS = {
    "AIRFLOW__SCREENNET__SOURCE": "s3://documents",
    "AIRFLOW__SCREENNET__OUT": "s3://copies",
    "AIRFLOW__SCREENNET__UPKEEP_BACKUP": "s3://backups",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds all data, and is kept between runs")
    folder = parser.parse_args().folder.resolve()
    ports = {name: free_port() if is_listening(at) else at for name, at in USUAL_PORTS.items()}
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    print("Starting PostgreSQL, MinIO, the model server, Airflow and the API...", flush=True)
    secret = secrets.token_hex(16)
    with (
        contextlib.suppress(KeyboardInterrupt),
        running(folder, ports, DEFAULTS) as pipeline,
        started(_api(pipeline, folder, secret, ports)) as api,
    ):
        _welcome(pipeline, folder, api.address, f"http://{HOST}:{ports['http']}", secret)
        while True:
            time.sleep(1)
            for process in (
                pipeline.postgres,
                pipeline.s3,
                pipeline.server,
                api,
                *pipeline.airflow.processes,
            ):
                process.check()


def _api(pipeline: Pipeline, folder: Path, secret: str, ports: dict[str, int]) -> ApiServer:
    tokens = {f"SCREENNET_API_{kind}": f"local:{secret}" for kind in ("TOKENS", "TRACE_TOKENS")}
    options = "--allow=s3://documents", "--allow=s3://leaks", f"--http-port={ports['http']}"
    return ApiServer(folder, {**pipeline.env, **tokens}, *options, port=ports["api"])


def _welcome(pipeline: Pipeline, folder: Path, api: str, url: str, secret: str) -> None:
    if not (sample := folder / "sample.pdf").exists():
        write_sample(sample)
        pipeline.s3.client.upload_file(str(sample), "documents", sample.name)
    (settings := folder / "env").touch(mode=0o600)
    env = {**pipeline.env, **pipeline.airflow.env, "SCREENNET_API_TOKEN": secret}
    exports = [f"{name}={shlex.quote(value)}" for name, value in env.items()]
    exports.append(f'PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"')
    settings.write_text("".join(f"export {line}\n" for line in exports))
    print(
        f"Airflow: {pipeline.airflow.url}  (user {ADMIN}, password {pipeline.secrets['admin']})\n"
        "Trigger screennet_watermark with some recipients: s3://documents holds a sample.\n"
        f"For `screennet`, `airflow` and `aws` on it: source {shlex.quote(str(settings))}\n"
        f"API: {api} for gRPC, {url} for HTTP  (its token is in that file)\n"
        f"Console: {url}/console  (sign in with that token)\n"
        "Ctrl-C stops everything.",
        flush=True,
    )


if __name__ == "__main__":
    try:
        main()
    except StackError as error:
        sys.exit(f"error: {error}")
