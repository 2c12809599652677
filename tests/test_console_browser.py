"""`screennet console` in Chromium, at a desk and on a phone."""

import base64
import re
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect

import screennet
from browsers import browser  # noqa: F401
from console_clients import LocalConsole
from pages import read, save, scan
from screennet.runtime.digests import digest_file
from stack.processes import started

pytestmark = pytest.mark.slow

DESK = {"viewport": {"width": 1280, "height": 1000}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
PATIENCE_MILLISECONDS = 240_000
# Where the blank page lies in its leak, which has no edge to find it by.
CORNERS = (70, 110), (670, 110), (670, 910), (70, 910)
LEAK_SIZE = 800, 1000

DROP = """([name, content]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
  document.querySelector("h1").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""
# What a page must have, to be used without sight or on a small screen.
FAULTS = """() => [
  document.documentElement.scrollWidth > screen.width && "it is too wide",
  document.querySelectorAll("h1").length != 1 && "it needs one heading",
  ...[...document.querySelectorAll("input:not([type=hidden]), textarea")].map(
    (field) => !field.labels.length && `${field.name} has no label`),
  ...[...document.images].map((image) => !image.hasAttribute("alt") && `${image.src} has no alt`),
].filter(Boolean)"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    root = tmp_path_factory.mktemp("console")
    save(scan(1, (420, 540), letters=12), root / "in" / f"{'long' * 30}.png")
    save(np.full((800, 600), 235, np.uint8), root / "in" / "blank.png")
    screennet.mark(root / "in", to=["alice", "bob"], out=root / "out", home=root / "home")
    edgeless = np.full(LEAK_SIZE[::-1], 235, np.uint8)
    (left, top), (right, bottom) = CORNERS[0], CORNERS[2]
    edgeless[top:bottom, left:right] = read(root / "out/alice/blank.png")
    return SimpleNamespace(
        root=root,
        copy=next((root / "out/bob").glob("long*")),
        edgeless=save(edgeless, root / "edgeless.png"),
    )


@pytest.fixture(scope="module")
def console(files):
    env = {"SCREENNET_HOME": str(files.root / "home")}
    with started(LocalConsole(files.root, env, "--max-megabytes=2")) as console:
        yield console


@pytest.fixture(scope="module")
def session(browser, console):  # noqa: F811
    with browser.new_context() as context:
        (page := context.new_page()).goto(link := console.next_link())
        return SimpleNamespace(link=link, url=page.url, cookies=context.cookies())


@pytest.fixture
def opened(browser, session):  # noqa: F811
    """Open the console. No page may have an error, break its policy or ask another server."""
    contexts, troubles, asked = [], [], []

    def open_page(**device):
        contexts.append(context := browser.new_context(**device))
        context.add_cookies(session.cookies)
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        page = context.new_page()
        page.on("pageerror", troubles.append)
        page.on("console", lambda said: "Failed to load" in said.text or troubles.append(said))
        page.on("request", lambda request: asked.append(request.url))
        # Playwright starts to catch file dialogs some time after it gets a first listener, so a
        # key that is pressed just after `expect_file_chooser` could open one that it misses.
        page.on("filechooser", lambda _: None)
        page.goto(session.url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert troubles == []
    assert [url for url in asked if not url.startswith(session.url)] == []


def tab_to(page, text):
    """Press Tab until the focus shows on something with that text or label."""
    focused = """() => {
      const it = document.activeElement;
      return [it.ariaLabel ?? it.labels?.[0]?.innerText ?? it.innerText,
              getComputedStyle(it).outlineStyle, it.tagName];
    }"""
    for _ in range(40):
        page.keyboard.press("Tab")
        name, outline, tag = page.evaluate(focused)
        if text in name and tag != "BODY":
            assert outline == "solid"
            return
    pytest.fail(f"Tab never reaches {text!r}")


def press(page, text):
    tab_to(page, text)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def verdict_on(page):
    page.wait_for_selector(".verdict")
    page.wait_for_load_state()
    return page.inner_text(".verdict")


def corners_on(page):
    return [[int(page.input_value(f"[name={axis}{n}]")) for axis in "xy"] for n in "1234"]


def on_screen(page, corner):
    box = page.locator(".photo img").bounding_box()
    scale = box["width"] / LEAK_SIZE[0]
    return box["x"] + corner[0] * scale, box["y"] + corner[1] * scale


def test_a_dropped_photo_gets_a_verdict_and_a_report(opened, files):
    page = opened(**DESK)
    page.evaluate(DROP, ["photo.png", base64.b64encode(files.copy.read_bytes()).decode()])
    too_large = {"name": "film.mp4", "mimeType": "video/mp4", "buffer": bytes(2_000_001)}
    page.set_input_files("#files", too_large)
    expect(page.get_by_role("alert")).to_contain_text("over the limit of 2 MB")
    page.get_by_label("Remove film.mp4").click()
    page.set_input_files("#files", {"name": "empty.jpg", "mimeType": "image/jpeg", "buffer": b""})
    page.get_by_label("Name of the case").fill("Dropped")
    page.get_by_role("button", name="Trace it").click()
    page.get_by_text("empty.jpg is empty").wait_for()  # from the server, and the form is intact
    page.get_by_label("Remove empty.jpg").click()
    page.get_by_role("button", name="Trace it").click()

    assert "issued to bob" in verdict_on(page)
    with page.expect_download() as saving:
        page.get_by_text("Save the report").click()
    assert "Dropped" in saving.value.path().read_text()
    page.get_by_role("link", name="Read the report").click()
    page.wait_for_url(re.compile("reports"))
    assert page.get_by_alt_text("The original").evaluate("image => image.naturalWidth") > 0


def test_a_failed_trace_is_mended_by_keyboard_alone(opened, files):
    page = opened(**DESK)
    tab_to(page, "Drop the leak")
    with page.expect_file_chooser() as choosing:
        page.keyboard.press("Space")
    choosing.value.set_files(files.edgeless)
    tab_to(page, "Name of the case")
    page.keyboard.type("By keyboard")
    press(page, "Trace it")
    assert "This clears nobody" in verdict_on(page)

    press(page, "Choose the document")
    tab_to(page, "Words in its name")
    page.keyboard.type("BLANK")
    press(page, "Search")
    expect(page.locator(".thumbnails li")).to_have_count(1)
    press(page, "blank.png")
    for number, (start, goal) in enumerate(zip(corners_on(page), CORNERS, strict=True), 1):
        tab_to(page, f"Corner {number}")
        for distance, keys in zip(np.subtract(goal, start), ("Left Right", "Up Down"), strict=True):
            key = f"Arrow{keys.split()[int(distance > 0)]}"
            long_steps, rest = divmod(abs(distance), 20)
            for step in [f"Shift+{key}"] * long_steps + [key] * (rest // 2):
                page.keyboard.press(step)
    assert corners_on(page) == list(map(list, CORNERS))
    press(page, "Trace with these corners")
    assert "issued to alice" in verdict_on(page)


@pytest.fixture(scope="module")
def case(browser, session, files):  # noqa: F811
    """The address of a case whose trace failed. It is opened without any script."""
    with browser.new_context(java_script_enabled=False) as context:
        context.add_cookies(session.cookies)
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        (page := context.new_page()).goto(session.url)
        page.set_input_files("#files", files.edgeless)
        page.fill("#name", "Unbroken" * 20)
        page.press("#name", "Enter")
        assert "This clears nobody" in verdict_on(page)
        return page.url


def test_corners_follow_a_mouse(opened, case):
    page = opened(**DESK)
    page.goto(f"{case}/corners")

    def drag(start, goal):
        page.mouse.move(*on_screen(page, start))
        page.mouse.down()
        page.mouse.move(*on_screen(page, goal), steps=2)
        page.mouse.up()

    goals = [(-30, -20), *CORNERS[1:]]
    for start, goal in zip(corners_on(page), goals, strict=True):
        drag(start, goal)
    assert np.abs(np.subtract(corners_on(page), goals)).max() <= 2
    drag(goals[0], (600, 800))
    page.get_by_text("Trace with these corners").click()
    expect(page.get_by_role("alert")).to_contain_text("do not outline a page")


def test_corners_follow_a_finger(opened, case):
    page = opened(**PHONE)
    page.goto(f"{case}/corners")
    page.locator(".stage").scroll_into_view_if_needed()
    touchscreen = page.context.new_cdp_session(page)
    for start, goal in zip(corners_on(page), CORNERS, strict=True):
        for kind, places in [
            ("Start", [start]),
            ("Move", [(400, 500)]),
            ("Move", [goal]),
            ("End", []),
        ]:
            points = [dict(zip("xy", on_screen(page, place), strict=True)) for place in places]
            touch = {"type": f"touch{kind}", "touchPoints": points}
            touchscreen.send("Input.dispatchTouchEvent", touch)
    assert np.abs(np.subtract(corners_on(page), CORNERS)).max() <= 4


@pytest.mark.parametrize("device", [DESK, PHONE], ids=["desk", "phone"])
def test_every_screen_fits_and_is_labelled(opened, session, case, files, device):
    page = opened(**device)
    document = digest_file(next((files.root / "in").glob("long*")))
    own = "", "/erase", "/document", f"/page?document={document}", f"/corners?document={document}"
    lists = "", "cases", "received", "traces", "nowhere"
    for url in [*(case + path for path in own), *(session.url + path for path in lists)]:
        page.goto(url)
        assert page.evaluate(FAULTS) == [], url


def test_the_link_works_once_and_another_follows_a_sign_out(browser, console, session):  # noqa: F811
    with browser.new_context(**PHONE) as context:
        page = context.new_page()
        page.goto(session.link)
        expect(page.get_by_role("alert")).to_contain_text("has been used already")
        assert page.evaluate(FAULTS) == []
        page.goto(console.next_link())
        page.get_by_text("Sign out").click()
        page.get_by_text("You are signed out").wait_for()
        page.goto(console.next_link())
        expect(page.get_by_role("heading")).to_have_text("Trace a leak")
