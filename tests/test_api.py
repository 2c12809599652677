"""`screennet api`, as a client sees it."""

import csv
import io
import json
import os
import signal
import sqlite3
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import psutil
import pymupdf
import pytest
from PIL import Image

from api_clients import Api, open_call, refused
from offices import docx, needs_libreoffice, paragraph
from pages import copy_of, encoded, is_flattened, letter, memo, named, read, save, scan
from releases import another_release
from screennet.frontends.grpc.messages import MarkRequest, TraceRequest
from screennet.runtime.digests import digest
from screennet.simulation.sample import write_sample
from servers import query
from stack.api_calls import in_parts, received
from stack.processes import wait_for
from stalls import endless_pdf

MOST_CALLS, MOST_BYTES = 3, 9_000_000
VERDICTS = TraceRequest.DESCRIPTOR.file.enum_types_by_name["Verdict"].values_by_number


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    (folder / "allowed").mkdir()
    env = {"SCREENNET_HOME": str(folder / "allowed" / "home"), "SCREENNET_STALL_SECONDS": "3"}
    limits = f"--max-calls={MOST_CALLS}", f"--max-megabytes={MOST_BYTES // 10**6}"
    with Api(folder, env, f"--allow={folder / 'allowed'}", "--workers=1", *limits) as server:
        server.wait()
        yield server


@pytest.fixture(autouse=True)
def home(api, monkeypatch):
    """The command line shares the service's installation. No test may leave a file or a call."""
    path = api.folder / "allowed" / "home"
    monkeypatch.setenv("SCREENNET_HOME", str(path))
    yield path
    api.until(calls=0)
    assert api.leftovers() == []


def deliveries(home):
    return query(f"sqlite:///{home}/ledger.sqlite", "SELECT * FROM publications")


@contextmanager
def held_up(home):
    """Keep the worker waiting for the ledger, which it needs before it marks anything."""
    with closing(sqlite3.connect(home / "ledger.sqlite")) as ledger:
        ledger.execute("BEGIN IMMEDIATE")
        yield


def one(content, **fields):
    return [MarkRequest(content=content, **{"recipient": "alice"} | fields)]


@pytest.mark.slow
def test_a_photo_of_the_example_clients_copy_traces(api, run, photo, tmp_path):
    source, hostile = save(scan(21), tmp_path / "Akte 7 é.jpg"), "=1+1 <b>download</b>"
    for name in ("alice", "Bob"):
        options = tmp_path / "new" / f"{name}.jpg", "--reference", hostile
        done = api.example(source, name, *options, python=["-X", "importtime"])
        assert done.returncode == 0, done.stderr
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert imported & {"grpc", "tensorflow", "screennet"} == {"grpc"}
    leak = photo(read(tmp_path / "new" / "Bob.jpg"))

    verdict = api.trace(leak.read_bytes())
    assert VERDICTS[verdict.verdict].name == "VERDICT_IDENTIFIED"
    assert [(p.document, p.page) for p in verdict.pages] == [(source.name, 1)]
    assert [(r.id, r.error_bound <= 1e-9) for r in verdict.recipients] == [("Bob", True)]

    assert named(leak, report=tmp_path / "report.html") == ["Bob"]
    report = (tmp_path / "report.html").read_text()
    assert "through <bdi>dms</bdi>, under its reference <bdi>=1+1 &lt;b&gt;download" in report
    only = "--recipient", "bob", "--document", source
    assert run("ledger", "list", *only).stdout.endswith(f"through dms, reference {hostile}\n")
    run("ledger", "export", tmp_path / "all.csv", *only)
    [row] = csv.DictReader((tmp_path / "all.csv").open(encoding="utf-8-sig"))
    assert (row["caller"], row["reference"]) == ("dms", f"'{hostile}")
    assert row["sha256"].lstrip("'") == digest((tmp_path / "new" / "Bob.jpg").read_bytes())


def test_the_example_client_loses_nothing_when_it_fails(api, small, tmp_path):
    out, original = tmp_path / "out" / "copy.png", small.read_bytes()
    save(scan(2, (200, 200)), out)
    before = out.read_bytes()
    for arguments, secret, cause in (
        ((small, "alice", out), "wrong", "UNAUTHENTICATED: the token is not known"),
        ((tmp_path / "missing", "alice", out), "mark-secret", "No such file"),
        ((small, "alice", small), "mark-secret", "the original itself"),
    ):
        done = api.example(*arguments, secret=secret)
        assert (done.returncode > 0, cause in done.stderr) == (True, True), done.stderr
    assert (out.read_bytes(), small.read_bytes()) == (before, original)
    assert os.listdir(out.parent) == ["copy.png"]


def test_each_delivery_is_recorded_and_is_the_command_lines_copy(api, run, tmp_path):
    (source := tmp_path / "memo.pdf").write_bytes(memo(1))
    copies = [api.mark(memo(1), "Zoë", reference="same") for _ in range(2)]
    copies.append(api.mark(memo(1), " ZOË\t", "both:secret"))
    assert copies == [copy_of(source, "zoë").read_bytes()] * 3
    rows = run("ledger", "list", "--json", "--document", source).stdout.splitlines()
    assert [(row["caller"], row["reference"]) for row in map(json.loads, rows)] == [
        *[("dms", "same")] * 2,
        ("desk", ""),
        ("", ""),
    ]
    assert pymupdf.open(stream=copies[0])[0].get_text()
    assert not pymupdf.open(stream=api.mark(memo(1), "zoë", drop_text=True))[0].get_text()
    assert api.mark(memo(1), drop_text=True) == api.mark(memo(1))  # as it was first made
    assert {json.loads(row)["delivery"] for row in rows} == {"delivered"}


def test_a_wrong_token_or_right_changes_nothing(api, home):
    before, document = deliveries(home), memo(2)
    for secret in (None, "wrong", "mark-secre", "dms:mark-secret"):
        for call in (api.mark, api.trace):
            with refused("UNAUTHENTICATED"):
                call(document, secret=secret)
    with refused("PERMISSION_DENIED", "no right to mark"):
        api.mark(document, secret="trace-secret")
    with refused("PERMISSION_DENIED", "no right to trace"):
        api.trace(document, "mark-secret")
    assert deliveries(home) == before
    assert "secret" not in api.log.read_text()


LOCKED = pymupdf.open(stream=memo(3)).tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="pw")


@pytest.mark.parametrize(
    ("requests", "cause"),
    [
        ([], "no request"),
        (one(b""), "the file is empty"),
        (one(b"words" * 99), "unsupported format"),
        (one(letter(1)[:9000]), "damaged or truncated"),
        (one(endless_pdf()), "stalled"),
        (one(memo(3), size=10**6), "`size` is 1000000 bytes"),
        (one(LOCKED), "protected by a password"),
        (one(LOCKED, password="no"), "password is wrong"),
        (one(memo(3), recipient=" "), "recipient id is empty"),
        (one(memo(3), pages=[0]), "count from 1"),
        (one(memo(3), pages=[1, 2]), "has no page 2"),
        (one(memo(3), reference="a\nb"), "`reference` has a control character"),
        (one(memo(3), name="é" * 1001), "`name` is over 2000 bytes"),
        (one(memo(3), location="/a.pdf"), "not both"),
        (one(b"", location="a.pdf"), "absolute path"),
        ([*one(memo(3)), MarkRequest(recipient="bob")], "`recipient` belongs in the first"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_told_why_and_records_nothing(api, home, requests, cause):
    before = deliveries(home)
    with refused("INVALID_ARGUMENT", cause):
        list(api.call(requests))
    assert deliveries(home) == before


def test_a_protected_pdf_stays_so_and_its_losses_are_told(api):
    source = pymupdf.open(stream=memo(4))
    source.embfile_add("notes.txt", b"notes")
    locked = source.tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="pw")
    about, content = received(api.call(one(locked, password="pw")))
    assert [(w.page, w.message) for w in about.warnings] == [(0, "its copies have no attachments")]
    assert about.document_sha256 == digest(locked)
    copy = pymupdf.open(stream=content)
    assert (copy.needs_pass, bool(copy.authenticate("pw"))) == (True, True)


def test_a_returned_copy_is_refused_without_saying_whose_it_is(api, run, tmp_path):
    copy = api.mark(letter(5), "secretary", name="minutes.png")
    resaved = encoded(np.asarray(Image.open(io.BytesIO(copy))), "JPEG", quality=95)
    for returned in (copy, resaved):
        with refused("FAILED_PRECONDITION", "already issued") as raised:
            api.mark(returned, "bob")
        assert not {"secretary", "minutes.png"} & set(
            raised.value.details().replace(";", "").split()
        )
    assert api.log.read_text().count("issued to secretary") == 2

    (source := tmp_path / "signed.jpg").write_bytes(resaved)
    done = api.example(source, "bob", tmp_path / "bob.jpg", "--pass-on")
    assert (done.returncode, "secretary" in done.stderr) == (0, False), done.stderr
    listed = run("ledger", "lineage", "--document", source).stdout
    assert listed.endswith("page 1 of minutes.png (secretary's copy) is on page 1 of signed.jpg\n")


def test_only_allowed_locations_are_read(api, home, run):
    allowed, outside = api.folder / "allowed", api.folder / "allowed-not" / "a.pdf"
    outside.parent.mkdir()
    for path in (allowed / "a.pdf", outside):
        path.write_bytes(memo(6))
    (allowed / "link.pdf").symlink_to(outside)
    (allowed / "large.pdf").write_bytes(bytes(MOST_BYTES + 1))
    assert api.mark(location=str(allowed / "a.pdf")) == api.mark(memo(6))
    assert f"{allowed}/a.pdf  through" in run("ledger", "list").stdout

    [(image,), *_] = query(f"sqlite:///{home}/ledger.sqlite", "SELECT image FROM page_references")
    for location, code in (
        (outside, "PERMISSION_DENIED"),
        (outside.with_name("missing"), "PERMISSION_DENIED"),
        (allowed / "link.pdf", "PERMISSION_DENIED"),
        (home / "store" / image[:2] / image, "PERMISSION_DENIED"),
        (allowed / ".." / "allowed-not" / "a.pdf", "INVALID_ARGUMENT"),
        (allowed / "missing", "NOT_FOUND"),
        (allowed, "NOT_FOUND"),
        (allowed / "large.pdf", "RESOURCE_EXHAUSTED"),
    ):
        for call in (api.mark, api.trace):
            with refused(code):
                call(location=str(location))
    with refused("INVALID_ARGUMENT", "no document of that name"):  # a hint reads no file either
        api.trace(memo(6), document=str(outside))


@pytest.mark.slow
def test_some_pages_trace_as_the_originals_and_hold_no_others(api, run, tmp_path):
    write_sample(source := tmp_path / "report.pdf")
    excerpt = api.mark(source.read_bytes(), "carol", name="report.pdf", pages=[2, 2])
    [page] = pymupdf.open(stream=excerpt)
    assert page.get_text().startswith("Appendix")
    leak = page.get_pixmap(dpi=90).tobytes()
    verdict = api.trace(leak, document="report.pdf", page=2)
    assert ([r.id for r in verdict.recipients], verdict.pages[0].page) == (["carol"], 2)
    assert "report.pdf, pages 2  through" in run("ledger", "list", "--document", source).stdout
    with refused("INVALID_ARGUMENT", "marked pages 2, not 1"):
        api.trace(leak, document="report.pdf", page=1)

    # It must not pass for the whole copy, which has the same page.
    (there := tmp_path / "out" / "carol" / "report.pdf").parent.mkdir(parents=True)
    there.write_bytes(excerpt)
    alone = read(there)
    assert np.array_equal(read(copy_of(source, "carol"), 2), alone)


def test_a_page_that_was_left_out_is_still_screened_later(api):
    returned = Image.open(io.BytesIO(api.mark(letter(7))))
    both = encoded(scan(8, (420, 540), letters=12), "TIFF", save_all=True, append_images=[returned])
    assert Image.open(io.BytesIO(api.mark(both, "bob", pages=[1]))).n_frames == 1
    with refused("FAILED_PRECONDITION", "already issued"):
        api.mark(both, "bob")


def test_a_leak_that_names_nobody_says_why(api):
    api.mark(letter(9))
    verdict = api.trace(letter(9), "both:secret", document=digest(letter(9))[:8])
    assert (VERDICTS[verdict.verdict].name, verdict.step) == ("VERDICT_INCONCLUSIVE", "score")
    verdict = api.trace(encoded(np.full((300, 300), 90, np.uint8), "PNG"))
    assert (VERDICTS[verdict.verdict].name, list(verdict.recipients)) == ("VERDICT_NO_MATCH", [])
    with refused("INVALID_ARGUMENT", "unsupported format"):
        api.trace(b"words")


def test_a_connection_dropped_during_the_upload_records_nothing(api, home):
    before = deliveries(home)
    with open_call(api, *one(memo(10))) as call:  # whole by itself, as a PDF's first revision is
        api.until(calls=1)
        call.channel.close()
    api.until(calls=0)
    assert deliveries(home) == before
    assert api.mark(memo(10))


def test_a_connection_dropped_during_marking_stops_the_work(api, home):
    with pymupdf.open() as book:
        for seed in range(60):
            book.insert_pdf(pymupdf.open(stream=memo(100 + seed)))
        content, before = book.tobytes(), deliveries(home)
    with open_call(api, *one(content)) as call:
        call.close()
        wait_for("a marked page", lambda: len(api.leftovers()) > 6, every=0.02)
    api.until(calls=0)
    assert deliveries(home) == before
    assert api.mark(content, pages=[60])


def idle_worker_of(api):
    """A worker indexes new pages after it has answered, so its last job must add none."""
    with refused("INVALID_ARGUMENT", "unsupported format"):
        api.trace(b"words")
    [worker] = (c for c in psutil.Process(api.pid).children() if "spawn_main" in str(c.cmdline()))
    wait_for("an idle worker", lambda: worker.status() == psutil.STATUS_SLEEPING, every=0.02)
    return worker


def test_a_worker_that_does_not_stop_is_replaced(api, home):
    before, restarts = deliveries(home), api.metric("screennet_worker_restarts_total")
    idle_worker_of(api).suspend()
    call = api.call(one(memo(11)))
    api.until(jobs=1)
    call.cancel()
    api.until(calls=0, worker_restarts_total=restarts + 1)
    assert deliveries(home) == before
    assert api.mark(memo(11))


def test_a_connection_dropped_during_the_download_leaves_a_record(api, home, run):
    source, before = encoded(scan(12, (1500, 1900), letters=30), "TIFF"), deliveries(home)
    with open_call(api, *in_parts(MarkRequest, source, recipient="dave")) as call:
        call.close()
        sha256 = next(call.responses).copy.sha256
        [new] = set(deliveries(home)) - set(before)  # before any of its content
        assert sha256 in new
    assert digest(api.mark(source, "dave")) == sha256
    lines = run("ledger", "list", "--recipient", "dave").stdout.splitlines()
    assert [line.endswith("(delivery not confirmed)") for line in lines] == [True, False]
    run("ledger", "check")


def test_a_deadline_ends_the_call(api, home):
    before = api.metric("grpc_server_handled_total", grpc_code="DEADLINE_EXCEEDED")
    with open_call(api, *one(b"half"), timeout=1) as call, refused("DEADLINE_EXCEEDED"):
        next(call.responses)
    api.until(calls=0)
    assert api.metric("grpc_server_handled_total", grpc_code="DEADLINE_EXCEEDED") == before + 1


def test_a_worker_that_dies_ends_only_its_own_call(api, home):
    worker = idle_worker_of(api)
    with held_up(home):
        first = api.call(one(memo(13)))
        api.until(jobs=1)
        second = api.call(one(memo(13), recipient="bob"))
        api.until(jobs=2)
        worker.send_signal(signal.SIGKILL)
        with refused("INTERNAL", "a worker died"):
            next(first)
    assert received(second)[1]


def pushback(raised):
    return dict(raised.value.trailing_metadata())["grpc-retry-pushback-ms"]


def test_a_file_past_a_limit_is_refused_before_its_end(api):
    for requests in (
        [MarkRequest(recipient="alice", size=MOST_BYTES + 1)],
        in_parts(MarkRequest, bytes(MOST_BYTES + 1), recipient="alice"),
    ):
        with open_call(api, *requests) as call, refused("RESOURCE_EXHAUSTED", "of 9 MB") as raised:
            next(call.responses)
        assert pushback(raised) == "-1"
    with refused("RESOURCE_EXHAUSTED"):
        list(api.call(one(bytes(2**22))))
    with pymupdf.open() as poster:
        poster.new_page(width=14_000, height=14_000)
        with refused("RESOURCE_EXHAUSTED", "250 megapixels"):
            api.mark(poster.tobytes())


def test_calls_past_the_limit_are_refused_and_health_is_still_told(api):
    with ExitStack() as calls:
        first, *_ = (calls.enter_context(open_call(api, *one(memo(14)))) for _ in range(MOST_CALLS))
        api.until(calls=MOST_CALLS)
        with refused("RESOURCE_EXHAUSTED", "3 calls at once") as raised:
            api.mark(memo(14))
        assert pushback(raised) == "1000"
        assert (api.health(), api.health("")) == ("SERVING", "SERVING")
        first.close()
        assert received(first.responses)[1]


def test_metrics_count_calls_and_name_nobody(api):
    def counts():
        return np.array(
            [
                api.metric("grpc_server_handled_total", grpc_method="Mark", grpc_code="OK"),
                api.metric("grpc_server_handling_seconds_count", grpc_method="Mark"),
                api.metric("screennet_pages_marked_total"),
            ]
        )

    before = counts()
    api.mark(memo(15), "metric-reader", name="metric-memo")
    assert list(counts() - before) == [1, 1, 1]
    assert not [word for word in ("metric-", "dms", "secret") if word in api.metrics()]


@pytest.mark.slow
def test_a_new_key_a_promotion_and_a_purge_hold_from_the_next_call(api, run, tmp_path):
    before, document = api.mark(memo(16)), digest(memo(16))
    key = run("ledger", "rotate-key").stdout.split()[5].rstrip(".")
    release = another_release(tmp_path / "release")
    run("release", "promote", tmp_path / "release")
    assert api.mark(memo(16)) == before
    after = api.mark(memo(16), "bob")
    row = json.loads(
        run("ledger", "list", "--json", "--document", document).stdout.splitlines()[-1]
    )
    assert (row["key_id"], row["release"]) == (key, release.id)
    assert [r.id for r in api.trace(after, document=document).recipients] == ["bob"]
    run("ledger", "purge", document, "--yes")
    with refused("FAILED_PRECONDITION", "was purged"):
        api.mark(memo(16))


def test_a_lost_key_stops_calls_and_shows_in_the_health(api, home):
    (home / "key").rename(home / "elsewhere")
    try:
        for call in (api.mark, api.trace):
            with refused("INTERNAL", "the service's log") as raised:
                call(memo(17))
            assert str(home) not in raised.value.details()
        wait_for("the health", lambda: api.health() == "NOT_SERVING")
        assert (api.health(""), "key" in api.log.read_text().splitlines()[-1]) == ("SERVING", True)
    finally:
        (home / "elsewhere").rename(home / "key")
    assert api.mark(memo(17))


@needs_libreoffice
def test_an_office_file_comes_back_as_the_pdf_that_the_command_line_makes(api, run, tmp_path):
    source = docx(tmp_path / "in" / "a.docx", paragraph("Minutes of the board. " * 40))
    copy, content = received(api.call(one(source.read_bytes(), name="a.docx")))
    assert (copy.name, content[:5]) == ("a.docx.pdf", b"%PDF-")
    run("mark", source, "--to=alice", "--out", tmp_path / "out")
    assert (tmp_path / "out" / "alice" / "a.docx.pdf").read_bytes() == content


@pytest.mark.slow
def test_the_operator_can_have_every_page_flattened(api, tmp_path):
    home = api.folder / "allowed" / "home"
    assert not is_flattened(api.mark(memo(71), "as text"))
    with Api(tmp_path, {"SCREENNET_HOME": str(home)}, "--flatten", "--workers=1") as flattening:
        assert is_flattened(flattening.mark(memo(71), "as pictures"))
