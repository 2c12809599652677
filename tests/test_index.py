"""The page index, with segments made small enough for a few pages to fill three tiers."""

import gc
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest

import screennet
from pages import memo, named, read, save, scan, text_page
from screennet.camera import photograph
from screennet.index import page_index, segment_store
from screennet.index.codebook import Codes
from screennet.index.features import Features, describe, describe_page
from screennet.index.page_index import PageIndex
from screennet.index.postings import CHECK_SHIFT, Summary
from screennet.index.segment import Segment
from screennet.index.voting import votes_for
from screennet.installation.ledger.database import SqliteDatabase
from screennet.installation.opening import Access, open_installation
from screennet.installation.private_store import PrivateStore
from screennet.marking.screening import OwnCopies
from screennet.marks.canvas import Canvas
from screennet.runtime.digests import digest
from screennet.settings import Settings
from screennet.storage import LocalLocation


@pytest.fixture(autouse=True)
def small_segments(monkeypatch, tmp_path):
    monkeypatch.setattr(segment_store, "SIZES", (8, 4, 2))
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
        listed = installation.ledger.catalogue.segments()
        return {(span.first, span.last): address for span, address in listed.items()}


def indexed():
    with open_installation(Settings.read(), Access.EXISTING) as installation:
        return [n for one in PageIndex.open(installation).segments for n in one.entries.tolist()]


@pytest.fixture
def summarised(monkeypatch):
    """Grows by one for each reference that is read to be indexed."""
    calls, summary_of = [], segment_store.summary_of
    monkeypatch.setattr(
        segment_store, "summary_of", lambda *given: calls.append(1) or summary_of(*given)
    )
    return calls


def summary(page):
    features = describe_page(page, Canvas(3, 4)).only(slice(1560))
    return Summary.of(features, page[..., 1], Canvas(3, 4), page.shape[1] / page.shape[0])


def random_summary(rng, keys=2**20):
    postings, layout = np.split(rng.bit_generator.random_raw(420 + 64), [420])
    return Summary(np.array([600, 800]), layout, rng.integers(keys, size=420), postings, None)


@pytest.mark.slow
def test_the_index_grows_by_new_pages_alone_and_is_shared(
    s3, mark, tmp_path, monkeypatch, summarised
):
    mark(range(5))
    first = segments()
    assert sorted(first) == [(1, 4), (5, 5)]
    mark(range(5, 9))
    assert (sorted(segments()), len(summarised)) == ([(1, 8), (9, 9)], 9)

    monkeypatch.setenv("SCREENNET_CACHE", str(tmp_path / "another machine"))
    assert named(tmp_path / "out" / "alice" / "2.pdf") == ["alice"]
    assert len(summarised) == 9
    cached = {path.name for path in (tmp_path / "another machine").glob("index/*/*")}
    assert cached == set(segments().values())

    with open_installation(Settings.read(), Access.EXISTING) as installation:
        assert not any(map(installation.store.has, first.values()))
        assert [len(PageIndex.open(installation, last)) for last in (0, 3, 7, 9)] == [0, 3, 7, 9]
        whole, early = PageIndex.open(installation), PageIndex.open(installation, 3)
        for entry in whole.everything()[2:4]:
            view = describe_page(entry.image(), entry.reference.canvas)
            assert whole.shortlist(view, 1) == [entry]
            assert (entry.number in early.votes(view, 1).entries) == (entry.number <= 3)


def test_a_page_takes_under_4_kb():
    page = summary(text_page(1))
    assert len(page.keys) == 420
    assert len(Segment.of(dict.fromkeys(range(128), page)).to_bytes()) < 128 * 4000


def test_merging_keeps_just_the_wanted_entries_and_all_their_postings():
    rng = np.random.default_rng(0)
    pages = {number: random_summary(rng) for number in range(1, 41)}
    parts = [Segment.of({n: pages[n] for n in some}) for some in (range(1, 34), [40], [35, 34], [])]
    wanted = [2, 3, 17, 33, 35, 40]
    merged = Segment.merged(parts, wanted)
    assert (merged.entries.tolist(), len(merged.postings)) == (wanted, 420 * len(wanted))
    assert np.array_equal(merged.layouts, [pages[number].layout for number in wanted])
    for number in (1, 17, 40):
        hits = merged.hits(
            Codes(pages[number].keys[:, None], pages[number].postings >> CHECK_SHIFT)
        )
        assert merged.entries[hits.owners].tolist() == [number] * 420 * (number in wanted)


def test_a_key_that_every_page_has_does_not_make_a_look_up_longer():
    page = random_summary(np.random.default_rng(0), keys=1)
    page.postings[:] = 0
    crowded = Segment.of(dict.fromkeys(range(100), page))
    assert 0 < len(crowded.hits(Codes(np.zeros((1, 1), int), np.zeros(1, int))).owners) <= 64


def test_a_quarter_of_a_page_is_voted_for_however_it_is_turned_mirrored_or_inverted():
    pages = [text_page(seed) for seed in range(4)]
    segment = Segment.of(dict(enumerate(map(summary, pages))))
    part = pages[2][300:850, 200:625]

    def view(image):
        return describe(np.ascontiguousarray(image), 150_000, image.shape[1] / len(image), 2000)

    ways = view(np.rot90(part)), view(part[:, ::-1]).mirrored(), view(255 - part).negative()
    for votes in (votes_for(one, [segment], page_index.PROBES) for one in ways):
        assert votes.entries[0] == 2
        assert votes.supports[0] > page_index.CLEAR_SUPPORT > votes.supports[1:].max(initial=0)


def test_a_blank_page_is_marked_before_and_after_another_page(tmp_path):
    blank = np.full((600, 450, 3), 255, np.uint8)
    for number, page in enumerate((blank, text_page(1, (450, 600)), blank[:, :400])):
        source = save(page, tmp_path / f"{number}.png")
        assert screennet.mark(source, to="alice", out=tmp_path / "out").failures == ()
    assert indexed() == [1, 2, 3]


def test_twins_are_found_in_a_segment_too_large_to_compare_in_full(mark, tmp_path, monkeypatch):
    page = text_page(1)
    signed = cv2.putText(page.copy(), "Ann", (300, 1075), 0, 1, (0, 0, 0), 2)
    sources = [save(x, tmp_path / f"{n}.png") for n, x in enumerate((page, text_page(2), signed))]
    for source in sources:
        screennet.mark(source, to="alice", out=tmp_path / "out")
    monkeypatch.setattr(page_index, "ALL_COMPARED_UP_TO", 0)
    with open_installation(Settings.read(), Access.EXISTING) as installation:
        index = PageIndex.open(installation)
        first, other, twin = index.everything()
        assert [index.twins(one) for one in (first, other, twin)] == [[twin], [], [first]]


@pytest.mark.slow
def test_an_earlier_index_is_done_without_until_init_replaces_it(home, tmp_path, run, monkeypatch):
    frozen = Path(__file__).parent / "frozen" / "format-4"
    shutil.copytree(frozen / "home", home, dirs_exist_ok=True)
    earlier = PrivateStore(LocalLocation(home / "store")).put(b"a segment in the earlier format")
    database = SqliteDatabase(home / "ledger.sqlite")
    with database.writing() as connection:
        connection.exec_driver_sql(f"INSERT INTO index_segments VALUES (1, 1, '{earlier}')")
    database.close()
    files = set((home / "store").rglob("*"))
    [recipient] = named(frozen / "copy.jpg")
    assert set((home / "store").rglob("*")) == files

    monkeypatch.setattr(segment_store, "MOST_UNINDEXED", 0)
    with pytest.raises(screennet.InstallationError, match="`screennet init` indexes them"):
        screennet.trace(frozen / "copy.jpg")
    run("init")
    assert named(frozen / "copy.jpg") == [recipient]
    assert not list(home.rglob(earlier))


def test_a_worker_that_may_delete_nothing_leaves_few_files_and_a_check_deletes_them(
    mark, home, run, monkeypatch
):
    def denied(store, address):
        raise PermissionError(address)

    with monkeypatch.context() as patch:
        patch.setattr(PrivateStore, "delete", denied)
        for seed in range(3):
            mark([seed])
    left = segments()
    assert (sorted(left), indexed()) == ([(1, 1), (1, 2)], [1, 2, 3])
    run("ledger", "check")
    assert (sorted(segments()), list(home.rglob(left[1, 1]))) == ([(1, 2), (3, 3)], [])


def test_a_segment_that_is_superseded_while_a_reader_opens_it_is_no_error(mark, monkeypatch):
    mark([0])
    mapped = segment_store._mapped

    def late(path, check):
        monkeypatch.setattr(segment_store, "_mapped", mapped)
        mark([1])
        assert not path.exists()
        return mapped(path, check=check)

    monkeypatch.setattr(segment_store, "_mapped", late)
    assert indexed() == [1]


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


def test_a_purge_takes_its_pages_out_of_the_segments(mark, home, tmp_path, run, summarised):
    for seeds in ([0], range(1, 5)):
        mark(seeds)
    before = segments()
    run("ledger", "purge", tmp_path / "0.pdf", "--yes")
    after = segments()
    assert {which for which in before if before[which] != after[which]} == {(1, 4)}
    assert not list(home.rglob(before[1, 4]))
    assert (indexed(), len(summarised)) == ([2, 3, 4, 5], 5)
    assert named(tmp_path / "out" / "alice" / "1.pdf") == ["alice"]


def test_threads_can_read_features_and_segments_while_garbage_is_collected(tmp_path):
    page = scan(1, (300, 400))
    features = describe(page, 10**5, 0.75, 50)
    content, path = features.to_bytes(), tmp_path / "segment"
    path.write_bytes(
        Segment.of({1: Summary.of(features, page[..., 1], Canvas(3, 4), 0.75)}).to_bytes()
    )

    def read(number):
        return len(Features.from_bytes(content) if number % 2 else Segment.open(path).postings)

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


def test_a_process_that_stays_reads_unindexed_pages_once_and_forgets_purged_ones(
    mark, monkeypatch, run, summarised
):
    monkeypatch.setattr(segment_store.SegmentStore, "update", lambda self: None)
    mark([0, 1])
    with open_installation(Settings.read(), Access.EXISTING) as installation:
        assert (len(PageIndex.open(installation)), len(summarised)) == (2, 2)
        mark([2])
        assert (len(PageIndex.open(installation)), len(summarised)) == (3, 3)
        run("ledger", "purge", digest(memo(1)), "--yes")
        assert len(PageIndex.open(installation)) == 2
