"""Every trace is on record, and a leak's retries count in its bound."""

import getpass
import json
import math
import shutil

import pytest
import sqlalchemy as sa

import screennet
from pages import copy_of, read, save, scan
from screennet.runtime.digests import digest_file

HOSTILE = "<script>alert(1)</script> '; DROP TABLE traces; --"


@pytest.fixture
def source(tmp_path):
    return save(scan(3, (500, 650)), tmp_path / "deed.png")


@pytest.fixture
def leak(source, tmp_path):
    """Faint enough that its bound is not the least one that can be reported."""
    return save(read(copy_of(source, "bob"))[:200], tmp_path / "leak.jpg", quality=40)


def recorded(run, *options):
    return list(map(json.loads, run("ledger", "traces", "--json", *options).stdout.splitlines()))


def scores_counted(verdict):
    [copy] = verdict.recipients
    return round(math.exp(math.log(copy.error_bound) + copy.score**2 / 2))


def test_each_verdict_is_recorded_with_its_case_and_is_in_the_report(run, leak, tmp_path):
    (junk := tmp_path / "junk.jpg").write_bytes(b"not a picture")
    case = "--case", HOSTILE, "--examiner", "Zoë", "--note", "Two\nlines"
    done = run("trace", leak, junk, "--json", "--report", tmp_path / "report.html", *case, code=2)
    screennet.trace(leak)

    plain, failed, found = recorded(run)
    assert [found["verdict"], failed["verdict"]] == list(map(json.loads, done.stdout.splitlines()))
    assert (found["verdict"]["verdict"], failed["verdict"]["verdict"]) == ("identified", "error")
    assert found["files"] == {str(leak): digest_file(leak)}
    assert failed["files"] == {str(junk): digest_file(junk)}
    assert found["case"].pop("run_by").startswith(f"{getpass.getuser()}@")
    filed = {"name": HOSTILE, "examiner": "Zoë", "note": "Two\nlines", "front_end": "local"}
    assert (found["case"], plain["case"]["name"]) == (filed, "")
    assert [row["id"] for row in recorded(run, "--case", HOSTILE)] == [failed["id"], found["id"]]
    assert "leak.jpg: identified, bob" in run("ledger", "traces").stdout

    report = (tmp_path / "report.html").read_text()
    assert "<script" not in report
    for shown in ("&lt;script&gt;alert(1)", "Zoë", "Two\nlines", found["id"]):
        assert shown in report


def test_retries_with_other_hints_count_in_the_bound_and_repeats_do_not(source, leak, tmp_path):
    [first] = screennet.trace(leak)
    assert screennet.trace(leak) == [first]

    renamed = shutil.copy(leak, tmp_path / "renamed.jpg")
    [hinted] = screennet.trace(renamed, document=source, report=tmp_path / "report.html")
    own = scores_counted(hinted) - scores_counted(first)
    assert own > 0
    assert "traced before" in (tmp_path / "report.html").read_text()
    [again] = screennet.trace(leak)
    assert scores_counted(again) == scores_counted(first) + own


def test_a_ledger_that_may_only_be_read_still_traces_and_says_so(
    leak, tmp_path, monkeypatch, caplog
):
    writing = "BEGIN IMMEDIATE"
    execute = sa.Connection.exec_driver_sql

    def read_only(connection, statement, *rest):  # file permissions would not stop root
        if statement == writing:
            execute(connection, "PRAGMA query_only = ON")
        return execute(connection, statement, *rest)

    monkeypatch.setattr(sa.Connection, "exec_driver_sql", read_only)
    [verdict] = screennet.trace(leak, report=tmp_path / "report.html")
    assert [copy.id for copy in verdict.recipients] == ["bob"]
    assert "is not recorded" in caplog.text
    assert "Is not in the ledger" in (tmp_path / "report.html").read_text()
