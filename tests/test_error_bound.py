"""The bound on naming an innocent copy, against what the real readers say of a real leak."""

import math
import shutil
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.crowd import issue_to_crowd
from pages import read, save
from screennet.camera import Shot, photograph
from screennet.installation.opening import Access, open_installation
from screennet.marks.canvas import Canvas
from screennet.marks.schemes import PAPER_ONLY
from screennet.marks.soft_bits import SoftBits
from screennet.runtime.progress import silent
from screennet.settings import Settings
from screennet.storage import find_sources
from screennet.tracing.hints import Hints
from screennet.tracing.job import Tracer
from screennet.tracing.read.readings import Reading
from screennet.tracing.score import COPIES_AT_ONCE, NAMING_BOUND, error_bound, score_copies

INNOCENTS = 100_000


@pytest.fixture(scope="module")
def installation(archive, tmp_path_factory):
    home = shutil.copytree(archive.home, tmp_path_factory.mktemp("crowd") / "home")
    issue_to_crowd(home, archive.source("white.png"), INNOCENTS)
    with open_installation(Settings.of(home), Access.EXISTING) as opened:
        yield opened


@pytest.fixture(scope="module")
def leak(archive, tmp_path_factory):
    """A photo of bob's copy, cropped so that its confidence is uneven."""
    path = tmp_path_factory.mktemp("leak") / "photo.jpg"
    path.write_bytes(photograph(archive.page("bob", "white.png"), Shot(lens_blur=0.6)))
    save(read(path)[700:1500, 1200:1900], path)
    return path


@pytest.fixture(scope="module")
def finding(installation, leak):
    sources = find_sources([installation.storage.at(leak)])
    [found] = Tracer(installation, Hints(), None).trace_all(sources, silent, together=False)
    return found


def scores_of(finding, installation, count, times=1, **recipe):
    bob = next(copy for copy in finding.scores.copies if copy.name == "bob")
    bob = replace(bob, recipe=replace(bob.recipe, **recipe))
    crowd = [replace(bob, recipient=f"innocent {number}") for number in range(count)]
    readings = [reading for seen in finding.seen for reading in seen.readings] * times
    return score_copies(readings, {bob.document: [bob, *crowd]}, installation.keys)


def test_the_verdict_names_one_copy_and_the_innocent_stay_within_the_bound(finding):
    assert [copy.id for copy in finding.verdict.recipients] == ["bob"]
    scores = finding.scores
    z = scores.z[[copy.name != "bob" for copy in scores.copies]]
    assert len(z) == INNOCENTS + 4
    assert scores.tests == 3 * len(scores.z)  # paper, ink and both: a scan has no letters to read
    # Up to the threshold at which the bound allows one innocent in all.
    for threshold in np.linspace(0.25, scores.needed(1), 100):
        assert np.count_nonzero(z >= threshold) <= scores.tests * error_bound(threshold, 1) + 1e-6
    assert z.max() < scores.needed(0.1)


def test_an_innocent_score_has_mean_0_and_deviation_1(finding, installation):
    z = scores_of(finding, installation, 30_000, scheme=PAPER_ONLY).z[1:]
    assert (z.mean(), z.std()) == pytest.approx((0, 1), abs=0.02)


def test_the_bound_counts_every_score(finding, installation):
    [few], [many] = (scores_of(finding, installation, n).within(NAMING_BOUND) for n in (9, 999))
    assert few.error_bound / math.exp(-(few.z**2) / 2) == pytest.approx(30)
    assert many.error_bound / few.error_bound == pytest.approx(100)


def test_a_copy_scores_alike_wherever_it_stands_among_the_others(finding, installation):
    [first] = scores_of(finding, installation, 0).within(NAMING_BOUND)
    crowd = [replace(first.copy, recipient=f"innocent {n}") for n in range(2 * COPIES_AT_ONCE + 7)]
    readings = [reading for seen in finding.seen for reading in seen.readings]
    scores = score_copies(readings, {first.copy.document: [*crowd, first.copy]}, installation.keys)
    [last] = scores.within(NAMING_BOUND)
    assert (last.copy, last.z, last.pages) == (first.copy, first.z, (1,))


def test_a_page_seen_fifty_times_raises_nobodys_score(finding, installation):
    once, often = (scores_of(finding, installation, 2000, times) for times in (1, 50))
    assert often.z == pytest.approx(once.z)
    assert often.tests == 51 * once.tests


def test_renditions_on_different_canvases_share_one_norm(finding, installation):
    whole = finding.seen[0].readings[0]
    fewer = {
        mark: SoftBits(bits.levels[:9] / 31, bits.centres[:9]) for mark, bits in whole.bits.items()
    }
    readings = [whole, Reading(replace(whole.place, canvas=Canvas(3, 3)), fewer)]
    both = replace(finding, seen=[replace(finding.seen[0], readings=readings)])
    assert scores_of(both, installation, 5000, scheme=PAPER_ONLY).z[1:].std() < 1.04


@pytest.mark.parametrize("word_bits", [1, 100, 1600])
def test_packed_words_agree_with_soft_bits_as_plain_arithmetic_says(word_bits):
    rng = np.random.default_rng(0)
    bits = SoftBits(rng.uniform(-1.2, 1.2, (3, word_bits)), rng.random((3, 2)))
    streams = rng.integers(0, 256, (5, bits.stream_bytes + 8), np.uint8)
    words = np.unpackbits(streams[:, : 3 * math.ceil(word_bits / 8)].reshape(5, 3, -1), axis=2)
    signs = 2.0 * words[..., :word_bits] - 1
    assert bits.agreement(streams).tolist() == np.sum(signs * bits.levels, axis=(1, 2)).tolist()


def test_the_bound_is_a_probability_and_never_zero():
    assert error_bound(-40, tests=5) == 1
    assert error_bound(0, tests=10**9) == 1
    assert error_bound(500, tests=1) > 0
