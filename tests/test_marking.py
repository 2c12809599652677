"""A marking run: what it refuses, what it leaves alone, and what a rerun does."""

import os
import shutil
import sqlite3
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context

import cv2
import numpy as np
import pymupdf
import pytest
from PIL import Image

import screennet
from pages import copy_of, encoded, files_in, memo, named, read, save, scan, text_page
from screennet.camera import photograph
from screennet.index.features import describe_page
from screennet.index.page_index import PageIndex
from screennet.installation.opening import Access, open_installation
from screennet.marking import pages, prepared
from screennet.marks.canvas import canvases_for
from screennet.runtime.digests import digest_file
from screennet.settings import Settings
from screennet.storage import local
from screennet.tracing.locate.quick_search import may_show_a_page
from servers import query


def test_copies_mirror_the_source_folder_and_sources_are_untouched(small, tmp_path):
    nested = shutil.copy(small, save(read(small), small.parent / "1901" / "café menu.png"))
    (small.parent / ".DS_Store").write_bytes(b"litter")
    before = small.read_bytes(), small.stat().st_mtime_ns
    result = screennet.mark(small.parent, to=["alice", "bob"], out=tmp_path / "out")
    expected = [f"{r}/{n}" for r in ("alice", "bob") for n in ("1901/café menu.png", "letter.png")]
    assert files_in(tmp_path / "out") == expected
    assert sorted(copy.path for copy in result.copies) == [f"{tmp_path}/out/{n}" for n in expected]
    assert {copy.source for copy in result.copies} == {str(small), str(nested)}
    assert (small.read_bytes(), small.stat().st_mtime_ns) == before


def test_bad_documents_are_named_and_the_rest_are_marked(small, tmp_path):
    folder = small.parent
    (folder / "empty.png").touch()
    (folder / "book.djvu").write_bytes(b"AT&TFORM not supported")
    with (folder / "huge.tif").open("wb") as sparse:
        sparse.truncate(20 * 10**9 + 1)
    (folder / "gone.png").symlink_to(folder / "nowhere")
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.png")
    save(scan(2, (90, 400), letters=9), folder / "tiny.png")
    result = screennet.mark([folder, folder / "absent.pdf"], to="alice", out=tmp_path / "out")
    causes = {
        "absent.pdf": "No such file",
        "empty.png": "empty",
        "gone.png": "No such file",
        "loop": "link to a folder",
        "book.djvu": "unsupported format",
        "huge.tif": "over the limit of 20 GB",
        "pipe.png": "not a regular file",
        "tiny.png": "too small",
    }
    errors = {os.path.basename(failure.source): failure.error for failure in result.failures}
    assert errors.keys() == causes.keys()
    assert all(causes[name] in error and "\n" not in error for name, error in errors.items())
    assert files_in(tmp_path / "out") == ["alice/letter.png"]


def test_a_bug_of_ours_is_called_one_and_the_rest_are_marked(small, tmp_path, monkeypatch):
    tall = save(scan(2, (300, 400)), tmp_path / "tall.png")
    check_shape = pages.check_shape

    def faulty(page):
        return 1 / 0 if page.pixels.shape[:2] == read(tall).shape[:2] else check_shape(page)

    monkeypatch.setattr(pages, "check_shape", faulty)
    result = screennet.mark([tall, small], to="alice", out=tmp_path / "out")
    [failure] = result.failures
    assert (failure.source, failure.error.startswith("a bug in ScreenNet")) == (str(tall), True)
    assert files_in(tmp_path / "out") == [f"alice/{small.name}"]


def test_strays_in_a_folder_are_skipped_and_named(small, tmp_path, run):
    strays = [".DS_Store", "README", "Thumbs.db", "letter.XML", "notes.txt", "~$list.xlsx"]
    for name in strays:
        (small.parent / name).write_text("not a scan")
    small.rename(small.with_name("0001.001"))
    done = run("mark", small.parent, "--to=alice", "--out", tmp_path / "out")
    assert done.stdout == f"1 copy in {tmp_path}/out; 6 stray files skipped\n"
    assert done.stderr.splitlines() == [f"skipped: {small.parent / name}" for name in strays]
    result = screennet.mark(small.parent, to="alice", out=tmp_path / "out")
    assert [os.path.basename(name) for name in result.skipped] == strays
    named_outright = screennet.mark(small.parent / "notes.txt", to="alice", out=tmp_path / "out")
    assert "unsupported format" in named_outright.failures[0].error


def test_copies_are_the_same_on_any_number_of_cores(small, tmp_path, monkeypatch):
    (small.parent / "memo.pdf").write_bytes(memo(1))
    pages_ = [Image.fromarray(scan(seed, (420, 540), letters=12)) for seed in (2, 3, 4)]
    pages_[0].save(small.parent / "book.tif", save_all=True, append_images=pages_[1:])
    hashes = []
    for cores in ("6", "1"):
        monkeypatch.setenv("SCREENNET_CORES", cores)
        result = screennet.mark(small.parent, to=list("abc"), out=tmp_path / cores)
        hashes.append([copy.sha256 for copy in result.copies])
    assert hashes[0] == hashes[1]
    assert len(set(hashes[0])) == 9


def test_a_failure_on_a_later_page_leaves_no_copy_and_no_page_to_find(small, tmp_path):
    first, second = Image.open(small), Image.fromarray(scan(2, (90, 400), letters=9))
    first.save(tmp_path / "a.tif", save_all=True, append_images=[second])
    result = screennet.mark(tmp_path / "a.tif", to="alice", out=tmp_path / "out")
    assert result.failures[0].error.startswith("page 2 is too small")
    assert files_in(tmp_path / "out") == []
    assert screennet.trace(small)[0].verdict == "no-match"


def test_a_file_name_that_is_not_utf8_is_marked(small, tmp_path):
    small.rename(small.with_name(os.fsdecode(b"caf\xe9.png")))
    result = screennet.mark(small.parent, to="alice", out=tmp_path / "out")
    assert [os.path.basename(copy.source) for copy in result.copies] == ["caf\\xe9.png"]
    assert named(tmp_path / "out") == ["alice"]


def test_the_record_is_committed_before_a_byte_reaches_the_output(small, home, monkeypatch):
    out, seen = small.parent / "out", []

    def full_disk(whole, draft):
        rows = sqlite3.connect(home / "ledger.sqlite").execute("SELECT sha256 FROM publications")
        seen.append(rows.fetchall() == [(digest_file(whole),)] and files_in(out) == [])
        draft.write_bytes(b"half a copy")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(local, "copyfile", full_disk)
        result = screennet.mark(small, to="alice", out=out)
    assert seen == [True]
    assert "No space left" in result.failures[0].error
    assert (result.copies, files_in(out)) == ((), [])
    assert named(copy_of(small)) == ["alice"]


def test_a_rerun_makes_only_what_is_missing_and_keeps_the_first_recipe(small):
    alice, bob = copy_of(small, "alice"), copy_of(small, "bob")
    stamp, content = alice.stat().st_mtime_ns, bob.read_bytes()
    bob.unlink()
    result = screennet.mark(small, to=["alice", "bob"], out=alice.parents[1], strength=2)
    assert len(result.copies) == 2
    assert (alice.stat().st_mtime_ns, bob.read_bytes()) == (stamp, content)
    assert [warning.message for warning in result.warnings] == [
        "bob's copy was first made at strength 1, and stays so"
    ]


def test_a_changed_source_replaces_its_copy_and_the_old_copy_still_traces(small, tmp_path):
    old = shutil.copy(copy_of(small), tmp_path / "old.png")
    page = scan(2, (420, 540), letters=12)
    assert cv2.PSNR(read(copy_of(save(page, small))), page) > 42
    assert named(old) == ["alice"]


def test_a_source_that_changes_midway_is_not_published(small, tmp_path):
    def tamper(_name, done, _total):
        if done == 1:
            save(scan(2, (420, 540)), small)

    result = screennet.mark(small, to="alice", out=tmp_path / "out", progress=tamper)
    assert "changed while" in result.failures[0].error
    assert files_in(tmp_path / "out") == []


def test_page_work_is_done_once_for_all_recipients(small, tmp_path, monkeypatch):
    calls, shrunk = [], prepared.roughly_shrunk
    monkeypatch.setattr(prepared, "roughly_shrunk", lambda *x: calls.append(1) or shrunk(*x))
    assert len(screennet.mark(small, to=list("abcd"), out=tmp_path / "out").copies) == 4
    assert len(calls) == 1


@pytest.mark.parametrize("together", [True, False])
def test_two_sources_of_one_name_do_not_overwrite_each_other(small, tmp_path, together):
    other = save(scan(2, (420, 540), letters=12), tmp_path / "elsewhere" / small.name)
    if not together:
        screennet.mark(small, to="alice", out=tmp_path / "out")
    result = screennet.mark([small, other][not together :], to="alice", out=tmp_path / "out")
    [failure] = result.failures
    assert failure.source == str(other)
    assert f"alice's copy of {small}" in failure.error
    assert cv2.PSNR(read(tmp_path / "out" / "alice" / small.name), read(small)) > 42


def test_a_file_that_is_not_ours_is_never_overwritten(small, tmp_path):
    precious = save(scan(2, (200, 200)), tmp_path / "out" / "alice" / small.name)
    content = precious.read_bytes()
    result = screennet.mark(small, to="alice", out=tmp_path / "out")
    assert "already holds a file" in result.failures[0].error
    assert precious.read_bytes() == content


def test_two_recipients_whose_folders_are_one_do_not_overwrite_each_other(small):
    alice = copy_of(small, "alice")
    (alice.parents[1] / "bob").symlink_to("alice")
    result = screennet.mark(small, to="bob", out=alice.parents[1])
    assert "already holds alice's copy" in result.failures[0].error
    assert named(alice) == ["alice"]


def test_nor_do_they_when_they_are_published_at_once(small, tmp_path, monkeypatch):
    (tmp_path / "out" / "alice").mkdir(parents=True)
    (tmp_path / "out" / "bob").symlink_to("alice")
    monkeypatch.setenv("SCREENNET_CORES", "4")
    monkeypatch.setattr(local, "copyfile", lambda *paths: (time.sleep(0.3), shutil.copy(*paths)))
    result = screennet.mark(small, to=["alice", "bob"], out=tmp_path / "out")
    [copy], [failure] = result.copies, result.failures
    assert f"already holds {copy.recipient}'s copy" in failure.error
    assert digest_file(tmp_path / "out" / "alice" / small.name) == copy.sha256


def test_an_output_folder_inside_a_source_is_refused(small, tmp_path):
    folder = small.parent
    (tmp_path / "link").symlink_to(folder)
    for out in (folder, folder / "copies", tmp_path / "link" / "x", tmp_path / "y" / ".." / "in"):
        with pytest.raises(screennet.UsageError, match="inside the source"):
            screennet.mark(folder, to="alice", out=out)
    with pytest.raises(screennet.UsageError, match="inside the source"):
        screennet.mark(folder, to=folder.name, out=tmp_path)
    assert files_in(folder) == [small.name]


def test_an_output_folder_that_holds_the_key_is_refused(small, tmp_path):
    with pytest.raises(screennet.UsageError, match="where the key"):
        screennet.mark(small, to="alice", out=tmp_path / "out", home=tmp_path / "out" / "state")


def on_a_pdf_page(page, area=(60, 90, 520, 700)):
    with pymupdf.open() as document:
        document.new_page().insert_image(area, stream=encoded(page, "PNG"))
        return document.tobytes()


RESAVED = {
    "png": lambda page: encoded(page, "PNG", compress_level=9),
    "jpg": lambda page: encoded(page, "JPEG", quality=60),
    "grey.tif": lambda page: encoded(page[..., 1], "TIFF"),
    "small.jpg": lambda page: encoded(cv2.resize(page, None, fx=0.6, fy=0.6), "JPEG"),
    "cropped.png": lambda page: encoded(page[200:800, 100:], "PNG"),
    "corner.png": lambda page: encoded(page[100:500, 80:400], "PNG"),
    "squashed.png": lambda page: encoded(cv2.resize(page, None, fx=1, fy=0.6), "PNG"),
    "mirrored.png": lambda page: encoded(page[:, ::-1], "PNG"),
    "figure.pdf": lambda page: on_a_pdf_page(page, (60, 90, 260, 350)),
    "turned.png": lambda page: encoded(np.rot90(page), "PNG"),
    "pdf": on_a_pdf_page,
    "photo.jpg": photograph,
}
COMMONEST = {"jpg", "cropped.png", "pdf"}


@pytest.mark.parametrize(
    "ways", [COMMONEST, pytest.param(RESAVED.keys() - COMMONEST, marks=pytest.mark.slow)]
)
def test_our_own_copy_is_refused_however_it_was_saved(tmp_path, ways):
    source = save(text_page(1), tmp_path / "in" / "deed.png")
    copy, returned = copy_of(source, "alice"), tmp_path / "returned"
    returned.mkdir()
    shutil.copy(copy, returned / "same.png")
    for name in ways:
        (returned / f"again.{name}").write_bytes(RESAVED[name](read(copy)))
    result = screennet.mark(returned, to="bob", out=tmp_path / "second")
    assert (result.copies, len(result.failures)) == ((), len(ways) + 1)
    assert all(f"issued to alice; mark its original, {source}" in f.error for f in result.failures)


def test_two_copies_of_one_page_in_two_documents_are_both_named_when_averaged(small):
    sources = {"alice": small, "bob": save(read(small), small.with_suffix(".tif"))}
    mean = np.mean([read(copy_of(source, who)) for who, source in sources.items()], axis=0)
    assert named(save(np.rint(mean).astype(np.uint8), small.with_name("x.png"))) == ["alice", "bob"]


def test_a_resaved_original_is_not_taken_for_a_copy(small):
    copy_of(small, "alice")
    assert named(copy_of(save(read(small), small.with_suffix(".jpg")), "bob")) == ["bob"]


@pytest.mark.slow
def test_runs_that_start_together_share_one_key_and_one_copy(small, tmp_path, home):
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        options = {"to": ["alice", "bob"], "out": tmp_path / "out", "home": home}
        runs = [pool.submit(screennet.mark, small, **options) for _ in range(3)]
    assert [(len(run.result().copies), run.result().failures) for run in runs] == [(2, ())] * 3
    ledger = sqlite3.connect(home / "ledger.sqlite")
    assert ledger.execute("SELECT count(*) FROM publications").fetchone() == (2,)
    assert named(tmp_path / "out" / "bob") == ["bob"]


def test_a_later_recipient_reuses_the_features_unless_they_are_lost(small, home, monkeypatch):
    searches, describe = [], pages.describe_page
    monkeypatch.setattr(pages, "describe_page", lambda *a: searches.append(a) or describe(*a))
    copy_of(small, "alice")
    copy_of(small, "bob")
    assert len(searches) == 1
    [(address,)] = query(f"sqlite:///{home}/ledger.sqlite", "SELECT features FROM page_references")
    next(home.rglob(address)).unlink()
    assert named(copy_of(small, "carol")) == ["carol"]
    assert len(searches) == 2


def test_a_later_recipient_needs_no_reference_drawn_unless_it_is_lost(small, home, monkeypatch):
    copy_of(small, "alice")
    drawings, shrunk = [], prepared.shrunk
    monkeypatch.setattr(prepared, "shrunk", lambda *x: drawings.append(1) or shrunk(*x))
    copy_of(small, "bob")
    assert drawings == []
    [(address,)] = query(f"sqlite:///{home}/ledger.sqlite", "SELECT image FROM page_references")
    (stored := next(home.rglob(address))).unlink()
    copy_of(small, "carol")
    assert (drawings, digest_file(stored)) == ([1], address)


@pytest.mark.parametrize(("days_old", "later_pages"), [(1, 0), (0, 1)])
def test_an_object_older_than_the_first_copy_is_never_searched_for_copies(
    small, monkeypatch, days_old, later_pages
):
    copy_of(small)
    written_at = datetime.now(UTC) - timedelta(days=days_old)
    monkeypatch.setattr(local.LocalLocation, "written_at", lambda *_: written_at)
    copy_of(save(scan(2, (420, 540), letters=12), small.with_name("other.png")))
    with open_installation(Settings.read(), Access.EXISTING) as installation:
        first = installation.ledger.lineage.first_copy_of(digest_file(small))
        assert len(list(installation.ledger.catalogue.pages_since(first))) == later_pages


def test_a_document_that_is_marked_in_parts_is_not_traced_against_itself(small):
    copy_of(small)
    with open_installation(Settings.read(), Access.EXISTING) as installation:
        index, pixels = PageIndex.open(installation), read(small)
        features = describe_page(pixels, canvases_for(*pixels.shape[1::-1])[0])
        assert may_show_a_page(pixels, features, index, "another document")
        assert not may_show_a_page(pixels, features, index, digest_file(small))
