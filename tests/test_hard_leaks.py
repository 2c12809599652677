"""Leaks that lose the paper's tone, come in pieces, or do not show one upright page."""

import cv2
import numpy as np
import pytest
from PIL import Image

import screennet
from pages import black_and_white, copy_of, named, pages_of, read, save, scan, styled, text_page
from screennet.camera import MONITOR, SENSOR, Shot, projection, screenshot
from screennet.tracing.hints import parse_corners
from screennet.tracing.locate import align, bent_pages
from screennet.tracing.locate import search as locate


@pytest.fixture(autouse=True)
def in_the_archive(archive, monkeypatch):
    monkeypatch.setenv("SCREENNET_HOME", str(archive.home))


def side_by_side(left, right):
    return np.hstack([left, np.full((len(left), 20, 3), 70, np.uint8), right])


def test_a_scanner_apps_black_and_white_names_the_copy(archive, photo, tmp_path):
    leak = black_and_white(read(photo(archive.page("erin", "white.png"))))
    assert named(save(leak, tmp_path / "scanned.png")) == ["erin"]


@pytest.mark.slow
def test_only_a_copy_with_the_ink_mark_survives_thresholding(tmp_path, home):
    source = save(text_page(11, (600, 800)), tmp_path / "page.png")
    for recipient, ink in (("alice", True), ("bob", False)):
        copy = copy_of(source, recipient, ink=ink, home=home)
        leak = save(read(copy)[..., 1] > 128, tmp_path / "bitonal.tif")
        assert named(leak, home=home) == ([recipient] if ink else [])
    assert named(copy, home=home) == ["bob"]
    # A copy that is made again keeps its marks.
    before = copy.read_bytes()
    copy.unlink()
    [warning] = screennet.mark(source, to="bob", out=tmp_path / "out", home=home).warnings
    assert "first made without the ink mark" in warning.message
    assert copy.read_bytes() == before


def test_the_ink_mark_moves_no_edge_by_a_pixel_and_makes_no_speck(archive):
    page, copy = styled(read(archive.source("white.png"))), archive.page("bob", "white.png")
    assert np.abs(copy - page.astype(int)).max() < 25
    was_ink, is_ink = ((image[..., 1] < 128).astype(np.uint8) for image in (page, copy))
    near = np.ones((3, 3), np.uint8)
    assert np.all(cv2.erode(was_ink, near) <= is_ink)
    assert np.all(is_ink <= cv2.dilate(was_ink, near))


def test_five_who_average_their_copies_are_all_named(archive, photo):
    five = ["alice", "bob", "carol", "dave", "erin"]
    average = np.mean([archive.page(recipient, "scan.jpg") for recipient in five], axis=0)
    assert named(photo(np.rint(average).astype(np.uint8))) == five


@pytest.mark.slow
def test_photos_too_faint_alone_name_the_copy_together(archive, tmp_path):
    page, copy = styled(read(archive.source("white.png"))), archive.page("carol", "white.png")
    leaks = []
    for seed in range(4):
        noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 12, copy.shape), (0, 0), 1)
        faint = (page + 0.028 * (copy - page.astype(float)) + noise) * 0.9
        leaks.append(save(np.rint(faint.clip(0, 255)).astype(np.uint8), tmp_path / f"{seed}.png"))
    assert screennet.trace(leaks[0])[0].verdict == "inconclusive"
    (tmp_path / "notes.txt").write_text("seen on Monday")
    failed, verdict = screennet.trace([*leaks, tmp_path / "notes.txt"], together=True)
    assert (failed.verdict, failed.leak) == ("error", str(tmp_path / "notes.txt"))
    assert [copy.id for copy in verdict.recipients] == ["carol"]
    assert verdict.leak == " + ".join(map(str, leaks))


@pytest.mark.parametrize(
    ("top", "is_dark"),
    [
        (300, False),
        *(pytest.param(*way, marks=pytest.mark.slow) for way in [(600, True), (800, False)]),
    ],
)
def test_a_snippet_of_two_lines_names_the_copy(archive, tmp_path, top, is_dark):
    strip = archive.page("bob", "white.png")[top : top + 40]
    strip = cv2.resize(255 - strip if is_dark else strip, None, fx=1.3, fy=1.3)
    assert named(save(strip, tmp_path / "snippet.jpg", quality=85)) == ["bob"]


def test_a_photo_of_two_pages_names_both_copies(archive, photo):
    both = side_by_side(archive.page("alice", "white.png"), archive.page("dave", "scan.jpg"))
    [verdict] = screennet.trace(photo(both))
    assert sorted(copy.id for copy in verdict.recipients) == ["alice", "dave"]
    assert sorted(pages_of(verdict)) == [("scan.jpg", 1), ("white.png", 1)]


def test_two_copies_of_one_page_side_by_side_are_both_named(archive, tmp_path):
    both = side_by_side(*(archive.page(name, "white.png") for name in ("bob", "erin")))
    assert named(save(screenshot(both), tmp_path / "window.png")) == ["bob", "erin"]


@pytest.mark.parametrize(
    ("turns", "step"),
    [(1, -1), *(pytest.param(*way, marks=pytest.mark.slow) for way in [(0, -1), (2, 1), (3, 1)])],
)
def test_a_turned_or_mirrored_crop_traces(archive, tmp_path, turns, step):
    crop = screenshot(archive.page("bob", "white.png"))[200:700, 550:1050]
    assert named(save(np.rot90(crop[:, ::step], turns), tmp_path / "leak.png")) == ["bob"]


@pytest.mark.slow
def test_a_heic_photo_traces(archive, photo, tmp_path):
    taken = read(photo(archive.page("alice", "white.png")))[600:1800, 1100:2100]
    leak = save(taken, tmp_path / "IMG_0001.HEIC", quality=50, enc_params={"preset": "ultrafast"})
    assert leak.read_bytes()[4:12] == b"ftypheic"
    assert named(leak) == ["alice"]


def test_a_copy_of_a_heic_file_traces(tmp_path, home):
    copy = copy_of(save(scan(7, (420, 540), letters=12), tmp_path / "page.heic"), home=home)
    assert copy.read_bytes()[4:12] == b"ftypheic"
    assert named(copy, home=home) == ["alice"]


@pytest.mark.slow
def test_a_multi_page_tiff_names_each_pages_copy(archive, tmp_path):
    first, second = (
        Image.fromarray(archive.page(*which))
        for which in (("bob", "scan.jpg"), ("dave", "white.png"))
    )
    first.save(tmp_path / "fax.tif", save_all=True, append_images=[second])
    assert named(tmp_path / "fax.tif") == ["bob", "dave"]


def test_a_mark_pasted_from_another_document_names_nobody(archive, tmp_path):
    mark = archive.page("alice", "white.png") - styled(read(archive.source("white.png"))).astype(
        int
    )
    forged = np.clip(read(archive.source("scan.jpg")) + 2 * mark, 0, 255).astype(np.uint8)
    [verdict] = screennet.trace(save(forged, tmp_path / "forged.png"))
    assert (verdict.verdict, pages_of(verdict)) == ("inconclusive", [("scan.jpg", 1)])


def test_rough_corners_place_a_page_that_the_search_misses(archive, photo, monkeypatch):
    page = archive.page("dave", "white.png")
    leak = photo(page)
    monkeypatch.setattr(locate._Search, "first_page", lambda _: None)
    assert screennet.trace(leak)[0].step == "find"
    on_screen = np.array([[[441, 55], [441, 985], [1159, 55], [1159, 985]]], float)
    corners = cv2.perspectiveTransform(on_screen, projection(Shot(), MONITOR, SENSOR))[0]
    corners += [(14, -9), (-12, 15), (10, 13), (-15, 6)]
    assert named(leak, corners=corners.tolist()) == ["dave"]


@pytest.mark.slow
def test_a_page_that_no_search_finds_traces_once_it_is_given(tmp_path, home, monkeypatch):
    monkeypatch.setattr(locate, "plain_sightings", lambda *_: [])
    source = save(np.full((800, 600), 235, np.uint8), tmp_path / "blank.png")
    leak = save(screenshot(read(copy_of(source, home=home))), tmp_path / "window.png")
    assert screennet.trace(leak, home=home)[0].step == "find"
    source.unlink()  # the investigator has only its path
    assert named(leak, document=source, page=1, home=home) == ["alice"]


def test_a_page_that_is_found_and_does_not_line_up_says_so(archive, monkeypatch):
    monkeypatch.setattr(align, "HOPELESS_CORRELATION", 1.1)
    monkeypatch.setattr(bent_pages.BentFits, "better_than", lambda *_: None)
    [verdict] = screennet.trace(archive.copy("bob", "white.png"))
    assert (verdict.verdict, verdict.step) == ("no-match", "align")
    assert "--corners" in verdict.reason
    assert f"page 1 of {archive.source('white.png')}" in verdict.reason


@pytest.mark.parametrize(
    "typed", ["1,2 300,4 305,406.5 7,400", "(1, 2), (300, 4), (305, 406.5), (7, 400)"]
)
def test_corners_are_read_as_people_type_them(typed):
    assert parse_corners(typed) == [(1, 2), (300, 4), (305, 406.5), (7, 400)]


@pytest.mark.parametrize(
    ("hints", "cause"),
    [
        ({"page": 1}, "needs its document"),
        ({"document": "report.pdf", "page": 3}, "pages 1-2, not 3"),
        ({"document": "lost.pdf"}, "no document of that path or hash"),
        ({"corners": [(0, 0), (1, 0), (1, 1), (0, 1)]}, "in the leak's pixels"),
        ({"corners": [(0, 0), (100, 100), (200, 200), (0, 300)]}, "do not outline"),
        ({"corners": [(0, 0), (500, 0), (0, float("nan")), (9, 9)]}, "four points"),
    ],
)
def test_a_bad_hint_is_refused(archive, monkeypatch, hints, cause):
    monkeypatch.chdir(archive.source(""))
    with pytest.raises(screennet.UsageError, match=cause):
        screennet.trace(archive.copy("bob", "white.png"), **hints)
