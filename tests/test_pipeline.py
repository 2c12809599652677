"""The DAGs under a real scheduler and API server, triggered over REST.

MinIO holds the files, PostgreSQL the ledger, and `screennet serve` runs the networks.
"""

import json
import re
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np
import psutil
import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from conftest import CORPUS
from pages import encoded, letter, memo, read, scan
from presets import FEW_STEPS, preset_text
from releases import DEAF, another_release, sabotaged
from screennet.camera import Shot, photograph, rectified
from screennet.documents.stamp import strips_of
from screennet.imaging.pixels import as_grey
from screennet.installation.opening import Access, open_records
from screennet.installation.promotions import promote
from screennet.installation.run_files import Run
from screennet.learning.retraining import step_folders
from screennet.learning.retraining.request import Request
from screennet.learning.retraining.snapshot import take_snapshot
from screennet.runtime.digests import digest
from screennet.settings import Settings
from screennet.storage import Storage
from servers import Bucket, Inbox, has, open_folder, query, started
from stack.airflow import POOL
from stack.pipeline import STORE, running
from stack.processes import run as run_program
from stack.processes import wait_for
from stack.services import Redis
from stalls import endless_pdf

WATERMARK, TRACE = "screennet_watermark", "screennet_trace"
RETRAIN, UPKEEP = "screennet_retrain", "screennet_upkeep"
RECIPIENTS = ["007", "{{ 1 + 1 }}", "Zoë Roy", "dave", "erin"]
SCHEDULED = {
    "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "True",
    "AIRFLOW__SCREENNET__SCHEDULE": "@once",
    "AIRFLOW__SCREENNET__SOURCE": "s3://documents/scheduled",
    "AIRFLOW__SCREENNET__OUT": "s3://copies",
    "AIRFLOW__SCREENNET__RECIPIENTS_FILE": "s3://documents/readers.csv",
    "AIRFLOW__SCREENNET__ASSET": "s3://documents/scheduled",
    "AIRFLOW__SCREENNET__RETRAIN_PAGES": "s3://documents/pages",
    "AIRFLOW__SCREENNET__RETRAIN_PAIRS": "s3://documents/pairs",
    "AIRFLOW__SCREENNET__RETRAIN_PRESET": "s3://documents/few.toml",
    "AIRFLOW__SCREENNET__UPKEEP_BACKUP": "s3://backups/nightly",
}
NOTIFIER = {
    "AIRFLOW__SCREENNET__NOTIFIER": "airflow.providers.http.notifications.http.HttpNotifier",
    "AIRFLOW__SCREENNET__NOTIFIER_KWARGS": '{"endpoint": "news", "data": "{{ screennet.text }}"}',
}
TIMINGS = {
    "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "10",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "25",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "2",
    "SCREENNET_STALL_SECONDS": "4",
}


@pytest.fixture(scope="module")
def inbox():
    with Inbox() as listening:
        yield listening


@pytest.fixture(scope="module")
def pipeline(inbox):
    if not (has("minio") and has("initdb")):
        pytest.skip("MinIO and PostgreSQL are needed; `make services` installs them")
    with open_folder() as folder, ExitStack() as stack:
        (folder / "tmp").mkdir()
        env = SCHEDULED | NOTIFIER | TIMINGS
        env |= {"TMPDIR": str(folder / "tmp"), "AIRFLOW_CONN_HTTP_DEFAULT": inbox.url}
        servers = stack.enter_context(running(folder, airflow_env=env))
        servers.s3.client.put_object(Bucket="documents", Key="readers.csv", Body=b"ann\nbo\n")
        for dag in (WATERMARK, TRACE):
            pause(servers, dag, False)
        yield servers


@pytest.fixture
def records(pipeline):
    settings = Settings(ledger=pipeline.env["SCREENNET_LEDGER"], store=STORE)
    with open_records(settings, Access.EXISTING, Storage(lambda: pipeline.s3.client)) as opened:
        yield opened


@pytest.fixture
def docs(pipeline):
    return Bucket(pipeline.s3, "docs")


@pytest.fixture
def out(pipeline):
    return Bucket(pipeline.s3, "out")


def fetch(pipeline, url):
    bucket, _, key = url.removeprefix("s3://").partition("/")
    return pipeline.s3.client.get_object(Bucket=bucket, Key=key)["Body"].read()


def pause(pipeline, dag, is_paused):
    pipeline.airflow.call("PATCH", f"dags/{dag}", {"is_paused": is_paused})


def first_run(pipeline, dag, kind="scheduled"):
    """Wait for one that the scheduler starts. A cron schedule starts with the time last missed."""
    runs = f"dags/{dag}/dagRuns"
    asked = f"{runs}?run_type={kind}&order_by=id"
    found = wait_for("a run", lambda: pipeline.airflow.call("GET", asked)["dag_runs"], every=1)
    return f"{runs}/{quote(found[0]['dag_run_id'])}"


def id_of(run):
    return unquote(run.rpartition("/")[2])


def news_of(pipeline, inbox, run):
    """Return what people were told of a run. A message has nothing else but the run's address."""
    dag = run.split("/")[1]
    url = f"{pipeline.airflow.url}/dags/{dag}/runs/{quote(id_of(run), safe='')}"
    pattern = re.compile(f"{dag}: (.*)\\. See {re.escape(url)}")
    return [
        found[1] for text in inbox.posts["/news"] if (found := pattern.fullmatch(text.decode()))
    ]


def metrics_in(inbox):
    """Yield the name and the data of each of ScreenNet's metrics that was sent."""
    for post in inbox.posts["/v1/metrics"]:
        for resource in ExportMetricsServiceRequest.FromString(post).resource_metrics:
            for metric in (one for scope in resource.scope_metrics for one in scope.metrics):
                if ".screennet." in metric.name:
                    yield metric.name.partition(".screennet.")[2], metric


def traced(leaks, env, *options):
    command = [sys.executable, "-m", "screennet", "trace", leaks, "--json", *options]
    verdicts = map(json.loads, run_program(command, env).splitlines())
    return [[copy["id"] for copy in verdict["recipients"]] for verdict in verdicts]


def outcome(pipeline, run):
    """Wait for a run, and return its state, its manifest, and its events."""
    state = pipeline.airflow.finish(run)
    manifest = json.loads(fetch(pipeline, pipeline.airflow.returned(run, "manifest")["manifest"]))
    events = pipeline.airflow.call("GET", "assets/events")["asset_events"]
    return state, manifest, [e for e in events if e["source_run_id"] == id_of(run)]


def assert_whole_and_recorded_once(pipeline, out, expected):
    assert out.writes() == sorted(expected)
    rows = query(pipeline.env["SCREENNET_LEDGER"], "SELECT path, sha256 FROM publications")
    recorded = sorted(row for row in rows if row[0].startswith(f"{out.url}/"))
    assert recorded == [(f"{out.url}/{key}", digest(out.get(key))) for key in sorted(expected)]


def trigger(pipeline, **params):
    return pipeline.airflow.trigger(WATERMARK, **{"recipients_file": None} | params)


def test_30_documents_reach_5_recipients_and_a_photo_traces(pipeline, inbox, docs, out, tmp_path):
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
    run = airflow.trigger(TRACE, leaks=f"{docs.url}/leaks")
    assert airflow.finish(run) == "success"
    verdict = json.loads(fetch(pipeline, (stored := airflow.returned(run, "verdicts"))["verdicts"]))
    found = [(copy["id"], copy["document"]) for copy in verdict["recipients"]]
    assert (verdict["leak"], found) == (leak, [("Zoë Roy", f"{docs.url}/in/{keys[7]}")])
    assert (
        "Zoë Roy" in fetch(pipeline, json.loads(fetch(pipeline, stored["reports"]))[leak]).decode()
    )
    assert news_of(pipeline, inbox, run) == ["1 leak was identified"]


@pytest.mark.slow
def test_a_withdrawn_copy_is_traced_with_hints_once_and_from_a_backup(
    pipeline, inbox, docs, out, tmp_path
):
    airflow, source = pipeline.airflow, docs.put("in/a.pdf", memo(300))
    params = {"source": f"{docs.url}/in", "out": out.url}
    outcome(pipeline, trigger(pipeline, **params, recipients=["ann", "bo"], notice="Confidential"))
    leak = docs.put("leaks/bo.pdf", out.get("bo/a.pdf"))
    for name, bucket, key in (("source", docs, "in/a.pdf"), ("copy", out, "bo/a.pdf")):
        (tmp_path / name).write_bytes(bucket.get(key))
    before, after = (as_grey(read(tmp_path / name)).astype(int) for name in ("source", "copy"))
    darkened = before - after > 60
    strips = strips_of(*darkened.shape[1::-1])
    assert any(darkened[top:bottom, left:right].any() for left, top, right, bottom in strips)
    noticed = "SELECT name, notice FROM copies WHERE notice != '' ORDER BY name"
    found = query(pipeline.env["SCREENNET_LEDGER"], noticed)
    assert found == [("ann", "Confidential"), ("bo", "Confidential")]
    state, manifest, _ = outcome(
        pipeline, trigger(pipeline, **params, recipients=["ann"], withdraw=True)
    )
    assert (state, len(manifest["withdrawn"]), out.names()) == ("success", 1, ["ann/a.pdf"])

    pause(pipeline, UPKEEP, False)
    for news in (["1 leak was identified"], []):
        run = airflow.trigger(TRACE, leaks=leak, document=source, page=1)
        assert (airflow.finish(run), airflow.returned(run, "verdicts")["identified"]) == (
            "success",
            1,
        )
        assert news_of(pipeline, inbox, run) == news

    run = first_run(pipeline, UPKEEP)
    assert airflow.finish(run) == "success"
    assert min(airflow.returned(run, "check"), airflow.returned(run, "back_up")["files"]) > 0
    pause(pipeline, UPKEEP, True)
    key = airflow.env["AIRFLOW_VAR_SCREENNET_SECRET_KEY"]
    env = {**pipeline.s3.env, "SCREENNET_HOME": str(tmp_path / "new"), "SCREENNET_KEY": key}
    run_program(
        [sys.executable, "-m", "screennet", "ledger", "restore", "s3://backups/nightly"], env
    )
    assert traced(leak, env) == [["bo"]]


def test_runs_start_by_the_clock_and_an_asset_with_configured_params_and_can_be_cleared(pipeline):
    airflow, run = pipeline.airflow, first_run(pipeline, WATERMARK)
    state, manifest, events = outcome(pipeline, run)
    assert (state, manifest["documents"], events) == ("success", 0, [])
    pipeline.s3.client.put_object(Bucket="documents", Key="scheduled/a.pdf", Body=memo(200))
    airflow.call("POST", f"{run}/clear", {"dry_run": False})
    state, manifest, _ = outcome(pipeline, run)
    paths = [copy["path"] for copy in manifest["copies"]]
    assert (state, paths) == ("success", ["s3://copies/ann/a.pdf", "s3://copies/bo/a.pdf"])

    pipeline.s3.client.put_object(Bucket="documents", Key="scheduled/b.pdf", Body=memo(201))
    assets = {asset["name"]: asset["id"] for asset in airflow.call("GET", "assets")["assets"]}
    airflow.call("POST", "assets/events", {"asset_id": assets["s3://documents/scheduled"]})
    state, manifest, _ = outcome(pipeline, first_run(pipeline, WATERMARK, "asset_triggered"))
    paths = [copy["path"] for copy in manifest["copies"]]
    assert (state, paths) == ("success", ["s3://copies/ann/b.pdf", "s3://copies/bo/b.pdf"])


def test_a_bad_document_fails_just_the_first_run(pipeline, inbox, docs, out):
    docs.put("bad.pdf", b"%PDF-1.7 and no more")
    docs.put("endless.pdf", endless_pdf())
    docs.put("good.pdf", memo(100))
    stray = docs.put("Thumbs.db", b"litter")
    listing = docs.put("list.csv", b"recipient,document\nann,*\nbo,bad.pdf\n")
    params = {"source": docs.url, "out": out.url, "recipients_file": listing}
    state, first, events = outcome(pipeline, failed := trigger(pipeline, **params))
    assert (state, len(first["failures"]), len(events)) == ("failed", 2, 1)
    assert first["failures"][1]["error"].startswith("stalled")
    logs = (pipeline.airflow.home / "logs").rglob("task_id=plan/*.log")
    assert (stray in first["skipped_files"], any(stray in x.read_text() for x in logs)) == (1, 1)
    state, second, events = outcome(pipeline, trigger(pipeline, **params))
    assert (state, second["known_failures"], events) == ("success", first["failures"], [])
    assert out.writes() == ["ann/good.pdf"]
    assert wait_for("news", lambda: news_of(pipeline, inbox, failed)) == ["a run failed"]


@pytest.mark.parametrize("slip", [{"out": "copies"}, {"dryrun": True}])
def test_a_wrong_request_fails_at_once(pipeline, docs, out, slip):
    run = trigger(pipeline, **{"source": docs.url, "out": out.url, "recipients": ["a"]} | slip)
    assert pipeline.airflow.finish(run) == "failed"
    assert max(task["try_number"] for task in pipeline.airflow.tasks(run)) == 1


@pytest.fixture
def workers(pipeline, inbox):
    """Two Celery workers, which also send metrics."""
    if not has("redis-server"):
        pytest.skip("Redis is needed; `make services` installs it")
    metrics = {
        "AIRFLOW__METRICS__OTEL_ON": "True",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_EXPORTER_OTLP_ENDPOINT": inbox.url,
    }
    with (
        started(Redis, pipeline.secrets["session"]) as redis,
        pipeline.airflow.on_celery(redis.url, metrics) as processes,
    ):
        yield processes


@pytest.mark.slow
def test_two_runs_on_celery_outlast_a_killed_worker_and_stopped_servers(
    pipeline, workers, inbox, records, docs, out
):
    airflow, names = pipeline.airflow, [f"{n:02}.pdf" for n in range(12)]
    for seed, name in enumerate(names):
        docs.put(name, memo(seed))
    airflow.call("PATCH", f"pools/{POOL}", {"pool": POOL, "slots": 4, "include_deferred": False})
    params = {"source": docs.url, "out": out.url, "recipients": RECIPIENTS, "batch_copies": 30}
    params["flatten"] = True  # a page of type alone would not need the model server

    def batches():
        return [task for run in runs for task in airflow.tasks(run) if task["task_id"] == "mark"]

    def wait_for_a_copy(third):
        wait_for("a copy", lambda: any(x.endswith(tuple(third)) for x in out.names()), every=0.1)

    def stop_until_a_task_fails(server, cause, held):
        server.kill()
        held.close()
        logs = airflow.home / "logs"
        try:
            wait_for(
                cause, lambda: any(cause in log.read_text() for log in logs.rglob("*.log")), every=1
            )
        finally:
            server.start()
            server.wait()

    # Each third of each batch is locked until its mishap is ready, so that none comes too late.
    thirds = [names[start : start + 2] + names[start + 6 : start + 8] for start in (0, 2, 4)]
    with ExitStack() as first, ExitStack() as second, ExitStack() as last:
        for held, third in zip((first, second, last), thirds, strict=True):
            for name in third:
                held.enter_context(records.ledger.lock(name))
        runs = [trigger(pipeline, **params) for _ in range(2)]
        wait_for("both runs", lambda: [x["state"] for x in batches()] == ["running"] * 4, every=1)
        first.close()
        wait_for_a_copy(thirds[0])
        worker = psutil.Process(workers[0].pid)
        for process in (worker, *worker.children(recursive=True)):  # as when its machine fails
            with suppress(psutil.NoSuchProcess):
                process.kill()
        stop_until_a_task_fails(pipeline.server, "failed: UNAVAILABLE", second)
        wait_for_a_copy(thirds[1])
        stop_until_a_task_fails(pipeline.s3, "S3 failed on", last)

    results = [outcome(pipeline, run) for run in runs]
    expected = [f"{recipient}/{name}" for recipient in RECIPIENTS for name in names]
    assert [state for state, _, _ in results] == ["success"] * 2
    claimed = sorted(copy["path"] for _, manifest, _ in results for copy in manifest["copies"])
    assert claimed == sorted(f"{out.url}/{key}" for key in expected)
    state, again, events = outcome(pipeline, trigger(pipeline, **params))
    assert (state, again["copies"], events) == ("success", [], [])
    assert list(Path(airflow.env["TMPDIR"]).glob("screennet-*")) == []
    assert_whole_and_recorded_once(pipeline, out, expected)

    def copies_counted():
        sent = (metric for name, metric in metrics_in(inbox) if name == "marking.copies")
        return {point.as_int for metric in sent for point in metric.sum.data_points}

    wait_for("metrics", lambda: copies_counted() == {0, *(len(x["copies"]) for _, x, _ in results)})
    assert {"marking.backlog", "marking.batch_time"} <= dict(metrics_in(inbox)).keys()


def test_the_connection_tests_itself_and_its_type_is_registered(pipeline):
    body = {"connection_id": "probe", "conn_type": "tensorflow_serving", "host": "127.0.0.1"}
    body |= dict.fromkeys(("extra", "login", "password", "schema"))
    answer = pipeline.airflow.call(
        "POST", "connections/test", body | {"port": pipeline.server.port}
    )
    assert answer == {"status": True, "message": "Version 1 answered."}


def states_of(airflow, run):
    return {task["task_id"]: task["state"] for task in airflow.tasks(run)}


@pytest.fixture(scope="module")
def scans(pipeline):
    """What the nightly retraining learns from: just enough pages to be judged on."""
    files = {f"pages/{seed}.png": letter(300 + seed) for seed in range(40)}
    files |= {"pages/notes.txt": b"not a page", "few.toml": preset_text(**FEW_STEPS).encode()}
    files["pairs/a.clean.png"] = encoded(clean := scan(9, (300, 300)), "PNG")
    files["pairs/a.photo.png"] = encoded(rectified(clean, Shot()), "PNG")
    for key, content in files.items():
        pipeline.s3.client.put_object(Bucket="documents", Key=key, Body=content)


@pytest.mark.slow
def test_nightly_retraining_promotes_unasked_under_a_run_that_keeps_its_release(
    pipeline, records, scans, docs, out, pretrained, tmp_path
):
    airflow, ledger = pipeline.airflow, pipeline.env["SCREENNET_LEDGER"]
    old = records.ledger.promotions()[-1].release
    for name in ("a", "b"):
        docs.put(f"in/{name}.pdf", memo(400 + ord(name)))
    params = {"source": f"{docs.url}/in", "out": out.url}
    with records.ledger.lock("b.pdf"):
        spanning = trigger(pipeline, **params, recipients=["before"])
        wait_for("the first copy", out.names)
        promote(records, str(sabotaged(tmp_path / "weak", *DEAF)))  # so that a few steps are a gain
        pause(pipeline, RETRAIN, False)
        nightly = first_run(pipeline, RETRAIN)
        assert (airflow.finish(nightly), out.names()) == ("success", ["before/a.pdf"])
    counts, decision = (airflow.returned(nightly, task) for task in ("snapshot", "evaluate"))
    assert counts == {"pages": 30, "pairs": 1, "held_out": 10, "skipped": 1} | dict.fromkeys(
        ("captures", "held_out_captures"), 0
    )
    assert b"accepted" in fetch(pipeline, decision["report"])

    after, idle = trigger(pipeline, **params, recipients=["after"]), airflow.trigger(RETRAIN)
    assert [outcome(pipeline, run)[0] for run in (spanning, after)] == ["success"] * 2
    assert {task["try_number"] for run in (spanning, after) for task in airflow.tasks(run)} == {1}
    made = (
        "SELECT recipient, release FROM copies WHERE recipient IN ('before', 'after') ORDER BY id"
    )
    assert query(ledger, made) == [("before", old)] * 2 + [("after", decision["candidate"])] * 2
    for recipient in ("before", "after"):
        docs.put(f"leaks/{recipient}.pdf", out.get(f"{recipient}/b.pdf"))
    hint = "--document", f"{docs.url}/in/b.pdf"
    assert traced(f"{docs.url}/leaks", pipeline.env, *hint) == [["after"], ["before"]]
    assert (airflow.finish(idle), set(states_of(airflow, idle).values())) == (
        "success",
        {"skipped"},
    )


@pytest.mark.slow
def test_a_candidate_can_be_rejected_by_its_scores_or_a_person_and_approved(
    pipeline, inbox, records, scans, pretrained, tmp_path
):
    """One run is given two ready-made candidates in turn, since training takes minutes."""
    airflow = pipeline.airflow
    pause(pipeline, RETRAIN, False)
    airflow.finish(first_run(pipeline, RETRAIN))  # or it would come in between
    weak = promote(records, str(sabotaged(tmp_path / "weak", *DEAF)))
    pause(pipeline, RETRAIN, True)
    run = airflow.trigger(RETRAIN, approval=True)
    files = Run(records.store, f"{RETRAIN}/{id_of(run)}")
    locate = Storage(lambda: pipeline.s3.client).at
    take_snapshot(records, files, Request(pages="s3://documents/pages"), locate)
    for task in ("snapshot", "train", "export"):
        airflow.call("PATCH", f"{run}/taskInstances/{task}", {"new_state": "success"})

    def send(candidate):
        step_folders.send(step_folders.CANDIDATE, candidate.iterdir(), files, records.store)

    def run_again_from(task):
        which = {"dag_run_id": id_of(run), "task_ids": [task], "include_downstream": True}
        how = {"dry_run": False, "only_failed": False}
        airflow.call("POST", f"dags/{RETRAIN}/clearTaskInstances", which | how)

    def answer(option):
        def is_asking():
            assert airflow.call("GET", run)["state"] != "failed"
            [task] = (x for x in airflow.tasks(run) if x["task_id"] == "approve")
            # Airflow asks again if the answer comes before its scheduler has seen the asker end.
            ended = f"Finished: dag_id={RETRAIN}, task_id=approve, run_id={id_of(run)}"
            ended = f"{re.escape(ended)}.* try_number={task['try_number']}"
            return task["state"] == "awaiting_input" and re.search(
                ended, airflow.scheduler.log.read_text()
            )

        wait_for("a request", is_asking, 900, 1)
        chosen = {"chosen_options": [option], "params_input": {}}
        airflow.call("PATCH", f"{run}/taskInstances/approve/-1/hitlDetails", chosen)

    def end():
        assert airflow.finish(run) == "success"
        return states_of(airflow, run)["promote"], records.ledger.promotions()[-1].release

    send(sabotaged(tmp_path / "mottled", "encoder.onnx", ("Add", 0.4 * np.sin(np.arange(100) / 3))))
    pause(pipeline, RETRAIN, False)
    assert end() == ("skipped", weak.release)
    assert news_of(pipeline, inbox, run) == ["a candidate was rejected"]

    sound = another_release(tmp_path / "sound")
    send(tmp_path / "sound")
    run_again_from("evaluate")
    answer("Reject")
    assert end() == ("skipped", weak.release)
    assert news_of(pipeline, inbox, run)[-1] == "a candidate awaits approval"
    run_again_from("approve")
    answer("Approve")
    assert end() == ("success", sound.id)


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
