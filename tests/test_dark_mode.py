"""Leaks from viewers that show a page light on dark."""

import cv2
import numpy as np
import pytest

import screennet
from pages import copy_of, named, pages_of, read, save, text_page
from screennet.camera import screenshot
from screennet.imaging.warps import Leak, Warp
from screennet.index.features import describe
from screennet.tracing.locate.dark_mode import inverted_parts, looks_dark
from screennet.tracing.locate.match import match

PICTURE = np.s_[300:620, 200:680]


def darkened(page):
    """Invert the brightness, and keep the hues."""
    parts = cv2.cvtColor(page, cv2.COLOR_RGB2YCrCb)
    parts[..., 0] = 230 - 0.8 * parts[..., 0]
    return cv2.cvtColor(parts, cv2.COLOR_YCrCb2RGB)


def darkened_but_for_its_picture(page):
    dark = darkened(page)
    dark[PICTURE] = page[PICTURE]
    return dark


def illustrated_page():
    page = text_page(31).copy()
    blobs = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    page[PICTURE] = cv2.resize(blobs, (480, 320), interpolation=cv2.INTER_CUBIC)
    return page


def test_a_screenshot_in_dark_mode_names_the_copy(archive, tmp_path):
    leak = save(screenshot(darkened(archive.page("dave", "white.png"))), tmp_path / "dark.png")
    assert named(leak, home=archive.home) == ["dave"]


@pytest.mark.slow
def test_a_photo_of_two_pages_in_dark_mode_names_both_copies(archive, photo):
    both = np.hstack([archive.page("erin", "white.png"), archive.page("bob", "scan.jpg")])
    assert named(photo(255 - both), home=archive.home) == ["bob", "erin"]


@pytest.mark.slow
def test_the_original_in_dark_mode_finds_its_page_and_names_nobody(archive, tmp_path):
    leak = save(screenshot(darkened(read(archive.source("white.png")))), tmp_path / "dark.png")
    [verdict] = screennet.trace(leak, home=archive.home)
    assert (verdict.verdict, pages_of(verdict)) == ("inconclusive", [("white.png", 1)])


@pytest.mark.slow
def test_a_dark_slide_that_a_viewer_made_light_traces(tmp_path):
    copy = read(copy_of(save(255 - text_page(32, letters=24), tmp_path / "slide.png")))
    assert named(save(screenshot(255 - copy), tmp_path / "light.png")) == ["alice"]


@pytest.mark.slow
def test_a_dark_mode_that_spares_pictures_traces(tmp_path, photo):
    copy = read(copy_of(save(illustrated_page(), tmp_path / "page.png")))
    assert named(photo(darkened_but_for_its_picture(copy))) == ["alice"]


def test_only_what_was_inverted_is_turned_back():
    page = illustrated_page()
    assert inverted_parts(Leak(page), np.eye(3), page) is None
    leak = Leak(darkened_but_for_its_picture(page))
    warp = Warp(np.eye(3), inverted=inverted_parts(leak, np.eye(3), page))
    restored, _ = leak.rectify(warp, (850, 1100), colour=False)
    assert np.mean(np.abs(restored - Leak(page).grey.astype(int)) > 40) < 0.01


def test_a_light_page_in_a_dark_window_does_not_look_dark():
    page = text_page(33)
    assert not looks_dark(Leak(screenshot(page)))
    assert looks_dark(Leak(screenshot(darkened(page))))


def test_the_features_of_a_negative_need_no_second_search():
    page = text_page(34, (400, 400))
    light, dark = (describe(image, 400**2, 1, 300) for image in (page, 255 - page))
    [found] = match(light, dark.negative(), repeats=False)
    assert found.inliers > 150
