"""A page that repeats itself also fits a leak some lines out of place."""

import numpy as np

from pages import copy_of, save, text_page
from screennet.imaging.warps import Leak
from screennet.index.page_index import PageIndex
from screennet.installation.opening import Access, open_installation
from screennet.settings import Settings
from screennet.tracing.locate.align import align
from screennet.tracing.locate.search import _Search
from screennet.tracing.locate.sighting import CERTAIN, Sighting


def test_a_whole_page_that_fits_out_of_place_is_put_right(tmp_path):
    lines = text_page(1)[300:380]
    page = np.pad(np.vstack([lines] * 11), ((160, 160), (0, 0), (0, 0)), constant_values=255)
    copy_of(save(page, tmp_path / "page.png"))
    one_period = np.array([[1, 0, 0], [0, 1, len(lines) / len(page)], [0, 0, 1]])
    with open_installation(Settings.read(), Access.EXISTING) as installation:
        index, leak = PageIndex.open(installation), Leak(page)
        [entry] = index.everything()
        wrong = Sighting(entry, leak, align(leak, entry.image(), one_period))
        assert wrong.correlation > CERTAIN
        search = _Search(leak, index)
        search.sightings.append(wrong)
        search._by_sliding([wrong], [entry])
    best = max(search.sightings, key=lambda one: one.correlation)
    assert np.allclose(best.alignment.warp.at(np.array([[0.5, 0.5]])), 0.5, atol=0.005)
