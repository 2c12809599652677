"""Snapshots, and the decision to promote. test_pipeline.py runs the whole DAG."""

from dataclasses import replace

import numpy as np
import pytest

from pages import copy_of, files_in, letter, named, scan
from releases import DEAF, another_release, sabotaged
from screennet.engines.release import SHIPPED, Release
from screennet.errors import UsageError
from screennet.installation.promotions import current_release, open_releases, promote
from screennet.installation.run_files import Run
from screennet.learning.retraining import comparison, judge, step_folders
from screennet.learning.retraining.comparison import LEAST_PAGES
from screennet.learning.retraining.history import TrainingHistory
from screennet.learning.retraining.request import Request
from screennet.learning.retraining.scores import Scores, score
from screennet.learning.retraining.snapshot import take_snapshot
from screennet.settings import Settings
from screennet.storage import Storage

SCORES = {}


@pytest.fixture
def records():
    with open_releases(Settings.read()) as opened:
        yield opened


@pytest.fixture
def pages(tmp_path):
    (tmp_path / "pages").mkdir()
    for seed in range(4):
        (tmp_path / "pages" / f"{seed}.png").write_bytes(letter(seed))
    return tmp_path / "pages"


@pytest.fixture(autouse=True)
def score_once(monkeypatch):
    """Score each set of networks once, on as many pages as the gate needs."""

    def remembered(release, _):
        networks = tuple(sha for name, sha in release.hashes.items() if name.endswith(".onnx"))
        if networks not in SCORES:
            held_out = [scan(seed, (400, 400), letters=12) for seed in range(LEAST_PAGES)]
            SCORES[networks] = score(release, held_out)
        return SCORES[networks]

    monkeypatch.setattr(judge, "score", remembered)


@pytest.fixture
def weak(records, tmp_path):
    """The current release reads so badly that the shipped networks are a gain."""
    return promote(records, str(sabotaged(tmp_path / "weak", *DEAF)))


def snapshot_of(records, pages, name="night", **options):
    run = Run(records.store, name)
    return run, take_snapshot(records, run, Request(pages=str(pages), **options), Storage().at)


def judged(records, pages, candidate):
    run, _ = snapshot_of(records, pages, candidate.name)
    step_folders.send(step_folders.CANDIDATE, candidate.iterdir(), run, records.store)
    return run, judge.judge(run, records.store)


def test_the_held_out_pages_are_fixed_and_never_trained_on_under_any_name(records, pages):
    _, first = snapshot_of(records, pages)
    assert (len(first.pages), len(first.held_out)) == (3, 1)
    for seed in range(4):
        (pages / f"{seed}.png").rename(pages / f"renamed {seed}.png")
    (pages / "torn.png").write_bytes(letter(9)[:500])
    _, second = snapshot_of(records, pages, "another night")
    assert (second.data, second.held_out, len(second.skipped)) == (first.data, first.held_out, 1)
    assert second.preset["seed"] != first.preset["seed"]
    (pages / "new.png").write_bytes(letter(5))
    _, third = snapshot_of(records, pages)
    assert (len(third.pages), third.held_out) == (4, first.held_out)
    assert third.data != first.data
    assert not set(third.pages) & set(third.held_out)


def test_a_folder_of_pairs_with_none_in_it_is_an_error(records, pages):
    request = Request(pages=str(pages), pairs=str(pages.parent / "piars"))
    with pytest.raises(UsageError, match="piars has no usable pair"):
        take_snapshot(records, Run(records.store, "night"), request, Storage().at)


def test_a_folder_with_no_page_is_an_error(records, tmp_path):
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages/0.png").write_text("not a page")
    with pytest.raises(UsageError, match=r"has no usable page.*0\.png"):
        snapshot_of(records, tmp_path / "pages")


def test_with_too_few_pages_nothing_is_trained_and_the_report_says_what_is_needed(pages, run, home):
    said = run("retrain", pages, "--steps", 3, code=1).stdout
    assert "Not trained: too few pages" in said
    [report] = home.glob("store/runs/*/report.md")
    assert "there are 1; give at least 40 different pages" in report.read_text()


def test_more_pages_are_held_out_as_they_come_but_none_that_a_release_has_learned(records, pages):
    for seed in range(4, 7):
        (pages / f"{seed}.png").write_bytes(letter(seed))
    _, first = snapshot_of(records, pages)
    TrainingHistory({}, first.pages).write(records.store)
    (pages / "new.png").write_bytes(letter(7))
    _, second = snapshot_of(records, pages)
    assert (second.pages, second.held_out[:1], len(second.held_out)) == (
        first.pages,
        first.held_out,
        2,
    )


def test_a_night_with_nothing_new_trains_nothing(records, pages, tmp_path, monkeypatch):
    def outcome(**options):
        run, _ = snapshot_of(records, pages, "next night", **options)
        decision = judge.reason_not_to_train(run, records.store)
        return decision and decision.outcome

    monkeypatch.setattr(comparison, "LEAST_PAGES", 1)
    assert outcome() is None
    another_release(tmp_path / "same")
    assert judged(records, pages, tmp_path / "same")[1].outcome == "no gain"  # although all is new
    assert (outcome(), outcome(steps=7)) == ("nothing new", None)
    (pages / "new.png").write_bytes(letter(5))
    assert outcome() is None


@pytest.mark.parametrize(
    ("changes", "is_gain"),
    [
        ([0.2] * 11, True),
        ([0.3] * 20 + [-0.1] * 3, True),
        ([0.07] * 25, False),  # sure, but too small to matter
        ([3.0] + [0.0] * 10, False),  # one lucky page
        ([0.6, -0.3] * 6, False),
        ([0.5] * 5, False),
    ],
)
def test_a_gain_must_stand_clear_of_noise(changes, is_gain):
    theirs = Scores(*np.tile(np.linspace(3, 8, len(changes)), (6, 1)))
    ours = replace(theirs, score=theirs.score + changes)
    assert comparison.gains(ours, theirs) == ["Score of a tile, of 10"] * is_gain


def test_a_fall_on_the_worst_page_or_a_figure_that_is_no_number_is_a_loss():
    theirs = Scores(*np.tile(np.linspace(3, 8, 11), (6, 1)))
    ours = replace(theirs, score=np.r_[2.5, theirs.score[1:] + 1], ssim=theirs.ssim * np.nan)
    assert comparison.losses(ours, theirs) == [
        "SSIM against the original",
        "The score of the worst page",
    ]
    assert comparison.gains(ours, theirs) == ["Score of a tile, of 10"]


@pytest.mark.parametrize(
    ("file", "change", "loss"),
    [
        (*DEAF, "Score of a tile"),
        ("encoder.onnx", ("Add", 0.4 * np.sin(np.arange(100) / 3)), "Mottling"),
    ],
    ids=["deaf", "blotchy"],
)
def test_a_sabotaged_candidate_is_refused_and_leaves_only_its_report(
    records, pages, tmp_path, home, file, change, loss
):
    run, decision = judged(records, pages, sabotaged(tmp_path / "bad", file, change))
    assert decision.outcome == "rejected"
    assert f"- {loss}" in (run.folder / "report.md").read().decode()
    with pytest.raises(UsageError, match="was not accepted"):
        judge.promote_candidate(run, records)
    assert [p.release for p in records.ledger.promotions()] == [Release.open(SHIPPED).id]
    assert not records.store.has(decision.candidate)


def test_a_gain_is_promoted_once_and_then_nothing_piles_up(records, pages, small, tmp_path, home):
    before, first = copy_of(small, "alice"), another_release(tmp_path / "first")
    promote(records, str(sabotaged(tmp_path / "weak", *DEAF)))
    run, decision = judged(records, pages, tmp_path / "first")
    assert decision.reasons == ["Score of a tile, of 10 is better"]
    assert judge.promote_candidate(run, records).version == 3
    assert judge.promote_candidate(run, records).version == 3  # a retry
    assert named(before) == ["alice"]

    def kept():
        return [name for name in files_in(home / "store") if not name.startswith("runs/")]

    stored = kept()
    another_release(tmp_path / "second")
    assert judged(records, pages, tmp_path / "second")[1].outcome == "no gain"
    assert (current_release(records).id, kept()) == (first.id, stored)
    with pytest.raises(UsageError, match="a later run has replaced"):
        judge.promote_candidate(run, records)


def test_small_losses_cannot_add_up_night_after_night(records, pages, tmp_path, monkeypatch):
    first = judge.score(Release.open(SHIPPED), [])
    nights = {another_release(tmp_path / name).id: night for night, name in enumerate("ab", 1)}

    def on_its_night(release, _):
        night = nights.get(release.id, 0)
        return replace(first, psnr=first.psnr - 0.07 * night, score=first.score + 0.2 * night)

    monkeypatch.setattr(judge, "score", on_its_night)
    judge.promote_candidate(judged(records, pages, tmp_path / "a")[0], records)
    (pages / "new.png").write_bytes(letter(5))
    [reason] = judged(records, pages, tmp_path / "b")[1].reasons
    assert reason.endswith(f"is worse than in release {Release.open(SHIPPED).id[:12]}")


def test_a_candidate_does_not_replace_a_release_that_it_was_not_judged_against(
    records, pages, tmp_path, weak
):
    chosen, _ = (another_release(tmp_path / name) for name in ("chosen", "candidate"))
    run, _ = judged(records, pages, tmp_path / "candidate")
    promote(records, str(tmp_path / "chosen"))
    with pytest.raises(UsageError, match="became current after"):
        judge.promote_candidate(run, records)
    assert current_release(records).id == chosen.id
