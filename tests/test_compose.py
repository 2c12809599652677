"""The Compose stack, as far as it can be checked without a Docker engine."""

import json
import shutil
import socket
import subprocess
from datetime import timedelta

import pytest

from screennet_ops import OPTIONS
from servers import has
from stack.processes import HOST, ROOT, free_port, need


@pytest.fixture
def docker(tmp_path):
    if not has("docker-compose"):
        pytest.skip("Compose is needed; `make services` installs it")
    return shutil.copytree(ROOT / "docker", tmp_path / "docker", ignore=lambda *_: [".env", "tls"])


def config(docker, *overrides):
    files = [f"--file={docker / name}" for name in ("compose.yaml", *overrides)]
    command = [need("docker-compose"), *files, "config", "--format=json"]
    return subprocess.run(command, env={}, capture_output=True, text=True)


def make_env(docker):
    subprocess.run([docker / "make-env"], check=True)
    lines = (docker / ".env").read_text().splitlines()
    return dict(line.split("=", 1) for line in lines if line[:1].isalpha())


@pytest.fixture
def services(docker):
    make_env(docker)
    return json.loads(config(docker).stdout)["services"]


def test_no_password_has_a_default(docker):
    made = make_env(docker)
    assert len(set(made.values())) == len(made) == 10
    assert (docker / ".env").stat().st_mode & 0o777 == 0o600
    assert (docker / "tls").stat().st_mode & 0o777 == 0o700
    with pytest.raises(subprocess.CalledProcessError):
        make_env(docker)
    for missing in made:
        (docker / ".env").write_text("".join(f"{k}={v}\n" for k, v in made.items() if k != missing))
        done = config(docker)
        assert done.returncode != 0
        assert f"{missing} is missing a value: run docker/make-env" in done.stderr


def test_ports_are_on_loopback_and_the_key_goes_only_where_it_is_needed(docker):
    key = make_env(docker)["SCREENNET_KEY"]
    services = json.loads(config(docker).stdout)["services"]
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 7
    assert {name for name in services if key in str(services[name])} == {
        "screennet",
        "api",
        "airflow-worker",
    }
    built = {service["build"]["dockerfile"] for service in services.values() if "build" in service}
    assert built == {f"docker/{path.name}" for path in docker.glob("*.Dockerfile")}


def test_the_override_gives_the_model_server_and_training_a_gpu_and_its_libraries(docker):
    make_env(docker)
    services = json.loads(config(docker, "compose.gpu.yaml").stdout)["services"]
    serving, trainer = services["serving"], services["airflow-trainer"]
    assert serving["build"]["args"]["TAG"].endswith("-gpu")
    assert trainer["build"]["args"]["EXTRAS"] == "airflow,gpu"
    assert trainer["environment"]["AIRFLOW_VAR_SCREENNET_STORE"]  # the override only adds to it
    for service in (serving, trainer):
        [device] = service["deploy"]["resources"]["reservations"]["devices"]
        assert device["capabilities"] == ["gpu"]
        assert service["environment"]["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"


def test_callers_start_once_the_model_servers_port_is_open(services):
    for caller in ("api", "airflow-worker"):
        assert services[caller]["depends_on"]["serving"]["condition"] == "service_healthy"
    port, (kind, *check) = free_port(), services["serving"]["healthcheck"]["test"]
    assert (kind, "/8500" in check[-1]) == ("CMD", True)
    check = [word.replace("8500", str(port)) for word in check]
    assert subprocess.run(check, capture_output=True).returncode != 0
    with socket.create_server((HOST, port)):
        assert subprocess.run(check).returncode == 0


def test_neither_a_stop_nor_the_broker_ends_a_working_task(services):
    def needs(name):
        direct = services[name].get("depends_on", {})
        return set(direct).union(*map(needs, direct))

    for name in ("airflow-worker", "airflow-trainer"):
        assert services[name]["stop_grace_period"] == f"{OPTIONS['task_hours'][1]}h0m0s"
        assert needs(name) >= {"airflow-api", "redis", "postgres", "minio"}  # which stop after it
    for name in ("airflow-worker", "airflow-trainer", "airflow-scheduler"):
        settings = services[name]["environment"]
        seconds = settings["AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT"]
        assert timedelta(seconds=int(seconds)) > timedelta(days=7)  # a retraining run's limit
    trainer = services["airflow-trainer"]
    assert trainer["environment"]["SCREENNET_CACHE"] in [v["target"] for v in trainer["volumes"]]
