"""Copies whose recipient, pairing or document was removed."""

import os
from pathlib import Path

import pytest

from bulk_runs import Runs, step, storage
from pages import files_in, memo, named
from screennet.errors import ServiceError, SourceChangedError, UsageError
from screennet.frontends.bulk import plan as planning
from screennet.frontends.bulk import removed
from screennet.frontends.bulk.manifest import write_manifest
from screennet.runtime.digests import digest
from screennet.storage.s3 import S3Location


@pytest.fixture
def run(s3):
    return Runs(s3)


def causes(run, entries):
    return {run.keys([entry])[0]: entry["cause"] for entry in entries}


@pytest.mark.slow
def test_removed_copies_are_listed_until_they_are_withdrawn_and_still_trace(s3, run, tmp_path):
    s3.docs.put("a.pdf", memo(1))
    s3.docs.put("b.pdf", memo(1))  # so a hash does not tell their copies apart
    s3.docs.put("c.pdf", memo(1))
    run(["ann", "Bo", "cy"])
    (leak := tmp_path / "leak.pdf").write_bytes(s3.out.get("cy/a.pdf"))
    s3.docs.delete("c.pdf")
    listing = {"recipients_file": s3.docs.put("l.csv", b"recipient,document\nann,*\nBo,a.pdf\n")}
    expected = dict.fromkeys(["ann/c.pdf", "Bo/c.pdf", "cy/c.pdf"], "document")
    expected |= {"Bo/b.pdf": "pairing", "cy/a.pdf": "recipient", "cy/b.pdf": "recipient"}
    for options in ({}, {"redo": "everything"}, {"withdraw": True, "dry_run": True}):
        manifest = run(None, **listing, **options)
        assert (causes(run, manifest["removed"]), manifest["withdrawn"]) == (expected, [])
        assert len(s3.out.names()) == 9

    first, second = (run(None, **listing, withdraw=True, max_copies=4) for _ in range(2))
    assert (first["removed_backlog"], second["removed_backlog"]) == (2, 0)
    assert causes(run, first["withdrawn"] + second["withdrawn"]) == expected
    assert s3.out.names() == ["Bo/a.pdf", "ann/a.pdf", "ann/b.pdf"]
    _, plan = run.plan(None, **listing, withdraw=True)
    assert (plan.work, plan.removed, named(leak)) == ([], 0, ["cy"])
    assert run.keys(run(["cy"])["copies"]) == ["cy/a.pdf", "cy/b.pdf"]
    assert s3.out.get("cy/a.pdf") == leak.read_bytes()


def test_only_the_ledgers_own_file_is_deleted_and_a_failure_fails_the_run(s3, run, monkeypatch):
    s3.docs.put("a.pdf", memo(1))
    run(["ann", "bo", "cy", "di"])
    claim = {"sha256": digest(s3.out.get("bo/a.pdf"))}
    s3.out.put("bo/a.pdf", b"annotated by a tool that keeps the metadata", Metadata=claim)
    s3.out.put("cy/notes.pdf", s3.out.get("cy/a.pdf"))
    s3.out.delete("di/a.pdf")
    name, plan = run.plan(["ann"], withdraw=True)

    def refused(*_):
        raise ServiceError("AccessDenied")

    with monkeypatch.context() as patch:
        patch.setattr(S3Location, "delete", refused)
        with pytest.raises(ServiceError):
            run.finish(name, plan)
    assert "cy/a.pdf" in run.keys(run.manifest(name)["removed"])
    assert "not withdrawn" in step(write_manifest, name).why_failed()
    manifest = run.finish(name, plan)
    assert (run.keys(manifest["withdrawn"]), manifest["removed"]) == (["cy/a.pdf", "di/a.pdf"], [])
    assert "bo/a.pdf was not deleted" in manifest["warnings"][0]["message"]
    assert s3.out.names() == ["ann/a.pdf", "bo/a.pdf", "cy/notes.pdf"]
    assert step(write_manifest, name).why_failed() is None


def test_nothing_is_withdrawn_on_a_doubtful_listing_or_list(s3, run, tmp_path):
    source, out = tmp_path / "in", tmp_path / "out"
    (source / "legal").mkdir(parents=True)
    for name in ("a.pdf", "legal/b.pdf"):
        (source / name).write_bytes(memo(1))
    places = {"source": str(source), "out": str(out)}
    run(["ann"], **places)

    def assert_refused(cause, recipients=("ann",), **options):
        with pytest.raises(UsageError, match=cause):
            run(recipients, **places, **options, withdraw=True)

    typo = s3.docs.put("list.csv", b"recipient,document\nann,a.pdf\nann,lgeal/\n")
    assert_refused("no document matches 'lgeal/'", None, recipients_file=typo)
    (source / "legal").rename(tmp_path / "elsewhere")
    (source / "legal").symlink_to(tmp_path / "elsewhere")
    assert_refused("legal: a link to a folder")
    assert run(["ann"], **places)["removed"] == []
    (source / "legal").unlink()
    (source / "a.pdf").rename(source / ".a.pdf")
    assert_refused("has no documents")
    assert run(["ann"], **places)["removed"] == []
    assert files_in(out) == ["ann/a.pdf", "ann/legal/b.pdf"]

    (source / ".a.pdf").rename(source / "a.pdf")
    run(None, **places, recipients_file=typo, withdraw=True)  # no slip explains a lost document
    assert files_in(out) == ["ann/a.pdf"]


def test_a_renamed_document_keeps_a_copy_even_where_both_names_are_one_file(s3, run, tmp_path):
    out = {"out": str(tmp_path / "out")}
    for name in ("A.pdf", "b.pdf"):
        s3.docs.put(name, memo(1))
    run(["ann"], **out)
    for old, new in (("A.pdf", "a.pdf"), ("b.pdf", "c.pdf")):
        s3.docs.delete(old)
        s3.docs.put(new, memo(1))
    if not (alias := tmp_path / "out/ann/a.pdf").exists():  # as on a disk that ignores case
        os.symlink("A.pdf", alias)
    manifest = run(["ann"], **out, withdraw=True)
    found = [[Path(x["path"]).name for x in manifest[kind]] for kind in ("copies", "withdrawn")]
    assert (found, alias.is_file()) == ([["a.pdf", "c.pdf"], ["b.pdf"]], True)


def test_a_copy_that_another_source_shares_is_put_back(s3, run):
    one, other = ({"source": f"{s3.docs.url}/{name}"} for name in ("one", "other"))
    for name in ("one", "other"):
        s3.docs.put(f"{name}/a.pdf", memo(1))
    run(**one), run(**other)
    assert run.keys(run(["ann"], **other, withdraw=True)["withdrawn"]) == ["bo/a.pdf"]
    run(**one)
    assert s3.out.names() == ["ann/a.pdf", "bo/a.pdf"]


def test_what_a_later_run_delivers_meanwhile_is_not_removed(s3, run, monkeypatch):
    s3.docs.put("a.pdf", memo(1))
    pin = planning.pin

    def overtaken(installation):
        monkeypatch.setattr(planning, "pin", pin)
        s3.docs.put("new.pdf", memo(2))
        run()
        return pin(installation)

    monkeypatch.setattr(planning, "pin", overtaken)
    assert run(["ann"], withdraw=True)["withdrawn"] == []
    assert len(s3.out.names()) == 4


def test_a_file_that_changes_after_it_was_checked_stays(s3, run, tmp_path, monkeypatch):
    s3.docs.put("a.pdf", memo(1))
    out, hashed = {"out": str(tmp_path / "out")}, removed.digest_file
    run(**out)

    def changed_afterwards(path):
        sha256 = hashed(path)
        path.write_bytes(b"bo's own")
        return sha256

    monkeypatch.setattr(removed, "digest_file", changed_afterwards)
    assert len(run(["ann"], **out, withdraw=True)["removed"]) == 1
    assert (tmp_path / "out/bo/a.pdf").read_bytes() == b"bo's own"


@pytest.mark.parametrize("s3", ["moto"], indirect=True)
def test_an_object_is_deleted_only_in_the_version_that_was_listed(s3):
    location = storage().at(s3.out.put("a", b"first"))
    first = location.file().version
    s3.out.put("a", b"second")
    with pytest.raises(SourceChangedError):
        location.delete(first)
    location.delete(location.file().version)
    assert s3.out.names() == []
