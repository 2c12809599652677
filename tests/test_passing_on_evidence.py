"""What tells the first holder's own leak from one that was taken from a later page."""

import cv2
import numpy as np
import pytest

from pages import copy_of, named, read, save, scan, text_page
from screennet.camera import screenshot
from screennet.imaging.pixels import resize
from screennet.imaging.warps import POWERS, Leak, Warp
from screennet.installation.ledger.lineage import GRID, Placement
from screennet.marks.canvas import Canvas
from screennet.tracing.lineage.detail import Detail
from screennet.tracing.lineage.figure import Figure
from screennet.tracing.lineage.grain import Residue, grain_of
from screennet.tracing.lineage.window import Window
from screennet.tracing.lineage.writing import has_other_writing
from test_passing_on import held_back, narrowed, pasted, unscreened  # noqa: F401  # a fixture

CANVAS = Canvas(3, 4)
EVERY_CELL = np.ones((GRID, GRID), bool)


def canvas_of(seed, letters=17):
    return text_page(seed, CANVAS.size, letters=letters)[..., 0].copy()


def with_fringes(page):
    y, x = np.indices(page.shape[:2])
    fringes = 5 * np.sin(x / 4 + (y / 90) ** 2)[..., None]
    return np.clip(page * 0.9 + fringes, 0, 255).round().astype(np.uint8)


@pytest.mark.slow
@pytest.mark.parametrize("is_purged", [False, True])
def test_a_pasted_photo_of_a_screen_is_told_from_her_own_by_its_fringes(tmp_path, run, is_purged):
    page = scan(1).copy()
    page[600:] = np.median(page, axis=(0, 1))
    alices = read(copy_of(save(page, tmp_path / "deed.png"), "alice"))
    on_screen = np.pad(with_fringes(alices), ((500, 500), (400, 400), (0, 0)), constant_values=70)
    sheet, [area] = pasted((on_screen, (20, 100)))
    report = save(sheet, tmp_path / "report.jpg", quality=90)
    copy_of(report, "bob")
    if is_purged:
        run("ledger", "purge", report, "--yes")
    assert named(save(screenshot(alices), tmp_path / "own.png")) == ["alice"]
    assert held_back(save(screenshot(read(report)[area][500:-500, 400:-400]), tmp_path / "cut.png"))


@pytest.mark.slow
def test_a_blurred_leak_of_her_page_lacks_the_mark_that_a_small_figure_would_give(tmp_path):
    alices = read(copy_of(save(scan(1), tmp_path / "deed.png"), "alice"))
    page, [area] = pasted((narrowed(alices, 300), (500, 700)))
    bobs = read(copy_of(save(page, tmp_path / "report.png"), "bob"))
    own, figure = (narrowed(one, 850) for one in (narrowed(alices, 300), bobs[area]))
    assert named(save(screenshot(own), tmp_path / "own.png")) == ["alice"]
    assert held_back(save(screenshot(figure), tmp_path / "figure.png"))


def test_an_edge_that_was_placed_badly_is_not_a_figures_grain():
    page = np.full(CANVAS.size[::-1], 200, np.uint8)
    misplaced = page.copy()
    misplaced[:, ::150] = misplaced[:, 1::150] = 0

    def grain(image):
        return grain_of(Residue.of(Leak(image), Warp(np.eye(3)), page), page, EVERY_CELL)

    assert grain(misplaced) is None
    assert grain(with_fringes(page[..., None])[..., 0]) is not None


@pytest.mark.parametrize("shrinking", [cv2.INTER_AREA, cv2.INTER_NEAREST])
def test_no_way_to_enlarge_a_figure_gives_detail_beyond_it(shrinking):
    page, scales = canvas_of(1)[:800, :800], np.array([0.25, 0.25])
    figure = cv2.resize(page, (200, 200), interpolation=shrinking)
    blocky = cv2.resize(figure, (800, 800), interpolation=cv2.INTER_NEAREST_EXACT)
    bilevel = cv2.threshold(resize(figure, (800, 800)), 0, 255, cv2.THRESH_OTSU)[1]
    larger = resize(resize(page, (300, 300)), (800, 800))
    details = [Detail(x, page, np.ones_like(page), EVERY_CELL) for x in (blocky, bilevel, larger)]
    assert [detail.is_beyond(scales) for detail in details] == [False, False, True]


def test_a_form_with_other_words_is_no_figure_of_her_page_unless_the_leak_lacks_hers_too():
    hers, other = canvas_of(1), canvas_of(2, letters=23)
    for form in (hers, other):
        form[100:1500:100] = form[101:1500:100] = form[:, 100:1100:200] = 0
    placement = Placement(np.eye(3), np.zeros((len(POWERS), 2)), ~EVERY_CELL, is_exact=True)
    assert has_other_writing(hers, other, placement, leak=hers)
    assert not has_other_writing(hers, other, placement, leak=other)
    assert not has_other_writing(hers, np.roll(hers, (14, -9), (0, 1)), placement, leak=hers)


@pytest.mark.parametrize("is_bent", [False, True])
def test_a_window_shows_the_same_as_the_whole_canvas(is_bent):
    page, rng = text_page(1, CANVAS.size), np.random.default_rng(0)
    shifts = rng.normal(0, 0.002, (5, 4, 2)).astype(np.float32) if is_bent else None
    slant = np.array([[0.8, 0.05, 0.1], [-0.03, 0.8, 0.1], [0.05, 0, 1]])
    warp, cells = Warp(slant, rng.normal(0, 0.004, (len(POWERS), 2)), shifts), ~EVERY_CELL
    cells[26:40, 20:30] = True
    window = Window.around(cells, CANVAS)
    whole, part = (
        one.view_of(Leak(page), warp, 0, lambda: page, cells)
        for one in (Window(CANVAS, CANVAS), window)
    )
    assert part.canvas == Canvas(1, 2)
    assert cv2.absdiff(window.cut(whole.straightened), part.straightened).mean() < 0.5


@pytest.mark.parametrize(("slant", "is_flat"), [(0, True), (0.2, False)])
def test_doubtful_cells_around_a_flat_excerpt_do_not_hide_that_a_leak_shows_more(slant, is_flat):
    held = ~EVERY_CELL
    held[::3, ::3] = held[20:30] = True
    homography = np.array([[0.5, 0, 0.1], [0, 0.8, 0.1], [slant, 0, 1]])
    placement = Placement(homography, np.zeros((len(POWERS), 2)), ~held, is_exact=True)
    beyond = Figure(None, None, placement).beyond
    assert beyond[:17].any() == is_flat
    assert not beyond[18:32].any()
