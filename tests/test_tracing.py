from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pymupdf
import pytest
from PIL import Image, ImageDraw, ImageFont

import screennet
from pages import copy_of, named, pages_of, read, save, scan, text_page
from screennet.camera import screenshot
from screennet.tracing.locate import search as locate
from screennet.tracing.read.moire import remove_moire


@pytest.mark.parametrize(
    ("name", "number", "shot"),
    [
        ("scan.jpg", 1, {}),
        ("scan.jpg", 1, {"tilt": (42, 0, 0)}),
        pytest.param("white.png", 1, {"distance": 650, "tilt": (2, 3, 0)}, marks=pytest.mark.slow),
        ("white.png", 1, {"distance": 1400, "tilt": (1, 2, 1), "lens_blur": 0.6}),
        ("report.pdf", 2, {"tilt": (0, 0, 90), "distance": 1500}),
    ],
)
def test_a_photo_names_its_copy_and_page(archive, photo, name, number, shot):
    leak = photo(archive.page("bob", name, number), **shot)
    [verdict] = screennet.trace(leak, home=archive.home)
    assert verdict.verdict == "identified"
    assert pages_of(verdict) == [(name, number)]
    [copy] = verdict.recipients
    assert (copy.id, copy.document) == ("bob", str(archive.source(name)))
    assert 0 < copy.error_bound <= 1e-9


def test_a_screenshot_names_its_copy(archive, tmp_path):
    leak = save(screenshot(archive.page("carol", "report.pdf")), tmp_path / "window.png")
    assert named(leak, home=archive.home) == ["carol"]


def test_a_photo_of_the_original_finds_the_page_and_names_nobody(archive, photo):
    [verdict] = screennet.trace(photo(read(archive.source("scan.jpg"))), home=archive.home)
    assert (verdict.verdict, verdict.recipients) == ("inconclusive", ())
    assert pages_of(verdict) == [("scan.jpg", 1)]
    assert verdict.step == "score"
    assert "--together" in verdict.reason


@pytest.mark.slow
def test_another_page_in_the_same_typeface_is_no_match(archive, photo):
    [verdict] = screennet.trace(photo(text_page(99)), home=archive.home)
    assert (verdict.verdict, verdict.pages, verdict.recipients) == ("no-match", (), ())
    assert verdict.step == "find"
    assert "--document" in verdict.reason


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (40000, 8), (600, 800)])
def test_an_image_of_nothing_is_no_match(archive, tmp_path, shape):
    leak = save(np.full(shape, 200, np.uint8), tmp_path / "nothing.png")
    assert screennet.trace(leak, home=archive.home)[0].verdict == "no-match"


def test_three_who_average_their_copies_are_all_named(archive, photo):
    three = ["alice", "carol", "erin"]
    average = np.mean([archive.page(recipient, "white.png") for recipient in three], axis=0)
    assert named(photo(np.rint(average).astype(np.uint8)), home=archive.home) == three


def test_a_pdf_spliced_from_two_copies_names_both(archive, tmp_path):
    with pymupdf.open() as spliced:
        for number, recipient in enumerate(["dave", "erin"]):
            copy = pymupdf.open(archive.copy(recipient, "report.pdf"))
            spliced.insert_pdf(copy, from_page=number, to_page=number)
        spliced.save(tmp_path / "spliced.pdf")
    [verdict] = screennet.trace(tmp_path / "spliced.pdf", home=archive.home)
    assert sorted(copy.id for copy in verdict.recipients) == ["dave", "erin"]
    assert sorted(pages_of(verdict)) == [("report.pdf", 1), ("report.pdf", 2)]


def test_the_search_can_be_limited_to_one_document(archive, small):
    leak, home = archive.copy("bob", "white.png"), archive.home
    assert named(leak, document=archive.source("white.png"), home=home) == ["bob"]
    assert named(leak, document=archive.source("scan.jpg"), home=home) == []
    with pytest.raises(screennet.UsageError, match="was ever marked"):
        screennet.trace(leak, document=small, home=home)


@pytest.mark.slow
def test_the_mark_decides_between_more_look_alikes_than_are_shortlisted(
    tmp_path, photo, monkeypatch
):
    monkeypatch.setattr(locate, "THOROUGH", replace(locate.THOROUGH, shortlist=1))
    for number in range(4):
        form = Image.fromarray(text_page(5))
        font = ImageFont.load_default(17)
        ImageDraw.Draw(form).text((600, 30), f"No. {number}", "black", font)
        save(np.asarray(form), tmp_path / "forms" / f"form{number}.png")
    twin = save(read(tmp_path / "forms" / "form2.png"), tmp_path / "forms" / "twin.tif")
    screennet.mark(tmp_path / "forms", to=["alice", "bob"], out=tmp_path / "out")
    for name in ("form0.png", "form2.png", twin.name):
        [verdict] = screennet.trace(photo(read(tmp_path / "out" / "bob" / name)))
        assert pages_of(verdict) == [(name, 1)]
        assert [copy.id for copy in verdict.recipients] == ["bob"]


@pytest.mark.slow
def test_a_page_with_one_line_traces(tmp_path, photo):
    page = Image.new("L", (1240, 1754), 255)
    ImageDraw.Draw(page).text(
        (150, 160), "The safe opens with 4711.", 0, ImageFont.load_default(24)
    )
    copy = copy_of(save(np.asarray(page), tmp_path / "line.png"))
    assert named(photo(read(copy))) == ["alice"]


@pytest.mark.slow
def test_a_page_that_repeats_itself_traces(tmp_path, photo):
    page = Image.new("L", (1000, 1400), 255)
    draw = ImageDraw.Draw(page)
    for row, column in np.ndindex(40, 7):
        left, top = 80 + 120 * column, 100 + 30 * row
        draw.rectangle((left, top, left + 120, top + 30), outline=0)
        draw.text((left + 60, top + 6), "0.00", 0, ImageFont.load_default(16))
    copy = copy_of(save(np.asarray(page), tmp_path / "budget.png"))
    assert named(copy) == named(photo(read(copy))) == ["alice"]


@pytest.mark.parametrize("top", [330, 930])
@pytest.mark.slow
def test_a_view_of_one_of_several_equal_paragraphs_traces(tmp_path, photo, top):
    page = np.tile(text_page(8, (1100, 300)), (5, 1, 1))
    copy = read(copy_of(save(page, tmp_path / "clauses.png")))
    assert named(photo(copy[top : top + 450, 200:900])) == ["alice"]


def test_white_type_on_black_traces(tmp_path, photo):
    slide = text_page(7, (1600, 1000), paper=(0, 0, 0), ink=(240, 240, 240), letters=40).copy()
    slide[400:] = 0
    assert named(photo(read(copy_of(save(slide, tmp_path / "slide.png"))))) == ["alice"]


def test_a_stamp_traces(tmp_path, photo):
    copy = copy_of(save(scan(3, (200, 240), letters=11), tmp_path / "stamp.png"))
    assert named(photo(read(copy))) == ["alice"]


@pytest.mark.slow
def test_a_receipt_traces_whole_and_scrolled(tmp_path, photo):
    page = read(copy_of(save(text_page(4, (600, 3600), letters=26), tmp_path / "receipt.png")))
    assert named(photo(page)) == ["alice"]
    assert named(photo(page[1500:2100])) == ["alice"]


@pytest.mark.slow
def test_a_newspaper_traces_whole_and_zoomed_in_and_beside_a_smaller_scan(tmp_path, photo):
    sheet = text_page(6, (4330, 5600), paper=(225,) * 3, letters=34)[..., 0]
    smaller = cv2.resize(sheet, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    sources = [save(x, tmp_path / f"{len(x)}.jpg", quality=85) for x in (sheet, smaller)]
    large, small = screennet.mark(sources, to="alice", out=tmp_path / "out").copies
    page = read(Path(large.path))
    leaks = [photo(page), photo(page[2600:3500, 1800:3300], "zoomed.jpg"), small.path]
    found = [[copy.document for copy in one.recipients] for one in screennet.trace(leaks)]
    assert found == [[large.source], [large.source], [small.source]]


def test_moire_is_removed_and_broadband_grain_is_kept():
    reference = np.full((400, 400, 3), 200, np.uint8)
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 12, (400, 400)), (0, 0), 1.5)
    y, x = np.mgrid[:400, :400]
    fringes = 15 * np.cos(0.45 * x + 0.2 * y + 0.0001 * x * y)
    seen = np.rint(reference + (grain + fringes)[..., None]).astype(np.uint8)
    left = (remove_moire(seen, reference, np.ones((400, 400), np.uint8))[..., 0] - 200.0).ravel()
    assert abs(left @ fringes.ravel()) / np.sum(fringes**2) < 0.1
    assert left @ grain.ravel() / np.sum(grain**2) > 0.7
