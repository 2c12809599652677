"""`screennet evaluate`, and `screennet pair`."""

import json

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from pages import files_in, read, save, scan, text_page
from screennet.camera import Shot, photograph
from screennet.errors import UsageError
from screennet.frontends.cli import app
from screennet.learning.evaluation.attacks import ATTACKS
from screennet.learning.evaluation.quality import ssim
from screennet.learning.training.examples import read_examples
from screennet.simulation.printouts import Handling, photograph_printout
from screennet.storage import LocalLocation


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def without_shading(grey):
    return grey / cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 8)


def test_a_photo_of_a_folded_printout_becomes_a_printed_pair(tmp_path):
    page = text_page(1)
    photo = save(photograph_printout(page, Handling(curl=0.05, folds=2)), tmp_path / "folded.jpg")
    run("pair", save(page, tmp_path / "page.png"), photo, "--printed", "--out", tmp_path / "pairs")
    [pair] = read_examples([], list(LocalLocation(tmp_path / "pairs").files())).pairs
    assert pair.is_printed
    clean, seen = (without_shading(half[..., 1]) for half in (pair.clean, pair.photo))
    assert np.corrcoef(clean.ravel(), seen.ravel())[0, 1] > 0.85
    assert np.corrcoef(np.roll(clean, 3, axis=1).ravel(), seen.ravel())[0, 1] < 0.7


@pytest.mark.slow
def test_photos_become_pairs_and_the_report_sets_our_figures_beside_the_papers(tmp_path):
    shown = save(text_page(1, (250, 250), letters=9), tmp_path / "page.png")
    (tmp_path / "photos").mkdir()
    close = Shot(distance=700)  # the page overflows the frame
    (tmp_path / "photos" / "IMG_1.JPG").write_bytes(photograph(read(shown), close))
    save(scan(7, (300, 300)), tmp_path / "photos" / "other.jpg")
    done = run("pair", shown, tmp_path / "photos", "--out", tmp_path / "pairs")
    assert (done.exit_code, done.stderr.endswith("other.jpg: the page was not found in it\n")) == (
        1,
        True,
    )
    [pair] = read_examples([], list(LocalLocation(tmp_path / "pairs").files())).pairs
    assert 400 < pair.clean.shape[0] < 800
    assert np.corrcoef(pair.clean[..., 1].ravel(), pair.photo[..., 1].ravel())[0, 1] > 0.9

    out = tmp_path / "report"
    run("evaluate", shown, "--out", out, "--scene", "40cm", "--pairs", tmp_path / "pairs")
    results = json.loads((out / "results.json").read_text())
    assert results["psnr"] >= 38
    assert 0.97 <= results["ssim"] < 0.975
    accuracy = {name: figures["mean"] for name, figures in results["accuracy"].items()}
    assert min(accuracy[name] for name in ("JPEG 20", "Dropout 0.3", "40cm")) > 0.95
    assert accuracy["Crop 0.05, place unknown"] < 0.6 < accuracy["Crop 0.05"] < 0.95
    report = (out / "report.md").read_text()
    assert f"| 40cm | {accuracy['40cm']:.4f} | {accuracy['40cm']:.4f} | 0.9969 |" in report
    assert "The paper used real cameras and other images" in report
    pictures = [name for name in files_in(out) if name.endswith(".png") and f"({name})" in report]
    assert pictures == ["edits.png", "moire.png", "scenes.png", "styles.png"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--scene", "45cm"], "there is no scene '45cm'"),
        (["--release", "absent"], "neither a folder nor"),
        (["--camera", "absent.py"], "absent.py is not a file"),
        (["--pairs", "."], "a pair is one NAME.clean.png and one NAME.photo.jpg"),
    ],
)
def test_a_wrong_option_is_named(small, monkeypatch, options, cause):
    monkeypatch.chdir(small.parent)
    with pytest.raises(UsageError, match=cause):
        run("evaluate", small, *options)


def test_each_edit_keeps_the_share_that_it_names():
    marked, cover = (np.full((400, 400, 3), level, np.uint8) for level in (200, 100))
    for name in list(ATTACKS)[2:]:
        kept = np.mean(ATTACKS[name](marked, cover, np.random.default_rng(0)) == 200)
        assert kept == pytest.approx(float(name.split()[1].rstrip(",")), rel=0.02)


def test_ssim_has_its_closed_form_on_flat_paper():
    flat = np.full((300, 300), 200, np.uint8)
    noisy = cv2.add(flat, np.random.default_rng(0).choice([-3, 3], flat.shape), dtype=cv2.CV_8U)
    local_variance = 9 * (1 - 1 / (4 * np.pi * 1.5**2))
    assert ssim(flat, flat) == pytest.approx(1)
    assert ssim(noisy, flat) == pytest.approx(58.52 / (58.52 + local_variance), abs=0.002)
