"""The Image API's arithmetic, the cutting, and the sharing of work, with no service."""

import asyncio
import io

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms

from pages import save, scan
from screennet.errors import UsageError
from screennet.frontends.http.iiif.addresses import checked_public_url
from screennet.frontends.http.iiif.images import image_of
from screennet.frontends.http.iiif.parameters import MOST_AREA, ImageRequest, ParameterError
from screennet.service.refusals import Reason, RefusalError
from screennet.service.views.drawing import draw_copy
from screennet.service.views.pyramid import Pyramid, PyramidFile
from screennet.service.views.sharing import Memo, Turns


def resolved(region, size, page=(300, 200)):
    asked = ImageRequest(region, size, "0", "default", "jpg")
    return (box := asked.box_within(page)), asked.size_of(box)


@pytest.mark.parametrize(
    ("region", "size", "box", "scaled"),
    [
        ("square", "max", (50, 0, 250, 200), (200, 200)),
        ("125,15,200,200", "^max", (125, 15, 300, 200), (175, 185)),
        ("pct:41.6,7.5,40,70", "pct:50", (125, 15, 245, 155), (60, 70)),
        ("full", "150,", (0, 0, 300, 200), (150, 100)),
        ("full", ",150", (0, 0, 300, 200), (225, 150)),
        ("full", "225,100", (0, 0, 300, 200), (225, 100)),
        ("full", "!225,100", (0, 0, 300, 200), (150, 100)),
        ("full", "^!900,900", (0, 0, 300, 200), (300, 200)),
        ("0,199,300,9", "30,", (0, 199, 300, 200), (30, 1)),
    ],
)
def test_a_region_and_a_size_mean_what_the_specification_says(region, size, box, scaled):
    assert resolved(region, size) == (box, scaled)


@pytest.mark.parametrize(
    ("region", "size", "cause"),
    [
        ("300,0,5,5", "max", "outside"),
        ("0,0,0,5", "max", "empty"),
        ("-1,0,5,5", "max", "region must be"),
        ("pct:nan,0,5,5", "max", "region must be"),
        ("٣,0,5,5", "max", "region must be"),
        ("full", "0,", "under one pixel"),
        ("full", "pct:0.1", "under one pixel"),
        ("full", "301,", "not enlarged"),
        ("full", "9" * 5000 + ",", "size must be"),
        ("full", "max\n", "size must be"),
    ],
)
def test_a_wrong_one_is_refused(region, size, cause):
    with pytest.raises(ParameterError, match=cause):
        resolved(region, size)


def test_a_huge_page_is_given_whole_only_within_the_limit():
    for size in ("max", "!15000,15000"):
        width, height = resolved("full", size, (20_000, 10_000))[1]
        assert 0.99 * MOST_AREA < width * height <= MOST_AREA
    with pytest.raises(ParameterError, match="over the limit"):
        resolved("full", "15000,", (20_000, 10_000))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    page = cv2.GaussianBlur(scan(1, (2101, 1303), letters=60), (0, 0), 8)
    return page, Pyramid(PyramidFile.write(page, tmp_path_factory.mktemp("pyramid") / "page"))


@settings(deadline=None, max_examples=60, derandomize=True)
@given(
    corner=st.tuples(st.integers(0, 2100), st.integers(0, 1302)) | st.just((1024, 0)),
    lengths=st.tuples(*[st.integers(1, 2200) | st.just(1024)] * 2),
    shrinking=st.sampled_from([1, 1.5, 2, 4, 7, 30]),
)
def test_a_part_from_any_level_shows_what_the_page_has_there(stored, corner, lengths, shrinking):
    page, pyramid = stored
    box = resolved(",".join(map(str, corner + lengths)), "max", pyramid.size)[0]
    whole = page[box[1] : box[3], box[0] : box[2]]
    size = tuple(max(1, round(length / shrinking)) for length in whole.shape[1::-1])
    cut = image_of(pyramid.part(box, size), size, ImageRequest("full", "max", "0", "color", "png"))
    right = cv2.resize(whole, size, interpolation=cv2.INTER_AREA)
    assert cv2.PSNR(np.asarray(Image.open(io.BytesIO(cut))), right) > 38


def test_bitonal_keeps_the_tone_that_a_threshold_would_lose():
    asked = ImageRequest("full", "max", "0", "bitonal", "png")
    for level in (60, 225):
        dots = image_of(np.full((99, 99), level, np.uint8), (99, 99), asked)
        values = np.asarray(Image.open(io.BytesIO(dots)))
        assert set(np.unique(values)) == {0, 255}
        assert abs(values.mean() - level) < 3


def test_a_page_with_a_profile_is_shown_in_srgb(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    red = np.full((9, 9, 3), (200, 0, 0), np.uint8)
    for profile, shown in ((swapped, (0, 0, 200)), (swapped[:200], (200, 0, 0))):
        path = save(red, tmp_path / "red.jpg", icc_profile=profile, quality=100)
        assert np.allclose(draw_copy(path, None, 60), shown, atol=3)


@pytest.mark.parametrize("typed", ["archive.example", "ftp://a", "https://a/?b", "http://a:b"])
def test_a_public_url_must_be_a_plain_web_address(typed):
    with pytest.raises(UsageError, match="--public-url"):
        checked_public_url(typed)


def test_a_failure_is_shared_but_a_client_that_leaves_fails_nobody_else():
    async def scenario():
        memo, tries = Memo(10, 60), []

        async def ask(key, outcome):
            async def make():
                tries.append(key)
                await asyncio.sleep(0)
                if isinstance(outcome, Reason):
                    raise RefusalError(outcome, "no")
                return outcome

            try:
                return await memo.get(key, make)
            except RefusalError as refusal:
                return refusal.reason

        blocked = await asyncio.gather(ask("a", Reason.BLOCKED), ask("a", 1))
        left = await asyncio.gather(ask("b", Reason.CANCELLED), ask("b", 2), ask("b", 3))
        assert (blocked, left) == ([Reason.BLOCKED] * 2, [Reason.CANCELLED, 2, 2])
        assert tries == ["a", "b", "b"]

    asyncio.run(scenario())


def test_one_readers_many_pages_let_anothers_in_between():
    async def scenario():
        turns, order = Turns(in_all=1, each=2), []

        async def mark(view):
            async with turns.taken(view):
                await asyncio.sleep(0)
                order.append(view)

        await asyncio.gather(*map(mark, "aaaaab"))
        return "".join(order)

    assert asyncio.run(scenario()) == "aabaaa"
