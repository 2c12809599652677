"""Training runs, for real and with few steps. test_pipeline.py retrains the compact networks."""

import csv
import shutil
from contextlib import closing

import numpy as np
import pytest
import tensorflow as tf

from pages import ENGINE, scan
from presets import LITTLE_DATA, preset_text
from screennet.engines.client import Client
from screennet.engines.embedded import EmbeddedEngine
from screennet.engines.endpoint import Endpoint
from screennet.engines.release import SHIPPED, Release, list_leaks_learned
from screennet.engines.remote import RemoteEngine
from screennet.errors import TrainingError, UsageError
from screennet.learning.captures.store import CapturedTile
from screennet.learning.model_server.server import Options, serving
from screennet.learning.model_server.sessions import Versions
from screennet.learning.model_server.versions import sync
from screennet.learning.pairs import Pair
from screennet.learning.training import fit, fit_moire
from screennet.learning.training.examples import Examples
from screennet.learning.training.export import export
from screennet.learning.training.preset import load_preset, preset_in
from screennet.runtime.listener import Listener

EXAMPLES = Examples([scan(5, (800, 800))], [])
EARLY_STAGES = load_preset("compact").changed(
    **LITTLE_DATA, moire_widths=[4], style_steps=1, moire_steps=4, steps=0, checkpoint_steps=2
)


@pytest.fixture(autouse=True)
def few_codes(monkeypatch):
    monkeypatch.setattr(fit_moire, "BANK", 4)


def history(folder):
    with (folder / "history.csv").open() as file:
        return list(csv.DictReader(file))


def board(folder):
    files = map(str, folder.glob("events.*"))
    events = (event for file in files for event in tf.compat.v1.train.summary_iterator(file))
    return {(x.tag, x.WhichOneof("value")) for event in events for x in event.summary.value}


@pytest.mark.slow
def test_an_interrupted_run_ends_as_an_unbroken_one_with_its_seed(
    tmp_path, monkeypatch, pretrained
):
    broken, whole = tmp_path / "broken", tmp_path / "whole"
    save = fit.save_weights

    def crash_at_the_second_checkpoint(network, path):
        if (broken / "moire" / "history.csv").exists() and history(broken / "moire"):
            raise KeyboardInterrupt
        save(network, path)

    with monkeypatch.context() as patch:
        patch.setattr(fit, "save_weights", crash_at_the_second_checkpoint)
        with pytest.raises(KeyboardInterrupt):
            fit.train(EXAMPLES, broken, EARLY_STAGES)
    with pytest.raises(UsageError, match="other settings or data"):
        fit.train(EXAMPLES, broken, EARLY_STAGES.changed(batch=3))
    with pytest.raises(UsageError, match="other settings or data"):
        fit.train(Examples([scan(6, (800, 800))], []), broken, EARLY_STAGES)
    fit.train(EXAMPLES, broken, EARLY_STAGES)
    assert [row["epoch"] for row in history(broken / "moire")] == ["0", "1"]
    [style] = history(broken / "style")
    assert all(float(style[name]) > 0 for name in ("style", "mask", "adversarial", "discriminator"))
    assert {("style/mask", "simple_value"), ("style", "image")} <= board(broken / "style")

    fit.train(EXAMPLES, whole, EARLY_STAGES.changed(style_steps=0))
    ours, theirs = (np.load(folder / "moire.npz") for folder in (broken, whole))
    assert ours["moire_out.kernel"].any()  # it starts at zero
    kept, shipped = (np.load(folder / "weights.npz") for folder in (whole, SHIPPED))
    assert np.array_equal(kept["encoder_out.kernel"], shipped["encoder_out.kernel"])
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-4)


@pytest.mark.slow
def test_the_paper_preset_trains_stops_when_stuck_exports_and_serves(tmp_path, pretrained):
    """Unlike the compact networks, these start at chance."""
    steps = {"moire_steps": 1, "steps": 40, "checkpoint_steps": 2, "stuck_steps": 3}
    run, preset = tmp_path / "run", load_preset("paper").changed(**LITTLE_DATA, **steps, bits=50)
    with pytest.raises(TrainingError, match=r"stuck: after 4 steps only \d\d\.\d% of bits"):
        fit.train(EXAMPLES, run, preset)
    [figures] = history(run / "joint")
    assert all(float(figures[name]) > 0 for name in ("mse", "lpips", "moire", "cross_entropy"))
    assert {("joint/lpips", "simple_value"), ("joint", "image")} <= board(run / "joint")
    weights = np.load(run / "weights.npz")
    assert weights["encoder_message.kernel"].shape == (50, 7500)
    assert all(weights[f"{name}.bias"].any() for name in ("encoder_in", "blind_decoder_conv0"))

    with pytest.raises(UsageError, match="did not finish"):
        export(run, tmp_path / "release")
    (run / "unfinished").unlink()
    release = export(run, tmp_path / "release")
    with pytest.raises(UsageError, match="never overwritten"):
        export(run, tmp_path / "release")
    sync(tmp_path / "models", {1: release})
    versions, embedded = Versions(tmp_path / "models", print), EmbeddedEngine(release)
    versions.poll()
    tiles, words = scan(1, (400, 400))[None], np.arange(50, dtype=np.uint8)[None] % 2
    with (
        serving(versions, Listener(), Options()) as address,
        closing(Client(Endpoint(address))) as client,
    ):
        served = RemoteEngine(client, 1, release)
        np.testing.assert_allclose(
            served.encode(tiles, words), embedded.encode(tiles, words), 0, 0.02
        )
        np.testing.assert_allclose(served.decode(tiles), embedded.decode(tiles), 0, 0.02)


@pytest.mark.slow
def test_a_run_that_keeps_the_encoder_learns_captures_and_lists_their_documents(
    tmp_path, pretrained
):
    """Its capture is the negative of its marked tile, which the shipped decoder reads backwards."""
    start, run = shutil.copytree(SHIPPED, tmp_path / "start"), tmp_path / "run"
    list_leaks_learned(start, None, ["earlier"])
    tile, word = scan(1, (400, 400)) // 2 + 64, np.arange(100, dtype=np.uint8) % 2
    seen = ENGINE.watermark(tile[None], 1 - word[None], 1)[0]
    pairs = [Pair(tile, tile), Pair(tile, tile, is_printed=True)]
    examples = Examples(EXAMPLES.pages, pairs, [CapturedTile(seen, tile, word)], ["leaked"])
    settings = {"batch": 2, "replayed_share": 0.5, "moire_steps": 0, "steps": 12}
    preset = load_preset("compact").changed(
        **LITTLE_DATA | settings, keep_encoder=True, blind_weight=0
    )
    fit.train(examples, run, preset, start_from=start)

    ours, theirs = (np.load(folder / "weights.npz") for folder in (run, SHIPPED))
    changed = {name.split("_")[0] for name in ours if not np.array_equal(ours[name], theirs[name])}
    assert changed == {"decoder"}
    release = export(run, tmp_path / "release")
    assert release.encoder == Release.open(SHIPPED).encoder
    learned = [release.has_learned_from(name) for name in ("earlier", "leaked", "other")]
    assert learned == [True, True, False]
    other = scan(2, (400, 400)) // 2 + 64
    ordinary = ENGINE.watermark(other[None], word[None], 1)
    engines = ENGINE, EmbeddedEngine(release)
    before, after = (
        np.mean(one.decode(seen[None], tile[None]) * (2.0 * word - 1)) for one in engines
    )
    assert before < -3
    assert after > before / 4
    assert np.array_equal(engines[1].decode(ordinary, other[None])[0] > 0, word)


def test_the_shipped_release_has_the_compact_presets_shape():
    assert preset_in(SHIPPED).shape == load_preset("compact").shape


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("batch = 4", "batch = 0", "batch: Input should be greater than 0"),
        ("batch = 4", "batches = 4", "batch: Field required"),
        ("batch = 4", "batch = 4\nbatch_size = 8", "batch_size: Extra inputs"),
        ("[32, 48, 64]", "[8, 8, 8, 8]", "at most 3 widths"),
        ("batch = 4", "batch: 4", "line"),
    ],
)
def test_a_wrong_preset_names_its_fault(tmp_path, old, new, cause):
    (tmp_path / "mine.toml").write_text(preset_text().replace(old, new))
    with pytest.raises(UsageError, match=cause):
        load_preset(str(tmp_path / "mine.toml"))


def test_a_preset_saved_on_windows_is_the_same(tmp_path):
    (tmp_path / "MINE.TOML").write_text(preset_text(), "utf-8-sig", newline="\r\n")
    assert load_preset(str(tmp_path / "MINE.TOML")) == load_preset(" Compact ")
