import re
import stat
from dataclasses import replace
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import screennet
from pages import copy_of, named, read, save, styled, text_page
from screennet.engines.release import SHIPPED, Release
from screennet.installation.opening import Access, open_installation
from screennet.runtime.digests import digest_file
from screennet.settings import Settings
from screennet.simulation.printouts import Handling, photograph_printout
from screennet.tracing.report.differences import differences

HOSTILE = "<script>alert(1)</script>"


class Report(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def areas(self, kind):
        """Return the left, top, width and height of each, in percent."""
        styles = (given["style"] for _, given in self.tags if given.get("class") == kind)
        return [[float(n) for n in re.findall(r"[\d.]+", style)] for style in styles]


def form(amount, payee):
    page = Image.fromarray(text_page(21))
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(19)
    draw.rectangle((60, 480, 790, 660), "white", "black")
    draw.text((85, 510), f"Amount: {amount}", "black", font)
    draw.text((425, 600), f"Payee: {payee}", "black", font)
    return np.asarray(page)


def test_one_persons_mark_on_an_altered_form_shows_the_alterations(tmp_path, photo):
    source = save(form("1,300.00", "Acme Ltd"), tmp_path / "<img src=x onerror=alert(2)>.png")
    result = screennet.mark(source, to=[HOSTILE, "bystander"], out=tmp_path / "out")
    copy, path = result.copies[0], tmp_path / "report.html"
    mark = read(tmp_path / copy.path) - styled(read(source)).astype(int)
    altered = np.clip(styled(form("7,300.00", "J. Smith")) + mark, 0, 255).astype(np.uint8)
    leak = photo(altered, "<b>&amp;.jpg")
    [verdict] = screennet.trace(leak, report=path)
    assert [named.id for named in verdict.recipients] == [HOSTILE]

    report = Report(path)
    assert "The leak differs from the original" in report.text
    changes = report.areas("change lit")
    amount, payee = sorted(changes[: len(changes) // 2])
    for (left, top, width, height), (x, y) in ((amount, (167, 522)), (payee, (520, 612))):
        assert left < x / 8.5 < left + width < left + 15
        assert top < y / 11 < top + height < top + 5

    hashes = digest_file(leak), digest_file(source), copy.sha256, Release.open(SHIPPED).id
    for fact in (HOSTILE, source.name, leak.name, *hashes, "1 other copy"):
        assert fact in report.text
    assert "bystander" not in path.read_text(encoding="utf-8")
    assert not {"script", "link", "a"} & {tag for tag, _ in report.tags}
    assert all(given["src"].startswith("data:image/") for tag, given in report.tags if tag == "img")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.slow
def test_a_folded_printout_is_shown_flat_with_its_alteration(tmp_path):
    source = save(form("1,300.00", "Acme Ltd"), tmp_path / "form.png")
    mark = read(copy_of(source)) - styled(read(source)).astype(int)
    altered = np.clip(styled(form("7,300.00", "Acme Ltd")) + mark, 0, 255).astype(np.uint8)
    leak = save(photograph_printout(altered, Handling(curl=0.05, folds=3)), tmp_path / "leak.png")
    assert named(leak, report=tmp_path / "report.html") == ["alice"]
    report = Report(tmp_path / "report.html")
    assert "were flattened" in report.text
    assert "rule out only a coincidence" in report.text
    boxes = report.areas("change lit")
    assert any(
        x < 167 / 8.5 < x + across and y < 522 / 11 < y + down for x, y, across, down in boxes
    )
    assert sum(across * down for _, _, across, down in boxes) / 2 < 0.01 * 100**2
    assert "check each one by eye" in report.text


def test_the_map_shows_whose_half_is_whose(archive, photo, tmp_path):
    top, bottom = archive.page("alice", "scan.jpg")[:550], archive.page("erin", "scan.jpg")[550:]
    leak = photo(np.vstack([top, bottom]), lens_blur=0.6)
    [verdict] = screennet.trace(leak, report=tmp_path / "report.html", home=archive.home)
    report = Report(tmp_path / "report.html")
    tops = [round(top) for _, top, _, _ in report.areas("tile lit")]
    halves = {"alice": [0, 0, 0, 25, 25, 25], "erin": [50, 50, 50, 75, 75, 75]}
    assert tops == [top for copy in verdict.recipients for top in halves[copy.id]]
    assert "No difference was found" in report.text


def test_leaks_that_name_nobody_are_reported_too(archive, tmp_path):
    nothing, broken = save(np.zeros((50, 50), np.uint8), tmp_path / "a.png"), tmp_path / "b.png"
    broken.write_text("not a picture")
    leaks = [archive.source("white.png"), nothing, broken]
    screennet.trace(leaks, report=tmp_path / "report.html", home=archive.home)
    text = Report(tmp_path / "report.html").text
    for words in ("clears nobody", "“score”", "“find”", "5 copies compared", "unsupported format"):
        assert words in text
    assert "alice" not in text


def test_a_report_never_replaces_a_leak(archive, small):
    before = small.read_bytes()
    with pytest.raises(screennet.UsageError, match=r"named \.html"):
        screennet.trace(small, report=small, home=archive.home)
    assert small.read_bytes() == before


@pytest.mark.slow
def test_a_forged_page_cannot_hide_beside_a_marked_one(archive, tmp_path):
    real, forged = archive.page("alice", "white.png"), archive.page("bob", "white.png").copy()
    unmarked = read(archive.source("scan.jpg")).copy()
    for page in (forged, unmarked):
        page[500:540, 300:400] = page[600:640, 200:300]
    first, *rest = map(Image.fromarray, (np.hstack([real, forged]), unmarked, real[:40, :40]))
    first.save(tmp_path / "leak.tif", save_all=True, append_images=rest)
    screennet.trace(tmp_path / "leak.tif", report=tmp_path / "report.html", home=archive.home)
    text = " ".join(Report(tmp_path / "report.html").text.replace(str(tmp_path), "").split())
    assert "original in page 1 (/leak.tif, image 1), page 1 (/leak.tif, image 2)." in text
    assert "mark stands out in /leak.tif, image 2; /leak.tif, image 3." in text


def test_of_many_deliveries_the_first_and_the_latest_are_shown(small, home, tmp_path):
    copy = copy_of(small)
    with open_installation(Settings.of(home), Access.EXISTING) as installation:
        [first] = installation.ledger.publications_of(digest_file(copy))
        for number in range(30):
            again = replace(first, path="", caller="dms", request_id=f"[{number}]", pages="1")
            installation.ledger.add_publication(again, [1])
    assert named(copy, report=tmp_path / "report.html") == ["alice"]
    text = Report(tmp_path / "report.html").text
    assert re.findall(r"\[(\d+)]", text) == [str(number) for number in range(11, 30)]
    assert (f"as {copy}" in text, "recorded 31 times" in text) == (True, True)
    assert (text.count("Copy issued"), text.count("was never confirmed")) == (1, 19)


def test_a_difference_must_show_both_with_and_without_moire_and_needs_room_to_be_compared():
    page = text_page(3, (400, 400))
    smeared, in_view = page.copy(), np.ones((400, 400), np.uint8)
    smeared[200:210, 180:220] = 0
    assert len(differences(smeared, smeared, page, in_view).firm) == 1
    assert differences(page, smeared, page, in_view).firm == []
    in_view[20:] = 0
    assert differences(page, page, page, in_view) is None


def test_on_bent_paper_new_words_are_firm_differences_and_print_out_of_place_is_not():
    page, other = (text_page(seed, (700, 700), letters=22) for seed in (3, 4))
    leak = page.copy()
    leak[125:230, 80:260] = page[119:224, 69:249]
    leak[335:370, 300:380], leak[475:580, 200:500] = (
        other[335:370, 300:380],
        other[475:580, 200:500],
    )
    found = differences(leak, leak, page, np.ones((700, 700), np.uint8), is_bent=True)

    def is_in(boxes, x, y):
        return any(left < x < right and top < y < bottom for left, top, right, bottom in boxes)

    assert is_in(found.firm, 340, 352)
    assert is_in(found.firm, 350, 528)
    assert is_in(found.doubtful, 170, 178)
    assert min(top for _, top, _, _ in found.firm) > 300


def test_print_that_slopes_steeply_at_a_curled_edge_is_no_firm_difference():
    page = text_page(3, (500, 500), letters=22)
    y, x = np.indices((500, 500), np.float32)
    curl = np.maximum(230 - x, 0)
    leak = cv2.remap(page, x - 0.2 * curl, y - 0.52 * curl, cv2.INTER_CUBIC, borderValue=(255,) * 3)
    found = differences(leak, leak, page, np.ones((500, 500), np.uint8), is_bent=True)
    assert (len(found.firm), len(found.doubtful)) == (0, 1)
