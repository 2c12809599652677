"""What lets a kind of mark be added in one place, without weakening the error bound."""

import gc
from types import FunctionType, ModuleType

import cv2
import numpy as np
import pytest

from pages import copy_of
from screennet.imaging.enlarge import Enlarged
from screennet.imaging.pixels import as_grey, resize
from screennet.installation.key import Key
from screennet.installation.opening import Access, open_installation
from screennet.marks import schemes
from screennet.marks.canvas import Canvas
from screennet.marks.compose import Change
from screennet.marks.ink import INK
from screennet.marks.paper import PAPER
from screennet.marks.soft_bits import SoftBits
from screennet.marks.words import PageWords
from screennet.settings import Settings
from screennet.storage import find_sources
from screennet.tracing.examine import Examination
from screennet.tracing.hints import Hints
from screennet.tracing.job import Tracer
from screennet.tracing.read.readings import Reading
from screennet.tracing.report.exhibits import exhibits
from screennet.tracing.score import NAMING_BOUND, score_copies


class Patches:
    """A made-up mark. Its words are as long as the paper mark's, but there are three a page.

    Each fills a third of the page's height with 10x10 lighter and darker patches.
    """

    word_bits = 100
    reads_with_networks = False
    moves_letters = False

    def __init__(self, label="patches"):
        self.label = label

    def embed(self, draft, words):
        signs = words(0, 3).reshape(30, 10) * np.float32(2) - 1
        pattern = cv2.resize(signs, None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
        draft.changes.append(Change(Enlarged(3 * pattern, draft.page.size, is_cubic=False)))

    def read(self, view, engine):
        change = np.subtract(as_grey(view.straightened), as_grey(view.unmarked), dtype=np.float32)
        return SoftBits(resize(change, (10, 30)).reshape(3, 100) / 3, Canvas(1, 3).tile_centres)

    def least_share_in_figure(self, scale):
        return 0


def trace(leak, installation):
    [source] = find_sources([installation.storage.at(leak)])
    return Tracer(installation, Hints(), None, keeps_pictures=True).trace(source)


def test_a_mark_with_words_as_long_as_anothers_has_words_of_its_own():
    words = PageWords(Key(bytes(32)), "document", "alice", 1)
    same = words.of(Patches(), 0, 100) == words.of(PAPER, 0, 100)
    assert same.mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    "table",
    [
        {1: (PAPER, Patches("paper"))},
        {1: (PAPER,), 2: (INK, Patches("paper"))},
        {1: (PAPER, INK, PAPER)},
    ],
)
def test_a_label_cannot_be_used_twice(table):
    with pytest.raises(ValueError, match="'paper'"):
        schemes.with_unique_labels(table)


def test_a_third_mark_is_embedded_read_scored_and_reported(small, home, monkeypatch):
    patches = Patches()
    table = {schemes.ALL_THREE: (PAPER, INK, patches)}
    monkeypatch.setattr(schemes, "_SCHEMES", schemes.with_unique_labels(table))
    leak = copy_of(small, "alice")
    copy_of(small, "bob")
    with open_installation(Settings.of(home), Access.EXISTING) as installation:
        finding = trace(leak, installation)
        assert [copy.id for copy in finding.verdict.recipients] == ["alice"]
        assert finding.scores.tests == 2 * 4  # each mark alone, and all together

        # With the other marks unread, it names the copy by itself.
        [reading] = finding.seen[0].readings
        alone = Reading(reading.place, {patches: reading.bits[patches]})
        issued = {reading.place.document: finding.scores.copies}
        [named] = score_copies([alone], issued, installation.keys).within(NAMING_BOUND)
        assert (named.copy.name, named.z) == ("alice", pytest.approx(300**0.5, abs=0.5))

        # The report shows it in the three tiles where its words lie.
        finding.seen[0].readings[:] = [alone]
        [exhibit] = exhibits(finding.seen, [named], installation)
        assert reading.place.canvas == Canvas(3, 4)
        assert [n for n, tile in enumerate(exhibit.maps["alice"]) if tile.is_lit] == [1, 7, 10]


def keys_within(root):
    """Return every key that can be reached from an object through attributes and closures."""
    found, visited, waiting = [], set(), [root]
    while waiting:
        one = waiting.pop()
        if id(one) in visited or isinstance(one, ModuleType | type):
            continue
        visited.add(id(one))
        if isinstance(one, Key | Settings):  # SCREENNET_KEY is a setting
            found.append(one)
        # A function also refers to its module's globals, which lead to the whole program.
        waiting += (
            (one.__closure__ or ()) if isinstance(one, FunctionType) else gc.get_referents(one)
        )
    return found


def test_nothing_that_finds_or_reads_a_page_can_reach_a_key(small, home, monkeypatch):
    examinations, examine = [], Examination.examine

    def recorded(examination, image):
        examinations.append(examination)
        examine(examination, image)

    leak = copy_of(small)
    monkeypatch.setattr(Examination, "examine", recorded)
    with open_installation(Settings.of(home), Access.EXISTING) as installation:
        assert trace(leak, installation).verdict.verdict == "identified"
        [examination] = examinations
        assert installation.keys.current in keys_within(installation)
        assert keys_within(examination) == []
