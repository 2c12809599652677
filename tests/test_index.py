"""The page index, with segments made small enough for a few pages to fill three tiers."""

import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import pytest

import screennet
from pages import memo, named, read, scan
from screennet.camera import photograph
from screennet.index import segment
from screennet.index import segment_store as segment_store
from screennet.index.features import Features, describe
from screennet.index.page_index import PageIndex
from screennet.index.segment import Segment
from screennet.installation.opening import Access, open_installation
from screennet.marking.screening import OwnCopies
from screennet.runtime.digests import digest
from screennet.settings import Settings


@pytest.fixture(autouse=True)
def small_segments(monkeypatch, tmp_path):
    monkeypatch.setattr(segment_store, "SIZES", (2, 4, 8))
    monkeypatch.setattr(segment, "EXHAUSTIVE_UP_TO", 2000)
    monkeypatch.setenv("SCREENNET_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def mark(tmp_path, monkeypatch):
    # The search for returned copies opens the index too, and would add to what these tests count.
    monkeypatch.setattr(OwnCopies, "screen_page", lambda *given: None)

    def mark_memos(seeds):
        sources = [tmp_path / f"{seed}.pdf" for seed in seeds]
        for seed, source in zip(seeds, sources, strict=True):
            source.write_bytes(memo(seed))
        result = screennet.mark(sources, to="alice", out=tmp_path / "out", style="none")
        assert (result.failures, result.warnings) == ((), ())

    return mark_memos


def segments():
    with open_installation(Settings.read(), Access.EXISTING) as installation:
        return installation.ledger.catalogue.segments()


def test_the_index_grows_by_new_pages_alone_and_is_shared(s3, mark, tmp_path, monkeypatch):
    mark(range(5))
    first = segments()
    assert sorted(first) == [(1, 2), (1, 4), (3, 4)]
    loaded, load = [], segment_store.load_features
    monkeypatch.setattr(
        segment_store, "load_features", lambda *given: loaded.append(1) or load(*given)
    )
    mark(range(5, 9))
    assert len(loaded) == 4
    assert segments().items() > first.items()

    monkeypatch.setenv("SCREENNET_CACHE", str(tmp_path / "another machine"))
    loaded.clear()
    assert named(tmp_path / "out" / "alice" / "2.pdf") == ["alice"]
    assert len(loaded) == 1  # the page that no segment holds yet
    cached = [path.name for path in (tmp_path / "another machine").glob("index/*/*")]
    assert cached == [segments()[1, 8]]

    with open_installation(Settings.read(), Access.EXISTING) as installation:
        assert [len(PageIndex.open(installation, last)) for last in (0, 3, 7, 9)] == [0, 3, 7, 9]
        index = PageIndex.open(installation)
        for entry in index.everything():
            assert index.shortlist(entry.features, 1) == [entry]


def test_the_number_of_threads_changes_no_verdict(mark, tmp_path):
    mark(range(3))
    (photo := tmp_path / "photo.jpg").write_bytes(photograph(read(tmp_path / "out/alice/1.pdf")))
    usual, verdicts = cv2.getNumThreads(), []
    try:
        for threads in (1, 3):
            cv2.setNumThreads(threads)
            verdicts += screennet.trace(photo)
    finally:
        cv2.setNumThreads(usual)
    alone, shared = ([(copy.id, copy.score) for copy in v.recipients] for v in verdicts)
    assert shared == alone
    assert [name for name, _ in shared] == ["alice"]


def test_a_lost_segment_is_an_error_until_a_check_makes_it_again(mark, home, tmp_path, run):
    mark(range(2))
    next(home.rglob(segments()[1, 2])).write_bytes(b"")
    with pytest.raises(screennet.InstallationError, match="screennet ledger check"):
        screennet.trace(tmp_path / "out" / "alice" / "0.pdf")
    assert "Made 1 file of the page index again" in run("ledger", "check").stdout
    assert named(tmp_path / "out" / "alice" / "0.pdf") == ["alice"]


def test_a_purge_takes_its_pages_out_of_the_segments(mark, home, tmp_path, run):
    mark(range(4))
    before = segments()
    run("ledger", "purge", tmp_path / "0.pdf", "--yes")
    after = segments()
    assert {which for which in before if before[which] != after[which]} == {(1, 2), (1, 4)}
    assert not [*home.rglob(before[1, 2]), *home.rglob(before[1, 4])]
    assert named(tmp_path / "out" / "alice" / "1.pdf") == ["alice"]


def test_threads_can_read_features_and_segments_while_garbage_is_collected(tmp_path):
    features = describe(scan(1, (300, 400)), 10**5, 0.75, 50)
    content, path = features.to_bytes(), tmp_path / "segment"
    path.write_bytes(Segment.of({1: (features, 12)}).to_bytes())

    def read(number):
        return len(Features.from_bytes(content) if number % 2 else Segment.open(path).signatures)

    thresholds = gc.get_threshold()
    # Let another thread run in the middle of parsing a header, as any finaliser may.
    gc.callbacks.append(lambda *_: sys._getframe(1).f_code.co_name == "parse" and time.sleep(1e-4))
    gc.set_threshold(1, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(read, range(200))) == {50}
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.pop()


@pytest.mark.slow
def test_a_process_that_stays_reads_only_new_pages_and_forgets_purged_ones(mark, monkeypatch, run):
    monkeypatch.setattr(segment_store, "SIZES", (128, 1024, 8192))
    monkeypatch.setattr(segment_store, "MOST_PARTS", 2)
    mark([0, 1])
    loaded, load = [], segment_store.load_features
    monkeypatch.setattr(
        segment_store, "load_features", lambda *given: loaded.append(1) or load(*given)
    )
    with open_installation(Settings.read(), Access.EXISTING) as installation:
        for seed in (2, 3):
            assert (len(PageIndex.open(installation)), len(loaded)) == (seed, seed)
            mark([seed])
        assert (len(PageIndex.open(installation)), len(installation.recent)) == (4, 3)
        segment_store.update_index(installation)
        assert len(installation.recent) == 1
        run("ledger", "purge", digest(memo(1)), "--yes")
        assert len(PageIndex.open(installation)) == 3
