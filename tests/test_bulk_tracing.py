"""The steps of a tracing run, without Airflow."""

import json

import pytest

from bulk_runs import Runs, step, storage
from pages import letter
from screennet.errors import ServiceError, UsageError
from screennet.frontends.bulk.tracing import TraceRequest, plan_tracing, store_verdicts, trace_batch
from screennet.installation.traced_leaks import TracedLeaks
from screennet.runtime.digests import digest
from screennet.tracing.job import Tracer
from servers import query


@pytest.fixture
def leaks(s3):
    """Bo's copy, and its original."""
    s3.docs.put("in/a.png", letter(1))
    Runs(s3)(source=f"{s3.docs.url}/in")
    s3.docs.put("leaks/1.png", s3.out.get("bo/a.png"))
    s3.docs.put("leaks/2.png", letter(1))
    return f"{s3.docs.url}/leaks"


def plan(name, leaks, **options):
    return step(plan_tracing, name, TraceRequest(leaks=leaks, **options), 1024)


def traced(name, leaks, **options):
    for batch in plan(name, leaks, **options):
        step(trace_batch, name, batch, None)
    return step(store_verdicts, name)


def lines_of(stored):
    return [json.loads(line) for line in storage().at(stored.verdicts).read().splitlines()]


def reports_of(stored):
    listed = json.loads(storage().at(stored.reports).read())
    return {leak.rpartition("/")[2]: storage().at(at).read() for leak, at in listed.items()}


@pytest.mark.slow
def test_every_leak_gets_a_verdict_and_a_report_and_is_traced_once(s3, leaks, ledger_url):
    s3.docs.put("leaks/3.jpg", b"not a photo")
    [batch] = plan("first", leaks, out=f"{s3.docs.url}/verdicts")
    assert step(store_verdicts, "first").counts["error"] == 3  # as when the batch has failed
    step(trace_batch, "first", batch, None)
    first = step(store_verdicts, "first")
    assert first.verdicts.startswith(f"{s3.docs.url}/verdicts/")
    verdicts, reports = lines_of(first), reports_of(first)
    assert [verdict["verdict"] for verdict in verdicts] == ["identified", "inconclusive", "error"]
    assert [copy["id"] for copy in verdicts[0]["recipients"]] == ["bo"]
    assert list(reports) == ["1.png", "2.png"]
    assert digest(s3.out.get("bo/a.png")).encode() in reports["1.png"]
    assert b"data:image/jpeg" in reports["1.png"]

    second = traced("second", leaks)
    assert (lines_of(second), reports_of(second)) == (verdicts, reports)
    assert (first.new_counts["identified"], second.new_counts["identified"]) == (1, 0)
    assert query(ledger_url, "SELECT count(*) FROM traces WHERE case_name = 'second'") == [(1,)]
    s3.docs.delete("leaks/3.jpg")
    assert (plan("third", leaks), len(plan("again", leaks, again=True))) == ([], 1)
    assert step(store_verdicts, "again").counts["error"] == 2  # and not the earlier verdicts
    s3.docs.put("leaks/2.png", s3.out.get("ann/a.png"))
    assert traced("changed", leaks).new_counts["identified"] == 1

    step(lambda x: TracedLeaks(x).erase_reports(digest(letter(1))))
    assert set(reports_of(first).values()) == {b""}


@pytest.mark.slow
def test_hints_are_checked_first_and_make_a_leak_due_again(s3, leaks, ledger_url):
    document, one = f"{s3.docs.url}/in/a.png", f"{leaks}/1.png"
    for cause, options in {
        "has marked pages 1, not 2": {"document": document, "page": 2},
        "needs its document": {"page": 1},
        "corners are for one photo": {"corners": "0,0 99,0 99,99 0,99"},
        "would trace its verdicts": {"out": f"{leaks}/verdicts"},
    }.items():
        with pytest.raises(UsageError, match=cause):
            plan("wrong", leaks, **options)
    traced("plain", one)
    assert traced("hinted", one, document=document, page=1).new_counts["identified"] == 1
    assert plan("by hash", one, document=digest(letter(1))[:12], page=1) == []
    [(hints,)] = query(
        ledger_url, "SELECT CAST(hints AS text) FROM traces WHERE case_name = 'hinted'"
    )
    assert json.loads(hints) == {"document": digest(letter(1)), "page": 1}


def test_a_bug_stops_one_leak_and_a_retry_goes_on_where_an_outage_stopped(s3, leaks, monkeypatch):
    s3.docs.put("leaks/0.jpg", b"never opened")
    trace, tried = Tracer.trace, []

    def troubled(tracer, leak):
        tried.append(leak.relative)
        if tried == ["0.jpg", "1.png", "2.png"]:
            raise ServiceError("the model server is down")
        return trace(tracer, leak) if leak.relative != "0.jpg" else 1 / 0

    monkeypatch.setattr(Tracer, "trace", troubled)
    [batch] = plan("tracing", leaks)
    with pytest.raises(ServiceError):
        step(trace_batch, "tracing", batch, None)
    step(trace_batch, "tracing", batch, None)
    stored = step(store_verdicts, "tracing")
    assert (tried[3:], stored.untraced) == (["0.jpg", "2.png"], [f"{leaks}/0.jpg"])
    assert "a bug in ScreenNet" in lines_of(stored)[0]["error"]
