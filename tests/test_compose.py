"""The Compose stack, as far as it can be checked without a Docker engine."""

import json
import shutil
import subprocess

import pytest

from servers import has
from stack.processes import ROOT, need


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
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 6
    assert {name for name in services if key in str(services[name])} == {
        "screennet",
        "api",
        "airflow-worker",
    }
    built = {service["build"]["dockerfile"] for service in services.values() if "build" in service}
    assert built == {f"docker/{path.name}" for path in docker.glob("*.Dockerfile")}


def test_the_override_gives_the_model_server_a_gpu(docker):
    make_env(docker)
    serving = json.loads(config(docker, "compose.gpu.yaml").stdout)["services"]["serving"]
    assert serving["build"]["args"]["TAG"].endswith("-gpu")
    assert serving["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
