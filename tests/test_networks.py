"""The shipped networks, and the parts that they were trained with."""

import cv2
import keras
import numpy as np
import tensorflow as tf

from pages import ENGINE, encoded, scan, text_page
from screennet.camera import Shot, rectified
from screennet.engines.release import SHIPPED
from screennet.learning.nets.decoder import SpatialTransformer
from screennet.learning.nets.filters import SIDE
from screennet.learning.nets.fringe_filter import without_fringes
from screennet.learning.training.fit_moire import imagine
from screennet.learning.training.fringes import code_of
from screennet.learning.training.jpeg import jpeg
from screennet.learning.training.lpips import Lpips
from screennet.learning.training.parts import Parts

TILES = np.stack([scan(1, (400, 400)), text_page(2, (400, 400), paper=(251, 251, 251))])
WORDS = np.random.default_rng(0).integers(0, 2, (2, 100), np.uint8)


def marked_by(rms):
    changes = ENGINE.encode(TILES, WORDS)
    changes = np.stack([cv2.resize(c, (400, 400), interpolation=cv2.INTER_CUBIC) for c in changes])
    return np.clip(np.rint(TILES + rms * changes[..., None]), 0, 255).astype(np.uint8)


def test_the_shipped_onnx_matches_the_shipped_keras_weights():
    networks = Parts.load(SHIPPED).networks
    marked = marked_by(1.0)
    tiles, words, leaks = (values.astype(np.float32) for values in (TILES, WORDS, marked))
    for ours, theirs in (
        (ENGINE.encode(TILES, WORDS), networks.encoder(tiles, words)[..., 0]),
        (ENGINE.decode(marked, TILES), networks.decoder(leaks, tiles)),
        (ENGINE.decode(marked), networks.read_blind(leaks)),
    ):
        np.testing.assert_allclose(ours, theirs, atol=0.02, rtol=0.005)


def test_both_shipped_decoders_read_words_after_jpeg():
    files = (np.frombuffer(encoded(t, "JPEG", quality=75), np.uint8) for t in marked_by(1.5))
    leaks = np.stack([cv2.imdecode(file, cv2.IMREAD_COLOR_RGB) for file in files])
    assert np.mean((ENGINE.decode(leaks, TILES) > 0) == WORDS) > 0.98
    assert np.mean((ENGINE.decode(leaks) > 0) == WORDS) > 0.95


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


def test_the_blind_decoder_reads_through_strong_moire():
    photos = [
        rectified(tile, Shot(1270, (2, 1, 3), 0.45)) for tile in ENGINE.watermark(TILES, WORDS, 2)
    ]
    assert np.std(photos[1][:25, :, 0]) > 8  # of a margin that was blank
    assert np.mean((ENGINE.decode(np.stack(photos)) > 0) == WORDS) > 0.97


def test_fringes_are_taken_off_the_paper_between_lines_of_ink():
    page = cv2.resize(TILES[1, ..., 0], (SIDE, SIDE), interpolation=cv2.INTER_AREA) * 0.7
    y, x = np.mgrid[:SIDE, :SIDE]
    fringed = page * (1 + 0.1 * np.cos(0.9 * x + 0.3 * y + 0.001 * x * y))
    cleaned, _ = without_fringes(fringed[None, ..., None].astype(np.float32))
    paper = page > 170
    assert np.std((cleaned[0, ..., 0].numpy() - page)[paper]) < np.std((fringed - page)[paper]) / 3


def test_the_moire_network_makes_visible_fringes_that_differ_each_time():
    blank = np.full((24, SIDE, SIDE, 3), 180, np.uint8)
    added = imagine(SHIPPED, blank).astype(np.float32) - 180
    codes = np.array([code_of(each, np.ones((SIDE, SIDE, 1))) for each in added])
    frequencies, depths = codes[:, 0] + 1j * codes[:, 1], np.hypot(codes[:, 3], codes[:, 4])
    assert np.median(depths) > 2
    assert np.median(depths / np.hypot(*codes[:, -2:].T)) > 1  # fringes, more than noise
    assert np.ptp(np.abs(frequencies)) > 0.15
    assert np.std(np.sin(2 * np.angle(frequencies))) > 0.3
    assert np.abs(added.mean()) < 2


def test_lpips_is_zero_for_the_same_image_and_grows_with_the_noise(pretrained):
    tile = TILES[:1, 100:164, 100:164].astype(np.float32)
    noisy = tile + np.random.default_rng(0).normal(size=tile.shape) * np.reshape(
        [0, 3, 30], (3, 1, 1, 1)
    )
    same, near, far = (
        Lpips(pretrained).distance(np.repeat(tile, 3, 0), noisy.astype(np.float32)).numpy()
    )
    assert same < 1e-6 < near < far / 3 < 1 / 3
    assert all(pretrained[f"lpips{level}"].min() >= 0 for level in range(5))


def test_a_tile_is_read_blind_from_a_fifth_of_its_mark_and_an_unmarked_one_is_unsure():
    marked, patched = ENGINE.watermark(TILES, WORDS, 2), TILES.copy()
    patched[:, 100:280, 50:230] = marked[:, 100:280, 50:230]
    assert np.mean((ENGINE.decode(patched) > 0) == WORDS) >= 0.97
    assert np.abs(ENGINE.decode(TILES)).mean() < np.abs(ENGINE.decode(marked)).mean() / 4
