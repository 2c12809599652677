"""`screennet api --http-port`, as a client sees it."""

import base64
import hashlib
import json
import os
import signal
import socket
import sqlite3
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pymupdf
import pytest
import trustme

from http_clients import HttpApi, assert_problem, token
from pages import copy_of, encoded, memo, read, save, scan
from servers import query
from stack.processes import HOST, wait_for

MOST_CALLS, MOST_BYTES = 3, 9_000_000


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("http")
    (folder / "allowed").mkdir()
    limits = f"--max-calls={MOST_CALLS}", f"--max-megabytes={MOST_BYTES // 10**6}"
    options = f"--allow={folder / 'allowed'}", "--workers=1", *limits
    with HttpApi(folder, {"SCREENNET_HOME": str(folder / "home")}, *options) as server:
        server.wait()
        yield server


@pytest.fixture(autouse=True)
def home(api, monkeypatch):
    """The command line shares the service's installation. No test may leave a file or a call."""
    monkeypatch.setenv("SCREENNET_HOME", str(api.folder / "home"))
    yield api.folder / "home"
    api.until(calls=0)
    assert api.leftovers() == []


def deliveries(home, reference):
    sql = f"SELECT delivery FROM publications WHERE reference = '{reference}'"
    return [row[0] for row in query(f"sqlite:///{home}/ledger.sqlite", sql)]


@contextmanager
def held_up(home):
    """Keep the worker waiting for the ledger."""
    with closing(sqlite3.connect(home / "ledger.sqlite")) as ledger:
        ledger.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def raw_call(api, query, body, length=None):
    """Send a request, and leave its reply unread."""
    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.connect((HOST, api.http_port))
        head = (
            f"POST /v1/copies?{query} HTTP/1.1\r\nHost: {HOST}\r\n"
            f"Authorization: Bearer mark-secret\r\nContent-Length: {length or len(body)}\r\n\r\n"
        )
        client.sendall(head.encode() + body)
        yield client


@pytest.mark.slow
def test_a_photo_of_a_downloaded_copy_gets_the_command_lines_verdict(api, run, photo, tmp_path):
    source = save(scan(21), tmp_path / 'Akte "7" é.jpg')
    api.post_copy(source.read_bytes(), "alice", name=source.name).raise_for_status()
    reply = api.post_copy(source.read_bytes(), "bob+1@example.org", name=f"a/{source.name}")
    assert reply.content == copy_of(source, "bob+1@example.org").read_bytes()
    sha256 = base64.b64encode(hashlib.sha256(reply.content).digest()).decode()
    assert dict(reply.headers).items() >= {
        ("content-type", "image/jpeg"),
        ("content-disposition", "attachment; filename*=UTF-8''Akte%20%227%22%20%C3%A9.jpg"),
        ("cache-control", "no-store"),
        ("repr-digest", f"sha-256=:{sha256}:"),
        ("screennet-document", hashlib.sha256(source.read_bytes()).hexdigest()),
    }

    (copy := tmp_path / "copy.jpg").write_bytes(reply.content)
    leak = photo(read(copy))
    verdict = api.post_trace(leak.read_bytes(), name=leak.name).json()
    assert [named["id"] for named in verdict["recipients"]] == ["bob+1@example.org"]
    assert verdict == json.loads(run("trace", leak, "--json").stdout) | {"leak": leak.name}
    assert api.metric("screennet_http_calls_total", call="Trace", status="200") >= 1


def test_pages_text_password_and_location_are_taken(api, home):
    book = pymupdf.open()
    for seed in range(3):
        book.insert_pdf(pymupdf.open(stream=memo(seed)), to_page=0)
    book.embfile_add("notes", b"private")
    book.save(path := api.folder / "allowed" / "book.pdf", encryption=5, user_pw="pass word")
    password = {"ScreenNet-Password": "pass word"}
    options = {"location": str(path), "pages": "3, 1-1", "drop_text": "true", "reference": "some"}
    assert_problem(api.post_copy(**options), 422, "password")
    reply = api.post_copy(headers=password, **options)
    copy = pymupdf.open(stream=reply.content)
    assert copy.authenticate("pass word")
    assert [(page.get_label(), page.get_text()) for page in copy] == [("1", ""), ("3", "")]
    assert any(
        "attach" in one["message"] for one in json.loads(reply.headers["screennet-warnings"])
    )
    api.until(calls=0)
    assert deliveries(home, "some") == ["delivered"]


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"secret": "wrong"}, 401, "not known"),
        ({"secret": "trace-secret"}, 403, "no right to mark"),
        ({"recipient": ""}, 422, "recipient"),
        ({"recipient": ["alice", "bob"]}, 422, "given 2 times"),
        ({"droptext": "true"}, 422, "droptext"),
        ({"page": "1"}, 422, "page"),
        ({"pages": "2-1"}, 422, "rising ranges"),
        ({"pages": "0"}, 422, "count from 1"),
        ({"pages": "1-999999999"}, 422, "no document may have"),
        ({"pages": "9"}, 422, "page"),
        ({"name": "a\r\nSet-Cookie: b"}, 422, "control character"),
        ({"content": b""}, 422, "empty"),
        ({"content": b"not a document"}, 422, "unsupported format"),
        ({"content": b"", "location": "/no/such/folder/a.pdf"}, 403, "--allow"),
        ({"headers": {"Content-Type": "multipart/form-data; boundary=x"}}, 422, "not a form"),
        ({"content": iter([bytes(10**6)] * 10)}, 413, "limit of 9 MB"),
    ],
)
def test_a_bad_request_gets_a_problem_that_names_the_cause(api, home, fields, status, cause):
    assert_problem(
        api.post_copy(**{"content": memo(2), "reference": "bad"} | fields), status, cause
    )
    assert deliveries(home, "bad") == []


def test_both_protocols_take_a_notice(api, home):
    assert api.post_copy(memo(7), "ann", notice="By HTTP").content == api.mark(memo(7), "ann")
    api.mark(memo(7), "bo", notice="By gRPC")
    sql = "SELECT recipient, notice FROM copies WHERE notice != '' ORDER BY id"
    assert query(f"sqlite:///{home}/ledger.sqlite", sql) == [("ann", "By HTTP"), ("bo", "By gRPC")]


def test_other_errors_are_problems_too(api):
    assert_problem(api.client.get("/v1/copies"), 405)
    assert_problem(api.client.get("/v2"), 404)
    latin1 = api.client.post("/v1/copies?recipient=Zo%EB", headers=token("mark-secret"))
    assert_problem(latin1, 422, "UTF-8")
    assert_problem(api.post_trace(memo(1), secret="mark-secret"), 403, "no right to trace")
    assert_problem(api.post_trace(memo(1), corners="1,2"), 422, "four points")


def test_a_file_that_is_said_to_be_too_large_is_refused_before_it_is_sent(api):
    with raw_call(api, "recipient=alice", b"", length=MOST_BYTES + 1) as client:
        assert client.recv(12) == b"HTTP/1.1 413"


def test_both_protocols_share_the_limit_on_calls(api):
    with (
        raw_call(api, "recipient=a", b"x", length=2),
        raw_call(api, "recipient=b", b"x", length=2),
        raw_call(api, "recipient=c", b"x", length=2),
    ):
        api.until(calls=MOST_CALLS)
        busy = api.post_copy(memo(1))
        assert_problem(busy, 429, "try again")
        assert busy.headers["retry-after"] == "1"
        with pytest.raises(Exception, match="RESOURCE_EXHAUSTED"):
            api.mark(memo(1))
        assert api.client.get("/readyz").status_code == 200


def test_a_client_that_hangs_up_gets_no_confirmed_delivery(api, home):
    with held_up(home):
        with raw_call(api, "recipient=alice&reference=early", memo(3)):
            api.until(jobs=1)
        wait_for("the call to end", lambda: api.metric("screennet_calls") == 0)
    large = encoded(scan(5, (1500, 1900)), "BMP")  # more than the sockets' buffers hold
    with raw_call(api, "recipient=alice&reference=midway", large) as client:
        assert client.recv(12) == b"HTTP/1.1 200"
    api.until(calls=0)
    assert (deliveries(home, "early"), deliveries(home, "midway")) == ([], ["unconfirmed"])


@pytest.mark.slow
def test_the_service_does_what_its_description_says(api, tmp_path):
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{api.url}/openapi.json"),
        *("--header", "Authorization: Bearer both:secret", "--max-examples", "25", "--seed", "1"),
        # Made-up bytes fit the description, and are rightly refused as no document.
        *("--exclude-checks", "positive_data_acceptance"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
def test_tls_readiness_and_a_stop_that_lets_a_download_finish(tmp_path):
    authority, home = trustme.CA(), tmp_path / "home"
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(tmp_path / "tls.pem")
    authority.configure_trust(trust := ssl.create_default_context())
    tls = f"--cert={tmp_path / 'tls.pem'}", f"--key={tmp_path / 'tls.pem'}"
    with HttpApi(tmp_path, {"SCREENNET_HOME": str(home)}, "--workers=1", *tls) as api:
        api.wait()
        api.tls, url = trust, api.url.replace("http:", "https:")
        api.client = httpx.Client(base_url=url, verify=trust, timeout=120, trust_env=False)

        def ready_with(status):
            wait_for("readiness", lambda: api.client.get("/readyz").status_code == status)

        (home / "key").rename(home / "away")
        ready_with(503)
        assert api.client.get("/livez").status_code == 200
        (home / "away").rename(home / "key")
        ready_with(200)

        with ThreadPoolExecutor() as threads:
            with held_up(home):
                download = threads.submit(api.post_copy, memo(1), reference="last")
                api.until(jobs=1)
                os.kill(api.pid, signal.SIGTERM)
                wait_for("the stop", lambda: "stopping, with 1" in api.log.read_text())
            assert download.result().content.startswith(b"%PDF")
    assert deliveries(home, "last") == ["delivered"]
