"""Pages with too few features to be found by them."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import screennet
from pages import named, pages_of, read, save, text_page
from screennet.camera import screenshot
from screennet.index import segment_store as segment_store
from screennet.tracing.locate import plain_pages, views
from screennet.tracing.locate import search as locate
from screennet.tracing.locate.page_frames import Frame

SIZE = 600, 850


def drawn(paper="white", box=None, fill="black", text="", letters=400):
    page = Image.new("RGB", SIZE, paper)
    draw = ImageDraw.Draw(page)
    if box:
        draw.rectangle(box, fill)
    draw.text((300, 400), text, fill, ImageFont.load_default(letters), anchor="mm")
    return np.asarray(page)


PAGES = {
    "one": drawn(text="1"),
    "seven": drawn(text="7"),
    "line": drawn(text="Part two", letters=14),
    "band": drawn(box=(0, 660, 600, 850), fill=(28, 44, 128)),
    "blacked-out": drawn(box=(50, 50, 550, 780)),
    "gradient": np.tile(np.linspace((250, 220, 150), (30, 60, 150), 850)[:, None], (1, 600, 1)),
    "blank": drawn(),
    "cream": drawn((246, 242, 230)),
    "type": text_page(1, SIZE),
}


@pytest.fixture(autouse=True)
def few_views(monkeypatch):
    """The others find no features either, and take most of the time."""
    monkeypatch.setattr(views, "OTHER_VIEWS", ())


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    root = tmp_path_factory.mktemp("plain")
    for name, page in PAGES.items():
        save(page.astype(np.uint8), root / "in" / f"{name}.png")
    result = screennet.mark(root / "in", to=["alice", "bob"], out=root / "out", home=root / "home")
    assert result.failures == ()
    warned = {warning.source.rsplit("/", 1)[-1] for warning in result.warnings}
    assert {"blank.png", "cream.png"} <= warned <= {"blank.png", "cream.png", "line.png"}
    return root


def in_a_light_window(page):
    """Scrolled so that the page's foot is hidden, with only a thin line around the page."""
    window = np.full((760, 1000, 3), 250, np.uint8)
    window[39:700, 199:801] = 170
    window[40:700, 200:800] = page[:660]
    window[700:] = 225
    return window


@pytest.mark.parametrize(
    ("name", "kind_of_leak"),
    [
        ("seven", "screenshot of its middle"),
        pytest.param("band", "photo of all but its foot", marks=pytest.mark.slow),
        pytest.param("blacked-out", "screenshot", marks=pytest.mark.slow),
        pytest.param("gradient", "screenshot, turned and mirrored", marks=pytest.mark.slow),
        pytest.param("line", "light window", marks=pytest.mark.slow),
        ("blank", "file"),
    ],
)
def test_a_plain_page_traces_with_no_hint(marked, tmp_path, photo, name, kind_of_leak):
    copy, leak = marked / "out" / "bob" / f"{name}.png", tmp_path / "leak.png"
    page = read(copy)
    window = screenshot(page)[:, 350:1250]
    leak = {
        "file": lambda: copy,
        "screenshot of its middle": lambda: save(window[270:790, 50:850], leak),
        "photo of all but its foot": lambda: photo(page, distance=1020, tilt=(-3, 4, 2)),
        "screenshot": lambda: save(window, leak),
        "screenshot, turned and mirrored": lambda: save(window.swapaxes(0, 1), leak),
        "light window": lambda: save(in_a_light_window(page), leak),
    }[kind_of_leak]()
    [verdict] = screennet.trace(leak, home=marked / "home", report=tmp_path / "report.html")
    assert [copy.id for copy in verdict.recipients] == ["bob"]
    assert pages_of(verdict) == [(f"{name}.png", 1)]
    assert "No difference was found" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_an_unmarked_plain_page_is_claimed_only_if_it_has_ink_of_its_own(marked):
    one, blank = screennet.trace(
        [marked / "in" / "one.png", marked / "in" / "blank.png"], home=marked / "home"
    )
    assert (one.verdict, pages_of(one)) == ("inconclusive", [("one.png", 1)])
    assert (blank.verdict, blank.pages) == ("no-match", ())


def test_an_ordinary_trace_does_not_search_the_plain_pages(marked, monkeypatch):
    monkeypatch.setattr(locate, "plain_sightings", lambda *_: pytest.fail("they were searched"))
    assert named(marked / "out" / "alice" / "type.png", home=marked / "home") == ["alice"]


def test_frames_a_few_pixels_apart_count_as_one():
    square, size = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]), np.array([1000, 1000])
    doubled = [Frame.at(square * (300 + off / 20), 1, size) for off in range(60)]
    page = Frame.at(square * 200.0, 1, size)
    assert [group[0] for group in plain_pages._grouped([*doubled, page])] == [doubled[0], page]
