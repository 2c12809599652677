import shutil
import sqlite3
import stat
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import screennet
from pages import copy_of, named, read, save
from screennet.engines.release import SHIPPED, Release, seal
from screennet.index.features import describe_page
from screennet.index.page_index import CLEAR_SUPPORT, PROBES, PageIndex
from screennet.installation.cases.store import CaseStore
from screennet.installation.ledger.database import SqliteDatabase
from screennet.installation.ledger.schema import metadata
from screennet.installation.opening import Access, open_installation
from screennet.marks.canvas import canvases_for
from screennet.settings import Settings

FROZEN = Path(__file__).parent / "frozen"


def test_the_key_and_ledger_are_for_their_owner_alone(small, home):
    home.mkdir(mode=0o755)
    copy = copy_of(small)
    modes = [
        stat.S_IMODE((home / name).stat().st_mode) for name in ("key", "ledger.sqlite", "store")
    ]
    assert modes == [0o600, 0o600, 0o700]
    text = (home / "key").read_text().strip()
    for path in (copy, home / "ledger.sqlite"):
        assert text.encode() not in path.read_bytes()
        assert bytes.fromhex(text) not in path.read_bytes()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("key", None, "key .* is missing"),
        ("key", "ab" * 32, "not this ledger's key"),
        ("key", "not a key", "key .* is damaged"),
        ("ledger.sqlite", None, "ledger .* is missing"),
        ("ledger.sqlite", "", "ledger .* is missing or empty"),
        ("ledger.sqlite", "not a database" * 99, "not a database"),
    ],
)
def test_a_lost_key_or_ledger_is_an_error_and_is_not_replaced(small, home, name, content, cause):
    copy, path = copy_of(small), home / name
    path.unlink() if content is None else path.write_text(content)
    with pytest.raises(screennet.InstallationError, match=cause):
        screennet.trace(copy)
    with pytest.raises(screennet.InstallationError, match=cause):
        copy_of(small, "bob")
    assert (path.read_text() if path.exists() else None) == content


def test_a_key_restored_by_a_windows_editor_works(small, home):
    copy = copy_of(small)
    (home / "key").write_bytes(f"\ufeff{(home / 'key').read_text().strip().upper()}\r\n".encode())
    assert named(copy) == ["alice"]


def test_tracing_without_a_ledger_is_an_error_and_makes_none(small, home):
    with pytest.raises(screennet.InstallationError, match="no ledger"):
        screennet.trace(small)
    assert not home.exists()


def test_a_damaged_reference_is_an_error_not_a_miss(small, home):
    copy = copy_of(small)
    [address] = sqlite3.connect(home / "ledger.sqlite").execute("SELECT image FROM page_references")
    next(home.rglob(address[0])).write_bytes(b"rot")
    [verdict] = screennet.trace(copy)
    assert verdict.verdict == "error"
    assert "is damaged" in verdict.error


def test_the_migrations_build_the_schema(tmp_path):
    SqliteDatabase(tmp_path / "ledger").migrate()
    with sa.create_engine(f"sqlite:///{tmp_path}/ledger").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_ledger_from_a_later_version_is_refused(small, home):
    copy = copy_of(small)
    with sqlite3.connect(home / "ledger.sqlite") as ledger:
        ledger.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(screennet.InstallationError, match="newer ScreenNet"):
        screennet.trace(copy)


def test_copies_of_two_releases_trace_after_one_has_left_the_disk(small, tmp_path, monkeypatch):
    other = shutil.copytree(SHIPPED, tmp_path / "other", ignore=lambda *_: ["release.json"])
    (other / "note").write_text("this makes it another release")
    seal(other, 100)
    with monkeypatch.context() as patch:
        patch.setenv("SCREENNET_RELEASE", str(other))
        alice = copy_of(small, "alice")
    shutil.rmtree(other)
    bob = copy_of(small, "bob")
    assert (named(alice), named(bob)) == (["alice"], ["bob"])


def test_a_damaged_release_is_refused(tmp_path):
    damaged = shutil.copytree(SHIPPED, tmp_path / "release")
    (damaged / "decoder.onnx").write_bytes(b"rot")
    with pytest.raises(screennet.InstallationError, match="does not match"):
        Release.open(damaged)


def test_the_shipped_release_is_under_15_mb():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 15_000_000


@pytest.mark.parametrize(
    "version",
    [
        "format-1",
        pytest.param("format-2", marks=pytest.mark.slow),
        pytest.param("format-3", marks=pytest.mark.slow),
        "format-4",
    ],
)
def test_what_an_earlier_version_stored_still_traces_and_marks(version, tmp_path, home):
    shutil.copytree(FROZEN / version / "home", home)
    assert named(FROZEN / version / "copy.jpg") == ["Zoë"]
    source = Path(shutil.copy(FROZEN / version / "source.jpg", tmp_path))
    result = screennet.mark(source, to=["Zoë", "newcomer"], out=tmp_path / "out")
    assert named(tmp_path / "out" / "newcomer" / "source.jpg") == ["newcomer"]
    assert len(result.copies) + len(result.failures) == 2
    assert all("first made in the style tone-curve" in failure.error for failure in result.failures)


def test_a_frozen_copys_ink_mark_still_traces(tmp_path, home):
    shutil.copytree(FROZEN / "format-3" / "home", home)
    bitonal = read(FROZEN / "format-3" / "copy.jpg")[..., 1] > 150
    assert named(save(bitonal, tmp_path / "bitonal.png")) == ["Zoë"]


def test_a_frozen_lineage_still_spares_the_first_holder(home):
    shutil.copytree(FROZEN / "format-4" / "home" / "store", home / "store")  # the release
    shutil.copytree(FROZEN / "format-5" / "home", home, dirs_exist_ok=True)
    assert named(FROZEN / "format-5" / "copy.jpg") == ["Zoë"]
    [verdict] = screennet.trace(FROZEN / "format-5" / "later-copy.jpg")
    assert (verdict.recipients, verdict.step) == ((), "lineage")


def test_a_frozen_typeset_copy_still_traces_and_is_made_again(tmp_path, home):
    shutil.copytree(FROZEN / "format-4" / "home" / "store", home / "store")  # the release
    shutil.copytree(FROZEN / "format-6" / "home", home, dirs_exist_ok=True)
    issued = read(FROZEN / "format-6" / "copy.pdf")
    assert named(save(issued, tmp_path / "leak.png")) == ["Zoë"]
    source = Path(shutil.copy(FROZEN / "format-6" / "source.pdf", tmp_path))
    assert (read(copy_of(source, "Zoë")) == issued).all()


def test_a_frozen_delivery_keeps_its_caller(run, home):
    shutil.copytree(FROZEN / "format-4" / "home", home)
    assert run("ledger", "list").stdout.endswith("pages 1  through dms, reference download 7\n")


def test_a_frozen_notice_trace_and_case_are_as_they_were(run, tmp_path, home):
    shutil.copytree(FROZEN / "format-4" / "home" / "store", home / "store")  # the release
    shutil.copytree(FROZEN / "format-7" / "home", home, dirs_exist_ok=True)
    assert run("ledger", "traces").stdout.endswith("leak.jpg: identified, Zoë  (case Case 7)\n")
    with open_installation(Settings.read(), Access.EXISTING) as installation:
        [case] = CaseStore(installation).newest_first()
    assert (case.name, case.recipients) == ("Case 7", ["Zoë"])
    assert named(FROZEN / "format-7" / "copy.jpg") == ["Zoë"]
    source = Path(shutil.copy(FROZEN / "format-7" / "source.jpg", tmp_path))
    again = read(copy_of(source, "Zoë", notice="Private")).astype(int)
    assert abs(again - read(FROZEN / "format-7" / "copy.jpg")).max() < 30


def test_a_frozen_segment_of_the_index_still_finds_its_page(home):
    shutil.copytree(FROZEN / "format-4" / "home" / "store", home / "store")  # the release
    shutil.copytree(FROZEN / "format-8" / "home", home, dirs_exist_ok=True)
    assert named(FROZEN / "format-8" / "copy.jpg") == ["Zoë"]
    with open_installation(Settings.read(), Access.EXISTING) as installation:
        pixels = read(FROZEN / "format-8" / "copy.jpg")
        features = describe_page(pixels, canvases_for(*pixels.shape[1::-1])[0])
        # By its postings alone, since so small an index is otherwise searched in full.
        votes = PageIndex.open(installation).votes(features, PROBES)
    assert votes.supports.max(initial=0) >= CLEAR_SUPPORT
