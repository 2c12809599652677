"""Leaks that keep too little of a page's ink for its features to place it in the usual way."""

import cv2
import numpy as np
import pytest

import screennet
from pages import copy_of, named, read, save, text_page
from screennet.imaging.warps import Leak
from screennet.index.features import Features, describe
from screennet.simulation.printouts import Handling, photograph_printout
from screennet.tracing.locate.match import match
from screennet.tracing.locate.views import flat_view, in_the_leak


def faint_page(seed):
    """Its type is unevenly grey, as a worn ribbon leaves it."""
    pressure = np.random.default_rng(seed).uniform(0.25, 0.6, (110, 85))
    ink = (255 - text_page(seed)[..., 1]) * cv2.resize(pressure, (850, 1100))
    return (235 - ink).astype(np.uint8)


def faxed(page, share):
    """Keep only the darkest share of a page, a little askew and with pixels that are not square."""
    placed = np.array([[1.5, 0.015, 40], [-0.015, 1.45, 70]])
    sheet = cv2.warpAffine(page, placed, (1360, 1760), flags=cv2.INTER_CUBIC, borderValue=255)
    sheet = cv2.GaussianBlur(sheet + np.random.default_rng(0).normal(0, 6, sheet.shape), (0, 0), 2)
    return (sheet > np.quantile(sheet, share)).astype(np.uint8) * 255


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    root = tmp_path_factory.mktemp("faint")
    for seed in (1, 2):
        copy_of(save(faint_page(seed), root / f"{seed}.png"), home=root / "home")
    return root


def copy_in(root):
    return np.atleast_3d(read(root / "out" / "alice" / "2.png"))[..., 0].copy()


@pytest.mark.slow
def test_the_specks_that_a_light_fax_leaves_name_the_copy(marked, tmp_path):
    leak = save(faxed(copy_in(marked), 0.002)[::-1, ::-1], tmp_path / "fax.png")
    assert named(leak, home=marked / "home") == ["alice"]


@pytest.mark.slow
def test_the_specks_of_another_page_match_nothing(marked, tmp_path):
    leak = save(faxed(faint_page(3), 0.002), tmp_path / "fax.png")
    assert screennet.trace(leak, home=marked / "home")[0].verdict == "no-match"


@pytest.mark.slow
def test_folded_paper_that_lost_most_of_its_ink_is_still_read(marked, tmp_path):
    page = copy_in(marked)
    page[400:] = np.where(cv2.GaussianBlur(page, (0, 0), 1) < 160, page, 235)[400:]
    photo = photograph_printout(page, Handling(curl=0.06, folds=3))
    assert named(save(photo, tmp_path / "photo.png"), home=marked / "home") == ["alice"]


def test_a_strip_right_across_a_page_needs_only_a_rule(tmp_path):
    page = np.full((850, 600), 255, np.uint8)
    page[300:302, 80:400] = 0
    source = save(page, tmp_path / "cover.png")
    assert named(save(read(copy_of(source))[270:350], tmp_path / "strip.png")) == ["alice"]
    [verdict] = screennet.trace(save(page[270:350], tmp_path / "unmarked.png"))
    assert verdict.verdict == "no-match"


def test_features_in_one_row_and_a_stray_one_still_place_the_page():
    rng, size = np.random.default_rng(0), np.array([600, 800], np.float32)
    points = np.column_stack([np.linspace(0.4, 0.6, 20), rng.normal(0.3, 0.001, 20)])
    signatures, shapes = rng.integers(0, 256, (20, 32), np.uint8), np.zeros((20, 2))
    seen = points + rng.normal(0.1, 0.001, points.shape)
    points[0], seen[0] = (0.9, 0.9), (0.6, 0.6)
    page, leak = (
        Features(size, x.astype(np.float32), shapes, signatures, x[:, :0]) for x in (points, seen)
    )
    corner = np.array([[[0.0, 1.0]]])
    found = [
        cv2.perspectiveTransform(corner, x.homography) for x in match(page, leak, repeats=False)
    ]
    assert any(np.allclose(place, corner + 0.1, atol=0.02) for place in found)


def test_a_second_page_is_searched_in_a_view_of_its_own():
    page = text_page(5, (400, 500))
    leak = Leak(np.hstack([text_page(6, (400, 500)), page]))
    corners = np.array([[0.5, 0], [1, 0], [1, 1], [0.5, 1]])
    view = in_the_leak(flat_view(leak, corners), corners)
    assert view.points[:, 0].min() > 0.5
    [found] = match(describe(page, 0.48e6, 0.8, 1500), view, repeats=False)
    halved = np.array([[0.5, 0, 0.5], [0, 1, 0], [0, 0, 1]])
    assert found.homography / found.homography[2, 2] == pytest.approx(halved, abs=0.01)
