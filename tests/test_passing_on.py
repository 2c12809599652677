"""Alice's copy goes into a later document, and bob leaks that. She must not be named for it."""

import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pymupdf
import pytest

import screennet
from pages import copy_of, encoded, named, read, save, scan, text_page
from screennet.camera import photograph, screenshot
from screennet.imaging.pixels import resize
from screennet.installation.ledger.lineage import GRID
from screennet.installation.opening import Access, open_installation
from screennet.marking import screening
from screennet.runtime.digests import digest_file
from screennet.settings import Settings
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
    assert ([copy.id for copy in verdict.recipients], verdict.reason) == (["alice"], None)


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


def test_a_small_part_is_not_found_in_other_type():
    part = np.zeros((GRID, GRID), bool)
    part[14:30, 14:30] = True
    sliver = Sliver(resize(text_page(1, letters=30), (1200, 1600)), 0.77, part)
    others = (resize(text_page(seed, letters=11), (1200, 1600)) for seed in range(2, 6))
    assert [sliver.proposals(other, 0.77, 0.12) for other in others] == [[]] * 4


def test_a_mirrored_figure_does_not_name_her(small, tmp_path):
    page, [area] = pasted((read(copy_of(small, "alice"))[:, ::-1], (300, 900)))
    bobs = read(copy_of(save(page, tmp_path / "report.jpg", quality=90), "bob"))
    [verdict] = screennet.trace(save(bobs[area], tmp_path / "crop.png"), document=small)
    assert (verdict.recipients, verdict.step) == ((), "lineage")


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
    [verdict] = screennet.trace(photo(initialled))  # it fits the later page best
    assert [(copy.id, copy.score > 40) for copy in verdict.recipients] == [("alice", True)]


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
