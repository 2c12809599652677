"""The console as the service serves it, without a browser."""

import io
import shutil
import socket
from contextlib import contextmanager

import numpy as np
import pikepdf
import pytest
from PIL import Image

import screennet
from console_clients import LocalConsole, Visitor, assert_refused, text_of, tree_of
from http_clients import HttpApi
from pages import encoded, read, save, scan
from screennet.frontends.console import sessions
from screennet.frontends.console.sessions import OneTimeLinks, Sessions
from screennet.installation.opening import Access, open_installation
from screennet.runtime.digests import digest, digest_file
from screennet.service.investigating.pictures import THUMBNAIL_SIDE
from screennet.service.investigating.uploads import MOST_FILES
from screennet.settings import Settings
from stack import processes
from stack.processes import HOST
from test_video import write_video

MARKUP = "<img src=x>{{ 7*7 }}"
NOT_A_PICTURE = "notes.txt", b"only words"


@pytest.fixture(scope="module")
def issued(tmp_path_factory):
    """A folder with two small documents, their copies and their installation."""
    root = tmp_path_factory.mktemp("issued")
    save(scan(1, (420, 540), letters=12), root / "in" / "letter.png")
    save(scan(2, (420, 540), letters=12), root / "in" / f"Été 100% {MARKUP}.png")
    screennet.mark(root / "in", to=["bob", MARKUP], out=root / "out", home=root / "home")
    return root


@pytest.fixture(scope="module")
def api(issued, tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    env = {"SCREENNET_HOME": str(shutil.copytree(issued / "home", folder / "home"))}
    options = "--workers=1", "--max-megabytes=2", "--console-host=leaks.example.org"
    with HttpApi(folder, env, *options) as api:
        api.wait()
        yield api


@pytest.fixture
def stranger(api):
    with Visitor(f"{api.url}/console/") as visitor:
        yield visitor


@pytest.fixture
def visitor(api):
    with Visitor(f"{api.url}/console/") as visitor:
        visitor.sign_in()
        yield visitor


@pytest.fixture(scope="module")
def leak(issued):
    return "leak.png", (issued / "out/bob/letter.png").read_bytes()


@pytest.fixture(scope="module")
def case(api, leak):
    """The address of a case that named Bob's copy, with markup in all its text."""
    with Visitor(f"{api.url}/console/") as visitor:
        visitor.sign_in()
        text = {"name": f"Case {MARKUP}", "examiner": MARKUP, "note": f"One\r\n{MARKUP}"}
        return str(visitor.trace((f"../../{MARKUP}.png", leak[1]), **text).url)


@pytest.fixture
def pages(case, issued):
    letter = digest_file(issued / "in/letter.png")
    own = "", "/reports/1", "/erase", "/document", f"/page?document={letter}", "/corners"
    return ["", "cases", "received", "traces", *(case + path for path in own)]


def test_a_case_names_a_copy_and_not_a_culprit(api, case, visitor, leak):
    page = text_of(visitor.get(case))
    assert "the mark of the copy issued to bob" in page
    assert "page 1 of letter.png" in page
    assert "not the person who leaked it" in page
    assert "may differ" not in page

    report = visitor.get(f"{case}/reports/1?save=1")
    assert report.headers["content-disposition"].startswith("attachment")
    assert "sandbox" in report.headers["content-security-policy"]
    assert f"Case {MARKUP}" in tree_of(report).text_content()

    with open_installation(Settings.of(api.folder / "home"), Access.EXISTING) as installation:
        [record] = installation.ledger.traces.latest(case=f"Case {MARKUP}")
    assert (record.case.run_by, record.case.front_end) == ("inquiry", "console")
    assert record.files == {f"{MARKUP}.png": digest(leak[1])}
    assert f"case={case.rpartition('/')[2]} identified" in api.log.read_text()
    assert api.metric("screennet_verdicts_total", verdict="identified") >= 1
    assert api.metric("screennet_http_calls_total", call="Console", status="200") >= 2


def test_text_stays_text_and_no_secret_is_sent(api, pages, visitor):
    key = (api.folder / "home/key").read_text().split()[-1]
    for path in pages:
        reply = visitor.get(path)
        assert reply.status_code == 200, path
        assert not tree_of(reply).xpath("//img[@src='x']"), path
        assert path == "" or MARKUP in tree_of(reply).text_content(), path
        assert "default-src 'none'" in reply.headers["content-security-policy"]
        assert reply.headers["cache-control"] == "no-store"
        for secret in (key, "trace-secret"):
            assert secret not in f"{reply.text} {visitor.cookies}"
    assert "trace-secret" not in api.log.read_text()


def test_nothing_is_shown_before_signing_in(case, pages, visitor, stranger):
    pictures = tree_of(visitor.get(f"{case}/document")).xpath("//main//img/@src")
    assert len(pictures) == 3
    for path in [*pages, f"{case}/progress", *(p.removeprefix("/console/") for p in pictures)]:
        assert_refused(stranger.get(path), 403, "Sign in")
    for path in ("cases", *(f"{case}/{end}" for end in ("leaks", "traces", "stop", "erase"))):
        assert_refused(stranger.post(path), 403, "Sign in")


def test_only_a_token_that_may_trace_signs_in(api, stranger):
    assert_refused(stranger.sign_in("wrong"), 403, "not known")
    assert_refused(stranger.sign_in("mark-secret"), 403, "may not trace")
    assert not stranger.cookies

    reply = stranger.sign_in(then="/received?recipient=bob")
    assert reply.url == f"{api.url}/console/received?recipient=bob"
    cookie = reply.history[0].headers["set-cookie"]
    assert all(part in cookie for part in ("HttpOnly", "SameSite=lax", "Path=/console"))
    assert stranger.get(f"{api.url}/console").url == f"{api.url}/console/"
    assert stranger.sign_in(then="/../livez").url == f"{api.url}/console/"


def test_signing_out_ends_the_session_on_the_server(visitor, stranger):
    stranger.cookies = dict(visitor.cookies)
    assert stranger.get("cases").status_code == 200
    visitor.submit("sign-out")
    assert_refused(stranger.get("cases"), 403, "Sign in")


def test_a_form_needs_its_token_and_must_come_from_the_console(case, visitor, leak):
    before = text_of(visitor.get(case)), text_of(visitor.get("cases"))
    forms = dict.fromkeys(["sign-out", f"{case}/traces", f"{case}/stop", f"{case}/erase"])
    for path, files in (forms | {"cases": [leak], f"{case}/leaks": [leak]}).items():
        assert_refused(visitor.submit(path, files, name="x", form_token="é"), 403, "out of date")
        for headers in ({"Sec-Fetch-Site": "same-site"}, {"Origin": f"http://{HOST}:1"}):
            reply = visitor.submit(path, files, headers, name="x")
            assert (reply.status_code, "another site" in reply.text) == (403, True)
    assert (text_of(visitor.get(case)), text_of(visitor.get("cases"))) == before


def test_it_answers_only_to_its_own_names(stranger):
    def status_under(host):
        return stranger.get("static/console.css", headers={"Host": host}).status_code

    for host in ("localhost:9000", "[::1]:9000", HOST, "Leaks.example.org"):
        assert status_under(host) == 200, host
    for host in ("other.example.org", f"{HOST}.example.org", f"a@{HOST}", f"{HOST}:x"):
        assert status_under(host) in (400, 421), host
    reply = stranger.post(
        "sign-in",
        data={"token": "trace-secret"},
        headers={"Host": "leaks.example.org"},
        follow_redirects=False,
    )
    assert "Secure" in reply.headers["set-cookie"]


def test_a_bad_upload_is_refused_and_opens_no_case(api, visitor, leak):
    before = text_of(visitor.get("cases"))
    many = [(f"{number}.jpg", b"%d" % number) for number in range(MOST_FILES + 1)]
    for files, name, status, cause in [
        ([leak], " ", 422, "has no name"),
        ([leak], "a" * 2001, 422, "Shorten it"),
        ([("", b"")], "x", 422, "No file was chosen"),
        ([leak, ("b.jpg", b"")], "x", 422, "b.jpg is empty"),
        (many, "x", 422, f"at most {MOST_FILES} files"),
        ([("a.jpg", bytes(1_100_000)), ("b.jpg", bytes(1_000_000))], "x", 413, "2 MB together"),
    ]:
        assert_refused(visitor.submit("cases", files, name=name), status, cause)
    assert_refused(visitor.post("sign-in", data={"token": "a" * 70_000}), 413, "too long")
    assert text_of(visitor.get("cases")) == before


def test_an_upload_is_limited_before_it_arrives_and_when_it_states_no_size(api, visitor):
    [(name, cookie)] = visitor.cookies.items()
    kind = "multipart/form-data; boundary=b"
    with socket.create_connection((HOST, api.http_port), 60) as connection:
        head = f"Host: {HOST}:{api.http_port}\r\nCookie: {name}={cookie}\r\nContent-Type: {kind}"
        request = f"POST /console/cases HTTP/1.1\r\n{head}\r\nContent-Length: {10**12}\r\n\r\n"
        connection.sendall(request.encode())
        assert connection.recv(12) == b"HTTP/1.1 413"
    start = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.jpg"\r\n\r\n'
    body = iter([start, *[bytes(100_000)] * 21])
    reply = visitor.post("cases", content=body, headers={"Content-Type": kind})
    assert_refused(reply, 413, "2 MB together")


def test_a_wrong_address_or_hint_gets_a_plain_answer(case, visitor, issued):
    letter = digest_file(issued / "in/letter.png")
    for path, status, cause in [
        ("nowhere", 404, "no such page"),
        ("cases/..key", 404, "no such case"),
        (f"{case}?trace=2", 404, "no such trace"),
        (f"{case}/reports/0", 404, "no such report"),
        (f"{case}/page?document=abc", 404, "no such document"),
        (f"{case}/corners?document={letter}&page=2", 422, "has no page 2"),
        (f"thumbnails/{letter}/{10**30}", 422, "address"),
        ("received?skip=-1", 422, "address"),
        ("received?recipient=%00", 422, "control character"),
    ]:
        assert_refused(visitor.get(path), status, cause)
    [image] = tree_of(visitor.get(f"{case}/corners")).xpath("//input[@name='image']/@value")
    for value, cause in [("5", "do not outline"), ("nan", "do not outline"), ("", "numbers")]:
        corners = {f"{axis}{number}": value for axis in "xy" for number in "1234"}
        assert_refused(visitor.submit(f"{case}/traces", image=image, **corners), 422, cause)


def test_searches_find_words_in_any_order_and_case(case, visitor, issued):
    def rows(path, **query):
        return len(tree_of(visitor.get(path, params=query)).xpath("//tbody/tr"))

    assert rows("received") == 4
    assert rows("received", skip=3) == 1
    assert rows("received", recipient="BO") == 2
    assert rows("received", recipient="bob", document="100% ÉTÉ") == 1
    assert rows("received", document="%") == 2
    assert rows("received", recipient="_") == 0
    assert rows("received", document=digest_file(issued / "in/letter.png")[:8]) == 2
    assert rows("cases", search="7*7 BOB letter") == 1
    assert rows("cases", search="7*7 alice") == 0
    assert rows("cases", search="7*7", before=case.rpartition("/")[2]) == 0

    found = tree_of(visitor.get(f"{case}/document?search=LETTER.png"))
    [thumbnail] = found.xpath("//ul//img/@src")
    image = Image.open(io.BytesIO(visitor.get(thumbnail.removeprefix("/console/")).content))
    assert image.size == (round(THUMBNAIL_SIDE * 420 / 540), THUMBNAIL_SIDE)


@pytest.mark.slow
def test_a_failure_clears_nobody_and_more_photos_can_be_added(visitor, issued, leak):
    reply = visitor.trace(NOT_A_PICTURE)
    assert "notes.txt could not be used" in text_of(reply)
    assert_refused(visitor.submit(f"{reply.url}/leaks", [NOT_A_PICTURE]), 422, "already has")

    original = "leak.png", (issued / "in/letter.png").read_bytes()
    page = text_of(visitor.verdict(visitor.submit(f"{reply.url}/leaks", [original])))
    assert all(part in page for part in ("Inconclusive", "clears nobody", "best score is"))
    assert "--" not in page
    assert "--together" not in visitor.get(f"{reply.url}/reports/2").text

    page = text_of(visitor.verdict(visitor.submit(f"{reply.url}/leaks", [leak])))
    assert "issued to bob" in page
    assert "leak (2).png" in page
    assert "mark stands out in leak.png" in page
    assert "Inconclusive" in text_of(visitor.get(f"{reply.url}?trace=2")).partition("Trace 1")[0]


@pytest.mark.slow
def test_an_altered_page_is_pointed_out_with_the_verdict(visitor, issued):
    page = read(issued / "out/bob/letter.png").copy()
    page[200:230, 100:220] = 30
    text = text_of(visitor.trace(("altered.png", encoded(page, "PNG"))))
    assert "issued to bob" in text
    assert "may differ from the original" in text


def test_a_heic_photo_gets_a_preview_that_browsers_can_show(visitor, issued):
    page = np.rot90(read(issued / "out/bob/letter.png"))
    reply = visitor.trace(("IMG_1.HEIC", encoded(page, "HEIF", quality=95)))
    assert "issued to bob" in text_of(reply)
    [preview] = tree_of(reply).xpath("//main//img/@src")
    image = Image.open(io.BytesIO(visitor.get(preview.removeprefix("/console/")).content))
    assert (image.format, image.size) == ("JPEG", (540, 420))


@pytest.mark.slow
def test_corners_can_be_put_on_one_frame_of_a_video(visitor, issued, tmp_path):
    copies = [next((issued / "out").glob(f"{start}*/letter.png")) for start in ("bob", "%")]
    framed = [np.pad(read(copy), ((30, 30), (30, 30), (0, 0))) for copy in copies]
    video = write_video(tmp_path / "clip.mp4", [frame for frame in framed for _ in range(10)])
    reply = visitor.trace(("clip.mp4", video.read_bytes()))
    assert "more than one mark" in text_of(reply)

    [image] = tree_of(visitor.get(f"{reply.url}/corners")).xpath("//input[@name='image']/@value")
    corners = {"x1": 30, "y1": 30, "x2": 450, "y2": 30, "x3": 450, "y3": 570, "x4": 30, "y4": 570}
    page = text_of(visitor.verdict(visitor.submit(f"{reply.url}/traces", image=image, **corners)))
    assert "issued to bob" in page
    assert "more than one mark" not in page
    assert "Corners marked in clip.mp4, image" in page


@pytest.mark.slow
def test_a_pdfs_password_is_asked_for_and_not_kept(api, visitor, issued):
    locked, plain = io.BytesIO(), encoded(read(issued / "out/bob/letter.png"), "PDF", quality=95)
    pikepdf.open(io.BytesIO(plain)).save(locked, encryption=pikepdf.Encryption(user="sesame-1"))
    reply = visitor.trace(("leak.pdf", locked.getvalue()))
    assert "leak.pdf could not be used" in text_of(reply)
    assert "--" not in text_of(reply)
    reply = visitor.verdict(visitor.submit(f"{reply.url}/traces", password="sesame-1"))
    assert "issued to bob" in text_of(reply)
    kept = [path for path in api.folder.rglob("*") if path.is_file()]
    assert not any(b"sesame-1" in path.read_bytes() for path in kept)


@contextmanager
def local_visitor(folder, env):
    with processes.started(LocalConsole(folder, env)) as console, Visitor() as visitor:
        visitor.enter(console.next_link())
        yield visitor


def held_bytes(home):
    return sum(path.stat().st_size for path in (home / "store/cases/files").glob("*/*"))


@pytest.mark.slow
def test_cases_outlast_a_restart_and_a_purge_erases_their_files(issued, leak, home, run, tmp_path):
    env = {"SCREENNET_HOME": str(shutil.copytree(issued / "home", home))}
    with local_visitor(tmp_path / "first", env) as visitor:
        case = "/".join(visitor.trace(leak).url.path.split("/")[-2:])
        other = visitor.trace(NOT_A_PICTURE, name="Another").url.path.rpartition("/")[2]
    with local_visitor(tmp_path / "second", env) as visitor:
        assert "bob" in visitor.get(f"{case}/reports/1").text
        run("ledger", "backup", tmp_path / "backup")
        assert "of 1 case " in run("ledger", "purge", issued / "in/letter.png", "--yes").stdout
        run("ledger", "restore", tmp_path / "backup")
        assert held_bytes(home) == len(NOT_A_PICTURE[1])

        page = text_of(visitor.get(case))
        assert "issued to bob" in page
        assert "when its document was purged" in page
        assert visitor.get(f"{case}/reports/1").status_code == 404
        assert_refused(visitor.submit(f"{case}/traces"), 422, "were erased")
        assert "letter.png" not in text_of(visitor.get(f"cases/{other}/document"))
        assert "Purged" in text_of(visitor.get("received"))

        assert "were erased" in text_of(visitor.submit(f"cases/{other}/erase"))
        assert held_bytes(home) == 0


@pytest.mark.slow
def test_a_trace_can_be_stopped_and_a_damaged_store_is_not_blamed_on_the_leak(
    issued, leak, home, tmp_path
):
    env = {"SCREENNET_HOME": str(shutil.copytree(issued / "home", home))}
    slow = [(f"{seed}.png", encoded(scan(seed), "PNG")) for seed in range(3, 13)]
    with local_visitor(tmp_path, env) as visitor:
        case = visitor.submit("cases", slow, name="Long").url
        assert_refused(visitor.submit(f"{case}/traces"), 422, "is being traced")
        assert "stopped before it finished" in text_of(visitor.submit(f"{case}/stop"))

        for file in (home / "store").glob("??/*"):
            if file.read_bytes().startswith(b"\xff\xd8"):
                file.unlink()
        page = text_of(visitor.trace(leak))
        assert "installation is missing or damaged" in page
        assert "could not be used" not in page
        assert str(home) not in page

        left = visitor.submit("cases", slow, name="Cut off").url.path.rpartition("/")[2]
    with local_visitor(tmp_path / "again", env) as visitor:
        assert "Trace it again" in text_of(visitor.get(f"cases/{left}"))


@pytest.mark.slow
def test_cases_are_kept_in_a_shared_installation(s3, small, tmp_path, run):
    screennet.mark(small, to="bob", out=tmp_path / "out")
    with local_visitor(tmp_path, {}) as visitor:
        case = visitor.trace(("leak.png", (tmp_path / "out/bob/letter.png").read_bytes())).url
        assert "bob" in visitor.get(f"{case}/reports/1").text
        for path in ("cases?search=bob", "received?recipient=BOB&document=letter", "traces"):
            assert "bob" in text_of(visitor.get(path))
        assert "letter.png" in text_of(visitor.get(f"{case}/document?search=letter"))
        run("ledger", "purge", small, "--yes")
        assert visitor.get(f"{case}/reports/1").status_code == 404


def test_the_local_console_needs_an_installation(run):
    assert "there is no ledger" in run("console", code=2).stderr


def test_sessions_end_when_idle_and_when_old():
    now = 0
    kept = Sessions(lambda: now)
    idle, busy = kept.start("a", "Bearer x"), kept.start("a", "Bearer x")
    for now in range(0, sessions.LIFE_SECONDS + 1, sessions.IDLE_SECONDS):
        assert kept.find(busy)
        assert now != 2 * sessions.IDLE_SECONDS or not kept.find(idle)
    now += 1
    assert not kept.find(busy)


def test_a_link_works_once_and_not_for_long():
    now, announced = 1, []
    links = OneTimeLinks("Bearer x", announced.append, lambda: now)
    assert links.redeem("") is None
    links.offer()
    links.offer()
    [first] = announced
    assert [links.redeem(secret) for secret in ("wrong", first, first)] == [None, "Bearer x", None]
    links.offer()
    now += sessions.LINK_SECONDS
    assert links.redeem(announced[1]) is None
