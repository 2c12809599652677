"""Keeping photos of known copies, and what retraining makes of them."""

import json
from dataclasses import replace

import numpy as np
import pytest

from pages import copy_of, letter, memo, read, save, scan
from releases import DEAF, another_release, sabotaged
from screennet.camera import screenshot
from screennet.engines.release import SHIPPED, Release
from screennet.errors import InstallationError, UsageError
from screennet.installation.promotions import open_releases, promote
from screennet.installation.run_files import Run
from screennet.learning.captures.store import Capture, CapturedTile, CaptureStore, load_tiles
from screennet.learning.retraining import comparison, judge, step_folders
from screennet.learning.retraining.request import Request
from screennet.learning.retraining.scores import Scores, score_captures
from screennet.learning.retraining.snapshot import take_snapshot
from screennet.runtime.digests import digest_file
from screennet.settings import Settings
from screennet.storage import Storage

RELEASE = Release.open(SHIPPED)
BLANK = CapturedTile(*np.zeros((2, 400, 400, 3), np.uint8), np.zeros(100, np.uint8))
ALIKE = Scores(*np.ones((6, 11)))


@pytest.fixture
def records():
    with open_releases(Settings.read()) as opened:
        yield opened


@pytest.fixture
def leak(small, tmp_path):
    return save(screenshot(read(copy_of(small)))[:, ::-1], tmp_path / "mirrored.png")


def made_up(page, photo=0, **changes):
    fields = {"is_leak": False, "document": "d", "encoder": RELEASE.encoder} | changes
    return Capture(id=f"{page}-{photo}", photo="x.jpg", words=str(page), **fields)


def listed(run):
    return [json.loads(line) for line in run("captures", "list", "--json").stdout.splitlines()]


def snapshot_of(records, tmp_path, **options):
    (pages := tmp_path / "pages").mkdir(exist_ok=True)
    for seed in range(4):
        (pages / f"{seed}.png").write_bytes(letter(seed))
    run = Run(records.store, "night")
    return run, take_snapshot(records, run, Request(pages=str(pages), **options), Storage().at)


def test_a_traced_leak_is_kept_once_with_its_words_and_can_be_removed(run, records, leak, small):
    assert "1 capture of 1 page, 0 held out" in run("captures", "add", leak).stdout
    run("captures", "add", leak)
    [capture] = listed(run)
    assert (capture["document"], capture["is_leak"]) == (digest_file(small), True)
    tiles = load_tiles(records.store, capture["id"])
    [score] = score_captures(RELEASE, [[capture["id"]]], records.store)
    assert score > 0.9 * (100 * len(tiles)) ** 0.5

    assert "no capture 'x'" in run("captures", "remove", capture["id"], "x", code=2).stderr
    assert listed(run) == [capture]
    run("captures", "remove", f" {capture['id'].upper()}")
    assert listed(run) == []
    with pytest.raises(UsageError, match="was removed"):
        load_tiles(records.store, capture["id"])


@pytest.mark.slow
def test_a_photo_whose_words_are_not_known_is_refused_by_name(run, small, tmp_path):
    alice, bob = (read(copy_of(small, name)) for name in ("alice", "bob"))
    (typeset := small.with_name("memo.pdf")).write_bytes(memo(1))
    folder = tmp_path / "leaks"
    save(read(small), folder / "a.png")
    save(np.vstack([alice[:270], bob[270:]]), folder / "b.png")
    save(scan(77, (420, 540), letters=12), folder / "c.png")
    save(read(copy_of(typeset)), folder / "d.png")
    (folder / "e.jpg").write_bytes(b"\xff\xd8\xff\xe0")
    save(bob, folder / "f.png")
    problems = run("captures", "add", folder, code=1).stderr.splitlines()
    causes = "names no copy", "mixes copies", "no marked page", "too little of a scan", "e.jpg"
    assert [cause in line for cause, line in zip(causes, problems, strict=True)] == [True] * 5
    assert [capture["photo"] for capture in listed(run)] == [str(folder / "f.png")]


def test_a_purge_erases_its_documents_captures_and_a_restore_leaves_them_erased(
    run, records, leak, small, home, tmp_path
):
    run("captures", "add", leak)
    CaptureStore(records).add(made_up(1), [BLANK])
    run("ledger", "backup", tmp_path / "backup")
    run("ledger", "purge", small, "--yes")
    run("ledger", "restore", tmp_path / "backup")
    assert [capture["id"] for capture in listed(run)] == ["1-0"]
    assert [x.name for x in (home / "store/captures/tiles").iterdir() if x.stat().st_size] == [
        "1-0"
    ]


def test_a_damaged_capture_is_named(records, home):
    CaptureStore(records).add(made_up(1), [BLANK])
    file = home / "store/captures/tiles/1-0"
    file.write_bytes(file.read_bytes()[:300])
    with pytest.raises(InstallationError, match="1-0 is damaged"):
        load_tiles(records.store, "1-0")


def test_a_third_of_the_pages_are_held_out_and_no_page_is_ever_on_both_sides(records):
    store = CaptureStore(records)
    sides = [store.add(made_up(page), [BLANK]).is_held_out for page in range(6)]
    assert sum(sides) == 2
    store.remove([f"{page}-0" for page in range(5)])
    again = [store.add(made_up(page, 1), [BLANK]).is_held_out for page in reversed(range(6))]
    assert again[::-1] == sides


def test_a_run_with_captures_keeps_the_encoder_and_skips_another_encoders(records, tmp_path):
    _, without = snapshot_of(records, tmp_path)
    store = CaptureStore(records)
    for page in range(3):
        store.add(made_up(page, document=f"doc{page}", is_leak=page == 1), [BLANK] * 2)
    store.add(made_up(2, 1), [BLANK])
    store.add(made_up(3, encoder="another"), [BLANK])
    _, snapshot = snapshot_of(records, tmp_path)
    assert (snapshot.captures, snapshot.held_out_captures) == (["0-0", "1-0"], [["2-0", "2-1"]])
    assert (without.preset["keep_encoder"], snapshot.preset["keep_encoder"]) == (False, True)
    assert snapshot.skipped == ["1 of the captures: another encoder made their marks"]
    assert snapshot.data > without.data
    examples = snapshot.examples(records.store)
    assert (len(examples.captured), examples.leaked_documents) == (4, ["doc1"])

    _, larger = snapshot_of(records, tmp_path, preset="paper")
    assert (larger.captures, larger.preset["keep_encoder"]) == ([], False)


@pytest.mark.slow
def test_a_gain_on_captures_alone_is_accepted_once_enough_pages_are_held_out(
    run, records, leak, tmp_path, monkeypatch
):
    run("captures", "add", leak)
    store = CaptureStore(records)
    tiles = load_tiles(records.store, store.all()[0].id)[:1]
    promote(records, str(sabotaged(tmp_path / "weak", *DEAF)))
    another_release(tmp_path / "candidate")
    monkeypatch.setattr(judge, "score", lambda *_: ALIKE)

    def report_with(pages):
        for page in pages:
            store.add(made_up(page), tiles)
        night, _ = snapshot_of(records, tmp_path)
        files = (tmp_path / "candidate").iterdir()
        step_folders.send(step_folders.CANDIDATE, files, night, records.store)
        return judge.judge(night, records.store), (night.folder / "report.md").read().decode()

    decision, report = report_with(range(26))
    assert (decision.outcome, "add photos of 30 different pages" in report) == ("no gain", True)
    decision, report = report_with(range(26, 29))
    assert decision.reasons == ["Score of a held-out capture is better"]
    assert "judged on the captures of 10 pages" in report


def test_a_fall_on_one_captured_page_is_a_loss_whatever_the_others_gain():
    theirs = replace(ALIKE, captures=np.array([5.0, 30, 10]))
    assert comparison.losses(replace(ALIKE, captures=np.array([4.5, 28, 20])), theirs) == []
    assert comparison.losses(replace(ALIKE, captures=np.array([15.0, 26, 20])), theirs) == [
        "The score of one captured page"
    ]
