"""Snapshots, and the decision to promote. test_pipeline.py runs the whole DAG."""

import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest

from pages import copy_of, files_in, letter, named
from releases import another_release
from screennet.engines.release import SHIPPED, Release, seal
from screennet.errors import UsageError
from screennet.installation.promotions import current_release, open_releases, promote, roll_back
from screennet.installation.run_files import Run
from screennet.learning.retraining import judge, step_folders
from screennet.learning.retraining.history import TrainingHistory
from screennet.learning.retraining.request import Request
from screennet.learning.retraining.scores import score
from screennet.learning.retraining.snapshot import load_images, take_snapshot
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
    """These tests hold out the same page, and most of their releases have the same networks."""

    def remembered(release, held_out):
        networks = tuple(sha for name, sha in release.hashes.items() if name.endswith(".onnx"))
        if networks not in SCORES:
            SCORES[networks] = score(release, held_out)
        return SCORES[networks]

    monkeypatch.setattr(judge, "score", remembered)


def snapshot_of(records, pages, name="night"):
    run = Run(records.store, name)
    return run, take_snapshot(records, run, Request(pages=str(pages)), Storage().at)


def judged(records, pages, candidate):
    run, _ = snapshot_of(records, pages, candidate.name)
    step_folders.send(step_folders.CANDIDATE, candidate.iterdir(), run, records.store)
    return run, judge.judge(run, records.store)


def sabotaged(folder, file, change):
    """Copy the shipped release, and change the output of one of its networks."""
    shutil.copytree(SHIPPED, folder, ignore=lambda *_: ["release.json"])
    model = onnx.load(folder / file)
    [output] = model.graph.output
    [last] = (node for node in model.graph.node if output.name in node.output)
    last.output[0] = "sound"
    operation, constant = change
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(constant), "harm"))
    model.graph.node.append(onnx.helper.make_node(operation, ["sound", "harm"], [output.name]))
    onnx.save(model, folder / file)
    seal(folder, 100)
    return folder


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
    with pytest.raises(UsageError, match="piars has no usable screen pair"):
        take_snapshot(records, Run(records.store, "night"), request, Storage().at)


def test_too_few_pages_fix_no_held_out_set(records, pages, home):
    (pages / "0.png").write_text("not a page")
    with pytest.raises(UsageError, match=r"has 3 usable pages; the first run needs 4.*0\.png"):
        snapshot_of(records, pages)
    assert not (home / "store" / "training").exists()


@pytest.mark.parametrize(
    ("file", "change", "loss"),
    [
        ("decoder.onnx", ("Mul", np.resize([1, 1, 1, 1, -1], 100)), "Score of a tile"),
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


def test_new_data_is_promoted_once_and_then_nothing_piles_up(records, pages, small, tmp_path, home):
    before, first = copy_of(small, "alice"), another_release(tmp_path / "first")
    run, decision = judged(records, pages, tmp_path / "first")
    assert (decision.outcome, judge.promote_candidate(run, records).version) == ("accepted", 2)
    assert judge.promote_candidate(run, records).version == 2  # a retry
    assert named(before) == ["alice"]

    def kept():
        return [name for name in files_in(home / "store") if not name.startswith("runs/")]

    stored = kept()
    another_release(tmp_path / "second")
    assert judged(records, pages, tmp_path / "second")[1].outcome == "no gain"
    assert (current_release(records).id, kept()) == (first.id, stored)
    with pytest.raises(UsageError, match="a later run has replaced"):
        judge.promote_candidate(run, records)
    roll_back(records)
    assert judged(records, pages, tmp_path / "second")[1].outcome == "no gain"


def test_a_better_candidate_needs_no_new_data(records, pages, tmp_path):
    deaf = "Mul", np.resize([1, 1, 1, 1, -1], 100)
    promote(records, str(sabotaged(tmp_path / "weak", "decoder.onnx", deaf)))
    TrainingHistory({}, sorted(snapshot_of(records, pages)[1].data)).write(records.store)
    another_release(tmp_path / "good")
    decision = judged(records, pages, tmp_path / "good")[1]
    assert (decision.outcome, decision.reasons) == (
        "accepted",
        ["Score of a tile, of 10 is better"],
    )


def test_small_losses_cannot_add_up_night_after_night(records, pages, tmp_path, monkeypatch):
    first = judge.score(Release.open(SHIPPED), load_held_out(records, pages))
    nights = {another_release(tmp_path / name).id: night for night, name in enumerate("ab", 1)}
    monkeypatch.setattr(
        judge, "score", lambda x, _: replace(first, psnr=first.psnr - 0.07 * nights.get(x.id, 0))
    )
    judge.promote_candidate(judged(records, pages, tmp_path / "a")[0], records)
    (pages / "new.png").write_bytes(letter(5))
    [reason] = judged(records, pages, tmp_path / "b")[1].reasons
    assert reason.endswith(f"is worse than in release {Release.open(SHIPPED).id[:12]}")


def load_held_out(records, pages):
    return load_images(snapshot_of(records, pages)[1].held_out, records.store)


def test_a_candidate_does_not_replace_a_release_that_it_was_not_judged_against(
    records, pages, tmp_path
):
    chosen, _ = (another_release(tmp_path / name) for name in ("chosen", "candidate"))
    run, _ = judged(records, pages, tmp_path / "candidate")
    promote(records, str(tmp_path / "chosen"))
    with pytest.raises(UsageError, match="became current after"):
        judge.promote_candidate(run, records)
    assert current_release(records).id == chosen.id
