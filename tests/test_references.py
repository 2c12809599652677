"""When a page that is marked again keeps its stored reference."""

import numpy as np
import pytest

from pages import copy_of, named, save, styled, text_page
from screennet.engines.embedded import EmbeddedEngine
from screennet.installation.opening import Access, open_installation
from screennet.installation.private_store import ScratchStore
from screennet.installation.references import differ_only_by_rounding, save_image
from screennet.marks.compose import prepare
from screennet.settings import Settings

PAGE = text_page(3, (420, 540), letters=12)


def entries():
    with open_installation(Settings.read(), Access.EXISTING) as installation:
        return installation.ledger.catalogue.last_entry()


@pytest.mark.parametrize("style", ["paper", "aged"])
def test_an_engine_that_rounds_differently_stores_no_second_reference(tmp_path, monkeypatch, style):
    source = save(PAGE, tmp_path / "page.png")
    copy_of(source, "alice", style=style)
    before, exact = styled(PAGE, style), EmbeddedEngine.stylize

    def nearly(*given):
        paper, mask = exact(*given)
        return paper + np.random.default_rng(0).normal(0, 1e-3, paper.shape).astype("f4"), mask

    monkeypatch.setattr(EmbeddedEngine, "stylize", nearly)
    assert np.count_nonzero(styled(PAGE, style) != before) > 10
    assert named(copy_of(source, "bob", style=style)) == ["bob"]
    assert entries() == 1
    copy_of(source, "carol", style="none")
    assert entries() == 2


def test_a_page_that_is_really_drawn_differently_is_not_taken_for_rounding(tmp_path):
    store, page = ScratchStore(tmp_path), styled(PAGE)
    dotted, tinted, regrained = page.copy(), page.copy(), PAGE.copy()
    dotted[10, 10] = 200
    tinted[..., 2] -= 1
    regrained[:4, :4] = 254  # the grain is seeded by the page's hash
    first, *others = (
        store.get(save_image(store, prepare(pixels).layers[0]))
        for pixels in (page, dotted, tinted, styled(regrained), np.roll(page, 1, axis=1))
    )
    assert [differ_only_by_rounding(first, other) for other in others] == [False] * 4
