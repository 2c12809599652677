"""With no mark to decide, a page or a difference is claimed only on firm evidence."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import screennet
from pages import pages_of, read, save, text_page
from screennet.tracing.locate import search as locate

FONT = ImageFont.load_default(17)


def letter(body=None, heading="Notice 41 to all tenants of the Old Quarry"):
    """A page under a letterhead, with the lines of another page or none."""
    page = Image.new("RGB", (850, 1100), "white")
    if body is not None:
        page.paste(Image.fromarray(text_page(body)[200:470]), (0, 200))
    draw = ImageDraw.Draw(page)
    draw.text((70, 50), "Harbour and Willow Trading Company", "black", FONT.font_variant(size=30))
    draw.text((70, 130), heading, "black", FONT.font_variant(size=24))
    draw.text((70, 1000), "If this has reached you by mistake, please destroy it.", "black", FONT)
    return np.asarray(page)


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    root = tmp_path_factory.mktemp("letters")
    save(letter(1), root / "in" / "letter.png")
    save(letter(heading=""), root / "in" / "stationery.png")
    screennet.mark(root / "in", to="alice", out=root / "out", home=root / "home")
    return root


@pytest.fixture
def trace(marked, tmp_path, monkeypatch):
    monkeypatch.setattr(locate, "MOST_REPEATS", 4)  # for speed

    def pages_and_report(pixels):
        leak, report = save(pixels, tmp_path / "leak.png"), tmp_path / "report.html"
        [verdict] = screennet.trace(leak, report=report, home=marked / "home")
        return [name for name, _ in pages_of(verdict)], report.read_text(encoding="utf-8")

    return pages_and_report


@pytest.mark.parametrize(
    "leak",
    [
        pytest.param(
            letter(heading="Notice 76 to all tenants of the New Quarry")[110:180], id="line"
        ),
        pytest.param(letter(2), id="another letter on the same stationery"),
        pytest.param(letter(1)[30:110], id="a letterhead that two pages have"),
    ],
)
def test_what_other_pages_could_show_claims_no_page(trace, leak):
    pages, report = trace(leak)
    assert pages == []
    assert "letter.png" not in report
    assert "differs" not in report


@pytest.mark.parametrize("rows", [slice(None), slice(110, 180)])
def test_an_unedited_page_or_line_is_its_own_page_and_no_other(trace, rows):
    pages, report = trace(letter(1)[rows])
    assert pages == ["letter.png"]
    assert "differs" not in report


def test_an_alteration_is_found_in_an_unmarked_page_and_in_a_marked_strip(trace, marked):
    original, copy = letter(1).copy(), read(marked / "out" / "alice" / "letter.png").copy()
    for page in (original, copy):
        page[130:160, 140:180] = page[130:160, 300:340]
    for leak, is_marked in ((original, False), (copy[100:260], True)):
        pages, report = trace(leak)
        assert pages == ["letter.png"]
        assert "The leak differs from the original" in report
        assert ("may instead be another document" in report) != is_marked
