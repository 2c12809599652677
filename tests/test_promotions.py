"""Which release is current, and which ones reach the model server."""

import os
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from pages import copy_of, named
from releases import another_release
from screennet.engines.release import SHIPPED, Release
from screennet.errors import UsageError
from screennet.frontends.cli import app
from screennet.installation import promotions
from screennet.learning.model_server.versions import RELEASE_FILE
from servers import query


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def held(folder):
    return {path.name: (path / RELEASE_FILE).read_text() for path in folder.iterdir()}


def releases_of_copies(url):
    return [release for (release,) in query(url, "SELECT release FROM copies ORDER BY id")]


def test_promoting_and_going_back(small, tmp_path, home):
    shipped, new = Release.open(SHIPPED).id, another_release(tmp_path / "new").id
    alice = copy_of(small, "alice")
    assert "as version 2" in run("release", "promote", tmp_path / "new")
    bob = copy_of(small, "bob")
    assert "as version 3" in run("release", "promote", shipped[:12])
    assert "as version 3" in run("release", "promote", shipped[:12])
    copy_of(small, "carol")
    assert releases_of_copies(f"sqlite:///{home}/ledger.sqlite") == [shipped, new, shipped]
    assert (named(alice), named(bob)) == (["alice"], ["bob"])
    last = run("release", "list").splitlines()[-1].split()
    assert (last[0], last[1], last[-1]) == ("3", shipped[:12], "current")
    with pytest.raises(UsageError, match="neither a folder nor"):
        run("release", "promote", "absent")


def test_each_rollback_goes_one_release_further_back(tmp_path):
    ids = [Release.open(SHIPPED).id, *(another_release(tmp_path / name).id for name in "ab")]
    for name in "ab":
        run("release", "promote", tmp_path / name)
    assert run("release", "rollback") == f"Release {ids[1][:12]} is current, as version 4\n"
    assert run("release", "rollback") == f"Release {ids[0][:12]} is current, as version 5\n"
    with pytest.raises(UsageError, match="is this installation's first"):
        run("release", "rollback")


def test_the_server_gets_the_current_previous_and_in_use_releases_and_no_key(
    tmp_path, home, monkeypatch
):
    ids, folder = {"1": Release.open(SHIPPED).id}, tmp_path / "models"
    for version in ("2", "3"):
        ids[version] = another_release(tmp_path / version).id
        run("release", "promote", tmp_path / version)
    run("release", "sync", folder)
    assert held(folder) == ids
    assert all(os.stat(path).st_mode & 0o004 for path in folder.rglob("*"))  # for its own user
    monkeypatch.setattr(promotions, "LONGEST_RUN", timedelta(0))
    assert run("release", "sync", folder) == ""
    monkeypatch.setattr(promotions, "LOAD_TIME", timedelta(0))
    assert run("release", "sync", folder) == "removed version 1\n"
    assert held(folder) == {"2": ids["2"], "3": ids["3"]}
    assert not (home / "key").exists()


def test_sync_leaves_alone_a_folder_that_is_not_its_own(tmp_path):
    (tmp_path / "2024").mkdir()
    with pytest.raises(UsageError, match="not from this installation"):
        run("release", "sync", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["2024"]


def test_a_new_shipped_release_is_used_unless_one_was_chosen(small, tmp_path, home, monkeypatch):
    first = Release.open(SHIPPED).id
    second, chosen, _ = (another_release(tmp_path / name).id for name in "abc")
    copy_of(small, "alice")
    monkeypatch.setattr(promotions, "SHIPPED", tmp_path / "a")
    copy_of(small, "bob")
    run("release", "promote", tmp_path / "b")
    monkeypatch.setattr(promotions, "SHIPPED", tmp_path / "c")
    copy_of(small, "carol")
    assert releases_of_copies(f"sqlite:///{home}/ledger.sqlite") == [first, second, chosen]


def test_a_shared_installation_takes_a_new_shipped_release_only_at_init(
    postgres, s3, ledger_url, small, tmp_path, monkeypatch
):
    first, second = Release.open(SHIPPED).id, another_release(tmp_path / "new").id
    copy_of(small, "alice")
    monkeypatch.setattr(promotions, "SHIPPED", tmp_path / "new")
    copy_of(small, "bob")
    run("init")
    copy_of(small, "carol")
    assert releases_of_copies(ledger_url) == [first, first, second]
