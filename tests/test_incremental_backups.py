"""Backups that share a prefix in S3. test_pipeline.py makes one through the DAG."""

import os
import secrets

import pytest

from bulk_runs import Runs, step, storage
from pages import files_in, memo, named
from screennet.errors import InstallationError, UsageError
from screennet.runtime.digests import digest
from screennet.runtime.progress import silent
from screennet.settings import Settings
from screennet.upkeep import incremental
from screennet.upkeep.backup import restore
from screennet.upkeep.purge import purge
from servers import Bucket


def back_up(url):
    return step(incremental.add_backup, storage().at(url))


@pytest.mark.slow
def test_each_backup_adds_what_is_new_and_any_can_be_restored_and_traces(s3, tmp_path, monkeypatch):
    monkeypatch.setattr(incremental, "PART_BYTES", 50_000)
    run, backups, key = Runs(s3), Bucket(s3.server, "backups"), os.environ["SCREENNET_KEY"]
    s3.docs.put("a.pdf", memo(1))
    s3.store.put("cases/note", b"old")
    run(["ann"])
    first = back_up(backups.url)
    assert (back_up(backups.url).files, first.lacking) == (0, 0)

    s3.docs.put("b.pdf", memo(2))
    s3.store.put("cases/note", b"new")
    run(["ann"])
    step(purge, digest(memo(1)))
    before = set(backups.names())
    latest = back_up(backups.url)
    added = [
        name
        for name in backups.names()
        if name.startswith(("store/", "index/")) and name not in before
    ]
    assert latest.files == len(added) + 1 < first.files
    assert sorted(backups.writes()) == sorted([*backups.names(), "store/cases/note"])
    assert not any("runs/" in x or key.encode() in backups.get(x) for x in backups.names())

    kept = [name for name in s3.store.names() if not name.startswith(incremental.PASSING)]
    for name in ("LEDGER", "STORE"):
        monkeypatch.delenv(f"SCREENNET_{name}")
    for backup, expected in ((first.ledger, [["ann"], []]), (backups.url, [[], ["ann"]])):
        monkeypatch.setenv("SCREENNET_HOME", str(home := tmp_path / secrets.token_hex(4)))
        assert restore(backup, Settings.read(), silent).with_ledger
        assert [named(f"{s3.out.url}/ann/{name}.pdf") for name in "ab"] == expected
    restored = [
        name for name in files_in(home / "store") if not name.startswith(incremental.PASSING)
    ]
    assert (restored, (home / "store/cases/note").read_bytes()) == (kept, b"new")

    monkeypatch.setenv("SCREENNET_HOME", str(tmp_path / "never made"))
    with pytest.raises(InstallationError, match="put all of its installation's"):
        restore(backups.url, Settings.read(key=secrets.token_hex(32)), silent)
    backups.put(latest.ledger.removeprefix(f"{backups.url}/").replace(".json", "/1.gz"), b"rot")
    with pytest.raises(InstallationError, match=r"1\.gz is missing or damaged"):
        restore(backups.url, Settings.read(), silent)
    assert not (tmp_path / "never made").exists()


def test_a_backup_takes_no_damaged_file_and_no_folder_that_is_in_use(s3):
    s3.docs.put("a.pdf", memo(1))
    Runs(s3)(["ann"])
    backups = Bucket(s3.server, "backups")
    back_up(f"{backups.url}/whole")
    address = next(iter(step(lambda x: x.ledger.history.reference_files())))
    s3.store.put(name := f"{address[:2]}/{address}", b"rot")
    assert [back_up(f"{backups.url}/{x}").lacking for x in ("whole", "late")] == [0, 1]
    assert digest(backups.get(f"whole/store/{name}")) == address

    backups.put("theirs/backup.json", b'{"first_key": "another"}')
    for url in (s3.out.url, f"{backups.url}/theirs"):
        with pytest.raises(UsageError, match="holds something other"):
            back_up(url)
    with pytest.raises(UsageError, match="inside the store"):
        back_up(f"{s3.store.url}/backups")
