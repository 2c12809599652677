"""A leak of a page that was never marked is given up quickly. Work is counted, and not timed."""

from unittest import mock

import cv2
import numpy as np
import pytest

import screennet
from pages import named, read, save, text_page
from screennet.camera import screenshot
from screennet.imaging.warps import Leak
from screennet.index.features import Features
from screennet.tracing import examine
from screennet.tracing.locate import by_outline, search, views
from screennet.tracing.locate.align import align
from screennet.tracing.locate.fragments import Fragments
from screennet.tracing.locate.match import match
from screennet.tracing.locate.sighting import LEAST_DISTINCTNESS

SIZE = 600, 800


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """Pages in one typeface and on the same lines, and a blank one."""
    root = tmp_path_factory.mktemp("no-match")
    for seed in range(5):
        save(text_page(seed, SIZE), root / "in" / f"{seed}.png")
    save(np.full((*SIZE[::-1], 3), 255, np.uint8), root / "in" / "blank.png")
    screennet.mark(root / "in", to="alice", out=root / "out", home=root / "home")
    return root


def counted(monkeypatch, module, name):
    monkeypatch.setattr(module, name, spy := mock.Mock(wraps=getattr(module, name)))
    return spy


@pytest.mark.parametrize("rows", [800, 360], ids=["full", "half blank"])
def test_a_page_that_was_never_marked_is_not_read(marked, tmp_path, monkeypatch, rows):
    page = text_page(9, SIZE).copy()
    page[rows:] = 255
    described, read_pages = (
        counted(monkeypatch, views, "describe"),
        counted(monkeypatch, examine, "rectified"),
    )
    aligned = [counted(monkeypatch, module, "align") for module in (search, by_outline)]
    [verdict] = screennet.trace(save(screenshot(page), tmp_path / "leak.png"), home=marked / "home")
    assert verdict.verdict == "no-match"
    assert read_pages.call_count == 0
    assert described.call_count <= 4
    assert sum(one.call_count for one in aligned) <= 24


@pytest.mark.slow
def test_a_blank_page_is_still_found_beside_a_viewers_own_text(marked, tmp_path):
    window = np.full((900, 1200, 3), 225, np.uint8)
    window[:, :320] = text_page(8, (600, 900))[:, 100:420]
    window[49:851, 449:1051] = 120
    window[50:850, 450:1050] = read(marked / "out" / "alice" / "blank.png")
    assert named(save(window, tmp_path / "leak.png"), home=marked / "home") == ["alice"]


def test_other_words_on_the_same_lines_are_no_distinct_fit():
    page, other = (cv2.resize(text_page(seed, SIZE), (1200, 1600)) for seed in (1, 2))
    patchy = np.where(np.arange(1200)[:, None] % 400 < 160, page, other)
    assert align(Leak(patchy), page, np.eye(3)).distinctness > LEAST_DISTINCTNESS
    chance = align(Leak(other), page, np.eye(3))
    assert chance is None or chance.distinctness < LEAST_DISTINCTNESS


def test_pairs_that_are_not_turned_as_their_fit_says_are_no_match():
    rng, size = np.random.default_rng(0), np.array([600, 800], np.float32)
    points, signatures = rng.random((40, 2), np.float32), rng.integers(0, 256, (40, 32), np.uint8)
    page, turned = (
        Features(
            size, points, np.tile(np.float32([2, turn]), (40, 1)), signatures, np.empty((40, 0))
        )
        for turn in (0, 0.25)
    )
    assert [found.inliers for found in match(page, page, repeats=False)] == [40]
    assert match(page, turned, repeats=False) == []


def test_a_legible_fax_is_not_searched_as_specks():
    is_ink = text_page(3)[..., 0] < 128
    is_ink[300:] = False
    is_speck = is_ink & (np.random.default_rng(0).random(is_ink.shape) < 0.15)
    assert Fragments.of(Leak(np.uint8(~is_ink) * 255)) is None
    assert Fragments.of(Leak(np.uint8(~is_speck) * 255)) is not None
