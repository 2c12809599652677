"""Typeset pages: they stay text, and their letters and pictures name the copy."""

import shutil
from dataclasses import replace

import numpy as np
import pymupdf
import pytest

import screennet
from benchmarks.viewers import PDFIUM, drawn
from pages import black_and_white, copy_of, memo, named, read, save, scan
from screennet.installation.opening import Access, open_installation
from screennet.runtime.digests import digest_file
from screennet.settings import Settings
from screennet.storage import find_sources
from screennet.tracing.hints import Hints
from screennet.tracing.job import Tracer
from screennet.tracing.score import error_bound, score_copies
from screennet.upkeep.purge import purge
from servers import query

EVERYONE = ["alice", "bob", "carol", "dave", "erin"]


@pytest.fixture
def typeset(tmp_path):
    (tmp_path / "memo.pdf").write_bytes(memo(1))
    return tmp_path / "memo.pdf"


def pictures_in(path):
    with pymupdf.open(path) as document:
        return [len(page.get_images()) for page in document]


def text_of(path):
    with pymupdf.open(path) as document:
        return [page.get_text().split() for page in document]


def with_picture(source):
    with pymupdf.open(source) as document:
        page = document[0]
        page.set_mediabox((0, -200, 220, 280))
        page.insert_image(
            (10, 280, 210, 470), filename=save(scan(3, (800, 760)), source.with_suffix(".png"))
        )
        document.save(source.with_name("illustrated.pdf"), no_new_id=True)
    return source.with_name("illustrated.pdf")


def test_a_copy_is_the_same_text_on_pure_white(archive):
    source, copy = archive.source("report.pdf"), archive.copy("bob", "report.pdf")
    assert (text_of(copy), pictures_in(copy)[1]) == (text_of(source), 0)
    assert copy.stat().st_size < source.stat().st_size + 2 * 5000
    assert archive.page("bob", "report.pdf")[:100].min() == 255


def test_a_viewers_screenshot_in_black_and_white_names_the_copy(archive, tmp_path):
    shown = drawn(archive.copy("carol", "report.pdf"), 1, PDFIUM, 1100)
    assert named(save(black_and_white(shown), tmp_path / "a.png"), home=archive.home) == ["carol"]


def test_five_who_average_their_copies_are_all_named(archive, tmp_path):
    pages = [drawn(archive.copy(name, "report.pdf"), 1, PDFIUM, 1100) for name in EVERYONE]
    mean = np.rint(np.mean(pages, axis=0)).astype(np.uint8)
    assert named(save(mean, tmp_path / "mean.png"), home=archive.home) == EVERYONE


def test_ten_who_average_a_full_page_are_all_named_despite_rounding(tmp_path):
    rng, ten = np.random.default_rng(0), [f"reader{number}" for number in range(10)]
    with pymupdf.open() as document:
        page = document.new_page()
        for top in range(80, 580, 13):
            letters = "".join(rng.choice(list("abdeghikmnorstuwy   "), 85))
            page.insert_text((70, top), letters, fontsize=10, fontname="tiro")
        document.save(source := tmp_path / "page.pdf", no_new_id=True)
    screennet.mark(source, to=ten, out=tmp_path / "copies")
    pages = [read(tmp_path / "copies" / name / source.name) for name in ten]
    mean = np.rint(np.mean(pages, axis=0)).astype(np.uint8)
    [verdict] = screennet.trace(save(mean, tmp_path / "mean.png"))
    assert sorted(copy.id for copy in verdict.recipients) == ten
    # With no error at all they would score about 16.
    assert np.mean([copy.score for copy in verdict.recipients]) > 12


def test_the_unmarked_source_names_nobody(archive):
    assert named(archive.source("report.pdf"), home=archive.home) == []


def test_a_retry_gives_the_same_bytes_and_keeps_its_first_form(typeset):
    as_text, as_picture = copy_of(typeset, "alice"), copy_of(typeset, "bob", flatten=True)
    assert (pictures_in(as_text), pictures_in(as_picture)) == ([0], [1])
    before = as_text.read_bytes(), as_picture.read_bytes()
    shutil.rmtree(as_text.parents[1])
    result = screennet.mark(typeset, to=["alice", "bob"], out=as_text.parents[1])
    assert (as_text.read_bytes(), as_picture.read_bytes()) == before
    assert [warning.message for warning in result.warnings] == [
        "bob's copy was first made with its pages as pictures, and stays so"
    ]
    assert (named(as_text), named(as_picture)) == (["alice"], ["bob"])


@pytest.mark.parametrize("option", [{"keep_text": False}, {"style": "aged"}])
def test_options_that_need_a_picture_flatten(typeset, option):
    assert pictures_in(copy_of(typeset, **option)) == [1]


def test_a_typeset_copy_that_comes_back_among_other_pages_is_refused(typeset, tmp_path):
    with pymupdf.open(stream=memo(2)) as bundle, pymupdf.open(copy_of(typeset)) as copy:
        bundle.insert_pdf(copy)
        bundle.save(tmp_path / "bundle.pdf")
    [failure] = screennet.mark(tmp_path / "bundle.pdf", to="bob", out=tmp_path / "out").failures
    assert "page 2 carries the mark of a copy already issued to alice" in failure.error


def test_a_purge_deletes_where_the_letters_were(typeset, home):
    copy_of(typeset)
    [(address,)] = query(
        f"sqlite:///{home}/ledger.sqlite", "SELECT typesetting FROM page_references"
    )
    with open_installation(Settings.of(home), Access.EXISTING) as installation:
        assert address in installation.ledger.history.reference_files()  # checked and backed up
        purge(installation, digest_file(typeset))
    assert not list(home.glob(f"store/*/{address}"))


def test_a_picture_alone_names_the_copy(typeset, tmp_path):
    copy = copy_of(with_picture(typeset))
    page = read(copy)
    assert named(save(page[len(page) * 59 // 100 :], tmp_path / "picture.png")) == ["alice"]


@pytest.mark.slow
def test_a_hundred_thousand_innocents_stay_within_the_bound_of_all_three_marks(
    typeset, home, photo
):
    leak = photo(read(copy_of(with_picture(typeset))))
    with open_installation(Settings.of(home), Access.EXISTING) as installation:
        [source] = find_sources([installation.storage.at(leak)])
        finding = Tracer(installation, Hints(), None).trace(source)
        [alice] = finding.scores.copies
        crowd = [replace(alice, recipient=f"innocent {number}") for number in range(100_000)]
        readings = [reading for seen in finding.seen for reading in seen.readings]
        scores = score_copies(readings, {alice.document: crowd}, installation.keys)
    assert len(finding.scores.by_mark) == 3
    assert min(finding.scores.by_mark.values()) > 7  # each mark is really there, and was read
    for threshold in np.linspace(0.25, scores.needed(1), 100):
        assert np.sum(scores.z >= threshold) <= scores.tests * error_bound(threshold, 1)
    assert scores.best < scores.needed(1e-3)
