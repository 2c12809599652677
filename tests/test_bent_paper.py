"""Photos of paper that is curled, folded or crumpled, and copies from an uneven feed."""

import cv2
import numpy as np
import pytest

import screennet
from pages import named, pages_of, read, save, text_page
from screennet.camera import screenshot
from screennet.imaging.warps import Leak, Warp, cell_middles
from screennet.marks.canvas import Canvas
from screennet.simulation.printouts import Handling, photograph_printout
from screennet.tracing.locate import bent_pages
from screennet.tracing.locate.align import align
from screennet.tracing.locate.flatten import flatten

CANVAS = Canvas(2, 2)
ROUGH = Handling(curl=0.06, folds=3, crumples=10, is_obscured=True)


@pytest.fixture(autouse=True)
def in_the_archive(request, monkeypatch):
    if "archive" in request.fixturenames:
        monkeypatch.setenv("SCREENNET_HOME", str(request.getfixturevalue("archive").home))


def photo_of(page, handling, folder):
    return save(photograph_printout(page, handling), folder / "photo.jpg", quality=90)


def shifted(page, right, down):
    """Each pixel of the result shows the page that many pixels further on."""
    rows, columns = np.indices(page.shape[:2], np.float32)
    x, y = np.float32(columns + right), np.float32(rows + down)
    return cv2.remap(page, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def found_shifts(warp):
    """In canvas pixels, how far from its place on the page the leak has each point."""
    return (np.dstack(warp.grid(CANVAS.size)) - cell_middles(CANVAS.size)) * CANVAS.size


@pytest.mark.parametrize(
    "handling",
    [
        ROUGH,
        pytest.param(Handling(curl=0.12), marks=pytest.mark.slow),
        pytest.param(Handling(folds=4, seed=1), marks=pytest.mark.slow),
        pytest.param(Handling(crumples=30, seed=2), marks=pytest.mark.slow),
    ],
)
def test_a_photo_of_a_bent_printout_names_the_copy(archive, tmp_path, handling):
    assert named(photo_of(archive.page("carol", "white.png"), handling, tmp_path)) == ["carol"]


@pytest.mark.slow
def test_a_bent_printout_of_the_original_finds_its_page_and_names_nobody(archive, tmp_path):
    [verdict] = screennet.trace(photo_of(read(archive.source("white.png")), ROUGH, tmp_path))
    assert (verdict.verdict, pages_of(verdict)) == ("inconclusive", [("white.png", 1)])


@pytest.mark.slow
def test_another_page_in_the_same_type_cannot_be_bent_to_fit(archive, tmp_path):
    [verdict] = screennet.trace(photo_of(text_page(77), ROUGH, tmp_path))
    assert verdict.verdict == "no-match"


def test_a_flat_leak_is_never_fitted_as_bent(archive, tmp_path, monkeypatch):
    monkeypatch.delattr(bent_pages, "flatten")
    monkeypatch.delattr(bent_pages, "spread")
    assert named(save(screenshot(archive.page("bob", "white.png")), tmp_path / "a.png")) == ["bob"]


def test_the_wobble_of_a_sheet_feeder_is_noticed_and_taken_up():
    page = text_page(3, CANVAS.size)
    wobble = 1.5 * np.sin(np.arange(800) / 40)[:, None]
    leak = Leak(shifted(page, 0, wobble))
    flat = align(leak, page, np.eye(3))
    assert flat.unevenness > bent_pages.LEAST_UNEVENNESS
    misses = found_shifts(flatten(leak, page, flat.warp, is_close=True).warp)[..., 1] + wobble
    assert misses[100:-100, 100:-100].std() < 0.2 * wobble.std()


def test_flattening_leaves_the_shifts_of_single_letters_to_be_read():
    page = text_page(4, CANVAS.size)
    signs = np.random.default_rng(0).choice([-0.3, 0.3], (32, 80))
    mark = cv2.resize(signs, CANVAS.size, interpolation=cv2.INTER_NEAREST)
    fit = flatten(Leak(shifted(page, mark, 0)), page, Warp(np.eye(3)))
    is_ink = page[..., 1] < 128
    taken = -found_shifts(fit.warp)[..., 0][is_ink] @ mark[is_ink] / np.sum(mark[is_ink] ** 2)
    assert abs(taken) < 0.15


def test_a_bent_warp_agrees_with_itself_in_both_directions():
    points = cell_middles((30, 40))
    places = 0.1 + 0.7 * points + 0.02 * np.sin(5 * points[..., ::-1])
    warp = Warp(np.array([[0.7, 0.01, 0.1], [0, 0.7, 0.1], [0.02, 0, 1]])).through(places)
    assert np.dstack(warp.grid((30, 40))) == pytest.approx(places, abs=1e-5)
    finer = cell_middles((70, 90))
    assert warp.at(finer) == pytest.approx(np.dstack(warp.grid((70, 90))), abs=1e-5)
    assert warp.on_page(places.reshape(-1, 2)) == pytest.approx(points.reshape(-1, 2), abs=1e-3)


def test_a_figure_keeps_the_folds_of_the_page_that_it_is_from():
    points = cell_middles((40, 40))
    bent = Warp(np.eye(3)).through(points + 0.02 * np.abs(np.sin(9 * points[..., ::-1])))
    to_page = Warp(np.array([[2, 0, -0.5], [0, 2, -0.5], [0, 0, 1.0]]))
    joined = bent.after(to_page, guess=to_page)
    assert joined.at((points + 0.5) / 2) == pytest.approx(bent.at(points), abs=2e-3)


def open_book(left, right, steepest=1.2):
    """Each page dives into the gutter, at up to `steepest` radians, and is shaded there."""
    sheet = np.minimum(np.hstack([left, right])[..., 1], 240).astype(np.float32)
    height, width = sheet.shape
    along = np.arange(width) - (width - 1) / 2
    angle = steepest * np.exp(-np.abs(along) / (0.1 * width)) - 0.1
    across, rise = np.cumsum(np.cos(angle)), np.cumsum(np.sin(angle) * np.sign(along))
    nearness = 1 / (1 - rise / (1.2 * width))
    places = (across - across.mean()) * nearness
    x, y = np.arange(1.1 * width) - 0.55 * width, np.arange(1.2 * height) - 0.6 * height
    columns = np.interp(x, places, np.arange(width), -9, -9)
    rows = y[:, None] / np.interp(x, places, nearness) + height / 2
    maps = (np.broadcast_to(one, rows.shape).astype(np.float32) for one in (columns, rows))
    lit = cv2.GaussianBlur(sheet * (0.2 + 0.7 * np.cos(angle)), (0, 0), 0.6).astype(np.float32)
    photo = cv2.remap(lit, *maps, cv2.INTER_LINEAR, borderValue=60)
    return (photo + np.random.default_rng(0).normal(0, 1.5, photo.shape)).clip(0, 255).astype("u1")


@pytest.mark.slow
def test_both_pages_of_an_open_book_name_their_copies(archive, tmp_path):
    book = open_book(archive.page("carol", "white.png"), archive.page("dave", "scan.jpg"))
    assert named(save(book, tmp_path / "book.jpg", quality=90)) == ["carol", "dave"]
