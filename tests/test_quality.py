import cv2
import numpy as np
import pytest

from pages import copy_of, read, save, scan, styled, text_page


@pytest.mark.parametrize(
    ("page", "least_db"),
    [
        (text_page(1), 30),
        (scan(2), 40),
        (text_page(3, paper=(249, 249, 249)), 40),
        (np.pad(scan(4, (600, 800)), ((130, 130), (90, 90), (0, 0)), constant_values=255), 40),
        (
            cv2.resize(np.random.default_rng(0).integers(0, 240, (300, 200), np.uint8), (600, 900)),
            40,
        ),
    ],
    ids=["white", "toned", "nearly white", "white margins", "all texture"],
)
def test_a_copy_is_close_to_its_page(tmp_path, page, least_db):
    source = save(page, tmp_path / "page.png")
    copy, without_ink = read(copy_of(source)), read(copy_of(source, "bob", ink=False))
    assert 42 <= cv2.PSNR(copy, styled(page)) < 46
    assert 44 <= cv2.PSNR(without_ink, styled(page)) < 52
    assert cv2.PSNR(copy, page) >= least_db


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
