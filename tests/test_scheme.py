"""Canvas geometry and words are a stored format: these values can never change."""

import hashlib
import hmac

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from screennet.imaging.enlarge import Enlarged, bands_of
from screennet.imaging.pixels import resize
from screennet.imaging.shrink import shrunk
from screennet.installation.key import Key
from screennet.marks.canvas import Canvas, canvases_for
from screennet.marks.ink import INK
from screennet.marks.paper import PAPER
from screennet.marks.words import PageWords

KEY = Key(bytes(range(32)))
MARKS = PAPER, INK


def words_for(key, mark, document, recipient, page, layer, count):
    return PageWords(key, document, recipient, page).of(mark, layer, count)


@pytest.mark.parametrize(
    ("size", "grids"),
    [
        ((2480, 3508), [(3, 4)]),
        ((1700, 2200), [(3, 4)]),
        ((1920, 1080), [(5, 3)]),
        ((1024, 1024), [(3, 3)]),
        ((600, 3600), [(2, 9)]),
        ((200, 240), [(2, 2)]),
        ((120, 120), [(1, 1)]),
        ((5000, 7000), [(3, 4), (9, 12)]),
    ],
)
def test_canvases(size, grids):
    assert canvases_for(*size) == tuple(Canvas(*grid) for grid in grids)


@settings(derandomize=True)
@given(st.integers(120, 20_000), st.integers(120, 20_000))
def test_a_canvas_stretches_its_page_little_and_turns_with_it(width, height):
    for canvas, turned in zip(
        canvases_for(width, height), canvases_for(height, width), strict=True
    ):
        assert (canvas.columns, canvas.rows) == (turned.rows, turned.columns)
        assert 0.5 <= (width / canvas.columns) / (height / canvas.rows) <= 2


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(1, 4), st.integers(1, 4), st.data())
def test_tiles_run_row_by_row_and_joining_undoes_cutting(columns, rows, data):
    canvas = Canvas(columns, rows)
    image = np.random.default_rng(0).integers(0, 256, (*canvas.size[::-1], 3), np.uint8)
    row, column = divmod(number := data.draw(st.integers(0, canvas.tiles - 1)), columns)
    tiles = canvas.cut(image)
    assert np.array_equal(tiles[number], image[400 * row :, 400 * column :][:400, :400])
    assert np.array_equal(canvas.join(tiles[..., 0]), image[..., 0])


@settings(derandomize=True, deadline=None)
@given(st.integers(12, 60), st.integers(12, 60), st.integers(40, 700), st.booleans())
def test_bands_make_up_the_enlarged_grid_with_no_seam(columns, rows, height, is_cubic):
    cells = np.random.default_rng(0).standard_normal((rows, columns), np.float32)
    enlarged = Enlarged(cells, (90, height), is_cubic=is_cubic)
    whole = np.vstack([enlarged[band] for band in bands_of(height)])
    wanted = cv2.resize(
        cells, (90, height), None, 0, 0, cv2.INTER_CUBIC if is_cubic else cv2.INTER_LINEAR
    )
    rim = 2 * height // rows + 1
    assert whole.shape == wanted.shape
    assert np.abs(whole - wanted)[rim:-rim].max() < 1e-3


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(350, 1300), st.integers(750, 1300), st.sampled_from([(), (3,)]))
def test_a_reference_is_the_mean_of_the_pixels_under_each_of_its_own(width, height, channels):
    page = np.random.default_rng(0).integers(0, 256, (height, width, *channels), np.uint8)
    assert cv2.absdiff(shrunk(page, (400, 800)), resize(page, (400, 800))).max() <= 1


FIELDS = st.tuples(
    st.text("ab1", max_size=2), st.text("1bé\0", max_size=2), *[st.integers(0, 11)] * 2
)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(MARKS), st.lists(FIELDS, min_size=2, max_size=30, unique=True))
def test_no_two_tiles_share_a_word_and_more_tiles_change_none(mark, copies):
    words = [words_for(KEY, mark, *fields, 3) for fields in copies]
    assert len({word.tobytes() for word in np.vstack(words)}) == 3 * len(copies)
    assert np.array_equal(words_for(KEY, mark, *copies[0], 7)[:3], words[0])


@pytest.mark.parametrize(
    ("mark", "label", "size", "bits"),
    [(PAPER, b"\x05paper", 13, 100), (INK, b"\x03ink", 200, 1600)],
)
def test_words_follow_their_documented_derivation(mark, label, size, bits):
    message = (
        b"\0\0\0\x09screennet\0\0\0\x011\0\0\0" + label + b"\0\0\0\x03abc"
        b"\0\0\0\x04zo\xc3\xab\0\0\0\x0212\0\0\0\x010"
    )
    stream = hashlib.shake_256(hmac.digest(KEY.secret, message, "sha256")).digest(2 * size)
    expected = [f"{int.from_bytes(stream[n : n + size]):0{8 * size}b}"[:bits] for n in (0, size)]
    words = words_for(KEY, mark, "abc", "zoë", 12, 0, 2)
    assert ["".join(map(str, word)) for word in words] == expected


@pytest.mark.parametrize(
    "other",
    [
        (Key(bytes(32)), "d", "r1", 1, 0),
        (KEY, "e", "r1", 1, 0),
        (KEY, "d", "r2", 1, 0),
        (KEY, "d", "r1", 2, 0),
        (KEY, "d", "r1", 1, 1),
        (KEY, "dr", "1", 1, 0),
    ],
)
@pytest.mark.parametrize("mark", MARKS)
def test_any_other_field_gives_unrelated_words(mark, other):
    key, *fields = other
    same = words_for(KEY, mark, "d", "r1", 1, 0, 100) == words_for(key, mark, *fields, 100)
    assert same.mean() == pytest.approx(0.5, abs=0.02)
