"""What the ledger says of a file's delivery, and how a copy keeps or lacks its text."""

import csv
import json
import shutil
from contextlib import closing

import pymupdf
import pytest

import screennet
from pages import copy_of, memo, named
from screennet.installation.ledger import Ledger
from screennet.installation.ledger.database import connect
from screennet.storage import local
from servers import query


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "memo.pdf"
    path.write_bytes(memo(1))
    return path


def states(run):
    rows = map(json.loads, run("ledger", "list", "--json").stdout.splitlines())
    return [(row["recipient"], row["delivery"], bool(row["confirmed_at"])) for row in rows]


def has_text(path):
    return bool(pymupdf.open(path)[0].get_text())


def mark_on_a_full_disk(source, monkeypatch, **options):
    def full_disk(_whole, draft):
        draft.write_bytes(b"half a copy")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(local, "copyfile", full_disk)
        [failure] = screennet.mark(source, out=source.parent / "out", **options).failures
    assert "No space left" in failure.error


def test_a_copy_that_met_a_full_disk_is_not_delivered_until_a_rerun(run, source, monkeypatch):
    copy_of(source, "alice").unlink()
    mark_on_a_full_disk(source, monkeypatch, to=["alice", "bob"])
    assert states(run) == [("alice", "delivered", True), ("bob", "failed", False)]
    lines = run("ledger", "list").stdout.splitlines()
    assert [line.endswith("(not delivered)") for line in lines] == [False, True]
    assert "1 file in `screennet ledger list`: not delivered" in run("ledger", "check").stderr
    run("ledger", "export", source.with_name("who.csv"))
    _, bob = csv.DictReader(source.with_name("who.csv").open(encoding="utf-8-sig"))
    assert (bob["delivery"], bob["confirmed_at"]) == ("failed", "")

    copy_of(source, "bob")
    assert states(run) == [("alice", "delivered", True), ("bob", "delivered", True)]
    assert run("ledger", "check").stderr == ""


def test_a_copy_that_a_crash_left_unconfirmed_traces_and_is_confirmed_when_found(
    run, source, monkeypatch
):
    def crash(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(Ledger, "confirm_delivery", crash)
        copy_of(source)
    assert run("ledger", "list").stdout.endswith("(delivery not confirmed)\n")
    taken = shutil.move(copy := source.parent / "out/alice/memo.pdf", source.with_name("taken.pdf"))
    assert named(taken) == ["alice"]
    mark_on_a_full_disk(source, monkeypatch, to="alice")  # which says nothing of the first try
    assert states(run) == [("alice", "unconfirmed", False)]
    shutil.move(taken, copy)
    copy_of(source)
    assert states(run) == [("alice", "delivered", True)]


def test_copies_share_a_commit_before_they_appear_and_one_after(source, home, monkeypatch):
    seen, copyfile = [], local.copyfile

    def looking(*paths):
        seen.append(query(f"sqlite:///{home}/ledger.sqlite", "SELECT delivery FROM publications"))
        copyfile(*paths)

    monkeypatch.setattr(local, "copyfile", looking)
    assert len(screennet.mark(source, to=list("abc"), out=source.parent / "out").copies) == 3
    assert seen == [[("unconfirmed",)] * 3] * 3


def test_after_an_interrupt_the_ledger_tells_the_copies_apart(run, source, monkeypatch):
    copyfile = local.copyfile

    def interrupted_at_b(whole, draft):
        if draft.parent.name == "b":
            raise KeyboardInterrupt
        copyfile(whole, draft)

    monkeypatch.setenv("SCREENNET_CORES", "1")
    monkeypatch.setattr(local, "copyfile", interrupted_at_b)
    with pytest.raises(KeyboardInterrupt):
        screennet.mark(source, to=list("abc"), out=source.parent / "out")
    assert [state for _, state, _ in states(run)] == ["delivered", "unconfirmed", "failed"]


def test_a_copy_first_made_without_text_never_gets_it(source, tmp_path):
    copy = copy_of(source, keep_text=False)
    first = copy.read_bytes(), copy.stat().st_mtime_ns
    for out in ("out", "elsewhere"):
        result = screennet.mark(source, to=["alice", "bob"], out=tmp_path / out)
        assert {c.recipient: has_text(c.path) for c in result.copies} == {"alice": 0, "bob": 1}
        [warning] = result.warnings
        assert warning.message == "alice's copy was made without its text, and stays so"
    assert (copy.read_bytes(), copy.stat().st_mtime_ns) == first
    copy.unlink()
    assert copy_of(source).read_bytes() == first[0]


def test_dropping_the_text_later_holds_and_no_rerun_undoes_it(source, tmp_path):
    copy = copy_of(source)
    assert has_text(copy)
    [warning] = screennet.mark(source, to="alice", out=tmp_path / "out", keep_text=False).warnings
    assert "first made with the text" in warning.message
    assert not has_text(copy)
    assert not has_text(copy_of(source))
    source.write_bytes(memo(2))
    before = copy.read_bytes()
    assert not has_text(copy_of(source))
    assert copy.read_bytes() != before


def test_a_copy_whose_first_try_made_no_file_is_first_made_by_the_next(source, tmp_path):
    def interrupt(_name, done, _total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        copy_of(source, progress=interrupt)
    copy_of(source, keep_text=False).unlink()
    assert not has_text(copy_of(source))


def test_an_images_copy_is_the_same_with_or_without_text(run, small):
    copy_of(small)
    for keep_text in (False, True):
        result = screennet.mark(small, to="alice", out=small.parent / "out", keep_text=keep_text)
        assert (len(result.copies), result.warnings) == (1, ())
    assert len(states(run)) == 1


@pytest.mark.parametrize("is_shared", [False, True])
def test_an_earlier_ledger_keeps_what_it_knew_and_claims_no_more(request, tmp_path, is_shared):
    url = request.getfixturevalue("ledger_url") if is_shared else f"sqlite:///{tmp_path}/ledger"
    now, recipe = "'2026-01-01 00:00:00'", "'r', 'k', 'none', 1, 'pymupdf', 2"
    with closing(connect(url)) as database:
        database.migrate("0004")
        with database.writing() as connection:
            add = connection.exec_driver_sql
            add(f"INSERT INTO keys VALUES ('k', {now})")
            add(f"INSERT INTO documents VALUES ('d', {now})")
            for n in (1, 2, 3):
                add(f"INSERT INTO copies VALUES ({n}, 'd', '{n}', '{n}', {recipe}, {now}, NULL)")
            for n, (copy, text) in enumerate([(1, False), (2, True), (1, True), (2, False)], 1):
                file = f"'s', 'p', 'h', {text}, {now}, '', '', ''"
                add(f"INSERT INTO publications VALUES ({n}, {copy}, {file})")
            for n, error in enumerate(["is a copy already issued to ann; mark it", "damaged"]):
                add(f"INSERT INTO attempts VALUES ('r', '{n}', 'v', 'run', 0, '{error}', '[]')")
        database.migrate()
    assert query(url, "SELECT keeps_text FROM copies ORDER BY id") == [(0,), (1,), (1,)]
    assert query(url, "SELECT DISTINCT delivery FROM publications") == [("unknown",)]
    assert query(url, "SELECT needs_pass_on FROM attempts ORDER BY source") == [(1,), (0,)]
