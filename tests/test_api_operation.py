"""Starting, stopping and replicating `screennet api`."""

import os
import signal
import ssl
from concurrent.futures import ThreadPoolExecutor

import grpc
import pymupdf
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc

from api_clients import Api, open_call, refused
from pages import letter, memo
from screennet.frontends.grpc.messages import SERVICE, MarkRequest
from servers import query
from stack.api_calls import received
from stack.processes import HOST


@pytest.mark.parametrize(
    ("tokens", "options", "cause"),
    [
        (" , ", [], "there is no token"),
        ("hunter2", [], "token 1 is not name:secret"),
        ("a:hunter2,b:", [], "token 2 is not name:secret"),
        ("a:hunter2 b:other", [], "token 1 is not name:secret"),
        ("a:hunter2;b:other", [], "token 1 is not name:secret"),
        ('"a:hunter2"', [], "token 1 is not name:secret"),
        ("a:hunter2,b:hunter2", [], "a and b have the same secret"),
        ("a:hunter2", ["--host=0.0.0.0"], "needs TLS"),
        ("a:hunter2", ["--host=::"], "needs TLS"),
        ("a:hunter2", ["--host=archive.example"], "needs TLS"),
        ("a:hunter2", ["--cert=a.pem"], "both --cert and --key"),
        ("a:hunter2", ["--host=0.0.0.0", "--cert=a", "--key=b"], "needs 16 characters"),
        ("a:hunter2", ["--allow=missing"], "no such folder"),
    ],
)
def test_it_does_not_start_unsafely(run, home, monkeypatch, tokens, options, cause):
    monkeypatch.setenv("SCREENNET_API_TOKENS", tokens)
    error = run("api", *options, code=2).stderr
    assert (cause in error, "hunter2" in error, home.exists()) == (True, False, False), error


def test_it_makes_no_key_that_nobody_would_keep(run, home, monkeypatch, tmp_path):
    monkeypatch.setenv("SCREENNET_API_TRACE_TOKENS", "a:b")
    assert "there is no ledger" in run("api", code=2).stderr
    monkeypatch.setenv("SCREENNET_API_TOKENS", "a:b")
    monkeypatch.setenv("SCREENNET_LEDGER", f"sqlite:///{tmp_path}/ledger")
    assert "screennet init" in run("api", code=2).stderr
    assert not home.exists()


@pytest.mark.slow
def test_over_tls_a_stop_lets_calls_finish(tmp_path, small):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "pem")
    options = f"--cert={pem}", f"--key={pem}", "--workers=1", "--drop-text", "--grace=100"
    with Api(tmp_path, {}, *options) as api:
        with refused("UNAVAILABLE"):
            api.mark(memo(1))
        api.credentials = grpc.ssl_channel_credentials(ca.read_bytes())
        api.tls = ssl.create_default_context(cafile=ca)
        assert api.example(small, "alice", tmp_path / "copy.png", "--ca", ca).returncode == 0

        health = health_pb2_grpc.HealthStub(api.connect())
        states = health.Watch(health_pb2.HealthCheckRequest(service=SERVICE))
        assert next(states).status == health_pb2.HealthCheckResponse.SERVING
        api.until(calls=0)
        with open_call(api, MarkRequest(recipient="bob", content=memo(1))) as call:
            api.until(calls=1)
            os.killpg(api.pid, signal.SIGTERM)  # the workers get it too, as under systemd
            assert next(states).status == health_pb2.HealthCheckResponse.NOT_SERVING
            call.close()
            [page] = pymupdf.open(stream=received(call.responses)[1])
        assert page.get_text() == ""
        assert os.waitid(os.P_PID, api.pid, os.WEXITED | os.WNOWAIT).si_status == 0
        assert list(api.scratch.iterdir()) == []


@pytest.mark.slow
def test_two_replicas_return_the_same_copy(s3, ledger_url, tmp_path, run):
    options = f"--allow={s3.docs.url}/scans", "--workers=1"
    first, second = (
        Api(tmp_path / name, {"SCREENNET_HOME": str(tmp_path / name)}, *options, *own)
        for name, own in (("a", []), ("b", ["--strength=2", "--style=aged"]))
    )
    with first, second, ThreadPoolExecutor(2) as pool:
        first.wait(), second.wait()

        def at_once(*given, **fields):
            return list(pool.map(lambda api: api.mark(*given, **fields), (first, second)))

        location = s3.docs.put("scans/a.png", letter(1))
        one, other = at_once(location=location)
        assert one == other
        assert [r.id for r in second.trace(one).recipients] == ["alice"]
        for seed in range(3):
            one, other = at_once(memo(seed), "bob")
            assert one == other

        # Encryption draws random numbers, so only what is inside can be the same.
        pdf = pymupdf.open(stream=memo(9))
        locked = pdf.tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="pw")
        pages = []
        for content in at_once(locked, password="pw"):
            (copy := pymupdf.open(stream=content)).authenticate("pw")
            pages.append(copy[0].get_pixmap(dpi=200).samples)
        assert pages[0] == pages[1] != pdf[0].get_pixmap(dpi=200).samples

        for key, code in (("scans-old/a.png", "PERMISSION_DENIED"), ("scans/a", "NOT_FOUND")):
            s3.docs.put(f"{key}.old", letter(1))
            with refused(code):
                first.mark(location=f"{s3.docs.url}/{key}")
    counts = "SELECT (SELECT count(*) FROM copies), (SELECT count(*) FROM publications)"
    assert query(ledger_url, counts) == [(5, 10)]
    run("ledger", "check")


def test_the_operators_time_limits_end_a_call(tmp_path):
    request = MarkRequest(recipient="bob", content=b"half")
    with Api(tmp_path, {}, "--workers=1", "--max-seconds=2", "--grace=0") as api:
        with open_call(api, request) as call, refused("DEADLINE_EXCEEDED", "limit of 2 s"):
            next(call.responses)
        with open_call(api, request) as call:
            api.until(calls=1)
            api.stop()
            with refused("UNAVAILABLE"):
                next(call.responses)
        assert list(api.scratch.iterdir()) == []
