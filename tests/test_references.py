"""When a page that is marked again keeps its stored reference."""

import numpy as np
import pytest

import screennet
from pages import copy_of, memo, named, save, styled, text_page
from screennet.engines.embedded import EmbeddedEngine
from screennet.installation.opening import Access, open_installation
from screennet.installation.private_store import ScratchStore
from screennet.installation.references import differ_only_by_rounding, save_image
from screennet.marks.compose import prepare
from screennet.runtime.digests import digest_file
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


def test_only_sources_listed_after_a_page_was_marked_can_hold_its_copies(home, tmp_path):
    sources = [tmp_path / f"{name}.pdf" for name in ("first", "same-run", "next-run")]
    for seed, source in enumerate(sources):
        source.write_bytes(memo(seed))
    for run in (sources[:2], sources[2:]):
        screennet.mark(run, to="alice", out=tmp_path / "out")
    first, same_run, next_run = map(digest_file, sources)
    with open_installation(Settings.of(home), Access.EXISTING) as installation:
        catalogue, copy_of_document = (
            installation.ledger.catalogue,
            installation.ledger.lineage.first_copy_of,
        )
        for document in (first, same_run):
            assert [x.document for x in catalogue.pages_since(copy_of_document(document))] == [
                next_run
            ]
            assert list(catalogue.pages_before(copy_of_document(document))) == []
        assert {x.document for x in catalogue.pages_before(copy_of_document(next_run))} == {
            first,
            same_run,
        }
