"""A later release with the same encoder reads the copies that are already out."""

import numpy as np
import pytest

from pages import copy_of, read, save
from releases import DEAF, another_release, sabotaged
from screennet.camera import screenshot
from screennet.engines.release import list_leaks_learned, seal
from screennet.installation.opening import Access, open_installation
from screennet.installation.promotions import open_releases, promote, roll_back
from screennet.runtime.digests import digest_file
from screennet.settings import Settings
from screennet.storage import Storage, find_sources
from screennet.tracing.hints import Hints
from screennet.tracing.job import Tracer
from screennet.tracing.score import NAMING_BOUND, error_bound

# Every other bit is read wrong, so the score is about 0.
USELESS = "decoder.onnx", ("Mul", np.resize([1, -1], 100))


@pytest.fixture
def records():
    with open_releases(Settings.read()) as opened:
        yield opened


@pytest.fixture
def leak(records, small, tmp_path):
    """Of a copy that has only the paper mark, from a release that reads that badly."""
    promote(records, str(sabotaged(tmp_path / "weak", *DEAF)))
    return save(screenshot(read(copy_of(small, "alice", ink=False))), tmp_path / "leak.png")


def scores_of(leak):
    with open_installation(Settings.read(), Access.EXISTING) as installation:
        [source] = find_sources([Storage().at(leak)])
        return Tracer(installation, Hints(), None).trace(source).scores


@pytest.mark.slow
def test_a_better_decoder_raises_the_score_and_counts_in_the_bound(records, leak, tmp_path):
    before = scores_of(leak)
    another_release(tmp_path / "better")
    promote(records, str(tmp_path / "better"))
    after = scores_of(leak)
    assert (after.best > 1.4 * before.best, after.tests) == (True, 2 * before.tests)
    [named] = after.within(NAMING_BOUND)
    assert (named.copy.name, named.pages) == ("alice", (1,))
    assert named.error_bound == error_bound(named.z, after.tests + after.earlier_tests)

    promote(records, str(sabotaged(tmp_path / "newer", "encoder.onnx", ("Mul", -1))))
    assert scores_of(leak).best == after.best
    roll_back(records), roll_back(records)
    assert (scores_of(leak).best, scores_of(leak).tests) == (before.best, before.tests)


def test_a_worse_decoder_takes_nothing_from_the_copys_own(records, leak, tmp_path):
    before = scores_of(leak)
    promote(records, str(sabotaged(tmp_path / "worse", *USELESS)))
    after = scores_of(leak)
    assert (after.best, after.tests) == (before.best, 2 * before.tests)


def test_a_decoder_never_reads_a_document_whose_leaks_it_has_learned(
    records, leak, small, tmp_path
):
    before = scores_of(leak)
    for name, document, tests in (("this", digest_file(small), 1), ("other", "0" * 64, 2)):
        another_release(folder := tmp_path / name)
        (folder / "release.json").unlink()
        list_leaks_learned(folder, None, [document])
        seal(folder, 100)
        promote(records, str(folder))
        assert scores_of(leak).tests == tests * before.tests
