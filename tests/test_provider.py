"""The provider and the DAG files, in an Airflow that runs one DAG in one process."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from dataclasses import fields

import pytest
from packaging.requirements import Requirement

from pages import files_in, memo
from screennet.marking.options import MarkOptions
from servers import query
from stack.airflow import DAGS
from stack.processes import ROOT, find, free_port

PARSE = """
import json, runpy, sys
from airflow.sdk import DAG
used = []
network = ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(lambda event, _: event in network and used.append(event))
before = set(sys.modules)
dags = [runpy.run_path(path)["dag"] for path in sys.argv[1:]]
heavy = {"tensorflow", "keras", "onnxruntime", "cv2", "faiss", "boto3", "psycopg"}
used += sorted(heavy & (set(sys.modules) - before))
params = {name: dags[0].params[name] for name in ("source", "keep_text")}
params["nightly"] = [dags[2].schedule, dags[2].params["steps"], dags[2].get_task("train").queue]
params["at_once"] = [dag.max_active_tasks for dag in dags[:2]]
params["pass_on"] = dags[0].params["pass_on"]
params["upkeep"] = [dags[3].schedule, dags[3].params["backup"]]
params["names"] = list(dags[0].params)
print(json.dumps({"used": used, "schedule": dags[0].schedule, **params}))
"""
RUN = """
import json, runpy, sys
run = runpy.run_path(sys.argv[1])["dag"].test(run_conf=json.loads(sys.argv[2]))
print("STATE", str(run.state), sys.modules["screennet_ops"].__file__)
"""
HOOK = """
import json, sys
from screennet_ops.hooks import TensorFlowServingHook
print(json.dumps([TensorFlowServingHook(name).test_connection() for name in sys.argv[1:]]))
"""
WATERMARK, TRACE, RETRAIN, UPKEEP = (ROOT / "dags" / f"{name}.py" for name in DAGS)
EVENTS = {
    "AIRFLOW__SCREENNET__SCHEDULE": "@daily",
    "AIRFLOW__SCREENNET__ASSET": "s3://documents",
    "AIRFLOW__SCREENNET__ASSET_SQS_QUEUE": "http://127.0.0.1/never-called",
    "AIRFLOW__SCREENNET__NOTIFIER": "airflow.providers.http.notifications.http.HttpNotifier",
    "AIRFLOW__SCREENNET__NOTIFIER_KWARGS": '{"data": "{{ screennet.text }}"}',
}
# Each version's other packages are taken as they were just after its release.
OTHER_VERSIONS = {
    "3.1.0": "2025-09-27",
    "3.2.0": "2026-04-10",
    "3.3.0": "2026-07-09",
    "3.4.1": "2026-12-15",
}


class Airflow:
    def __init__(self, home, python=sys.executable):
        self.python = python
        self.env = {
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "dags"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
        }

    def __call__(self, *arguments, **env):
        command = [self.python, *arguments]
        done = subprocess.run(
            command, env=os.environ | self.env | env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def mark_one(self, folder, **env):
        """Make an installation on SQLite and a folder, and run the DAG on it."""
        (folder / "in").mkdir(parents=True)
        (folder / "in" / "a.pdf").write_bytes(memo(1))
        self("-m", "screennet", "init", SCREENNET_HOME=str(folder / "home"))
        ledger = {"conn_type": "sqlite", "host": str(folder / "home" / "ledger.sqlite")}
        self.wiring = {
            "AIRFLOW_CONN_SCREENNET_LEDGER": json.dumps(ledger),
            "AIRFLOW_VAR_SCREENNET_STORE": str(folder / "home" / "store"),
            "AIRFLOW_VAR_SCREENNET_SECRET_KEY": (folder / "home" / "key").read_text(),
        }
        conf = {"source": str(folder / "in"), "out": str(folder / "out"), "recipients": ["007"]}
        return self("-c", RUN, WATERMARK, json.dumps(conf), **self.wiring | env)


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    airflow = Airflow(tmp_path_factory.mktemp("airflow"))
    airflow("-m", "airflow", "db", "migrate")
    return airflow


def test_the_dags_parse_with_no_heavy_import_or_network_and_take_their_schedule(airflow):
    config = {"AIRFLOW__SCREENNET__SCHEDULE": "0 2 * * *", "AIRFLOW__SCREENNET__SOURCE": "s3://a/b"}
    config["AIRFLOW__SCREENNET__KEEP_TEXT"] = "false"
    for name, value in {"PAGES": "s3://a", "STEPS": "7", "QUEUE": "gpu"}.items():
        config[f"AIRFLOW__SCREENNET__RETRAIN_{name}"] = value
    config["AIRFLOW__SCREENNET__UPKEEP_BACKUP"] = "s3://c"
    found = json.loads(
        airflow("-c", PARSE, WATERMARK, TRACE, RETRAIN, UPKEEP, **config).splitlines()[-1]
    )
    assert found.pop("upkeep") == ["0 4 * * *", "s3://c"]
    assert found.pop("nightly") == ["0 2 * * *", 7, "gpu"]
    assert found.pop("at_once") == [1024, 1024]
    assert found.pop("pass_on") is False
    assert set(found.pop("names")) > {option.name for option in fields(MarkOptions)}
    assert found == {"used": [], "schedule": "0 2 * * *", "source": "s3://a/b", "keep_text": False}


def assert_takes_events(airflow):
    airflow("-m", "airflow", "dags", "reserialize", **EVENTS)
    url = f"sqlite:///{airflow.env['AIRFLOW_HOME']}/airflow.db"
    assert query(url, "SELECT stacktrace FROM import_error") == []
    assert query(url, "SELECT count(DISTINCT dag_id) FROM serialized_dag") == [(len(DAGS),)]
    assert query(url, "SELECT dag_id FROM dag_schedule_asset_reference") == [(DAGS[0],)]
    [(watcher,)] = query(url, "SELECT classpath FROM trigger")
    assert watcher.endswith("SqsSensorTrigger")


@pytest.mark.slow
def test_an_sqs_queue_is_watched_and_a_wrong_notifier_is_an_import_error(airflow):
    assert_takes_events(airflow)
    wrong = EVENTS | {"AIRFLOW__SCREENNET__NOTIFIER_KWARGS": '{"dtaa": ""}'}
    with pytest.raises(AssertionError, match=r"HttpNotifier cannot be made: .*'dtaa'"):
        airflow(TRACE, **wrong)


def test_a_plugins_folder_does_not_run_the_packages_files_as_modules(airflow):
    program = (
        "import sys; from airflow import plugins_manager as p;"
        "print(p.get_import_errors(), [m for m in sys.modules if m in ('hooks', 'config', 'base')])"
    )
    found = airflow("-c", program, AIRFLOW__CORE__PLUGINS_FOLDER=str(ROOT / "plugins"))
    assert found.splitlines()[-1] == "{} []"


@pytest.mark.slow
def test_a_worker_without_the_key_fails_and_makes_none(airflow, tmp_path, home):
    log = airflow.mark_one(tmp_path, AIRFLOW_VAR_SCREENNET_SECRET_KEY="")
    assert "STATE failed" in log
    assert "Airflow has no variable screennet_secret_key" in log
    assert not home.exists()
    assert not (tmp_path / "out").exists()


def test_the_connection_test_names_what_is_wrong(airflow):
    at = f"tensorflow-serving://127.0.0.1:{free_port()}"
    causes = {
        "down": (f"{at}?tls=false&timeout=2", "without TLS, failed"),
        "typo": (f"{at}?tsl=true", "has the extra 'tsl'"),
        "word": (f"{at}?tls=perhaps", "tls: Input should be a valid boolean"),
        "file": (f"{at}?ca=absent.pem", "absent.pem cannot be read"),
    }
    env = {f"AIRFLOW_CONN_{name.upper()}": uri for name, (uri, _) in causes.items()}
    answers = json.loads(airflow("-c", HOOK, *causes, **env).splitlines()[-1])
    for (is_well, message), (_, cause) in zip(answers, causes.values(), strict=True):
        assert not is_well
        assert cause in message


def test_the_package_admits_the_versions_that_are_tested_and_documented():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    [needed] = (r for r in map(Requirement, extras["airflow"]) if r.name == "apache-airflow")
    admitted = list(needed.specifier.filter(f"3.{minor}" for minor in range(20)))
    assert admitted == [version.rpartition(".")[0] for version in OTHER_VERSIONS]
    docs = (ROOT / "docs" / "deployment.md").read_text()
    assert f"It supports Airflow {admitted[0]} to {admitted[-1]}." in docs


@pytest.mark.parametrize("version", OTHER_VERSIONS)
def test_an_existing_airflow_takes_it_as_a_provider_or_a_plugins_folder(version, tmp_path):
    if version not in os.environ.get("SCREENNET_TEST_AIRFLOW", "").split():
        pytest.skip(f"it downloads Airflow; SCREENNET_TEST_AIRFLOW={version} runs it")
    uv, venv = find("uv") or ROOT / ".tools/bin/uv", tmp_path / "venv"
    install = [uv, "pip", "install", "--quiet", "--python", venv]
    for command in (
        [uv, "venv", "--quiet", "--python", sys.executable, venv],
        [*install, "--exclude-newer", OTHER_VERSIONS[version], f"apache-airflow=={version}"],
        [*install, f"{ROOT}[airflow]", f"apache-airflow=={version}"],
    ):
        subprocess.run(command, check=True, cwd=tmp_path)
    airflow = Airflow(tmp_path / "airflow", venv / "bin" / "python")
    airflow("-m", "airflow", "db", "migrate")
    assert_takes_events(airflow)
    assert "screennet_ops.hooks" in airflow("-m", "airflow", "providers", "hooks", "-o", "plain")
    assert f"STATE success {venv}" in airflow.mark_one(tmp_path)
    assert files_in(tmp_path / "out") == ["007/a.pdf"]
    for dag, conf in (
        (TRACE, {"leaks": str(tmp_path / "out")}),
        (UPKEEP, {"backup": str(tmp_path / "backups")}),
    ):
        assert "STATE success" in airflow("-c", RUN, dag, json.dumps(conf), **airflow.wiring)
    assert len(files_in(tmp_path / "backups/store/traces/reports")) == 1
    [packages] = venv.glob("lib/*/site-packages")
    assert not (packages / "tensorflow").exists()

    shutil.rmtree(packages / "screennet_ops")
    next(packages.glob("screennet-*/entry_points.txt")).unlink()
    plugins = {"AIRFLOW__CORE__PLUGINS_FOLDER": str(ROOT / "plugins")}
    assert f"STATE success {ROOT}/plugins" in airflow.mark_one(tmp_path / "again", **plugins)
    assert files_in(tmp_path / "again" / "out") == ["007/a.pdf"]
