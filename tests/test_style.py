"""The styles: what they change, what they spare, and that their copies trace."""

import cv2
import numpy as np
import pytest

import screennet
from pages import copy_of, named, read, save, scan, styled, text_page
from screennet.camera import photograph
from screennet.errors import UsageError
from screennet.marking.style.paper_samples import grain
from screennet.marking.style.stylist import EvenTint

WHITE = text_page(1, (600, 800), letters=13)
MARGIN = np.s_[:40]


def picture():
    """Return shapes with soft shading, and highlights of pure white."""
    fields = [cv2.resize(grain({1.0: 0.4, 5.0: 1}, seed), (200, 200)) for seed in (b"a", b"b")]
    colours = 170 + 70 * fields[0][..., None] + fields[1][..., None] * np.array([18, 0, -18])
    return np.clip(colours, 0, 255).astype(np.uint8)


def test_the_default_lowers_white_by_one_level_and_changes_nothing_else():
    page = np.dstack([np.arange(256, dtype=np.uint8).reshape(16, 16)] * 3)
    tinted = EvenTint().style(page)
    assert np.array_equal(tinted[page < 255], page[page < 255])
    assert tinted[page == 255].tolist() == [254] * 3
    assert np.unique(EvenTint().style(np.full_like(page, 255))).tolist() == [253]


def test_the_released_style_is_a_faint_tone_and_grain_that_the_page_decides():
    paper = styled(WHITE)
    in_colour = styled(text_page(1, (600, 800), ink=(20, 20, 90), letters=13))
    assert np.abs(in_colour[MARGIN].mean(axis=(0, 1)) - (252, 251, 249)).max() < 0.4
    assert np.abs(paper[MARGIN].mean(axis=(0, 1)) - 251).max() < 0.4
    assert 0.15 < paper[MARGIN][..., 1].std() < 0.6
    assert np.array_equal(paper, styled(WHITE.copy()))
    assert not np.array_equal(paper[MARGIN], styled(text_page(2, (600, 800), letters=13))[MARGIN])
    below_white = WHITE.min(axis=2) < 237
    assert np.array_equal(paper[below_white], WHITE[below_white])


def test_the_aged_look_spares_ink_stamps_and_photographs_and_leaves_no_white():
    page = WHITE.copy()
    cv2.circle(page, (450, 150), 70, (200, 30, 40), 5)
    page[450:650, 100:300] = picture()
    aged, inside = styled(page, "aged"), np.s_[465:635, 115:285]
    assert np.abs(aged[MARGIN].mean(axis=(0, 1)) - (240, 229, 204)).max() < 5
    assert aged[MARGIN][..., 2].std() > 1.5
    ink = page.min(axis=2) <= 100
    assert np.array_equal(aged[ink], page[ink])
    assert np.mean(page[inside].min(axis=2) == 255) > 0.03
    assert np.abs(aged[inside].astype(int) - page[inside]).mean() < 1
    aged[440:660, 90:310] = 0
    assert aged[..., 2].max() < 235


@pytest.mark.parametrize("style", ["paper", "aged"])
def test_paper_with_a_tone_of_its_own_keeps_it(style):
    assert cv2.PSNR(styled(scan(1), style), scan(1)) > 55


def test_a_grey_page_stays_grey_and_none_changes_nothing():
    assert styled(WHITE[..., 0].copy(), "aged").shape == WHITE.shape[:2]
    assert np.array_equal(styled(WHITE, "none"), WHITE)


def test_only_a_black_page_has_its_black_raised():
    page = np.zeros((100, 100), np.uint8)
    page[:10] = 200
    assert np.unique(styled(page, "none")).tolist() == [7, 200]
    assert np.unique(EvenTint().style(page)).tolist() == [7, 200]
    page[:40] = 200
    assert np.array_equal(styled(page), page)


@pytest.mark.slow
def test_copies_of_one_page_in_each_style_trace_and_keep_their_style(tmp_path):
    source = save(WHITE, tmp_path / "in" / "page.png")
    sample = save(text_page(3, paper=(205, 225, 240)), tmp_path / "blue.jpg")
    styles = {"ann": "paper", "bo": " Aged", "cy": "none", "di": sample}
    copies = {name: copy_of(source, name, style=style) for name, style in styles.items()}
    tones = [read(copy)[MARGIN].mean(axis=(0, 1)) for copy in copies.values()]
    expected = [(254, 254, 254), (240, 229, 204), (255, 255, 255), (205, 225, 240)]
    assert np.abs(np.subtract(tones, expected)).max() < 5
    for name in ("bo", "cy"):
        (tmp_path / "photo.jpg").write_bytes(photograph(read(copies[name])))
        [verdict] = screennet.trace(tmp_path / "photo.jpg")
        assert ([copy.id for copy in verdict.recipients], len(verdict.pages)) == ([name], 1)
    assert named(copies["di"]) == ["di"]

    first = copies["di"].read_bytes()
    copies["di"].unlink()
    sample.unlink()
    result = screennet.mark(source, to=["di", "ed"], out=source.parent / "out")
    assert copies["di"].read_bytes() == first
    assert [w.message for w in result.warnings] == [
        "di's copy was first made in another style, and stays so"
    ]


def test_a_deep_grain_does_not_hide_that_a_page_is_blank(tmp_path):
    source = save(np.full((800, 600, 3), 255, np.uint8), tmp_path / "blank.png")
    [warning] = screennet.mark(source, to="ann", out=tmp_path / "out", style="aged").warnings
    assert "blank" in warning.message


@pytest.mark.parametrize(
    ("style", "cause"),
    [
        ("sepia", "must be paper, aged, none or an image file, not 'sepia'"),
        ("absent.png", "absent.png is not a file that can be read"),
        ("dark.png", "too dark"),
        ("notes.txt", "notes.txt"),
    ],
)
def test_a_style_that_cannot_be_used_stops_the_run(small, tmp_path, monkeypatch, style, cause):
    monkeypatch.chdir(tmp_path)
    save(text_page(1, paper=(90, 60, 40)), tmp_path / "dark.png")
    (tmp_path / "notes.txt").write_text("old paper")
    with pytest.raises(UsageError, match=cause):
        copy_of(small, style=style)
