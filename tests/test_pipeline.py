"""The DAGs under a real scheduler and API server, triggered over REST.

MinIO holds the files, PostgreSQL the ledger, and `screennet serve` runs the networks.
"""

import json
import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest

from conftest import CORPUS
from pages import encoded, letter, memo, read, scan
from presets import FEW_STEPS, preset_text
from screennet.camera import Shot, photograph, rectified
from screennet.installation.opening import Access, open_records
from screennet.runtime.digests import digest
from screennet.settings import Settings
from screennet.storage import Storage
from servers import Bucket, has, open_folder, query
from stack.airflow import DAGS, POOL
from stack.pipeline import STORE, running
from stack.processes import run as run_program
from stack.processes import wait_for
from stalls import endless_pdf

WATERMARK = "screennet_watermark"
RECIPIENTS = ["007", "{{ 1 + 1 }}", "Zoë Roy", "dave", "erin"]
SCHEDULED = {
    "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "True",
    "AIRFLOW__SCREENNET__SCHEDULE": "@once",
    "AIRFLOW__SCREENNET__SOURCE": "s3://documents/scheduled",
    "AIRFLOW__SCREENNET__OUT": "s3://copies",
    "AIRFLOW__SCREENNET__RECIPIENTS_FILE": "s3://documents/readers.csv",
}
TIMINGS = {
    "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "900",
    "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "10",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "25",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "2",
    "SCREENNET_STALL_SECONDS": "4",
}


@pytest.fixture(scope="module")
def pipeline():
    if not (has("minio") and has("initdb")):
        pytest.skip("MinIO and PostgreSQL are needed; `make services` installs them")
    with open_folder() as folder, ExitStack() as stack:
        (folder / "tmp").mkdir()
        env = SCHEDULED | TIMINGS | {"TMPDIR": str(folder / "tmp")}
        started = stack.enter_context(running(folder, airflow_env=env))
        started.s3.client.put_object(Bucket="documents", Key="readers.csv", Body=b"ann\nbo\n")
        for dag in DAGS:
            started.airflow.call("PATCH", f"dags/{dag}", {"is_paused": False})
        yield started


@pytest.fixture
def docs(pipeline):
    return Bucket(pipeline.s3, "docs")


@pytest.fixture
def out(pipeline):
    return Bucket(pipeline.s3, "out")


def fetch(pipeline, url):
    bucket, _, key = url.removeprefix("s3://").partition("/")
    return pipeline.s3.client.get_object(Bucket=bucket, Key=key)["Body"].read()


def outcome(pipeline, run):
    """Wait for a run, and return its state, its manifest, and its events."""
    state = pipeline.airflow.finish(run)
    manifest = json.loads(fetch(pipeline, pipeline.airflow.returned(run, "manifest")["manifest"]))
    events = pipeline.airflow.call("GET", "assets/events")["asset_events"]
    return state, manifest, [e for e in events if manifest["run"].endswith(e["source_run_id"])]


def assert_whole_and_recorded_once(pipeline, out, expected):
    assert out.writes() == sorted(expected)
    rows = query(pipeline.env["SCREENNET_LEDGER"], "SELECT path, sha256 FROM publications")
    recorded = sorted(row for row in rows if row[0].startswith(f"{out.url}/"))
    assert recorded == [(f"{out.url}/{key}", digest(out.get(key))) for key in sorted(expected)]


def trigger(pipeline, **params):
    return pipeline.airflow.trigger(WATERMARK, **{"recipients_file": None} | params)


def test_30_documents_reach_5_recipients_and_a_photo_traces(pipeline, docs, out, tmp_path):
    scans = [*sorted(CORPUS.glob("pages/test/*")), *sorted(CORPUS.glob("pages/train/*"))][:30]
    files = {p.name: p.read_bytes() for p in scans} or {f"{n}.png": letter(n) for n in range(30)}
    keys = [f"boîte {n % 3}/{name}" for n, name in enumerate(files)]
    for key, content in zip(keys, files.values(), strict=True):
        docs.put(f"in/{key}", content)
    docs.put("in/boîte 0/", b"")
    airflow, params = pipeline.airflow, {"source": f"{docs.url}/in", "out": out.url}

    run = trigger(pipeline, **params, recipients=RECIPIENTS, batch_copies=75)
    state, manifest, [event] = outcome(pipeline, run)
    assert (state, len(manifest["copies"]), event["extra"]["copies"]) == ("success", 150, 150)
    assert [task["pool"] for task in airflow.tasks(run) if task["task_id"] == "mark"] == [POOL] * 2
    assert_whole_and_recorded_once(pipeline, out, [f"{r}/{k}" for r in RECIPIENTS for k in keys])

    (tmp_path / "copy").write_bytes(out.get(f"Zoë Roy/{keys[7]}"))
    leak = docs.put("leaks/photo.jpg", photograph(read(tmp_path / "copy")))
    run = airflow.trigger("screennet_trace", leaks=f"{docs.url}/leaks")
    assert airflow.finish(run) == "success"
    verdict = json.loads(fetch(pipeline, airflow.returned(run, "verdicts")["verdicts"]))
    found = [(copy["id"], copy["document"]) for copy in verdict["recipients"]]
    assert (verdict["leak"], found) == (leak, [("Zoë Roy", f"{docs.url}/in/{keys[7]}")])


def test_a_scheduled_run_takes_its_params_from_the_configuration_and_can_be_cleared(pipeline):
    airflow, runs = pipeline.airflow, f"dags/{WATERMARK}/dagRuns"
    [found] = wait_for(
        "a run", lambda: airflow.call("GET", f"{runs}?run_type=scheduled")["dag_runs"]
    )
    run = f"{runs}/{quote(found['dag_run_id'])}"
    state, manifest, events = outcome(pipeline, run)
    assert (state, manifest["documents"], events) == ("success", 0, [])
    pipeline.s3.client.put_object(Bucket="documents", Key="scheduled/a.pdf", Body=memo(200))
    airflow.call("POST", f"{run}/clear", {"dry_run": False})
    state, manifest, _ = outcome(pipeline, run)
    paths = [copy["path"] for copy in manifest["copies"]]
    assert (state, paths) == ("success", ["s3://copies/ann/a.pdf", "s3://copies/bo/a.pdf"])


def test_a_bad_document_fails_just_the_first_run(pipeline, docs, out):
    docs.put("bad.pdf", b"%PDF-1.7 and no more")
    docs.put("endless.pdf", endless_pdf())
    docs.put("good.pdf", memo(100))
    stray = docs.put("Thumbs.db", b"litter")
    listing = docs.put("list.csv", b"recipient,document\nann,*\nbo,bad.pdf\n")
    params = {"source": docs.url, "out": out.url, "recipients_file": listing}
    state, first, events = outcome(pipeline, trigger(pipeline, **params))
    assert (state, len(first["failures"]), len(events)) == ("failed", 2, 1)
    assert first["failures"][1]["error"].startswith("stalled")
    logs = (pipeline.airflow.home / "logs").rglob("task_id=plan/*.log")
    assert (stray in first["skipped_files"], any(stray in x.read_text() for x in logs)) == (1, 1)
    state, second, events = outcome(pipeline, trigger(pipeline, **params))
    assert (state, second["known_failures"], events) == ("success", first["failures"], [])
    assert out.writes() == ["ann/good.pdf"]


@pytest.mark.parametrize("slip", [{"out": "copies"}, {"dryrun": True}])
def test_a_wrong_request_fails_at_once(pipeline, docs, out, slip):
    run = trigger(pipeline, **{"source": docs.url, "out": out.url, "recipients": ["a"]} | slip)
    assert pipeline.airflow.finish(run) == "failed"
    assert max(task["try_number"] for task in pipeline.airflow.tasks(run)) == 1


@pytest.mark.slow
def test_two_runs_outlast_a_killed_worker_and_stopped_servers(pipeline, docs, out):
    airflow, names = pipeline.airflow, [f"{n:02}.pdf" for n in range(30)]
    for seed, name in enumerate(names):
        docs.put(name, memo(seed))
    airflow.call("PATCH", f"pools/{POOL}", {"pool": POOL, "slots": 4, "include_deferred": False})
    params = {"source": docs.url, "out": out.url, "recipients": RECIPIENTS, "batch_copies": 75}
    params["flatten"] = True  # a page of type alone would not need the model server
    runs = []

    def batches(state):
        tasks = [task for run in runs for task in airflow.tasks(run)]
        return [task for task in tasks if task["task_id"] == "mark" and task["state"] == state]

    def wait_for_progress():
        before = len(out.names())
        wait_for("more copies", lambda: len(out.names()) > before + 2, every=0.1)

    def stop_until_a_task_fails(server, cause):
        server.kill()
        logs = airflow.home / "logs"
        try:
            wait_for(
                cause, lambda: any(cause in log.read_text() for log in logs.rglob("*.log")), every=1
            )
        finally:
            server.start()
            server.wait()

    # The documents are locked until all four batches run, or the first could finish too soon.
    settings = Settings(ledger=pipeline.env["SCREENNET_LEDGER"], store=STORE)
    with ExitStack() as held:
        records = held.enter_context(
            open_records(settings, Access.EXISTING, Storage(lambda: docs.client))
        )
        for name in names:
            held.enter_context(records.ledger.lock(name))
        runs += [trigger(pipeline, **params) for _ in range(2)]
        wait_for("both runs", lambda: len(batches("running")) == 4, every=0.5)
    wait_for_progress()
    ours = {child.pid: child for child in psutil.Process(airflow.scheduler.pid).children(True)}
    task = ours[batches("running")[0]["pid"]]
    for pid in (task.ppid(), task.pid):  # the worker, which can then report nothing, and its task
        os.kill(ours[pid].pid, signal.SIGKILL)
    wait_for_progress()
    stop_until_a_task_fails(pipeline.server, "failed: UNAVAILABLE")
    wait_for_progress()
    assert len(out.names()) < 150
    stop_until_a_task_fails(pipeline.s3, "S3 failed on")

    results = [outcome(pipeline, run) for run in runs]
    expected = [f"{recipient}/{name}" for recipient in RECIPIENTS for name in names]
    assert [state for state, _, _ in results] == ["success"] * 2
    claimed = sorted(copy["path"] for _, manifest, _ in results for copy in manifest["copies"])
    assert claimed == sorted(f"{out.url}/{key}" for key in expected)
    state, again, events = outcome(pipeline, trigger(pipeline, **params))
    assert (state, again["copies"], events) == ("success", [], [])
    assert list(Path(airflow.env["TMPDIR"]).glob("screennet-*")) == []
    assert_whole_and_recorded_once(pipeline, out, expected)


def test_the_connection_tests_itself_and_its_type_is_registered(pipeline):
    body = {"connection_id": "probe", "conn_type": "tensorflow_serving", "host": "127.0.0.1"}
    body |= dict.fromkeys(("extra", "login", "password", "schema"))
    answer = pipeline.airflow.call(
        "POST", "connections/test", body | {"port": pipeline.server.port}
    )
    assert answer == {"status": True, "message": "Version 1 answered."}


@pytest.mark.slow
def test_retraining_waits_for_approval_and_promotes_under_a_run_that_keeps_its_release(
    pipeline, docs, out, pretrained
):
    airflow, ledger = pipeline.airflow, pipeline.env["SCREENNET_LEDGER"]
    for seed in range(4):
        docs.put(f"pages/{seed}.png", letter(300 + seed))
    docs.put("pages/notes.txt", b"not a page")
    docs.put("pairs/a.clean.png", encoded(clean := scan(9, (300, 300)), "PNG"))
    docs.put("pairs/a.photo.png", encoded(rectified(clean, Shot()), "PNG"))
    preset = docs.put("few.toml", preset_text(**FEW_STEPS).encode())
    folders = {name: f"{docs.url}/{name}" for name in ("pages", "pairs")}
    retraining = airflow.trigger("screennet_retrain", **folders, preset=preset, approval=True)

    def state_of(run, task_id):
        assert airflow.call("GET", run)["state"] != "failed"
        return {task["state"] for task in airflow.tasks(run) if task["task_id"] == task_id}

    wait_for("a request", lambda: state_of(retraining, "approve") == {"awaiting_input"}, 900, 3)
    # Airflow asks again if the answer comes before its scheduler has seen the asking process end.
    ended = "TaskInstance Finished: dag_id=screennet_retrain, task_id=approve"
    wait_for("the scheduler", lambda: ended in airflow.scheduler.log.read_text())
    counts, decision = (airflow.returned(retraining, task) for task in ("snapshot", "evaluate"))
    assert counts == {"pages": 3, "pairs": 1, "held_out": 1, "skipped": 1}
    assert b"accepted" in fetch(pipeline, decision["report"])
    [(old,)] = query(ledger, "SELECT release FROM promotions")

    for name in ("a", "b"):
        docs.put(f"in/{name}.pdf", memo(400 + ord(name)))
    params = {"source": f"{docs.url}/in", "out": out.url, "batch_copies": 1}
    with (
        open_records(
            Settings(ledger=ledger, store=STORE), Access.EXISTING, Storage(lambda: docs.client)
        ) as records,
        records.ledger.lock("b.pdf"),
    ):
        spanning = trigger(pipeline, **params, recipients=["before"])
        wait_for("the first copy", out.names)
        answer = {"chosen_options": ["Approve"], "params_input": {}}
        airflow.call("PATCH", f"{retraining}/taskInstances/approve/-1/hitlDetails", answer)
        assert airflow.finish(retraining, 180) == "success"
        assert out.names() == ["before/a.pdf"]
    after = trigger(pipeline, **params | {"batch_copies": 2}, recipients=["after"])
    assert [outcome(pipeline, run)[0] for run in (spanning, after)] == ["success"] * 2
    assert {task["try_number"] for run in (spanning, after) for task in airflow.tasks(run)} == {1}
    made = (
        "SELECT recipient, release FROM copies WHERE recipient IN ('before', 'after') ORDER BY id"
    )
    assert query(ledger, made) == [("before", old)] * 2 + [("after", decision["candidate"])] * 2

    for recipient in ("before", "after"):
        docs.put(f"leaks/{recipient}.pdf", out.get(f"{recipient}/b.pdf"))
    command = [sys.executable, "-m", "screennet", "trace", f"{docs.url}/leaks", "--json"]
    lines = run_program([*command, "--document", f"{docs.url}/in/b.pdf"], pipeline.env).splitlines()
    verdicts = [json.loads(line) for line in lines]
    assert [[copy["id"] for copy in v["recipients"]] for v in verdicts] == [["after"], ["before"]]


def test_no_secret_reaches_a_log_or_xcom(pipeline, docs, out):
    run = trigger(pipeline, source=docs.url, out=out.url, recipients=["a"], dry_run=True)
    assert pipeline.airflow.finish(run) == "success"
    folder = pipeline.airflow.home.parent
    logs = "".join(log.read_text(errors="replace") for log in folder.rglob("*.log"))
    url = pipeline.postgres.url("airflow")
    tables = query(url, "SELECT tablename FROM pg_tables WHERE tablename ~ '^xcom(_v[0-9]+)?$'")
    xcom = str([query(url, f"SELECT value FROM {table}") for (table,) in tables])
    assert "documents listed" in logs
    assert "manifest.json" in xcom
    key = pipeline.airflow.env["AIRFLOW_VAR_SCREENNET_SECRET_KEY"]
    for secret in (key, pipeline.postgres.password, pipeline.s3.password):
        assert secret not in logs + xcom
