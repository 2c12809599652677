import csv
import json
import secrets
import shutil
import stat
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pymupdf
import pytest
from PIL import Image

import screennet
from pages import copy_of, files_in, memo, named, scan
from screennet.installation.ledger.catalogue import Catalogue
from screennet.installation.ledger.database import SqliteDatabase
from screennet.installation.ledger.lineage import Lineage, Reuse
from screennet.runtime.digests import digest_file


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "memo.pdf"
    path.write_bytes(memo(1))
    return path


def listed(run, *options):
    return [
        json.loads(line) for line in run("ledger", "list", "--json", *options).stdout.splitlines()
    ]


def references_in(home):
    return [path for path in (home / "store").glob("??/*") if path.read_bytes()[:2] == b"\xff\xd8"]


def test_the_list_says_who_received_what(run, source, tmp_path):
    other = tmp_path / "other.pdf"
    other.write_bytes(memo(2))
    copy, _, _ = copy_of(source, "Zoë"), copy_of(source, "bob"), copy_of(other, "bob")
    [row] = listed(run, "--recipient", " ZOË")
    assert (row["recipient"], row["source"], row["path"]) == ("Zoë", str(source), str(copy))
    assert (row["sha256"], row["document_sha256"]) == (digest_file(copy), digest_file(source))
    age = datetime.now(UTC) - datetime.fromisoformat(row["issued_at"])
    assert timedelta() <= age < timedelta(minutes=30)
    renamed = shutil.copy(source, tmp_path / "renamed.pdf")
    for name in (source, renamed, digest_file(source)[:12].upper()):
        assert [row["recipient"] for row in listed(run, "--document", name)] == ["Zoë", "bob"]
    assert len(run("ledger", "list").stdout.splitlines()) == 3


def test_exported_cells_stay_text(run, source, tmp_path):
    names = ["=1+1", "+44", "@SUM(A1)", "-2", "007", "1-2", 'a,"b"', "Zoë"]
    screennet.mark(source, to=names, out=tmp_path / "out", style="none")
    run("ledger", "export", tmp_path / "who.csv")
    with (tmp_path / "who.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [row["recipient"] for row in csv.DictReader(file)]
    assert cells == [f"'{name}" for name in names[:6]] + names[6:]
    assert "must end in .csv" in run("ledger", "export", source, code=2).stderr
    assert source.read_bytes() == memo(1)


def test_a_check_names_what_is_lost_and_a_backup_puts_it_back(run, source, home, tmp_path):
    copy = copy_of(source)
    run("ledger", "backup", tmp_path / "backup")
    modes = [(tmp_path / "backup" / name).stat().st_mode for name in ("", "key", "ledger.sqlite")]
    assert list(map(stat.S_IMODE, modes)) == [0o700, 0o600, 0o600]
    assert "not empty" in run("ledger", "backup", tmp_path / "backup", code=2).stderr
    later = copy_of(source, "bob")
    run("ledger", "check")

    references_in(home)[0].write_bytes(b"rot")
    max((home / "store").glob("*/*"), key=lambda path: path.stat().st_size).unlink()
    for command in (["check"], ["backup", tmp_path / "second"]):
        errors = run("ledger", *command, code=1).stderr
        assert f"it belongs to page 1 of {source}" in errors
        assert "is missing; it belongs to release" in errors
    (home / "key").unlink()
    assert "2 files; the ledger stays" in run("ledger", "restore", tmp_path / "backup").stdout
    assert (named(copy), named(later)) == (["alice"], ["bob"])


@pytest.mark.slow
def test_an_installation_moves_to_shared_services_and_back(
    run, source, tmp_path, request, monkeypatch, home
):
    alice = copy_of(source)
    run("ledger", "backup", tmp_path / "local")
    request.getfixturevalue("s3")
    assert "lacks a key" in run("ledger", "restore", tmp_path / "local", code=2).stderr
    monkeypatch.setenv("SCREENNET_KEY", (home / "key").read_text())
    assert "and the ledger" in run("ledger", "restore", tmp_path / "local").stdout
    bob = copy_of(source, "bob")
    shared = listed(run)
    run("ledger", "backup", tmp_path / "shared")

    for name in ("KEY", "LEDGER", "STORE"):
        monkeypatch.delenv(f"SCREENNET_{name}")
    monkeypatch.setenv("SCREENNET_HOME", str(tmp_path / "new"))
    run("ledger", "restore", tmp_path / "shared")
    assert listed(run) == shared
    assert (named(alice), named(bob)) == (["alice"], ["bob"])


def test_lineage_is_listed_once_and_moves_with_the_installation(
    run, source, tmp_path, home, request, monkeypatch
):
    (later := tmp_path / "later.pdf").write_bytes(memo(2))
    copy_of(source, "Zoë"), copy_of(later, "bob")
    with closing(SqliteDatabase(home / "ledger.sqlite")) as database:
        found = [(1, 1, 600), (1, 1, 900), (None, 2, 600)]  # the first at two sizes
        Lineage(database).add(
            Reuse(digest_file(source), 1, copy, digest_file(later), page, side, side, None)
            for copy, page, side in found
        )
    listing = run("ledger", "lineage", "--json").stdout
    rows = [json.loads(line) for line in listing.splitlines()]
    assert [(row["recipient"], row["later_page"]) for row in rows] == [("Zoë", 1), (None, 2)]
    assert {(row["source"], row["later_source"]) for row in rows} == {(str(source), str(later))}

    run("ledger", "backup", tmp_path / "backup")
    request.getfixturevalue("s3")
    monkeypatch.setenv("SCREENNET_KEY", (home / "key").read_text())
    run("ledger", "restore", tmp_path / "backup")
    assert run("ledger", "lineage", "--json", "--document", later).stdout == listing


def test_a_restore_never_replaces_another_installation(run, source, home, tmp_path):
    copy_of(source)
    before = files_in(home), (home / "key").read_text(), listed(run)
    frozen = Path(__file__).parent / "frozen" / "format-1" / "home"
    assert "another installation" in run("ledger", "restore", frozen, code=2).stderr
    assert "not a backup" in run("ledger", "restore", tmp_path, code=2).stderr
    assert (files_in(home), (home / "key").read_text(), listed(run)) == before


def test_an_earlier_versions_home_restores_and_is_left_as_it_was(run):
    frozen = Path(__file__).parent / "frozen" / "format-1"
    before = digest_file(frozen / "home" / "ledger.sqlite")
    run("ledger", "restore", frozen / "home")
    assert named(frozen / "copy.jpg") == ["Zoë"]
    assert digest_file(frozen / "home" / "ledger.sqlite") == before


def test_copies_from_before_and_after_a_new_key_trace(run, source, home):
    alice, old = copy_of(source), (home / "key").read_text()
    run("ledger", "rotate-key")
    bob = copy_of(source, "bob")
    assert (home / "key").read_text().startswith(old)
    assert len({row["key_id"] for row in listed(run)}) == 2
    assert (named(alice), named(bob)) == (["alice"], ["bob"])


def test_a_key_from_the_environment_rotates_once_it_has_a_successor(run, source, monkeypatch):
    old = secrets.token_hex(32)
    monkeypatch.setenv("SCREENNET_KEY", old)
    copy_of(source)
    assert "add it after the old one" in run("ledger", "rotate-key", code=2).stderr
    monkeypatch.setenv("SCREENNET_KEY", f"{old} {secrets.token_hex(32)}")
    said = run("ledger", "rotate-key").stdout
    copy_of(source, "bob")
    assert [row["key_id"] in said for row in listed(run)] == [False, True]


@pytest.mark.parametrize("answer", ["n\n", ""])
def test_a_purge_asks_first(run, source, home, answer):
    copy_of(source)
    said = run("ledger", "purge", source, code=1, typed=answer).stdout
    assert "issued to 1 recipient, will become untraceable" in said
    assert len(references_in(home)) == 1


@pytest.mark.slow
def test_a_purge_keeps_the_record_and_pages_that_others_share(run, source, home, tmp_path):
    with pymupdf.open(stream=memo(1)) as longer, pymupdf.open(stream=memo(2)) as second:
        longer.insert_pdf(second)
        longer.save(tmp_path / "longer.pdf")
    kept, purged = copy_of(source), copy_of(tmp_path / "longer.pdf", "bob")
    run("ledger", "backup", tmp_path / "backup")
    run("ledger", "purge", tmp_path / "longer.pdf", typed="y\n")
    run("ledger", "restore", tmp_path / "backup")
    assert len(references_in(home)) == 1
    assert [row["is_traceable"] for row in listed(run)] == [True, False]
    assert (named(kept), named(purged)) == (["alice"], [])
    result = screennet.mark(tmp_path / "longer.pdf", to=["bob", "carol"], out=tmp_path / "out")
    assert "bob's copy was purged" in result.failures[0].error
    assert named(result.copies[0].path) == ["carol"]
    assert named(purged) == []  # by now it may have been marked for someone else


def test_a_purge_takes_the_version_that_the_file_now_holds(run, source):
    copy_of(source)
    first = digest_file(source)[:12]
    source.write_bytes(memo(2))
    assert f"earlier held {first}" in run("ledger", "purge", source, "--yes", code=2).stderr
    copy_of(source)
    run("ledger", "purge", source, "--yes")
    assert [row["is_traceable"] for row in listed(run)] == [True, False]


def test_a_purge_works_on_shared_services(s3, run, source):
    copy = copy_of(source)
    before = s3.store.names()
    run("ledger", "purge", source, "--yes")
    assert len(before) - len(s3.store.names()) == 4  # image, features, typesetting, kept work
    run("ledger", "check")
    assert screennet.trace(copy)[0].verdict == "no-match"


@pytest.mark.parametrize(("is_late", "reuses_work"), [(False, False), (True, False), (False, True)])
def test_a_purge_during_marking_leaves_no_untraceable_copy(
    run, source, tmp_path, home, monkeypatch, is_late, reuses_work
):
    """Only a run that has drawn the references again can put them back."""
    copy_of(source)
    if not reuses_work:
        shutil.rmtree(home / "store" / "kept")
    add = Catalogue.add

    def add_and_purge(*given):
        steps = [lambda: run("ledger", "purge", source, "--yes"), lambda: add(*given)]
        for step in steps[:: -1 if is_late else 1]:
            step()

    monkeypatch.setattr(Catalogue, "add", add_and_purge)
    result = screennet.mark(source, to="bob", out=tmp_path / "out")
    is_refused = is_late or reuses_work
    assert [named(copy.path) for copy in result.copies] == ([] if is_refused else [["bob"]])
    assert ["was purged while" in one.error for one in result.failures] == [True] * is_refused


def test_a_document_that_fails_leaves_no_reference(tmp_path, home):
    first, second = (Image.fromarray(page) for page in (scan(1, (420, 540)), scan(2, (420, 100))))
    first.save(tmp_path / "two.tif", save_all=True, append_images=[second])
    [failure] = screennet.mark(tmp_path / "two.tif", to="bob", out=tmp_path / "out").failures
    assert "page 2 is too small" in failure.error
    assert references_in(home) == []


def test_a_restore_fills_an_unused_ledger_and_never_passes_over_records(
    run, source, tmp_path, monkeypatch
):
    key = secrets.token_hex(32)
    monkeypatch.setenv("SCREENNET_KEY", key)
    for recipient in ("alice", "bob"):
        copy_of(source, recipient)
        run("ledger", "backup", tmp_path / recipient)
    monkeypatch.setenv("SCREENNET_HOME", str(tmp_path / "new"))
    run("init")
    monkeypatch.setenv("SCREENNET_KEY", f"{key} {secrets.token_hex(32)}")
    assert "is not in use" in run("ledger", "restore", tmp_path / "alice").stderr
    assert [row["recipient"] for row in listed(run)] == ["alice"]
    assert "lacks 1 of the backup's" in run("ledger", "restore", tmp_path / "bob", code=2).stderr
