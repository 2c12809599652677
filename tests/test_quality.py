import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import screennet
from pages import copy_of, named, read, save, scan, text_page
from screennet.marking.style.stylist import EvenTint
from screennet.marks.compose import prepare
from screennet.marks.ink.deep import RULE_LENGTH, DeepEdges, _along_rules
from screennet.marks.ink.embed import Edges

FROZEN = Path(__file__).parent / "frozen"
styled = EvenTint().style


@pytest.mark.parametrize(
    ("page", "least_db"),
    [
        (scan(2), 40),
        (text_page(3, paper=(249, 249, 249)), 40),
        (np.pad(scan(4, (600, 800)), ((130, 130), (90, 90), (0, 0)), constant_values=255), 40),
        (
            cv2.resize(np.random.default_rng(0).integers(0, 240, (300, 200), np.uint8), (600, 900)),
            40,
        ),
    ],
    ids=["toned", "nearly white", "white margins", "all texture"],
)
def test_a_copy_is_close_to_its_toned_page(tmp_path, page, least_db):
    source = save(page, tmp_path / "page.png")
    copy, without_ink = read(copy_of(source)), read(copy_of(source, "bob", ink=False))
    assert 42 <= cv2.PSNR(copy, styled(page)) < 46
    assert 44 <= cv2.PSNR(without_ink, styled(page)) < 52
    assert cv2.PSNR(copy, page) >= least_db


@pytest.mark.parametrize("is_bitonal", [False, True])
def test_a_white_page_keeps_39_db_and_its_paper_stays_within_a_level(tmp_path, is_bitonal):
    page = text_page(1, (600, 800), letters=13)[..., 0]
    page = np.uint8(255) * (page > 128) if is_bitonal else page
    copy = read(copy_of(save(page, tmp_path / "page.png")))
    assert 39 <= cv2.PSNR(copy, page) < 42
    margin = copy[:30].astype(int)
    assert margin.mean() == pytest.approx(254, abs=0.05)
    assert np.mean(np.abs(margin - 254) > 1) < 0.01
    assert 0.4 < margin.std() < 0.62


def test_a_sparse_page_has_deeper_letters_than_in_scheme_2_and_calmer_rules():
    page = np.full((1600, 1200, 3), 254, np.uint8)
    page[100:300] = styled(text_page(1, (1200, 200), letters=20))
    page[800:803, 100:1100] = page[900:1500, 600:603] = 0
    prepared = prepare(page)
    shallow = Edges.of(page, prepared.layers[0].canvas).steps
    deep = DeepEdges.of(prepared).steps
    assert deep[:400].sum() > 1.4 * shallow[:400].sum()
    for rule in (np.s_[780:820, 120:1080], np.s_[920:1480, 580:620]):
        assert 0 < deep[rule].max() < min(shallow[rule].max(), deep[:400].max() / 2)


@pytest.mark.parametrize("length", [3, 9, 25, 53, 105])
def test_a_rule_is_what_lasts_for_its_whole_length_even_at_the_pages_edge(length):
    rises = cv2.blur(np.random.default_rng(0).integers(0, 256, (150, 170), np.uint8), (5, 5))
    line = np.ones((1, length), np.uint8)
    across, down = (cv2.morphologyEx(rises, cv2.MORPH_OPEN, way) for way in (line, line.T))
    found = _along_rules(rises, (length - 1.5) / RULE_LENGTH)
    assert np.array_equal(found, np.maximum(across, down))


def test_copies_of_schemes_1_and_2_are_made_again_as_they_were(tmp_path, home):
    frozen = FROZEN / "white-page"
    shutil.copytree(FROZEN / "format-4" / "home" / "store", home / "store")  # the release
    shutil.copytree(frozen / "home", home, dirs_exist_ok=True)
    result = screennet.mark(frozen / "source.png", to=["ann", "bob", "cy"], out=tmp_path / "out")
    copies = {name: tmp_path / "out" / name / "source.png" for name in ("ann", "bob", "cy")}
    for name in ("ann", "bob"):
        # Another processor may round a network's output the other way in a pixel or two.
        apart = cv2.absdiff(read(copies[name]), read(frozen / f"{name}.png"))
        assert apart.max() <= 1
        assert apart.mean() < 1e-4
    assert [warning.message for warning in result.warnings] == [
        "ann's copy was first made without the ink mark, and stays so"
    ]
    assert np.median(read(copies["cy"])) == 254
    assert (named(copies["bob"]), named(copies["cy"])) == (["bob"], ["cy"])


def test_blank_paper_gets_even_grain_without_colour_seams_or_blotches(tmp_path):
    page = np.full((1600, 1200, 3), 255, np.uint8)
    change = read(copy_of(save(page, tmp_path / "blank.png"))) - styled(page).astype(np.float32)
    assert np.ptp(change, axis=2).max() == 0
    change = change[..., 0]
    assert np.abs(cv2.GaussianBlur(change, (0, 0), 16)).max() < 0.15
    patches = np.sqrt(cv2.resize(change**2, (12, 16), interpolation=cv2.INTER_AREA))
    assert patches.max() / patches.min() < 1.3
    for lines in (change, change.T):
        beside_seams = np.isin(np.arange(len(lines)) % 400, [396, 397, 398, 399, 0, 1, 2, 3])
        assert lines[beside_seams].std() == pytest.approx(change.std(), rel=0.2)
        assert abs(lines[beside_seams].mean()) < 0.1


def test_strength_scales_the_mark(tmp_path):
    page = scan(1)
    source = save(page, tmp_path / "page.png")
    usual, double = (
        cv2.PSNR(read(copy_of(source, name, strength=strength)), page)
        for name, strength in (("alice", 1), ("bob", 2))
    )
    assert usual - double == pytest.approx(6, abs=0.4)
