"""Alice's copy goes into a later document, where either of the two pages stays text."""

from dataclasses import replace

import numpy as np
import pymupdf
import pytest

import screennet
from benchmarks.viewers import PDFIUM, drawn
from pages import copy_of, encoded, memo, named, read, save, scan, text_page
from screennet.camera import screenshot
from screennet.documents.pdf.typeset.pictures.resolution import UNTRACEABLE_PIXELS
from screennet.installation.opening import Access, open_installation
from screennet.marking import screening
from screennet.runtime.digests import digest_file
from screennet.settings import Settings
from screennet.tracing.lineage import placing, search
from screennet.tracing.lineage.placing import placements
from screennet.tracing.lineage.proposals import Proposal
from screennet.tracing.lineage.ruling_out import SMALL_PICTURE_PIXELS
from test_passing_on import held_back

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def unscreened(request, monkeypatch):
    """Tracing must be safe whatever the quick search at marking has missed."""
    if "screened" not in request.node.name:
        monkeypatch.setattr(screening, "may_show_a_page", lambda *_: False)


@pytest.fixture
def alices_memo(tmp_path):
    (tmp_path / "memo.pdf").write_bytes(memo(1))
    return copy_of(tmp_path / "memo.pdf", "alice")


def report_with(place, folder):
    """Write a page of type, on which `place` puts something below the first ten lines."""
    rng = np.random.default_rng(7)
    with pymupdf.open() as document:
        page = document.new_page(width=400, height=520)
        for top in range(30, 150, 12):
            line = "".join(rng.choice(list("abdeghkmnorstuwy   "), 70))
            page.insert_text((25, top), line, fontsize=9, fontname="tiro")
        place(page)
        document.save(folder / "report.pdf")
    return folder / "report.pdf"


def bobs_copy_of(source):
    copy = copy_of(source, "bob")
    with open_installation(Settings.of(None), Access.EXISTING) as installation:
        pages = installation.ledger.catalogue.pages_of(digest_file(source))
    assert all(page.typesetting for page in pages)
    return copy


def zoomed_on(file, area, number=1):
    """Return a part of a page, as a viewer draws it 730 pixels wide."""
    with pymupdf.open(file) as document:
        zoom = 730 / area.width
        pixmap = document[number - 1].get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), clip=area)
        return np.array(pixmap.samples_mv).reshape(pixmap.height, pixmap.width, 3)


def in_viewer(pixels, folder):
    return save(screenshot(pixels), folder / "screen.png")


def check_before_and_after_a_purge(run, source, bobs, area, own, number=1):
    """Bob shows just the figure in a viewer, so that only a mark or its detail can tell."""
    folder = source.parent
    for is_purged in (False, True):
        if is_purged:
            run("ledger", "purge", source, "--yes")
        assert held_back(in_viewer(zoomed_on(bobs, area, number), folder))
        assert held_back(save(zoomed_on(source, area, number), folder / "source.png"))
        assert named(in_viewer(own, folder)) == ["alice"]


def test_a_later_page_of_type_and_rules_is_not_searched_for_a_scan(small, tmp_path, monkeypatch):
    def table(page):
        for top in range(170, 218, 12):
            for left in range(30, 350, 40):
                page.draw_rect((left, top, left + 40, top + 12), width=0.5)

    leak = save(read(copy_of(small, "alice")), tmp_path / "leak.jpg")
    bobs_copy_of(report_with(table, tmp_path))
    monkeypatch.delattr(search, "landmarks_of_page")
    assert named(leak) == ["alice"]


def test_tracing_knows_how_many_pixels_a_small_picture_keeps():
    assert SMALL_PICTURE_PIXELS >= UNTRACEABLE_PIXELS


@pytest.mark.parametrize("width", [240, 45])
def test_her_scan_as_a_picture_on_a_typeset_page(tmp_path, run, width):
    alices = read(copy_of(save(scan(1), tmp_path / "deed.png"), "alice"))
    area = pymupdf.Rect(60, 170, 60 + width, 170 + width * 1100 / 850)
    picture = encoded(alices, "JPEG", quality=90)
    report = report_with(lambda page: page.insert_image(area, stream=picture), tmp_path)
    check_before_and_after_a_purge(run, report, bobs_copy_of(report), area, alices)


@pytest.mark.parametrize("width", [220, 50])
def test_her_typeset_page_placed_as_text(alices_memo, tmp_path, run, width):
    area = pymupdf.Rect(60, 170, 60 + width, 170 + width * 280 / 220)
    with pymupdf.open(alices_memo) as alices:
        report = report_with(lambda page: page.show_pdf_page(area, alices), tmp_path)
    own = drawn(alices_memo, 1, PDFIUM, 730)
    check_before_and_after_a_purge(run, report, bobs_copy_of(report), area, own)


def test_her_typeset_page_placed_as_a_screenshot(alices_memo, tmp_path, run):
    area, own = pymupdf.Rect(60, 170, 302, 478), drawn(alices_memo, 1, PDFIUM, 730)
    report = report_with(lambda page: page.insert_image(area, stream=encoded(own, "PNG")), tmp_path)
    check_before_and_after_a_purge(run, report, bobs_copy_of(report), area, own)


def test_her_typeset_copy_signed_and_bound_with_other_pages(alices_memo, tmp_path, run):
    with pymupdf.open(stream=memo(2)) as bundle, pymupdf.open(alices_memo) as alices:
        bundle.insert_pdf(alices)
        bundle[1].add_ink_annot([[(130, 272), (145, 260), (155, 272), (170, 261), (195, 271)]])
        bundle.save(tmp_path / "bundle.pdf")
    source, area = tmp_path / "bundle.pdf", pymupdf.Rect(0, 0, 220, 280)
    bobs, own = bobs_copy_of(source), drawn(alices_memo, 1, PDFIUM, 730)
    assert named(in_viewer(zoomed_on(bobs, area, 2), tmp_path)) == ["bob"]
    assert held_back(in_viewer(zoomed_on(source, area, 2), tmp_path))
    check_before_and_after_a_purge(run, source, bobs, area, own, number=2)


def test_a_new_version_of_her_unmarked_original_stands_in_nobodys_way(alices_memo, tmp_path):
    with pymupdf.open(tmp_path / "memo.pdf") as document:
        document[0].insert_text((20, 18), "Second draft", fontsize=8)
        document.save(tmp_path / "second.pdf")
    bobs_copy_of(tmp_path / "second.pdf")
    [verdict] = screennet.trace(save(drawn(alices_memo, 1, PDFIUM, 730), tmp_path / "page.png"))
    assert ([copy.id for copy in verdict.recipients], verdict.reason) == (["alice"], None)


def test_a_few_like_letters_in_a_later_pages_text_are_not_a_bent_figure(monkeypatch):
    monkeypatch.setattr(placing, "align", lambda *given: None)  # as for scattered letters
    earlier = text_page(1, (1200, 1600), letters=17)[..., 0].copy()
    later = text_page(2, (1200, 1600), letters=23)[..., 0].copy()
    later[300:370, 300:460] = earlier[300:370, 300:460]
    points = np.random.default_rng(0).uniform((0.08, 0.06), (0.9, 0.9), (40, 2))
    proposal = Proposal(0, np.eye(3), points)
    assert [one.is_exact for one in placements(earlier, later, [proposal])] == [False]
    assert placements(earlier, later, [replace(proposal, is_flat=True)]) == []


@pytest.mark.parametrize("is_text", [False, True])
def test_a_screened_copy_that_is_shown_tiny_is_recognised(alices_memo, tmp_path, run, is_text):
    area, own = pymupdf.Rect(60, 170, 71, 184), drawn(alices_memo, 1, PDFIUM, 730)
    with pymupdf.open(alices_memo) as alices:
        report = report_with(
            lambda page: (
                page.show_pdf_page(area, alices)
                if is_text
                else page.insert_image(area, stream=encoded(own, "PNG"))
            ),
            tmp_path,
        )
    refusal = run("mark", report, "--to", "bob", "--out", tmp_path / "out", code=1).stderr
    assert "issued to alice" in refusal
    copy_of(report, "bob", pass_on=True)
    assert held_back(save(zoomed_on(report, area), tmp_path / "source.png"))
