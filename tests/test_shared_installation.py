"""The command line's calls on S3, with the ledger at a URL."""

import os
import secrets
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from multiprocessing import get_context

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import screennet
from pages import files_in, letter, memo, named
from screennet.errors import ServiceError
from screennet.frontends.cli.installation import init
from screennet.installation.ledger.database import connect
from screennet.installation.ledger.schema import metadata
from screennet.marking import screening
from screennet.runtime.digests import digest
from screennet.storage import Storage
from servers import query
from stack.processes import free_port


def mark(s3, to="alice", source=None):
    return screennet.mark(source or s3.docs.url, to=to, out=s3.out.url)


def listed(url):
    return {source.relative: source.problem for source in Storage().at(url).files()}


def test_copies_go_from_s3_to_s3_and_trace_with_nothing_on_the_machine(s3, home, ledger_url):
    source = s3.docs.put("in/1901/café menu + 50%.png", letter(1))
    listing = s3.docs.put("in/readers.csv", "recipient\nZoë\nR/D\n".encode())
    result = screennet.mark(f"{s3.docs.url}/in/", recipients=listing, out=f"{s3.out.url}/to")
    keys = [f"to/{folder}/1901/café menu + 50%.png" for folder in ("R%2FD", "Zoë")]
    assert (s3.out.writes(), result.failures) == (keys, ())
    recorded = query(ledger_url, "SELECT path, sha256 FROM publications")
    assert sorted(recorded) == [(f"{s3.out.url}/{key}", digest(s3.out.get(key))) for key in keys]
    [verdict] = screennet.trace(f"{s3.out.url}/{keys[1]}", document=source)
    assert [(copy.id, copy.document) for copy in verdict.recipients] == [("Zoë", source)]
    assert not home.exists()
    key = os.environ["SCREENNET_KEY"].encode()
    assert all(key not in s3.store.get(name) for name in s3.store.names())


def test_a_prefix_is_a_folder_and_markers_are_not_documents(s3):
    for key in ("in/", "in/a/", "in/b_$folder$", "in/.DS_Store", "in/c/Thumbs.db"):
        s3.docs.put(key, b"")
    for key in ("in/a/x y.png", "in/e\u0301.png", "in-old/z.png", "inner.png"):
        s3.docs.put(key, b"content")
    for url in ("in", "in/"):
        assert listed(f"{s3.docs.url}/{url}") == {"a/x y.png": None, "e\u0301.png": None}
    assert listed(f"{s3.docs.url}/in/a/x y.png") == {"x y.png": None}
    assert listed(f"{s3.docs.url}/inn") == {}


@pytest.mark.parametrize("s3", ["moto"], indirect=True)
def test_keys_that_only_amazon_allows_stay_inside_the_output(s3, tmp_path):
    for key, content in {
        "in/d": b"",
        "in/d/e//a.png": letter(1),
        "in/../../b.png": letter(2),
    }.items():
        s3.docs.put(key, content)
    result = screennet.mark(f"{s3.docs.url}/in", to="alice", out=tmp_path / "a" / "out")
    assert files_in(tmp_path / "a") == ["out/alice/d/e/a.png"]
    assert ['".."' in failure.error for failure in result.failures] == [True]


def test_a_changed_source_replaces_its_copy_but_no_other_object_is_replaced(s3):
    s3.docs.put("a.png", letter(1))
    mark(s3)
    old = s3.out.get("alice/a.png")
    s3.docs.put("a.png", letter(2))
    s3.out.put("bob/a.png", b"precious")
    assert mark(s3).failures == ()
    assert "already holds a file" in mark(s3, "bob").failures[0].error
    assert s3.out.writes() == ["alice/a.png", "alice/a.png", "bob/a.png"]
    assert named(s3.docs.put("old.png", old)) == ["alice"]


def test_a_copy_that_another_tool_uploaded_is_recognised(s3, small, tmp_path):
    screennet.mark(small, to="alice", out=tmp_path / "out")
    s3.out.put("alice/letter.png", (tmp_path / "out/alice/letter.png").read_bytes())
    assert len(mark(s3, source=small).copies) == 1
    assert s3.out.writes() == ["alice/letter.png"]


def test_publishing_never_overwrites_what_appeared_meanwhile(s3, small):
    target, sha256 = Storage().at(f"{s3.out.url}/a.png"), digest(small.read_bytes())
    for _ in range(2):  # as when a reply is lost
        target.publish(small, sha256, replacing=None)
    seen = target.occupant()
    s3.out.put("a.png", b"precious")
    for replacing in (None, seen):
        with pytest.raises(ServiceError, match="PreconditionFailed"):
            target.publish(small, sha256, replacing)
    assert (s3.out.get("a.png"), len(s3.out.writes())) == (b"precious", 2)


@pytest.mark.parametrize(
    ("source", "out", "cause"),
    [
        ("{docs}", "{docs}/copies", "inside the source"),
        ("{docs}", "{store}", "where the key or the references"),
        ("{store}", "{out}", "where the key or the references"),
        ("{docs}", "s3://no-such-bucket", "no bucket no-such-bucket"),
        ("s3://no-such-bucket/a", "{out}", "no bucket no-such-bucket"),
        ("{docs}/absent", "{out}", "no files in"),
        ("s3://not a bucket", "{out}", "not a valid S3 location"),
        ("{docs}", "gs://copies", "give a file, a folder or s3://"),
        ("{docs}", "s3:/copies", "give a file, a folder or s3://"),
    ],
)
def test_wrong_locations_are_refused(s3, source, out, cause):
    urls = {name: getattr(s3, name).url for name in ("docs", "out", "store")}
    for bucket in (s3.docs, s3.store):
        bucket.put("a.png", b"content")
    with pytest.raises(screennet.UsageError, match=cause):
        screennet.mark(source.format(**urls), to="alice", out=out.format(**urls))


def test_a_ledger_store_or_key_that_does_not_belong_is_refused(s3, small, tmp_path, monkeypatch):
    mark(s3, source=small)
    before = s3.store.writes()
    for name, value, cause in (
        ("STORE", f"{s3.store.url}/other", "is not the store of the ledger"),
        ("STORE", str(tmp_path / "local"), "is not the store of the ledger"),
        ("LEDGER", f"sqlite:///{tmp_path}/other", "yet the store .* has files"),
        ("KEY", "ab" * 32, "not this ledger's key"),
        ("KEY", "", "is missing"),
    ):
        with monkeypatch.context() as patch:
            patch.setenv(f"SCREENNET_{name}", value)
            with pytest.raises(screennet.InstallationError, match=cause):
                mark(s3, "bob", small)
    assert (s3.store.writes(), s3.out.writes()) == (before, ["alice/letter.png"])


def test_a_shared_ledger_never_keeps_references_on_one_machine(postgres, s3, small, monkeypatch):
    monkeypatch.delenv("SCREENNET_STORE")
    with pytest.raises(screennet.UsageError, match="needs a shared store"):
        mark(s3, source=small)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://user:hunter2@127.0.0.1:{port}/ledger",
        "postgresql://user@127.0.0.1:{port}/ledger?password=hunter2",
        "postgresql://user:an@hunter2@127.0.0.1:{port}/ledger",
        "postgresql://user:hunter2/ledger",
        "mysql://user:hunter2@127.0.0.1/ledger",
    ],
)
def test_no_error_shows_the_ledgers_password(small, tmp_path, monkeypatch, url):
    monkeypatch.setenv("SCREENNET_LEDGER", url.format(port=free_port()))
    monkeypatch.setenv("SCREENNET_STORE", str(tmp_path / "store"))
    with pytest.raises(screennet.ScreenNetError, match="the ledger") as caught:
        screennet.trace(small)
    assert "hunter2" not in str(caught.value)


def test_a_shared_ledger_is_migrated_only_by_init(postgres, s3, ledger_url, small):
    with closing(connect(ledger_url)) as database:
        database.migrate("0001")
        with pytest.raises(screennet.InstallationError, match="migrate it with `screennet init`"):
            mark(s3, source=small)
        init()
        with database.reading() as connection:
            assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    assert len(mark(s3, source=small).copies) == 1


def test_a_new_key_marks_new_copies_and_the_old_one_stays_needed(
    s3, small, ledger_url, monkeypatch
):
    old, new = os.environ["SCREENNET_KEY"], secrets.token_hex(32)
    mark(s3, "alice", small)
    monkeypatch.setenv("SCREENNET_KEY", f"{old} {new}")
    mark(s3, "bob", small)
    init()
    mark(s3, ["alice", "carol"], small)
    alice, bob, carol = query(ledger_url, "SELECT key_id FROM copies ORDER BY id")
    assert alice == bob != carol
    assert s3.out.writes() == s3.out.names()
    assert [named(f"{s3.out.url}/{name}") for name in ("alice", "carol")] == [["alice"], ["carol"]]
    monkeypatch.setenv("SCREENNET_KEY", new)
    with pytest.raises(screennet.InstallationError, match="not this ledger's key"):
        mark(s3, "dave", small)


def test_a_home_that_is_given_is_the_whole_installation(s3, small, tmp_path):
    screennet.mark(small, to="alice", out=tmp_path / "out", home=tmp_path / "own")
    assert named(tmp_path / "out", home=tmp_path / "own") == ["alice"]
    assert s3.store.names() == []


@pytest.mark.slow
def test_machines_that_start_together_publish_each_copy_once(s3, ledger_url):
    for n in range(2):
        s3.docs.put(f"{n}.png", letter(n))
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        runs = [
            pool.submit(screennet.mark, s3.docs.url, to=["a", "b"], out=s3.out.url)
            for _ in range(3)
        ]
    assert [(len(run.result().copies), run.result().failures) for run in runs] == [(4, ())] * 3
    assert s3.out.writes() == ["a/0.png", "a/1.png", "b/0.png", "b/1.png"]
    assert query(ledger_url, "SELECT count(*) FROM publications") == [(4,)]


def test_an_object_older_than_every_copy_is_not_searched_for_one(s3, monkeypatch):
    searched = []
    monkeypatch.setattr(screening, "may_show_a_page", lambda *_: searched.append(True))
    screennet.mark(s3.docs.put("a.png", letter(1)), to="alice", out=s3.out.url)
    screennet.mark(s3.docs.put("b.png", letter(2)), to="alice", out=s3.out.url)
    assert len(searched) == 1
    later = f"UPDATE copies SET created_at = '{datetime.now(UTC).year + 2}-01-01 00:00:00'"
    query(os.environ["SCREENNET_LEDGER"], later)
    assert screennet.mark(s3.docs.put("c.png", letter(3)), to="alice", out=s3.out.url).copies
    assert len(searched) == 1


@pytest.mark.slow
def test_many_cores_share_the_ledgers_connections(s3, monkeypatch):
    monkeypatch.setenv("SCREENNET_CORES", "32")
    for seed in range(16):
        s3.docs.put(f"{seed}.pdf", memo(seed))
    result = mark(s3, ["alice", "bob"])
    assert (len(result.copies), result.failures, len(s3.out.writes())) == (32, (), 32)
