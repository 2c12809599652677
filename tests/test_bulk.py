"""The steps of a bulk run, on a real S3 server and ledger. test_pipeline.py adds Airflow."""

import json
import os
import re
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import boto3
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bulk_runs import Runs, step, storage
from offices import docx, needs_libreoffice, paragraph
from pages import encoded, is_flattened, letter, memo, named, read
from releases import another_release
from screennet.errors import InstallationError, ServiceError, UsageError
from screennet.frontends.bulk.batch import MOST_DEATHS, OUTAGE_AFTER, mark_batch
from screennet.frontends.bulk.manifest import write_manifest
from screennet.frontends.bulk.plan import Job, Plan, plan_marking, share_out
from screennet.frontends.bulk.request import Request
from screennet.frontends.bulk.summary import Summary
from screennet.frontends.cli.installation import init, promote
from screennet.installation.opening import Access, open_installation
from screennet.installation.run_files import PLAN, Run, split
from screennet.marking import making
from screennet.marking.options import MarkOptions
from screennet.marking.publishing import Publisher
from screennet.marking.recipients.ids import Recipient
from screennet.runtime.digests import digest
from screennet.settings import Settings
from screennet.storage import Source, Storage
from screennet.storage.s3 import S3Location
from servers import has, query
from stack.processes import ROOT
from stalls import endless_pdf


@pytest.fixture
def run(s3):
    return Runs(s3)


@pytest.fixture
def no_downloads(monkeypatch):
    return lambda: monkeypatch.delattr(S3Location, "fetch")


def errors(entries):
    return {entry["source"].rpartition("/")[2]: entry["error"] for entry in entries}


@needs_libreoffice
def test_an_office_file_waits_for_libreoffice_and_holds_up_no_other(s3, run, tmp_path, monkeypatch):
    names = [f"{number}.docx" for number in range(OUTAGE_AFTER)]
    for name in names:
        s3.docs.put(name, docx(tmp_path / name, paragraph("Minutes")).read_bytes())
    s3.docs.put("z.pdf", memo(1))
    s3.docs.put("~$0.docx", b"\x03ann")
    planned = run(["ann"], dry_run=True)
    assert run.keys(planned["planned"]) == [*(f"ann/{name}.pdf" for name in names), "ann/z.pdf"]
    assert planned["skipped"] == 1

    name, plan = run.plan(["ann"])
    with monkeypatch.context() as without:
        without.setenv("PATH", str(tmp_path))
        with pytest.raises(InstallationError, match="apt-get install libreoffice-writer"):
            run.finish(name, plan)
    manifest = run.manifest(name)
    assert (run.keys(manifest["copies"]), manifest["failures"]) == (["ann/z.pdf"], [])
    assert len(manifest["unfinished"]) == len(names)
    assert run.keys(run(["ann"], max_copies=1)["copies"]) == ["ann/0.docx.pdf"]


def test_a_run_flattens_pages_only_if_asked(s3, run):
    s3.docs.put("a.pdf", memo(1))
    run(["ann"])
    run(["bo"], flatten=True)
    assert [is_flattened(s3.out.get(f"{name}/a.pdf")) for name in ("ann", "bo")] == [False, True]


def test_later_runs_do_only_what_is_new_or_changed(s3, run, no_downloads):
    source = s3.docs.put("a é.pdf", memo(1))
    s3.docs.put("b/c.pdf", memo(2))
    first = run()
    assert (
        run.keys(first["copies"])
        == s3.out.writes()
        == ["ann/a é.pdf", "ann/b/c.pdf", "bo/a é.pdf", "bo/b/c.pdf"]
    )
    assert first["copies"][0] == {
        "source": source,
        "recipient": "ann",
        "path": f"{s3.out.url}/ann/a é.pdf",
        "sha256": digest(s3.out.get("ann/a é.pdf")),
    }
    assert run.keys(run(["ANN", "bo", "cy"])["copies"]) == ["cy/a é.pdf", "cy/b/c.pdf"]
    s3.docs.put("d.pdf", memo(3))
    s3.docs.put("b/c.pdf", memo(4))
    assert run.keys(run(["ann"])["copies"]) == ["ann/b/c.pdf", "ann/d.pdf"]
    assert len(s3.out.writes()) == 8
    no_downloads()
    assert run.plan(["ann"])[1].batches == []


def test_a_new_release_or_key_republishes_nothing_and_a_run_keeps_its_release(
    s3, run, ledger_url, tmp_path, monkeypatch
):
    s3.docs.put("a.pdf", memo(1))
    name, plan = run.plan()
    new = another_release(tmp_path / "new").id
    promote(str(tmp_path / "new"))
    run.finish(name, plan)
    monkeypatch.setenv("SCREENNET_KEY", f"{os.environ['SCREENNET_KEY']} {secrets.token_hex(32)}")
    init()
    assert run.plan()[1].batches == []
    run(["ann", "bo", "cy"], redo="everything")
    assert s3.out.writes() == ["ann/a.pdf", "bo/a.pdf", "cy/a.pdf"]
    recipes = query(ledger_url, "SELECT release, key_id FROM copies ORDER BY id")
    assert [release for release, _ in recipes] == [plan.pinned.release] * 2 + [new]
    assert recipes[1][1] != recipes[2][1]


def test_a_dry_run_lists_the_pairs_of_a_csv_and_changes_nothing(s3, run, ledger_url, no_downloads):
    for key in ("a.pdf", "legal/b.pdf", "legal/c.pdf"):
        s3.docs.put(key, b"never opened")
    listing = s3.docs.put("list.csv", b"recipient;prefix\r\nann;*\r\nbo;legal/\r\ncy;typo\r\n")
    no_downloads()
    manifest = run(None, recipients_file=listing, dry_run=True)
    expected = [
        "ann/a.pdf",
        "ann/legal/b.pdf",
        "ann/legal/c.pdf",
        "bo/legal/b.pdf",
        "bo/legal/c.pdf",
    ]
    assert (run.keys(manifest["planned"]), manifest["copies"], s3.out.writes()) == (
        expected,
        [],
        [],
    )
    assert [warning["message"] for warning in manifest["warnings"]] == [
        "no document matches 'typo'"
    ]
    for table in ("copies", "deliveries", "attempts"):
        assert query(ledger_url, f"SELECT * FROM {table}") == []


def test_a_backlog_drains_in_capped_runs(s3, run):
    for n in range(4):
        s3.docs.put(f"{n}.pdf", memo(n))
    manifests = [run(max_copies=3, batch_copies=2) for _ in range(4)]
    assert [(len(m["copies"]), m["backlog"]) for m in manifests] == [(3, 5), (3, 2), (2, 0), (0, 0)]
    assert len(s3.out.writes()) == len(s3.out.names()) == 8


def test_a_bad_document_fails_one_run_and_is_then_only_listed_until_it_changes(s3, run):
    s3.docs.put("a.pdf", b"%PDF-1.7 and no more")
    s3.docs.put("b.pdf", memo(1))
    first, second = run(), run()
    assert run.keys(first["copies"]) == ["ann/b.pdf", "bo/b.pdf"]
    assert "damaged" in errors(first["failures"])["a.pdf"]
    assert (first["known_failures"], first["unfinished"]) == ([], [])
    assert (second["failures"], second["known_failures"]) == ([], first["failures"])
    assert run(redo="failed", dry_run=True)["planned"]
    assert run()["failures"] == []
    assert errors(run(redo="failed")["failures"]).keys() == {"a.pdf"}
    s3.docs.put("a.pdf", memo(2))
    mended = run()
    assert (len(mended["copies"]), mended["failures"], mended["known_failures"]) == (2, [], [])


@pytest.mark.parametrize("s3", ["moto"], indirect=True)
def test_a_document_in_cold_storage_waits_until_it_is_restored(s3, run):
    s3.docs.put("cold.pdf", memo(1), StorageClass="GLACIER")
    s3.docs.put("warm.pdf", memo(2))
    assert "cold storage" in errors(run(["ann"])["failures"])["cold.pdf"]
    assert errors(run(["ann"])["known_failures"]).keys() == {"cold.pdf"}
    assert s3.out.writes() == ["ann/warm.pdf"]

    s3.docs.client.restore_object(Bucket=s3.docs.name, Key="cold.pdf", RestoreRequest={"Days": 1})
    amazon = Storage()

    def as_amazon_lists_it(parsed, **_):  # moto leaves this out
        for found in parsed.get("Contents", ()):
            found["RestoreStatus"] = {"IsRestoreInProgress": False, "RestoreExpiryDate": 1}

    amazon.at(s3.docs.url).client.meta.events.register(
        "after-call.s3.ListObjectsV2", as_amazon_lists_it
    )
    request = Request(source=s3.docs.url, out=s3.out.url, recipients=["ann"])
    with open_installation(Settings.read(), Access.EXISTING, amazon) as installation:
        plan = plan_marking(installation, "thawed", request, 1024)
    assert run.keys(run.finish("thawed", plan)["copies"]) == ["ann/cold.pdf"]


def test_only_redoing_everything_restores_a_deleted_copy(s3, run):
    s3.docs.put("a.pdf", memo(1))
    run()
    s3.out.delete("bo/a.pdf")
    assert run()["copies"] == []
    run(["ann"], redo="everything")
    assert run.plan()[1].batches == []
    run(redo="everything")
    assert (s3.out.names(), s3.out.writes()) == (
        ["ann/a.pdf", "bo/a.pdf"],
        ["ann/a.pdf", "bo/a.pdf", "bo/a.pdf"],
    )


def test_a_form_may_have_blank_lines_and_stray_spaces(s3, run):
    s3.docs.put("in/a.pdf", memo(1))
    places = {"source": f" {s3.docs.url}/in ", "out": f"{s3.out.url}/to "}
    manifest = run(["ann ", "", " "], **places, dry_run=True)
    assert run.keys(manifest["planned"]) == ["to/ann/a.pdf"]


def test_text_that_one_run_dropped_stays_dropped(s3, run):
    s3.docs.put("a.pdf", memo(1))
    run(["ann"], keep_text=False)
    assert run.plan(["ann"])[1].batches == []
    first = s3.out.get("ann/a.pdf")
    s3.out.delete("ann/a.pdf")
    for _ in range(2):  # once to make it again, and once to find it
        [warning] = run(["ann"], redo="everything")["warnings"]
        assert ("without its text" in warning["message"], s3.out.get("ann/a.pdf")) == (True, first)


def test_what_is_skipped_is_named_in_the_manifest_and_the_log(s3, run, caplog):
    strays = [s3.docs.put(name, b"litter") for name in (".DS_Store", "b/Thumbs.db")]
    s3.docs.put("a.pdf", memo(1))
    with caplog.at_level("INFO", "screennet"):
        manifest = run(dry_run=True)
    assert (manifest["skipped"], manifest["skipped_files"]) == (2, strays)
    assert [name in caplog.text for name in strays] == [True, True]


def test_a_document_that_stalls_fails_once_and_its_batch_is_done(s3, run, monkeypatch):
    monkeypatch.setenv("SCREENNET_STALL_SECONDS", "2")
    s3.docs.put("a.pdf", endless_pdf())
    s3.docs.put("b.pdf", memo(1))
    first = run(["ann"])
    assert errors(first["failures"])["a.pdf"].startswith("stalled")
    assert (run.keys(first["copies"]), run.plan(["ann"])[1].batches) == (["ann/b.pdf"], [])


def test_a_run_that_is_planned_again_keeps_its_first_manifest(s3, run):
    s3.docs.put("a.pdf", memo(1))
    name, plan = run.plan(["ann"])
    run.finish(name, plan)
    first = step(write_manifest, name).manifest
    request = Request(source=s3.docs.url, out=s3.out.url, recipients=["ann"])
    assert run.finish(name, step(plan_marking, name, request, 1024))["copies"] == []
    assert len(json.loads(storage().at(first).read())["copies"]) == 1


def test_one_recipients_occupied_path_holds_up_nobody_else(s3, run):
    s3.docs.put("a.pdf", memo(1))
    s3.out.put("ann/a.pdf", b"her own notes")
    first, second = run(), run(["ann", "bo", "cy"])
    assert (run.keys(first["copies"]), run.keys(second["copies"])) == (["bo/a.pdf"], ["cy/a.pdf"])
    assert "already holds" in errors(first["failures"])["a.pdf"]
    assert (second["failures"], second["known_failures"]) == ([], first["failures"])
    s3.out.delete("ann/a.pdf")
    assert run.keys(run(redo="failed")["copies"]) == ["ann/a.pdf"]


@pytest.mark.parametrize("error", [MemoryError(), OSError(28, "No space left on device")])
def test_a_worker_too_small_for_one_document_blames_none_and_does_the_rest(
    s3, run, monkeypatch, error
):
    s3.docs.put("a.pdf", memo(1))
    s3.docs.put("b.pdf", memo(2))
    (name, plan), mark = run.plan(["ann"]), Publisher.publish_copies

    def too_large(marker, source, *arguments):
        if source.relative == "a.pdf":
            raise error
        return mark(marker, source, *arguments)

    monkeypatch.setattr(Publisher, "publish_copies", too_large)
    with pytest.raises(type(error)):
        run.finish(name, plan)
    manifest = run.manifest(name)
    found = [run.keys(manifest[kind]) for kind in ("copies", "unfinished", "failures")]
    assert found == [["ann/b.pdf"], ["ann/a.pdf"], []]


def test_a_bug_of_ours_blames_no_document_and_a_later_run_tries_again(s3, run, monkeypatch, caplog):
    hit = [s3.docs.put(f"a{n}.pdf", memo(n)) for n in range(OUTAGE_AFTER)]
    s3.docs.put("b.pdf", memo(9))
    (name, plan), reserve = run.plan(["ann"]), making.reserve_copies
    spared = digest(s3.docs.get("b.pdf"))

    def faulty(*arguments, **options):
        if options["document"] != spared:
            raise KeyError("a slip")
        return reserve(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(making, "reserve_copies", faulty)
        for _ in range(MOST_DEATHS + 1):  # retries must not add up to a verdict on the documents
            with pytest.raises(KeyError):
                run.finish(name, plan)
    assert "a bug in ScreenNet" in caplog.text
    manifest = run.manifest(name)
    assert (run.keys(manifest["copies"]), manifest["failures"]) == (["ann/b.pdf"], [])
    assert [entry["source"] for entry in manifest["unfinished"]] == hit
    assert all(source in step(write_manifest, name).why_failed() for source in hit)
    later = run(["ann"])
    assert ([copy["source"] for copy in later["copies"]], later["known_failures"]) == (hit, [])


def test_a_failed_run_names_its_files_and_the_next_does_not_fail(s3, run):
    bad = s3.docs.put("two\nlines.pdf", b"%PDF-1.7 and no more")
    verdicts = []
    for _ in range(2):
        name, plan = run.plan(["ann"])
        run.finish(name, plan)
        through_xcom = json.loads(json.dumps(asdict(step(write_manifest, name))))
        verdicts.append(Summary(**through_xcom).why_failed())
    assert (repr(bad) in verdicts[0], "`redo`" in verdicts[0], verdicts[1]) == (True, True, None)


def test_a_plan_keeps_every_option_and_no_run_file_has_the_password(s3, run, caplog):
    s3.docs.put("a.pdf", memo(1))
    chosen = {"keep_text": False, "ink": False, "style": "none", "strength": 2, "pass_on": True}
    name, plan = run.plan(["ann"], **chosen, renderer=" PyMuPDF")
    assert plan.options == MarkOptions(**chosen, renderer="pymupdf")
    assert step(lambda x: Plan.read(Run(x.store, name))) == plan
    stored = step(lambda x: Run(x.store, name).read(PLAN))
    assert stored.keys() >= {*chosen, "renderer", "route", "release", "last_entry"}
    with caplog.at_level("INFO", "screennet"):
        assert step(mark_batch, name, plan.batches[0], "open sesame") == 1
        run.manifest(name)
    files = [s3.store.get(key) for key in s3.store.names() if "runs/" in key]
    assert files
    assert not any(b"sesame" in content for content in (*files, caplog.text.encode()))


def test_the_documented_iam_policy_is_enough_and_tracing_only_reads(
    postgres, s3, run, ledger_url, monkeypatch
):
    if not has("minio"):
        pytest.skip("moto enforces no policy")
    policy = re.search(r"```json(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)[1]
    for name, bucket in (("documents", s3.docs), ("copies", s3.out), ("screennet-store", s3.store)):
        policy = policy.replace(f":::{name}", f":::{bucket.name}")
    sts = boto3.session.Session().client("sts")

    def assume(policy):
        role = {"RoleArn": "arn:minio:iam:::role/worker", "RoleSessionName": "worker"}
        given = sts.assume_role(**role, Policy=json.dumps(json.loads(policy)))["Credentials"]
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", given["AccessKeyId"])
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", given["SecretAccessKey"])
        monkeypatch.setenv("AWS_SESSION_TOKEN", given["SessionToken"])

    assume(policy)
    for seed in (1, 2):
        s3.docs.put("a.pdf", memo(seed))
        assert len(run(["ann"])["copies"]) == 1
    assume(policy.replace(', "s3:PutObject"', ""))
    with pytest.raises(ServiceError, match="AccessDenied"):
        run(["bo"])
    monkeypatch.setenv(
        "SCREENNET_LEDGER", f"{ledger_url}?options=-cdefault_transaction_read_only%3Don"
    )
    assert named(f"{s3.out.url}/ann") == ["ann"]


def test_a_source_that_changes_after_the_plan_waits_for_the_next_run(s3, run):
    for key in ("changed.pdf", "removed.pdf"):
        s3.docs.put(key, memo(1))
    planned = run.plan(["ann"])
    s3.docs.put("changed.pdf", memo(2))
    s3.docs.delete("removed.pdf")
    manifest = run.finish(*planned)
    assert (manifest["copies"], manifest["failures"], manifest["unfinished"]) == ([], [], [])
    assert len(manifest["warnings"]) == 2
    assert run.keys(run(["ann"])["copies"]) == ["ann/changed.pdf"]


def test_an_outage_blames_no_document_and_a_retry_adds_no_second_record(
    s3, run, ledger_url, monkeypatch
):
    s3.docs.put("a.png", letter(1))
    (name, plan), publish = run.plan(), S3Location.publish

    def failing(location, *arguments, **options):
        if location.key.startswith("bo/"):
            raise ServiceError("S3 is down")
        publish(location, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(S3Location, "publish", failing)
        for _ in range(MOST_DEATHS + 1):
            with pytest.raises(ServiceError):
                run.finish(name, plan)
    broken = run.manifest(name)
    assert (run.keys(broken["copies"]), run.keys(broken["unfinished"])) == (
        ["ann/a.png"],
        ["bo/a.png"],
    )
    assert broken["failures"] == []
    states = "SELECT delivery FROM publications ORDER BY id"
    assert query(ledger_url, states) == [("delivered",), ("unconfirmed",)]
    assert (
        run.keys(run.finish(name, plan)["copies"]) == s3.out.writes() == ["ann/a.png", "bo/a.png"]
    )
    assert query(ledger_url, states) == [("delivered",)] * 2


def test_a_document_that_kills_its_workers_is_given_up(s3, run, monkeypatch):
    s3.docs.put("a.pdf", memo(1))
    s3.docs.put("b.pdf", memo(2))
    (name, plan), mark = run.plan(["ann"]), Publisher.publish_copies

    def deadly(marker, source, *arguments):
        if source.relative == "a.pdf":
            raise SystemExit
        return mark(marker, source, *arguments)

    monkeypatch.setattr(Publisher, "publish_copies", deadly)
    for _ in range(MOST_DEATHS):
        with pytest.raises(SystemExit):
            run.finish(name, plan)
    manifest = run.finish(name, plan)
    assert "workers died" in errors(manifest["failures"])["a.pdf"]
    assert run.keys(manifest["copies"]) == ["ann/b.pdf"]


def test_documents_are_marked_side_by_side_and_one_at_a_time_after_a_death(s3, run, monkeypatch):
    monkeypatch.setenv("SCREENNET_CORES", "2")
    s3.docs.put("a.pdf", memo(1))
    s3.docs.put("b.pdf", memo(2))
    (name, plan), mark = run.plan(["ann"]), Publisher.publish_copies
    both = threading.Barrier(2, timeout=120)

    def deadly(marker, source, *arguments):
        if not both.broken:
            both.wait()
        if source.relative == "b.pdf" or not both.broken:
            raise SystemExit
        return mark(marker, source, *arguments)

    monkeypatch.setattr(Publisher, "publish_copies", deadly)
    for _ in range(MOST_DEATHS):
        with pytest.raises(SystemExit):
            run.finish(name, plan)
        both.abort()
    manifest = run.finish(name, plan)
    assert (run.keys(manifest["copies"]), list(errors(manifest["failures"]))) == (
        ["ann/a.pdf"],
        ["b.pdf"],
    )


@pytest.mark.parametrize(
    ("copies", "slots", "batches"), [(0, 2, 0), (150, 8, 1), (1000, 2, 2), (9000, 4, 8)]
)
def test_every_slot_gets_as_much_work_unless_there_is_little_to_do(copies, slots, batches):
    sizes = [10**7 if n < copies // 100 else 10**5 for n in range(copies // 10)]
    recipients = [Recipient(str(n)) for n in range(10)]
    jobs = [
        Job(Source(Storage().at("a"), str(n), f"{x} 0"), recipients) for n, x in enumerate(sizes)
    ]
    parts = share_out(jobs, slots, 1024)
    assert sorted(int(job.source.relative) for part in parts for job in part) == [*range(len(jobs))]
    loads = [sum(job.weight for job in part) for part in parts]
    assert (len(parts), max(loads, default=0) <= 1.05 * min(loads, default=0)) == (batches, True)


def test_of_two_runs_with_the_same_plan_just_one_claims_each_copy_and_failure(s3, run):
    s3.docs.put("bad.pdf", b"%PDF-1.7 and no more")
    s3.docs.put("good.pdf", memo(1))
    plans = [run.plan(), run.plan()]
    first, second = (run.finish(*plan) for plan in plans)
    assert [len(first[name]) for name in ("copies", "failures", "known_failures")] == [2, 1, 0]
    assert [len(second[name]) for name in ("copies", "failures", "known_failures")] == [0, 0, 1]


@pytest.mark.slow
def test_a_copy_that_comes_back_is_refused_until_it_is_passed_on(s3, run, tmp_path, ledger_url):
    s3.docs.put("a.png", letter(1))
    run(["ann"])
    (tmp_path / "copy").write_bytes(s3.out.get("ann/a.png"))
    s3.docs.put("returned.jpg", encoded(read(tmp_path / "copy"), "JPEG", quality=80))
    s3.docs.put("z.pdf", b"%PDF-1.7 and no more")
    assert "issued to ann" in errors(run(["ann"])["failures"])["returned.jpg"]
    passed_on = run(["bo"], pass_on=True)
    assert run.keys(passed_on["copies"]) == ["bo/a.png", "bo/returned.jpg"]
    assert (passed_on["failures"], errors(passed_on["known_failures"]).keys()) == ([], {"z.pdf"})
    assert query(ledger_url, "SELECT recipient FROM reuses JOIN copies ON id = copy_id") == [
        ("ann",)
    ]


@pytest.mark.slow
def test_5000_objects_plan_within_the_map_limit(s3, run, no_downloads):
    keys = [f"in/box {n % 7}/é {n}.png" for n in range(5000)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: s3.docs.put(key, b"x"), keys))
    no_downloads()
    name, plan = run.plan(["ann"], source=f"{s3.docs.url}/in", batch_copies=1)
    assert 512 < len(plan.batches) <= 1024
    jobs = step(
        lambda x: [one for batch in plan.batches for one in Run(x.store, name).batch(batch)]
    )
    assert sorted(f"in/{one['relative']}" for one in jobs) == sorted(keys)


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.integers(1, 50), max_size=60), st.integers(1, 40), st.integers(1, 9))
def test_batches_hold_each_item_once_and_never_pass_the_limit(weights, size, most):
    parts = split(weights, size, most)
    assert len(parts) <= most
    assert [weight for part in parts for weight in weights[part]] == weights


def test_folders_on_a_disk_work_too(s3, run, small, tmp_path):
    places = {"source": str(small.parent), "out": str(tmp_path / "out")}
    assert len(run(**places)["copies"]) == 2
    assert run(**places)["copies"] == []
    assert named(tmp_path / "out" / "bo") == ["bo"]
    with pytest.raises(UsageError, match="absent cannot be read"):
        run(source=str(tmp_path / "absent"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"recipients": None}, "no recipients"),
        ({"recipients_file": "list.csv"}, "either"),
        ({"recipients": None, "recipients_file": "{docs}/absent.csv"}, "absent.csv cannot be read"),
        ({"out": "{docs}/copies"}, "inside the source"),
        ({"out": "copies/1901"}, "must start with s3://"),
        ({"out": ""}, "give both"),
    ],
)
def test_a_wrong_request_is_refused(s3, run, options, cause):
    with pytest.raises(UsageError, match=cause):
        run.plan(**{name: x and x.format(docs=s3.docs.url) for name, x in options.items()})
