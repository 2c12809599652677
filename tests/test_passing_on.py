"""Alice's copy goes into a later document, and bob leaks that. She must not be named for it."""

import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pymupdf
import pytest
from PIL import Image

import screennet
from pages import copy_of, encoded, named, read, save, scan, text_page
from screennet.camera import photograph, screenshot
from screennet.imaging.pixels import resize
from screennet.imaging.warps import Leak, Warp
from screennet.installation.ledger.lineage import GRID, Setting
from screennet.installation.opening import Access, open_installation
from screennet.marking import screening
from screennet.runtime.digests import digest_file
from screennet.settings import Settings
from screennet.tracing.lineage import clearing, leaked_page, slivers
from screennet.tracing.lineage.search import LaterSearch
from screennet.tracing.lineage.setting import contradicts
from screennet.tracing.lineage.slivers import Sliver

REPORT = 1700, 2300


@pytest.fixture(autouse=True)
def unscreened(request, monkeypatch):
    """Tracing must be safe whatever the quick search at marking has missed."""
    if "screened" not in request.node.name:
        monkeypatch.setattr(screening, "may_show_a_page", lambda *_: False)


def pasted(*pictures, seed=9):
    """Return a scanned report with each picture at its place, and the slices that they fill."""
    page, areas = text_page(seed, REPORT, letters=34).copy(), []
    for picture, (left, top) in pictures:
        areas.append(np.s_[top : top + len(picture), left : left + picture.shape[1]])
        page[areas[-1]] = picture
    return page, areas


def narrowed(picture, width):
    return resize(picture, (width, width * len(picture) // picture.shape[1]))


def turned(picture, degrees):
    """Return a picture turned on white paper that just holds it."""
    return np.asarray(
        Image.fromarray(picture).rotate(degrees, Image.BICUBIC, expand=True, fillcolor="white")
    )


def held_back(leak, **options):
    """Say whether her mark was found in a leak, and she was not named for it."""
    [verdict] = screennet.trace(leak, **options)
    is_named = "alice" in [copy.id for copy in verdict.recipients]
    return not is_named and "carries the mark of alice's copy" in verdict.reason


def reuses(home):
    with open_installation(Settings.of(home), Access.EXISTING) as installation:
        ledger = installation.ledger
        documents = {receipt.document_sha256 for receipt in ledger.history.receipts()}
        return [reuse for document in documents for reuse in ledger.lineage.of(document)]


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """One report has her page at a tenth of its width, and another, turned, at a quarter."""
    root = tmp_path_factory.mktemp("reuse")
    home, deed = root / "home", save(scan(1), root / "deed.png")
    alices = read(copy_of(deed, "alice", home=home))
    figures = {"tenth": narrowed(alices, 190), "quarter": np.rot90(narrowed(alices, 420))}
    found = SimpleNamespace(root=root, deed=deed, alices=alices, reports={}, crops={})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(screening, "may_show_a_page", lambda *_: False)
        for seed, (name, figure) in enumerate(figures.items()):
            page, [area] = pasted((figure, (500, 700)), seed=seed)
            found.reports[name] = save(page, root / f"{name}.jpg", quality=90)
            bobs = read(copy_of(found.reports[name], "bob", home=home))
            found.crops[name] = save(bobs[area], root / f"{name}-crop.png")
    found.own_photo = root / "own.jpg"
    found.own_photo.write_bytes(photograph(alices))
    return found


@pytest.fixture
def reused(marked, home):
    shutil.copytree(marked.root / "home", home)
    return marked


def test_a_photo_of_a_figure_names_the_later_copy_and_records_the_reuse(reused, home, photo):
    html = home.parent / "report.html"
    [verdict] = screennet.trace(photo(read(reused.crops["quarter"])), report=html)
    assert "No difference was found" in html.read_text()
    report = reused.reports["quarter"]
    assert [(copy.id, copy.document) for copy in verdict.recipients] == [("bob", str(report))]
    assert f"alice's copy of {reused.deed}" in verdict.reason
    assert digest_file(report) in {one.later_document for one in reuses(home) if one.copy_id}


@pytest.mark.slow
def test_a_figure_of_a_tenth_does_not_name_her_and_says_why(reused):
    [verdict] = screennet.trace(reused.crops["tenth"])
    assert "alice" not in [copy.id for copy in verdict.recipients]
    assert f"alice's copy of {reused.deed}" in verdict.reason
    assert f"page 1 of {reused.reports['tenth']}" in verdict.reason


def around_the_figure(report, tmp_path):
    return save(read(report)[550:1270, 350:1200], tmp_path / "part.png")


def test_a_hint_at_her_original_does_not_hide_the_later_copy(reused, tmp_path):
    leak = around_the_figure(reused.root / "out/bob/quarter.jpg", tmp_path)
    assert named(leak, document=reused.deed) == ["bob"]


def test_the_unmarked_later_document_names_nobody(reused, tmp_path):
    [verdict] = screennet.trace(around_the_figure(reused.reports["quarter"], tmp_path))
    assert (verdict.verdict, verdict.step, verdict.recipients) == ("inconclusive", "lineage", ())


def test_she_is_named_for_a_photo_of_her_own_page(reused):
    [verdict] = screennet.trace(reused.own_photo)
    assert [copy.id for copy in verdict.recipients] == ["alice"]
    assert f"also have been passed on in page 1 of {reused.reports['quarter']}" in verdict.reason


@pytest.fixture(scope="module")
def marked_large(tmp_path_factory):
    """Her small page is so large on a report that no leak of it has finer detail."""
    root = tmp_path_factory.mktemp("large")
    home, deed = root / "home", save(scan(1, (420, 540), letters=12), root / "deed.png")
    own = copy_of(deed, "alice", home=home)
    page, [area] = pasted((narrowed(read(own), 840), (400, 600)))
    report = save(page, root / "report.jpg", quality=90)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(screening, "may_show_a_page", lambda *_: False)
        bobs = read(copy_of(report, "bob", home=home))
    return SimpleNamespace(root=root, own=own, report=report, area=area, bobs=bobs)


@pytest.fixture
def large(marked_large, home):
    shutil.copytree(marked_large.root / "home", home)
    return marked_large


@pytest.mark.parametrize("is_purged", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_figure_cut_from_the_unmarked_source_does_not_name_her(large, run, tmp_path, is_purged):
    if is_purged:
        run("ledger", "purge", large.report, "--yes")
    assert held_back(save(read(large.report)[large.area], tmp_path / "crop.png"))
    assert named(save(screenshot(read(large.own)), tmp_path / "own.png")) == ["alice"]
    [verdict] = screennet.trace(large.own)
    assert [copy.id for copy in verdict.recipients] == ["alice"]
    assert f"passed on in page 1 of {large.report}" in verdict.reason


@pytest.mark.slow
@pytest.mark.parametrize("part", [np.s_[570:1710, 370:1270], np.s_[600:1200, 400:1240]])
def test_nor_does_more_or_less_than_that_figure_in_a_viewer(large, tmp_path, part):
    assert held_back(save(screenshot(read(large.report)[part]), tmp_path / "screen.png"))


@pytest.mark.slow
def test_she_is_named_for_her_page_on_a_white_desk_where_the_report_has_type(large, tmp_path):
    desk = np.pad(read(large.own), ((150, 150), (150, 150), (0, 0)), constant_values=250)
    assert named(save(desk, tmp_path / "desk.png")) == ["alice"]


@pytest.mark.slow
def test_a_purge_by_an_earlier_version_names_her_only_for_her_own_page(large, run, home, tmp_path):
    run("ledger", "purge", large.report, "--yes")
    forget_the_search(home)
    run("ledger", "purge", large.report, "--yes")  # which has nothing left to search
    assert held_back(save(large.bobs[large.area], tmp_path / "crop.png"))
    assert held_back(save(large.bobs[450:1830, 250:1390], tmp_path / "around.png"))
    assert named(save(screenshot(read(large.own)), tmp_path / "own.png")) == ["alice"]
    assert named(large.own) == ["alice"]


def forget_the_search(home):
    with closing(sqlite3.connect(home / "ledger.sqlite")) as ledger, ledger:
        ledger.execute("DELETE FROM reuses")
        ledger.execute("UPDATE documents SET searched_at = NULL")


def signed_copy(source):
    alices = read(copy_of(source, "alice"))
    stroke = np.array([(250, 500), (280, 470), (300, 510), (330, 475), (380, 505)])
    signed = cv2.polylines(alices.copy(), [stroke], False, (20, 30, 150), 2, cv2.LINE_AA)
    return alices, save(signed, source.with_name("signed.jpg"), quality=90)


@pytest.mark.slow
@pytest.mark.parametrize("is_purged", [False, True])
def test_she_is_named_only_for_a_leak_that_lacks_the_later_signature(small, run, is_purged):
    alices, signed = signed_copy(small)
    copy_of(signed, "bob")
    if is_purged:
        run("ledger", "purge", signed, "--yes")
    assert held_back(save(screenshot(read(signed)), small.with_name("source.png")))
    assert held_back(save(alices[:400], small.with_name("top.png")))
    assert named(save(alices, small.with_name("own.jpg"), quality=85)) == ["alice"]


@pytest.mark.slow
def test_a_signed_page_that_an_earlier_version_purged_does_not_name_her(small, run, home):
    signed = signed_copy(small)[1]
    bobs = read(copy_of(signed, "bob"))
    run("ledger", "purge", signed, "--yes")
    forget_the_search(home)
    assert held_back(save(screenshot(bobs), small.with_name("screen.png")))


@pytest.mark.slow
def test_a_later_page_in_the_leak_stands_in_the_way_in_the_last_batch_too(small, monkeypatch):
    bobs = read(copy_of(signed_copy(small)[1], "bob"))
    monkeypatch.setattr(clearing, "BATCHES", ())
    monkeypatch.setattr(LaterSearch, "figures", lambda _, pages, copy: [[] for _ in pages])
    assert named(save(bobs, small.with_name("leak.png"))) == ["bob"]


def test_detail_is_not_measured_if_no_page_came_later(small, monkeypatch):
    monkeypatch.delattr(leaked_page, "Detail")
    assert named(save(read(copy_of(small, "alice")), small.with_name("leak.jpg"))) == ["alice"]


@pytest.mark.slow
def test_a_purge_of_the_later_documents_changes_neither(reused, run):
    for report in reused.reports.values():
        run("ledger", "purge", report, "--yes")
    for verdict in screennet.trace(reused.crops.values()):
        assert (verdict.verdict, verdict.step, verdict.recipients) == (
            "inconclusive",
            "lineage",
            (),
        )
        assert "(purged)" in verdict.reason
    assert named(reused.own_photo) == ["alice"]


def test_a_lost_later_reference_is_an_error_and_not_a_name(reused, home):
    with open_installation(Settings.of(home), Access.EXISTING) as installation:
        [page] = installation.ledger.catalogue.pages_of(digest_file(reused.reports["quarter"]))
        installation.store.delete(page.references[0].image)
    [verdict] = screennet.trace(reused.crops["quarter"], document=reused.deed)
    assert (verdict.verdict, verdict.recipients) == ("error", ())
    assert "restore it from a backup" in verdict.error


@pytest.mark.slow
def test_she_is_named_for_what_a_purged_excerpt_did_not_hold(tmp_path, run):
    alices = read(copy_of(save(scan(1), tmp_path / "deed.png"), "alice"))
    page, [area] = pasted((alices[100:400, 50:800], (300, 900)))
    report = save(page, tmp_path / "report.jpg", quality=90)
    bobs = read(copy_of(report, "bob"))
    run("ledger", "purge", report, "--yes")
    assert named(save(bobs[area], tmp_path / "excerpt.png")) == []
    assert named(save(alices[450:], tmp_path / "rest.png")) == ["alice"]


@pytest.mark.parametrize("is_purged", [False, True])
def test_three_lines_quoted_small_do_not_name_her(tmp_path, run, is_purged):
    deed = save(scan(1), tmp_path / "deed.png")
    lines = read(copy_of(deed, "alice"))[390:475, 50:800]
    page, [area] = pasted((narrowed(lines, 340), (300, 900)))
    report = save(page, tmp_path / "report.jpg", quality=90)
    quote = resize(read(copy_of(report, "bob"))[area], lines.shape[1::-1])
    if is_purged:
        run("ledger", "purge", report, "--yes")
    [verdict] = screennet.trace(save(quote, tmp_path / "quote.png"))
    assert "alice" not in [copy.id for copy in verdict.recipients]
    assert f"alice's copy of {deed}" in verdict.reason


@pytest.mark.slow
def test_a_purged_figure_of_a_ruled_table_leaves_her_own_page_traceable(tmp_path, run):
    table = scan(1).copy()
    table[60:1040:27, 50:800] = table[61:1040:27, 50:800] = 40
    table[60:1034, 50:801:75] = table[60:1034, 51:802:75] = 40
    alices = read(copy_of(save(table, tmp_path / "table.png"), "alice"))
    report = save(pasted((narrowed(alices, 560), (300, 900)))[0], tmp_path / "r.jpg", quality=90)
    copy_of(report, "bob")
    run("ledger", "purge", report, "--yes")
    assert [reuse.copy_id for reuse in reuses(None)] == [1]
    assert named(save(screenshot(alices), tmp_path / "screen.png")) == ["alice"]


def put_right(area, degrees, size):
    """Return the picture of this size that lies askew in an area, upright and twice as large."""
    upright = turned(resize(area, np.multiply(area.shape[1::-1], 2).tolist()), -degrees)
    (width, height), (bottom, right) = size, upright.shape[:2]
    return upright[bottom // 2 - height :, right // 2 - width :][: 2 * height, : 2 * width]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("degrees", "way", "flipped_bits", "other_slants"),
    [(20, 1, 0, (8, 32, 44, 56, 68)), (0, -1, 0, ()), (-35, -1, 0, ()), (20, -1, 255, ())],
)
def test_two_lines_askew_mirrored_or_in_negative_do_not_name_her_once_put_right(
    tmp_path, degrees, way, flipped_bits, other_slants
):
    lines = read(copy_of(save(scan(1), tmp_path / "deed.png"), "alice"))[390:448, 50:800]
    quote = narrowed(lines, 420)[:, ::way] ^ flipped_bits
    page, [area] = pasted((turned(quote, degrees), (300, 900)))
    page[1300:] = 255 if other_slants else page[1300:]
    for slant in np.radians(other_slants):
        end = round(400 + 900 * np.cos(slant)), round(2250 - 900 * np.sin(slant))
        cv2.line(page, (400, 2250), end, (0, 0, 0), 12, cv2.LINE_AA)
    bobs = read(copy_of(save(page, tmp_path / "report.jpg", quality=90), "bob"))
    leak = put_right(bobs[area], degrees, quote.shape[1::-1])[:, ::way] ^ flipped_bits
    assert held_back(save(leak, tmp_path / "quote.png"))


@pytest.mark.slow
@pytest.mark.parametrize(("width", "degrees", "way"), [(1080, 25, 1), (520, 0, -1)])
def test_nor_does_a_purged_one_that_was_stretched_and_also_askew_or_mirrored(
    tmp_path, run, width, degrees, way
):
    alices = read(copy_of(save(scan(1), tmp_path / "deed.png"), "alice"))
    excerpt = resize(alices[100:330, 50:800], (width, 230))[:, ::way]
    page, [area] = pasted((turned(excerpt, degrees), (300, 900)))
    report = save(page, tmp_path / "report.jpg", quality=90)
    leak = put_right(read(copy_of(report, "bob"))[area], degrees, (width, 230))[:, ::way]
    run("ledger", "purge", report, "--yes")
    assert held_back(save(resize(leak, (750, 230)), tmp_path / "excerpt.png"))


@pytest.mark.slow
@pytest.mark.parametrize(("width", "way"), [(750, -1), (1080, 1), (500, 1), (1080, -1)])
def test_a_purged_excerpt_that_was_mirrored_or_stretched_does_not_name_her(
    tmp_path, run, width, way
):
    alices = read(copy_of(save(scan(1), tmp_path / "deed.png"), "alice"))
    page, [area] = pasted((resize(alices[100:330, 50:800], (width, 230))[:, ::way], (300, 900)))
    report = save(page, tmp_path / "report.jpg", quality=90)
    bobs = read(copy_of(report, "bob"))
    run("ledger", "purge", report, "--yes")
    assert held_back(save(bobs[area], tmp_path / "excerpt.png"))
    assert named(save(alices[450:], tmp_path / "rest.png")) == ["alice"]


@pytest.mark.slow
def test_a_purged_figure_of_a_twentieth_does_not_name_her(tmp_path, run):
    deed = save(scan(1, letters=30), tmp_path / "deed.png")
    alices = read(copy_of(deed, "alice"))
    page = resize(text_page(9, letters=17), (3400, 4600))
    page[2000:2220, 1500:1670] = narrowed(alices, 170)
    report = save(page, tmp_path / "report.jpg", quality=90)
    leak = narrowed(read(copy_of(report, "bob"))[2000:2220, 1500:1670], 680)
    run("ledger", "purge", report, "--yes")
    assert held_back(save(leak, tmp_path / "figure.png"), document=deed)


def test_a_small_part_is_found_in_its_figure_and_not_in_other_type(monkeypatch):
    part = np.zeros((GRID, GRID), bool)
    part[14:30, 14:30] = True
    earlier = resize(text_page(1, letters=30), (1200, 1600))
    other = resize(text_page(4, letters=11), (1200, 1600))
    sliver = Sliver(earlier, 0.77, part, np.eye(2))
    assert sliver.proposals(other, 0.77, 0.12) == []
    with monkeypatch.context() as patch:  # without its limits, other type does fit
        patch.setattr(slivers, "LEAST_CORRELATIONS", (0.35, 0.35))
        patch.setattr(slivers, "LEAST_CROSSWISE", -1)
        assert sliver.proposals(other, 0.77, 0.12)
    other[600:824, 300:468] = narrowed(earlier, 168)
    found = sliver.proposals(other, 0.77, 0.12)[0].homography
    assert found[:2] == pytest.approx(np.array([[0.14, 0, 0.25], [0, 0.14, 0.375]]), abs=0.005)


def test_a_page_of_a_few_rules_is_not_found_among_other_rules():
    earlier, later = (np.full((1600, 1200), 255, np.uint8) for _ in range(2))
    earlier[200:320, 100:500] = text_page(1, (400, 120), letters=30)[..., 0]
    for top in (400, 700, 1000, 1300):
        earlier[top : top + 12, 100:1100] = later[top // 15 + 300] = 0
    sliver = Sliver(earlier, 0.75, np.ones((GRID, GRID), bool), np.eye(2))
    assert sliver.proposals(later, 0.75, 0.06) == []


@pytest.mark.slow
@pytest.mark.parametrize("is_purged", [False, True])
def test_a_figure_in_dark_mode_does_not_name_her_either_way(small, tmp_path, run, is_purged):
    page, [area] = pasted((255 - read(copy_of(small, "alice")), (300, 900)))
    report = save(page, tmp_path / "report.jpg", quality=90)
    figure = read(copy_of(report, "bob"))[area]
    if is_purged:
        run("ledger", "purge", report, "--yes")
    for leak in (figure, 255 - figure):
        assert held_back(save(leak, tmp_path / "crop.png"))


def test_a_mirrored_figure_does_not_name_her(small, tmp_path):
    page, [area] = pasted((read(copy_of(small, "alice"))[:, ::-1], (300, 900)))
    bobs = read(copy_of(save(page, tmp_path / "report.jpg", quality=90), "bob"))
    assert named(save(bobs[area], tmp_path / "crop.png"), document=small) == ["bob"]


@pytest.mark.slow
def test_the_last_of_several_alike_pictures_on_a_slide_does_not_name_her(small, tmp_path):
    alices = encoded(read(copy_of(small, "alice")), "PNG")
    with pymupdf.open() as document:
        page = document.new_page(width=720, height=405)
        for left in range(20, 700, 140):
            page.insert_image((left, 108, left + 126, 270), stream=alices)
        document.save(tmp_path / "slide.pdf")
    bobs = read(copy_of(tmp_path / "slide.pdf", "bob"))
    scale = bobs.shape[1] / 720
    for left in (20, 580):
        top, bottom, start, end = (round(x * scale) for x in (108, 270, left, left + 126))
        assert named(save(bobs[top:bottom, start:end], tmp_path / "crop.png")) == ["bob"]


def test_a_figure_of_the_unmarked_original_stands_in_nobodys_way(small, tmp_path, home):
    alices = copy_of(small, "alice")
    copy_of(save(pasted((narrowed(read(small), 900), (300, 500)))[0], tmp_path / "r.jpg"), "bob")
    assert named(save(screenshot(read(alices)), tmp_path / "screen.png")) == ["alice"]
    assert reuses(home) == []


@pytest.mark.slow
def test_a_signed_copy_is_screened_out_unless_it_is_passed_on(small, home, run):
    alices = read(copy_of(small, "alice"))
    signed = cv2.line(alices.copy(), (250, 480), (380, 500), (20, 30, 150), 2)
    source, out = save(signed, small.with_name("signed.jpg"), quality=90), small.with_name("out")
    refusal = run("mark", source, "--to", "bob", "--out", out, code=1).stderr
    assert "issued to alice" in refusal
    assert "--pass-on" in refusal
    run("mark", source, "--to", "bob", "--out", out, "--pass-on")
    [reuse] = reuses(home)
    assert (reuse.document, reuse.later_document) == (digest_file(small), digest_file(source))
    assert named(out / "bob/signed.jpg") == ["bob"]
    assert named(out / "alice" / small.name) == ["alice"]


@pytest.mark.slow
def test_a_screened_twin_that_holds_her_mark_does_not_cancel_it(tmp_path, photo):
    alices = read(copy_of(save(text_page(1), tmp_path / "deed.png"), "alice"))
    initialled = cv2.line(alices.copy(), (700, 1060), (730, 1070), (20, 30, 150), 2)
    source = save(initialled, tmp_path / "initialled.png")
    copy_of(source, "bob", pass_on=True)
    assert held_back(photo(initialled))  # it fits the later page best


def test_a_picture_that_is_screened_and_passed_on_is_recorded_with_its_place(small, home):
    alices = copy_of(small, "alice")
    with pymupdf.open() as document:
        page = document.new_page()
        page.insert_text((50, 60), "Plate 1: the letter")
        page.insert_image((119, 168, 203, 276), filename=alices)
        document.save(small.with_name("plate.pdf"))
    copy_of(small.with_name("plate.pdf"), "bob", pass_on=True)
    [reuse] = reuses(home)
    assert reuse.placement.homography[:2, 2] == pytest.approx([0.2, 0.2], abs=0.005)


@pytest.mark.slow
def test_a_copy_screened_by_its_hash_is_passed_on_along_a_chain(small, tmp_path):
    copy = copy_of(small, "alice")
    for recipient in ("bob", "carol"):
        source = shutil.copy(copy, tmp_path / f"for-{recipient}.png")
        copy = copy_of(source, recipient, pass_on=True)
    assert named(copy) == ["carol"]
    assert named(copy_of(tmp_path / "for-bob.png", "dave")) == ["dave"]


@pytest.mark.parametrize(("rows_held", "expected"), [(GRID, True), (GRID // 2, False)])
def test_lacking_added_ink_clears_her_only_of_a_figure_of_her_whole_page(rows_held, expected):
    """Around an excerpt, the later page's own ink can be taken for ink that was added to it."""
    page, nothing = text_page(1, (1200, 1600))[..., 0], np.zeros((GRID, GRID), bool)
    held, added = nothing.copy(), nothing.copy()
    held[:rows_held], added[20:22, 10:20] = True, True
    seen = SimpleNamespace(warp=Warp(np.eye(3)), shown=held)
    leaked = SimpleNamespace(leak=Leak(page), seen=seen, reference=lambda: page)
    setting = Setting(added, nothing, border_tone=1)
    assert contradicts(leaked, SimpleNamespace(held=held, beyond=~held), setting) is expected
