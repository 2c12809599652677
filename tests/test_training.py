import csv
import shutil
from dataclasses import replace

import cv2
import keras
import numpy as np
import pytest
import tensorflow as tf

from pages import copy_of, encoded, named, save, scan, text_page
from screennet.engines.embedded import EmbeddedEngine
from screennet.errors import UsageError
from screennet.nets.decoder import SIDE, SpatialTransformer
from screennet.nets.networks import Networks
from screennet.releases import SHIPPED, Release
from screennet.training.export import export
from screennet.training.fit import train
from screennet.training.jpeg import jpeg
from screennet.training.preset import load_preset

TILES = np.stack([scan(1, (400, 400)), text_page(2, (400, 400), paper=(251, 251, 251))])
WORDS = np.random.default_rng(0).integers(0, 2, (2, 100), np.uint8)
TINY = replace(
    load_preset("compact"),
    encoder_widths=[4, 4],
    decoder_widths=[4, 4],
    steps=4,
    checkpoint_steps=2,
    batch=2,
    variants=1,
    white_pages=1,
)


@pytest.fixture(scope="module")
def engine():
    return EmbeddedEngine(Release.open(SHIPPED))


def marked_by(engine, rms):
    changes = engine.encode(TILES, WORDS)
    changes = np.stack([cv2.resize(c, (400, 400), interpolation=cv2.INTER_CUBIC) for c in changes])
    return np.clip(np.rint(TILES + rms * changes[..., None]), 0, 255).astype(np.uint8)


def test_a_run_resumes_exports_marks_and_traces(small, tmp_path, monkeypatch):
    pages, run = save(scan(5), tmp_path / "pages" / "a.png").parent, tmp_path / "run"
    saves, save_weights = [], Networks.save

    def crash_at_the_second_checkpoint(networks, path):
        saves.append(path)
        if len(saves) == 2:
            raise KeyboardInterrupt
        save_weights(networks, path)

    monkeypatch.setattr(Networks, "save", crash_at_the_second_checkpoint)
    with pytest.raises(KeyboardInterrupt):
        train([pages], run, TINY)
    with pytest.raises(UsageError, match="other settings"):
        train([pages], run, replace(TINY, batch=3))
    train([pages], run, TINY)
    assert [row["epoch"] for row in csv.DictReader((run / "history.csv").open())] == ["0", "1"]
    assert np.load(run / "weights.npz")["encoder_out.kernel"].any()  # it starts at zero

    export(run, tmp_path / "release")
    with pytest.raises(UsageError, match="never overwritten"):
        export(run, tmp_path / "release")
    with monkeypatch.context() as patch:
        patch.setenv("SCREENNET_RELEASE", str(tmp_path / "release"))
        alice = copy_of(small, "alice")
    shutil.rmtree(tmp_path / "release")
    bob = copy_of(small, "bob")
    assert (named(alice), named(bob)) == (["alice"], ["bob"])


def test_the_shipped_onnx_matches_the_shipped_keras_weights(engine):
    preset = load_preset("compact")
    networks = Networks(preset.bits, preset.encoder_widths, preset.decoder_widths)
    networks.load(SHIPPED / "weights.npz")
    marked = marked_by(engine, 1.0)
    tiles, words, leaks = (values.astype(np.float32) for values in (TILES, WORDS, marked))
    for ours, theirs in (
        (engine.encode(TILES, WORDS), networks.encoder(tiles, words)[..., 0]),
        (engine.decode(marked, TILES), networks.decoder(leaks, tiles)),
        (engine.decode(marked), networks.blind_decoder(leaks)),
    ):
        np.testing.assert_allclose(ours, theirs, atol=0.02, rtol=0.005)


def test_both_shipped_decoders_read_words_after_jpeg(engine):
    files = (
        np.frombuffer(encoded(t, "JPEG", quality=75), np.uint8) for t in marked_by(engine, 1.5)
    )
    leaks = np.stack([cv2.imdecode(file, cv2.IMREAD_COLOR_RGB) for file in files])
    assert np.mean((engine.decode(leaks, TILES) > 0) == WORDS) > 0.98
    assert np.mean((engine.decode(leaks) > 0) == WORDS) > 0.95


def test_the_noise_layers_jpeg_is_close_to_libjpegs():
    real = encoded(TILES[0], "JPEG", quality=30, subsampling=0)
    real = cv2.imdecode(np.frombuffer(real, np.uint8), cv2.IMREAD_COLOR_RGB)
    ours = np.clip(jpeg(TILES[:1].astype(np.float32), tf.fill((1, 1, 1, 1), 30.0))[0], 0, 255)
    assert np.std(ours - real) < np.std(real - TILES[0].astype(float)) / 3


def test_the_spatial_transformer_learns_to_undo_a_shift():
    target = cv2.GaussianBlur(TILES[0, :SIDE, :SIDE].astype(np.float32), (0, 0), 2)[None]
    shifted, guide = np.roll(target, 1, axis=2), tf.ones((1, 100, 100, 1))
    transformer, optimizer = SpatialTransformer(1, "stn"), keras.optimizers.Adam(0.005)
    losses = []
    for _ in range(30):
        with tf.GradientTape() as tape:
            losses.append(tf.reduce_mean((transformer(shifted, guide) - target)[:, :, 4:-4] ** 2))
        weights = transformer.trainable_weights
        optimizer.apply(tape.gradient(losses[-1], weights), weights)
    assert losses[-1] < losses[0] / 4
