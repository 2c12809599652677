"""The visible line that names a copy's recipient."""

import sqlite3
from datetime import UTC, datetime

import cv2
import numpy as np
import pymupdf
import pytest

import screennet
from pages import copy_of, is_flattened, memo, named, read, save, scan
from screennet.documents.stamp import Strip, strips_of
from screennet.errors import UsageError
from screennet.imaging.pixels import as_grey

NOTICE = "Not for <b>circulation</b> & (so on)"


def inked(page, without):
    """Return the rows and columns that a notice darkens."""
    return np.nonzero(as_grey(without).astype(int) - as_grey(page) > 60)


def is_in_a_strip(rows, columns, page):
    return any(
        top <= rows.min()
        and rows.max() <= bottom
        and left <= columns.min() < columns.max() <= right
        for left, top, right, bottom in strips_of(*page.shape[1::-1])
    )


@pytest.mark.slow
def test_a_scans_notice_is_no_alteration_and_the_marks_outlast_it(tmp_path):
    source = save(scan(4), tmp_path / "deed.png")
    copy, page = read(copy_of(source, "bob", notice=NOTICE)).copy(), read(source)
    rows, columns = inked(copy, page)
    assert len(rows) > 300
    assert is_in_a_strip(rows, columns, page)

    report = tmp_path / "report.html"
    assert named(save(copy, tmp_path / "whole.jpg"), report=report) == ["bob"]
    assert "No difference was found" in report.read_text()
    assert f"&amp; (so on)</bdi>, dated {datetime.now(UTC):%Y-%m-%d}" in report.read_text()
    copy[rows.min() - 5 : rows.max() + 5] = np.median(copy, axis=(0, 1))
    assert named(save(copy, tmp_path / "wiped.jpg")) == ["bob"]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_typeset_page_stays_text_under_its_notice(tmp_path, rotation):
    with pymupdf.open(stream=memo(1)) as document:
        document[0].set_cropbox(document[0].rect + (7, 11, -5, -3))  # noqa: RUF005
        document[0].set_rotation(rotation)
        document.save(source := tmp_path / "letter.pdf")
    copy = copy_of(source, "bob", notice=NOTICE)
    assert not is_flattened(copy.read_bytes())
    assert pymupdf.open(copy)[0].get_text().split() == pymupdf.open(source)[0].get_text().split()
    page, drawn = read(source), read(copy)
    stamped = page.copy()
    line = f"{NOTICE} · bob · {datetime.now(UTC):%Y-%m-%d}"
    (stamp := Strip.of(page).stamp(line)).print_on(stamped)
    left, top, right, bottom = stamp.box
    smoothed = (cv2.blur(as_grey(one), (3, 3)) for one in (stamped, drawn))  # MuPDF snaps a mask
    parts = [one[top:bottom, left:right].ravel() for one in smoothed]
    assert np.corrcoef(*parts)[0, 1] > 0.7


def test_a_copy_keeps_the_notice_and_date_that_it_was_first_made_with(small, home, tmp_path):
    def mark(out, **options):
        result = screennet.mark(small, to="bob", out=tmp_path / out, **options)
        return (tmp_path / out / "bob" / small.name).read_bytes(), result.warnings

    first, _ = mark("first", notice=" Private\n")
    again, [warning] = mark("again", notice="Another")
    assert again == first
    assert warning.message == "bob's copy was first made with the notice 'Private', and stays so"
    with sqlite3.connect(home / "ledger.sqlite") as ledger:
        ledger.execute("UPDATE copies SET notice_date = '2001-02-03'")
    assert mark("dated", notice="Private") != (first, ())


def test_a_notice_hides_no_ink_and_shows_on_a_dark_page():
    page = np.full((1100, 850), 250, np.uint8)
    page[1050:, ::3] = 0
    assert Strip.of(page).box[1] < 100
    page[:50, ::3] = 0
    stamped = page.copy()
    Strip.of(page).stamp(NOTICE).print_on(stamped)
    assert (stamped < page).any()
    assert not stamped[page == 0].any()
    dark = np.zeros((1100, 850, 3), np.uint8)
    Strip.of(dark).stamp("Zoë 王 مريم").print_on(dark)
    assert dark.max() > 150


@pytest.mark.parametrize(("notice", "cause"), [("x" * 121, "120"), ("a\x07", "control")])
def test_a_notice_that_cannot_be_printed_is_refused(small, tmp_path, notice, cause):
    with pytest.raises(UsageError, match=cause):
        screennet.mark(small, to="bob", out=tmp_path / "out", notice=notice)
