"""Views, through a running service."""

import json
import os
import re
import subprocess
import sys
import time
from base64 import urlsafe_b64decode
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np
import pymupdf
import pytest
from PIL import ExifTags, Image

from http_clients import assert_problem, token
from iiif_clients import ViewApi, serving_views
from pages import letter, memo, named, read, save, scan
from stack.processes import wait_for

TILE = "0,0,256,256/128,128/0/default.jpg"
MARKED = "screennet_pages_marked_total"


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with serving_views(tmp_path_factory.mktemp("views"), "--max-calls=1") as server:
        yield server


@pytest.fixture(autouse=True)
def home(api, monkeypatch):
    monkeypatch.setenv("SCREENNET_HOME", str(api.home))
    yield api.home
    api.until(calls=0)
    assert api.leftovers() == []  # the cache's files have no names


def put(api, name, content):
    (api.files / name).write_bytes(content)
    return api.files / name


def memos(*seeds, **options):
    with pymupdf.open() as joined:
        for seed in seeds:
            joined.insert_pdf(pymupdf.open(stream=memo(seed)))
        joined[-1].set_rotation(90)
        return joined.tobytes(**options)


def receipts(run, recipient):
    lines = run("ledger", "list", "--json", "--recipient", recipient).stdout.splitlines()
    return [json.loads(line) for line in lines]


@pytest.fixture(scope="module")
def page(api):
    return api.view(put(api, "letter.png", letter(1)))["pages"][0]


# This comes first, as a purge takes longer the more pages there are.
def test_a_view_ends_when_it_expires_or_its_document_is_purged(api, run):
    source = put(api, "brief.pdf", memos(6))
    [lasting], [brief] = (api.view(source, "dave", seconds=n)["pages"] for n in (3600, 1))
    api.image(lasting, TILE)
    time.sleep(1)
    assert_problem(api.client.get(f"{brief}/{TILE}"), 403, "expired")
    run("ledger", "purge", source, "--yes")
    wait_for("the view's end", lambda: api.client.get(f"{lasting}/{TILE}").status_code == 404)
    assert_problem(api.post_view(source, "dave"), 409, "purged")


def test_every_image_is_cut_from_the_readers_own_copy(api, page, tmp_path):
    (tmp_path / "copy.png").write_bytes(api.post_copy(letter(1)).content)
    copy = read(tmp_path / "copy.png")
    assert np.array_equal(api.image(page), copy)
    assert np.array_equal(api.image(page, "10,20,30,999/max/0/color.png"), copy[20:, 10:40])
    assert np.array_equal(api.image(page, "square/max/90/default.png"), np.rot90(copy[60:480], -1))
    assert np.array_equal(api.image(page, "full/max/!0/default.png"), copy[:, ::-1])
    half = cv2.resize(copy, (210, 270), interpolation=cv2.INTER_AREA)
    assert np.array_equal(api.image(page, "full/pct:50/0/default.png"), half)
    bobs = api.view(api.files / "letter.png", "bob")["pages"][0]
    assert named(save(api.image(bobs, "full/max/0/gray.jpg"), tmp_path / "leak.png")) == ["bob"]


def test_a_view_is_recorded_once_with_the_pages_that_were_shown(api, run, tmp_path):
    before = api.metric(MARKED)
    view = api.view(put(api, "memos.pdf", memos(2, 3, 4, 5)), "carol", reference="desk 4")
    left = datetime.fromisoformat(view["expires_at"]) - datetime.now(UTC)
    assert 3500 < left.total_seconds() <= 3600
    manifest = api.client.get(view["manifest"]).json()
    assert (manifest["id"], manifest["label"]) == (view["manifest"], {"none": ["memos.pdf"]})
    bodies = [canvas["items"][0]["items"][0]["body"] for canvas in manifest["items"]]
    assert [body["service"][0]["id"] for body in bodies] == view["pages"]
    assert [one["delivery"] for one in receipts(run, "carol")] == ["unconfirmed"]
    run("ledger", "check")

    # More at once than the limit on calls, which is 1.
    with ThreadPoolExecutor(30) as pool:
        list(pool.map(lambda n: api.image(view["pages"][2 + n % 2], TILE), range(30)))
    assert api.metric(MARKED) - before == 3  # the first, and those two
    [receipt] = receipts(run, "carol")
    assert [receipt[x] for x in ("pages", "reference", "delivery")] == [
        "3-4",
        "desk 4",
        "delivered",
    ]

    shown, canvas = api.image(view["pages"][3]), manifest["items"][3]
    assert shown.shape == (canvas["height"], canvas["width"]) == (917, 1167)  # 300 dpi, turned
    assert named(save(shown, tmp_path / "leak.png")) == ["carol"]

    again = api.view(api.files / "memos.pdf", "Carol", pages="2-3")
    api.image(again["pages"][1], TILE)  # from the cache
    assert [one["pages"] for one in receipts(run, "carol")] == ["3-4", "3"]
    assert_problem(api.client.get(f"{again['pages'][0][:-1]}4/{TILE}"), 404, "no such page")


def test_a_url_tells_nothing_and_cannot_be_changed(api, page):
    ticket = page.split("/")[-2]
    assert not re.search(b"alice|letter", urlsafe_b64decode(ticket + "=="))
    for place in range(len(ticket)):
        other = ticket[:place] + ("B" if ticket[place] == "A" else "A") + ticket[place + 1 :]
        assert_problem(api.client.get(f"{page.replace(ticket, other)}/{TILE}"), 404, "no such view")
    for other in ("x", ticket[:-1], f"{ticket}=", "é"):
        assert_problem(api.client.get(f"/iiif/{other}/manifest.json"), 404, "no such view")
    assert ticket not in api.log.read_text() + api.metrics()


def test_any_site_may_show_a_view_and_no_shared_cache_may_keep_it(api, page):
    view = page.removesuffix("/1")
    for url, status in (
        (page, 303),
        (f"{page}/info.json", 200),
        (f"{page}/{TILE}", 200),
        (f"{view}/manifest.json", 200),
        (f"{page}/full/full/0/default.jpg", 400),
        (f"{page}/full/^pct:200/0/default.jpg", 501),
        (f"{view}/2/info.json", 404),
    ):
        for reply in (api.client.get(url), api.client.head(url)):
            assert reply.status_code == status
            assert reply.headers["access-control-allow-origin"] == "*"
            kept = "no-store" if status >= 400 else r"private, max-age=3[0-5]\d\d, no-transform"
            assert re.fullmatch(kept, reply.headers["cache-control"].replace("3600", "3599"))
        assert api.client.options(url).headers["access-control-allow-headers"] == "*"
    assert api.metric("screennet_http_calls_total", call="Image", status="501") == 2


def test_a_changed_source_is_not_shown_and_its_reader_learns_no_path(api):
    source = put(api, "draft.pdf", memos(7, 8, 9))
    first, second, third = api.view(source, "erin")["pages"]
    source.write_bytes(memos(7, 10, 11))
    assert_problem(api.client.get(f"{second}/{TILE}"), 409, "changed or moved")
    source.unlink()
    assert_problem(reply := api.client.get(f"{third}/info.json"), 409, "changed or moved")
    assert "draft" not in reply.text
    assert f"there is no file at {source}" in api.log.read_text()
    api.image(first, TILE)


def test_later_pages_have_the_notice_that_the_copy_was_first_made_with(api, tmp_path):
    source = put(api, "noticed.pdf", memos(20, 21))
    assert api.view(source, "fay", notice="Confidential")["warnings"] == []
    view = api.view(source, "fay")
    assert "with the notice 'Confidential'" in view["warnings"][0]["message"]
    (tmp_path / "copy.pdf").write_bytes(api.post_copy(source.read_bytes(), "fay").content)
    shown = api.image(view["pages"][1])
    assert np.array_equal(shown, read(tmp_path / "copy.pdf", 2, least_dpi=300))
    is_margin = read(source, 2, least_dpi=300).min(axis=1) == 255
    assert np.count_nonzero(shown[is_margin] < 200) > 100


def test_a_protected_pdf_and_a_turned_tiff_are_shown(api):
    locked = memos(12, 13, encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="sésame")
    assert_problem(api.post_view(put(api, "locked.pdf", locked)), 422, "password")
    view = api.view(api.files / "locked.pdf", password="sésame")
    assert api.image(view["pages"][1]).shape == (917, 1167)

    more = [Image.fromarray(scan(15, (300, 420), letters=12))]
    turned = {"save_all": True, "append_images": more, "tiffinfo": {ExifTags.Base.Orientation: 6}}
    view = api.view(save(scan(14, (420, 300), letters=12), api.files / "two.tif", **turned))
    canvases = api.client.get(view["manifest"]).json()["items"]
    assert [(c["width"], c["height"]) for c in canvases] == [(300, 420), (420, 300)]
    assert api.image(view["pages"][1]).shape == (300, 420, 3)


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"secret": "wrong"}, 401, "not known"),
        ({"secret": "trace-secret"}, 403, "no right to mark"),
        ({"location": __file__}, 403, "--allow"),
        ({"location": ""}, 422, "location"),
        ({"recipient": " "}, 422, "empty"),
        ({"pages": "2"}, 422, "has no page 2"),
        ({"page": "1"}, 422, "'page'"),
        ({"seconds": 10**6}, 422, "seconds"),
        ({"reference": "x" * 70_000}, 413, "too large"),
    ],
)
def test_a_bad_request_gets_a_problem_that_names_the_cause(api, page, fields, status, cause):
    assert_problem(api.post_view(**{"location": api.files / "letter.png"} | fields), status, cause)


def test_a_body_that_is_not_json_gets_a_problem(api):
    reply = api.client.post("/v1/views", content=b"\xff", headers=token("mark-secret"))
    assert_problem(reply, 422, "Invalid JSON")


@pytest.mark.slow
def test_the_iiif_validator_passes(api):
    from iiif_validator.validator import ValidationInfo

    squares = np.array(ValidationInfo().colorInfo, np.uint8).transpose(1, 0, 2)
    source = save(squares.repeat(100, 0).repeat(100, 1), api.files / "squares.png")
    [page] = api.view(source)["pages"]
    prefix, _, identifier = page.removeprefix(f"{api.url}/").rpartition("/")
    command = [
        *(sys.executable, Path(sys.executable).with_name("iiif-validate.py")),
        *("--server", api.url.removeprefix("http://"), "--prefix", prefix),
        *("--identifier", identifier, "--version", "3.0", "--level", "2"),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert re.search(r"Done \(3\d tests, 0 failures\)", done.stderr), done.stderr


@pytest.mark.slow
def test_a_large_image_is_sent_whole(api):
    with pymupdf.open(stream=memo(16)) as poster:
        poster[0].set_mediabox((0, -420, 500, 280))
        [page] = api.view(put(api, "poster.pdf", poster.tobytes()))["pages"]
    whole = api.image(page)
    assert whole.shape == (2917, 2083)
    assert np.array_equal(api.image(page, "0,0,512,512/max/0/default.png"), whole[:512, :512])
    wait_for("no file", lambda: not api.leftovers())


@pytest.mark.slow
def test_replicas_behind_a_proxy_share_views_until_the_key_changes(s3, run, tmp_path, monkeypatch):
    run("init")
    s3.docs.put("memos.pdf", memos(17, 18, 19))
    keys = os.environ["SCREENNET_KEY"], bytes(range(32)).hex()
    public, env = "https://archive.example/marked", {"SCREENNET_KEY": " ".join(keys)}
    options = f"--allow={s3.docs.url}", "--workers=1", f"--public-url={public}/"
    with (
        ViewApi(tmp_path / "a", env, *options) as one,
        ViewApi(tmp_path / "b", env, *options, "--view-cache-megabytes=1") as other,
    ):
        view = one.view(f"{s3.docs.url}/memos.pdf")
        paths = [url.removeprefix(public) for url in view["pages"]]
        manifest = view["manifest"].removeprefix(public)
        other.wait()
        assert other.client.get(manifest).json() == one.client.get(manifest).json()
        assert other.client.get(f"{paths[1]}/info.json").json()["id"] == view["pages"][1]

        s3.docs.put("memos.pdf", b"each replica has kept the version that was opened")
        for path in paths:
            assert np.array_equal(other.image(path), one.image(path))
        assert [receipt["pages"] for receipt in receipts(run, "alice")] == ["1-3"]
        assert one.metric("screennet_view_cache_bytes") > 3 * 917 * 1167
        marked = other.metric(MARKED)
        other.image(paths[0], TILE)  # its cache had no room to keep that
        assert other.metric(MARKED) == marked + 1

        monkeypatch.setenv("SCREENNET_KEY", env["SCREENNET_KEY"])
        run("init")
        wait_for("the view's end", lambda: one.client.get(manifest).status_code == 404)
    assert one.leftovers() == other.leftovers() == []
