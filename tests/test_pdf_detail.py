"""A PDF's page is drawn finely enough for everything on it."""

import cv2
import numpy as np
import pytest
import zxingcpp

from pages import copy_of, named, read
from pdfs import HEIGHT, WIDTH, Pdf, line, words_of

TYPE = "".join(line("harbour wages, tolls and salvage " * 2, y, size=7) for y in range(10, 190, 9))
SHARP = Pdf(TYPE).drawn(300)
PAPER = np.full((HEIGHT, WIDTH, 3), (240, 235, 220), np.uint8)  # at 72 dpi
PHOTO = cv2.resize(np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8), (500, 400))


def dpi_of(pdf, folder):
    return round(72 * pdf.read(folder).shape[1] / WIDTH)


def layered(how):
    pdf, ink = Pdf().picture(PAPER), np.zeros_like(PAPER)
    if how == "mask":
        return pdf.picture(ink, entries=f"/Mask {pdf.image(SHARP < 128)}")
    if how == "soft mask":
        return pdf.picture(ink, entries=f"/SMask {pdf.image(255 - SHARP)}")
    if how == "blocks":
        for number, block in enumerate(np.split(SHARP[:750] < 128, 6)):
            pdf.picture(block, (0, 170 - 30 * number, WIDTH, 30))
        return pdf
    if how == "a small code":
        return pdf.picture(SHARP[100:200, 100:200] < 128, (10, 10, 24, 24))
    pdf = pdf if how == "a table" else Pdf(TYPE)
    return pdf.picture(SHARP[:250, :500], (10, 10, 120, 60))


@pytest.mark.parametrize(
    "how", ["mask", "soft mask", "blocks", "a small code", "a table", "a table among type"]
)
def test_the_finest_layer_sets_the_resolution(tmp_path, how):
    assert dpi_of(layered(how), tmp_path) == 300


def test_a_photo_or_a_logo_does_not_make_a_page_of_type_larger(tmp_path):
    pdf = Pdf(TYPE).picture(PHOTO, (10, 10, 100, 80)).picture(SHARP[:99, :99], (200, 180, 12, 12))
    assert dpi_of(pdf, tmp_path) == 200


def test_small_print_gets_more_pixels(tmp_path):
    assert dpi_of(Pdf(TYPE + line("all rights reserved", 2, size=2.5)), tmp_path) == 317


@pytest.mark.parametrize("kind", ["QRCode", "DataMatrix", "Code128"])
@pytest.mark.parametrize("how", ["boxes", "a picture", "boxes on a coarse scan"])
def test_a_fine_code_is_still_read(tmp_path, kind, how):
    text, module = "box 4471 shelf 9920 harbour office", 0.45
    code = zxingcpp.create_barcode(text, getattr(zxingcpp.BarcodeFormat, kind), force_square=True)
    dark = np.array(zxingcpp.write_barcode_to_image(code, add_quiet_zones=False)) < 128
    pdf = Pdf().picture(cv2.resize(PAPER, None, fx=2, fy=2)) if "scan" in how else Pdf()
    if how == "a picture":
        pdf.picture(dark, (20, 20, *(module * side for side in dark.shape[::-1])))
    else:
        boxes = "".join(f"{x} {-y} 1 1 re " for y, x in np.argwhere(dark))
        pdf.paint(f"{module} 0 0 {module} 20 100 cm {boxes} f")
    copy = pdf.copied(tmp_path)
    found = zxingcpp.read_barcodes(copy[0].get_pixmap(dpi=400).pil_image())
    assert [code.text for code in found] == [text]


@pytest.mark.parametrize(
    "rule",
    ["0 w 20 100 m 220 100 l S", "0.02 w 20 100 m 220 100 l S", "20 100 200 0 re f"],
    ids=["no width", "thin", "an empty box"],
)
def test_a_hairline_is_a_whole_pixel_of_ink(tmp_path, rule):
    assert (255.0 - Pdf(rule).read(tmp_path)[:, 300]).sum() == pytest.approx(255, abs=20)


def test_letters_outlined_with_a_hairline_show_and_leave_the_rest_as_it_was(tmp_path):
    rest = Pdf(line("plain", 170)).picture(PHOTO, (10, 130, 30, 24), "/Mask[0 99 0 255 0 255]")
    before = rest.paint("q 0 0 240 10 re W n 0 0 1 rg 0 0 99 99 re f Q").read(tmp_path)
    after = rest.paint(line("load limit", how="0 w 1 Tr", size=14)).read(tmp_path)
    assert after[240:290].min() < 60
    assert np.array_equal(
        np.delete(after, slice(240, 290), 0), np.delete(before, slice(240, 290), 0)
    )
    assert words_of(rest.copied(tmp_path)) == ["limit", "load", "plain"]


def test_a_small_label_is_drawn_finely_enough_to_hold_a_mark(tmp_path):
    bars = "".join(f"{8 + 4 * n} 4 {1 + n * n % 3} 16 re " for n in range(34))
    source = Pdf(f"{line('Box 41 copper lantern 6985', 24, 8, size=8)}{bars}f", (153, 36))
    copy = copy_of(source.saved(tmp_path))
    assert read(copy).shape[0] == 400
    assert named(copy) == ["alice"]
