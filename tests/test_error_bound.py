"""The bound on naming an innocent copy, against what the real decoder says of a real leak."""

import math
from dataclasses import replace

import numpy as np
import pytest

from pages import read as read_page
from screennet.camera import Shot, photograph
from screennet.installation import Access, open_installation
from screennet.settings import Settings
from screennet.trace.index import PageIndex
from screennet.trace.locate import locate
from screennet.trace.read import read
from screennet.trace.rectify import Leak
from screennet.trace.score import NAMING_BOUND, error_bound, score_copies

INNOCENTS = 100_000


@pytest.fixture(scope="module")
def installation(archive):
    with open_installation(Settings.of(archive.home), Access.EXISTING) as opened:
        yield opened


@pytest.fixture(scope="module")
def readings(archive, installation, tmp_path_factory):
    """Soft bits from photos of bob's copy: a clear one, and a crop with uneven confidence."""
    path = tmp_path_factory.mktemp("leak") / "photo.jpg"
    path.write_bytes(photograph(archive.page("bob", "white.png"), Shot(lens_blur=0.6)))
    photo, index = read_page(path), PageIndex(installation.ledger.pages(), installation.store)
    found = {}
    for name, pixels in (("whole", photo), ("crop", photo[900:1500, 1300:1900])):
        leak = Leak(pixels)
        sighting = locate(leak, index, installation.store)[0]
        found[name] = list(read(leak, sighting, installation))
    return found


def scores_with_innocents(readings, installation, count):
    [bob] = [c for c in installation.ledger.issued(readings[0].place.document) if c.name == "bob"]
    crowd = [replace(bob, recipient=f"innocent {number}") for number in range(count)]
    first, *rest = score_copies(readings, lambda _: [bob, *crowd], installation.keys)
    assert first.copy == bob
    return first, rest


@pytest.mark.parametrize("leak", ["whole", "crop"])
def test_innocent_scores_stay_within_the_bound(readings, installation, leak):
    bob, innocents = scores_with_innocents(readings[leak], installation, INNOCENTS)
    assert bob.error_bound <= NAMING_BOUND < innocents[0].error_bound
    z = np.array([score.z for score in innocents])
    assert z.std() == pytest.approx(1, abs=0.02)
    assert z.mean() == pytest.approx(0, abs=0.02)
    # Up to the threshold at which the bound allows one innocent in 100,000.
    for threshold in np.linspace(0.25, math.sqrt(2 * math.log(INNOCENTS)), 100):
        allowed = INNOCENTS * error_bound(threshold, tests=1)
        assert np.count_nonzero(z >= threshold) <= round(allowed, 6), threshold


def test_the_bound_counts_every_copy_scored(readings, installation):
    few, _ = scores_with_innocents(readings["crop"], installation, 9)
    many, _ = scores_with_innocents(readings["crop"], installation, 999)
    assert few.error_bound / math.exp(-(few.z**2) / 2) == pytest.approx(10)
    assert many.error_bound / few.error_bound == pytest.approx(100)


def test_a_page_seen_many_times_raises_nobodys_score(readings, installation):
    _, once = scores_with_innocents(readings["whole"], installation, 200)
    _, often = scores_with_innocents(readings["whole"] * 50, installation, 200)
    assert [score.z for score in often] == pytest.approx([score.z for score in once])


def test_the_bound_is_a_probability_and_never_zero():
    assert error_bound(-40, tests=5) == 1
    assert error_bound(0, tests=10**9) == 1
    assert error_bound(500, tests=1) > 0
